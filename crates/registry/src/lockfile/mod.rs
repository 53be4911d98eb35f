//! Reads the lockfiles of npm, yarn, pnpm, Bun, Deno, uv, Poetry, PDM, pipenv and pip, recognised by their contents.
//!
//! Nothing falls through: what a reader neither understands nor knows to be harmless becomes an entry with
//! [`Source::Unreviewable`], so that adding or changing it shows.

mod bun;
mod changes;
mod conditions;
mod deno;
mod entry;
mod folder;
mod identity;
mod npm;
mod pip_syntax;
mod pipenv;
mod pnpm;
mod python;
mod requirements;
mod roles;
mod terms;
mod text;
mod yarn;

use std::path::Path;

use serde_json::Value;
use shipdiff_archive::Ecosystem;

use self::terms::{Side, Terms};
pub use self::{
    changes::{Difference, LockChange, LockStatus, changes, compare},
    conditions::{Conditions, Omission},
    entry::{Locked, Source},
    identity::Concern,
    requirements::{IncludeError, Includes},
    roles::Role,
    text::{decode, from_toml},
};

/// The largest lockfile.
pub const MAX_BYTES: usize = 32 << 20;
/// Another name for [`MAX_BYTES`].
pub const MOST_BYTES: usize = MAX_BYTES;

/// The packages that a lockfile pins, sorted. An empty file pins none. The error says what is wrong with it.
pub fn parse(bytes: &[u8]) -> Result<Vec<Locked>, String> {
    Ok(Lockfile::parse_alone(bytes)?.entries)
}

/// As [`parse`], for the file at `path`. `includes` reads the files that its `-r` and `-c` lines name.
pub fn parse_at(bytes: &[u8], path: &Path, includes: Includes) -> Result<Vec<Locked>, String> {
    Ok(Lockfile::parse(bytes, path, includes)?.entries)
}

/// A lockfile's entries, with what else [`Lockfile::compare`] needs to know.
pub struct Lockfile {
    pub entries: Vec<Locked>,
    /// `None` for an empty file.
    ecosystem: Option<Ecosystem>,
    /// `None` if the format states none.
    terms: Option<Terms>,
}

impl Lockfile {
    /// As [`parse_at`].
    pub fn parse(bytes: &[u8], path: &Path, includes: Includes) -> Result<Self, String> {
        let text = text::decode(bytes)?;
        let mut lockfile = match Format::of(&text) {
            Format::Json => parse_json(&text)?,
            Format::Toml => Self::new(Ecosystem::Pypi, python::parse(&text)?),
            Format::Pnpm => Self::new(Ecosystem::Npm, pnpm::parse(&text)?),
            Format::Berry => Self::new(Ecosystem::Npm, yarn::parse_berry(&text)?),
            Format::ClassicYarn => Self::new(Ecosystem::Npm, yarn::parse_classic(&text)?),
            Format::Requirements => requirements::parse(bytes, &text, path, includes)?,
        };
        for entry in &mut lockfile.entries {
            entry.checksums.sort();
            entry.checksums.dedup();
        }
        lockfile.entries.sort();
        lockfile.entries.dedup();
        Ok(lockfile)
    }

    /// As [`parse`].
    pub fn parse_alone(bytes: &[u8]) -> Result<Self, String> {
        Self::parse(bytes, Path::new(""), &|_| Err(IncludeError::Unreadable("only one file's text was given".into())))
    }

    /// As [`compare`], and also the releases that stay but are installed on wider terms.
    ///
    /// Files of two ecosystems are refused: one of them would have been read as its installer does not read it.
    pub fn compare(&self, new: &Self) -> Result<Vec<Difference>, String> {
        if let (Some(before), Some(after)) = (self.ecosystem, new.ecosystem)
            && before != after
        {
            return Err(format!("the old lockfile is for {before} and the new one for {after}"));
        }
        let mut differences = compare(&self.entries, &new.entries);
        if let (Some(before), Some(after)) = (&self.terms, &new.terms) {
            let old = Side { entries: &self.entries, terms: before };
            terms::add_differences(old, Side { entries: &new.entries, terms: after }, &mut differences);
        }
        Ok(differences)
    }

    fn new(ecosystem: Ecosystem, entries: Vec<Locked>) -> Self {
        Self { entries, ecosystem: Some(ecosystem), terms: None }
    }
}

enum Format {
    Json,
    Toml,
    Pnpm,
    Berry,
    ClassicYarn,
    Requirements,
}

