//! Updates that are stored: takes them in, reviews them in the background, and takes up what another node has left.

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::{Duration, Instant},
};

use shipdiff_registry::Ambient;
use tokio::{sync::Semaphore, task::JoinSet, time::sleep};

use super::{Service, flights::Flights};
use crate::{
    address::absolute,
    blocking::off_thread,
    domain::{StoredUpdate, UpdateRequest},
    error::{Error, ErrorKind, Result},
    secret::random,
    store::{Abandoned, NewUpdate, UpdateLimits},
};

/// On one node. Each has several packages in hand.
const CONCURRENT_REVIEWS: usize = 3;
/// A review that ends its node each time must not do so for ever.
const MAX_RESUMPTIONS: i64 = 10;
const REPORT_PROGRESS_EVERY: Duration = Duration::from_millis(500);
const RENEW_HOLD_EVERY: Duration = Duration::from_secs(2);
const LOOK_FOR_ABANDONED_EVERY: Duration = Duration::from_secs(1);
const FORGET_EVERY: Duration = Duration::from_secs(60);
const AFTER_FAULT: Duration = Duration::from_secs(2);
/// What a parsed report and its page take, for each byte of its JSON.
const MEMORY_PER_STORED_BYTE: u64 = 4;
const MAX_KEPT: Duration = Duration::from_secs(100 * 365 * 86_400);

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Updates")]
pub struct UpdateSettings {
    /// How long a new update's page, report and ticks are kept
    #[arg(long, env = "SHIPDIFF_KEEP_UPDATES_FOR", default_value = "30d", value_name = "DURATION", value_parser = humantime::parse_duration)]
    keep_updates_for: Duration,

    /// The most updates that are kept at once
    #[arg(long, env = "SHIPDIFF_MAX_UPDATES", default_value_t = 10_000, value_name = "COUNT")]
    max_updates: u32,
}

pub struct Created {
    pub id: String,
    pub warnings: Vec<String>,
}

pub struct Updates {
    pub service: Arc<Service>,
    settings: UpdateSettings,
    turns: Semaphore,
    in_hand: Flights<String, ()>,
}

impl Updates {
    pub fn new(service: Arc<Service>, settings: UpdateSettings) -> Arc<Self> {
        Arc::new(Self { service, settings, turns: Semaphore::new(CONCURRENT_REVIEWS), in_hand: Flights::default() })
    }

    fn is_public(&self) -> bool {
        self.service.ambient == Ambient::Ignore
    }

    /// Checks and stores the update, and starts its review.
    pub async fn create(self: &Arc<Self>, request: UpdateRequest) -> Result<Created> {
        let upload = self.service.lock_reviews.parse(request).await?;
        let id = hex::encode(random::<16>()?);
        let update = NewUpdate {
            id: &id,
            is_public: self.is_public(),
            keep_for: self.settings.keep_updates_for.min(MAX_KEPT),
            total: upload.update.changes.len(),
            warnings: &upload.warnings,
            request: &upload.request,
        };
        let limits = UpdateLimits {
            unfinished: self.service.settings.max_queue.into(),
            stored: self.settings.max_updates.into(),
        };
        self.service.store.add_update(update, limits).await?;
        self.start_review(id.clone());
        Ok(Created { id, warnings: upload.warnings })
    }

