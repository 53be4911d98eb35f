//! Reads query strings, by the same rules on every route.
//!
//! Of a repeated parameter the last counts, an empty one counts as left out, and an unknown one is ignored. A refusal
//! names the parameter.

use std::{cell::Cell, fmt, num::ParseIntError, str::FromStr};

use axum::http::Uri;
use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeOwned, value::MapDeserializer},
};
use shipdiff_base::error::{Error, Result};
use shipdiff_diff::Whitespace;

/// These are refused when empty: a bot whose variable is unset must not get an unpinned answer.
const PINS: [&str; 3] = ["digest", "from_digest", "to_digest"];

#[derive(Clone, Default)]
pub(super) struct Query(Vec<(String, String)>);

impl Query {
    pub fn of(uri: &Uri) -> Self {
        Self::from_text(uri.query().unwrap_or_default())
    }

    /// A form's body is written in the same way.
    pub fn from_text(text: &str) -> Self {
        Self(url::form_urlencoded::parse(text.as_bytes()).into_owned().collect())
    }

    /// Reads the parameters that are the fields of `T`. One that is not a plain `String` needs a `deserialize_with`,
    /// such as [`parsed`].
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        let mut last_values = std::collections::BTreeMap::new();
        for (key, value) in &self.0 {
            last_values.insert(key.as_str(), value.as_str());
        }
        last_values.retain(|key, value| !value.is_empty() || PINS.contains(key));
        // serde does not say which field it refused, but it reads each value straight after its key.
        let current_key = Cell::new("");
        let pairs = last_values.into_iter().inspect(|(key, _)| current_key.set(key));
        T::deserialize(MapDeserializer::<_, Refusal>::new(pairs)).map_err(|refusal| refusal.of(current_key.get()))
    }

    /// One parameter, for the pages, whose parts each read a few.
    pub fn get(&self, key: &str) -> Option<&str> {
        let (_, value) = self.0.iter().rfind(|(name, _)| name == key)?;
        (!value.is_empty()).then_some(value)
    }

    pub fn with(mut self, key: &str, value: impl ToString) -> Self {
        self.0.push((key.to_owned(), value.to_string()));
        self
    }

    pub fn without(&self, key: &str) -> Self {
        Self(self.0.iter().filter(|(name, _)| name != key).cloned().collect())
    }

    pub fn required(&self, key: &'static str) -> Result<&str> {
        self.get(key).ok_or_else(|| Refusal::Missing(key).of(key))
    }

    pub fn parsed<T: FromStr<Err: fmt::Display>>(&self, key: &str) -> Result<Option<T>> {
        let Some(text) = self.get(key) else { return Ok(None) };
        text.parse().map(Some).map_err(|cause: T::Err| Refusal::Invalid(cause.to_string()).of(key))
    }

    /// Where a page starts.
    pub fn cursor(&self) -> Result<usize> {
        Ok(self.parsed::<Cursor>("cursor")?.unwrap_or_default().0)
    }
}

/// Where a page starts. A whole `next` address is taken for the cursor in it.
#[derive(Clone, Copy, Default)]
pub(super) struct Cursor(pub usize);

impl FromStr for Cursor {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        match text.split_once('?') {
            Some((_, query)) => Query::from_text(query).get("cursor").unwrap_or("0").parse().map(Self),
            None => text.parse().map(Self),
        }
    }
}

/// Deserializes an optional parameter through `FromStr`.
pub(super) fn parsed<'de, D, T>(deserializer: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: FromStr<Err: fmt::Display>,
{
    String::deserialize(deserializer)?.parse().map(Some).map_err(de::Error::custom)
}

/// Deserializes a parameter that is on or off.
pub(super) fn switch<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    match String::deserialize(deserializer)?.as_str() {
        "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        other => Err(de::Error::unknown_variant(other, &["true", "false"])),
    }
}

pub(super) fn whitespace<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Whitespace>, D::Error> {
    match String::deserialize(deserializer)?.as_str() {
        "compare" => Ok(Some(Whitespace::Compare)),
        "ignore" => Ok(Some(Whitespace::Ignore)),
        other => Err(de::Error::unknown_variant(other, &["compare", "ignore"])),
    }
}

pub(super) fn whitespace_name(whitespace: Whitespace) -> &'static str {
    match whitespace {
        Whitespace::Compare => "compare",
        Whitespace::Ignore => "ignore",
    }
}

/// What is wrong with one parameter.
#[derive(Debug)]
enum Refusal {
    Missing(&'static str),
    NotOneOf(&'static [&'static str]),
    Invalid(String),
}

impl Refusal {
    fn of(self, key: &str) -> Error {
        let key = if let Self::Missing(field) = self { field } else { key };
        Error::bad_request(format!("`{key}` {self}"))
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing(_) => f.write_str("is missing"),
            Self::NotOneOf(values) => write!(f, "is `{}`", values.join("` or `")),
            Self::Invalid(cause) => write!(f, "is not valid: {cause}"),
        }
    }
}

impl std::error::Error for Refusal {}

impl de::Error for Refusal {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self::Invalid(cause.to_string())
    }

    fn unknown_variant(_: &str, expected: &'static [&'static str]) -> Self {
        Self::NotOneOf(expected)
    }

    fn missing_field(field: &'static str) -> Self {
        Self::Missing(field)
    }
}