impl Format {
    fn of(text: &str) -> Self {
        // In YAML, a colon ends a key only before a blank.
        let has_key = |key: &str| {
            let mut values = text.lines().filter_map(|line| line.trim_start_matches(['"', '\'']).strip_prefix(key));
            values.any(|value| value.is_empty() || value.starts_with([' ', '\t']))
        };
        let first_line = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
        let first_line = first_line.unwrap_or_default();
        if first_line.starts_with('{') {
            Self::Json
        } else if is_toml(first_line) {
            Self::Toml
        } else if has_key("lockfileVersion:") {
            Self::Pnpm
        } else if has_key("__metadata:") {
            Self::Berry
        } else if first_line.ends_with(':') && first_line.contains('@') && !first_line.starts_with('-')
            || text.lines().any(|line| line.starts_with("  version \""))
        {
            Self::ClassicYarn
        } else {
            Self::Requirements
        }
    }
}

/// Whether a file's first line is a table's heading or `key = value`, neither of which is a requirement.
fn is_toml(line: &str) -> bool {
    let is_key = |key: &str| key.trim().chars().all(|c| c.is_ascii_alphanumeric() || "-_\"'".contains(c));
    let is_assignment = |(key, value): (&str, &str)| is_key(key) && !key.starts_with('-') && !value.starts_with('=');
    line.starts_with('[') || line.split_once('=').is_some_and(is_assignment)
}

fn json(text: &str) -> Result<Value, String> {
    // bun.lock has trailing commas.
    serde_json::from_str(text).or_else(|strict| {
        let is_shallow = !strict.to_string().contains("recursion") && text.contains("\"workspaces\"");
        let lenient = is_shallow.then(|| jsonc_parser::parse_to_serde_value(text, &Default::default()).ok()).flatten();
        lenient.ok_or_else(|| json_fault(&strict))
    })
}

fn json_fault(error: &serde_json::Error) -> String {
    let (line, column) = (error.line(), error.column());
    if error.is_eof() {
        format!("it is not valid JSON: it stops short at line {line}, so it may have been cut off")
    } else if error.to_string().contains("recursion") {
        format!("it is not valid JSON: it is nested too deeply at line {line}")
    } else {
        format!("it is not valid JSON: there is a mistake at line {line}, column {column}")
    }
}

/// npm's entries are objects, and Bun's are lists.
fn is_bun(json: &Value) -> bool {
    json.get("workspaces").is_some() && !fields(&json["packages"]).any(|(_, entry)| entry.is_object())
}

fn parse_json(text: &str) -> Result<Lockfile, String> {
    let json = json(text)?;
    if json.get("lockfileVersion").is_some() {
        if is_bun(&json) { Ok(Lockfile::new(Ecosystem::Npm, bun::parse(&json)?)) } else { npm::parse(&json) }
    } else if pipenv::is_lock(&json) {
        Ok(Lockfile::new(Ecosystem::Pypi, pipenv::parse(&json)?))
    } else if deno::is_lock(&json) {
        Ok(Lockfile::new(Ecosystem::Npm, deno::parse(&json)?))
    } else {
        Err("it is JSON, but not a package-lock.json, bun.lock, deno.lock or Pipfile.lock: it has no \
             `lockfileVersion`, nor the marks of the others"
            .into())
    }
}

/// An object's fields. Any other value has none.
fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// A list's items. Any other value has none.
fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The first field that is not among the `known` ones, which are separated by blanks.
fn unknown_field<'a>(value: &'a Value, known: &str) -> Option<&'a str> {
    fields(value).map(|(key, _)| key.as_str()).find(|key| !is_among(key, known))
}

fn is_among(word: &str, words: &str) -> bool {
    words.split_whitespace().any(|known| known == word)
}

/// Refuses a section that is there but is no table, which would otherwise read as an empty one.
fn table<'a>(parent: &'a Value, key: &str) -> Result<&'a Value, String> {
    let section = &parent[key];
    if section.is_object() || section.is_null() { Ok(section) } else { Err(format!("its `{key}` is not a table")) }
}

/// The documents of a YAML lockfile. All are mappings, and one has the `key` that the format was recognised by.
fn yaml_with_key(text: &str, key: &str) -> Result<Vec<Value>, String> {
    let documents = yaml(text)?;
    let are_mappings = documents.iter().all(|document| document.is_object() || document.is_null());
    if are_mappings && documents.iter().any(|document| document.get(key).is_some()) {
        Ok(documents)
    } else {
        Err(format!("it has a line with `{key}`, but is not a YAML mapping with that key"))
    }
}

/// The documents of a YAML text. The parser's budgets against alias bombs stay, with room for a large lockfile.
fn yaml(text: &str) -> Result<Vec<Value>, String> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_events: 8_000_000, max_nodes: 4_000_000 },
        with_snippet: false,
    };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| format!("it is not valid YAML: {error}"))
}
