//! Lowers the findings that the lockfiles show not to matter to this project. They stay in the report, as `info`.

use std::collections::BTreeSet;

use shipdiff_assess::findings::{Finding, Rule, Severity, Topic};
use shipdiff_registry::PackageId;

use super::review::Review;

/// A new dependency brings no new package if the project had it already, or if the machines do not install it.
pub(super) fn lower_known_dependencies(reviews: &mut [Review], known: &BTreeSet<PackageId>) {
    let packages = |is_skipped: bool| -> BTreeSet<_> {
        let reports = reviews.iter().filter(|review| review.is_skipped == is_skipped).map(|review| &review.report);
        reports.filter_map(|report| PackageId::new(report.ecosystem, &report.name).ok()).collect()
    };
    let skipped = &packages(true) - &packages(false);
    for Review { report, .. } in reviews {
        for finding in &mut report.findings {
            let Some(Topic::Dependency { name }) = &finding.topic else { continue };
            let Ok(id) = PackageId::new(report.ecosystem, name) else { continue };
            if known.contains(&id) {
                lower(finding, "the old lockfile has it already");
            } else if skipped.contains(&id) {
                lower(finding, "it is not installed on these machines");
            }
        }
    }
}

pub(super) fn lower_build_scripts(findings: &mut [Finding]) {
    for finding in findings.iter_mut().filter(|finding| finding.rule == Rule::BuildScript) {
        lower(finding, "installers take the wheel instead");
    }
}

/// A wheel for another machine has binaries of its own.
pub(super) fn lower_other_builds(findings: &mut [Finding]) {
    for finding in findings.iter_mut().filter(|finding| finding.rule == Rule::NewBinary && finding.can_recur()) {
        lower(finding, "they are other builds of the same release");
    }
}

fn lower(finding: &mut Finding, reason: &str) {
    finding.severity = Severity::Info;
    finding.message = format!("{}; {reason}", finding.message);
}
