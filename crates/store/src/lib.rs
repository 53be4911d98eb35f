//! What outlives a process: a database of what is known, in SQLite or PostgreSQL, and blobs, in a folder or on S3.
//!
//! Archives are stored by their hash. Everything derived from them is a cache that may be thrown away at any time.

pub mod archives;
mod attachments;
pub mod blobs;
mod bulk;
mod conversion;
pub mod copy;
mod database;
pub mod deliveries;
pub mod events;
mod eviction;
mod failure;
pub mod feeds;
pub mod handle;
mod health;
pub mod hints;
pub mod inbox;
mod installation;
pub mod jobs;
mod json;
pub mod location;
mod migrations;
pub mod opening;
pub mod pack;
mod partial_blobs;
mod pending_reviews;
pub mod private_files;
mod query;
mod receiver_rows;
mod receivers;
mod retention;
pub mod runner;
mod sessions;
pub mod unfinished_backup;
pub mod updates;
mod watch_rows;
pub mod watches;
