//! What changed between two manifests.

pub(crate) mod changes;
pub(crate) mod targets;

pub use self::{
    changes::ManifestChange,
    targets::{MissingTarget, newly_missing_targets},
};
