//! PEP 508 requirements.
//!
//! A requirement is cut into its parts before `pep508_rs` sees the first three:
//!
//! ```text
//! requests  [socks]  >=2.0,<3             ; python_version > '3'
//! requests  [socks]  @ https://host/r.zip ; python_version > '3'
//! name      extras   range, or URL          marker
//! ```
//!
//! A URL is never parsed, because the library would expand `${VAR}` in it from our own environment.

use std::collections::BTreeSet;

use pep508_rs::{
    VersionOrUrl,
    pep440_rs::{Operator, VersionSpecifier},
};

use super::{is_name, is_name_char, marker, normalize_name, parse_name};
use crate::NameError;

/// The limit on a name, its extras and its range together. The library copies all of them once for each extra.
const MAX_BYTES: usize = 4096;
const OPERATOR_CHARS: [char; 5] = ['<', '>', '=', '!', '~'];

/// What a line of `Requires-Dist` or `requirements.txt` asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Requirement<'a> {
    /// Normalised.
    pub name: String,
    /// All that follows the name, as it is written.
    pub details: &'a str,
    /// What stands between its brackets.
    extras: &'a str,
    source: Source<'a>,
    /// Empty if it has none.
    pub marker: &'a str,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Source<'a> {
    Index { range: &'a str, lowest: Option<String> },
    Url(&'a str),
}

/// Why a text is no requirement.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RequirementError {
    #[error(transparent)]
    Name(#[from] NameError),
    #[error("its extras are not a list of names in brackets")]
    Extras,
    #[error("its name is followed by neither a range of versions nor `@` and a URL")]
    Range,
    #[error("it names an archive, not a package")]
    Archive,
    #[error("its name, extras and versions are over {max} bytes long")]
    TooLong { max: usize },
}

impl<'a> Requirement<'a> {
    /// Takes the ranges that pip took before version 24.1 too, such as `>=1.0.*` and `==2011k`.
    pub fn parse(text: &'a str) -> Result<Self, RequirementError> {
        let text = text.trim();
        let (written_name, details) = text.split_at(text.find(|c| !is_name_char(c)).unwrap_or(text.len()));
        let name = parse_name(written_name)?;
        let details = details.trim_start();
        let (extras, rest) = split_extras(details)?;
        if let Some(url) = rest.strip_prefix('@') {
            let (url, marker) = split_url(url);
            return Ok(Self { name, details, extras, source: Source::Url(url), marker });
        }
        let (range, marker) = rest.split_once(';').unwrap_or((rest, ""));
        let without_marker = &text[..text.len() - rest.len() + range.len()];
        let source = parse_range(without_marker, range.trim_end())?;
        Ok(Self { name, details, extras, source, marker })
    }

    /// Whether it comes from a URL, and not from an index.
    pub fn is_url(&self) -> bool {
        self.url().is_some()
    }

    pub fn url(&self) -> Option<&'a str> {
        match self.source {
            Source::Url(url) => Some(url),
            Source::Index { .. } => None,
        }
    }

    /// Normalised.
    pub fn extras(&self) -> BTreeSet<String> {
        self.extras.split(',').map(|extra| normalize_name(extra.trim())).filter(|extra| !extra.is_empty()).collect()
    }

    /// Its clauses in one spelling and one order. It is empty if any version will do.
    pub fn range(&self) -> String {
        let Source::Index { range, .. } = self.source else { return String::new() };
        let clauses: BTreeSet<_> = range.split(',').map(normalize_clause).filter(|clause| !clause.is_empty()).collect();
        Vec::from_iter(clauses).join(",")
    }

    /// The same for two ways to write one requirement.
    pub fn meaning(&self) -> String {
        // Every second piece is a quoted value.
        let pieces = self.marker.split(['"', '\'']).enumerate();
        let marker: Vec<_> = pieces
            .map(|(index, piece)| if index % 2 == 0 { piece.replace(' ', "") } else { piece.to_owned() })
            .collect();
        let has_both_quotes = self.marker.contains('"') && self.marker.contains('\'');
        let marker = if has_both_quotes { self.marker.to_owned() } else { marker.join("'") };
        format!("{}{:?}{}@{};{marker}", self.name, self.extras(), self.range(), self.url().unwrap_or_default())
    }

    /// The version that `==`, `>=` or `~=` names, normalised.
    pub fn lowest_version(&self) -> Option<&str> {
        match &self.source {
            Source::Index { lowest, .. } => lowest.as_deref(),
            Source::Url(_) => None,
        }
    }

    /// The one version that it allows, as it is written.
    pub fn pinned_version(&self) -> Option<&'a str> {
        let Source::Index { range, .. } = self.source else { return None };
        let version = range.strip_prefix("==")?.trim_start_matches('=').trim();
        let is_one_version = !version.is_empty() && version.chars().all(|c| is_name_char(c) || "!+".contains(c));
        is_one_version.then_some(version)
    }

    /// Whether it is installed only when an extra is asked for. If its marker cannot be read, it is not.
    pub fn needs_extra(&self) -> bool {
        marker::needs_extra(self.marker)
    }
}

