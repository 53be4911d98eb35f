//! Runs the scheduler and the jobs of watches.

use std::{sync::Arc, time::Duration};

use futures_util::FutureExt;
use shipdiff_archive::Ecosystem;
use shipdiff_base::error::Result;
use shipdiff_domain::feed::needs_feed;
use shipdiff_store::{deliveries::Deliver, jobs::Job, runner::JOB_POLL};
use tokio::task::JoinSet;

use crate::{
    announce::{Announce, FOLLOWED_QUEUE},
    watcher::Watcher,
};

const CONCURRENT_ANNOUNCEMENTS: usize = 16;
/// Fewer than the service downloads at once, so that a watch of a name always finds a place there.
const CONCURRENT_FOLLOWED: usize = 6;

/// Far more than any lane takes, so that stalled receivers cannot use them all.
const CONCURRENT_DELIVERIES: usize = 512;
const TIDY_EVERY: Duration = Duration::from_secs(60);

impl Watcher {
    /// Polls, reviews, delivers and evicts until the set is dropped. Whatever is cut short then is taken up at the next start.
    pub fn start(self: &Arc<Self>) -> JoinSet<()> {
        let mut tasks = self.start_workers();
        tasks.spawn(self.clone().poll_on_schedule());
        tasks.spawn(self.clone().follow_hints());
        for feed in &self.feeds {
            tasks.spawn(self.clone().read_on_schedule(feed.ecosystem));
        }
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
    pub async fn run_once(self: &Arc<Self>) -> Result<Vec<String>> {
        let _workers = self.start_workers();
        let mut failures = Vec::new();
        for ecosystem in Ecosystem::ALL {
            let patterns = self.service.store.patterns().await?;
            let has_pattern = patterns.iter().any(|watch| watch.package.ecosystem == ecosystem && !watch.paused);
            match self.feed(ecosystem) {
                Some(feed) => failures.extend(
                    self.read_to_end(feed).await.err().map(|error| format!("{}'s feed: {error}", ecosystem.title())),
                ),
                None if has_pattern => failures.push(needs_feed(ecosystem)),
                None => {}
            }
        }
        let polls = self.poll_all().await?.into_iter().chain(self.follow_all().await?);
        failures.extend(polls.map(|(package, error)| format!("{}: {error}", package.name)));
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
        for (queue, width) in [(Announce::QUEUE, CONCURRENT_ANNOUNCEMENTS), (FOLLOWED_QUEUE, CONCURRENT_FOLLOWED)] {
            tasks.spawn(
                store.clone().run_jobs(queue.into(), width, self.clone(), |this, job, history| {
                    this.announce(job, history).boxed()
                }),
            );
        }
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
        Ok([Announce::QUEUE, FOLLOWED_QUEUE, Deliver::QUEUE].iter().any(|queue| due.contains_key(*queue)))
    }
}
