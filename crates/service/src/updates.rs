//! Updates that are stored: takes them in, reviews them in the background, and takes up what another node has left.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicI64, Ordering},
    },
    time::Duration,
};

use futures_util::FutureExt;
use shipdiff_base::{
    blocking::off_thread,
    error::{Error, Result},
    secret::random,
};
use shipdiff_domain::{
    address::absolute,
    lock_report::LockReport,
    update::{StoredUpdate, UpdateRequest},
};
use shipdiff_registry::Ambient;
use shipdiff_store::{
    runner::{AFTER_FAULT, History},
    updates::{Finished, NewUpdate, ReviewQueue, ReviewUpdate, UpdateLimits},
};
use tokio::{sync::Semaphore, task::JoinSet, time::sleep};

use crate::{flights::Flights, lockfiles::Project, service::Service};

/// On one node. Each has several packages in hand.
const CONCURRENT_REVIEWS: usize = 3;
/// A job waits for its turn while it is in hand, where it costs next to nothing.
const JOBS_IN_HAND: usize = 10_000;
const REPORT_PROGRESS_EVERY: Duration = Duration::from_millis(500);
const LOOK_FOR_ABANDONED_EVERY: Duration = Duration::from_secs(1);
const FORGET_EVERY: Duration = Duration::from_secs(60);
/// The longest wait before a review starts again, after the store or a worker has failed.
const MAX_RETRY_WAIT: Duration = Duration::from_secs(30);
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
    queue: ReviewQueue,
    turns: Semaphore,
    in_hand: Flights<String, ()>,
    /// By update, the code that it is held against, and then the report that quotes it. Neither is ever stored.
    projects: Mutex<HashMap<String, (Project, Option<LockReport>)>>,
}

impl Updates {
    pub fn new(service: Arc<Service>, settings: UpdateSettings) -> Arc<Self> {
        let queue = ReviewQueue::of_new_node(service.ambient == Ambient::Ignore);
        Arc::new(Self {
            service,
            settings,
            queue,
            turns: Semaphore::new(CONCURRENT_REVIEWS),
            in_hand: Flights::default(),
            projects: Mutex::default(),
        })
    }

    fn projects(&self) -> MutexGuard<'_, HashMap<String, (Project, Option<LockReport>)>> {
        self.projects.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_public(&self) -> bool {
        self.service.ambient == Ambient::Ignore
    }

    /// Checks and stores the update, together with the job for its review.
    pub async fn create(&self, request: UpdateRequest, project: Option<Project>) -> Result<Created> {
        let upload = self.service.lock_reviews.parse(request).await?;
        let id = hex::encode(random::<16>()?);
        self.projects().extend(project.map(|project| (id.clone(), (project, None))));
        let update = NewUpdate {
            id: &id,
            keep_for: self.settings.keep_updates_for.min(MAX_KEPT),
            total: upload.update.changes.len(),
            warnings: &upload.warnings,
            request: &upload.request,
        };
        let limits = UpdateLimits {
            unfinished: self.service.settings.max_queue.into(),
            stored: self.settings.max_updates.into(),
        };
        self.service.store.add_update(update, &self.queue, limits).await?;
        Ok(Created { id, warnings: upload.warnings })
    }

