//! Reads the lockfiles of npm, yarn, pnpm, Bun, Deno, uv, Poetry, PDM, pipenv and pip, recognised by their contents.
//!
//! Nothing falls through: what a reader neither understands nor knows to be harmless becomes an entry with
//! [`Source::Unreviewable`], so that adding or changing it shows.

mod bun;
mod changes;
mod conditions;
mod deno;
mod entry;
mod identity;
mod npm;
mod pip_syntax;
mod pipenv;
mod pnpm;
mod python;
mod requirements;
mod text;
mod yarn;

use std::path::Path;

use serde_json::Value;

pub use self::{
    changes::{Difference, LockChange, LockStatus, changes, compare},
    conditions::{Conditions, Omission},
    entry::{Locked, Source},
    identity::Concern,
    requirements::{IncludeError, Includes},
    text::{decode, from_toml},
};

/// The largest lockfile.
pub const MAX_BYTES: usize = 32 << 20;
/// Another name for [`MAX_BYTES`].
pub const MOST_BYTES: usize = MAX_BYTES;

/// The packages that a lockfile pins, sorted. An empty file pins none. The error says what is wrong with it.
pub fn parse(bytes: &[u8]) -> Result<Vec<Locked>, String> {
    parse_at(bytes, Path::new(""), &|_| Err(IncludeError::Unreadable("only one file's text was given".into())))
}

/// As [`parse`], for the file at `path`. `includes` reads the files that its `-r` and `-c` lines name.
pub fn parse_at(bytes: &[u8], path: &Path, includes: Includes) -> Result<Vec<Locked>, String> {
    let text = text::decode(bytes)?;
    let mut locked = match Format::of(&text) {
        Format::Json => parse_json(&text),
        Format::Toml => python::parse(&text),
        Format::Pnpm => pnpm::parse(&text),
        Format::Berry => yarn::parse_berry(&text),
        Format::ClassicYarn => yarn::parse_classic(&text),
        Format::Requirements => requirements::parse(&text, path, includes),
    }?;
    for entry in &mut locked {
        entry.checksums.sort();
        entry.checksums.dedup();
    }
    locked.sort();
    locked.dedup();
    Ok(locked)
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
        let has_key = |key: &str| text.lines().any(|line| line.trim_start_matches(['"', '\'']).starts_with(key));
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
        lenient.ok_or_else(|| format!("it is not valid JSON: {strict}"))
    })
}

/// npm's entries are objects, and Bun's are lists.
fn is_bun(json: &Value) -> bool {
    json.get("workspaces").is_some() && !fields(&json["packages"]).any(|(_, entry)| entry.is_object())
}

fn parse_json(text: &str) -> Result<Vec<Locked>, String> {
    let json = json(text)?;
    if json.get("lockfileVersion").is_some() {
        if is_bun(&json) { bun::parse(&json) } else { npm::parse(&json) }
    } else if pipenv::is_lock(&json) {
        pipenv::parse(&json)
    } else if deno::is_lock(&json) {
        deno::parse(&json)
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

/// The documents of a YAML text. The parser's budgets against alias bombs stay, with room for a large lockfile.
fn yaml(text: &str) -> Result<Vec<Value>, String> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_events: 8_000_000, max_nodes: 4_000_000 },
        with_snippet: false,
    };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| format!("it is not valid YAML: {error}"))
}
