//! Works out what a node's value may be, backwards from where it is used and across the files of a package.
//!
//! Nothing is run. A call of the package's own function is followed by working out what it returns for these arguments,
//! and the few library functions that decode or join texts are imitated.

mod calls;
pub(crate) mod classify;
mod contents;
pub(crate) mod evaluator;
mod glance;
pub(crate) mod invocation;
mod known;
mod library;
mod members;
mod methods;
mod operators;
mod own_files;
mod sequences;
pub(crate) mod taint;
pub(crate) mod text;
pub(crate) mod value;

pub use self::{taint::Marks, text::Hole};