/// What is in `[a, b]`, and what follows. The names are checked here because the library panics on one such as `a-`.
fn split_extras(text: &str) -> Result<(&str, &str), RequirementError> {
    let Some(list) = text.strip_prefix('[') else { return Ok(("", text)) };
    let (extras, rest) = list.split_once(']').ok_or(RequirementError::Extras)?;
    if !extras.trim().is_empty() && !extras.split(',').all(|extra| is_name(extra.trim())) {
        return Err(RequirementError::Extras);
    }
    Ok((extras, rest.trim_start()))
}

/// The URL and the marker. A URL may hold `;`, so only one after a blank starts a marker.
fn split_url(text: &str) -> (&str, &str) {
    let text = text.trim();
    let marker = text.split_once([' ', '\t']).and_then(|(url, rest)| Some((url, rest.trim_start().strip_prefix(';')?)));
    marker.unwrap_or((text, ""))
}

/// `>= 2.0` as `>=2`. Zeros at the end count only for `~=`, `===` and a wildcard.
fn normalize_clause(clause: &str) -> String {
    let Ok(specifier) = clause.trim().parse::<VersionSpecifier>() else { return clause.replace([' ', '\t'], "") };
    let text = specifier.to_string().replace(' ', "");
    let is_plain = specifier.version().to_string().chars().all(|c| c.is_ascii_digit() || c == '.');
    if is_plain && !text.starts_with("~=") && !text.starts_with("===") {
        text.trim_end_matches(".0").to_owned()
    } else {
        text
    }
}

/// Reads the `range` that `requirement` ends with.
fn parse_range<'a>(requirement: &str, range: &'a str) -> Result<Source<'a>, RequirementError> {
    if requirement.len() > MAX_BYTES {
        return Err(RequirementError::TooLong { max: MAX_BYTES });
    }
    let range = range.strip_prefix('(').and_then(|inner| inner.strip_suffix(')')).unwrap_or(range).trim();
    // On other text the library guesses whether a path was meant, and reads the environment to do so.
    if !range.is_empty() && !range.starts_with(OPERATOR_CHARS) {
        return Err(RequirementError::Range);
    }
    let lowest = match requirement.parse::<pep508_rs::Requirement>() {
        Ok(parsed) => match parsed.version_or_url {
            Some(VersionOrUrl::VersionSpecifier(clauses)) => clauses.iter().find_map(lower_bound),
            _ => None,
        },
        Err(_) if range.is_empty() && !requirement.contains('(') => return Err(RequirementError::Archive),
        Err(_) if range.split(',').all(is_legacy_clause) => None,
        Err(_) => return Err(RequirementError::Range),
    };
    Ok(Source::Index { range, lowest })
}

fn lower_bound(clause: &VersionSpecifier) -> Option<String> {
    let is_lower_bound = matches!(
        clause.operator(),
        Operator::Equal | Operator::ExactEqual | Operator::GreaterThanEqual | Operator::TildeEqual
    );
    is_lower_bound.then(|| clause.version().to_string())
}

