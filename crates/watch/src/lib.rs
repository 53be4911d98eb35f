//! Watches registries for new releases, reviews them, and tells people.
//!
//! A poll compares a listing with what was known, and commits what it now knows together with a job for the changes.
//! That job reviews each change, and commits its event together with a job for each delivery. Every step may run twice
//! after a crash, and none has a second effect, but for a delivery, which keeps its id.

mod announce;
mod deliver;
pub mod import;
pub mod lookup;
mod messages;
mod pace;
mod poll;
mod retention;
pub mod sender;
pub mod watcher;
mod workers;
