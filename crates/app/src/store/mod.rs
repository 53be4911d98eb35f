//! What outlives a process: a database of what is known, in SQLite or PostgreSQL, and blobs, in a folder or on S3.
//!
//! Archives are stored by their hash. Everything derived from them is a cache that may be thrown away at any time.

mod archives;
mod attachments;
mod blobs;
mod bulk;
mod conversion;
mod copy;
mod database;
mod deliveries;
mod events;
mod eviction;
mod failure;
mod handle;
mod health;
mod installation;
mod jobs;
mod json;
mod location;
mod migrations;
mod opening;
mod pack;
mod partial_blobs;
mod private_files;
mod query;
mod receiver_rows;
mod receivers;
mod retention;
mod runner;
mod sessions;
mod unfinished_backup;
mod updates;
mod watch_rows;
mod watches;

pub use archives::StoredArchive;
pub use blobs::BlobKey;
pub use copy::Copied;
pub use deliveries::Deliver;
pub use handle::Store;
pub use jobs::Job;
pub use location::{BlobsAt, DatabaseAt, Location};
pub use opening::copy_sqlite_file;
pub use pack::{Loaded, Pack, Records};
pub use private_files::create_private_file;
pub use runner::{AFTER_FAULT, History, JOB_POLL};
pub use unfinished_backup::refuse_unfinished_backup;
pub use updates::{NewUpdate, ReviewQueue, ReviewUpdate, UpdateLimits};
pub use watches::{Imported, Seen};
