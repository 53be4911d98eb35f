//! Narrows a lockfile's review to what an installer would pick on some machines.

use std::collections::BTreeSet;

use serde_json::Value;
use shipdiff_archive::Ecosystem;
use shipdiff_registry::{
    Artifact, PackageId,
    lockfile::{Conditions, Difference, Locked, Lockfile, Omission},
    platform::{Machines, Restriction},
};

use super::{LockReviews, registry_id};
use crate::{
    error::{Error, Result},
    service::{Choice, Sides},
};

/// What a review covers. The default is the findings of every file.
#[derive(Default)]
pub struct Scope {
    pub machines: Machines,
    pub old: Conditions,
    pub new: Conditions,
    /// The packages that the project had before.
    pub known: BTreeSet<PackageId>,
    /// Whether the changes will be printed too. Whole comparisons then give the findings, and spare a second analysis.
    pub with_changes: bool,
    /// Whether each release is checked against its repository.
    pub with_source: bool,
}

impl Scope {
    /// The packages that a lockfile takes from a registry.
    pub fn known_in(lockfile: &Lockfile) -> BTreeSet<PackageId> {
        lockfile.entries.iter().filter_map(registry_id).collect()
    }

    /// An entry that the machines did not install before and may now is new to them, even if its version stays.
    pub fn differences(&self, mut old: Lockfile, new: &Lockfile) -> Result<Vec<Difference>> {
        let installed = new.entries.iter().filter(|entry| self.new.omission(entry, &self.machines) != Omission::Yes);
        let installed: BTreeSet<_> = installed.map(|entry| &entry.package).collect();
        old.entries.retain(|entry| {
            self.old.omission(entry, &self.machines) != Omission::Yes || !installed.contains(&entry.package)
        });
        old.compare(new).map_err(Error::bad_request)
    }
}

/// Picks among the files that one lockfile allows.
#[derive(Clone, Copy)]
pub(super) struct Installer<'a> {
    pub machines: &'a Machines,
    pub conditions: &'a Conditions,
}

impl Installer<'_> {
    pub fn pick(self, ecosystem: Ecosystem, files: Vec<&Artifact>) -> Vec<&Artifact> {
        if ecosystem == Ecosystem::Pypi { self.machines.pick_files(&files, self.conditions.may_build()) } else { files }
    }
}

impl LockReviews {
    /// A change that raises a concern is reviewed wherever it would be installed.
    pub(super) async fn is_omitted(&self, difference: &Difference, scope: &Scope) -> bool {
        let Some(entry) = difference.change.to.as_ref().filter(|_| difference.concerns.is_empty()) else {
            return false;
        };
        match scope.new.omission(entry, &scope.machines) {
            Omission::No => false,
            Omission::ByManifest => self.manifests_exclude(entry, &scope.machines).await.unwrap_or(false),
            Omission::Yes => true,
        }
    }

    /// Some installers read the registry's copy of the manifest and some the archive's, and a publisher writes both.
    async fn manifests_exclude(&self, entry: &Locked, machines: &Machines) -> Option<bool> {
        let id = registry_id(entry)?;
        let locked = self.locked_release(&id, entry).await.ok()?;
        let release = &locked.release;
        if !release.platforms.clone().without_libc().excludes_all(machines) || !locked.unlisted_hashes().is_empty() {
            return Some(false);
        }
        if locked.unproven_address(&self.registries.source(&id).ok()?).is_some() {
            return Some(false);
        }
        let choice = Sides { from: None, to: Choice::new(&id, release, release.artifacts.first()?) };
        let sides = self.archives.fetch_both(choice, &None).await.ok()?;
        let unpacked = self.unpacker.read_within_budget(&sides, |pair| pair.copying_footprint()).await.ok()?;
        let manifest: Value = serde_json::from_slice(&unpacked.pair.to.snapshot.file("package.json")?.contents).ok()?;
        Some(Restriction::of(&manifest).without_libc().excludes_all(machines))
    }
}
