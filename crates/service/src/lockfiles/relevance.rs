//! Weighs findings by what the lockfiles show of this project. One that does not matter stays in the report, as `info`.

use std::collections::{BTreeMap, BTreeSet};

use shipdiff_assess::findings::{Finding, Rule, Severity, Topic};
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

pub(super) fn lower_build_scripts(findings: &mut [Finding]) {
    for finding in findings.iter_mut().filter(|finding| finding.rule == Rule::BuildScript) {
        lower(finding, "installers take the wheel instead");
    }
}

fn lower(finding: &mut Finding, reason: &str) {
    finding.severity = Severity::Info;
    finding.message = format!("{}; {reason}", finding.message);
}
