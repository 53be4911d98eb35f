//! What outlives a process: a database of what is known, in SQLite or PostgreSQL, and blobs, in a folder or on S3.
//!
//! Archives are stored by their hash. Everything derived from them is a cache that may be thrown away at any time.

mod adoption;
mod archives;
mod attachments;
mod blobs;
mod bulk;
mod copy;
mod database;
mod deliveries;
mod events;
mod eviction;
mod installation;
mod jobs;
mod location;
mod migrations;
mod pack;
mod query;
mod receivers;
mod retention;
mod sessions;
mod updates;
mod watches;

use std::{
    fmt::Display,
    fs::{DirBuilder, File},
    io,
    path::Path,
    time::Duration,
};

pub use archives::StoredArchive;
pub use blobs::{BlobKey, Blobs};
pub use copy::Copied;
pub use database::copy_sqlite_file;
pub use deliveries::Deliver;
pub use jobs::{Job, Queue};
pub use location::{BlobsAt, DatabaseAt, Location};
pub use pack::{Loaded, Pack, Records};
pub use updates::{Abandoned, NewUpdate, UpdateLimits};
pub use watches::{Imported, Seen};

use self::{database::Database, query::sql};
use crate::error::{Error, ErrorKind, Result};

/// Longer than either takes to report that it cannot be reached.
const CHECK_WITHIN: Duration = Duration::from_secs(4);

pub struct Store {
    database: Database,
    pub blobs: Blobs,
}

impl Store {
    /// Makes and migrates the database as needed.
    pub async fn open(location: &Location) -> Result<Self> {
        let store = Self { database: Database::open(&location.database).await?, blobs: Blobs::open(&location.blobs)? };
        store.adopt_older_watches().await?;
        Ok(store)
    }

    /// Whether both the database and the blob store answer.
    pub async fn check(&self) -> Result<()> {
        tokio::try_join!(self.check_database(), answers("the blob store", CHECK_WITHIN, self.blobs.check())).map(drop)
    }

    pub async fn check_database(&self) -> Result<()> {
        answers("the database", CHECK_WITHIN, sql("SELECT 1 FROM archives LIMIT 1").exists(&self.database))
            .await
            .map(drop)
    }

    pub async fn close(&self) {
        self.database.close().await;
    }
}

async fn answers<T>(what: &str, within: Duration, check: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(within, check).await.unwrap_or_else(|_| Err(unavailable(what, "it does not answer")))
}

fn unavailable(what: &str, cause: impl Display) -> Error {
    Error::new(ErrorKind::StoreUnavailable, format!("{what} failed: {cause}"))
}

/// It may hold private packages and webhooks' secrets.
fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

pub fn create_private_file(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(true).open(path)
}

fn unusable_folder(folder: &Path, cause: impl Display) -> Error {
    Error::internal(&format!("the data folder {} cannot be used", folder.display()), cause)
        .with_hint("choose another with --data-dir or SHIPDIFF_DATA_DIR")
}

fn to_json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::internal("a record cannot be stored", error))
}

fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| Error::internal("a stored record is invalid", error))
}

/// An enum's variant, stored by its name in JSON.
fn from_word<T: serde::de::DeserializeOwned>(word: &str) -> Result<T> {
    from_json(&format!("\"{word}\""))
}
