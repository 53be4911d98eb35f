//! A release against its repository: as a comparison of its own, or as a further check of any other.

use serde::{Deserialize, Serialize};
use shipdiff_analysis::facts::Facts;
use shipdiff_archive::{Limits, Snapshot};
use shipdiff_assess::{
    findings::{Assessment, assess_against_source},
    source::{Alignment, Shipped, SourceFile, SourceStatus},
};
use shipdiff_base::{error::Result, plural::count};
use shipdiff_review::{file::FileReview, fold::FoldReason, set_aside::SetAside};

use crate::{
    package::{Package, Packed},
    side::Side,
    source_report::{Basis, SourceCounts, SourceOrigin, SourceReport},
};

/// A whole repository at one revision.
#[derive(Clone, Serialize, Deserialize)]
pub struct Checkout {
    pub origin: SourceOrigin,
    pub tree: Packed,
}

/// What a comparison does with the new release's repository.
#[derive(Clone, Serialize, Deserialize)]
pub enum Repository {
    /// It takes the place of the old side.
    Compare(Checkout),
    /// What the release adds to the old side is checked against it.
    Check(Checkout),
    /// Why it could not be had.
    Gap(String),
}

/// A [`Repository`], read.
pub(crate) enum Source {
    Compare(Aligned),
    Check(Aligned),
    Gap(String),
}

pub(crate) struct Aligned {
    origin: SourceOrigin,
    tree: Snapshot,
    alignment: Alignment,
}

impl Source {
    pub fn new(repository: Repository, release: &Package, limits: Limits) -> Result<Self> {
        let align = |Checkout { origin, tree }| -> Result<Aligned> {
            let tree = tree.unpack(limits)?.snapshot;
            Ok(Aligned { origin, alignment: Alignment::new(shipped(release), &tree), tree })
        };
        Ok(match repository {
            Repository::Compare(checkout) => Self::Compare(align(checkout)?),
            Repository::Check(checkout) => Self::Check(align(checkout)?),
            Repository::Gap(gap) => Self::Gap(gap),
        })
    }

    /// The files that the repository would give, if they are the old side.
    pub fn as_old_side(&self) -> Option<&Snapshot> {
        let Self::Compare(aligned) = self else { return None };
        Some(&aligned.alignment.counterpart)
    }

    /// `None` for a gap.
    pub fn assess(&self, from: &Package, to: &Package, facts: &Facts) -> Option<Assessment> {
        let (aligned, earlier) = match self {
            Self::Compare(aligned) => (aligned, None),
            Self::Check(aligned) => (aligned, Some(&from.snapshot)),
            Self::Gap(_) => return None,
        };
        Some(assess_against_source(shipped(to), &aligned.alignment, &aligned.tree, earlier, facts))
    }

    /// Says of each file where the repository has it, if that is the old side.
    pub fn annotate(&self, files: &mut [FileReview]) {
        let Self::Compare(Aligned { alignment, .. }) = self else { return };
        for file in files {
            let Some(known) = alignment.file(&file.path) else { continue };
            let elsewhere =
                known.source_path.as_ref().filter(|path| **path != file.path && !file.path.ends_with(".map"));
            file.notes.extend(elsewhere.map(|path| format!("in the repository, see {path}")));
            file.notes.extend(known.note.clone());
            // Here a map's sources are what is in question.
            if known.status == SourceStatus::Differs && file.set_aside == Some(SetAside::Maps) {
                file.set_aside = None;
            }
            if known.status == SourceStatus::Differs
                && file.fold.as_ref().is_some_and(|fold| fold.reason == FoldReason::MapOnly)
            {
                (file.fold, file.set_aside) = (None, None);
            }
        }
    }

    pub fn report(&self, from: &Package, to: &Package) -> SourceReport {
        let aligned = match self {
            Self::Compare(aligned) | Self::Check(aligned) => aligned,
            Self::Gap(gap) => return SourceReport { gap: Some(gap.clone()), ..SourceReport::default() },
        };
        let alignment = &aligned.alignment;
        let with = |status| alignment.files.iter().filter(|file| file.status == status).count();
        let counts = SourceCounts {
            same: with(SourceStatus::Same),
            differs: with(SourceStatus::Differs),
            built: with(SourceStatus::Built),
            absent: with(SourceStatus::Absent),
        };
        let is_listed = |file: &&SourceFile| {
            let [old, new] = [from, to].map(|side| side.snapshot.file(&file.path).map(|file| &file.contents));
            from.side.is_source() || old != new
        };
        SourceReport {
            origin: Some(aligned.origin.clone()),
            gap: None,
            folder: alignment.folder.clone(),
            counts,
            files: alignment.files.iter().filter(is_listed).cloned().collect(),
            not_shown: not_shown(aligned, counts),
        }
    }
}

fn shipped(release: &Package) -> Shipped<'_> {
    let Side { ecosystem, name, version, .. } = &release.side;
    Shipped { ecosystem: *ecosystem, name, version, files: &release.snapshot }
}

fn not_shown(Aligned { origin, tree, .. }: &Aligned, counts: SourceCounts) -> Vec<String> {
    let built = (counts.built > 0).then(|| {
        let files = count(counts.built, "built file");
        format!("That a built file follows from its sources is not shown: nothing was rebuilt ({files}).")
    });
    let claim = match origin.basis {
        Basis::Attested => None,
        Basis::Claimed if origin.may_be_of_a_fork => Some(
            "This commit is only the publisher's claim, and anyone may have made it in a fork: the forge did not tell.",
        ),
        Basis::Claimed => Some("No verified provenance names this commit, so it is only the publisher's claim."),
        Basis::Tag => Some("No verified provenance names this tag, so it is only a claim, and it can be moved."),
        Basis::Given => Some("No verified provenance ties the release to the revision that you named."),
    };
    let mut lines: Vec<_> = built.into_iter().chain(claim.map(str::to_owned)).collect();
    let is_from_forge = origin.repository.contains("://");
    if is_from_forge && counts.absent + counts.differs > 0 && has_export_attributes(tree) {
        lines.push(
            "The forge leaves out or rewrites the files that .gitattributes marks for export, so those may show as \
             absent or differing. A local clone has them as they are."
                .into(),
        );
    }
    lines
}

fn has_export_attributes(tree: &Snapshot) -> bool {
    tree.files().iter().filter(|file| file.path.ends_with(".gitattributes")).any(|file| {
        let text = String::from_utf8_lossy(&file.contents);
        text.contains("export-ignore") || text.contains("export-subst")
    })
}
