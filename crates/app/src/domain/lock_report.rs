//! What the review of two lockfiles found. These names are public.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};
use shipdiff_archive::Ecosystem;
use shipdiff_lockfile::LockStatus;
use shipdiff_model::{PackageId, platform::Machines};
use shipdiff_review::{
    effects::Effect,
    findings::{Finding, Outcome, Rule, Severity},
};
use utoipa::ToSchema;

use super::{Group, PackageFacts, Totals, groups::groups_of};
use crate::{
    comparison::Sizes,
    plural::count,
    policy::{Policy, Subject},
};

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct LockReport {
    pub outcome: Outcome,
    pub totals: Totals,
    /// What there is to decide, the riskiest first.
    pub groups: Vec<Group>,
    /// What could not be checked for the update as a whole, in words.
    pub unchecked: Vec<String>,
    #[serde(default)]
    pub advisories: AdvisoryCheck,
    /// The riskiest first.
    pub packages: Vec<LockedPackage>,
    /// Only with `--platform` or `--python`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skipped: Option<Skipped>,
}

/// Whether advisories were looked up. `failed` makes the outcome `incomplete` unless the policy accepts that, and
/// `unchecked` says why.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum AdvisoryCheck {
    #[default]
    NotAsked,
    Checked,
    Failed,
}

/// What was not reviewed, because no installer picks it on the machines that were named.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Skipped {
    /// The platforms and versions of Python, in words.
    pub machines: String,
    /// How many changed packages were skipped altogether. They are not among the report's packages.
    pub packages: usize,
    /// Those packages, as `name@version`.
    pub names: Vec<String>,
    /// How many files of the other packages were skipped.
    pub artifacts: usize,
}

impl Skipped {
    pub fn new(machines: &Machines) -> Self {
        Self { machines: machines.to_string(), packages: 0, names: Vec::new(), artifacts: 0 }
    }

    pub fn add(&mut self, package: &LockedPackage, is_whole: bool) {
        if is_whole {
            self.packages += 1;
            self.names.push(format!("{}@{}", package.name, package.to.as_deref().unwrap_or_default()));
        } else {
            self.artifacts += package.skipped_artifacts.len();
        }
    }

    pub fn describe(&self) -> String {
        if self.packages + self.artifacts == 0 {
            return format!("Nothing was skipped: all of it may be installed on {}", self.machines);
        }
        let (packages, files) = (count(self.packages, "package"), count(self.artifacts, "file"));
        format!("Skipped, as not installed on {}: {packages}, and {files} of the others", self.machines)
    }
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct LockedPackage {
    pub ecosystem: Ecosystem,
    pub name: String,
    pub from: Option<String>,
    pub to: Option<String>,
    pub status: LockStatus,
    pub outcome: Outcome,
    #[serde(flatten)]
    pub facts: PackageFacts,
    /// The paths of the lockfiles that change it in this way. An uploaded lockfile has no path.
    #[serde(default)]
    pub lockfiles: Vec<String>,
    pub findings: Vec<Finding>,
    /// The new effects of all its archives, the riskiest first.
    pub effects: Vec<Effect>,
    /// Where the search for them stopped at a limit, in words.
    pub effect_limits: Vec<String>,
    /// Why it, or one of its files, was not reviewed.
    pub error: Option<String>,
    /// The reason that the policy gives for accepting it in spite of `error`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted: Option<String>,
    /// What a policy's `[[accept]]` gives to accept exactly this. Null for a removed package.
    #[serde(default)]
    pub digest: Option<String>,
    /// Whether its advisories were to be looked up and could not be, and the policy does not accept that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lacks_advisories: bool,
    /// The digests of more than was seen of it, whose acceptance covers it too.
    #[serde(skip)]
    pub wider_digests: Vec<String>,
    /// Whether it is code that its digest does not hold to any bytes, as a branch or a range is.
    #[serde(skip)]
    pub is_unpinned: bool,
    /// The page of its diff. Of several archives it is that of the one with the most severe finding.
    pub url: Option<String>,
    /// The command that prints that diff.
    pub command: Option<String>,
    /// How much there is to read of that diff at each depth.
    pub sizes: Option<Sizes>,
    /// Its whole change of code as a review prints it, if that is a few lines.
    pub code: Option<String>,
    /// The archives that were reviewed.
    pub artifacts: Vec<String>,
    /// Those that the lock allows, and that `--platform` or `--python` ruled out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped_artifacts: Vec<String>,
    /// What is worth knowing and is no finding, such as that the release is yanked.
    pub remarks: Vec<String>,
    /// Tells it from the other packages of its report, however they are sorted.
    #[serde(skip)]
    pub number: usize,
}

impl LockReport {
    /// Accepts what the policy accepts, and works out the outcomes and the order from what is left.
    pub fn new(
        mut packages: Vec<LockedPackage>,
        skipped: Option<Skipped>,
        advisories: AdvisoryCheck,
        unchecked: Vec<String>,
        policy: &Policy,
    ) -> Self {
        for package in &mut packages {
            package.apply(policy);
        }
        packages.sort_by_cached_key(|package| {
            (Reverse(package.risk()), package.name.clone(), package.to.clone(), package.from.clone())
        });
        let mut outcome = packages.iter().map(|package| package.outcome).max().unwrap_or(Outcome::NoFindings);
        if packages.iter().any(|package| package.lacks_advisories) {
            outcome = Outcome::Incomplete;
        }
        let groups = groups_of(&packages);
        Self { outcome, totals: Totals::of(&packages, groups.len()), groups, unchecked, advisories, packages, skipped }
    }

