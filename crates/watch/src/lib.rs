//! Watches registries for new releases, reviews them, and tells people.
//!
//! A watch of one name is polled on its schedule. A feed says which other names to poll, and hurries the watched ones.
//!
//! A poll compares a listing with what was known, and commits what it now knows together with a job for the changes.
//! That job reviews each change, and commits its event together with a job for each delivery. Every step may run twice
//! after a crash, and none has a second effect, but for a delivery, which keeps its id.

mod announce;
mod deliver;
pub mod feeds;
mod follow;
pub mod import;
mod interest;
mod look;
pub mod lookup;
mod messages;
mod pace;
mod poll;
mod retention;
mod review;
pub mod sender;
mod still_flagged;
pub mod watcher;
mod workers;
