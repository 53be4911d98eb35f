use std::{fmt, str::FromStr};

use purl::GenericPurl;
use shipdiff_archive::Ecosystem;
use shipdiff_model::{PackageId, npm};

use crate::Error;

/// Which release of a package is meant.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Wanted {
    /// A version or, failing that, a tag or a range.
    Version(String),
    /// `tag:name`, which reaches even a tag called `prev` or `none`.
    Tag(String),
    /// `lowest:^1.2`, the lowest version of a range.
    Lowest(String),
    /// The release before the other side's.
    Previous,
    /// The empty package.
    Nothing,
}

impl Wanted {
    pub fn latest() -> Self {
        Self::Tag("latest".into())
    }
}

impl From<&str> for Wanted {
    fn from(text: &str) -> Self {
        match text {
            "prev" => Self::Previous,
            "none" => Self::Nothing,
            _ => match text.split_once(':') {
                Some(("tag", tag)) => Self::Tag(tag.into()),
                Some(("lowest", range)) => Self::Lowest(range.into()),
                _ => Self::Version(text.into()),
            },
        }
    }
}

impl fmt::Display for Wanted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Version(version) => f.write_str(version),
            Self::Tag(tag) => write!(f, "tag:{tag}"),
            Self::Lowest(range) => write!(f, "lowest:{range}"),
            Self::Previous => f.write_str("prev"),
            Self::Nothing => f.write_str("none"),
        }
    }
}

/// `name@version`, `name@tag`, `pypi:name@version` or a purl. A bare name means its latest release.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Spec {
    pub package: PackageId,
    pub version: Wanted,
}

impl Spec {
    /// As `parse`, with the ecosystem to assume where the text names none.
    pub fn parse_in(ecosystem: Ecosystem, text: &str) -> Result<Self, Error> {
        if text.starts_with("pkg:") {
            return Self::of_purl(text);
        }
        let named = text.split_once(':').and_then(|(prefix, rest)| Some((prefix.parse().ok()?, rest)));
        let (ecosystem, rest) = named.unwrap_or((ecosystem, text));
        let (name, version) = match npm::split_name(rest).or_else(|| split_requirement(ecosystem, rest)) {
            Some((_, "")) => return Err(Error::BadSpec(format!("`{text}` lacks its version"))),
            Some((name, version)) => (name, version.into()),
            None => (rest, Wanted::latest()),
        };
        Ok(Self { package: PackageId::new(ecosystem, name)?, version })
    }

    fn of_purl(text: &str) -> Result<Self, Error> {
        let purl = GenericPurl::<String>::from_str(text);
        let purl = purl.map_err(|error| Error::BadSpec(format!("`{text}` is not a package URL: {error}")))?;
        let name = purl.namespace().map_or_else(|| purl.name().to_owned(), |scope| format!("{scope}/{}", purl.name()));
        let version = match (purl.version(), purl.qualifiers().get("file_name")) {
            (Some(version), Some(file)) => Wanted::Version(format!("{version}__{file}")),
            (Some(version), None) => version.into(),
            (None, _) => Wanted::latest(),
        };
        Ok(Self { package: PackageId::new(purl.package_type().parse().map_err(Error::BadSpec)?, &name)?, version })
    }
}

/// `name==1.0` as the name and the version, and Python's `name>=1,<2` as the name and the range.
fn split_requirement(ecosystem: Ecosystem, text: &str) -> Option<(&str, &str)> {
    let operator = text.find(['<', '>', '~', '!', '=']).filter(|_| ecosystem == Ecosystem::Pypi);
    match operator.map(|at| text.split_at(at)) {
        Some((name, range)) if !range.starts_with("==") || range.starts_with("===") => Some((name.trim_end(), range)),
        _ => text.split_once("=="),
    }
}

impl FromStr for Spec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse_in(Ecosystem::Npm, text)
    }
}

#[cfg(test)]
mod tests {
    use super::Spec;

    #[test]
    fn reads_every_form() {
        for (text, expected) in [
            ("JSONStream@1.0.0", "npm JSONStream 1.0.0"),
            ("@s/n", "npm @s/n tag:latest"),
            ("npm:@s/n@tag:prev", "npm @s/n tag:prev"),
            ("pkg:npm/%40s/Name@1.0.0", "npm @s/Name 1.0.0"),
            ("pkg:npm/@s/n@1.0.0", "npm @s/n 1.0.0"),
            ("pypi:Zope.Interface==1!2.0", "pypi zope-interface 1!2.0"),
            ("pkg:pypi/a_b@1.0?file_name=a_b-1.0.zip", "pypi a-b 1.0__a_b-1.0.zip"),
        ] {
            let Spec { package, version } = text.parse().unwrap();
            assert_eq!(format!("{} {} {version}", package.ecosystem, package.name), expected);
        }
    }

    #[test]
    fn refuses_names_that_would_change_the_address() {
        for text in ["", "..", "a/b@1", "@s/../x@1", "@s/..@1", "a?b@1", "a%2fb", "a@", "pypi:a/b", "pkg:cargo/a@1"] {
            assert!(text.parse::<Spec>().is_err(), "{text}");
        }
    }
}
