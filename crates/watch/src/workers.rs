//! Runs the scheduler and the jobs of watches.

use std::{sync::Arc, time::Duration};

use futures_util::FutureExt;
use shipdiff_base::error::{Error, Result};
use shipdiff_registry::PackageId;
use shipdiff_store::{deliveries::Deliver, jobs::Job, runner::JOB_POLL};
use tokio::task::JoinSet;

use crate::{announce::Announce, watcher::Watcher};

const CONCURRENT_ANNOUNCEMENTS: usize = 16;
/// Far more than any lane takes, so that stalled receivers cannot use them all.
const CONCURRENT_DELIVERIES: usize = 512;
const TIDY_EVERY: Duration = Duration::from_secs(60);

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
                tokio::time::sleep(TIDY_EVERY).await;
            }
        });
        tasks
    }

    /// Polls every watch, finishes the jobs that are due, and gives the polls that failed. Retries wait for the next run.
    pub async fn run_once(self: &Arc<Self>) -> Result<Vec<(PackageId, Error)>> {
        let _workers = self.start_workers();
        let failures = self.poll_all().await?;
        while self.has_due_jobs().await? {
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
        let store = &self.service.store;
        let mut tasks = JoinSet::new();
        tasks.spawn(store.clone().run_jobs(
            Announce::QUEUE.into(),
            CONCURRENT_ANNOUNCEMENTS,
            self.clone(),
            |this, job, history| this.announce(job, history).boxed(),
        ));
        // A delivery reads no package, so it is never what ends its node.
        tasks.spawn(store.clone().run_jobs(
            Deliver::QUEUE.into(),
            CONCURRENT_DELIVERIES,
            self.clone(),
            |this, job, _| this.deliver(job).boxed(),
        ));
        tasks.spawn(store.clone().keep_queues_tidy());
        tasks
    }

    /// The reviews of updates do not count, since only a node that serves does those.
    async fn has_due_jobs(&self) -> Result<bool> {
        let due = self.service.store.count_due_jobs().await?;
        Ok(due.contains_key(Announce::QUEUE) || due.contains_key(Deliver::QUEUE))
    }
}