    /// `3 packages changed`, counting those that were skipped.
    pub fn heading(&self) -> String {
        let skipped = self.skipped.as_ref().map_or(0, |skipped| skipped.packages);
        format!("{} changed", count(self.packages.len() + skipped, "package"))
    }

    /// What the outcome means here, in a sentence.
    pub fn meaning(&self) -> String {
        match (self.outcome, self.totals.accepted) {
            (Outcome::NoFindings, 0) => "No rule raised anything above info. That does not prove it safe.".into(),
            (Outcome::NoFindings, accepted) => {
                format!("The policy accepts all that was raised: {}.", count(accepted, "finding"))
            }
            (Outcome::NeedsReview, _) => "Read the findings before you install it.".into(),
            (Outcome::Incomplete, _) if self.totals.incomplete == 0 => "Its advisories could not be checked.".into(),
            (Outcome::Incomplete, _) => "Some of it could not be examined.".into(),
        }
    }

    /// The totals, in a sentence.
    pub fn counts(&self) -> String {
        let Totals { packages, flagged, groups, high, medium, accepted, effects, .. } = self.totals;
        let accepted = if accepted == 0 { String::new() } else { format!(", {accepted} accepted") };
        let (decisions, effects) = (count(groups, "decision"), count(effects, "new effect"));
        format!(
            "{flagged} of {packages} flagged; {decisions} ({high} high and {medium} medium findings{accepted}); {effects}."
        )
    }
}

/// How much a package needs a reader's attention. The fields are compared in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Risk {
    high_findings: usize,
    outcome: Outcome,
    medium_findings: usize,
    is_installed: bool,
}

impl LockedPackage {
    /// `name 1.0 → 2.0`, or `name 1.0` where there is one version.
    pub fn title(&self) -> String {
        let mut versions: Vec<_> = self.from.iter().chain(&self.to).map(String::as_str).collect();
        versions.dedup();
        format!("{} {}", self.name, versions.join(" → "))
    }

    /// Whether a person means this package by `name`, which may start with its ecosystem.
    pub fn is_called(&self, name: &str) -> bool {
        let name = name.trim().strip_prefix(&format!("{}:", self.ecosystem)).unwrap_or(name.trim());
        name == self.name || PackageId::new(self.ecosystem, name).is_ok_and(|id| id.name == self.name)
    }

    /// The findings that are still to be decided.
    pub fn open_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.severity > Severity::Info && finding.accepted.is_none())
    }

    /// Whether it was reviewed, and leaves nothing to decide.
    pub fn raises_nothing(&self) -> bool {
        self.outcome == Outcome::NoFindings && self.error.is_none()
    }

    /// Why it was not reviewed, unless the policy accepts that.
    pub fn open_error(&self) -> Option<&String> {
        if self.accepted.is_some() { None } else { self.error.as_ref() }
    }

    fn apply(&mut self, policy: &Policy) {
        let min_age = policy.min_age(self.ecosystem, &self.name);
        let is_undated = min_age.is_some() && !self.artifacts.is_empty() && !self.facts.is_dated();
        if is_undated {
            let message = "the registry gives no date, so it may be younger than the policy's min_age";
            self.findings.push(Finding::new(Rule::TooNew, message));
        } else {
            self.findings.extend(min_age.and_then(|min_age| self.facts.too_new(min_age)));
        }

        let digests: Vec<_> = self.digest.iter().chain(&self.wider_digests).cloned().collect();
        let version = self.to.as_deref().unwrap_or_default();
        let subject = Subject { ecosystem: self.ecosystem, name: &self.name, version, digests: &digests };
        policy.apply(&subject, &mut self.findings);
        if self.error.is_some() {
            self.accepted = policy.accepts_unreviewed(&subject);
        }
        self.lacks_advisories = self.lacks_advisories && !policy.accepts_unchecked_advisories(&subject);
        self.findings = Finding::merged(std::mem::take(&mut self.findings));

        let may_be_too_new = is_undated && self.open_findings().any(|finding| finding.rule == Rule::TooNew);
        let is_incomplete = self.open_error().is_some() || may_be_too_new;
        self.outcome = if is_incomplete { Outcome::Incomplete } else { Outcome::of(&self.findings) };
    }

    fn risk(&self) -> Risk {
        Risk {
            high_findings: self.count_unaccepted(Severity::High),
            outcome: self.outcome,
            medium_findings: self.count_unaccepted(Severity::Medium),
            is_installed: self.to.is_some(),
        }
    }

    fn count_unaccepted(&self, severity: Severity) -> usize {
        self.open_findings().filter(|finding| finding.severity == severity).count()
    }
}
