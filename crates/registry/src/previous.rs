//! Places a version that may not be published yet among a package's releases.

use shipdiff_archive::Ecosystem;

use crate::{Package, PackageId, Release, rules};

impl PackageId {
    /// Whether this package's ecosystem can read `version`.
    pub fn is_valid_version(&self, version: &str) -> bool {
        is_prerelease(self.ecosystem, version).is_some()
    }
}

impl Package {
    /// As [`Self::previous`], for a version that need not be listed.
    pub fn release_before(&self, version: &str) -> Option<&Release> {
        let allows_prerelease = is_prerelease(self.id.ecosystem, version)?;
        let rules = rules::of(self.id.ecosystem);
        let mut lower = self.releases.iter().rev().filter(|release| rules.compare(&release.version, version).is_lt());
        lower.find(|release| (allows_prerelease || !release.prerelease) && !release.artifacts.is_empty())
    }
}

/// `None` if it is no version.
fn is_prerelease(ecosystem: Ecosystem, version: &str) -> Option<bool> {
    match ecosystem {
        Ecosystem::Npm => nodejs_semver::Version::parse(version).ok().map(|version| version.is_prerelease()),
        Ecosystem::Pypi => version.parse::<pep440_rs::Version>().ok().map(|version| version.any_prerelease()),
    }
}
