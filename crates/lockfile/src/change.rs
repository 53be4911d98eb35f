//! One package that an update changes.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shipdiff_model::PackageId;
use utoipa::ToSchema;

use crate::{Claim, Concern, Locked, Omission, Role, Source, identity};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum LockStatus {
    Added,
    Removed,
    Upgraded,
    Downgraded,
    /// The same version, with another hash or source.
    Changed,
}

impl std::fmt::Display for LockStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// A change in one lockfile, with all that its review needs to know of that file.
#[derive(Clone, Debug)]
pub struct Change {
    pub package: PackageId,
    pub status: LockStatus,
    pub from: Option<Arc<Locked>>,
    pub to: Option<Arc<Locked>>,
    /// For an added version, the nearest one that the old lockfiles have.
    pub nearest: Option<Arc<Locked>>,
    pub concerns: Vec<Concern>,
    /// What the new entry newly says of the package, and only its archive can confirm.
    pub claims: Vec<Claim>,
    /// What changes besides its bytes, and is no cause for concern.
    pub remarks: Vec<String>,
    /// The lockfile's path. It is empty if only a text was given.
    pub lockfile: String,
    pub role: Role,
    pub omission: Omission,
    /// Whether pip may be told to build an sdist although a wheel fits, before and after.
    pub could_build: bool,
    pub may_build: bool,
    /// Whether the index that the new entry names is a setting of its project, and not only a record.
    pub is_index_set: bool,
    /// For a removed version, whether no other version of the package stays.
    pub is_last: bool,
}

impl Change {
    pub(crate) fn new(status: LockStatus, package: &PackageId, lockfile: &str) -> Self {
        Self {
            package: package.clone(),
            status,
            from: None,
            to: None,
            nearest: None,
            concerns: Vec::new(),
            claims: Vec::new(),
            remarks: Vec::new(),
            lockfile: lockfile.to_owned(),
            role: Role::default(),
            omission: Omission::No,
            could_build: false,
            may_build: false,
            is_index_set: false,
            is_last: false,
        }
    }

    /// Whether it may only be another way to write the old entry, such as with a stronger hash. The registry decides.
    pub fn may_be_respelling(&self) -> bool {
        let (LockStatus::Changed, Some(from), Some(to)) = (self.status, &self.from, &self.to) else { return false };
        let was_known = identity::has_hash(from) || from.source == to.source || from.source == Source::Registry(None);
        let are_releases = [from, to].iter().all(|entry| entry.source.is_registry() || entry.may_be_mirrored());
        let has_news = !self.concerns.is_empty() || !self.remarks.is_empty();
        was_known && are_releases && !has_news && identity::has_same_patch(from, to)
    }
}
