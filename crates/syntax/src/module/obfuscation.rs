//! The signs of obfuscation that a syntax tree shows.

use sha2::{Digest as _, Sha256};

/// One file has no more of one kind of sign noted.
pub(crate) const MAX_SIGHTINGS: usize = 200;

/// A SHA-256 hash, so that a publisher cannot make two payloads look alike.
pub type Digest = [u8; 32];

pub fn digest<'a>(parts: impl IntoIterator<Item = &'a str>) -> Digest {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update(part.len().to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().into()
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Obfuscation {
    /// `eval(function (p, a, c, k) { … }(…))`.
    Packed { payload: Digest, length: usize },
    /// `var _0x3f2a`.
    HexNames { names: Digest, count: usize },
    /// `table.push(table.shift())`, and members such as `window[name(0x1f0)]`.
    RotatedTable { lookups: Digest, count: usize },
    /// `"\x65\x76\x61\x6c"`.
    EscapedLetters { strings: Digest, count: usize },
    /// `ｅｖａｌ`, which Python reads as `eval`.
    LookAlikeName(String),
}

/// Something that was seen, and the byte offset at which it was.
#[derive(Clone)]
pub struct Sighting<T> {
    pub what: T,
    pub offset: usize,
}

/// How many plain letters a string, as it is `written`, spells as escapes.
pub(crate) fn escaped_letters(written: &str) -> usize {
    let is_letter = |escape: &&str| {
        let code = escape.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        code.is_some_and(|byte| byte.is_ascii_alphabetic())
    };
    written.split("\\x").skip(1).chain(written.split("\\u00").skip(1)).filter(is_letter).count()
}
