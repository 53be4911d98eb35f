//! Runs the jobs of a queue, and goes on after whatever fault.

use std::{sync::Arc, time::Duration};

use apalis::prelude::*;
use apalis_postgres::PostgresStorage;
use apalis_sqlite::SqliteStorage;
use futures_util::{FutureExt, TryFutureExt, future::BoxFuture};
use shipdiff_base::error::{Error, Result};
use tokio::time::sleep;

use crate::{
    database::Database,
    handle::Store,
    jobs::{HEARTBEAT, Job, MISSED_HEARTBEATS},
};

pub const JOB_POLL: Duration = Duration::from_millis(200);
pub const AFTER_FAULT: Duration = Duration::from_secs(2);
const CHECK_DATABASE_EVERY: Duration = Duration::from_secs(5);
const TIDY_EVERY: Duration = Duration::from_secs(60);
/// Restarts and outages interrupt a job too, so a few interruptions prove nothing against it.
const MAX_INTERRUPTIONS: usize = 10;

/// What became of a job's earlier runs.
#[derive(Clone, Copy)]
pub struct History {
    /// How many ended with their node, or in a panic.
    interruptions: usize,
}

impl History {
    /// Fails if the job may be what keeps ending its node. Its handler must then report that, and not do the work.
    pub fn check(self) -> Result<()> {
        if self.interruptions > MAX_INTERRUPTIONS {
            let cause = format!("it was cut short {} times", self.interruptions);
            return Err(Error::internal("the review was given up", cause));
        }
        Ok(())
    }
}

/// Does one job for its owner. If it fails it is called again, so that no job is lost.
type Handler<Owner, J> = for<'a> fn(&'a Arc<Owner>, &'a J, History) -> BoxFuture<'a, Result<()>>;

impl Store {
    /// Works on `queue` until this is dropped. Whatever is cut short then is taken up by the next worker.
    pub async fn run_jobs<Owner: Send + Sync + 'static, J: Job>(
        self: Arc<Self>,
        queue: String,
        concurrency: usize,
        owner: Arc<Owner>,
        handle: Handler<Owner, J>,
    ) {
        loop {
            let worker = self.start_worker(&queue, concurrency, owner.clone(), handle);
            let cause = tokio::select! {
                stopped = worker => stopped.err().map(|error| error.to_string()),
                lost = self.database_is_lost() => Some(lost.to_string()),
            };
            tracing::warn!(queue = J::QUEUE, error = cause, "a worker stopped, and will start again");
            sleep(AFTER_FAULT).await;
        }
    }

    /// Removes the done jobs of every queue, until this is dropped.
    pub async fn keep_queues_tidy(self: Arc<Self>) {
        loop {
            if let Err(error) = self.forget_done_jobs().await {
                tracing::warn!(%error, "done jobs cannot be removed");
            }
            sleep(TIDY_EVERY).await;
        }
    }

    fn start_worker<Owner: Send + Sync + 'static, J: Job>(
        &self,
        queue: &str,
        concurrency: usize,
        owner: Arc<Owner>,
        handle: Handler<Owner, J>,
    ) -> BoxFuture<'static, Result<(), WorkerError>> {
        let handler = move |job: J, attempt: Attempt| {
            // The library's count includes this run.
            let history = History { interruptions: attempt.current().saturating_sub(1) };
            // In a task of its own, so that a panic fails one job and not the worker.
            tokio::spawn(run_until_done(owner.clone(), job, history, handle))
        };
        // A new name each time: the jobs of a worker that has gone quiet are given to the others.
        let name = format!("{}-{:016x}", J::QUEUE, fastrand::u64(..));
        // The two back ends are of different types, which no short bound covers.
        macro_rules! run {
            ($storage:expr, $config:expr) => {{
                let config = $config.queue(queue).heartbeat_interval(HEARTBEAT);
                let storage = $storage.with_config(config.missed_heartbeats(MISSED_HEARTBEATS as usize));
                let worker = WorkerBuilder::new(name).backend(storage.poll_with_interval(JOB_POLL));
                worker.concurrency(concurrency).build(handler).run().boxed()
            }};
        }
        match &self.database {
            Database::Sqlite(pool) => run!(SqliteStorage::<J>::new(pool), apalis_sqlite::Config::default()),
            Database::Postgres(pool) => run!(PostgresStorage::<J>::new(pool), apalis_postgres::Config::default()),
        }
    }

    /// The job library's queries have no time limit, so a worker could wait for ever on a server that has vanished.
    async fn database_is_lost(&self) -> Error {
        loop {
            sleep(CHECK_DATABASE_EVERY).await;
            // One failure may be no more than a busy moment.
            if let Err(error) = self.check_database().or_else(|_| self.check_database()).await {
                return error;
            }
        }
    }
}

async fn run_until_done<Owner, J: Job>(owner: Arc<Owner>, job: J, history: History, handle: Handler<Owner, J>) {
    while let Err(error) = handle(&owner, &job, history).await {
        tracing::warn!(queue = J::QUEUE, %error, "a job failed");
        sleep(AFTER_FAULT).await;
    }
}
