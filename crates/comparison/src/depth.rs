//! How far a review reads, and what each edit of a view counts as.

use serde::{Deserialize, Serialize};
use shipdiff_diff::{Edit, Options, Status, Whitespace};
use shipdiff_review::{file::FileReview, fold::FoldReason, set_aside::SetAside, view::Section};
use utoipa::ToSchema;

/// Each depth includes the one before it. The names of the variants are part of stored keys.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Depth {
    /// Facts, findings and new effects, each with its code
    Brief,
    /// Every change to what can run, after folds
    Code,
    /// Everything, with what is not code last
    #[default]
    Full,
}

impl Depth {
    /// The unchanged lines around each change, unless more or fewer are asked for.
    pub fn usual_context(self) -> usize {
        if self == Self::Full { Options::default().context } else { 1 }
    }
}

/// What an edit counts as. One that is both folded and set aside is no code, so it is set aside.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Code,
    Folded(FoldReason),
    SetAside(SetAside),
}

impl Standing {
    /// An edit that nothing is known about is code.
    pub fn of(section: &Section, edit: &Edit) -> Self {
        let class = section.set_aside.or_else(|| section.mark(edit)?.set_aside);
        class.map(Self::SetAside).or(fold_reason(section, edit).map(Self::Folded)).unwrap_or(Self::Code)
    }
}

fn fold_reason(section: &Section, edit: &Edit) -> Option<FoldReason> {
    let own = section.mark(edit).and_then(|mark| mark.fold.as_ref());
    own.or(section.fold.as_ref()).map(|fold| fold.reason)
}

/// The class of a hunk in which some edits are set aside and none is open code.
pub(super) fn class_of_hunk(section: &Section, edits: &[Edit]) -> Option<SetAside> {
    let mut classes = Vec::new();
    for edit in edits {
        match Standing::of(section, edit) {
            Standing::Code => return None,
            Standing::Folded(_) => {}
            Standing::SetAside(class) => classes.push(class),
        }
    }
    classes.into_iter().min()
}

/// The removed and added lines of a file's best view that are left to read.
#[derive(Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
pub struct Readable {
    pub lines: usize,
    pub bytes: usize,
}

impl Readable {
    /// In a file of code only the code counts. A folded or removed file is only named, so it has nothing to read.
    pub(super) fn of(file: &FileReview, whitespace: Whitespace) -> Self {
        let mut size = Self::default();
        let Some(view) = file.views.first().filter(|_| file.fold.is_none() && file.status != Status::Removed) else {
            return size;
        };
        for section in view.sections.iter().filter(|section| section.fold.is_none() && !section.is_removed) {
            let diff = section.diff(whitespace);
            for edit in &diff.edits {
                let is_read = match file.set_aside {
                    Some(_) => fold_reason(section, edit).is_none(),
                    None => Standing::of(section, edit) == Standing::Code,
                };
                if is_read {
                    size.lines += edit.old.len() + edit.new.len();
                    size.bytes += diff.old.bytes(edit.old.clone()).len() + diff.new.bytes(edit.new.clone()).len();
                }
            }
        }
        size
    }
}