    /// Makes a new update of the same lockfiles, since a report and its ticks never change.
    pub async fn retry(&self, id: &str) -> Result<Created> {
        self.read(id, |_| Ok(())).await?;
        let gone = || Error::bad_request("this update's lockfiles are no longer kept").with_hint("send them again");
        let request = self.service.store.update_request(id).await?.ok_or_else(gone)?;
        let project = self.projects().get(id).map(|(project, _)| project.clone());
        self.create(request, project).await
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
        let whole = self.projects().get(id).and_then(|(_, report)| report.clone());
        off_thread(move || {
            let update = row.parse()?;
            read(StoredUpdate { report: update.report.map(|stored| whole.unwrap_or(stored)), ..update })
        })
        .await?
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

    /// Reviews the updates that this node is asked for, until the set is dropped.
    pub fn start_own_reviews(self: &Arc<Self>) -> JoinSet<()> {
        let store = &self.service.store;
        let mut tasks = JoinSet::new();
        tasks.spawn(store.clone().run_jobs(self.queue.name(), JOBS_IN_HAND, self.clone(), |this, job, history| {
            this.run_job(job, history).boxed()
        }));
        tasks.spawn(store.clone().keep_queues_tidy());
        tasks
    }

    /// Also takes up the reviews that other nodes have left, and removes expired updates.
    pub fn start(self: &Arc<Self>) -> JoinSet<()> {
        let mut tasks = self.start_own_reviews();
        tasks.spawn(self.clone().keep_taking_over());
        tasks.spawn(self.clone().keep_forgetting());
        tasks
    }

    async fn keep_taking_over(self: Arc<Self>) {
        loop {
            if let Err(error) = self.service.store.take_over_reviews(&self.queue).await {
                tracing::warn!(%error, "unfinished updates cannot be looked for");
                sleep(AFTER_FAULT).await;
            }
            sleep(LOOK_FOR_ABANDONED_EVERY).await;
        }
    }

    async fn keep_forgetting(self: Arc<Self>) {
        loop {
            if let Err(error) = self.service.store.forget_expired_updates().await {
                tracing::warn!(%error, "expired updates cannot be removed");
            }
            sleep(FORGET_EVERY).await;
        }
    }

    /// After an outage of the database a job is given out again while its first run goes on. The second joins that one.
    async fn run_job(self: &Arc<Self>, job: &ReviewUpdate, history: History) -> Result<()> {
        let this = self.clone();
        let id = job.id.clone();
        let work = async move {
            let outcome = match history.check() {
                Ok(()) => this.review_despite_faults(&id).await,
                Err(given_up) => Err(given_up),
            };
            this.service.store.finish_update(&id, outcome).await
        };
        match self.in_hand.join(job.id.clone(), work).await {
            // This is a panic, which would only come again.
            Err(error) if !error.kind.is_node_fault() => self.service.store.finish_update(&job.id, Err(error)).await,
            outcome => outcome,
        }
    }

    /// Starts again for as long as the store or the workers fail. What was compared meanwhile is in the cache.
    async fn review_despite_faults(&self, id: &str) -> Result<Finished> {
        let mut wait = AFTER_FAULT;
        loop {
            let reviewed = AtomicI64::new(0);
            let outcome = tokio::select! {
                outcome = self.review(id, &reviewed) => outcome,
                error = self.keep_recording_progress(id, &reviewed) => Err(error),
            };
            match outcome {
                Err(error) if error.kind.is_node_fault() => {
                    tracing::warn!(%error, "the review of an update failed, and will start again");
                }
                outcome => return outcome,
            }
            sleep(wait).await;
            wait = MAX_RETRY_WAIT.min(2 * wait);
            // Nothing is downloaded again until it can be stored.
            while self.service.check().await.is_err() {
                sleep(AFTER_FAULT).await;
            }
        }
    }

    /// Ends only when the store fails.
    async fn keep_recording_progress(&self, id: &str, reviewed: &AtomicI64) -> Error {
        let mut recorded = 0;
        loop {
            sleep(REPORT_PROGRESS_EVERY).await;
            let now_reviewed = reviewed.load(Ordering::Relaxed);
            if now_reviewed > recorded {
                if let Err(error) = self.service.store.record_progress(id, now_reviewed).await {
                    return error;
                }
                recorded = now_reviewed;
            }
        }
    }

    /// The lockfiles are read only once it is their turn, so that waiting takes no memory.
    async fn review(&self, id: &str, reviewed: &AtomicI64) -> Result<Finished> {
        let _turn = self.turns.acquire().await;
        let Service { store, lock_reviews, settings, .. } = &*self.service;
        let request = store.update_request(id).await?.ok_or_else(|| Error::not_found("its review has ended"))?;
        let mut upload = lock_reviews.parse(request).await?;
        upload.scope.project = self.projects().get(id).map(|(project, _)| project.clone());
        let mut report =
            lock_reviews.review_upload(upload, true, &|| _ = reviewed.fetch_add(1, Ordering::Relaxed)).await?;
        // A lookup that the store failed can pass for a package that the registry lacks.
        if report.totals.incomplete > 0 {
            store.check_readable().await?;
        }
        // The service may have another address by the time that they are read.
        let base = absolute(settings.public_url.as_ref(), "/");
        report.change_links(|link| {
            if let Some(path) = link.strip_prefix(&base) {
                *link = format!("/{path}");
            }
        });
        if let Some((_, whole)) = self.projects().get_mut(id) {
            *whole = Some(report.clone());
        }
        let is_worth_retrying = report.is_worth_retrying();
        let json = off_thread(move || serde_json::to_string(&report.without_project())).await?;
        let report = json.map_err(|error| Error::internal("the report cannot be stored", error))?;
        Ok(Finished { report, is_worth_retrying })
    }
}
