//! Looks into parsed JSON, YAML or TOML, in which any value may have any type.

use serde_json::Value;

/// An object's fields. Any other value has none.
pub fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// A list's items. Any other value has none.
pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The first field that is not among the `known` ones, which are separated by blanks.
pub fn unknown_field<'a>(value: &'a Value, known: &str) -> Option<&'a str> {
    fields(value).map(|(key, _)| key.as_str()).find(|key| !is_among(key, known))
}

pub fn is_among(word: &str, words: &str) -> bool {
    words.split_whitespace().any(|known| known == word)
}

/// Refuses a section that is there but is no table, which would otherwise read as an empty one.
pub fn table<'a>(parent: &'a Value, key: &str) -> Result<&'a Value, String> {
    let section = &parent[key];
    if section.is_object() || section.is_null() { Ok(section) } else { Err(format!("its `{key}` is not a table")) }
}
