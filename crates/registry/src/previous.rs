//! Places a version that may not be published yet among a package's releases.

use shipdiff_model::Version;

use crate::{Package, Release};

impl Package {
    /// As [`Self::previous`], for a version that need not be listed.
    pub fn release_before(&self, version: &str) -> Option<&Release> {
        let version = Version::parse(self.id.ecosystem, version);
        if !version.is_valid() {
            return None;
        }
        let is_lower = |release: &&Release| Version::parse(self.id.ecosystem, &release.version) < version;
        let mut lower = self.releases.iter().rev().filter(is_lower);
        lower.find(|release| (version.is_prerelease() || !release.prerelease) && !release.artifacts.is_empty())
    }
}
