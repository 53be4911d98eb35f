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

    /// A few words for a heading or a label.
    pub fn title(self) -> &'static str {
        match self {
            Self::Data => "Data",
            Self::Tests => "Tests",
            Self::Declarations => "Types",
            Self::Comments => "Comments",
            Self::Manifest => "Package details",
            Self::Documents => "Documents",
            Self::Maps => "Source maps",
        }
    }

    /// In a reader's words. The exact conditions are beside the code that checks each.
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Data => "only values in a table of data changed",
            Self::Tests => "tests or examples that the package itself never loads",
            Self::Declarations => "only types changed",
            Self::Comments => "only comments changed",
            Self::Manifest => "only details that do not affect an install changed, such as dev dependencies",
            Self::Documents => "documents or pictures that no code uses",
            Self::Maps => "data for debuggers, which never runs",
        }
    }
}
