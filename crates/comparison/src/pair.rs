//! Two packages, and their review.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use shipdiff_analysis::{facts::Facts, release::Release};
use shipdiff_archive::{File, Limits};
use shipdiff_assess::findings::{Assessment, Outcome, Rule, assess, assess_provenance};
use shipdiff_base::error::Result;
use shipdiff_diff::{Change, Whitespace};
use shipdiff_review::{coverage::Coverage, file::FileReview, files::Review};

use crate::{
    api::Compatibility,
    assessed::Assessed,
    file::FileSummary,
    filter::PathFilter,
    package::{Package, Packed},
    side::{SOURCE_SUFFIX, Side},
    source::{Repository, Source},
    source_report::SourceReport,
    summary::{Summary, Totals},
};

/// Part of every derived result's key. Raise it whenever the same archives would give another result.
pub const ANALYSER_VERSION: u32 = 17;

const MAX_SMALL_FILES: usize = 50;
const MAX_SMALL_BYTES: usize = 512 << 10;

/// All that a comparison is made from.
#[derive(Clone, Serialize, Deserialize)]
pub struct PackedPair {
    /// `None` for the empty package.
    pub from: Option<Packed>,
    pub to: Packed,
    pub repository: Option<Repository>,
}

impl PackedPair {
    /// One release by itself.
    pub fn alone(release: Packed) -> Self {
        Self { from: None, to: release, repository: None }
    }

    pub fn unpack(self, limits: Limits) -> Result<Pair> {
        let (from, to) = rayon::join(|| self.from.map(|from| from.unpack(limits)), || self.to.unpack(limits));
        let (mut from, to) = (from.transpose()?, to?);
        let source = self.repository.map(|repository| Source::new(repository, &to, limits)).transpose()?;
        if let Some(files) = source.as_ref().and_then(Source::as_old_side) {
            let Side { ecosystem, name, version, .. } = &to.side;
            let side = Side::new(*ecosystem, name, &format!("{version}{SOURCE_SUFFIX}"));
            from = Some(Package::new(side, files.clone()));
        }
        Ok(Pair { from: from.unwrap_or_else(|| Package::nothing(&to.side)), to, source })
    }
}

pub struct Pair {
    pub from: Package,
    pub to: Package,
    source: Option<Source>,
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
    pub fn review(&self, filter: &PathFilter, whitespace: Whitespace, coverage: Coverage, facts: &Facts) -> Comparison {
        // Against its repository, a map can turn out to need reading.
        let coverage = if self.source.is_some() { Coverage::All } else { coverage };
        let changes = self.changes(&PathFilter::default());
        let listed = filter.apply(&changes);
        let (old, new) = self.releases(facts);
        let review = Review::start(&old, &new, &changes, &listed, coverage);
        let (mut files, (assessment, compatibility)) =
            rayon::join(|| review.finish(), || self.meaning(&old, &new, &changes));
        if let Some(source) = &self.source {
            source.annotate(&mut files);
        }
        Comparison { summary: self.summary(&files, assessment, compatibility, whitespace), files }
    }

    /// The views alone.
    pub fn views(&self, facts: &Facts) -> Vec<FileReview> {
        let changes = self.changes(&PathFilter::default());
        let (old, new) = self.releases(facts);
        Review::start(&old, &new, &changes, &changes, Coverage::All).finish()
    }

    /// The findings alone, which cost far less than the views.
    pub fn assess(&self, facts: &Facts) -> Assessed {
        self.assess_changes(&self.changes(&PathFilter::default()), facts)
    }

    pub(crate) fn assess_changes(&self, changes: &[Change], facts: &Facts) -> Assessed {
        let (old, new) = self.releases(facts);
        let source = self.source_report().map(|source| source.without_files());
        let (assessment, Compatibility { api, notes }) = self.meaning(&old, &new, changes);
        Assessed { source, api, notes, ..Assessed::new(assessment, changes) }
    }

    pub fn source_report(&self) -> Option<SourceReport> {
        Some(self.source.as_ref()?.report(&self.from, &self.to))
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

    pub(crate) fn releases<'a>(&'a self, facts: &'a Facts) -> (Release<'a>, Release<'a>) {
        (self.from.release(&self.to.side, facts), self.to.release(&self.to.side, facts))
    }

    fn meaning<'a>(
        &'a self,
        old: &'a Release<'a>,
        new: &'a Release<'a>,
        changes: &'a [Change<'a>],
    ) -> (Assessment, Compatibility) {
        rayon::join(|| self.assessment(old, new, changes), || self.compatibility(old, new))
    }

    fn assessment<'a>(&'a self, old: &'a Release<'a>, new: &'a Release<'a>, changes: &'a [Change<'a>]) -> Assessment {
        let against_source = self.source.as_ref().and_then(|source| source.assess(&self.from, &self.to, new.facts));
        let (mut assessment, further) = match against_source {
            Some(assessment) if self.from.side.is_source() => (assessment, assess_provenance(self.to.published())),
            _ => {
                let mut found = against_source.map(|assessment| assessment.findings).unwrap_or_default();
                // Whatever else that check finds, the comparison of the releases says too.
                found.retain(|finding| finding.rule == Rule::NotInSource);
                (assess(old, new, changes, (self.from.published(), self.to.published())), found)
            }
        };
        assessment.findings.extend(further);
        assessment.findings.sort_by_key(|finding| (std::cmp::Reverse(finding.severity), finding.rule));
        assessment
    }

    fn summary(
        &self,
        files: &[FileReview],
        assessment: Assessment,
        Compatibility { api, notes }: Compatibility,
        whitespace: Whitespace,
    ) -> Summary {
        let Assessment { findings, manifest, effects, effect_limits, profile } = assessment;
        let files: Vec<_> = files.par_iter().map(|file| FileSummary::new(file, whitespace)).collect();
        let totals = Totals {
            files: files.len(),
            additions: files.iter().map(|file| file.additions).sum(),
            deletions: files.iter().map(|file| file.deletions).sum(),
        };
        let mut summary = Summary {
            from: self.from.side.clone(),
            to: self.to.side.clone(),
            outcome: Outcome::of(&findings),
            totals,
            files,
            findings,
            effects,
            effect_limits,
            manifest,
            profile,
            api,
            notes,
            source: self.source_report(),
            next: None,
        };
        summary.number_files();
        summary
    }
}
