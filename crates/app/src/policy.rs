//! A file of findings that a team has looked at and accepted.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use globset::{Glob, GlobMatcher};
use serde::Deserialize;
use shipdiff_archive::Ecosystem;
use shipdiff_registry::{PackageId, Spec, Wanted, lockfile};
use shipdiff_review::findings::{Finding, Rule};

/// Stands for `*` while a pattern is read as a name.
const WILDCARD: &str = "0wildcard0";

#[derive(Default)]
pub struct Policy {
    accepted: Vec<(PackageId, Entry)>,
    expected: Vec<Expectation>,
    /// An update's releases that are younger are `too-new`.
    pub min_age: Option<Duration>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    min_age: Option<toml::Value>,
    #[serde(default)]
    accept: Vec<Entry>,
    #[serde(default)]
    expect: Vec<StandingEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    package: String,
    version: String,
    rule: Rule,
    reason: String,
    #[serde(skip)]
    is_used: AtomicBool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StandingEntry {
    package: String,
    rule: Rule,
    reason: String,
}

/// Accepts a rule's findings in every version of some packages, for the evidence that can recur and for no other.
struct Expectation {
    ecosystem: Ecosystem,
    names: GlobMatcher,
    rule: Rule,
    reason: String,
}

impl Expectation {
    fn new(StandingEntry { package, rule, reason }: StandingEntry) -> Result<Self, String> {
        if reason.trim().is_empty() {
            return Err(format!("the entry for {package} gives no reason"));
        }
        // With a letter for each `*`, a pattern must be a name, and is spelled as names are.
        let sample = package.trim().replace('*', WILDCARD);
        let spec = sample.parse::<Spec>().ok().filter(|spec| spec.version == Wanted::latest());
        let id = spec
            .ok_or_else(|| {
                format!("the entry for {package} needs a name or a pattern such as @scope/*, and no version")
            })?
            .package;
        let names = Glob::new(&globset::escape(&id.name).replace(WILDCARD, "*")).map_err(|error| error.to_string())?;
        Ok(Self { ecosystem: id.ecosystem, names: names.compile_matcher(), rule, reason })
    }

    fn covers(&self, id: &PackageId, rule: Rule) -> bool {
        self.ecosystem == id.ecosystem && self.rule == rule && self.names.is_match(&id.name)
    }
}

pub fn is_exact_version(version: &str) -> bool {
    version.starts_with(|c: char| c.is_ascii_digit())
        && !version.contains(['*', ' ', '|', ','])
        && !version.ends_with(".x")
}

fn parse_min_age(value: &toml::Value) -> Result<Duration, String> {
    let age = value.as_str().and_then(|text| humantime::parse_duration(text.trim()).ok());
    age.ok_or_else(|| format!("min_age is {value}, and must be a time with its unit, such as \"7d\" or \"36h\""))
}

impl Policy {
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let text = lockfile::decode(bytes)?;
        let file: File = lockfile::from_toml(&text)?;
        let checked = |entry: Entry| {
            let Spec { package, version } = entry.package.trim().parse().map_err(|error| format!("{error}"))?;
            if version != Wanted::latest() || !is_exact_version(&entry.version) {
                return Err(format!(
                    "the entry for {} needs a plain name in `package` and one exact version in `version`",
                    entry.package
                ));
            }
            if entry.reason.trim().is_empty() {
                return Err(format!("the entry for {} gives no reason", entry.package));
            }
            Ok((package, entry))
        };
        let accepted = file.accept.into_iter().map(checked).collect::<Result<_, _>>()?;
        let min_age = file.min_age.as_ref().map(parse_min_age).transpose()?;
        Ok(Self {
            accepted,
            min_age,
            expected: file.expect.into_iter().map(Expectation::new).collect::<Result<_, _>>()?,
        })
    }

    pub fn expects(&self, ecosystem: Ecosystem, name: &str, rule: Rule) -> bool {
        PackageId::new(ecosystem, name).is_ok_and(|id| self.expected.iter().any(|entry| entry.covers(&id, rule)))
    }

    /// Marks the accepted ones among the findings of a release. They stay in the list.
    pub fn apply(&self, ecosystem: Ecosystem, name: &str, version: &str, findings: &mut [Finding]) {
        let Ok(id) = PackageId::new(ecosystem, name) else { return };
        for finding in findings.iter_mut().filter(|finding| finding.can_recur()) {
            if let Some(entry) = self.expected.iter().find(|entry| entry.covers(&id, finding.rule)) {
                finding.accepted = Some(entry.reason.clone());
            }
        }
        for (_, entry) in self
            .accepted
            .iter()
            .filter(|(package, entry)| *package == id && id.is_same_version(&entry.version, version))
        {
            for finding in findings.iter_mut().filter(|finding| finding.rule == entry.rule) {
                finding.accepted = Some(entry.reason.clone());
                entry.is_used.store(true, Ordering::Relaxed);
            }
        }
    }

    /// Describes each entry for one version that has accepted no finding so far.
    pub fn unused(&self) -> impl Iterator<Item = String> {
        let unused = self.accepted.iter().filter(|(_, entry)| !entry.is_used.load(Ordering::Relaxed));
        unused.map(|(_, entry)| format!("{} in {} {}", entry.rule, entry.package, entry.version))
    }
}
