//! Narrows a lockfile's review to what an installer would pick on some machines.

use shipdiff_lockfile::{Change, Locked, Omission};
use shipdiff_model::platform::{Machines, Restriction};

use super::reviews::LockReviews;

impl LockReviews {
    /// A change that raises a concern is reviewed wherever it would be installed.
    pub(super) async fn is_omitted(&self, change: &Change, machines: &Machines, may_ask: bool) -> bool {
        match (&change.to, change.omission) {
            _ if !change.concerns.is_empty() => false,
            (Some(entry), Omission::ByManifest) if may_ask => {
                self.manifests_exclude(entry, machines).await.unwrap_or(false)
            }
            (_, omission) => omission == Omission::Yes,
        }
    }

    /// Some installers read the registry's copy of the manifest and some the archive's, and a publisher writes both.
    async fn manifests_exclude(&self, entry: &Locked, machines: &Machines) -> Option<bool> {
        let id = entry.registry_id()?;
        let locked = self.locked_release(&id, entry).await.ok()?;
        let release = &locked.release;
        if !release.platforms.clone().without_libc().excludes_all(machines) || !locked.unlisted_hashes().is_empty() {
            return Some(false);
        }
        if locked.unproven_address(&self.registries.source(&id).ok()?).is_some() {
            return Some(false);
        }
        let manifest = self.shipped(&locked).await.ok()?.manifest;
        Some(Restriction::of(&manifest).without_libc().excludes_all(machines))
    }
}
