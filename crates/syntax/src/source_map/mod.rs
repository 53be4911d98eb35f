//! Source maps (ECMA-426): strict decoding, and whether a map fits its file.
//!
//! The `sourcemap` crate accepts a quarter of the standard's invalid test maps and drops unknown and repeated fields.
//! A fold says that a map is valid and that nothing else in it changed, so maps are validated here, and the
//! crate looks up positions in those that pass.

mod error;
mod fit;
mod json;
mod link;
mod lookup;
mod map;
mod mappings;
mod parse;
mod position;

pub use self::{
    error::InvalidMap,
    fit::Anchor,
    link::{InlineMap, Link},
    map::{Source, SourceMap},
    position::Position,
};
