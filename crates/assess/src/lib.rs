//! Says what the difference between two releases means: which effects are new, and what deserves attention.
//!
//! It compares the answers of two analyses, and parses nothing itself.

pub mod effects;
pub mod findings;
pub mod manifests;
pub mod source;
pub mod spot;