/// An operator and any one word, or nothing, as after a trailing comma.
fn is_legacy_clause(clause: &str) -> bool {
    let clause = clause.trim();
    let version = clause.trim_start_matches(OPERATOR_CHARS).trim_start();
    clause.is_empty() || (clause.starts_with(OPERATOR_CHARS) && !version.contains(char::is_whitespace))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_name_and_keeps_the_rest_as_written() {
        let requirement = Requirement::parse(" A_b.C [x, y] (>=1.0) ; extra == \"z\" ").unwrap();
        assert_eq!(requirement.name, "a-b-c");
        assert_eq!(requirement.details, "[x, y] (>=1.0) ; extra == \"z\"");
        assert!(requirement.needs_extra() && !requirement.is_url());
    }

    #[test]
    fn finds_the_lowest_and_the_pinned_version() {
        for (text, lowest, pinned) in [
            ("a", None, None),
            ("a ()", None, None),
            ("a<3,>=2.1", Some("2.1"), None),
            ("a[x]~=1.4; os_name == 'nt'", Some("1.4"), None),
            ("a ( == 1!2024.01+x )", Some("1!2024.1+x"), Some("1!2024.01+x")),
            ("a===1.0", Some("1.0"), Some("1.0")),
            ("a==1.*", None, None),
            ("a==1,<2", Some("1"), None),
            ("a==2011k", None, Some("2011k")),
            ("a (>=1.0.*)", None, None),
            ("a>dev,", None, None),
            ("a==${VERSION}", None, None),
        ] {
            let requirement = Requirement::parse(text).unwrap();
            assert_eq!((requirement.lowest_version(), requirement.pinned_version()), (lowest, pinned), "{text}");
        }
    }

    #[test]
    fn a_range_has_one_spelling() {
        let range = |text| Requirement::parse(text).unwrap().range();
        assert_eq!(range("a ( >= 1.15.0, < 2.0 ) ; os_name == 'nt'"), "<2,>=1.15");
        assert_eq!(range("a~=1.0,!=1.0.*"), "!=1.0.*,~=1.0");
        assert_eq!(range("a[x]"), "");
    }

    #[test]
    fn a_marker_after_a_url_needs_a_blank_before_it() {
        for (text, needs_extra) in [
            ("a @ https://example.com/a.zip ; extra == 'x'", true),
            ("a @ https://example.com/a.zip;extra=='x'", false),
            ("a[x]@${HOME}/a.zip", false),
        ] {
            let requirement = Requirement::parse(text).unwrap();
            assert!(requirement.is_url(), "{text}");
            assert_eq!(requirement.needs_extra(), needs_extra, "{text}");
        }
    }

    #[test]
    fn says_why_a_text_is_no_requirement() {
        let many_extras = format!("a[{}x]", "x,".repeat(MAX_BYTES));
        for (text, error) in [
            ("", NameError::PythonShape.into()),
            ("./a", NameError::PythonShape.into()),
            ("a- >=1", NameError::PythonShape.into()),
            ("a[x-]", RequirementError::Extras),
            ("a[x", RequirementError::Extras),
            ("a b", RequirementError::Range),
            ("a>=1 <2", RequirementError::Range),
            ("https://example.com/a.zip", RequirementError::Range),
            ("a-1.0.tar.gz", RequirementError::Archive),
            (&many_extras, RequirementError::TooLong { max: MAX_BYTES }),
        ] {
            assert_eq!(Requirement::parse(text), Err(error), "{text:.40}");
        }
    }

    #[test]
    fn no_sequence_of_pieces_panics() {
        let pieces = ["a", "-", "[", "]", "(", ")", "==", "1", ".*", "+", ",", ";", "@", "'", "é", "\u{2003}"];
        for start in ["a", "a[a", "a~=1", "a;extra", "a;python_version"] {
            for number in 0..pieces.len().pow(3) {
                let mut text = start.to_owned();
                text.extend((0..3).map(|place| pieces[number / pieces.len().pow(place) % pieces.len()]));
                if let Ok(requirement) = Requirement::parse(&text) {
                    requirement.needs_extra();
                }
            }
        }
    }
}
