//! Folds: files and edits that have been checked to add nothing to what is shown.
//!
//! A fold must hold even against a publisher who has read this source, so a check that is in doubt shows the change. A
//! source map is only the publisher's claim, and never counts as proof.

pub(crate) mod candidate;
pub(crate) mod chunks;
mod copies;
pub(crate) mod explain;
pub(crate) mod fingerprint;
pub(crate) mod names;
pub(crate) mod place;
pub(crate) mod reason;
mod references;
mod reinterpretation;
mod repeats;
mod sharing;
mod versions;
mod words;

pub use self::reason::{Fold, FoldReason};
