//! The classes of what is set aside.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Runs of lines within edits of code, by index from zero and in order, that are whole comments or docstrings.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CommentLines {
    pub old: Vec<Range<usize>>,
    pub new: Vec<Range<usize>>,
}

/// In the order in which they are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum SetAside {
    Data,
    Tests,
    Declarations,
    Comments,
    Manifest,
    Documents,
    Maps,
}

impl SetAside {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Data => "data",
            Self::Tests => "tests",
            Self::Declarations => "declarations",
            Self::Comments => "comments",
            Self::Manifest => "manifest",
            Self::Documents => "documents",
            Self::Maps => "maps",
        }
    }

    pub fn what_was_checked(self) -> &'static str {
        match self {
            Self::Data => "JSON, a table or a module that is only a literal, in which tens of values change",
            Self::Tests => "laid out as a test, an example or a benchmark, and nothing outside those names it",
            Self::Declarations => "it parses, and only types and declarations change",
            Self::Comments => "the tokens are equal but for comments and docstrings that no tool obeys",
            Self::Manifest => "dev dependencies, gitHead, scripts that nothing runs, or respelled requirements",
            Self::Documents => "a document or a picture that no code names",
            Self::Maps => "a source map that no code names",
        }
    }
}
