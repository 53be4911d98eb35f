//! A valid source map.

use std::{borrow::Cow, ops::Range};

use bytes::Bytes;
use serde_json::value::RawValue;

use super::{json, position::Position};

/// A valid source map. An index map's sections are joined into one.
#[derive(Default)]
pub struct SourceMap<'a> {
    pub sources: Vec<Source<'a>>,
    pub names: Vec<&'a RawValue>,
    pub parts: Vec<Part<'a>>,
    /// Whatever is not a position, a name or a source: the field's path and its JSON.
    pub fields: Vec<(String, &'a str)>,
}

pub struct Source<'a> {
    /// With the map's `sourceRoot` before it.
    pub name: Option<String>,
    pub is_ignored: bool,
    pub content: Option<&'a RawValue>,
}

impl Source<'_> {
    pub fn content(&self) -> Option<Bytes> {
        self.content.and_then(json::string_bytes)
    }

    /// Where its text lies, as a JSON string, in the bytes that the map was read from.
    pub fn content_range(&self, map: &[u8]) -> Option<Range<usize>> {
        let json = self.content?.get();
        let start = json.as_ptr().addr().checked_sub(map.as_ptr().addr())?;
        Some(start..start + json.len()).filter(|range| range.end <= map.len())
    }

    pub fn has_content(&self) -> bool {
        self.content.is_some_and(|json| json.get().starts_with('"'))
    }

    pub fn title(&self) -> &str {
        self.name.as_deref().unwrap_or("(unnamed source)")
    }
}

/// The mappings of a plain map, or of one section of an index map.
pub struct Part<'a> {
    pub(super) offset: Position,
    pub mappings: Cow<'a, str>,
    /// Its share of the map's sources.
    pub(super) sources: Range<usize>,
    /// Its share of the map's names.
    pub(super) names: Range<usize>,
}
