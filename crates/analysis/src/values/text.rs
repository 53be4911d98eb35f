//! Texts of which only parts are known.

use bytes::Bytes;
use foldhash::fast::FixedState;
use std::hash::BuildHasher;
use std::hash::Hash;
/// An unknown part of a text is one character from these planes, which Unicode leaves to private use.
const FIRST_HOLE: u32 = 0xf_0000;

const HOLES: u32 = 0x2_0000;

/// Stands for one unknown value, so that two texts that hold it can be seen to be the same path.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Hole(u32);

impl Hole {
    pub fn of(origin: impl Hash) -> Self {
        Self(FixedState::default().hash_one(origin) as u32 % HOLES)
    }

    pub fn is(character: char) -> bool {
        u32::from(character) >= FIRST_HOLE
    }
}

#[derive(Clone, Default)]
pub struct Text {
    pub bytes: Bytes,
    pub has_holes: bool,
    /// Whether going through it gives numbers, and not characters.
    pub is_buffer: bool,
    /// How many of its bytes were decoded.
    pub decoded: usize,
}

impl Text {
    pub fn new(bytes: impl Into<Bytes>) -> Self {
        Self { bytes: bytes.into(), ..Self::default() }
    }

    pub fn decoded(bytes: impl Into<Bytes>) -> Self {
        let bytes = bytes.into();
        Self { decoded: bytes.len(), bytes, ..Self::default() }
    }

    pub fn hole(hole: Hole) -> Self {
        Self { has_holes: true, ..Self::new(char::from_u32(FIRST_HOLE + hole.0).unwrap_or_default().to_string()) }
    }

    /// Other bytes that are made from these, and are as hidden as they were.
    pub fn changed_to(&self, bytes: impl Into<Bytes>) -> Self {
        let bytes = bytes.into();
        Self { decoded: self.decoded.min(bytes.len()), bytes, ..*self }
    }

    pub fn join<'a>(parts: impl IntoIterator<Item = &'a Self>, separator: &[u8]) -> Self {
        let (mut bytes, mut joined) = (Vec::new(), Self::default());
        for (index, part) in parts.into_iter().enumerate() {
            bytes.extend_from_slice(if index == 0 { b"" } else { separator });
            bytes.extend_from_slice(&part.bytes);
            joined.has_holes |= part.has_holes;
            joined.is_buffer |= part.is_buffer;
            joined.decoded += part.decoded;
        }
        Self { bytes: bytes.into(), ..joined }
    }

    /// The text, if people could read it. A stray control character does not make it data.
    pub fn readable(&self) -> Option<&str> {
        let controls = self.bytes.iter().filter(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()).count();
        str::from_utf8(&self.bytes).ok().filter(|_| controls * 4 < self.bytes.len().max(1))
    }
}

/// `./a.js` for a path such as `__dirname + "/a.js"`.
pub fn beside_own_file(path: &str) -> String {
    match path.rsplit_once(Hole::is) {
        Some((_, rest)) if rest.starts_with('/') => format!(".{rest}"),
        _ => path.to_owned(),
    }
}
