//! Finds the repository that a release comes from, and keeps its forge's archive.

pub(crate) mod answer;
mod clues;
mod downloads;
pub(crate) mod finding;

pub use self::{
    answer::Gap,
    clues::{Candidate, Clues},
};
