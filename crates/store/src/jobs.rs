//! The job queues, which are apalis's. A job is pushed in the transaction of whatever caused it.

use std::{collections::HashMap, time::Duration};

use apalis::prelude::TaskBuilder;
use apalis_postgres::PostgresStorage;
use apalis_sqlite::SqliteStorage;
use serde::{Serialize, de::DeserializeOwned};
use shipdiff_base::{clock, error::Result};
use sqlx::{AssertSqlSafe, migrate::Migrator};

use crate::{
    database::{Dialect, Transaction},
    failure::unavailable,
    handle::Store,
    json::to_json,
    query::{Query, Row, sql},
};

/// How often a worker says that it is alive.
pub(super) const HEARTBEAT: Duration = Duration::from_secs(2);
/// A worker that misses this many is taken for dead.
pub(super) const MISSED_HEARTBEATS: u32 = 3;
/// The library would drop a job silently after this many. Handlers give up long before, and say so.
const MAX_ATTEMPTS: usize = 1000;
/// A done job is kept this many seconds, so that its key still turns away a second one like it.
const KEEP_DONE_FOR: i64 = 600;

pub trait Job: Serialize + DeserializeOwned + Send + Sync + Unpin + 'static {
    /// The name of its queue, or the start of it if each node has its own.
    const QUEUE: &str;

    /// Pushing a job whose key is in its queue already does nothing.
    fn key(&self) -> String;

    fn queue(&self) -> &'static str {
        Self::QUEUE
    }
}

/// A job of any queue, as it is stored.
pub(super) struct StoredJob {
    queue: String,
    key: String,
    json: Vec<u8>,
    /// In seconds since 1970.
    run_at: i64,
}

/// apalis's own `setup` for SQLite would turn `synchronous` off, and would share our table of migrations.
pub(super) fn migrations(dialect: Dialect) -> Migrator {
    match dialect {
        Dialect::Sqlite => {
            let mut migrator = SqliteStorage::migrations();
            migrator.dangerous_set_table_name("_apalis_migrations");
            migrator
        }
        Dialect::Postgres => PostgresStorage::migrations(),
    }
}

/// The parts of apalis's tables that differ, and how PostgreSQL writes them. Its times are then seconds, as SQLite's are.
const ON_POSTGRES: [(&str, &str); 5] = [
    ("{jobs}", "apalis.jobs"),
    ("{workers}", "apalis.workers"),
    ("{run_at}", "extract(epoch FROM run_at)::BIGINT"),
    ("{done_at}", "extract(epoch FROM done_at)::BIGINT"),
    ("{last_seen}", "extract(epoch FROM last_seen)::BIGINT"),
];

fn on_queues(dialect: Dialect, statement: &'static str) -> Query {
    sql(AssertSqlSafe(match dialect {
        Dialect::Sqlite => statement.replace(['{', '}'], ""),
        Dialect::Postgres => ON_POSTGRES.iter().fold(statement.to_owned(), |text, (from, to)| text.replace(from, to)),
    }))
}

pub(super) async fn push<J: Job>(transaction: &mut Transaction, job: &J, wait: Duration) -> Result<()> {
    push_to(transaction, job.queue(), job, wait).await
}

pub(super) async fn push_to(transaction: &mut Transaction, queue: &str, job: &impl Job, wait: Duration) -> Result<()> {
    // Its clock counts whole seconds, and a wait must not be cut short.
    let run_at = if wait.is_zero() { clock::now() } else { clock::after(wait).saturating_add(999) } / 1000;
    let stored = StoredJob { queue: queue.into(), key: job.key(), json: to_json(job)?.into_bytes(), run_at };
    stored.push(transaction).await
}

