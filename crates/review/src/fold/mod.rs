//! Folds: files and edits that have been checked to add nothing to what is shown.

mod chunks;
mod copies;
mod fingerprint;
mod names;
mod place;
mod references;
mod reinterpretation;
mod repeats;
mod sharing;
mod versions;
mod words;

use std::sync::Arc;

pub(crate) use chunks::follow_chunk_aliases;
pub use copies::{CopiedLines, Copies};
pub(crate) use fingerprint::{EditFingerprints, Input, fingerprints};
pub(crate) use names::Names;
pub(crate) use place::place_matters;
use serde::{Deserialize, Serialize};
use shipdiff_diff::extension;
use utoipa::ToSchema;

use crate::{FileReview, Kind, Mark, Section, SetAside, ViewKind, pretty::Locals, reading::Reading};

/// Explains each of `files`. It changes nothing, and depends on nothing else.
pub(crate) fn explain(files: &[&Candidate]) -> Vec<Explanation> {
    let mut explanations = sharing::explain(files);
    copies::find(files, &mut explanations);
    explanations
}

/// A changed file, as the folds see it.
pub(crate) struct Candidate {
    pub path: String,
    /// Set if it was renamed.
    pub old_path: Option<String>,
    pub kind: Kind,
    pub size: usize,
    /// Whether it changes something that no edit shows, such as its mode.
    pub must_stay_open: bool,
    /// Its fold, if it has one that does not depend on any other file.
    pub whole: Option<Fold>,
    /// The class that it is in whatever changed in it.
    pub set_aside: Option<SetAside>,
    pub parts: Vec<Part>,
}

/// A section of a file's best view.
pub(crate) struct Part {
    pub section: Section,
    /// One for each edit, or none if the edits can neither fold nor explain others.
    pub edits: Vec<EditFingerprints>,
    /// One for each edit, or none at all.
    pub classes: Vec<Option<SetAside>>,
    /// The local names of a reprinted script, on the old side and on the new.
    pub locals: Option<Arc<[Locals; 2]>>,
    /// Set for a file's own text, if it is understood.
    pub reading: Option<Reading>,
}

impl Part {
    /// A section that is not a file's own text.
    pub fn new(section: Section, edits: Vec<EditFingerprints>, classes: Vec<Option<SetAside>>) -> Self {
        Self { section, edits, classes, locals: None, reading: None }
    }

    /// The class of an edit. One that changes how other text is read has none of its own.
    pub fn class_of(&self, edit: usize) -> Option<SetAside> {
        let is_plain = self.edits.get(edit).is_none_or(|found| found.reinterprets.is_none());
        self.section.set_aside.or(self.classes.get(edit).copied().flatten().filter(|_| is_plain))
    }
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
    pub copies: Copies,
}

impl Explanation {
    /// What is known of a file before any other is looked at.
    fn unshared(file: &Candidate) -> Self {
        let parts = file.parts.iter().map(|part| {
            let mark = |edit| Mark { set_aside: part.class_of(edit), ..Mark::default() };
            let marks = (0..part.classes.len()).map(mark).collect();
            ExplainedPart { fold: part.section.fold.clone(), marks, copies: Copies::default() }
        });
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

    /// The fold of these edits. It points to where their code is shown, since the rest is not printed at every depth.
    pub(crate) fn of_marks(marks: &[&Mark]) -> Option<Self> {
        let with = |is_code: bool| marks.iter().filter(move |mark| mark.set_aside.is_none() == is_code);
        Self::of_parts(with(true).chain(with(false)).map(|mark| mark.fold.as_ref()))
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
