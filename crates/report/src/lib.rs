//! Comparisons as text. Whatever comes from a package is escaped before a person's terminal can see it.

pub mod api;
pub mod brief;
pub mod effects;
mod elision;
pub mod excerpt;
mod file;
pub mod findings;
mod folded;
pub mod json;
pub mod layout;
pub mod log;
pub mod markdown;
pub mod notes;
mod page;
pub mod patch;
pub mod review;
pub mod review_part;
pub mod sarif;
mod set_aside;
mod shared;
mod source;
pub mod stat;
pub mod style;
pub mod update;
pub mod update_brief;