    /// Gives the update to `read`, off the async threads and within the memory budget. Its links have no host.
    pub async fn read<T: Send + 'static>(
        &self,
        id: &str,
        read: impl FnOnce(StoredUpdate) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let unknown = || Error::not_found("there is no such update").with_hint("it may have expired");
        let row = self.service.store.update(id, self.is_public()).await?.ok_or_else(unknown)?;
        let size = row.report.as_ref().map_or(0, String::len) as u64;
        let _reservation = self.service.budget.views.reserve(MEMORY_PER_STORED_BYTE * size).await;
        off_thread(move || read(row.parse()?)).await?
    }

    /// `packages` are places among the report's.
    pub async fn tick(&self, id: &str, mut packages: Vec<usize>, is_ticked: bool) -> Result<()> {
        let known = self.read(id, |update| Ok(update.report.map_or(0, |report| report.packages.len()))).await?;
        if let Some(unknown) = packages.iter().find(|package| **package >= known) {
            return Err(Error::bad_request(format!("this update has no package {unknown}")));
        }
        packages.sort_unstable();
        packages.dedup();
        self.service.store.set_ticks(id, &packages, is_ticked).await
    }

    /// Takes up abandoned reviews and removes expired updates, until the set is dropped.
    pub fn start(self: &Arc<Self>) -> JoinSet<()> {
        let (mut tasks, this) = (JoinSet::new(), self.clone());
        tasks.spawn(async move {
            loop {
                if let Err(error) = this.resume_abandoned().await {
                    tracing::warn!(%error, "unfinished updates cannot be looked for");
                    sleep(AFTER_FAULT).await;
                }
                sleep(LOOK_FOR_ABANDONED_EVERY).await;
            }
        });
        let store = self.service.store.clone();
        tasks.spawn(async move {
            loop {
                if let Err(error) = store.forget_expired_updates().await {
                    tracing::warn!(%error, "expired updates cannot be removed");
                }
                sleep(FORGET_EVERY).await;
            }
        });
        tasks
    }

    async fn resume_abandoned(self: &Arc<Self>) -> Result<()> {
        let store = &self.service.store;
        for Abandoned { id, resumptions } in store.claim_abandoned_updates(self.is_public()).await? {
            if resumptions > MAX_RESUMPTIONS {
                let error = Error::internal("the review was given up", format!("it was cut short {resumptions} times"));
                store.finish_update(&id, Err(error)).await?;
            } else {
                self.start_review(id);
            }
        }
        Ok(())
    }

    /// Does nothing if this node has it in hand already.
    fn start_review(self: &Arc<Self>, id: String) {
        let this = self.clone();
        drop(self.in_hand.join(id.clone(), async move {
            while let Err(error) = this.review_while_held(&id).await {
                tracing::warn!(%error, "the review of an update failed, and will start again");
                sleep(AFTER_FAULT).await;
            }
            Ok(())
        }));
    }

    /// Fails only when the store does. What was found meanwhile is dropped, since it would blame that on packages.
    async fn review_while_held(&self, id: &str) -> Result<()> {
        let reviewed = AtomicI64::new(0);
        let outcome = tokio::select! {
            outcome = self.review(id, &reviewed) => outcome,
            ended = self.hold(id, &reviewed) => return ended,
        };
        match outcome {
            Err(error) if error.kind == ErrorKind::StoreUnavailable => Err(error),
            outcome => self.service.store.finish_update(id, outcome).await,
        }
    }

    /// Returns when the update has been finished elsewhere, or is gone.
    async fn hold(&self, id: &str, reviewed: &AtomicI64) -> Result<()> {
        let (mut reported, mut renewed_at) = (0, Instant::now());
        loop {
            sleep(REPORT_PROGRESS_EVERY).await;
            let now_reviewed = reviewed.load(Ordering::Relaxed);
            if now_reviewed > reported || renewed_at.elapsed() >= RENEW_HOLD_EVERY {
                if !self.service.store.hold_update(id, now_reviewed).await? {
                    return Ok(());
                }
                (reported, renewed_at) = (now_reviewed, Instant::now());
            }
        }
    }

    /// The report's JSON. The lockfiles are read only once it is their turn, so that waiting takes no memory.
    async fn review(&self, id: &str, reviewed: &AtomicI64) -> Result<String> {
        let _turn = self.turns.acquire().await;
        let Service { store, lock_reviews, settings, .. } = &*self.service;
        let request = store.update_request(id).await?.ok_or_else(|| Error::not_found("its review has ended"))?;
        let upload = lock_reviews.parse(request).await?;
        let mut report =
            lock_reviews.review_upload(upload, true, &|| _ = reviewed.fetch_add(1, Ordering::Relaxed)).await;
        if report.totals.incomplete > 0 {
            store.check().await?;
        }
        // The service may have another address by the time that they are read.
        let base = absolute(settings.public_url.as_ref(), "/");
        report.change_links(|link| {
            if let Some(path) = link.strip_prefix(&base) {
                *link = format!("/{path}");
            }
        });
        let json = off_thread(move || serde_json::to_string(&report)).await?;
        json.map_err(|error| Error::internal("the report cannot be stored", error))
    }
}
