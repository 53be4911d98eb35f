//! What deserves attention in a release. Every rule is about what is new in it, and sees folded files too.

mod archive_ambiguity;
mod code;
mod dependencies;
mod entry_point;
mod finding;
mod hidden_code;
mod new_binary;
mod npm;
mod python;
mod source_mismatch;
mod trust_change;

use rayon::prelude::*;
use shipdiff_archive::{Ecosystem, Snapshot};
use shipdiff_diff::Change;
pub use shipdiff_model::Provenance;

pub use self::finding::{Finding, Outcome, Rule, Severity, WhichSide};
use crate::{
    Subject,
    manifest::{Manifest, ManifestChange},
    script::Runner,
};

/// A rule's further findings are counted, not listed.
const MOST_PER_RULE: usize = 50;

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

/// What every rule looks at.
struct Case<'a> {
    subject: &'a Subject<'a>,
    changes: &'a [Change<'a>],
    old: Release<'a>,
    new: Release<'a>,
    manifest_changes: Vec<ManifestChange>,
    scripts: &'a dyn Runner,
}

struct Release<'a> {
    files: &'a Snapshot,
    manifest: Manifest,
    published: Published<'a>,
    /// The registry's copy of the manifest.
    listed: Option<serde_json::Value>,
}

type Check = fn(&Case) -> Vec<Finding>;

const CHECKS: [Check; 9] = [
    code::check,
    hidden_code::check,
    source_mismatch::check,
    archive_ambiguity::check,
    trust_change::check,
    dependencies::check,
    new_binary::check,
    entry_point::check,
    unreadable_manifest,
];

/// `changes` must be all of the subject's changes.
pub fn assess(
    subject: &Subject,
    changes: &[Change],
    published: (Published, Published),
    scripts: &dyn Runner,
) -> Assessment {
    let (old, new) = (
        Release::new(subject.ecosystem, subject.old, published.0),
        Release::new(subject.ecosystem, subject.new, published.1),
    );
    let manifest_changes = Manifest::changes(subject.ecosystem, &old.manifest, &new.manifest);
    let case = Case { subject, changes, old, new, manifest_changes, scripts };
    let own: &[Check] = match subject.ecosystem {
        Ecosystem::Npm => &npm::CHECKS,
        Ecosystem::Pypi => &python::CHECKS,
    };
    let mut findings: Vec<_> = CHECKS.par_iter().chain(own).flat_map_iter(|check| check(&case)).collect();
    findings.sort_by_key(|it| (std::cmp::Reverse(it.severity), it.rule));
    findings.dedup();
    let capped = findings.chunk_by(|a, b| (a.severity, a.rule) == (b.severity, b.rule)).flat_map(|group| {
        let (listed, rest) = group.split_at(group.len().min(MOST_PER_RULE));
        let more = rest.first().map(|it| {
            Finding::new(it.rule, format!("{} more like these are not listed", rest.len())).at_severity(it.severity)
        });
        listed.iter().cloned().chain(more)
    });
    Assessment { findings: capped.collect(), manifest: case.manifest_changes }
}

impl<'a> Release<'a> {
    fn new(ecosystem: Ecosystem, files: &'a Snapshot, published: Published<'a>) -> Self {
        let listed = published.manifest.and_then(|it| serde_json::from_str(it).ok());
        Self { files, manifest: Manifest::of(ecosystem, files), published, listed }
    }
}

impl Case<'_> {
    /// Whether the new package has this file with bytes that the old one did not have there.
    fn is_changed(&self, path: &str) -> bool {
        self.new
            .files
            .file(path)
            .is_some_and(|new| self.old.files.file(path).is_none_or(|old| old.contents != new.contents))
    }

    /// Places a finding at the first line of a new file that holds the last of `words`, looked for one after another.
    fn place(&self, finding: Finding, path: &str, words: &[&str]) -> Finding {
        let Some(file) = self.new.files.file(path) else { return finding };
        let find =
            |from: usize, word: &&str| Some(from + memchr::memmem::find(&file.contents[from..], word.as_bytes())?);
        match words.iter().try_fold(0, find).filter(|_| !words.is_empty()) {
            Some(offset) => finding.at(path, &file.contents, offset),
            None => finding.in_file(path),
        }
    }
}

fn unreadable_manifest(case: &Case) -> Vec<Finding> {
    let error = case.new.manifest.error.iter().filter(|(path, _)| case.is_changed(path));
    error
        .map(|(path, reason)| {
            Finding::new(Rule::NotAnalysed, format!("the manifest cannot be read: {reason}")).in_file(path)
        })
        .collect()
}