impl StoredJob {
    pub async fn push(self, transaction: &mut Transaction) -> Result<()> {
        // On PostgreSQL a repeated key would fail the whole transaction.
        let twin =
            on_queues(transaction.dialect(), "SELECT 1 FROM {jobs} WHERE job_type = $1 AND idempotency_key = $2");
        if twin.bind(&self.queue).bind(&self.key).exists(&mut *transaction).await? {
            return Ok(());
        }
        let task = TaskBuilder::new(self.json).idempotency_key(self.key).max_attempts(MAX_ATTEMPTS);
        let tasks = vec![task.run_at_timestamp(self.run_at.unsigned_abs()).build()];
        match transaction {
            Transaction::Sqlite(sqlite, _) => {
                let pushed = apalis_sqlite::queries::push_tasks(&mut **sqlite, &self.queue, &tasks).await;
                pushed.map_err(|cause| unavailable("the database", cause))
            }
            Transaction::Postgres(postgres, _) => {
                let pushed = apalis_postgres::queries::push_tasks(&mut **postgres, &self.queue, tasks).await;
                pushed.map_err(|cause| unavailable("the database", cause))
            }
        }
    }

    pub async fn unfinished(transaction: &mut Transaction) -> Result<Vec<Self>> {
        let read = |row: &Row| {
            let (queue, key) = (row.get("job_type")?, row.get("idempotency_key")?);
            Ok(Self { queue, key, json: row.get("job")?, run_at: row.get("due")? })
        };
        let statement =
            "SELECT job_type, idempotency_key, job, {run_at} AS due FROM {jobs} WHERE status <> 'Done' ORDER BY id";
        on_queues(transaction.dialect(), statement).all(transaction, read).await
    }
}

impl Store {
    pub async fn push<J: Job>(&self, job: &J, wait: Duration) -> Result<()> {
        let mut transaction = self.database.begin().await?;
        push(&mut transaction, job, wait).await?;
        transaction.commit().await
    }

    /// For each queue that has any, how many of its jobs are being done or could be now.
    pub async fn count_due_jobs(&self) -> Result<HashMap<String, i64>> {
        let statement = "SELECT job_type, count(*) AS due FROM {jobs}
            WHERE status IN ('Queued', 'Running') OR (status = 'Pending' AND {run_at} <= $1) GROUP BY job_type";
        let query = on_queues(self.database.dialect(), statement).bind(clock::now() / 1000);
        let counts = query.all(&self.database, |row| Ok((row.text("job_type")?, row.get("due")?))).await?;
        Ok(counts.into_iter().collect())
    }

    /// Moves to `heir` the jobs of each queue whose name starts with `family` and whose workers have all gone quiet.
    pub(super) async fn take_over_jobs(&self, family: &str, heir: &str) -> Result<()> {
        // A job that is only just due may be waiting for its worker to start.
        let statement = "UPDATE {jobs} AS left_job
            SET job_type = $1, status = 'Pending', lock_by = NULL, lock_at = NULL,
                attempts = attempts + CASE WHEN status IN ('Queued', 'Running') THEN 1 ELSE 0 END
            WHERE status IN ('Pending', 'Queued', 'Running', 'Failed') AND job_type LIKE $2 AND job_type <> $1
            AND {run_at} < $3
            AND NOT EXISTS (SELECT 1 FROM {workers} WHERE worker_type = left_job.job_type AND {last_seen} >= $3)";
        let quiet_since = clock::now() / 1000 - (HEARTBEAT * MISSED_HEARTBEATS).as_secs() as i64;
        let query = on_queues(self.database.dialect(), statement).bind(heir).bind(format!("{family}%"));
        query.bind(quiet_since).run(&self.database).await.map(drop)
    }

    pub(super) async fn forget_done_jobs(&self) -> Result<()> {
        let jobs = "DELETE FROM {jobs} WHERE status = 'Done' AND {done_at} < $1";
        let workers = "DELETE FROM {workers}
            WHERE {last_seen} < $1 AND id NOT IN (SELECT lock_by FROM {jobs} WHERE lock_by IS NOT NULL)";
        for (statement, age) in [(jobs, KEEP_DONE_FOR), (workers, 86_400)] {
            on_queues(self.database.dialect(), statement).bind(clock::now() / 1000 - age).run(&self.database).await?;
        }
        Ok(())
    }
}
