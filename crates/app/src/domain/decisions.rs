//! The entries of a policy that would accept the findings of some packages.

use std::collections::{BTreeMap, BTreeSet};

use shipdiff_archive::Ecosystem;
use shipdiff_review::findings::Rule;

use super::LockedPackage;
use crate::policy::{Policy, is_exact_version};

/// So many packages of one npm scope, such as a tool's builds for each platform, get one standing entry.
const MIN_FOR_A_SCOPE: usize = 3;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    package: String,
    /// `None` for a standing one.
    version: Option<String>,
    rule: Rule,
}

#[derive(Default)]
pub struct Decisions {
    entries: BTreeSet<Entry>,
    /// What no entry can accept, in words.
    pub obstacles: Vec<String>,
}

impl Decisions {
    /// `policy` is the one that the packages were reviewed under.
    pub fn new<'a>(packages: impl Iterator<Item = &'a LockedPackage>, is_standing: bool, policy: &Policy) -> Self {
        let mut decisions = Self::default();
        for package in packages {
            let name = match package.ecosystem {
                Ecosystem::Npm => package.name.clone(),
                Ecosystem::Pypi => format!("pypi:{}", package.name),
            };
            decisions.obstacles.extend(package.error.iter().map(|error| format!("{name} stays incomplete: {error}")));
            for finding in package.open_findings() {
                let entry = |version: Option<&String>| Entry {
                    package: name.clone(),
                    version: version.cloned(),
                    rule: finding.rule,
                };
                // A binary that is new now will only be rebuilt next time.
                let will_recur = finding.can_recur() || finding.rule == Rule::NewBinary;
                if is_standing && will_recur && !policy.expects(package.ecosystem, &package.name, finding.rule) {
                    decisions.entries.insert(entry(None));
                }
                match package.to.as_ref().filter(|version| is_exact_version(version)) {
                    _ if is_standing && finding.can_recur() => {}
                    Some(version) => _ = decisions.entries.insert(entry(Some(version))),
                    None => decisions
                        .obstacles
                        .push(format!("{} in {name} cannot be accepted without an exact version", finding.rule)),
                }
            }
        }
        decisions.widen_to_scopes();
        decisions
    }

    fn widen_to_scopes(&mut self) {
        let scope_of =
            |entry: &Entry| Some(format!("{}/*", entry.package.split_once('/').filter(|_| entry.version.is_none())?.0));
        let mut counts: BTreeMap<_, usize> = BTreeMap::new();
        for entry in &self.entries {
            *counts.entry((scope_of(entry), entry.rule)).or_default() += 1;
        }
        let widened = |entry: Entry| match scope_of(&entry)
            .filter(|_| counts[&(scope_of(&entry), entry.rule)] >= MIN_FOR_A_SCOPE)
        {
            Some(package) => Entry { package, ..entry },
            None => entry,
        };
        self.entries = std::mem::take(&mut self.entries).into_iter().map(widened).collect();
    }

    /// A line for each entry.
    pub fn describe(&self) -> Vec<String> {
        let line = |Entry { package, version, rule }: &Entry| match version {
            Some(version) => format!("accept {rule} in {package} {version}"),
            None => format!("expect {rule} in {package}, for the same evidence"),
        };
        self.entries.iter().map(line).collect()
    }

    pub fn to_toml(&self, reason: &str) -> String {
        let table = |Entry { package, version, rule }: &Entry| {
            let name = if version.is_some() { "accept" } else { "expect" };
            let version =
                version.as_ref().map(|version| format!("version = {}\n", string(version))).unwrap_or_default();
            format!(
                "[[{name}]]\npackage = {}\n{version}rule = \"{rule}\"\nreason = {}\n",
                string(package),
                string(reason.trim())
            )
        };
        self.entries.iter().map(table).collect::<Vec<_>>().join("\n")
    }
}

fn string(text: &str) -> toml::Value {
    text.into()
}
