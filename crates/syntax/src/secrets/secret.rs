//! One key, token or password in a text.

use std::ops::Range;

pub struct Secret {
    pub kind: SecretKind,
    /// The pieces of its value, in order. There is at least one.
    pub pieces: Vec<Range<usize>>,
    /// Such a value is reported, and is not masked.
    pub(super) may_be_code: bool,
}

#[derive(Clone)]
pub enum SecretKind {
    PrivateKey,
    /// With its description, such as "an npm token".
    Token(&'static str),
    /// A variable of a `.env`, by name.
    Setting(String),
}

impl Secret {
    /// The same however the text around it is wrapped or quoted.
    pub fn value(&self, text: &[u8]) -> Vec<u8> {
        self.pieces.iter().flat_map(|piece| &text[piece.clone()]).copied().collect()
    }
}

/// Words, paths and placeholders seldom change between small letters, capitals and digits. Random text does all the time.
pub fn looks_random(value: &[u8]) -> bool {
    let class = |byte: u8| (byte.is_ascii_lowercase(), byte.is_ascii_uppercase());
    let changes = value.windows(2).filter(|pair| class(pair[0]) != class(pair[1])).count();
    let slashes = value.iter().filter(|byte| **byte == b'/').count();
    let is_sample = ["EXAMPLE", "example", "123456", "abcdefg", "ABCDEFG", "xxxxx", "XXXXX"]
        .iter()
        .any(|word| memchr::memmem::find(value, word.as_bytes()).is_some());
    value.len() >= 16 && changes * 5 >= value.len() && slashes * 6 <= value.len() + 6 && !is_sample
}
