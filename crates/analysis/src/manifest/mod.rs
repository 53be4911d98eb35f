//! A package's manifest by meaning.

pub(crate) mod entries;
pub(crate) mod entry_points;
pub(crate) mod noise;
pub(crate) mod npm;
mod python;
mod read;
pub(crate) mod scripts;

pub use self::{
    entries::{Entry, Field, Manifest, Source},
    npm::{from_json, install_hooks, parse_json},
};
