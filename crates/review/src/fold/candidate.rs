//! A changed file as the folds see it, and what they make of it.

use std::sync::Arc;

use shipdiff_diff::extension;

use super::{fingerprint::EditFingerprints, reason::Fold};
use crate::{
    file::FileReview,
    kind::Kind,
    pretty::reprint::Locals,
    reading::Reading,
    set_aside::class::SetAside,
    view::{Copies, Mark, Section, ViewKind},
};

/// A changed file, as the folds see it.
pub struct Candidate {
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
pub struct Explanation {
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
    pub(super) fn unshared(file: &Candidate) -> Self {
        let parts = file.parts.iter().map(|part| {
            let mark = |edit| Mark { set_aside: part.class_of(edit), ..Mark::default() };
            let marks = (0..part.classes.len()).map(mark).collect();
            ExplainedPart { fold: part.section.fold.clone(), marks, copies: Copies::default() }
        });
        Self { file: file.whole.clone(), parts: parts.collect() }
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
