//! From a file's bytes, or an address's escapes, to text.

use percent_encoding::percent_decode_str;

/// The largest lockfile.
pub const MAX_BYTES: usize = 32 << 20;

/// Why a file cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("it is over the limit of {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("it is a binary file, or UTF-16 without a byte order mark")]
    Binary,
    #[error("it is Bun's binary lockfile; `bun install --save-text-lockfile` writes one that can be reviewed")]
    BunBinary,
    #[error("it has a merge conflict marker on line {line}")]
    Conflict { line: usize },
    #[error("{0}")]
    Malformed(String),
}

impl From<String> for Error {
    fn from(cause: String) -> Self {
        Self::Malformed(cause)
    }
}

/// A file's text, however an editor or a shell saved it: with a byte order mark, in UTF-16, or with CRLF.
pub fn decode(bytes: &[u8]) -> Result<String, Error> {
    if bytes.len() > MAX_BYTES {
        return Err(Error::TooLarge);
    }
    if bytes.starts_with(b"#!/usr/bin/env bun\nbun-lockfile-format") {
        return Err(Error::BunBinary);
    }
    // Names and versions are ASCII, so another encoding can only show in a comment.
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        return Err(Error::Binary);
    }
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    match text.lines().position(|line| line.starts_with("<<<<<<<") || line.starts_with(">>>>>>>")) {
        Some(index) => Err(Error::Conflict { line: index + 1 }),
        None => Ok(text),
    }
}

/// Reads TOML. The error gives the line, and does not quote it.
pub fn from_toml<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, String> {
    toml::from_str(text).map_err(|error| {
        let start = error.span().map_or(0, |span| span.start);
        let line = text.bytes().take(start).filter(|byte| *byte == b'\n').count() + 1;
        format!("line {line}: {}", error.message())
    })
}

pub(crate) fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// The value of a parameter in `a=b&c=d`.
pub(crate) fn parameter(parameters: &str, key: &str) -> Option<String> {
    parameters.split('&').find_map(|parameter| parameter.strip_prefix(key)?.strip_prefix('=')).map(decoded)
}
