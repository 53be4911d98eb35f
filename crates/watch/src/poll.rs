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
use shipdiff_domain::{schedule::Schedule, watch::Watch};
use shipdiff_registry::PackageId;
use shipdiff_store::runner::AFTER_FAULT;
use tokio::task::JoinSet;

use crate::watcher::Watcher;

const CONCURRENT_POLLS: usize = 32;
pub(super) const TICK: Duration = Duration::from_millis(200);
/// A poll that a crash cut short is due again after this long.
pub(super) const LEASE: Duration = Duration::from_secs(10);
/// A poll that would wait longer for its turn is put off, so that it holds up no other registry's.
const MAX_WAIT: Duration = Duration::from_secs(5);
impl Watcher {
    /// Polls each watch when it is due, for ever.
    pub(super) async fn poll_on_schedule(self: Arc<Self>) {
        let claim = |most| self.service.store.claim_due_watches(most, clock::after(LEASE));
        let poll = |watch: Watch| {
            let this = self.clone();
            (watch.id, async move { drop(this.poll(watch).await) })
        };
        keep_polling(CONCURRENT_POLLS, claim, poll).await;
    }

    /// Polls every watch that is not paused, whatever its schedule, and gives the failures.
    pub(super) async fn poll_all(&self) -> Result<Vec<(PackageId, Error)>> {
        let (mut watches, mut seen) = (self.service.store.watches("").await?, HashSet::new());
        watches.retain(|watch| !watch.paused && watch.pattern.is_none() && seen.insert(watch.package.clone()));
        let poll = |watch: Watch| async { Some((watch.package.clone(), self.poll(watch).await.err()?)) };
        let concurrent = CONCURRENT_POLLS.min(self.settings.poll_rate as usize);
        Ok(stream::iter(watches).map(poll).buffer_unordered(concurrent).filter_map(async |it| it).collect().await)
    }

    /// Waits for a turn at the package's registry. The error is when to come back, if that would take too long.
    pub(super) async fn wait_for_turn(&self, package: &PackageId) -> Result<(), Duration> {
        let registry = self.registries.source(package).unwrap_or_default();
        let wait = self.pace.take_turn(&registry, Duration::from_secs(1) / self.settings.poll_rate, MAX_WAIT);
        if wait > MAX_WAIT {
            return Err(wait.mul_f64(1.0 + fastrand::f64()));
        }
        tokio::time::sleep(wait).await;
        Ok(())
    }

    /// Gives whether anything had changed.
    pub(super) async fn poll_package(&self, package: &PackageId) -> Result<bool> {
        let registry = self.registries.source(package).inspect_err(|_| count_result(&METRICS.polls, false))?;
        let outcome = self.look(package, registry.clone()).await;
        count_result(&METRICS.polls, outcome.is_ok());
        if let Err(error) = &outcome {
            self.pace.pause(&registry, pause_asked_by(error));
        }
        outcome
    }

    async fn poll(&self, watch: Watch) -> Result<()> {
        let store = &self.service.store;
        if let Err(wait) = self.wait_for_turn(&watch.package).await {
            store.put_off_poll(watch.id, clock::after(wait)).await?;
            return Err(Error::new(ErrorKind::RegistryThrottled(wait), "its registry has asked for a pause"));
        }
        let outcome = self.poll_package(&watch.package).await.map(drop);
        let error = outcome.as_ref().err();
        let pause = error.map(pause_asked_by).unwrap_or_default();
        // A package that is not there is no reason to look less often.
        let has_failed = error.is_some_and(|error| !is_missing(error));
        let failures = if has_failed { watch.failures + 1 } else { 0 };
        let schedule: Schedule = watch.schedule.parse().map_err(Error::bad_request)?;
        let wait = schedule.wait(failures).max(pause);
        let recorded = store.record_poll(&watch, clock::after(wait), failures, error.map(ToString::to_string)).await;
        recorded.inspect_err(|error| tracing::warn!(%error, "a poll cannot be recorded")).and(outcome)
    }
}

/// Claims what is due and polls it, up to `width` at a time and never two with one key, for ever.
pub(super) async fn keep_polling<Due, Key, Claimed, Polled>(
    width: usize,
    claim: impl Fn(usize) -> Claimed,
    poll: impl Fn(Due) -> (Key, Polled),
) where
    Key: PartialEq,
    Claimed: Future<Output = Result<Vec<Due>>>,
    Polled: Future<Output = ()> + Send + 'static,
{
    let (mut polls, mut running) = (JoinSet::new(), HashMap::new());
    loop {
        while let Some(done) = polls.try_join_next_with_id() {
            running.remove(&done.map_or_else(|error| error.id(), |(task, ())| task));
        }
        let (pause, due) = match claim(width - polls.len()).await {
            Ok(due) => (if due.is_empty() { TICK } else { TICK / 4 }, due),
            Err(error) => {
                tracing::warn!(%error, "the due polls cannot be read");
                (AFTER_FAULT, Vec::new())
            }
        };
        for (key, work) in due.into_iter().map(&poll) {
            if running.values().all(|other| *other != key) {
                running.insert(polls.spawn(work).id(), key);
            }
        }
        tokio::time::sleep(pause).await;
    }
}

pub(super) fn is_missing(error: &Error) -> bool {
    matches!(error.kind, ErrorKind::NotFound | ErrorKind::Quarantined)
}

/// Only the registry's own request pauses it. A failure of our store says nothing about the registry.
pub(super) fn pause_asked_by(error: &Error) -> Duration {
    match error.kind {
        ErrorKind::RegistryThrottled(pause) => pause,
        _ => Duration::ZERO,
    }
}
