//! Asks the registries, each at its own pace.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use futures_util::{StreamExt, stream};
use shipdiff_base::{
    clock,
    error::{Error, ErrorKind, Result},
    metrics::{METRICS, count_result},
};
use shipdiff_domain::{
    known::{Known, Observation},
    schedule::Schedule,
    watch::Watch,
};
use shipdiff_registry::{Edition, Error as RegistryError, Package, PackageId};
use shipdiff_service::archives::PUBLIC_NAMESPACE;
use shipdiff_store::{runner::AFTER_FAULT, watches::Seen};
use tokio::task::JoinSet;

use crate::{announce::Announce, watcher::Watcher};

const CONCURRENT_POLLS: usize = 32;
const TICK: Duration = Duration::from_millis(200);
/// A poll that a crash cut short is due again after this long.
const LEASE: Duration = Duration::from_secs(10);
/// A poll that would wait longer for its turn is put off, so that it holds up no other registry's.
const MAX_WAIT: Duration = Duration::from_secs(5);
/// A package that appears with more releases than this was not missing: its registry was.
const MAX_FIRST_RELEASES: usize = 10;

impl Watcher {
    /// Polls each watch when it is due, for ever.
    pub(super) async fn poll_on_schedule(self: Arc<Self>) {
        let (mut polls, mut running) = (JoinSet::new(), HashMap::new());
        loop {
            while let Some(done) = polls.try_join_next_with_id() {
                running.remove(&done.map_or_else(|error| error.id(), |(task, ())| task));
            }
            let due = self.service.store.claim_due_watches(CONCURRENT_POLLS - polls.len(), clock::after(LEASE)).await;
            let (pause, due) = match due {
                Ok(due) => (if due.is_empty() { TICK } else { TICK / 4 }, due),
                Err(error) => {
                    tracing::warn!(%error, "the due watches cannot be read");
                    (AFTER_FAULT, Vec::new())
                }
            };
            for watch in due {
                let (this, id) = (self.clone(), watch.id);
                if running.values().all(|it| *it != id) {
                    running.insert(polls.spawn(async move { drop(this.poll(watch).await) }).id(), id);
                }
            }
            tokio::time::sleep(pause).await;
        }
    }

    /// Polls every watch that is not paused, whatever its schedule, and gives the failures.
    pub(super) async fn poll_all(&self) -> Result<Vec<(PackageId, Error)>> {
        let (mut watches, mut seen) = (self.service.store.watches("").await?, HashSet::new());
        watches.retain(|it| !it.paused && seen.insert(it.package.clone()));
        let poll = |watch: Watch| async { Some((watch.package.clone(), self.poll(watch).await.err()?)) };
        let concurrent = CONCURRENT_POLLS.min(self.settings.poll_rate as usize);
        Ok(stream::iter(watches).map(poll).buffer_unordered(concurrent).filter_map(async |it| it).collect().await)
    }

    async fn poll(&self, watch: Watch) -> Result<()> {
        let store = &self.service.store;
        let registry = self.registries.source(&watch.package);
        let key = registry.clone().unwrap_or_default();
        let wait = self.pace.take_turn(&key, Duration::from_secs(1) / self.settings.poll_rate, MAX_WAIT);
        if wait > MAX_WAIT {
            store.put_off_poll(watch.id, clock::after(wait.mul_f64(1.0 + fastrand::f64()))).await?;
            return Err(Error::new(ErrorKind::RegistryThrottled(wait), "its registry has asked for a pause"));
        }
        tokio::time::sleep(wait).await;

        let outcome = async { self.look(&watch.package, registry?).await }.await;
        let error = outcome.as_ref().err();
        count_result(&METRICS.polls, error.is_none());
        // Only the registry's own request pauses it. A failure of our store says nothing about the registry.
        let mut pause = Duration::ZERO;
        if let Some(Error { kind: ErrorKind::RegistryThrottled(asked), .. }) = error {
            pause = *asked;
            self.pace.pause(&key, pause);
        }
        // A package that is not there is no reason to look less often.
        let has_failed = error.is_some_and(|error| !matches!(error.kind, ErrorKind::NotFound | ErrorKind::Quarantined));
        let failures = if has_failed { watch.failures + 1 } else { 0 };
        let schedule: Schedule = watch.schedule.parse().map_err(Error::bad_request)?;
        let wait = schedule.wait(failures).max(pause);
        let recorded = store.record_poll(&watch, clock::after(wait), failures, error.map(ToString::to_string)).await;
        recorded.inspect_err(|error| tracing::warn!(%error, "a poll cannot be recorded")).and(outcome)
    }

    async fn look(&self, id: &PackageId, registry: String) -> Result<()> {
        let store = &self.service.store;
        let Some(seen) = store.seen(id).await? else { return Ok(()) };
        // Another registry's listing is no ground to compare on.
        let is_comparable =
            seen.registry.as_ref().is_some_and(|it| it.trim_start_matches(PUBLIC_NAMESPACE) == registry);
        let namespace = self.service.archives.namespace(id)?;
        let is_same_namespace = seen.registry.as_ref() == Some(&namespace);
        let etag = if is_same_namespace { seen.etag.clone() } else { None };
        let listing = self.registries.package_if_changed(id, &Edition { etag, ..Edition::default() }).await;
        let (listing, missing) = match listing {
            Ok(None) => return Ok(()),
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
        let (known, changes) = self.compare(id, &registry, before.clone(), listing.as_ref(), missing.as_ref());
        let now = Seen {
            registry: Some(namespace),
            etag: listing.and_then(|package| package.edition.etag),
            revision: seen.revision,
        };
        if before.as_ref() != Some(&known) || now.etag != seen.etag || !is_same_namespace {
            let job = (!changes.is_empty()).then(|| Announce::new(id.clone(), changes));
            store.record_observations(id, &now, &known, job.as_ref()).await?;
        }
        missing.map_or(Ok(()), |it| Err(it.into()))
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
