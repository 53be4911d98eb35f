//! An update as a SARIF 2.1.0 log, in the part of that format which GitHub's code scanning reads.

mod entries;
mod log;
mod places;
mod rules;

pub use self::{log::sarif_log, places::FileTexts};
