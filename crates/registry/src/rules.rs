//! What differs between ecosystems in ordering and choosing releases.

use shipdiff_archive::Ecosystem;

use crate::{Artifact, npm, pypi};

pub(crate) trait Rules: Sync {
    /// Whether two spellings mean one version.
    fn is_same_version(&self, a: &str, b: &str) -> bool;

    fn compare(&self, a: &str, b: &str) -> std::cmp::Ordering;

    /// Whether publishers set tags. Elsewhere `latest` is only worked out from the versions.
    fn has_tags(&self) -> bool;

    /// Splits off the part of a version that picks one of the release's files.
    fn split_pick<'a>(&self, version: &'a str) -> (&'a str, Option<&'a str>) {
        (version, None)
    }

    /// The two files that are most alike, out of candidates for each side. `from` may be empty; `to` is not.
    fn closest<'a>(&self, from: &[&'a Artifact], to: &[&'a Artifact]) -> (Option<&'a Artifact>, &'a Artifact) {
        (from.first().copied(), to[0])
    }
}

pub(crate) fn of(ecosystem: Ecosystem) -> &'static dyn Rules {
    match ecosystem {
        Ecosystem::Npm => &npm::Versioning,
        Ecosystem::Pypi => &pypi::Versioning,
    }
}
