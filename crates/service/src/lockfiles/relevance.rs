//! Weighs findings by what the lockfiles show of this project. One that does not matter stays in the report, as `info`.

use std::collections::{BTreeMap, BTreeSet};

use shipdiff_assess::{
    effects::StepKind,
    findings::{Finding, Rule, Severity, Topic},
};
use shipdiff_comparison::profile::describe;
use shipdiff_registry::PackageId;

use super::review::Review;

/// A new dependency brings no new package if the project had it already, or if the machines do not install it. One that
/// the update reviews is judged as itself, unless it is too young to be trusted for having no findings.
pub(super) fn judge_dependencies(reviews: &mut [Review], known: &BTreeSet<PackageId>) {
    let id_of = |review: &Review| PackageId::new(review.report.ecosystem, &review.report.name).ok();
    let packages = |is_skipped: bool| -> BTreeSet<_> {
        reviews.iter().filter(|review| review.is_skipped == is_skipped).filter_map(id_of).collect()
    };
    let skipped = &packages(true) - &packages(false);
    let mut reviewed: BTreeMap<PackageId, Option<String>> = BTreeMap::new();
    for review in reviews.iter().filter(|review| review.report.facts.profile.is_some()) {
        if let Some(id) = id_of(review) {
            let doubt = reviewed.entry(id).or_default();
            *doubt = doubt.take().or_else(|| review.report.facts.lack_of_history());
        }
    }

    let mut doubted = BTreeSet::new();
    for Review { report, .. } in reviews.iter_mut() {
        for finding in &mut report.findings {
            let Some(Topic::Dependency { name }) = &finding.topic else { continue };
            let Ok(id) = PackageId::new(report.ecosystem, name) else { continue };
            match reviewed.get(&id) {
                _ if known.contains(&id) => lower(finding, "the old lockfile has it already"),
                _ if skipped.contains(&id) => lower(finding, "it is not installed on these machines"),
                Some(None) => lower(finding, "it is reviewed in this update"),
                Some(Some(doubt)) => {
                    finding.message += &format!(", and {doubt}");
                    doubted.insert(id);
                }
                None => {}
            }
        }
    }
    for review in reviews.iter_mut() {
        if id_of(review).is_some_and(|id| !doubted.contains(&id) && !known.contains(&id)) {
            raise_if_unproven(review);
        }
    }
}

/// For a package that no upgrade asks for: the project chose it, or one that the project chose did.
fn raise_if_unproven(Review { report, .. }: &mut Review) {
    let (Some(profile), Some(doubt)) = (&report.facts.profile, report.facts.lack_of_history()) else { return };
    let is_chosen = report.facts.direct == Some(true) || report.facts.via.is_empty();
    if !report.facts.has_stood_long() && (profile.can_act() || !is_chosen) {
        let message = format!("it is new to the project, and {doubt}; it has {}", describe(profile));
        report.findings.push(Finding::new(Rule::NewDependency, message));
    }
}

/// For an sdist that no installer takes. What its wheels have too is theirs, and a build that newly touches the world is
/// a sign of whose hands the release is in.
pub(super) fn lower_what_only_the_sdist_has(sdist: &mut [Finding], wheels: &[&Finding]) {
    for finding in sdist {
        let is_shared = wheels.iter().any(|other| (other.rule, &other.message) == (finding.rule, &finding.message));
        let is_built = finding.reached_by.first().is_some_and(|step| step.kind == StepKind::Build);
        let is_of_use = matches!(finding.rule, Rule::NewHost | Rule::NewCapability | Rule::NewBinary | Rule::NewEffect);
        if finding.rule == Rule::BuildScript
            || (finding.severity == Severity::Medium && is_of_use && !is_shared && !is_built)
        {
            lower(finding, "installers take the wheel instead");
        }
    }
}

/// These are for a package's publisher to mend, and say nothing of whether it can be trusted.
pub(super) fn lower_slips_of_an_added_package(findings: &mut [Finding]) {
    for finding in findings.iter_mut().filter(|finding| matches!(finding.rule, Rule::EntryPoint | Rule::SecretShipped))
    {
        finding.severity = Severity::Info;
    }
}

fn lower(finding: &mut Finding, reason: &str) {
    finding.severity = Severity::Info;
    finding.message = format!("{}; {reason}", finding.message);
}
