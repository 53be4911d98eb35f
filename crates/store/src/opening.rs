//! Connects to the stores, and brings the database up to date. Any number of processes may do that at once.

use std::{fs::File, io, path::Path, time::Duration};

use futures_util::FutureExt;
use shipdiff_base::error::{Error, Result};
use sqlx::{
    ConnectOptions, Connection, PgPool, SqlitePool,
    migrate::{Migrate, MigrateError},
    postgres::{PgConnectOptions, PgPoolOptions},
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous},
};

use crate::{
    blobs::Blobs,
    conversion,
    database::{Database, Dialect},
    failure::unusable_folder,
    handle::Store,
    jobs,
    location::{DatabaseAt, Location},
    migrations,
    private_files::{create_private_file, create_private_folder},
    unfinished_backup::refuse_unfinished_backup,
};

const CONNECTIONS: u32 = 8;
/// How long PostgreSQL may take to give a connection that works.
const REACH_WITHIN: Duration = Duration::from_secs(3);
const CONNECT_AT_START_WITHIN: Duration = Duration::from_secs(15);

#[derive(Debug, thiserror::Error)]
enum OpenError {
    #[error(transparent)]
    File(#[from] io::Error),
    #[error(transparent)]
    Connection(#[from] sqlx::Error),
    #[error("it does not answer")]
    NoAnswer,
    #[error(transparent)]
    Migration(#[from] MigrateError),
    #[error("what an older release stored cannot be converted: {0}")]
    Conversion(Error),
}

impl Store {
    /// Makes and migrates the database as needed.
    pub async fn open(location: &Location) -> Result<Self> {
        if let DatabaseAt::Sqlite(file) = &location.database {
            refuse_unfinished_backup(folder_of(file))?;
        }
        Self::open_even_if_unfinished(location).await
    }

    pub(super) async fn open_even_if_unfinished(location: &Location) -> Result<Self> {
        let database = match &location.database {
            DatabaseAt::Sqlite(file) => {
                let pool = open_sqlite(file).await.map_err(|cause| unusable_folder(folder_of(file), cause))?;
                Database::Sqlite(pool)
            }
            DatabaseAt::Postgres(options) => {
                let pool = open_postgres(options).await.map_err(|cause| unusable_server(options, cause))?;
                Database::Postgres(pool)
            }
        };
        Ok(Self { database, blobs: Blobs::open(&location.blobs)?, last_probe: None.into() })
    }
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

fn unusable_server(options: &PgConnectOptions, cause: OpenError) -> Error {
    let what = format!("the database at {}:{} cannot be used", options.get_host(), options.get_port());
    Error::internal(&what, cause).with_hint("check --database-url or SHIPDIFF_DATABASE_URL")
}

async fn open_sqlite(file: &Path) -> Result<SqlitePool, OpenError> {
    create_private_folder(folder_of(file))?;
    // SQLite's migrator takes no lock of its own, as PostgreSQL's does.
    let lock = File::create(folder_of(file).join("migrate.lock"))?;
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
    let pool = SqlitePoolOptions::new().max_connections(CONNECTIONS).connect_with(options.clone()).await?;
    let connect_again = || Database::Sqlite(SqlitePool::connect_lazy_with(options));
    migrate(Dialect::Sqlite, &mut *pool.acquire().await?, connect_again).await?;
    Ok(pool)
}

async fn open_postgres(options: &PgConnectOptions) -> Result<PgPool, OpenError> {
    // PgBouncer refuses a connection that sets this, and no float is stored.
    let options = options.clone().extra_float_digits(None);
    // A pool would hide why it cannot connect.
    let connecting = tokio::time::timeout(CONNECT_AT_START_WITHIN, options.connect());
    let mut connection = connecting.await.map_err(|_| OpenError::NoAnswer)??;
    let connect_again = || Database::Postgres(PgPool::connect_lazy_with(options.clone()));
    migrate(Dialect::Postgres, &mut connection, connect_again).await?;
    connection.close().await?;
    let pool = PgPoolOptions::new().max_connections(2 * CONNECTIONS).acquire_timeout(REACH_WITHIN);
    // A node that freezes or loses its network must not keep its locks, on jobs either.
    let limit = "SET idle_in_transaction_session_timeout = '10s'";
    let pool = pool.after_connect(move |connection, _| {
        async move { sqlx::query(limit).execute(connection).await.map(drop) }.boxed()
    });
    Ok(pool.connect_lazy_with(options))
}

/// The conversion gets connections of its own, since one that outlived it would remember tables of the old shape.
async fn migrate(
    dialect: Dialect,
    connection: &mut impl Migrate,
    connect_again: impl FnOnce() -> Database,
) -> Result<(), OpenError> {
    connection.lock().await?;
    let before_conversion = conversion::schema_version(dialect);
    let found_version = migrations::apply(migrations::ours(dialect), connection, Some(before_conversion)).await?;
    migrations::apply(jobs::migrations(dialect), connection, None).await?;
    if found_version.is_some_and(|version| version <= before_conversion) {
        let database = connect_again();
        let converted = conversion::convert(&database).await;
        database.close().await;
        converted.map_err(OpenError::Conversion)?;
    }
    migrations::apply(migrations::ours(dialect), connection, None).await?;
    Ok(connection.unlock().await?)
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
