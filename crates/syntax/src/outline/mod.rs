//! What one text offers to those who import it: its names, their members and their signatures.
//!
//! An outline refers to other files only by the specifiers that it writes. Following those is for whoever has the package.

mod model;
mod python;
mod script;

pub use self::model::{
    COMPUTED, Callable, Definition, DefinitionId, Kind, Member, Outline, Parameter, Passing, ROOT, Reference, Root,
    Scope, ScopeId, Type,
};
use crate::module::{Dialect, Failure};

pub fn outline(source: &str, dialect: Dialect) -> Result<Outline, Failure> {
    if dialect.is_python() { python::outline(source, dialect) } else { script::outline(source, dialect) }
}
