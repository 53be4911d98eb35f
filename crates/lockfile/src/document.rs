//! Recognises a lockfile's format by its contents, and parses its JSON, YAML or TOML once.

use serde_json::Value;

use crate::{
    readers::{bun, deno, pipenv, yarn},
    text::from_toml,
};

pub enum Document {
    Npm(Value),
    Bun(Value),
    Deno(Value),
    Pipenv(Value),
    /// Of uv, Poetry or PDM, or a `pylock.toml`.
    Toml(Value),
    Pnpm(Vec<Value>),
    Berry(Vec<Value>),
    ClassicYarn,
    /// Any other text.
    Requirements,
}

impl Document {
    pub fn parse(text: &str) -> Result<Self, String> {
        let first_line = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
        let first_line = first_line.unwrap_or_default();
        let opens_yarn_entry = first_line.ends_with(':') && first_line.contains('@') && !first_line.starts_with('-');
        if first_line.starts_with('{') {
            of_json(json(text)?)
        } else if is_toml(first_line) {
            from_toml(text).map(Self::Toml).map_err(|cause| format!("it is not valid TOML at {cause}"))
        } else if has_yaml_key(text, "lockfileVersion:") {
            yaml_with_key(text, "lockfileVersion").map(Self::Pnpm)
        } else if has_yaml_key(text, "__metadata:") {
            yaml_with_key(&yarn::mark_long_keys(text), "__metadata").map(Self::Berry)
        } else if opens_yarn_entry || text.lines().any(|line| line.starts_with("  version \"")) {
            Ok(Self::ClassicYarn)
        } else {
            Ok(Self::Requirements)
        }
    }
}

/// The format is told from the first line, so a mistake there sends a file to the wrong reader, whose complaint would
/// mislead. This gives the real cause, if the rest of the text shows it.
pub fn damaged_start(text: &str) -> Option<String> {
    let first = text.lines().position(|line| !line.trim().is_empty())?;
    let first_line = text.lines().nth(first)?.trim();
    let number = first + 1;
    let has_json_key = ["\"lockfileVersion\"", "\"_meta\"", "\"specifiers\""].iter().any(|key| text.contains(key));
    if has_json_key && !first_line.starts_with('{') {
        return Some(format!("it is not valid JSON: line {number} should open it with `{{`"));
    }
    let has_yaml_section = ["importers:", "packages:", "snapshots:"].iter().any(|key| has_yaml_key(text, key));
    if has_yaml_section && !has_yaml_key(text, "lockfileVersion:") {
        return Some(format!("it is not a valid YAML lockfile: line {number} should give its `lockfileVersion`"));
    }
    if text.contains("\n  resolution: ") && !has_yaml_key(text, "__metadata:") {
        return Some("it is not a valid YAML lockfile: it has yarn's entries, but no line `__metadata:`".into());
    }
    let has_toml_section = text.lines().any(|line| matches!(line, "[[package]]" | "[[packages]]"));
    if has_toml_section && !is_toml(first_line) && !first_line.starts_with('#') {
        return Some(format!("it is not valid TOML: there is a mistake at line {number}"));
    }
    None
}

/// In YAML, a colon ends a key only before a blank.
fn has_yaml_key(text: &str, key: &str) -> bool {
    let mut values = text.lines().filter_map(|line| line.trim_start_matches(['"', '\'']).strip_prefix(key));
    values.any(|value| value.is_empty() || value.starts_with([' ', '\t']))
}

/// Whether a file's first line is a table's heading or `key = value`, neither of which is a requirement.
fn is_toml(line: &str) -> bool {
    let is_key = |key: &str| key.trim().chars().all(|c| c.is_ascii_alphanumeric() || "-_\"'".contains(c));
    let is_assignment = |(key, value): (&str, &str)| is_key(key) && !key.starts_with('-') && !value.starts_with('=');
    line.starts_with('[') || line.split_once('=').is_some_and(is_assignment)
}

fn of_json(json: Value) -> Result<Document, String> {
    if json.get("lockfileVersion").is_some() {
        Ok(if bun::is_lock(&json) { Document::Bun(json) } else { Document::Npm(json) })
    } else if pipenv::is_lock(&json) {
        Ok(Document::Pipenv(json))
    } else if deno::is_lock(&json) {
        Ok(Document::Deno(json))
    } else {
        Err("it is JSON, but not a package-lock.json, bun.lock, deno.lock or Pipfile.lock: it has no \
             `lockfileVersion`, nor the marks of the others"
            .into())
    }
}

fn json(text: &str) -> Result<Value, String> {
    let error = match serde_json::from_str(text) {
        Ok(json) => return Ok(json),
        Err(error) => error,
    };
    let (line, column) = (error.line(), error.column());
    if error.to_string().contains("recursion") {
        return Err(format!("it is not valid JSON: it is nested too deeply at line {line}"));
    }
    // bun.lock has trailing commas.
    if text.contains("\"workspaces\"")
        && let Ok(json) = jsonc_parser::parse_to_serde_value(text, &Default::default())
    {
        return Ok(json);
    }
    if error.is_eof() {
        Err(format!("it is not valid JSON: it stops short at line {line}, so it may have been cut off"))
    } else {
        Err(format!("it is not valid JSON: there is a mistake at line {line}, column {column}"))
    }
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
pub fn yaml(text: &str) -> Result<Vec<Value>, String> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_events: 8_000_000, max_nodes: 4_000_000 },
        with_snippet: false,
    };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| {
        let line = error.location().map_or(1, |location| location.line());
        match error {
            serde_saphyr::Error::DuplicateMappingKey { key, .. } => {
                let key = key.unwrap_or_default();
                format!("it is not valid YAML: the key `{key:.100}` stands twice, the second time on line {line}")
            }
            serde_saphyr::Error::Budget { .. } => format!("its YAML is too large or nested too deeply at line {line}"),
            _ => format!("it is not valid YAML: there is a mistake at or before line {line}"),
        }
    })
}

#[cfg(test)]
mod tests {
    use crate::testing::refusal;

    #[test]
    fn says_the_cause_in_our_words() {
        let npm = "{\n  \"lockfileVersion\": 3\n}\n";
        let pnpm = "lockfileVersion: '9.0'\npackages:\n  a@1.0.0: {}\n";
        for (text, cause) in [
            (format!("npm warn deprecated\n{npm}"), "not valid JSON: line 1 should open it"),
            (format!("[main 1234] a commit\n{npm}"), "not valid JSON: line 1 should open it"),
            (npm.replacen('{', "", 1), "not valid JSON: line 2 should open it"),
            (npm.replace('}', ""), "may have been cut off"),
            (format!("Progress: resolved: 1\n{pnpm}"), "not valid YAML: there is a mistake at or before line 1"),
            (pnpm.replacen(':', "", 1), "line 1 should give its `lockfileVersion`"),
            ("Resolved 3 packages\nversion = 1\n[[package]]\n".into(), "not valid TOML: there is a mistake at line 1"),
            (
                "__metadata: {}\n\"a@npm:1\": {}\n\"a@npm:1\": {}\n".into(),
                "`a@npm:1` stands twice, the second time on line 3",
            ),
            ("a==1\n<<<<<<< HEAD\n".into(), "merge conflict marker on line 2"),
            ("#!/usr/bin/env bun\nbun-lockfile-format-v0\n\0".into(), "Bun's binary lockfile"),
            ("some prose here".into(), "line 1 is not a requirement"),
        ] {
            assert!(refusal(&text).contains(cause), "{text}: {}", refusal(&text));
        }
    }
}
