//! What a review of an update covers.

use std::path::PathBuf;

use shipdiff_model::platform::Machines;

use super::project::Project;

/// What a review covers. The default is the findings of every file.
#[derive(Default)]
pub struct Scope {
    pub machines: Machines,
    /// Whether the changes will be printed too. Whole comparisons then give the findings, and spare a second analysis.
    pub with_changes: bool,
    /// Whether each release is checked against its repository.
    pub with_source: bool,
    /// Where the lockfiles' paths start, if their project is on this machine.
    pub root: Option<PathBuf>,
    /// The code that is held against the update.
    pub project: Option<Project>,
}
