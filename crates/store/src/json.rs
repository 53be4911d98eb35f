//! Values that are stored as text.

use shipdiff_base::error::{Error, Result};

pub(super) fn to_json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::internal("a record cannot be stored", error))
}

pub(super) fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| Error::internal("a stored record is invalid", error))
}

/// An enum's variant, stored by its name in JSON.
pub(super) fn from_word<T: serde::de::DeserializeOwned>(word: &str) -> Result<T> {
    from_json(&format!("\"{word}\""))
}
