//! Compares a package's listing with what was known, and commits the difference as a job.

use std::time::Duration;

use shipdiff_base::{clock, error::Result};
use shipdiff_domain::{
    event::EventType,
    inbox::{EventFilter, EventState},
    known::{Known, Observation, first_published},
};
use shipdiff_registry::{Edition, Error as RegistryError, Package, PackageId};
use shipdiff_service::archives::PUBLIC_NAMESPACE;
use shipdiff_store::{inbox::Order, watches::Seen};

use crate::{announce::Announce, interest::Interest, watcher::Watcher};

/// A package that appears with more releases than this was not missing: its registry was.
const MAX_FIRST_RELEASES: usize = 10;

impl Watcher {
    /// Gives whether anything had changed.
    pub(super) async fn look(&self, id: &PackageId, registry: String) -> Result<bool> {
        let store = &self.service.store;
        let Some(seen) = store.seen(id).await? else { return Ok(false) };
        // Another registry's listing is no ground to compare on.
        let is_comparable =
            seen.registry.as_ref().is_some_and(|it| it.trim_start_matches(PUBLIC_NAMESPACE) == registry);
        let namespace = self.service.archives.namespace(id)?;
        let is_same_namespace = seen.registry.as_ref() == Some(&namespace);
        let etag = if is_same_namespace { seen.etag.clone() } else { None };
        let listing = self.registries.package_if_changed(id, &Edition { etag, ..Edition::default() }).await;
        let (listing, missing) = match listing {
            Ok(None) => return Ok(false),
            Ok(Some(package)) if package.releases.iter().any(|it| !it.artifacts.is_empty()) => (Some(package), None),
            Ok(Some(_)) => (
                None,
                Some(RegistryError::UnknownPackage {
                    package: id.clone(),
                    registry: registry.clone(),
                    is_unpublished: false,
                }),
            ),
            Err(missing @ (RegistryError::UnknownPackage { .. } | RegistryError::Quarantined { .. })) => {
                (None, Some(missing))
            }
            Err(error) => return Err(error.into()),
        };
        // What was last seen with credentials may be private, and not gone.
        if let Some(missing) =
            missing.clone().filter(|_| is_comparable && !is_same_namespace && namespace.starts_with(PUBLIC_NAMESPACE))
        {
            return Err(missing.into());
        }
        let before = if is_comparable { store.known(id).await? } else { None };
        let interest = Interest::in_package(store, id).await?;
        let is_first_sight = match &before {
            // A watch of the very name that found nothing there announces whatever appears.
            Some(known) => known.is_empty() && !interest.is_named(),
            None => seen.registry.is_none() || !interest.is_named(),
        };
        let (known, mut changes) = match (&listing, interest.since()) {
            (Some(package), Some(since)) if is_first_sight => {
                let mut known = Known::as_of(package, since);
                let mut changes = known.update(package, Duration::ZERO);
                // What another registry had is no ground to compare on, but it has been told.
                if let Some(elsewhere) = store.known(id).await? {
                    changes.retain(|change| !elsewhere.has_release(&change.event.version));
                }
                mark_lookalike(&mut changes, package, &interest);
                (known, changes)
            }
            _ => self.compare(id, &registry, before.clone(), listing.as_ref(), missing.as_ref()),
        };
        let has_changed = before.as_ref() != Some(&known);
        // A mere lookalike is followed only until somebody has dealt with it.
        if !changes.is_empty() && !interest.is_watched() && !self.is_undecided(id).await? {
            changes.retain(|change| change.event.resembles.is_some());
        }
        let now = Seen {
            registry: Some(namespace),
            etag: listing.and_then(|package| package.edition.etag),
            revision: seen.revision,
        };
        if has_changed || now.etag != seen.etag || !is_same_namespace {
            let job = Announce::new(id.clone(), changes, !interest.is_named());
            store.record_observations(id, &now, &known, &job.observations, &job).await?;
        }
        missing.map_or(Ok(has_changed), |missing| Err(missing.into()))
    }

    async fn is_undecided(&self, id: &PackageId) -> Result<bool> {
        if self.service.store.has_pending_review(id).await? {
            return Ok(true);
        }
        let filter = EventFilter { state: Some(EventState::Open), ..EventFilter::of_package(id) };
        Ok(!self.service.store.find_events(&filter, Order::NewestFirst(None), 1).await?.is_empty())
    }

    fn compare(
        &self,
        id: &PackageId,
        registry: &str,
        before: Option<Known>,
        listing: Option<&Package>,
        missing: Option<&RegistryError>,
    ) -> (Known, Vec<Observation>) {
        match (before, listing) {
            (Some(mut known), Some(package)) if !known.is_empty() || package.releases.len() <= MAX_FIRST_RELEASES => {
                // Where several indexes are merged, one that denies the package for a while hides only its own releases.
                let is_merged = registry.contains(' ');
                let patience = if is_merged { self.settings.confirm_removal_after } else { Duration::ZERO };
                let changes = known.update(package, patience);
                (known, changes)
            }
            (_, Some(package)) => (Known::baseline(package), Vec::new()),
            (before, None) => {
                // A misrouted proxy answers 404 too, so only time, or the registry's own word, proves a removal.
                let mut known = before.unwrap_or_default();
                let missing_for = clock::since(*known.missing_since.get_or_insert_with(clock::now));
                let changes = match missing {
                    Some(quarantine @ RegistryError::Quarantined { .. }) => {
                        known.remove_all(id, Some(quarantine.to_string()))
                    }
                    Some(RegistryError::UnknownPackage { is_unpublished: true, .. }) => known.remove_all(id, None),
                    _ if missing_for >= self.settings.confirm_removal_after => known.remove_all(id, None),
                    _ => Vec::new(),
                };
                (known, changes)
            }
        }
    }
}

/// A package that has been there for long is no imitation, whatever its name.
fn mark_lookalike(changes: &mut [Observation], package: &Package, interest: &Interest) {
    let Some(watch) = interest.resembled() else { return };
    let is_new = match first_published(package) {
        Some(time) => time / 1000 >= watch.began_at / 1000,
        None => package.releases.len() == 1,
    };
    for Observation { event, .. } in changes {
        if is_new && event.r#type == EventType::Published {
            event.resembles = Some(watch.package.name.clone());
        }
    }
}
