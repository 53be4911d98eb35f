//! What the review of an update says of one package.

use crate::impact::Consequences;
use crate::package_facts::PackageFacts;
use crate::policy::entries::Policy;
use crate::policy::entries::Subject;
use serde::Deserialize;
use serde::Serialize;
use shipdiff_archive::Ecosystem;
use shipdiff_assess::effects::Effect;
use shipdiff_assess::findings::Finding;
use shipdiff_assess::findings::Outcome;
use shipdiff_assess::findings::Rule;
use shipdiff_assess::findings::Severity;
use shipdiff_comparison::assessed::Sizes;
use shipdiff_lockfile::LockStatus;
use shipdiff_model::PackageId;
use utoipa::ToSchema;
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
    #[serde(flatten)]
    pub consequences: Consequences,
    /// The paths of the lockfiles that change it in this way. An uploaded one has its `name`, if that was given.
    #[serde(default)]
    pub lockfiles: Vec<String>,
    pub findings: Vec<Finding>,
    /// The new effects of all its archives, the riskiest first.
    pub effects: Vec<Effect>,
    /// Where the search for them stopped at a limit, in words.
    pub effect_limits: Vec<String>,
    /// Why it, or one of its files, was not reviewed.
    pub error: Option<String>,
    /// Whether `error` is a failure of its registry, so that another try may go better.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub retryable: bool,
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

/// How much a package needs a reader's attention. The fields are compared in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Risk {
    high_findings: usize,
    outcome: Outcome,
    medium_findings: usize,
    is_installed: bool,
}

impl LockedPackage {
    /// `name 1.0 → 2.0`, or `name 1.0` where there is one version.
    pub fn title(&self) -> String {
        format!("{} {}", self.name, self.versions())
    }

    /// Whether a person means this package by `name`, which may start with its ecosystem.
    pub fn is_called(&self, name: &str) -> bool {
        let name = name.trim().strip_prefix(&format!("{}:", self.ecosystem)).unwrap_or(name.trim());
        name == self.name || PackageId::new(self.ecosystem, name).is_ok_and(|id| id.name == self.name)
    }

    /// The findings that are still to be decided.
    pub fn open_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.is_open())
    }

    /// Whether it was reviewed, and leaves nothing to decide.
    pub fn raises_nothing(&self) -> bool {
        self.outcome == Outcome::NoFindings && self.error.is_none()
    }

    /// Why it was not reviewed, unless the policy accepts that.
    pub fn open_error(&self) -> Option<&String> {
        if self.accepted.is_some() { None } else { self.error.as_ref() }
    }

    pub(crate) fn apply(&mut self, policy: &Policy) {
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

    pub(crate) fn risk(&self) -> Risk {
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
