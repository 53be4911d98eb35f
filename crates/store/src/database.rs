//! The two databases, and their transactions.

use std::time::Duration;

use futures_util::FutureExt;
use shipdiff_base::error::Result;
use sqlx::{PgPool, PgTransaction, SqlitePool, SqliteTransaction};
use tokio::sync::{Mutex, MutexGuard};

use crate::failure::{database_failed, unavailable};

/// A server that has vanished without a word would otherwise be waited for for ever.
const MAX_WAIT: Duration = Duration::from_secs(25);

pub(super) enum Database {
    Sqlite(SqlitePool),
    Postgres(PgPool),
}

pub(super) enum Transaction {
    Sqlite(SqliteTransaction<'static>, Turn),
    Postgres(PgTransaction<'static>, Turn),
}

/// A process's writers queue here, not at the database. There they would use up its connections while they wait, and if
/// the process froze, each of them would hold up every other node in turn.
static WRITER: Mutex<()> = Mutex::const_new(());

type Turn = Option<MutexGuard<'static, ()>>;

/// For the few statements that the two write differently.
#[derive(Clone, Copy)]
pub(super) enum Dialect {
    Sqlite,
    Postgres,
}

impl Dialect {
    /// What a `SELECT` ends with to pass over the rows that another node is claiming.
    pub fn skip_locked(self) -> &'static str {
        match self {
            Self::Sqlite => "",
            Self::Postgres => "FOR UPDATE SKIP LOCKED",
        }
    }
}

impl Database {
    pub fn dialect(&self) -> Dialect {
        match self {
            Self::Sqlite(_) => Dialect::Sqlite,
            Self::Postgres(_) => Dialect::Postgres,
        }
    }

    /// Starts a transaction that is the only one writing. What it reads therefore stays true until it commits, and ids
    /// rise in the order of commits, so that a reader who pages by id skips nothing.
    pub async fn begin(&self) -> Result<Transaction> {
        let turn = Some(in_time(WRITER.lock().map(Ok)).await?);
        match self {
            // Taking the lock midway can fail however long one is ready to wait.
            Self::Sqlite(pool) => Ok(Transaction::Sqlite(in_time(pool.begin_with("BEGIN IMMEDIATE")).await?, turn)),
            Self::Postgres(pool) => {
                let mut transaction = in_time(pool.begin()).await?;
                let lock = sqlx::query("SELECT pg_advisory_xact_lock(hashtext('shipdiff'))");
                in_time(lock.execute(&mut *transaction)).await?;
                Ok(Transaction::Postgres(transaction, turn))
            }
        }
    }

    /// Starts a transaction that reads the database as it is now, and holds up no writer.
    pub async fn snapshot(&self) -> Result<Transaction> {
        const SNAPSHOT: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
        match self {
            Self::Sqlite(pool) => Ok(Transaction::Sqlite(in_time(pool.begin()).await?, None)),
            Self::Postgres(pool) => Ok(Transaction::Postgres(in_time(pool.begin_with(SNAPSHOT)).await?, None)),
        }
    }

    /// SQLite then moves its log into the database's own file.
    pub async fn close(&self) {
        match self {
            Self::Sqlite(pool) => pool.close().await,
            Self::Postgres(pool) => pool.close().await,
        }
    }
}

impl Transaction {
    pub fn dialect(&self) -> Dialect {
        match self {
            Self::Sqlite(..) => Dialect::Sqlite,
            Self::Postgres(..) => Dialect::Postgres,
        }
    }

    /// Lets it stay open while other things are done, for however long.
    pub async fn allow_pauses(&mut self) -> Result<()> {
        if let Self::Postgres(transaction, _) = self {
            let no_limit = sqlx::query("SET LOCAL idle_in_transaction_session_timeout = 0");
            in_time(no_limit.execute(&mut **transaction)).await?;
        }
        Ok(())
    }

    pub async fn commit(self) -> Result<()> {
        match self {
            Self::Sqlite(transaction, _turn) => in_time(transaction.commit()).await,
            Self::Postgres(transaction, _turn) => in_time(transaction.commit()).await,
        }
    }
}

pub(super) async fn in_time<T>(work: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
    let silent = |_| unavailable("the database", format!("it did not answer within {} s", MAX_WAIT.as_secs()));
    tokio::time::timeout(MAX_WAIT, work).await.map_err(silent)?.map_err(database_failed)
}
