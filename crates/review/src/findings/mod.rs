//! What deserves attention in a release. Every rule is about what is new in it, and sees folded files too.

mod context;
mod evidence;
mod finding;
mod rules;
mod shrinkwrap;
mod topic;

use rayon::prelude::*;
use shipdiff_diff::Change;
pub use shipdiff_model::Provenance;

use self::context::Context;
pub(crate) use self::finding::display_as_serialized;
pub use self::finding::{Finding, Outcome, Rule, Severity, WhichSide};
pub use self::topic::Topic;
use crate::{
    Subject,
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
    pub provenance: Option<&'a Provenance>,
    /// The hosts from which a download counts as coming from the registry.
    pub registry_hosts: &'a [String],
}

pub struct Assessment {
    /// The most severe first.
    pub findings: Vec<Finding>,
    pub manifest: Vec<ManifestChange>,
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
    let checks = rules::of(subject.ecosystem);
    let mut findings: Vec<_> = checks.par_iter().with_max_len(1).flat_map_iter(|check| check(&context)).collect();
    findings.sort_by_key(|finding| (std::cmp::Reverse(finding.severity), finding.rule));
    Assessment { findings, manifest: context.manifest_changes }
}
