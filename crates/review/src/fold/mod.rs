//! Folds: files and edits that have been checked to add nothing to what is shown.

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
