//! Source maps (ECMA-426): strict decoding, and the views made from them.
//!
//! The `sourcemap` crate accepts a quarter of the standard's invalid test maps and drops unknown and repeated fields.
//! A fold says that a map is valid and that nothing else in it changed, so maps are validated here, and the
//! crate looks up positions in those that pass.

mod fit;
mod json;
mod link;
mod lookup;
mod mappings;
mod origins;
mod parse;
mod sections;

use std::{borrow::Cow, ops::Range};

use bytes::Bytes;
pub(crate) use fit::Anchor;
pub(crate) use link::{InlineMap, Link, resolve};
pub use mappings::{Original, Position};
pub(crate) use origins::{Built, mark_origins};
pub(crate) use sections::{MapSection, MapView, ShippedChanges};
use serde_json::value::RawValue;

/// A valid source map. An index map's sections are joined into one.
#[derive(Default)]
pub struct SourceMap<'a> {
    pub sources: Vec<Source<'a>>,
    names: Vec<&'a RawValue>,
    parts: Vec<Part<'a>>,
    /// Whatever is not a position, a name or a source: the field's path and its JSON.
    fields: Vec<(String, &'a str)>,
}

pub struct Source<'a> {
    /// With the map's `sourceRoot` before it.
    pub name: Option<String>,
    pub is_ignored: bool,
    content: Option<&'a RawValue>,
}

impl Source<'_> {
    pub fn content(&self) -> Option<Bytes> {
        self.content.and_then(json::string_bytes)
    }

    /// Where its text lies, as a JSON string, in the bytes that the map was read from.
    pub(crate) fn content_range(&self, map: &[u8]) -> Option<Range<usize>> {
        let json = self.content?.get();
        let start = json.as_ptr().addr().checked_sub(map.as_ptr().addr())?;
        Some(start..start + json.len()).filter(|range| range.end <= map.len())
    }

    pub(crate) fn has_content(&self) -> bool {
        self.content.is_some_and(|json| json.get().starts_with('"'))
    }

    fn title(&self) -> &str {
        self.name.as_deref().unwrap_or("(unnamed source)")
    }
}

/// The mappings of a plain map, or of one section of an index map.
struct Part<'a> {
    offset: Position,
    mappings: Cow<'a, str>,
    /// Its share of the map's sources.
    sources: Range<usize>,
    /// Its share of the map's names.
    names: Range<usize>,
}
