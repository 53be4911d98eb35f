//! Source maps, and which of them belongs to a built file.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use bytes::Bytes;
use shipdiff_archive::File;

use super::{Facts, table::Content};
use crate::source_map::{InlineMap, Link, SourceMap};

self_cell::self_cell!(
    struct MapWithBytes {
        owner: Bytes,
        #[covariant]
        dependent: SourceMap,
    }
);

/// A map whose fields are valid. Its mappings are checked when that first matters.
pub(crate) struct ParsedMap {
    map: MapWithBytes,
    validity: OnceLock<Result<(), String>>,
}

impl ParsedMap {
    pub fn fields(&self) -> &SourceMap<'_> {
        self.map.borrow_dependent()
    }

    /// The map, if its mappings are valid too.
    pub fn validated(&self) -> Result<&SourceMap<'_>, String> {
        self.validity.get_or_init(|| self.fields().check_mappings()).clone()?;
        Ok(self.fields())
    }
}

/// The map of a built file in the new package.
pub(crate) struct MapFile {
    /// The path that its sources are relative to.
    pub path: String,
    pub map: Arc<ParsedMap>,
}

impl Facts<'_> {
    pub fn map(&self, bytes: &Bytes) -> Result<Arc<ParsedMap>, String> {
        self.maps.get(Content(bytes.clone()), || {
            let map = MapWithBytes::try_new(bytes.clone(), |bytes| SourceMap::parse_fields(bytes))?;
            Ok(Arc::new(ParsedMap { map, validity: OnceLock::new() }))
        })
    }

    /// The map that the comment at `inline` in `text` holds.
    pub fn inline_map(&self, text: &Bytes, inline: &InlineMap) -> Result<Arc<ParsedMap>, String> {
        self.map(&self.inline_maps.get(Content(text.clone()), || inline.decode(text))?)
    }

    pub(super) fn has_map(&self, built: &File) -> bool {
        match Link::find(&built.path, &built.contents) {
            Some(Link::Inline(_)) => true,
            Some(Link::File(path)) => self.new.file(&path).is_some(),
            None => self.new.file(&format!("{}.map", built.path)).is_some(),
        }
    }

    /// Sorts built files of the new package by their map, so that work on a map that many share is done once.
    pub fn group_by_map<T>(&self, built: Vec<(&File, T)>) -> Vec<(MapFile, Vec<T>)> {
        let mut groups: BTreeMap<String, (Option<Arc<ParsedMap>>, Vec<T>)> = BTreeMap::new();
        for (file, item) in built {
            let link = Link::find(&file.path, &file.contents);
            let path = match &link {
                Some(Link::Inline(_)) => file.path.clone(),
                Some(Link::File(path)) => path.clone(),
                None => format!("{}.map", file.path),
            };
            let Some(map_file) = self.new.file(&path) else { continue };
            let parse = || match &link {
                Some(Link::Inline(inline)) => self.inline_map(&file.contents, inline),
                _ => self.map(&map_file.contents),
            };
            groups.entry(path).or_insert_with(|| (parse().ok(), Vec::new())).1.push(item);
        }
        groups.into_iter().filter_map(|(path, (map, items))| Some((MapFile { path, map: map? }, items))).collect()
    }
}
