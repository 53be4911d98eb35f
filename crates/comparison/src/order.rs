//! The order in which a comparison's files are read: code, then folded code, then what is set aside.

use std::collections::BTreeMap;

use shipdiff_assess::findings::Severity;
use shipdiff_base::plural::count;
use shipdiff_diff::Status;
use shipdiff_review::{fold::FoldReason, kind::Kind, set_aside::SetAside};
use shipdiff_syntax::language::Language;

use crate::{file::FileSummary, size::Size, summary::Summary};

/// The most that a change may have to count as small.
const MAX_SMALL_LINES: usize = 200;
const MAX_SMALL_BYTES: usize = 16 << 10;

/// The files that stand under one heading. The variants are in reading order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    Code,
    Folded(FoldReason),
    /// With the folded files of the class, which come last.
    SetAside(SetAside),
}

impl Group {
    pub fn of(file: &FileSummary) -> Self {
        let folded = file.fold.as_ref().map(|fold| Self::Folded(fold.reason));
        file.set_aside.map(Self::SetAside).or(folded).unwrap_or(Self::Code)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Code => "code",
            Self::Folded(reason) => reason.as_str(),
            Self::SetAside(class) => class.as_str(),
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Code => "Code",
            Self::Folded(reason) => reason.title(),
            Self::SetAside(class) => class.title(),
        }
    }

    pub fn explanation(self) -> &'static str {
        match self {
            Self::Code => "it may run",
            Self::Folded(reason) => reason.explanation(),
            Self::SetAside(class) => class.explanation(),
        }
    }

    /// `Folded as moved, 3 files`.
    pub fn heading(self, files: usize) -> String {
        let treatment = if matches!(self, Self::Folded(_)) { "Folded" } else { "Set aside" };
        format!("{treatment} as {}, {}", self.name(), count(files, "file"))
    }
}

/// The fields are compared in this order, and the lowest rank is read first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    group: Group,
    fold: Option<FoldReason>,
    /// `None` for a folded file, which is listed by its path.
    interest: Option<Interest>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Interest {
    has_no_high_finding: bool,
    is_removed: bool,
    /// Every rebuilt binary has a finding, and those must not bury the few lines that a person wrote.
    is_built_or_large: bool,
    is_not_manifest: bool,
    has_no_finding: bool,
    kind: Kind,
    /// Such as a wheel's `WHEEL`, or the settings of a linter.
    is_no_program: bool,
}

impl Summary {
    /// Gives each file its `reading_order`.
    pub(super) fn number_files(&mut self) {
        let mut indices: Vec<_> = (0..self.files.len()).collect();
        indices.sort_by_cached_key(|index| self.rank(&self.files[*index]));
        for (position, index) in indices.into_iter().enumerate() {
            self.files[index].reading_order = position;
        }
    }

    fn rank(&self, file: &FileSummary) -> Rank {
        let interest = file.fold.is_none().then(|| {
            let severity = self.severity_at(&file.path);
            let is_small = file.readable.lines <= MAX_SMALL_LINES && file.readable.bytes <= MAX_SMALL_BYTES;
            Interest {
                is_not_manifest: file.kind != Kind::Manifest,
                has_no_high_finding: severity != Some(Severity::High),
                is_removed: file.status == Status::Removed,
                is_built_or_large: file.kind != Kind::Source || !is_small,
                has_no_finding: severity.is_none(),
                is_no_program: !matches!(Language::of(&file.path), Language::Script | Language::Python),
                kind: file.kind,
            }
        });
        Rank { group: Group::of(file), fold: file.fold.as_ref().map(|fold| fold.reason), interest }
    }

    /// The indices of all files, by group and in reading order.
    pub fn groups(&self) -> BTreeMap<Group, Vec<usize>> {
        let mut indices: Vec<_> = (0..self.files.len()).collect();
        indices.sort_by_key(|index| self.files[*index].reading_order);
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for index in indices {
            groups.entry(Group::of(&self.files[index])).or_default().push(index);
        }
        groups
    }

    /// How much there is to read at `code` depth.
    pub fn size_of_code(&self) -> Size {
        Size::of(self.files.iter().filter(|file| Group::of(file) == Group::Code))
    }

    /// `9 files to read, 27 folded, 4 set aside`.
    pub fn reading_load(&self) -> String {
        let code = self.files.iter().filter(|file| Group::of(file) == Group::Code).count();
        let set_aside = self.files.iter().filter(|file| file.set_aside.is_some()).count();
        let load = format!("{} to read, {} folded", count(code, "file"), self.files.len() - code - set_aside);
        if set_aside == 0 { load } else { format!("{load}, {set_aside} set aside") }
    }
}
