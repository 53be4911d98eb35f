//! Compares two packages that are in memory. The command line and the service both come here, and add nothing.

mod assessed;
mod depth;
mod filter;
mod footprint;
mod hunks;
mod order;
mod source;
mod summary;

use std::sync::LazyLock;

use shipdiff_archive::{File, Snapshot};
use shipdiff_diff::{Change, Whitespace};
use shipdiff_model::Publishing;
use shipdiff_review::{
    FileReview, Subject,
    findings::{self, Published},
    script::Runner,
};

pub use self::{
    assessed::{Assessed, Sizes, merged_effects},
    depth::{Depth, Readable, Standing},
    filter::PathFilter,
    hunks::{FileHunks, Paging, ShownHunk, ShownSection, row_of, shown_hunk},
    order::Group,
    source::{Basis, Checkout, SOURCE_SUFFIX, SourceOrigin, SourceReport},
    summary::{FileSummary, Side, Summary},
};

/// Part of every derived result's key. Raise it whenever the same archives would give another result.
pub const ANALYSER_VERSION: u32 = 10;

const MAX_SMALL_FILES: usize = 50;
const MAX_SMALL_BYTES: usize = 512 << 10;

/// What the findings need to know of a registry's entry for a release, beyond what its [`Side`] says.
#[derive(Clone, serde::Serialize)]
pub struct Listing {
    /// The registry's copy of the manifest, as JSON.
    pub manifest: Option<String>,
    pub registry_hosts: Vec<String>,
    pub publishing: Option<Publishing>,
}

/// One side, read.
pub struct Package {
    pub side: Side,
    pub snapshot: Snapshot,
    /// `None` unless it comes from a registry.
    pub listing: Option<Listing>,
    /// Set by [`Self::check_against`].
    source: Option<source::Source>,
}

impl Package {
    pub fn new(side: Side, snapshot: Snapshot) -> Self {
        let side = Side {
            oddities: snapshot.oddities().to_vec(),
            files: snapshot.files().len(),
            size: snapshot.size(),
            ..side
        };
        Self { side, snapshot, listing: None, source: None }
    }

    pub fn listed(self, listing: Listing) -> Self {
        Self { listing: Some(listing), ..self }
    }

    fn published(&self) -> Published<'_> {
        self.listing.as_ref().map_or_else(Published::default, |listing| Published {
            manifest: listing.manifest.as_deref(),
            publisher: self.side.publisher.as_deref(),
            publishing: listing.publishing.as_ref(),
            // `add_provenance_findings` judges it, with its status.
            provenance: None,
            registry_hosts: &listing.registry_hosts,
        })
    }

    /// The empty package, to compare `other` with.
    pub fn nothing(other: &Side) -> Self {
        Self::new(Side::new(other.ecosystem, &other.name, "none"), Snapshot::default())
    }
}

pub struct Pair {
    pub from: Package,
    pub to: Package,
}

/// A reviewed pair. `files` goes with the summary's files, one for one.
pub struct Comparison {
    pub summary: Summary,
    pub files: Vec<FileReview>,
}

impl Pair {
    pub fn changes(&self, filter: &PathFilter) -> Vec<Change<'_>> {
        filter.apply(&shipdiff_diff::changes(&self.from.snapshot, &self.to.snapshot))
    }

    /// The paths of both sides' files, changed or not.
    pub fn paths(&self) -> Vec<&str> {
        self.from.snapshot.files().iter().chain(self.to.snapshot.files()).map(|file| file.path.as_str()).collect()
    }

    /// The findings are always those of the whole release, and folds are checked against every blank: `filter` decides
    /// only which files are listed, and `whitespace` only their counts.
    pub fn review(&self, filter: &PathFilter, whitespace: Whitespace, scripts: &dyn Runner) -> Comparison {
        let changes = self.changes(&PathFilter::default());
        let (listed, published) = (filter.apply(&changes), (self.from.published(), self.to.published()));
        let (files, mut assessment) = match self.assess_as_source(scripts) {
            Some(assessment) => (self.review_as_source(&listed, scripts), assessment),
            None => {
                let (files, mut assessment) =
                    shipdiff_review::review_and_assess(&self.subject(), &listed, &changes, published, scripts);
                self.add_source_findings(&mut assessment, scripts);
                (files, assessment)
            }
        };
        self.add_provenance_findings(&mut assessment);
        Comparison { summary: Summary::new(self, &files, assessment, whitespace), files }
    }

    /// The findings alone, which cost far less than the views.
    pub fn assess(&self, scripts: &dyn Runner) -> Assessed {
        let changes = &self.changes(&PathFilter::default());
        let mut assessment = self.assess_as_source(scripts).unwrap_or_else(|| {
            let published = (self.from.published(), self.to.published());
            let mut assessment = findings::assess(&self.subject(), changes, published, scripts);
            self.add_source_findings(&mut assessment, scripts);
            assessment
        });
        self.add_provenance_findings(&mut assessment);
        let source = self.source_report().map(|source| source.without_files());
        Assessed { source, ..Assessed::new(assessment, changes) }
    }

    fn add_provenance_findings(&self, assessment: &mut findings::Assessment) {
        let provenance = (self.from.side.provenance.as_ref(), self.to.side.provenance.as_ref());
        let found = findings::assess_provenance(provenance, (self.from.published(), self.to.published()));
        assessment.findings.extend(found);
        assessment.findings.sort_by_key(|finding| (std::cmp::Reverse(finding.severity), finding.rule));
    }

    /// Whether so little differs that the views cost next to nothing.
    pub fn is_small(&self) -> bool {
        let is_changed = |new: &&File| {
            self.from.snapshot.file(&new.path).is_none_or(|old| old.mode != new.mode || old.contents != new.contents)
        };
        let changed = self.to.snapshot.files().iter().filter(is_changed);
        // Pairing renamed files reads them all, so it comes last.
        changed.map(|file| file.contents.len()).sum::<usize>() <= MAX_SMALL_BYTES
            && self.changes(&PathFilter::default()).len() <= MAX_SMALL_FILES
    }

    fn subject(&self) -> Subject<'_> {
        static DEFAULT_HOSTS: LazyLock<Vec<String>> = LazyLock::new(shipdiff_registry::default_hosts);
        let Self { from, to } = self;
        Subject {
            ecosystem: to.side.ecosystem,
            name: &to.side.name,
            old: &from.snapshot,
            new: &to.snapshot,
            versions: (from.side.version.trim_end_matches(SOURCE_SUFFIX), &to.side.version),
            default_hosts: &DEFAULT_HOSTS,
        }
    }
}
