//! Makes one list of the findings of a release's archives, which mostly say the same.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    mem::discriminant,
};

use shipdiff_assess::findings::{Finding, Rule, Severity, Topic};
use shipdiff_base::plural::count;

const MAX_NAMED_GAINS: usize = 12;

/// Each finding once. The binaries of several archives become one finding for each case, since every platform's build
/// has its own file names and would bury the rest.
pub fn across_archives(archives: Vec<Vec<Finding>>) -> Vec<Finding> {
    let numbered = archives.into_iter().enumerate();
    let mut all: Vec<_> = numbered
        .flat_map(|(archive, findings)| findings.into_iter().map(move |finding| Found { archive, finding }))
        .collect();
    lower_further_builds(&mut all);
    // Of two findings that say the same, the more severe must be the one that stays.
    all.sort_by_key(|found| Reverse(found.finding.severity));
    let (mut binaries, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|found| binary_count(found).is_some());
    let mut findings = without_repeats(others);
    while let Some(first) = binaries.first() {
        let case_of = |found: &Found| (found.finding.topic.as_ref().map(discriminant), found.finding.severity);
        let case = case_of(first);
        findings.extend(group(binaries.extract_if(.., |found| case_of(found) == case).collect()));
    }
    Finding::merged(findings)
}

struct Found {
    archive: usize,
    finding: Finding,
}

/// A wheel for a further machine is compared with one that may have no binary, while the others rebuild theirs.
fn lower_further_builds(all: &mut [Found]) {
    if !all.iter().any(|found| matches!(found.finding.topic, Some(Topic::RebuiltBinaries { .. }))) {
        return;
    }
    let replacing = all.iter().filter(|found| binary_count(found).is_some());
    let replacing = replacing.filter(|found| !matches!(found.finding.topic, Some(Topic::FirstBinaries { .. })));
    let had_binaries: HashSet<_> = replacing.map(|found| found.archive).collect();
    for Found { finding, .. } in all.iter_mut().filter(|found| !had_binaries.contains(&found.archive)) {
        if matches!(finding.topic, Some(Topic::FirstBinaries { offline: true, .. })) {
            finding.severity = Severity::Info;
        }
    }
}

/// A wheel has `a/b.py` where its sdist has `src/a/b.py`, and `METADATA` where that has `PKG-INFO`.
fn without_repeats(all: Vec<Found>) -> Vec<Finding> {
    let mut seen: HashMap<_, Vec<(usize, String)>> = HashMap::new();
    let mut findings = Vec::new();
    for Found { archive, finding } in all {
        let is_about_release = matches!(finding.rule, Rule::NewDependency | Rule::UrlDependency);
        let (path, line) = match &finding.path {
            Some(path) if !is_about_release => (format!("/{path}"), finding.line),
            _ => (String::new(), None),
        };
        let earlier = seen.entry((finding.rule, finding.message.clone(), line)).or_default();
        let is_copy =
            |(other, known): &(usize, String)| *other != archive && (known.ends_with(&path) || path.ends_with(known));
        if !earlier.iter().any(is_copy) {
            earlier.push((archive, path));
            findings.push(finding);
        }
    }
    findings
}

fn binary_count(found: &Found) -> Option<usize> {
    match found.finding.topic.as_ref()? {
        Topic::FirstBinaries { count, .. }
        | Topic::RebuiltBinaries { count }
        | Topic::ExtendedBinaries { count, .. }
        | Topic::OpaqueBinaries { count } => Some(*count),
        _ => None,
    }
}

/// One finding for binaries of one case, unless they are all in one archive.
fn group(binaries: Vec<Found>) -> Vec<Finding> {
    let archive_count = binaries.chunk_by(|a, b| a.archive == b.archive).count();
    if archive_count < 2 {
        return binaries.into_iter().map(|found| found.finding).collect();
    }
    let (first, total) = (&binaries[0].finding, binaries.iter().filter_map(binary_count).sum());
    let (topic, verb, result) = match first.topic {
        Some(Topic::RebuiltBinaries { .. }) => {
            let result = ", with no new system function that starts processes, connects, writes files or loads code";
            (Topic::RebuiltBinaries { count: total }, "rebuilt", result.to_owned())
        }
        Some(Topic::OpaqueBinaries { .. }) => {
            let result = ", and their imports cannot tell what they gained";
            (Topic::OpaqueBinaries { count: total }, "rebuilt", result.to_owned())
        }
        Some(Topic::ExtendedBinaries { .. }) => {
            let gains = all_gains(&binaries);
            let (named, rest) = gains.split_at(gains.len().min(MAX_NAMED_GAINS));
            let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            let result = format!(", and gained `{}`{more}", named.join("`, `"));
            (Topic::ExtendedBinaries { count: total, gains }, "rebuilt", result)
        }
        _ => {
            let is_offline =
                |found: &Found| matches!(found.finding.topic, Some(Topic::FirstBinaries { offline: true, .. }));
            (Topic::FirstBinaries { count: total, offline: binaries.iter().all(is_offline) }, "added", String::new())
        }
    };
    let (files, example) = (count(total, "binary file"), first.path.as_deref().unwrap_or_default());
    let message = format!("{files} are {verb} in {archive_count} archives, such as {example}{result}");
    let Finding { severity, artifact, url, .. } = first.clone();
    vec![Finding { severity, artifact, url, topic: Some(topic), ..Finding::new(Rule::NewBinary, message) }]
}

/// Each once, and the most telling of every binary first.
fn all_gains(binaries: &[Found]) -> Vec<String> {
    let mut ranked = Vec::new();
    for found in binaries {
        if let Some(Topic::ExtendedBinaries { gains, .. }) = &found.finding.topic {
            ranked.extend(gains.iter().enumerate());
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    let mut seen = HashSet::new();
    ranked.into_iter().filter(|(_, name)| seen.insert(*name)).map(|(_, name)| name.clone()).collect()
}
