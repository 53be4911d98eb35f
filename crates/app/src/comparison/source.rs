//! A release against its repository: as a comparison of its own, or as a further check of any other.

use serde::{Deserialize, Serialize};
use shipdiff_archive::Snapshot;
use shipdiff_diff::Change;
use shipdiff_review::{
    FileReview, FoldReason, SetAside,
    findings::{Assessment, Rule},
    script::Runner,
    source::{self, Alignment, Shipped, SourceFile, SourceStatus},
};
use utoipa::ToSchema;

use super::{Package, Pair, Side};
use crate::plural::count;

/// After a version, it names the side that the repository gives: `1.0.0@source`. No version or tag can hold an `@`.
pub const SOURCE_SUFFIX: &str = "@source";

/// A repository at one revision.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
pub struct SourceOrigin {
    /// Its address without credentials, or the path of a local clone.
    pub repository: String,
    /// The commit or tag that was asked for.
    pub revision: String,
    /// What that turned out to be, if the archive says so.
    pub commit: Option<String>,
    pub basis: Basis,
    /// Present if the commit is only claimed, and the forge did not tell whether it is the repository's own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_be_of_a_fork: bool,
}

/// Why this revision is taken for the release's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
#[schema(as = SourceBasis)]
pub enum Basis {
    /// Verified provenance names it.
    Attested,
    /// The publisher names it, as `gitHead` or in provenance that is not verified.
    Claimed,
    /// A tag has the version in its name.
    Tag,
    /// The user named it.
    Given,
}

#[derive(Clone)]
pub struct Checkout {
    pub origin: SourceOrigin,
    /// The whole repository.
    pub tree: Snapshot,
}

/// What a release is checked against.
pub enum Source {
    Found(Box<Aligned>),
    /// Why the repository could not be had.
    Gap(String),
}

pub struct Aligned {
    checkout: Checkout,
    alignment: Alignment,
}

/// How the new release compares with its repository.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct SourceReport {
    /// Null if there is a gap.
    pub origin: Option<SourceOrigin>,
    /// Why nothing was compared. A gap is not a finding.
    pub gap: Option<String>,
    /// The package's folder in the repository, which is empty for the root.
    pub folder: String,
    pub counts: SourceCounts,
    /// By path. A comparison of two releases lists only the files that changed, and an update or an event lists none.
    pub files: Vec<SourceFile>,
    /// What the comparison does not show, in words.
    pub not_shown: Vec<String>,
}

/// Of all the release's files.
#[derive(Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
pub struct SourceCounts {
    pub same: usize,
    pub differs: usize,
    pub built: usize,
    pub absent: usize,
}

impl Side {
    pub fn is_source(&self) -> bool {
        self.version.ends_with(SOURCE_SUFFIX)
    }
}

impl Package {
    /// Makes any comparison that leads to this release check it against its repository too. This takes a while.
    pub fn check_against(&mut self, checkout: Result<Checkout, String>) {
        self.source = Some(checkout.map_or_else(Source::Gap, |checkout| {
            let alignment = Alignment::new(self.shipped(), &checkout.tree);
            Source::Found(Box::new(Aligned { checkout, alignment }))
        }));
    }

    fn shipped(&self) -> Shipped<'_> {
        let Side { ecosystem, name, version, .. } = &self.side;
        Shipped { ecosystem: *ecosystem, name, version, files: &self.snapshot }
    }

    fn aligned(&self) -> Option<&Aligned> {
        match &self.source {
            Some(Source::Found(aligned)) => Some(aligned),
            _ => None,
        }
    }

    /// The repository's files, which are held in memory beside the release's.
    pub(super) fn source_tree(&self) -> Option<&Snapshot> {
        self.aligned().map(|aligned| &aligned.checkout.tree)
    }
}

impl Pair {
    /// From what the repository would give, to the release.
    pub fn with_source(mut release: Package, checkout: Checkout) -> Self {
        release.check_against(Ok(checkout));
        let counterpart = release.aligned().map(|aligned| aligned.alignment.counterpart.clone()).unwrap_or_default();
        let Side { ecosystem, name, version, .. } = &release.side;
        let side = Side::new(*ecosystem, name, &format!("{version}{SOURCE_SUFFIX}"));
        Self { from: Package::new(side, counterpart), to: release }
    }

