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

    /// A few words for a heading or a label.
    pub fn title(self) -> &'static str {
        match self {
            Self::Moved => "Moved",
            Self::FormattingOnly => "Only formatting",
            Self::VersionOnly => "Only the version",
            Self::ReferencesOnly => "Only file names",
            Self::MovedCode => "Moved code",
            Self::SameContents => "Same contents",
            Self::Repeated => "Same change as above",
            Self::SameChange => "Same change",
            Self::MapOnly => "Updated source maps",
            Self::RecordVerified => "List of files",
        }
    }

    /// In a reader's words. The exact conditions are beside the code that checks each.
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Moved => "only the path changed",
            Self::FormattingOnly => "only the layout, or the names of local variables, changed",
            Self::VersionOnly => "only the version number changed",
            Self::ReferencesOnly => "only mentions of renamed files, or the version number, changed",
            Self::MovedCode => "functions or classes only moved within the file",
            Self::SameContents => "compressed again, with the same contents",
            Self::Repeated => "the same change is shown earlier in the file",
            Self::SameChange => "the same change is shown in another file",
            Self::MapOnly => "data for debuggers, which only follows changes that are shown elsewhere",
            Self::RecordVerified => "the wheel's list of its own files, which is correct",
        }
    }
}
