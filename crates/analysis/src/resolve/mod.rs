//! Finds the file of a package that an import names.

mod large_manifest;
pub(crate) mod node;
pub(crate) mod python;
pub(crate) mod way;
