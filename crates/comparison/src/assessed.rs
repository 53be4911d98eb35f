use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use shipdiff_assess::{
    effects::Effect,
    findings::{Assessment, Finding, Profile, Severity},
    manifests::ManifestChange,
    spot::Spot,
};
use shipdiff_diff::Change;
use shipdiff_surface::{notes::ReleaseNotes, report::ApiOverview};
use utoipa::ToSchema;

use crate::{size::Size, source_report::SourceReport, summary::Summary};

/// What the rules make of a pair, without its files.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Assessed {
    pub findings: Vec<Finding>,
    pub effects: Vec<Effect>,
    pub effect_limits: Vec<String>,
    pub manifest: Vec<ManifestChange>,
    pub profile: Option<Profile>,
    pub api: Option<ApiOverview>,
    pub notes: ReleaseNotes,
    pub sizes: Sizes,
    /// The whole change of code as a review prints it, if that is known to be a few lines.
    pub few_lines: Option<String>,
    /// The files that findings point to, and that are not part of the diff.
    pub unchanged_paths: Vec<String>,
    #[serde(default)]
    pub source: Option<SourceReport>,
}

/// How much a review has to read at each depth.
#[derive(Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
pub struct Sizes {
    pub changed_files: usize,
    /// The findings above `info` and the new effects.
    pub brief: usize,
    /// Null for a large change, unless the update was reviewed past `brief` depth.
    pub code: Option<Size>,
    pub full: Option<Size>,
}

impl Assessed {
    pub fn new(
        Assessment { findings, effects, effect_limits, manifest, profile }: Assessment,
        changes: &[Change],
    ) -> Self {
        let has_other_text = |change: &&Change| change.old().is_none() || change.contents().0 != change.contents().1;
        let changed: HashSet<_> = changes.iter().filter(has_other_text).map(|change| change.path()).collect();
        let assessed = Self { findings, effects, effect_limits, manifest, profile, ..Self::default() };
        assessed.measured(changes.len(), |path| changed.contains(path))
    }

    fn measured(mut self, changed_files: usize, is_changed: impl Fn(&str) -> bool) -> Self {
        let paths = self.findings.iter().filter_map(|finding| finding.path.as_ref());
        let paths = paths.chain(self.effects.iter().map(|effect| &effect.path));
        self.unchanged_paths = paths.filter(|path| !is_changed(path)).cloned().collect();
        let raised = self.findings.iter().filter(|finding| finding.severity > Severity::Info).count();
        self.sizes = Sizes { changed_files, brief: raised + self.effects.len(), ..self.sizes };
        self
    }
}

impl From<&Summary> for Assessed {
    fn from(summary: &Summary) -> Self {
        let assessed = Self {
            findings: summary.findings.clone(),
            effects: summary.effects.clone(),
            effect_limits: summary.effect_limits.clone(),
            manifest: summary.manifest.clone(),
            profile: summary.profile.clone(),
            api: summary.api.clone(),
            notes: summary.notes.clone(),
            source: summary.source.as_ref().map(SourceReport::without_files),
            sizes: Sizes {
                code: Some(summary.size_of_code()),
                full: Some(Size::of(summary.files.iter())),
                ..Sizes::default()
            },
            ..Self::default()
        };
        assessed.measured(summary.files.len(), |path| summary.shows(Spot::new(path, Some(1))))
    }
}

/// The effects of a release's archives, which mostly have the same: each once, and the riskiest of every archive first.
pub fn merged_effects<'a>(archives: impl IntoIterator<Item = &'a [Effect]>) -> Vec<Effect> {
    let mut all: Vec<_> = archives.into_iter().flatten().collect();
    all.sort_by_key(|effect| effect.rank());
    // A wheel has `a/b.py` where its sdist has `src/a/b.py`, and each platform's binary has a name of its own.
    let file_name = |effect: &'a Effect| effect.line.and(effect.path.rsplit('/').next());
    let mut seen = HashSet::new();
    all.retain(|effect| {
        seen.insert((effect.effect, &effect.api, &effect.code, &effect.detail, effect.line, file_name(effect)))
    });
    all.into_iter().cloned().collect()
}
