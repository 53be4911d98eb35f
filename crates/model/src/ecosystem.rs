use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A package ecosystem: a registry protocol, an archive format and an installer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Ecosystem {
    Npm,
    Pypi,
}

impl Ecosystem {
    pub const ALL: [Self; 2] = [Self::Npm, Self::Pypi];

    /// The name used in routes, specs and purls.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Npm => "npm",
            Self::Pypi => "pypi",
        }
    }

    /// The name used in prose.
    pub fn title(self) -> &'static str {
        match self {
            Self::Npm => "npm",
            Self::Pypi => "PyPI",
        }
    }

    /// The endings of the archives that this ecosystem's installer takes.
    pub fn archive_suffixes(self) -> &'static [&'static str] {
        match self {
            Self::Npm => crate::npm::ARCHIVE_SUFFIXES,
            Self::Pypi => crate::python::ARCHIVE_SUFFIXES,
        }
    }

    /// The first ecosystem whose installer takes a file of this name.
    pub fn of_archive_name(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        Self::ALL.into_iter().find(|ecosystem| ecosystem.archive_suffixes().iter().any(|suffix| name.ends_with(suffix)))
    }
}

impl fmt::Display for Ecosystem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl FromStr for Ecosystem {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|ecosystem| ecosystem.as_str() == text);
        known.ok_or_else(|| format!("`{text}` is not an ecosystem; use {}", Self::ALL.map(Self::as_str).join(" or ")))
    }
}
