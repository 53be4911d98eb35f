//! Versions and ranges, as each ecosystem reads them.

use pep440_rs::VersionSpecifiers;

use crate::Ecosystem;

/// Each comparator is tried on each release, so a range's length is bounded.
const MAX_RANGE_BYTES: usize = 512;

/// A version's place among the others of its ecosystem. Two spellings of one version are equal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    /// What PEP 440 cannot read, by its parts. An index sorts it below all others.
    PythonLegacy(Vec<Result<u64, String>>, String),
    Python(pep440_rs::Version),
    Npm(nodejs_semver::Version),
    NpmInvalid(String),
}

impl Version {
    pub fn parse(ecosystem: Ecosystem, text: &str) -> Self {
        match ecosystem {
            Ecosystem::Npm => match nodejs_semver::Version::parse(text) {
                Ok(version) => Self::Npm(version),
                Err(_) => Self::NpmInvalid(text.to_owned()),
            },
            Ecosystem::Pypi => match text.parse() {
                Ok(version) => Self::Python(version),
                Err(_) => {
                    let parts = text.split(['.', '-', '_']).map(|part| part.parse().map_err(|_| part.to_owned()));
                    Self::PythonLegacy(parts.collect(), text.to_owned())
                }
            },
        }
    }

    pub fn is_valid(&self) -> bool {
        matches!(self, Self::Npm(_) | Self::Python(_))
    }

    pub fn is_prerelease(&self) -> bool {
        match self {
            Self::Npm(version) => version.is_prerelease(),
            Self::Python(version) => version.any_prerelease(),
            Self::NpmInvalid(_) | Self::PythonLegacy(..) => false,
        }
    }
}

/// What allows several versions, such as `^18` or `>=3,<4`.
pub enum Range {
    Npm(nodejs_semver::Range),
    Python(VersionSpecifiers),
}

impl Range {
    /// `None` for an exact version, and for what is no range.
    pub fn parse(ecosystem: Ecosystem, text: &str) -> Option<Self> {
        let text = text.trim();
        if text.is_empty() || text.len() > MAX_RANGE_BYTES {
            return None;
        }
        match ecosystem {
            Ecosystem::Npm if is_exact_npm_version(text) => None,
            Ecosystem::Npm => nodejs_semver::Range::parse(text).ok().map(Self::Npm),
            Ecosystem::Pypi if text == "*" => Some(Self::Python(VersionSpecifiers::empty())),
            // `name==3.*` arrives without its operator.
            Ecosystem::Pypi if text.starts_with(|c: char| c.is_ascii_digit()) && text.contains(['*', ',']) => {
                format!("=={text}").parse().ok().map(Self::Python)
            }
            Ecosystem::Pypi => text.parse().ok().map(Self::Python),
        }
    }

    pub fn contains(&self, version: &Version) -> bool {
        match (self, version) {
            (Self::Npm(range), Version::Npm(version)) => range.satisfies(version),
            (Self::Python(specifiers), Version::Python(version)) => specifiers.contains(version),
            _ => false,
        }
    }
}

fn is_exact_npm_version(text: &str) -> bool {
    !text.contains([' ', '|']) && nodejs_semver::Version::parse(text).is_ok()
}
