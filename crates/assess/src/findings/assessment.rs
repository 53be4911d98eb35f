//! Runs the rules on two releases.

use rayon::prelude::*;
use shipdiff_analysis::{kinds::When, release::Release};
use shipdiff_diff::Change;

use super::{
    context::Context,
    finding::{Finding, Rule, Severity},
    published::Published,
    rules,
};
use crate::{
    effects::{binaries::effects_of_binaries, effect::Effect},
    manifests::changes::ManifestChange,
};

pub struct Assessment {
    /// The most severe first.
    pub findings: Vec<Finding>,
    pub manifest: Vec<ManifestChange>,
    /// The riskiest first.
    pub effects: Vec<Effect>,
    /// Where the search for effects reached a limit, in words.
    pub effect_limits: Vec<String>,
}

/// `changes` must be all that differ between the two releases.
pub fn assess<'a>(
    old: &'a Release<'a>,
    new: &'a Release<'a>,
    changes: &'a [Change<'a>],
    published: (Published<'a>, Published<'a>),
) -> Assessment {
    let context = Context::new(old, new, changes, published);
    let checks = rules::of(new.ecosystem);
    let mut findings: Vec<_> = checks.par_iter().with_max_len(1).flat_map_iter(|check| check(&context)).collect();
    // These two rules tell tests from other files themselves.
    for finding in findings.iter_mut().filter(|finding| !matches!(finding.rule, Rule::NewBinary | Rule::NotAnalysed)) {
        if finding.severity == Severity::Medium && finding.path.as_ref().is_some_and(|path| context.is_test(path)) {
            finding.severity = Severity::Info;
        }
    }
    findings.sort_by_key(|finding| (std::cmp::Reverse(finding.severity), finding.rule));
    let mut effects = context.effects.list();
    let in_tests = effects.iter().position(|effect| effect.when == When::Test).unwrap_or(effects.len());
    effects.splice(in_tests..in_tests, effects_of_binaries(old, changes));
    Assessment { findings, effects, effect_limits: context.effects.limits(), manifest: context.manifest_changes }
}
