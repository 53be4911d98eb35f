//! Folds: files and edits that have been checked to add nothing to what is shown.

mod names;
mod prints;
mod sharing;
mod tokens;
mod versions;

use std::sync::Arc;

pub(crate) use names::Names;
pub(crate) use prints::{Prints, Tier};
use serde::{Deserialize, Serialize};
pub(crate) use sharing::explain;
use shipdiff_diff::{Change, extension};
use utoipa::ToSchema;

use crate::{FileReview, Kind, Mark, Section, ViewKind, facts::Facts, pretty::Locals};

/// A changed file, as the folds see it.
pub(crate) struct Candidate {
    pub path: String,
    pub kind: Kind,
    pub size: usize,
    /// Whether it changes something that no edit shows, such as its mode.
    pub must_stay_open: bool,
    /// Its fold, if it has one that does not depend on any other file.
    pub whole: Option<Fold>,
    pub parts: Vec<Part>,
}

/// A section of a file's best view.
pub(crate) struct Part {
    pub section: Section,
    /// Whether it is the file's own text, and not something that its source map claims.
    pub is_own_text: bool,
    pub prints: Prints,
    /// The local names of a reprinted script, on the old side and on the new.
    pub locals: Option<Arc<[Locals; 2]>>,
}

/// Which of a candidate's edits add nothing, and why.
pub(crate) struct Explanation {
    pub file: Option<Fold>,
    pub parts: Vec<ExplainedPart>,
}

pub(crate) struct ExplainedPart {
    pub fold: Option<Fold>,
    /// One for each edit, or none at all.
    pub marks: Vec<Mark>,
}

impl Explanation {
    /// What is known of a file before any other is looked at.
    fn unshared(file: &Candidate) -> Self {
        let parts = file.parts.iter().map(|part| ExplainedPart { fold: part.section.fold.clone(), marks: Vec::new() });
        Self { file: file.whole.clone(), parts: parts.collect() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Fold {
    pub reason: FoldReason,
    /// The first file that shows the same edits.
    pub of: Option<String>,
}

impl Fold {
    pub(crate) fn new(reason: FoldReason) -> Self {
        Self { reason, of: None }
    }

    pub(crate) fn same_change(shown_in: &str) -> Self {
        Self { reason: FoldReason::SameChange, of: Some(shown_in.to_owned()) }
    }

    /// The fold of a whole whose parts have these folds. One open part keeps it open.
    pub(crate) fn of_parts<'a>(parts: impl Iterator<Item = Option<&'a Self>>) -> Option<Self> {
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
            Self::SameChange => "same-change",
            Self::MapOnly => "map-only",
            Self::RecordVerified => "record-verified",
        }
    }

    pub fn what_was_checked(self) -> &'static str {
        match self {
            Self::Moved => "the same bytes, mode and extension at a new path",
            Self::FormattingOnly => "only line endings differ, or a minified script's blanks and local names",
            Self::VersionOnly => "only the old version becomes the new one, outside URLs and dependencies",
            Self::ReferencesOnly => "only the version and the names of renamed files change, in strings and comments",
            Self::SameChange => "every edit, with two tokens on each side, is shown in another file",
            Self::MapOnly => "a valid source map with new positions, and only edits that are shown elsewhere",
            Self::RecordVerified => "RECORD agrees with every file of the wheel",
        }
    }
}

/// Whether the file changes in a way that none of its edits shows.
pub(crate) fn must_stay_open(file: &FileReview) -> bool {
    let new_extension = file.old_path.as_ref().is_some_and(|old| extension(old) != extension(&file.path));
    if file.view_errors.iter().any(|error| error.view == ViewKind::Sources) {
        return true;
    }
    match (&file.old, &file.new) {
        (Some(old), Some(new)) => {
            new_extension || old.mode != new.mode || old.encoding != new.encoding || old.sha256 != new.sha256
        }
        (None, Some(new)) => file.binary || new.size == 0 || new.mode != shipdiff_archive::Mode::Regular,
        _ => true,
    }
}

/// The folds that do not depend on any other file's edits.
pub(crate) fn of_whole_file(
    change: Change,
    file: &FileReview,
    raw: &Section,
    prints_the_same: bool,
    facts: &Facts,
) -> Option<Fold> {
    let (old, new) = change.contents();
    let reason = if must_stay_open(file) || !file.view_errors.is_empty() {
        return None;
    } else if file.kind == Kind::Record {
        facts.record_faults(change.file()).is_empty().then_some(FoldReason::RecordVerified)?
    } else if old == new {
        FoldReason::Moved
    } else if change.old().is_some() && (prints_the_same || differ_in_line_endings(raw)) {
        FoldReason::FormattingOnly
    } else {
        return None;
    };
    Some(Fold::new(reason))
}

/// A CR after a backslash ends a continuation, and one after a shebang changes the interpreter's name.
fn differ_in_line_endings(raw: &Section) -> bool {
    fn bare(line: &[u8]) -> &[u8] {
        let bare = line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line);
        if bare.ends_with(b"\\") || bare.starts_with(b"#!") { line } else { bare }
    }
    fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
        let ends = memchr::memchr_iter(b'\n', text).map(|at| at + 1).chain([text.len()]);
        ends.scan(0, |start, end| Some(&text[std::mem::replace(start, end)..end])).filter(|it| !it.is_empty()).map(bare)
    }
    lines(&raw.old).eq(lines(&raw.new))
}