    /// The same comparison for another archive of the new release. Without `old`, it keeps this one's old side.
    pub fn repeated_for(&self, old: Option<Package>, mut new: Package) -> Self {
        if let Some(Aligned { checkout, .. }) = self.to.aligned() {
            if self.from.side.is_source() {
                return Self::with_source(new, checkout.clone());
            }
            new.check_against(Ok(checkout.clone()));
        }
        let own_old_side = || Package::new(self.from.side.clone(), self.from.snapshot.clone());
        Self { from: old.unwrap_or_else(own_old_side), to: new }
    }

    /// `None` unless there is a repository to check against.
    fn assess_source(&self, scripts: &dyn Runner) -> Option<Assessment> {
        let Aligned { checkout, alignment } = self.to.aligned()?;
        let earlier = (!self.from.side.is_source()).then_some(&self.from.snapshot);
        Some(source::assess(self.to.shipped(), alignment, &checkout.tree, earlier, scripts))
    }

    /// `None` unless the old side is the repository's.
    pub(super) fn assess_as_source(&self, scripts: &dyn Runner) -> Option<Assessment> {
        self.from.side.is_source().then(|| self.assess_source(scripts))?
    }

    pub(super) fn review_as_source(&self, changes: &[Change], scripts: &dyn Runner) -> Vec<FileReview> {
        let mut files = shipdiff_review::review(&self.subject(), changes, scripts);
        let Some(Aligned { alignment, .. }) = self.to.aligned() else { return files };
        for file in &mut files {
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
        files
    }

    /// Adds what the check against the repository finds to the findings between two releases.
    pub(super) fn add_source_findings(&self, assessment: &mut Assessment, scripts: &dyn Runner) {
        let found = self.assess_source(scripts).into_iter().flat_map(|assessment| assessment.findings);
        // Whatever else it finds, the comparison of the releases has said.
        assessment.findings.extend(found.filter(|finding| finding.rule == Rule::NotInSource));
        assessment.findings.sort_by_key(|finding| (std::cmp::Reverse(finding.severity), finding.rule));
    }

    pub fn source_report(&self) -> Option<SourceReport> {
        let Aligned { checkout, alignment } = match self.to.source.as_ref()? {
            Source::Found(aligned) => &**aligned,
            Source::Gap(gap) => return Some(SourceReport { gap: Some(gap.clone()), ..SourceReport::default() }),
        };
        let with = |status| alignment.files.iter().filter(|file| file.status == status).count();
        let counts = SourceCounts {
            same: with(SourceStatus::Same),
            differs: with(SourceStatus::Differs),
            built: with(SourceStatus::Built),
            absent: with(SourceStatus::Absent),
        };
        let is_listed = |file: &&SourceFile| {
            let [old, new] =
                [&self.from, &self.to].map(|side| side.snapshot.file(&file.path).map(|file| &file.contents));
            self.from.side.is_source() || old != new
        };
        Some(SourceReport {
            origin: Some(checkout.origin.clone()),
            gap: None,
            folder: alignment.folder.clone(),
            counts,
            files: alignment.files.iter().filter(is_listed).cloned().collect(),
            not_shown: not_shown(checkout, counts),
        })
    }
}

fn not_shown(Checkout { origin, tree }: &Checkout, counts: SourceCounts) -> Vec<String> {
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

impl SourceReport {
    /// `https://example.com/o/r at v1.0 (0123456789ab), in packages/a/`, unless there is a gap.
    pub fn place(&self) -> Option<String> {
        let SourceOrigin { repository, revision, commit, basis, .. } = self.origin.as_ref()?;
        let mut place = format!("{repository} at {revision}");
        if *basis == Basis::Attested {
            place += " (attested)";
        } else if let Some(commit) = commit.as_ref().filter(|commit| *commit != revision) {
            place += &format!(" ({})", commit.get(..12).unwrap_or(commit));
        }
        if !self.folder.is_empty() {
            place += &format!(", in {}", self.folder);
        }
        Some(place)
    }

    /// What came of it, in one line.
    pub fn headline(&self) -> String {
        match self.place() {
            Some(place) => format!("Compared with {place}: {}.", self.counts),
            None => format!("Not compared with its source: {}.", self.gap.as_deref().unwrap_or_default()),
        }
    }

    pub fn without_files(&self) -> Self {
        Self { files: Vec::new(), ..self.clone() }
    }
}

impl std::fmt::Display for SourceCounts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { same, differs, built, absent } = self;
        write!(f, "{same} same, {differs} differing, {built} built, {absent} absent")
    }
}
