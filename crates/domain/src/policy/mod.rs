//! A file of what a team has looked at and accepted, and of how strict its gate is.

pub(crate) mod entries;
mod file;
mod prune;
mod seen;

pub use self::{
    entries::{Policy, Subject},
    prune::{Pruned, without_unused_entries},
    seen::Seen,
};
