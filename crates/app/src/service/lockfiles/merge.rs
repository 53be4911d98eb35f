//! Makes one list of the findings of a release's archives, which mostly say the same.

use std::collections::HashSet;

use shipdiff_review::findings::{Finding, Rule};

use crate::plural::count;

/// Each finding once. The binaries of several archives become one finding, since every platform's build has its own
/// file names and would bury the rest.
pub(super) fn across_archives(archives: Vec<Vec<Finding>>) -> Vec<Finding> {
    let is_binary = |finding: &Finding| finding.rule == Rule::NewBinary;
    let with_binaries = archives.iter().filter(|findings| findings.iter().any(is_binary)).count();
    let (binaries, mut findings): (Vec<_>, Vec<_>) =
        archives.into_iter().flatten().partition(|finding| with_binaries > 1 && is_binary(finding));
    findings.extend(group(&binaries, with_binaries));

    // A dependency is the same one whether a wheel's METADATA or an sdist's PKG-INFO names it.
    let mut dependencies = HashSet::new();
    findings.retain(|finding| {
        !matches!(finding.rule, Rule::NewDependency | Rule::UrlDependency)
            || dependencies.insert((finding.rule, finding.message.clone()))
    });
    Finding::merged(findings)
}

fn group(binaries: &[Finding], archive_count: usize) -> Option<Finding> {
    let severity = binaries.iter().map(|finding| finding.severity).max()?;
    let paths: Vec<_> = binaries.iter().filter_map(|finding| finding.path.as_deref()).collect();
    // A finding without a path stands for those that its archive's review did not list.
    let bound = if paths.len() < binaries.len() { "more than " } else { "" };
    let message = format!(
        "{bound}{} are added or changed in {archive_count} archives, such as {}",
        count(paths.len(), "binary file"),
        paths.first()?
    );
    Some(Finding { severity, ..Finding::new(Rule::NewBinary, message) })
}
