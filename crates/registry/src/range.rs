//! Version ranges, resolved as npm and pip resolve them.

use pep440_rs::{Operator, VersionSpecifier, VersionSpecifiers};
use shipdiff_model::Range;

use crate::{Package, Release};

impl Package {
    /// The release that the installer would take for a range, whatever the version of Node or Python.
    pub(crate) fn best_in_range(&self, text: &str) -> Option<&Release> {
        match Range::parse(self.id.ecosystem, text)? {
            Range::Npm(range) => self.as_npm_picks(&range, text.trim() == "*"),
            Range::Python(specifiers) => self.as_pip_picks(&specifiers),
        }
    }

    /// A range's lower bound need not be a release: `^5.0.0` may start with 5.0.2.
    pub(crate) fn lowest_in_range(&self, text: &str) -> Option<&Release> {
        let range = Range::parse(self.id.ecosystem, text)?;
        let is_allowed = |release: &&Release| match &range {
            Range::Npm(range) => nodejs_semver::Version::parse(&release.version).is_ok_and(|it| range.satisfies(&it)),
            Range::Python(specifiers) => release.version.parse().is_ok_and(|it| specifiers.contains(&it)),
        };
        self.highest_first().filter(is_allowed).last()
    }

    fn highest_first(&self) -> impl Iterator<Item = &Release> {
        self.releases.iter().rev().filter(|release| !release.artifacts.is_empty())
    }

    /// npm prefers `latest` to a higher version, and any version to a deprecated one.
    fn as_npm_picks(&self, range: &nodejs_semver::Range, is_star: bool) -> Option<&Release> {
        let satisfies = |release: &&Release| {
            nodejs_semver::Version::parse(&release.version).is_ok_and(|version| range.satisfies(&version))
        };
        let is_current = |release: &&Release| release.deprecated.is_none();
        let latest = self.tags.get("latest").and_then(|version| self.release(version));
        latest
            .filter(|latest| (is_star || satisfies(latest)) && is_current(latest))
            .or_else(|| self.highest_first().filter(satisfies).find(is_current))
            .or_else(|| self.highest_first().find(satisfies))
    }

    /// pip takes a prerelease only if the range names one or nothing else fits, and a yanked release only for a pin.
    fn as_pip_picks(&self, specifiers: &VersionSpecifiers) -> Option<&Release> {
        let is_pin =
            |specifier: &VersionSpecifier| matches!(specifier.operator(), Operator::Equal | Operator::ExactEqual);
        let asks_for_prerelease = |specifier: &VersionSpecifier| {
            specifier.any_prerelease() && !matches!(specifier.operator(), Operator::NotEqual | Operator::NotEqualStar)
        };
        let mut matching: Vec<_> = self.highest_first().collect();
        matching.retain(|release| release.version.parse().is_ok_and(|version| specifiers.contains(&version)));
        if !specifiers.iter().any(asks_for_prerelease) && matching.iter().any(|release| !release.prerelease) {
            matching.retain(|release| !release.prerelease);
        }
        let available = matching.iter().find(|release| release.yanked().is_none());
        available.or(matching.first().filter(|_| specifiers.iter().any(is_pin))).copied()
    }
}
