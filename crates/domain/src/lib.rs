//! The values that several layers pass between them, each with the rules that keep it valid. There is no I/O here.

pub mod added;
pub mod address;
pub mod answers;
pub mod decisions;
pub mod delivery;
pub mod event;
mod families;
pub mod feed;
pub mod groups;
pub mod impact;
pub mod inbox;
pub mod known;
pub mod lock_report;
pub mod locked_package;
pub mod log;
pub mod lookalike;
pub mod name_pattern;
pub mod outdated;
pub mod package_facts;
pub mod policy;
pub mod receiver;
pub mod schedule;
pub mod typed;
pub mod update;
pub mod watch;
