//! The entries of a policy that would accept what stops some packages.

use std::collections::{BTreeMap, BTreeSet};

use chrono::NaiveDate;
use shipdiff_assess::findings::{Rule, Topic};
use shipdiff_model::Version;

use crate::{
    locked_package::LockedPackage,
    policy::entries::{Policy, UNCHECKED_ADVISORIES, is_exact_version, written_name},
};

/// What an `[[accept]]` is for.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Accepted {
    package: String,
    version: Option<String>,
    identity: Identity,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Identity {
    Digest(String),
    /// An update that was stored without digests can only have its rules accepted.
    Rule(Rule),
}

/// What was raised there.
#[derive(Default)]
struct Raised {
    rules: BTreeSet<Rule>,
    advisories: BTreeSet<String>,
    is_unreviewed: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Expected {
    package: String,
    rule: Rule,
}

#[derive(Default)]
pub struct Decisions {
    accepted: BTreeMap<Accepted, Raised>,
    expected: BTreeSet<Expected>,
    /// What whoever decides should know, in words.
    pub warnings: Vec<String>,
}

impl Decisions {
    /// `policy` is the one that the packages were reviewed under.
    pub fn new<'a>(packages: impl Iterator<Item = &'a LockedPackage>, is_standing: bool, policy: &Policy) -> Self {
        let mut decisions = Self::default();
        for package in packages {
            decisions.add(package, is_standing, policy);
        }
        decisions
    }

    fn add(&mut self, package: &LockedPackage, is_standing: bool, policy: &Policy) {
        let name = written_name(package.ecosystem, &package.name);
        let mut raised = Raised::default();
        for finding in package.open_findings() {
            // A binary that is new now will only be rebuilt next time.
            let will_recur = finding.can_recur() || finding.rule == Rule::NewBinary;
            if is_standing && will_recur && !policy.expects(package.ecosystem, &package.name, finding.rule) {
                self.expected.insert(Expected { package: name.clone(), rule: finding.rule });
            }
            if !(is_standing && finding.can_recur()) {
                raised.rules.insert(finding.rule);
            }
            if let Some(Topic::Advisory { id }) = &finding.topic {
                raised.advisories.insert(id.clone());
            }
        }
        if package.lacks_advisories {
            raised.advisories.insert(UNCHECKED_ADVISORIES.to_owned());
        }
        if let Some(error) = package.open_error() {
            raised.is_unreviewed = true;
            self.warnings.push(format!("{name} was not reviewed: {error}"));
        }
        if raised.rules.is_empty() && raised.advisories.is_empty() && !raised.is_unreviewed {
            return;
        }
        if package.is_unpinned {
            self.warnings.push(format!("{name} has no hash or commit, so its entry holds whatever it installs later"));
        }
        let version =
            package.to.clone().filter(|it| is_exact_version(it) && Version::parse(package.ecosystem, it).is_valid());
        let accepted = |identity| Accepted { package: name.clone(), version: version.clone(), identity };
        match &package.digest {
            Some(digest) => self.accepted.entry(accepted(Identity::Digest(digest.clone()))).or_default().absorb(raised),
            None if version.is_some() => {
                for rule in raised.rules {
                    self.accepted.entry(accepted(Identity::Rule(rule))).or_default().rules.insert(rule);
                }
            }
            None => self.warnings.push(format!("{name} can be accepted only from a new review of this update")),
        }
    }

    /// A line for each entry.
    pub fn describe(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (Accepted { package, version, .. }, raised) in &self.accepted {
            let mut what: Vec<_> = raised.rules.iter().map(Rule::to_string).collect();
            if raised.advisories.contains(UNCHECKED_ADVISORIES) {
                what.push("unchecked advisories".into());
            }
            if raised.is_unreviewed {
                what.push("what was not reviewed".into());
            }
            let version = version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
            lines.push(format!("accept {} in {package}{version}", what.join(", ")));
        }
        let standing =
            |Expected { package, rule }: &Expected| format!("expect {rule} in {package}, for the same evidence");
        lines.extend(self.expected.iter().map(standing));
        lines
    }

    pub fn to_toml(&self, reason: &str, until: Option<NaiveDate>) -> String {
        let until = until.map(|day| format!("until = {day}\n")).unwrap_or_default();
        let ending = until + &pair("reason", reason.trim());
        let mut tables = Vec::new();
        for (Accepted { package, version, identity }, raised) in &self.accepted {
            let mut table = format!("[[accept]]\n{}", pair("package", package.as_str()));
            table.extend(version.as_deref().map(|version| pair("version", version)));
            table += &match identity {
                Identity::Digest(digest) => pair("digest", digest.as_str()),
                Identity::Rule(rule) => pair("rule", rule.to_string()),
            };
            if !raised.advisories.is_empty() {
                table += &pair("advisories", Vec::from_iter(raised.advisories.clone()));
            }
            tables.push(table + &ending);
        }
        for Expected { package, rule } in &self.expected {
            tables.push(format!(
                "[[expect]]\n{}{}{ending}",
                pair("package", package.as_str()),
                pair("rule", rule.to_string())
            ));
        }
        tables.join("\n")
    }
}

impl Raised {
    fn absorb(&mut self, other: Self) {
        self.rules.extend(other.rules);
        self.advisories.extend(other.advisories);
        self.is_unreviewed |= other.is_unreviewed;
    }
}

fn pair(key: &str, value: impl Into<toml::Value>) -> String {
    format!("{key} = {}\n", value.into())
}
