//! A package's name in which `*` stands for anything.

use std::{fmt, str::FromStr};

use globset::{Glob, GlobMatcher};
use shipdiff_model::PackageId;
use shipdiff_registry::{Spec, Wanted};

/// Stands for `*` while a pattern is read as a name.
const WILDCARD: &str = "0wildcard0";

#[derive(Clone)]
pub struct NamePattern {
    written: String,
    /// With its `*`, so it must never go into an address.
    pub id: PackageId,
    names: GlobMatcher,
}

impl NamePattern {
    pub fn matches(&self, id: &PackageId) -> bool {
        self.id.ecosystem == id.ecosystem && self.names.is_match(&id.name)
    }

    /// `None` if the name has no `*`.
    pub fn of(id: &PackageId) -> Option<Self> {
        id.name.contains('*').then(|| format!("{}:{}", id.ecosystem, id.name).parse().ok())?
    }

    pub fn is_whole_registry(&self) -> bool {
        self.id.name.trim_matches('*').is_empty()
    }
}

impl FromStr for NamePattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // With a word for each `*`, a pattern must be a name, and is spelled as names are.
        let sample = text.trim().replace('*', WILDCARD);
        let Some(Spec { package, .. }) = sample.parse::<Spec>().ok().filter(|spec| spec.version == Wanted::latest())
        else {
            return Err(format!("the entry for {text} needs a name or a pattern such as @scope/*, and no version"));
        };
        let names =
            Glob::new(&globset::escape(&package.name).replace(WILDCARD, "*")).map_err(|error| error.to_string())?;
        let id = PackageId::unchecked(package.ecosystem, package.name.replace(WILDCARD, "*"));
        Ok(Self { written: text.trim().to_owned(), id, names: names.compile_matcher() })
    }
}

impl fmt::Display for NamePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}
