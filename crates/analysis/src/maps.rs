//! Which source map belongs to a built file.

use std::{collections::BTreeMap, sync::Arc};

use shipdiff_archive::File;
use shipdiff_syntax::{
    module::{Detail, Failure, Layout},
    source_map::Link,
};

use crate::{
    facts::{code::Code, parsed_map::ParsedMap},
    release::Release,
};

/// The map of a built file.
pub struct MapFile {
    /// The path that its sources are relative to.
    pub path: String,
    pub map: Arc<ParsedMap>,
}

impl Release<'_> {
    /// The file's code, for a caller that will go on to ask for its skeleton, or for its words if it has a map.
    pub fn code_for_review(&self, file: &File, skeleton: Option<Layout>) -> Result<Option<Code>, Failure> {
        self.facts.code_with(file, Detail { skeleton, with_words: self.has_map(file) })
    }

    pub fn has_map(&self, built: &File) -> bool {
        match Link::find(&built.path, &built.contents) {
            Some(Link::Inline(_)) => true,
            Some(Link::File(path)) => self.files.file(&path).is_some(),
            None => self.files.file(&format!("{}.map", built.path)).is_some(),
        }
    }

    /// Sorts built files by their map, so that work on a map that many share is done once.
    pub fn group_by_map<T>(&self, built: Vec<(&File, T)>) -> Vec<(MapFile, Vec<T>)> {
        let mut groups: BTreeMap<String, (Option<Arc<ParsedMap>>, Vec<T>)> = BTreeMap::new();
        for (file, item) in built {
            let link = Link::find(&file.path, &file.contents);
            let path = match &link {
                Some(Link::Inline(_)) => file.path.clone(),
                Some(Link::File(path)) => path.clone(),
                None => format!("{}.map", file.path),
            };
            let Some(map_file) = self.files.file(&path) else { continue };
            let parse = || match &link {
                Some(Link::Inline(inline)) => self.facts.inline_map(&file.contents, inline),
                _ => self.facts.map(&map_file.contents),
            };
            groups.entry(path).or_insert_with(|| (parse().ok(), Vec::new())).1.push(item);
        }
        groups.into_iter().filter_map(|(path, (map, items))| Some((MapFile { path, map: map? }, items))).collect()
    }
}
