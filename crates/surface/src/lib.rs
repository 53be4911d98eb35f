//! What a release offers its users, and how that changed.
//!
//! ```text
//! outlines ─► names (one release) ─► changes (two) ─► report
//!                                └────► impact (two, and a project's routes)
//! changelog ─► notes
//! ```
//!
//! There is no type checker here. Whatever would take one to know is a `maybe`.

pub mod bump;
pub mod changes;
pub mod definition;
pub mod impact;
mod names;
pub mod notes;
pub mod report;
pub mod unresolved;
