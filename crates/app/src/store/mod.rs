//! What outlives a process: a SQLite database of what is known, and a folder of blobs.
//!
//! Archives are stored by their hash. Everything derived from them is a cache that may be thrown away at any time.

mod archives;
mod blobs;
mod events;
mod jobs;
mod pack;
mod watches;

use std::{fs::DirBuilder, path::Path, time::Duration};

pub use archives::StoredArchive;
pub use blobs::{BlobKey, Blobs};
pub use jobs::Job;
pub use pack::Pack;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePool, SqlitePoolOptions, SqliteSynchronous};
pub use watches::{Imported, Seen};

use crate::error::{Error, ErrorKind, Result};

pub struct Store {
    database: SqlitePool,
    pub blobs: Blobs,
}

impl Store {
    /// Opens the data folder, making it and migrating its database as needed.
    pub async fn open(folder: &Path) -> Result<Self> {
        let unusable = |cause: &dyn std::fmt::Display| {
            Error::internal(&format!("the data folder {} cannot be used", folder.display()), cause)
                .with_hint("choose another with --data-dir or SHIPDIFF_DATA_DIR")
        };
        let mut builder = DirBuilder::new();
        // It may hold private packages.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(folder.join("blobs")).map_err(|error| unusable(&error))?;

        // SQLite's migrator takes no lock of its own, and two commands may well start together.
        let lock = std::fs::File::create(folder.join("migrate.lock")).and_then(|file| file.lock().map(|()| file));
        let _lock = lock.map_err(|error| unusable(&error))?;
        let options = SqliteConnectOptions::new()
            .filename(folder.join("shipdiff.db"))
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .busy_timeout(Duration::from_secs(20));
        let database = SqlitePoolOptions::new()
            .max_connections(8)
            .connect_with(options)
            .await
            .map_err(|error| unusable(&error))?;
        sqlx::migrate!("migrations/sqlite").run(&database).await.map_err(|error| unusable(&error))?;
        jobs::migrate(&database).await.map_err(|error| unusable(&error))?;
        Ok(Self { database, blobs: Blobs::in_folder(&folder.join("blobs")).map_err(|error| unusable(&error))? })
    }

    /// Takes the write lock at once. Taking it midway can fail however long one is ready to wait.
    async fn begin(&self) -> Result<sqlx::SqliteTransaction<'static>> {
        Ok(self.database.begin_with("BEGIN IMMEDIATE").await?)
    }

    pub async fn check(&self) -> Result<()> {
        sqlx::query("SELECT 1 FROM archives LIMIT 1").fetch_optional(&self.database).await?;
        Ok(())
    }
}

fn unavailable(what: &str, cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unavailable(Duration::from_secs(5)), format!("{what} failed: {cause}"))
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        unavailable("the database", error)
    }
}

fn to_json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::internal("a record cannot be stored", error))
}

fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| Error::internal("a stored record is invalid", error))
}
