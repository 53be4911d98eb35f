//! The addresses of pages and API resources, written in one place.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use shipdiff_archive::Ecosystem;
use shipdiff_assess::spot::Spot;
use shipdiff_comparison::side::{SOURCE_SUFFIX, Side};
use url::Url;

/// All but what is harmless in a path, a query, a fragment, an attribute and a Markdown link alike.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'@').remove(b'/');

/// A comment on a pull request has many links, and little room.
const MAX_QUOTED_BYTES: usize = 120;

pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// A path and a query, without a host.
#[derive(Clone, Default)]
pub struct Address {
    path: String,
    query: Vec<(&'static str, String)>,
}

impl Address {
    pub fn package(ecosystem: Ecosystem, name: &str) -> Self {
        Self { path: format!("/{ecosystem}/{}", encode(name)), query: Vec::new() }
    }

    pub fn comparison(from: &Side, to: &Side) -> Self {
        let address = Self::package(to.ecosystem, &to.name).below(&from.label()).below(&to.label());
        if from.name == to.name { address } else { address.with("from_name", &from.name) }
    }

    /// Always means these very archives, whatever the registry serves later.
    pub fn pinned(from: &Side, to: &Side) -> Self {
        Self::comparison(from, to)
            .with_some("from_digest", from.digest.as_ref())
            .with_some("to_digest", to.digest.as_ref())
    }

    /// A release against its repository.
    pub fn source(side: &Side) -> Self {
        Self::package(side.ecosystem, &side.name)
            .below(&format!("{}{SOURCE_SUFFIX}", side.version))
            .below(&side.label())
    }

    pub fn release(side: &Side) -> Self {
        Self::package(side.ecosystem, &side.name).below("-").below(&side.label())
    }

    /// Leads from a comparison to some code of its new side, whether its file has changed or not.
    pub fn to_code(self, spot: Spot) -> Self {
        self.below("line").at(spot)
    }

    /// Names a place on the page of a diff. [`fragment_for`] makes a browser go there.
    pub fn at(self, spot: Spot) -> Self {
        let line = spot.line.map(|line| format!("R{line}"));
        self.with("path", spot.path)
            .with_some("line", line)
            .with_some("at", spot.column)
            .with_some("text", text_of(spot))
    }

    pub fn update(id: &str) -> Self {
        Self { path: "/updates".to_owned(), query: Vec::new() }.below(id)
    }

    /// A file's bytes.
    pub fn raw(side: &Side, path: &str) -> Self {
        Self::release(side).below("raw").in_api().with("path", path).with_some("digest", side.digest.as_ref())
    }

    pub fn below(mut self, segment: &str) -> Self {
        self.path = format!("{}/{}", self.path, encode(segment).replace('/', "%2F"));
        self
    }

    pub fn in_api(mut self) -> Self {
        self.path.insert_str(0, "/api/v1");
        self
    }

    pub fn with(mut self, key: &'static str, value: impl fmt::Display) -> Self {
        self.query.retain(|(other, _)| *other != key);
        self.query.push((key, encode(&value.to_string())));
        self
    }

    pub fn with_some(self, key: &'static str, value: Option<impl fmt::Display>) -> Self {
        match value {
            Some(value) => self.with(key, value),
            None => self,
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path)?;
        self.query
            .iter()
            .enumerate()
            .try_for_each(|(index, (key, value))| write!(f, "{}{key}={value}", if index == 0 { '?' } else { '&' }))
    }
}

/// An address as people outside reach it. Without a public URL it stays relative.
pub fn absolute(base: Option<&Url>, address: impl fmt::Display) -> String {
    format!("{}{address}", base.map_or("", |it| it.as_str().trim_end_matches('/')))
}

/// The part of a page's address, after `#`, that names a file.
pub fn file_anchor(path: &str) -> String {
    format!("f:{}", encode(path))
}

/// As [`file_anchor`], down to a line of the new side and the code in it.
pub fn code_anchor(spot: Spot) -> String {
    let mut anchor = file_anchor(spot.path);
    anchor.extend(spot.line.map(|line| format!(":R{line}")));
    anchor.extend(spot.column.map(|column| format!(":C{column}")));
    anchor.extend(text_of(spot).map(|text| format!(":~{}", encode(text))));
    anchor
}

/// The id of what the server marks on the page that [`Address::at`] names.
pub fn fragment_for(spot: Spot) -> &'static str {
    match (spot.line, text_of(spot)) {
        (None, _) => "#cards",
        (Some(_), None) => "#line",
        (Some(_), Some(_)) => "#found",
    }
}

/// The same place among a release's own files, on the page that has it, since a long file has several.
pub fn code_in_release(side: &Side, spot: Spot) -> String {
    let file = Address::release(side).with("path", spot.path);
    match (spot.line, text_of(spot)) {
        (Some(line), Some(_)) => format!("{}#found", file.at(spot).with("line", line)),
        (Some(line @ 2..), None) => format!("{}#L{line}", file.with("line", line)),
        _ => format!("{file}#L1"),
    }
}

/// As much of its quotation as it takes to find it again.
fn text_of(spot: Spot<'_>) -> Option<&str> {
    let text = spot.code.lines().next()?.trim_matches(['…', ' ']);
    (spot.line.is_some() && !text.is_empty()).then(|| &text[..text.floor_char_boundary(MAX_QUOTED_BYTES)])
}
