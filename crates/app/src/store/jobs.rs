//! The job queues, which are apalis's. A job is pushed in the transaction of whatever caused it.

use std::time::Duration;

use apalis::prelude::TaskBuilder;
use apalis_sqlite::{Config, SqliteStorage, queries::push_tasks};
use serde::{Serialize, de::DeserializeOwned};
use sqlx::{SqliteConnection, SqlitePool};

use super::{Store, to_json, unavailable};
use crate::{clock, error::Result};

/// A worker that misses three of these is taken for dead.
const HEARTBEAT: Duration = Duration::from_secs(2);
/// Each crash costs the jobs in hand one attempt.
const MOST_ATTEMPTS: usize = 1000;

pub trait Job: Serialize + DeserializeOwned + Send + Sync + Unpin + 'static {
    const QUEUE: &str;

    /// Pushing a job whose key is in its queue already does nothing.
    fn key(&self) -> String;
}

/// apalis's own `setup` would turn `synchronous` off, and would share our table of migrations.
pub(super) async fn migrate(database: &SqlitePool) -> Result<(), sqlx::migrate::MigrateError> {
    let mut migrator = SqliteStorage::migrations();
    migrator.dangerous_set_table_name("_apalis_migrations");
    migrator.run(database).await
}

pub(super) async fn push<J: Job>(connection: &mut SqliteConnection, job: &J, wait: Duration) -> Result<()> {
    let task = TaskBuilder::new(to_json(job)?.into_bytes()).idempotency_key(job.key()).max_attempts(MOST_ATTEMPTS);
    // Its clock counts whole seconds, and a wait must not be cut short.
    let task =
        if wait.is_zero() { task } else { task.run_at_timestamp(clock::after(wait).unsigned_abs().div_ceil(1000)) };
    push_tasks(connection, J::QUEUE, &[task.build()]).await.map_err(|error| unavailable("the job queue", error))
}

impl Store {
    pub fn queue<J: Job>(&self) -> SqliteStorage<J> {
        let config = Config::default().queue(J::QUEUE).heartbeat_interval(HEARTBEAT).missed_heartbeats(3);
        SqliteStorage::new(&self.database).with_config(config)
    }

    pub async fn push<J: Job>(&self, job: &J, wait: Duration) -> Result<()> {
        push(&mut *self.database.acquire().await?, job, wait).await
    }

    pub async fn has_due_jobs(&self) -> Result<bool> {
        let query = sqlx::query(
            "SELECT 1 FROM Jobs WHERE status IN ('Queued', 'Running') OR (status = 'Pending' AND run_at <= $1) LIMIT 1",
        );
        Ok(query.bind(clock::now() / 1000).fetch_optional(&self.database).await?.is_some())
    }

    pub async fn forget_done_jobs(&self) -> Result<()> {
        let long_ago = clock::now() / 1000 - 600;
        sqlx::query("DELETE FROM Jobs WHERE status = 'Done' AND done_at < $1")
            .bind(long_ago)
            .execute(&self.database)
            .await?;
        let workers = "DELETE FROM Workers WHERE last_seen < $1 AND id NOT IN (SELECT lock_by FROM Jobs WHERE lock_by IS NOT NULL)";
        sqlx::query(workers).bind(long_ago - 86_400).execute(&self.database).await?;
        Ok(())
    }
}
