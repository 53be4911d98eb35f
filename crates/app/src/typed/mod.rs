//! Reads what people type or paste to name a package and its versions, for the pages' box and the command line alike.
//!
//! [`lines`] takes off what surrounds the package in a title, a command or a manifest's line. [`words`] cuts the rest
//! into words, and [`reader`] takes each for a name or a version. No registry is asked.

mod lines;
mod page_address;
mod reader;
#[cfg(test)]
mod tests;
mod versions;
mod words;

use shipdiff_archive::Ecosystem;
use shipdiff_registry::{PackageId, Spec, Wanted};

pub use self::versions::wanted;
use crate::error::{Error, Result};

const MAX_BYTES: usize = 16 << 10;

/// What the text says of its registry.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Clue {
    None,
    /// One registry's way to write a version, which people also use for the other: `a@1` or `a==1`.
    Likely(Ecosystem),
    /// A prefix, a scope, an installer's name or the like.
    Certain(Ecosystem),
}

#[derive(Clone, Debug)]
pub struct Typed {
    pub clue: Clue,
    pub name: String,
    /// The package of the old side, if it is named too.
    old_name: Option<String>,
    from: Option<String>,
    to: Option<String>,
}

/// The text's meaning on one registry. It has a `from` only if it has a `to`.
pub struct Meaning {
    pub package: PackageId,
    pub from: Option<Spec>,
    pub to: Option<Wanted>,
}

impl Typed {
    pub fn parse(text: &str) -> Result<Self> {
        if text.len() > MAX_BYTES {
            return Err(Error::bad_request("that is too long to be a package and its versions"));
        }
        let line = lines::unwrap(&words::normalize(text));
        reader::read(&words::split(&line.text), line.form, line.clue)
    }

    /// The registry that is meant, where nobody can be asked. A choice yields only to a certain clue.
    pub fn ecosystem_or_npm(&self, chosen: Option<Ecosystem>) -> Ecosystem {
        match self.clue {
            Clue::Certain(ecosystem) => ecosystem,
            Clue::Likely(ecosystem) => chosen.unwrap_or(ecosystem),
            Clue::None => chosen.unwrap_or(Ecosystem::Npm),
        }
    }

    pub fn in_lowercase(&self) -> Self {
        let old_name = self.old_name.as_deref().map(str::to_lowercase);
        Self { name: self.name.to_lowercase(), old_name, ..self.clone() }
    }

    pub fn on(&self, ecosystem: Ecosystem) -> Result<Meaning> {
        let package = PackageId::new(ecosystem, &self.name)?;
        let old_package = PackageId::new(ecosystem, self.old_name.as_ref().unwrap_or(&self.name))?;
        Ok(Meaning {
            package,
            from: self.from.as_ref().map(|version| Spec { package: old_package, version: wanted(ecosystem, version) }),
            to: self.to.as_ref().map(|version| wanted(ecosystem, version)),
        })
    }
}

/// The text's meaning, where nobody can be asked which registry is meant.
pub fn meaning(text: &str, chosen: Option<Ecosystem>) -> Result<Meaning> {
    let typed = Typed::parse(text)?;
    typed.on(typed.ecosystem_or_npm(chosen))
}

/// The one package that the text names, whatever its versions.
pub fn package(text: &str, chosen: Option<Ecosystem>) -> Result<PackageId> {
    let typed = Typed::parse(text)?;
    // A second name reads as a tag, and would be dropped without a word.
    let is_word = |version: &String| !versions::is_version(version) && !text.contains(&format!("@{version}"));
    let has_words = !is_page_address(text) && typed.from.iter().chain(&typed.to).any(is_word);
    if has_words || typed.old_name.as_ref().is_some_and(|old| *old != typed.name) {
        return Err(Error::bad_request(format!("`{text}` is not the name of one package")));
    }
    Ok(typed.on(typed.ecosystem_or_npm(chosen))?.package)
}

pub fn is_page_address(text: &str) -> bool {
    !text.contains(char::is_whitespace) && page_address::of_url(text).is_some()
}

/// Whether the text has a name in it, and is not just a version, a tag or a range.
pub fn names_package(text: &str) -> bool {
    reader::is_spec(text)
        || (!versions::is_version(text)
            && (text.contains(['=', '<', '>', '[']) || page_address::of_url(text).is_some()))
}

/// An address on this site that has no page, but says clearly what is wanted, such as `/npm/name/1.0.0`.
pub fn of_short_path(path: &str) -> Option<Typed> {
    Typed::parse(&page_address::of_short_path(path)?).ok()
}
