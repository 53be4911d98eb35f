//! The tables of facts.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use shipdiff_archive::{File, Mode};
use shipdiff_syntax::{
    flow::Flow,
    json::lower_json,
    module::{Detail, Dialect, Failure, Layout, Loader, Module, Parsed, Sighting, Skeleton},
    outline::{Outline, outline},
    parser::{flow_as_written, parse},
    source_map::{InlineMap, InvalidMap},
};

use super::{
    classify::decoded,
    code::Code,
    guard::Guard,
    parsed_map::ParsedMap,
    table::{Buffer, Table},
};
use crate::{
    capabilities::kinds::Capabilities,
    graph::reference::{FileNames, ImportNames},
    id::{ContentId, FileKey},
    native::{binary::Binary, format::format_of},
    sites::scanned::Scan,
};

type Text = (Dialect, ContentId);
pub(crate) type Scans = Mutex<Vec<Arc<Scan>>>;
type Parse<T> = Result<Arc<T>, Failure>;

/// What is known of contents, for any number of releases. No answer is ever replaced.
#[derive(Default)]
pub struct Facts {
    guard: Option<Box<dyn Guard>>,
    content_ids: Table<Buffer, ContentId>,
    modules: Table<Text, Parse<Module>>,
    skeletons: Table<(Text, Layout), Parse<Skeleton>>,
    words: Table<Text, Parse<Vec<Sighting<String>>>>,
    outlines: Table<Text, Parse<Outline>>,
    json: Table<ContentId, Option<Arc<Flow>>>,
    /// Hashing these would take a good part of the time that reading them does, and they seldom recur.
    maps: Table<Buffer, Result<Arc<ParsedMap>, InvalidMap>>,
    inline_maps: Table<Buffer, Result<Bytes, InvalidMap>>,
    binaries: Table<Buffer, Arc<Binary>>,
    /// What each file turned out to be, by its path, its mode and its contents.
    pub(crate) code: Table<(String, Mode, Buffer), Result<Option<Code>, Failure>>,
    pub(crate) file_names: Table<FileKey, Option<FileNames>>,
    pub(crate) import_names: Table<FileKey, Arc<ImportNames>>,
    pub(crate) capabilities: Table<(FileKey, Loader), Arc<Capabilities>>,
    /// A module has one scan for each set of other files that it was scanned with.
    pub(crate) scans: Table<(FileKey, Loader), Arc<Scans>>,
}

impl Facts {
    pub fn guarded_by(guard: impl Guard + 'static) -> Self {
        Self { guard: Some(Box::new(guard)), ..Self::default() }
    }

    /// Does `work` on `text`, if the guard allows it.
    pub(crate) fn guarded<T>(&self, text: &[u8], work: impl FnOnce() -> T) -> Result<T, Failure> {
        let Some(guard) = &self.guard else { return Ok(work()) };
        guard.enter(text)?;
        let result = work();
        guard.leave();
        Ok(result)
    }

    fn id_of(&self, contents: &Bytes) -> ContentId {
        self.content_ids.get(Buffer::of(contents), || ContentId::of(contents))
    }

    pub(crate) fn key_of(&self, file: &File) -> FileKey {
        FileKey { path: file.path.as_str().into(), mode: file.mode, contents: self.id_of(&file.contents) }
    }

    fn parse(&self, dialect: Dialect, text: &Bytes, detail: Detail) -> Result<Parsed, Failure> {
        self.guarded(text, || parse(text, dialect, detail))?
    }

    /// If this is the text's first parse, the details that `ahead` names are taken from the same tree. That spares whoever
    /// asks for them a second parse, and changes no answer.
    pub(crate) fn module(&self, dialect: Dialect, text: &Bytes, ahead: Detail) -> Parse<Module> {
        let key = (dialect, self.id_of(text));
        self.modules.get(key, || {
            let Parsed { module, skeleton, words } = self.parse(dialect, text, ahead)?;
            if let Some(skeleton) = skeleton {
                let _ = self.skeletons.get((key, skeleton.layout), || Ok(Arc::new(skeleton)));
            }
            if let Some(words) = words {
                let _ = self.words.get(key, || Ok(Arc::new(words)));
            }
            Ok(Arc::new(module))
        })
    }

    pub fn skeleton(&self, dialect: Dialect, text: &Bytes, layout: Layout) -> Parse<Skeleton> {
        self.skeletons.get(((dialect, self.id_of(text)), layout), || {
            let parsed = self.parse(dialect, text, Detail { skeleton: Some(layout), ..Detail::default() })?;
            Ok(Arc::new(parsed.skeleton.unwrap_or_default()))
        })
    }

    /// The first place of each word that a script uses as a global, as a property or in a string.
    pub fn words(&self, Code { dialect, text, .. }: &Code) -> Parse<Vec<Sighting<String>>> {
        self.words.get((*dialect, self.id_of(text)), || {
            let parsed = self.parse(*dialect, text, Detail { with_words: true, ..Detail::default() })?;
            Ok(Arc::new(parsed.words.unwrap_or_default()))
        })
    }

    /// What the file offers to those who import it, and the text that the offsets are in.
    pub fn outline(&self, dialect: Dialect, file: &File) -> Result<(Arc<Outline>, Bytes), Failure> {
        let text = decoded(dialect, &file.contents)?;
        let read = || outline(str::from_utf8(&text).map_err(|_| Failure::NotUtf8)?, dialect).map(Arc::new);
        Ok((self.outlines.get((dialect, self.id_of(&text)), || self.guarded(&text, read)?)?, text))
    }

    /// The flow of a project's own text as it is written, and the text that the offsets are in. It is not kept.
    pub fn flow_as_written(&self, dialect: Dialect, contents: &Bytes) -> Result<(Flow, Bytes), Failure> {
        let text = decoded(dialect, contents)?;
        let source = str::from_utf8(&text).map_err(|_| Failure::NotUtf8)?;
        Ok((self.guarded(&text, || flow_as_written(source, dialect))??, text))
    }

    /// `None` if the text is not JSON.
    pub(crate) fn json(&self, text: &Bytes) -> Option<Arc<Flow>> {
        self.json.get(self.id_of(text), || self.guarded(text, || lower_json(text)).ok()?.map(Arc::new))
    }

    pub fn map(&self, bytes: &Bytes) -> Result<Arc<ParsedMap>, InvalidMap> {
        self.maps.get(Buffer::of(bytes), || ParsedMap::new(bytes).map(Arc::new))
    }

    /// The map that the comment at `inline` in `text` holds.
    pub fn inline_map(&self, text: &Bytes, inline: &InlineMap) -> Result<Arc<ParsedMap>, InvalidMap> {
        self.map(&self.inline_maps.get(Buffer::of(text), || inline.decode(text))?)
    }

    /// `None` if the file is not compiled code.
    pub fn binary(&self, file: &File) -> Option<Arc<Binary>> {
        let format = format_of(&file.contents)?;
        Some(self.binaries.get(Buffer::of(&file.contents), || Arc::new(Binary::read(format, &file.contents))))
    }
}
