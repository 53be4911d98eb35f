//! The entries of a policy, and what they do to findings.

use crate::name_pattern::NamePattern;
use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use chrono::{NaiveDate, Utc};
use globset::GlobSet;
use shipdiff_assess::findings::{Finding, Rule, Severity, Topic};
use shipdiff_model::{Ecosystem, PackageId};

/// Among an entry's `advisories`, it accepts that they could not be looked up.
pub const UNCHECKED_ADVISORIES: &str = "unchecked";

#[derive(Default)]
pub struct Policy {
    pub(super) accepted: Vec<Acceptance>,
    pub(super) expected: Vec<Expectation>,
    /// An update's releases that are younger are `too-new`.
    pub(super) min_age: Option<Duration>,
    pub(super) min_age_exclude: Vec<NamePattern>,
    pub(super) ignored: GlobSet,
    pub(super) severities: BTreeMap<Rule, Severity>,
}

/// What a policy is asked about.
pub struct Subject<'a> {
    pub ecosystem: Ecosystem,
    /// A package's name, or whatever else a report lists, such as a lockfile's path.
    pub name: &'a str,
    pub version: &'a str,
    /// Each digest whose acceptance covers it.
    pub digests: &'a [String],
}

/// An `[[accept]]` entry.
pub struct Acceptance {
    pub(super) package: PackageId,
    pub(super) version: Option<String>,
    /// Without it, the entry is for any bytes of its version, and has a rule.
    pub(super) digest: Option<String>,
    /// Without it, the entry is for all that follows from the bytes.
    pub(super) rule: Option<Rule>,
    /// An advisory can be published at any time, so an entry without a rule accepts only those that it lists.
    pub(super) advisories: Vec<String>,
    pub(super) until: Option<NaiveDate>,
    pub(super) reason: String,
    pub(super) is_used: AtomicBool,
    /// Whether it would have accepted something but for its date or its digest.
    pub(super) is_outdated: AtomicBool,
}

/// An `[[expect]]` entry, which accepts a rule's findings in every version, for the evidence that can recur and no other.
pub struct Expectation {
    pub(super) packages: NamePattern,
    pub(super) rule: Rule,
    pub(super) until: Option<NaiveDate>,
    pub(super) reason: String,
}

pub fn is_exact_version(version: &str) -> bool {
    version.starts_with(|c: char| c.is_ascii_digit())
        && !version.contains(['*', ' ', '|', ','])
        && !version.ends_with(".x")
}

/// How a policy writes a package.
pub fn written_name(ecosystem: Ecosystem, name: &str) -> String {
    // A name that is no package's may start with anything.
    if ecosystem == Ecosystem::Npm && !name.contains(':') { name.to_owned() } else { format!("{ecosystem}:{name}") }
}

pub fn id_of(ecosystem: Ecosystem, name: &str) -> PackageId {
    PackageId::new(ecosystem, name).unwrap_or_else(|_| PackageId::unchecked(ecosystem, name.to_owned()))
}

/// An entry holds through its last day, in UTC.
fn has_expired(until: Option<NaiveDate>) -> bool {
    until.is_some_and(|last_day| last_day < Utc::now().date_naive())
}

impl Acceptance {
    /// One format gives a commit or an archive a version, and the next does not.
    pub(super) fn is_about(&self, package: &PackageId, version: &str) -> bool {
        let is_version = match &self.version {
            Some(own) if self.digest.is_none() || is_exact_version(version) => package.is_same_version(own, version),
            _ => true,
        };
        self.package == *package && is_version
    }

    fn covers(&self, finding: &Finding) -> bool {
        let is_listed = matches!(&finding.topic, Some(Topic::Advisory { id }) if self.advisories.contains(id));
        match self.rule {
            Some(Rule::Advisory) if !self.advisories.is_empty() => is_listed,
            Some(rule) => rule == finding.rule,
            None => finding.rule != Rule::Advisory || is_listed,
        }
    }

    pub(super) fn describe(&self) -> String {
        let rule = self.rule.map(|rule| format!("{rule} in ")).unwrap_or_default();
        let version = self.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
        format!("{rule}{}{version}", written_name(self.package.ecosystem, &self.package.name))
    }
}

