//! What the review of two lockfiles found. These names are public.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};
use shipdiff_assess::findings::Outcome;
use shipdiff_base::plural::count;
use shipdiff_model::platform::Machines;
use utoipa::ToSchema;

use crate::{
    added::{AddedTree, added_trees},
    families::heads_of,
    groups::{Group, Totals, groups_of},
    impact::{Compatibility, Consequences},
    locked_package::LockedPackage,
    policy::entries::Policy,
};

/// What each entry of `unchecked` starts with that is about the project's own files.
pub const YOUR_CODE: &str = "Your code: ";

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct LockReport {
    pub outcome: Outcome,
    /// Whether the project's own code works with the update. It is `not-checked` if that code was not read.
    #[serde(default)]
    pub compatibility: Compatibility,
    /// How many files of the project's code were read.
    #[serde(default)]
    pub project_files: Option<usize>,
    pub totals: Totals,
    /// What there is to decide, the riskiest first.
    pub groups: Vec<Group>,
    /// The packages that are new to the project, the largest first.
    #[serde(default)]
    pub added: Vec<AddedTree>,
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
        let what = match (self.packages, self.artifacts) {
            (0, 0) => return format!("Other platforms: this review is for {}", self.machines),
            (0, downloads) => count(downloads, "download"),
            (packages, 0) => count(packages, "package"),
            (packages, downloads) => {
                format!("{} and {}", count(packages, "package"), count(downloads, "other download"))
            }
        };
        format!("Skipped, as not installed on {}: {what}", self.machines)
    }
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
        let heads = heads_of(&packages);
        let (groups, added) = (groups_of(&packages, &heads), added_trees(&packages, &heads));
        Self {
            outcome,
            compatibility: Compatibility::NotChecked,
            project_files: None,
            totals: Totals::of(&packages, groups.len()),
            groups,
            added,
            unchecked,
            advisories,
            packages,
            skipped,
        }
    }

    /// For a report whose packages were held against a project of so many files.
    pub fn with_project(self, files: usize) -> Self {
        let worst = self.packages.iter().map(|package| package.consequences.compatibility).max();
        Self { compatibility: worst.unwrap_or(Compatibility::NoKnownBreak), project_files: Some(files), ..self }
    }

    /// With nothing that comes from the project's code.
    pub fn without_project(mut self) -> Self {
        for package in &mut self.packages {
            let Consequences { bump, api, notes, .. } = std::mem::take(&mut package.consequences);
            package.consequences = Consequences { bump, api, notes, ..Consequences::default() };
        }
        self.unchecked.retain(|gap| !gap.starts_with(YOUR_CODE));
        Self { compatibility: Compatibility::NotChecked, project_files: None, ..self }
    }

    /// `3 packages changed`, counting those that were skipped.
    pub fn heading(&self) -> String {
        let skipped = self.skipped.as_ref().map_or(0, |skipped| skipped.packages);
        format!("{} changed", count(self.packages.len() + skipped, "package"))
    }

    /// What the outcome means here, in a sentence.
    pub fn meaning(&self) -> String {
        match self.outcome {
            Outcome::NoFindings if self.totals.accepted > 0 => {
                format!("The policy accepts all that was raised: {}.", count(self.totals.accepted, "finding"))
            }
            Outcome::Incomplete if self.totals.incomplete == 0 => "Its advisories could not be checked.".into(),
            outcome => outcome.meaning().into(),
        }
    }
}
