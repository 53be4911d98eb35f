//! What a typed text means.

use shipdiff_archive::Ecosystem;
use shipdiff_base::error::{Error, Result};
use shipdiff_model::npm;
use shipdiff_registry::{PackageId, Spec, Wanted};

use super::{
    lines, page_address,
    parsed::{Clue, Typed},
    reader,
    versions::{self, wanted},
    words,
};

use crate::name_pattern::NamePattern;

const MAX_BYTES: usize = 16 << 10;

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
        let [from, to] = [&self.from, &self.to].map(|text| text.as_ref().map(|text| wanted(ecosystem, text)));
        let (from, to) = match (from, to) {
            (Some(from), Some(to)) => Some(versions::change_of_range(from, to)).unzip(),
            others => others,
        };
        Ok(Meaning { package, from: from.map(|version| Spec { package: old_package, version }), to })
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

/// The pattern that the text is, if its name has a `*`. One in a version, as in `name@*`, makes none.
pub fn pattern(text: &str, chosen: Option<Ecosystem>) -> Result<Option<PackageId>> {
    let text = words::unquoted(text.trim());
    let name = npm::split_name(text.rsplit(':').next().unwrap_or(text)).map_or(text, |(name, _)| name);
    if !name.split([' ', '=', '<', '>', '~']).next().is_some_and(|name| name.contains('*')) {
        return Ok(None);
    }
    let prefixed = match chosen {
        Some(ecosystem) if !text.contains(':') => format!("{ecosystem}:{text}"),
        _ => text.to_owned(),
    };
    let refusal = |_| Error::bad_request(format!("`{text}` is not a pattern such as `@scope/*`, `name-*` or `*`"));
    Ok(Some(prefixed.parse::<NamePattern>().map_err(refusal)?.id))
}

/// What a watch is of: a package, or a pattern.
pub fn watched(text: &str, chosen: Option<Ecosystem>) -> Result<PackageId> {
    pattern(text, chosen)?.map_or_else(|| package(text, chosen), Ok)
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
