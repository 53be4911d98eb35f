use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use shipdiff_review::{
    effects::Effect,
    findings::{Assessment, Finding},
    manifest::ManifestChange,
};

use super::Summary;

/// What the rules make of a pair, without its files.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Assessed {
    pub findings: Vec<Finding>,
    pub effects: Vec<Effect>,
    pub effect_limits: Vec<String>,
    pub manifest: Vec<ManifestChange>,
}

impl From<Assessment> for Assessed {
    fn from(Assessment { findings, effects, effect_limits, manifest }: Assessment) -> Self {
        Self { findings, effects, effect_limits, manifest }
    }
}

impl From<&Summary> for Assessed {
    fn from(summary: &Summary) -> Self {
        Self {
            findings: summary.findings.clone(),
            effects: summary.effects.clone(),
            effect_limits: summary.effect_limits.clone(),
            manifest: summary.manifest.clone(),
        }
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
