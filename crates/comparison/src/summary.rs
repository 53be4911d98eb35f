//! The comparison as the API and `--format json` give it. These names are public.

use serde::{Deserialize, Serialize};
use shipdiff_archive::ByteSize;
use shipdiff_assess::{
    effects::Effect,
    findings::{Finding, Outcome, Profile, Severity},
    manifests::ManifestChange,
    spot::Spot,
};
use shipdiff_base::plural::count;
use shipdiff_surface::{notes::ReleaseNotes, report::ApiOverview};
use utoipa::ToSchema;

use crate::{file::FileSummary, side::Side, source_report::SourceReport};

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = Comparison)]
pub struct Summary {
    pub from: Side,
    pub to: Side,
    pub outcome: Outcome,
    pub totals: Totals,
    /// By path. Each file's `reading_order` gives the order of a review.
    pub files: Vec<FileSummary>,
    /// The most severe first.
    pub findings: Vec<Finding>,
    /// Where the new release touches the world and the old one did not, the riskiest first.
    pub effects: Vec<Effect>,
    /// Where the search for effects stopped at a limit, in words.
    pub effect_limits: Vec<String>,
    /// What changed in the manifest, by meaning.
    pub manifest: Vec<ManifestChange>,
    /// How its API changed. Null if it is compared with nothing, or with its source.
    #[serde(default)]
    pub api: Option<ApiOverview>,
    #[serde(default)]
    pub notes: ReleaseNotes,
    /// What the new release is and can do. Present only if it is compared with nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<Profile>,
    /// Present only if the new release was checked against its repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceReport>,
    /// The pinned address of the next page of files, when `limit` was given and there are more.
    #[serde(default)]
    pub next: Option<String>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
pub struct Totals {
    pub files: usize,
    pub additions: usize,
    pub deletions: usize,
}

impl Summary {
    pub fn title(&self) -> String {
        Side::title(&self.from, &self.to)
    }

    /// The index of the file at this path, or of the one that was renamed from it.
    pub fn position(&self, path: &str) -> Option<usize> {
        let renamed = || self.files.iter().position(|it| it.old_path.as_deref() == Some(path));
        self.files.binary_search_by(|it| it.path.as_str().cmp(path)).ok().or_else(renamed)
    }

    /// Whether the diff has that place. A file that is only renamed is in it, but none of its lines are.
    pub fn shows(&self, spot: Spot) -> bool {
        let file = self.position(spot.path).map(|index| &self.files[index]);
        file.is_some_and(|file| spot.line.is_none() || file.binary || file.additions + file.deletions > 0)
    }

    /// Whether the finding is about the archive whose files these are, and not another of the release.
    pub fn shows_archive_of(&self, finding: &Finding) -> bool {
        finding.artifact.is_none() || finding.artifact == self.to.artifact
    }

    /// The highest severity, above `info`, of the findings in a file.
    pub fn severity_at(&self, path: &str) -> Option<Severity> {
        self.findings
            .iter()
            .find(|it| it.path.as_deref() == Some(path) && self.shows_archive_of(it))
            .map(|it| it.severity)
            .filter(|it| *it > Severity::Info)
    }

    pub fn describe_profile(&self) -> Option<String> {
        self.profile.as_ref().map(|profile| format!("It has {}.", crate::profile::describe(profile)))
    }

    /// The changes of the manifest that matter to whoever installs the package.
    pub fn telling_manifest(&self) -> impl Iterator<Item = &ManifestChange> {
        self.manifest.iter().filter(|change| !change.noise)
    }

    /// `12 files, 1.5 MiB → 13 files, 1.6 MiB`.
    pub fn sizes(&self) -> String {
        [&self.from, &self.to].map(|it| format!("{}, {}", count(it.files, "file"), ByteSize(it.size))).join(" → ")
    }
}
