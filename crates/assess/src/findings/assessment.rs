//! Runs the rules on two releases.

use rayon::prelude::*;
use shipdiff_analysis::{graph::is_among_tests, kinds::When, release::Release};
use shipdiff_diff::Change;

use super::{
    context::Context,
    finding::{Finding, Rule, Severity},
    profile::Profile,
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
    /// Only for a release that is compared with nothing.
    pub profile: Option<Profile>,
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
    for finding in &mut findings {
        if is_only_a_fact(finding, &context) {
            finding.severity = Severity::Info;
        }
    }
    findings.sort_by_key(|finding| (std::cmp::Reverse(finding.severity), finding.rule));
    let mut effects = context.effects.list();
    let in_tests = effects.iter().position(|effect| effect.when == When::Test).unwrap_or(effects.len());
    effects.splice(in_tests..in_tests, effects_of_binaries(old, changes));
    let profile = (context.is_first_release() && !changes.is_empty()).then(|| Profile::of(&context));
    Assessment {
        findings,
        effects,
        effect_limits: context.effects.limits(),
        manifest: context.manifest_changes,
        profile,
    }
}

fn is_only_a_fact(finding: &Finding, context: &Context) -> bool {
    let (path, is_first) = (finding.path.as_deref().unwrap_or_default(), context.is_first_release());
    match (finding.rule, finding.severity) {
        // These two tell tests from other files themselves.
        (Rule::NewBinary | Rule::NotAnalysed, _) | (_, Severity::Info) => false,
        // Many honest packages have always had these.
        (Rule::BuildScript | Rule::SourceMismatch, _) if is_first => true,
        (Rule::NewCapability | Rule::NewHost, _) => context.is_stray(path),
        (_, Severity::High) => is_first && is_among_tests(path) && context.is_stray(path),
        (_, Severity::Medium) => context.is_test(path),
    }
}
