//! What the review of two lockfiles found. These names are public.

use std::cmp::Reverse;

use serde::Serialize;
use shipdiff_archive::Ecosystem;
use shipdiff_registry::{lockfile::LockStatus, platform::Machines};
use shipdiff_review::{
    effects::Effect,
    findings::{Finding, Outcome, Severity},
};
use utoipa::ToSchema;

use crate::{plural::count, policy::Policy};

#[derive(Clone, Serialize, ToSchema)]
pub struct LockReport {
    pub outcome: Outcome,
    /// The riskiest first.
    pub packages: Vec<LockedPackage>,
    /// Only with `--platform` or `--python`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped: Option<Skipped>,
}

/// What was not reviewed, because no installer picks it on the machines that were named.
#[derive(Clone, Serialize, ToSchema)]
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
        let (packages, files) = (count(self.packages, "package"), count(self.artifacts, "file"));
        format!("Skipped, as not installed on {}: {packages}, and {files} of the others", self.machines)
    }
}

#[derive(Clone, Serialize, ToSchema)]
pub struct LockedPackage {
    pub ecosystem: Ecosystem,
    pub name: String,
    pub from: Option<String>,
    pub to: Option<String>,
    pub status: LockStatus,
    pub outcome: Outcome,
    pub findings: Vec<Finding>,
    /// The new effects of all its archives, the riskiest first.
    pub effects: Vec<Effect>,
    /// Where the search for them stopped at a limit, in words.
    pub effect_limits: Vec<String>,
    /// Why it, or one of its files, was not reviewed.
    pub error: Option<String>,
    /// The page of its diff.
    pub url: Option<String>,
    /// The archives that were reviewed.
    pub artifacts: Vec<String>,
    /// Those that the lock allows, and that `--platform` or `--python` ruled out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped_artifacts: Vec<String>,
    /// What is worth knowing and is no finding, such as that the release is yanked.
    pub remarks: Vec<String>,
    /// Tells it from the other packages of its report, however they are sorted.
    #[serde(skip)]
    pub number: usize,
}

impl LockReport {
    pub fn new(packages: Vec<LockedPackage>, skipped: Option<Skipped>) -> Self {
        let mut report = Self { outcome: Outcome::NoFindings, packages, skipped };
        report.apply(&Policy::default());
        report
    }

    /// `3 packages changed`, counting those that were skipped.
    pub fn heading(&self) -> String {
        let skipped = self.skipped.as_ref().map_or(0, |skipped| skipped.packages);
        format!("{} changed", count(self.packages.len() + skipped, "package"))
    }

    /// Accepts what the policy accepts, and works out the outcomes and the order from what is left.
    pub fn apply(&mut self, policy: &Policy) {
        for package in &mut self.packages {
            package.apply(policy);
        }
        self.packages.sort_by_cached_key(|package| {
            (Reverse(package.risk()), package.name.clone(), package.to.clone(), package.from.clone())
        });
        self.outcome = self.packages.iter().map(|package| package.outcome).max().unwrap_or(Outcome::NoFindings);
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
    fn apply(&mut self, policy: &Policy) {
        policy.apply(self.ecosystem, &self.name, self.to.as_deref().unwrap_or_default(), &mut self.findings);
        self.findings = Finding::merged(std::mem::take(&mut self.findings));
        self.outcome = if self.error.is_some() { Outcome::Incomplete } else { Outcome::of(&self.findings) };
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
        self.findings.iter().filter(|finding| finding.severity == severity && finding.accepted.is_none()).count()
    }
}
