//! A source map, with the bytes that it borrows from.

use std::sync::OnceLock;

use bytes::Bytes;
use shipdiff_syntax::source_map::{InvalidMap, SourceMap};

self_cell::self_cell!(
    struct MapWithBytes {
        owner: Bytes,
        #[covariant]
        dependent: SourceMap,
    }
);

/// A map whose fields are valid. Its mappings are checked when that first matters.
pub struct ParsedMap {
    map: MapWithBytes,
    validity: OnceLock<Result<(), InvalidMap>>,
}

impl ParsedMap {
    pub(crate) fn new(bytes: &Bytes) -> Result<Self, InvalidMap> {
        let map = MapWithBytes::try_new(bytes.clone(), |bytes| SourceMap::parse_fields(bytes))?;
        Ok(Self { map, validity: OnceLock::new() })
    }

    pub fn fields(&self) -> &SourceMap<'_> {
        self.map.borrow_dependent()
    }

    /// The map, if its mappings are valid too.
    pub fn validated(&self) -> Result<&SourceMap<'_>, InvalidMap> {
        self.validity.get_or_init(|| self.fields().check_mappings()).clone()?;
        Ok(self.fields())
    }
}