impl Policy {
    /// How old a package's releases must be.
    pub fn min_age(&self, ecosystem: Ecosystem, name: &str) -> Option<Duration> {
        let id = id_of(ecosystem, name);
        if self.min_age_exclude.iter().any(|pattern| pattern.matches(&id)) { None } else { self.min_age }
    }

    /// Whether the file at this path from the repository's root is no lockfile of the project.
    pub fn ignores(&self, path: &str) -> bool {
        self.ignored.is_match(path)
    }

    pub fn expects(&self, ecosystem: Ecosystem, name: &str, rule: Rule) -> bool {
        self.expectation(&id_of(ecosystem, name), rule).is_some()
    }

    fn expectation(&self, id: &PackageId, rule: Rule) -> Option<&Expectation> {
        self.expected.iter().find(|entry| entry.rule == rule && entry.packages.matches(id) && !has_expired(entry.until))
    }

    /// Gives the findings their severities, and marks the accepted ones. They stay in the list.
    pub fn apply(&self, subject: &Subject, findings: &mut [Finding]) {
        let id = id_of(subject.ecosystem, subject.name);
        for finding in findings {
            // What its evidence has lowered to `info` is not what the rule is about. Any binary is, to whoever asks.
            let is_lowered = finding.severity == Severity::Info
                && finding.rule.severity() > Severity::Info
                && finding.rule != Rule::NewBinary;
            if let Some(severity) = self.severities.get(&finding.rule).filter(|_| !is_lowered) {
                finding.severity = *severity;
            }
            if let Some(reason) = self.reason(subject, |entry| entry.covers(finding)) {
                finding.accepted = Some(reason);
            } else if finding.can_recur() {
                finding.accepted = self.expectation(&id, finding.rule).map(|entry| entry.reason.clone());
            }
        }
    }

    /// The reason for which it is accepted although it could not be reviewed.
    pub fn accepts_unreviewed(&self, subject: &Subject) -> Option<String> {
        self.reason(subject, |entry| entry.rule.is_none())
    }

    pub fn accepts_unchecked_advisories(&self, subject: &Subject) -> bool {
        self.reason(subject, |entry| entry.advisories.iter().any(|id| id == UNCHECKED_ADVISORIES)).is_some()
    }

    /// That of the last entry that holds for the subject and `applies`.
    fn reason(&self, subject: &Subject, applies: impl Fn(&Acceptance) -> bool) -> Option<String> {
        let id = id_of(subject.ecosystem, subject.name);
        let mut reason = None;
        for entry in self.accepted.iter().filter(|entry| entry.is_about(&id, subject.version) && applies(entry)) {
            let has_digest = entry.digest.as_ref().is_none_or(|digest| subject.digests.contains(digest));
            if has_digest && !has_expired(entry.until) {
                entry.is_used.store(true, Ordering::Relaxed);
                reason = Some(entry.reason.clone());
            } else {
                entry.is_outdated.store(true, Ordering::Relaxed);
            }
        }
        reason
    }

    /// A sentence for each `[[accept]]` that has accepted nothing so far, and for each entry that has expired.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for entry in self.accepted.iter().filter(|entry| !entry.is_used.load(Ordering::Relaxed)) {
            let cause = match entry.until {
                Some(last_day) if has_expired(entry.until) => format!("expired on {last_day}"),
                _ if entry.is_outdated.load(Ordering::Relaxed) => "is for other contents than these".into(),
                // What `accept` wrote for earlier updates stays until it is pruned, and is no mistake.
                _ if entry.digest.is_some() => continue,
                _ => "matches nothing".into(),
            };
            warnings.push(format!("the policy's entry for {} {cause}", entry.describe()));
        }
        for entry in &self.expected {
            if let Some(last_day) = entry.until.filter(|_| has_expired(entry.until)) {
                warnings
                    .push(format!("the policy's entry for {} in {} expired on {last_day}", entry.rule, entry.packages));
            }
        }
        warnings
    }
}
