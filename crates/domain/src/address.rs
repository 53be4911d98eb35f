//! The addresses of pages and API resources, written in one place.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use shipdiff_archive::Ecosystem;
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
    pub fn to_code(self, path: &str, line: Option<usize>, code: &str) -> Self {
        let line = line.map(|line| format!("R{line}"));
        self.below("line").with("path", path).with_some("line", line).with_some("text", start_of(code))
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

/// As [`file_anchor`], down to a line of the new side and the `code` that starts in it, which may be empty.
pub fn code_anchor(path: &str, line: Option<usize>, code: &str) -> String {
    match (line, start_of(code)) {
        (Some(line), Some(text)) => format!("{}:R{line}:~{}", file_anchor(path), encode(text)),
        (Some(line), None) => format!("{}:R{line}", file_anchor(path)),
        (None, _) => file_anchor(path),
    }
}

/// The same place among a release's own files, on the page that has it, since a long file has several.
pub fn code_in_release(side: &Side, path: &str, line: Option<usize>, code: &str) -> String {
    let file = Address::release(side).with("path", path);
    match (line, start_of(code)) {
        (Some(line), Some(text)) => format!("{}#found", file.with("line", line).with("text", text)),
        (Some(line @ 2..), None) => format!("{}#L{line}", file.with("line", line)),
        _ => format!("{file}#L1"),
    }
}

/// As much of a quotation as it takes to find it again.
pub fn start_of(code: &str) -> Option<&str> {
    let text = code.lines().next()?.trim_matches(['…', ' ']);
    (!text.is_empty()).then(|| &text[..text.floor_char_boundary(MAX_QUOTED_BYTES)])
}
