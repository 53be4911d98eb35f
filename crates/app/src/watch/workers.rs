//! Runs the scheduler and the job library's workers.

use std::{sync::Arc, time::Duration};

use apalis::prelude::*;
use futures_util::{FutureExt, TryFutureExt, future::BoxFuture};
use shipdiff_registry::PackageId;
use tokio::task::JoinSet;

use super::{Watcher, announce::Announce};
use crate::{
    error::{Error, Result},
    store::{Deliver, Job, Queue},
};

const CONCURRENT_ANNOUNCEMENTS: usize = 16;
/// Far more than any lane takes, so that stalled receivers cannot use them all.
const CONCURRENT_DELIVERIES: usize = 512;
const JOB_POLL: Duration = Duration::from_millis(200);
pub(super) const AFTER_FAULT: Duration = Duration::from_secs(2);
const CHECK_DATABASE_EVERY: Duration = Duration::from_secs(5);
const TIDY_EVERY: Duration = Duration::from_secs(60);

type Handler<J> = for<'a> fn(&'a Watcher, &'a J) -> BoxFuture<'a, Result<()>>;

impl Watcher {
    /// Polls, reviews, delivers and evicts until the set is dropped. Whatever is cut short then is taken up at the next start.
    pub fn start(self: &Arc<Self>) -> JoinSet<()> {
        let mut tasks = self.start_workers();
        tasks.spawn(self.clone().poll_on_schedule());
        let service = self.service.clone();
        tasks.spawn(async move { service.store.keep_within(service.settings.max_cache).await });
        let this = self.clone();
        tasks.spawn(async move {
            loop {
                this.forget_old_events().await;
                if let Err(error) = this.service.store.adopt_older_watches().await {
                    tracing::warn!(%error, "the watches of an older release cannot be taken in");
                }
                tokio::time::sleep(TIDY_EVERY).await;
            }
        });
        tasks
    }

    /// Polls every watch, finishes the jobs that are due, and gives the polls that failed. Retries wait for the next run.
    pub async fn run_once(self: &Arc<Self>) -> Result<Vec<(PackageId, Error)>> {
        let _workers = self.start_workers();
        let failures = self.poll_all().await?;
        while self.service.store.count_due_jobs().await? > 0 {
            tokio::time::sleep(JOB_POLL / 2).await;
        }
        self.forget_old_events().await;
        Ok(failures)
    }

    async fn forget_old_events(&self) {
        if let Err(error) = self.settings.retention.enforce(&self.service.store).await {
            tracing::warn!(%error, "old events and deliveries cannot be removed");
        }
    }

    fn start_workers(self: &Arc<Self>) -> JoinSet<()> {
        let (mut tasks, this) = (JoinSet::new(), self.clone());
        tasks.spawn(self.clone().work::<Announce>(CONCURRENT_ANNOUNCEMENTS, |this, job| this.announce(job).boxed()));
        tasks.spawn(self.clone().work::<Deliver>(CONCURRENT_DELIVERIES, |this, job| this.deliver(job).boxed()));
        tasks.spawn(async move {
            loop {
                this.service
                    .store
                    .forget_done_jobs()
                    .await
                    .unwrap_or_else(|error| tracing::warn!(%error, "done jobs cannot be removed"));
                tokio::time::sleep(TIDY_EVERY).await;
            }
        });
        tasks
    }

    async fn work<J: Job>(self: Arc<Self>, concurrency: usize, handle: Handler<J>) {
        loop {
            let this = self.clone();
            // A handler fails only when the store does. The job is held until that is over, and so is never lost.
            let handler = move |job: J| {
                let this = this.clone();
                let persist = async move {
                    while let Err(error) = handle(&this, &job).await {
                        tracing::warn!(queue = J::QUEUE, %error, "a job failed");
                        tokio::time::sleep(AFTER_FAULT).await;
                    }
                };
                // In a task of its own, so that a panic fails one job and not the worker.
                tokio::spawn(persist)
            };
            // A new name each time: the jobs of a worker that has gone quiet are given to the others.
            let name = format!("{}-{:016x}", J::QUEUE, fastrand::u64(..));
            // The two back ends are of different types, which no short bound covers.
            macro_rules! run {
                ($queue:expr) => {
                    WorkerBuilder::new(name)
                        .backend($queue.poll_with_interval(JOB_POLL))
                        .concurrency(concurrency)
                        .build(handler)
                        .run()
                        .boxed()
                };
            }
            let worker = match self.service.store.queue::<J>() {
                Queue::Sqlite(queue) => run!(queue),
                Queue::Postgres(queue) => run!(queue),
            };
            let cause = tokio::select! {
                stopped = worker => stopped.err().map(|it| it.to_string()),
                lost = self.database_is_lost() => Some(lost.to_string()),
            };
            tracing::warn!(queue = J::QUEUE, error = cause, "a worker stopped, and will start again");
            tokio::time::sleep(AFTER_FAULT).await;
        }
    }

    /// The job library's queries have no time limit, so a worker could wait for ever on a server that has vanished.
    async fn database_is_lost(&self) -> Error {
        loop {
            tokio::time::sleep(CHECK_DATABASE_EVERY).await;
            // One failure may be no more than a busy moment.
            if let Err(error) =
                self.service.store.check_database().or_else(|_| self.service.store.check_database()).await
            {
                return error;
            }
        }
    }
}
