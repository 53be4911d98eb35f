//! An update that the service keeps, and what a client asks for one with. These names are public.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::lock_report::LockReport;

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[schema(as = Lockfiles)]
pub struct UpdateRequest {
    /// The text of the lockfile before. It may be empty.
    pub old: String,
    /// The text of the lockfile after.
    pub new: String,
    /// The lockfile's path, by which its page is told from others.
    pub name: Option<String>,
    /// The text of a policy, as `--policy` reads it.
    pub policy: Option<String>,
    /// Review only what is installed on these, such as `linux-x64`.
    pub platforms: Option<Vec<String>>,
    /// Review only the files that these versions of CPython install, such as `3.11`.
    pub pythons: Option<Vec<String>>,
    /// Check each release against its repository too, which contacts the forges that they name.
    #[serde(default)]
    pub source: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum UpdateStatus {
    Reviewing,
    Done,
    Failed,
}

#[derive(Clone, Copy, Serialize, ToSchema)]
pub struct UpdateProgress {
    /// How many of the changed packages have been reviewed.
    pub done: i64,
    pub total: i64,
}

#[derive(Serialize, ToSchema)]
pub struct StoredUpdate {
    pub id: String,
    pub status: UpdateStatus,
    pub progress: UpdateProgress,
    pub created_at: String,
    /// When it is removed.
    pub expires_at: String,
    /// What suggests that the wrong files were given, in words.
    pub warnings: Vec<String>,
    /// Why it failed.
    pub error: Option<String>,
    /// Once it is done: the report, with the policy applied.
    pub report: Option<LockReport>,
    /// The places, among the report's packages, of those that are ticked off on the page.
    pub ticked: BTreeSet<usize>,
    #[serde(skip)]
    pub policy: String,
}

impl LockReport {
    /// Whether a package is not reviewed only because its registry failed.
    pub fn is_worth_retrying(&self) -> bool {
        self.packages.iter().any(|package| package.retryable && package.open_error().is_some())
    }

    /// Calls `change` with every address in the report.
    pub fn change_links(&mut self, change: impl Fn(&mut String)) {
        for package in &mut self.packages {
            package.url.iter_mut().for_each(&change);
            package.findings.iter_mut().filter_map(|finding| finding.url.as_mut()).for_each(&change);
            package.effects.iter_mut().filter_map(|effect| effect.url.as_mut()).for_each(&change);
        }
        let members = self.groups.iter_mut().flat_map(|group| &mut group.packages);
        members.filter_map(|member| member.url.as_mut()).for_each(&change);
    }
}
