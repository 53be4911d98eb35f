//! What a fold says.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Fold {
    pub reason: FoldReason,
    /// The first file that shows the same edits.
    pub of: Option<String>,
}

impl Fold {
    pub fn new(reason: FoldReason) -> Self {
        Self { reason, of: None }
    }

    pub fn same_change(shown_in: &str) -> Self {
        Self { reason: FoldReason::SameChange, of: Some(shown_in.to_owned()) }
    }

    /// The fold of a whole whose parts have these folds. One open part keeps it open.
    pub fn of_parts<'a>(parts: impl Iterator<Item = Option<&'a Self>>) -> Option<Self> {
        let parts: Vec<&Self> = parts.collect::<Option<_>>()?;
        Some(Self { reason: parts.iter().map(|it| it.reason).max()?, of: parts.iter().find_map(|it| it.of.clone()) })
    }
}

/// What was checked. Where several apply to one file, the later one names the fold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FoldReason {
    Moved,
    FormattingOnly,
    VersionOnly,
    ReferencesOnly,
    MovedCode,
    SameContents,
    Repeated,
    SameChange,
    MapOnly,
    RecordVerified,
}

impl FoldReason {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Moved => "moved",
            Self::FormattingOnly => "formatting-only",
            Self::VersionOnly => "version-only",
            Self::ReferencesOnly => "references-only",
            Self::MovedCode => "moved-code",
            Self::SameContents => "same-contents",
            Self::Repeated => "repeated",
            Self::SameChange => "same-change",
            Self::MapOnly => "map-only",
            Self::RecordVerified => "record-verified",
        }
    }

    pub fn what_was_checked(self) -> &'static str {
        match self {
            Self::Moved => "the same bytes, mode and extension at a new path",
            Self::FormattingOnly => {
                "the parser gives the same program, but for line endings or a minified script's layout and local names"
            }
            Self::VersionOnly => "only the version changes, in text or as a whole value, outside URLs and dependencies",
            Self::ReferencesOnly => {
                "only the version and the names of renamed files change, each within one string or comment"
            }
            Self::SameChange => {
                "every edit is shown in another file with the same two words on each side, and code only by code"
            }
            Self::MapOnly => {
                "a valid source map that no code names, with new positions, new names, and only edits that are shown elsewhere"
            }
            Self::MovedCode => "whole functions and classes move to where nothing can tell the difference",
            Self::SameContents => "it is compressed, and what it holds is the same",
            Self::Repeated => "the same edit, with the same two words on each side, is shown earlier in the file",
            Self::RecordVerified => "RECORD agrees with every file of the wheel",
        }
    }
}
