//! Finds the file of a package that an import names.

pub(crate) mod node;
pub(crate) mod python;
pub(crate) mod way;
