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
        finding.severity = weigh(finding, &context);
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

/// Its severity, given the file and the kind of release that it is in.
fn weigh(finding: &Finding, context: &Context) -> Severity {
    let (path, is_first) = (finding.path.as_deref().unwrap_or_default(), context.is_first_release());
    match (finding.rule, finding.severity) {
        // These two tell tests from other files themselves.
        (Rule::NewBinary | Rule::NotAnalysed, severity) | (_, severity @ Severity::Info) => severity,
        // Many honest packages have always had these.
        (Rule::BuildScript | Rule::SourceMismatch, _) if is_first => Severity::Info,
        (Rule::NewCapability, _) if context.is_stray(path) => Severity::Info,
        // It may yet be loaded in a way that is not followed.
        (_, Severity::High) if is_first && is_among_tests(path) && context.is_stray(path) => Severity::Medium,
        (_, Severity::Medium) if context.is_test(path) => Severity::Info,
        (_, severity) => severity,
    }
}
