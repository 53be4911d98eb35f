//! A package's name in its ecosystem.

use serde::{Deserialize, Serialize};

use crate::{Ecosystem, Range, Version, npm, python};

/// A package's ecosystem and its valid, normalised name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PackageId {
    pub ecosystem: Ecosystem,
    pub name: String,
    /// The name of the registry in pnpm's settings, if it is not the usual one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub named_registry: Option<Box<str>>,
}

impl PackageId {
    pub fn new(ecosystem: Ecosystem, name: &str) -> Result<Self, InvalidName> {
        let parsed = match ecosystem {
            Ecosystem::Npm => npm::parse_name(name),
            Ecosystem::Pypi => python::parse_name(name),
        };
        match parsed {
            Ok(name) => Ok(Self::unchecked(ecosystem, name)),
            Err(cause) => Err(InvalidName { ecosystem, name: name.to_owned(), cause }),
        }
    }

    /// For what a lockfile names and no registry can have. Such a name must never go into an address.
    pub fn unchecked(ecosystem: Ecosystem, name: String) -> Self {
        Self { ecosystem, name, named_registry: None }
    }

    /// The package of this name in one of pnpm's named registries.
    pub fn in_named_registry(&self, registry: &str) -> Self {
        Self { named_registry: Some(registry.into()), ..self.clone() }
    }

    /// Splits `1.0__sdist` into the version and the file it picks.
    pub fn split_pick<'a>(&self, version: &'a str) -> (&'a str, Option<&'a str>) {
        match (self.ecosystem, version.split_once("__")) {
            (Ecosystem::Pypi, Some((version, pick))) => (version, Some(pick)),
            _ => (version, None),
        }
    }

    /// Whether its publisher sets tags. Elsewhere `latest` is only worked out from the versions.
    pub fn has_tags(&self) -> bool {
        self.ecosystem == Ecosystem::Npm
    }

    /// Whether two spellings mean one version of this package.
    pub fn is_same_version(&self, a: &str, b: &str) -> bool {
        match self.ecosystem {
            _ if a == b => true,
            Ecosystem::Npm => {
                let bare = |version| str::trim_start_matches(version, ['v', '=']).split('+').next();
                bare(a) == bare(b) && self.is_valid_version(a)
            }
            Ecosystem::Pypi => Version::parse(self.ecosystem, a) == Version::parse(self.ecosystem, b),
        }
    }

    /// Whether this package's ecosystem can read `version`.
    pub fn is_valid_version(&self, version: &str) -> bool {
        Version::parse(self.ecosystem, version).is_valid()
    }

    /// Whether `version` is a range, and so may mean another release tomorrow.
    pub fn is_range(&self, version: &str) -> bool {
        Range::parse(self.ecosystem, self.split_pick(version).0).is_some()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{name}` is not a package name on {}: {cause}", ecosystem.title())]
pub struct InvalidName {
    ecosystem: Ecosystem,
    name: String,
    cause: NameError,
}

/// Why no package can have a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NameError {
    #[error("it has a scope but no name")]
    ScopeOnly,
    #[error("it is empty, too long, or starts with a dot or an underscore")]
    NpmShape,
    #[error("it holds a character that names may not")]
    NpmCharacter,
    #[error("a name has letters and digits, with `-`, `_` or `.` between them")]
    PythonShape,
}
