//! Reads the package managers' files. A missing one is empty. No error quotes a file, since it may hold tokens.

use std::{
    fs,
    io::ErrorKind::{NotADirectory, NotFound},
    path::Path,
};

use globset::GlobBuilder;
use serde_json::Value;

use crate::Error;

pub(crate) fn text(path: &Path) -> Result<String, Error> {
    match fs::read(path) {
        Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned()),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(String::new()),
        Err(error) => Err(Error::Settings(format!("{} cannot be read: {error}", path.display()))),
    }
}

pub(crate) fn toml(path: &Path) -> Result<Value, Error> {
    let text = text(path)?;
    toml::from_str(&text).map_err(|error| {
        let line = error.span().map(|span| text.bytes().take(span.start).filter(|byte| *byte == b'\n').count() + 1);
        invalid(path, line)
    })
}

pub(crate) fn yaml(path: &Path) -> Result<Value, Error> {
    let text = text(path)?;
    if text.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#')) {
        return Ok(Value::Null);
    }
    serde_saphyr::from_str(&text).map_err(|error| invalid(path, error.location().map(|at| at.line() as usize)))
}

pub(crate) fn invalid(path: &Path, line: Option<usize>) -> Error {
    let place = line.map(|line| format!(" at line {line}")).unwrap_or_default();
    Error::Settings(format!("{} is not valid{place}", path.display()))
}

/// The fields of a table. Anything else has none.
pub(crate) fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// The items of a list, or the value itself where one may stand for a list.
pub(crate) fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        single => std::slice::from_ref(single),
    }
}

pub(crate) fn strings(value: &Value) -> impl Iterator<Item = &str> {
    items(value).iter().filter_map(Value::as_str)
}

/// A setting as `.npmrc` would hold it, with the items of a list on lines of their own.
pub(crate) fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        Value::Array(_) => Some(strings(value).collect::<Vec<_>>().join("\n")),
        Value::Null | Value::Object(_) => None,
    }
}

/// Whether a workspace's pattern, which is relative to its root, names this folder.
pub(crate) fn names_folder(pattern: &str, root: &Path, folder: &Path) -> bool {
    let pattern = pattern.trim_start_matches("./").trim_matches('/');
    let glob = GlobBuilder::new(pattern).literal_separator(true).build();
    glob.is_ok_and(|glob| folder.strip_prefix(root).is_ok_and(|below| glob.compile_matcher().is_match(below)))
}
