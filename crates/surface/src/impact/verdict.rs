//! What is found of a project's routes.

use serde::{Deserialize, Serialize};
use shipdiff_usage::RouteId;
use utoipa::ToSchema;

use crate::report::Breaking;

#[derive(Default, Serialize, Deserialize)]
pub struct Checked {
    pub verdicts: Vec<Verdict>,
    pub gaps: Vec<Gap>,
    /// The routes that lead to something of the old release.
    pub reached: Vec<RouteId>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Verdict {
    pub route: RouteId,
    /// The argument that it is about, and the key of that.
    pub argument: Option<usize>,
    pub key: Option<String>,
    pub module: String,
    pub name: Option<String>,
    pub change: UseChange,
    pub breaking: Breaking,
    /// The same for a script that no type checker reads.
    pub untyped: Breaking,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum UseChange {
    Removed,
    Changed,
    Deprecated,
    /// Its signature stands, and its own code has changed.
    Edited,
}

shipdiff_analysis::display_as_serialized!(UseChange);

/// A route that could not be followed.
#[derive(Serialize, Deserialize)]
pub struct Gap {
    pub route: RouteId,
    pub reason: String,
    /// Whether the comparison of the API is blind there too. Otherwise one that finds nothing covers it.
    pub is_blind: bool,
    /// If both releases only pass it on, what it may be called in the packages that it comes from.
    pub elsewhere: Vec<String>,
}
