//! Compares two packages that are in memory, and sums that up as the API gives it. There is no I/O here.

pub mod api;
pub mod assessed;
pub mod depth;
pub mod file;
pub mod filter;
pub mod hunks;
pub mod order;
pub mod package;
pub mod pair;
pub mod probe;
pub mod profile;
pub mod side;
mod size;
pub mod source;
pub mod source_report;
pub mod step;
pub mod summary;
