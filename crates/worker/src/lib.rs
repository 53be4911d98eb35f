//! The one process boundary. Whatever unpacks or analyses a package runs in a child process of this binary, which is
//! given whole archives and answers with the finished result.
//!
//! A package can therefore end nothing but its own worker, and a worker's memory can be measured and capped.

pub mod attempts;
pub mod child;
pub mod job;
mod memory;
pub mod messages;
mod notes;
pub mod pool;
pub mod process;
mod room;
pub mod solo;
mod tasks;
mod watchdog;
