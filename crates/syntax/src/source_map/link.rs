//! Finds the comment that ties a built file to its map.

use super::error::InvalidMap;
use crate::paths::resolve;
use std::ops::Range;

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use bytes::Bytes;
use percent_encoding::percent_decode;

use crate::language::Language;

/// Each costs a search of its line, which may be the whole file.
const MAX_COMMENTS_AFTER: usize = 32;

pub enum Link {
    /// A path in the package.
    File(String),
    Inline(InlineMap),
}

/// A map held in the comment itself.
pub struct InlineMap {
    /// Where in the text its encoded form lies.
    pub payload: Range<usize>,
    is_base64: bool,
}

impl InlineMap {
    pub fn decode(&self, text: &[u8]) -> Result<Bytes, InvalidMap> {
        let encoded = &text[self.payload.clone()];
        if !self.is_base64 {
            return Ok(percent_decode(encoded).collect());
        }
        let unpadded = encoded.strip_suffix(b"==").or(encoded.strip_suffix(b"=")).unwrap_or(encoded);
        BASE64_STANDARD_NO_PAD.decode(unpadded).map(Bytes::from).map_err(|_| InvalidMap::NotBase64)
    }
}

impl Link {
    /// The last link wins, and only blanks and comments may follow it.
    pub fn find(path: &str, text: &[u8]) -> Option<Self> {
        if !matches!(Language::of(path), Language::Script | Language::Css) {
            return None;
        }
        let mut end = text.len();
        let mut comments = 0..MAX_COMMENTS_AFTER;
        let url = loop {
            comments.next()?;
            let rest = text[..end].trim_ascii_end();
            let line = memchr::memrchr(b'\n', rest).map_or(0, |at| at + 1);
            if let Some(url) = url_in(rest, line) {
                break url;
            }
            end = match rest.strip_suffix(b"*/") {
                Some(open) => memchr::memmem::rfind(open, b"/*")?,
                None => rest[line..].trim_ascii_start().starts_with(b"//").then_some(line)?,
            };
        };
        let Some(data) = text[url.clone()].strip_prefix(b"data:") else {
            return Some(Self::File(resolve(path, &percent_decode(&text[url]).decode_utf8().ok()?)?));
        };
        let (media_type, encoded) = data.split_at(memchr::memchr(b',', data)? + 1);
        let is_base64 = media_type.ends_with(b";base64,");
        Some(Self::Inline(InlineMap { payload: url.end - encoded.len()..url.end, is_base64 }))
    }
}

/// The address in a link that ends `text`, whose last line starts at `line`.
fn url_in(text: &[u8], line: usize) -> Option<Range<usize>> {
    const KEY: &[u8] = b"sourceMappingURL=";
    let key = line + memchr::memmem::rfind(&text[line..], KEY)?;
    let start = key + KEY.len();
    let url = match text[line..key].trim_ascii_end() {
        [.., b'/', b'/', b'#' | b'@'] => &text[start..],
        [.., b'/', b'*', b'#' | b'@'] => text[start..].strip_suffix(b"*/")?.trim_ascii_end(),
        _ => return None,
    };
    // Any of these could end the comment, or the string that it only seems to be outside of.
    let is_plain = url.iter().all(|byte| byte.is_ascii_graphic() && !b"\"'`".contains(byte));
    (is_plain && memchr::memmem::find(url, b"*/").is_none()).then_some(start..start + url.len())
}
