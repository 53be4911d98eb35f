//! Watches registries for new releases, reviews them, and tells people.
//!
//! A poll compares a listing with what was known, and commits what it now knows together with a job for the changes.
//! That job reviews each change, and commits its event together with a job for each delivery. Every step may run twice
//! after a crash, and none has a second effect, but for a delivery, which keeps its id.

mod announce;
mod deliver;
mod import;
mod lookup;
mod messages;
mod pace;
mod poll;
mod retention;
mod sender;
mod watcher;
mod workers;

pub use self::{
    import::packages_in,
    lookup::import_checked,
    sender::{Sender, TestResult},
    watcher::{WatchSettings, Watcher},
};
