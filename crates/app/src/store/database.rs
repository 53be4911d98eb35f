//! The two databases: opening, migrating and transactions.

use std::{path::Path, time::Duration};

use futures_util::FutureExt;
use sqlx::{
    ConnectOptions, Connection, PgPool, PgTransaction, SqlitePool, SqliteTransaction,
    postgres::{PgConnectOptions, PgPoolOptions},
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous},
};
use tokio::sync::{Mutex, MutexGuard};

use super::{
    DatabaseAt, create_private_file, create_private_folder, jobs, migrations, query::in_time, sql, unusable_folder,
};
use crate::error::{Error, Result};

const CONNECTIONS: u32 = 8;
/// How long PostgreSQL may take to give a connection that works.
const REACH_WITHIN: Duration = Duration::from_secs(3);
const CONNECT_AT_START_WITHIN: Duration = Duration::from_secs(15);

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

impl Database {
    /// Makes and migrates it as needed. Any number of processes may do that at once.
    pub async fn open(at: &DatabaseAt) -> Result<Self> {
        match at {
            DatabaseAt::Sqlite(file) => {
                let folder = file.parent().unwrap_or(file);
                open_sqlite(file, folder).await.map(Self::Sqlite).map_err(|cause| unusable_folder(folder, cause))
            }
            DatabaseAt::Postgres(options) => open_postgres(options).await.map(Self::Postgres).map_err(|cause| {
                Error::internal(
                    &format!("the database at {}:{} cannot be used", options.get_host(), options.get_port()),
                    cause,
                )
                .with_hint("check --database-url or SHIPDIFF_DATABASE_URL")
            }),
        }
    }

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
                let mut transaction = Transaction::Postgres(in_time(pool.begin()).await?, turn);
                sql("SELECT pg_advisory_xact_lock(hashtext('shipdiff'))").run(&mut transaction).await?;
                Ok(transaction)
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
        match self.dialect() {
            Dialect::Sqlite => Ok(()),
            Dialect::Postgres => sql("SET LOCAL idle_in_transaction_session_timeout = 0").run(self).await.map(drop),
        }
    }

    pub async fn commit(self) -> Result<()> {
        match self {
            Self::Sqlite(transaction, _turn) => in_time(transaction.commit()).await,
            Self::Postgres(transaction, _turn) => in_time(transaction.commit()).await,
        }
    }
}

type Cause = Box<dyn std::error::Error + Send + Sync>;

async fn open_sqlite(file: &Path, folder: &Path) -> Result<SqlitePool, Cause> {
    create_private_folder(folder)?;
    // SQLite's migrator takes no lock of its own, as PostgreSQL's does.
    let lock = std::fs::File::create(folder.join("migrate.lock"))?;
    lock.lock()?;
    if !file.exists() {
        create_private_file(file)?;
    }
    let options = SqliteConnectOptions::new()
        .filename(file)
        .create_if_missing(true)
        .journal_mode(SqliteJournalMode::Wal)
        .synchronous(SqliteSynchronous::Full)
        .busy_timeout(Duration::from_secs(20));
    let pool = SqlitePoolOptions::new().max_connections(CONNECTIONS).connect_with(options).await?;
    let mut connection = pool.acquire().await?;
    for migrator in [sqlx::migrate!("migrations/sqlite"), jobs::migrations(Dialect::Sqlite)] {
        migrations::apply(migrator, &mut *connection).await?;
    }
    Ok(pool)
}

async fn open_postgres(options: &PgConnectOptions) -> Result<PgPool, Cause> {
    // PgBouncer refuses a connection that sets this, and no float is stored.
    let options = options.clone().extra_float_digits(None);
    // A pool would hide why it cannot connect.
    let connecting = tokio::time::timeout(CONNECT_AT_START_WITHIN, options.connect());
    let mut connection = connecting.await.map_err(|_| "it does not answer")??;
    for migrator in [sqlx::migrate!("migrations/postgres"), jobs::migrations(Dialect::Postgres)] {
        migrations::apply(migrator, &mut connection).await?;
    }
    connection.close().await?;
    let pool = PgPoolOptions::new().max_connections(2 * CONNECTIONS).acquire_timeout(REACH_WITHIN);
    // A node that freezes or loses its network must not keep its locks, on jobs either.
    let limit = "SET idle_in_transaction_session_timeout = '10s'";
    let pool = pool.after_connect(move |it, _| async move { sqlx::query(limit).execute(it).await.map(drop) }.boxed());
    Ok(pool.connect_lazy_with(options))
}

/// Copies a SQLite database as it is at one moment, without writing to it or beside it.
pub async fn copy_sqlite_file(from: &Path, to: &Path) -> Result<()> {
    let copy = async {
        // Reading one that has a log needs its index. One without a log is not in use, and may be on a read-only disk.
        let has_log = from.with_extension("db-wal").exists();
        let mut source =
            SqliteConnectOptions::new().filename(from).read_only(true).immutable(!has_log).connect().await?;
        sqlx::query("SELECT 1 FROM archives LIMIT 1").execute(&mut source).await?;
        sqlx::query("VACUUM INTO $1").bind(to.to_string_lossy()).execute(&mut source).await?;
        source.close().await
    };
    copy.await.map_err(|cause| {
        Error::bad_request(format!("{} cannot be read as shipdiff's database: {cause}", from.display()))
    })
}
