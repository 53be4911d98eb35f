//! What deserves attention in a release. Every rule is about what is new in it, and sees folded files too.

mod context;
mod evidence;
mod finding;
mod installers;
mod rules;
mod shrinkwrap;
pub(crate) mod source;
mod topic;

use rayon::prelude::*;
use shipdiff_diff::Change;
pub use shipdiff_model::Provenance;

use self::context::Context;
pub(crate) use self::finding::display_as_serialized;
pub use self::finding::{Finding, Outcome, Rule, Severity, WhichSide};
pub use self::rules::assess_provenance;
pub use self::topic::Topic;
use crate::{
    Subject,
    effects::{Effect, When},
    facts::{Facts, Graph},
    manifest::ManifestChange,
    script::Runner,
};

/// What a registry says about a release. The default, for a local archive, is that nothing is known.
#[derive(Clone, Copy, Default)]
pub struct Published<'a> {
    /// The registry's copy of the manifest, as JSON.
    pub manifest: Option<&'a str>,
    pub publisher: Option<&'a str>,
    pub publishing: Option<&'a shipdiff_model::Publishing>,
    pub provenance: Option<&'a Provenance>,
    /// The hosts from which a download counts as coming from the registry.
    pub registry_hosts: &'a [String],
}

pub struct Assessment {
    /// The most severe first.
    pub findings: Vec<Finding>,
    pub manifest: Vec<ManifestChange>,
    /// The riskiest first.
    pub effects: Vec<Effect>,
    /// Where the search for effects reached a limit, in words.
    pub effect_limits: Vec<String>,
}

/// `changes` must be all of the subject's changes.
pub fn assess(
    subject: &Subject,
    changes: &[Change],
    published: (Published, Published),
    scripts: &dyn Runner,
) -> Assessment {
    assess_with(subject, changes, published, &Facts::new(subject.new, scripts), None)
}

pub(crate) fn assess_with<'a>(
    subject: &'a Subject<'a>,
    changes: &'a [Change<'a>],
    published: (Published<'a>, Published<'a>),
    facts: &'a Facts<'a>,
    graph: Option<&Graph>,
) -> Assessment {
    let mut context = Context::new(subject, changes, published, facts);
    context.add_loaded_files(graph);
    context.find_effects();
    let checks = rules::of(subject.ecosystem);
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
    effects.splice(in_tests..in_tests, crate::native::new_effects(subject, changes, facts));
    Assessment { findings, effects, effect_limits: context.effects.limits(), manifest: context.manifest_changes }
}
