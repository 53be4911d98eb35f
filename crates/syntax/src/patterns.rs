//! The fixed patterns and word lists that are written in this crate.

use std::sync::OnceLock;

use foldhash::HashSet;
use regex::bytes::Regex;

/// A pattern over bytes, whose classes are those of ASCII.
pub fn compile(pattern: &str) -> Regex {
    Regex::new(&format!("(?-u){pattern}")).expect("the pattern is valid")
}

/// A list that is written with blanks between its words.
pub struct WordList {
    text: &'static str,
    words: OnceLock<HashSet<&'static str>>,
}

impl WordList {
    pub const fn new(text: &'static str) -> Self {
        Self { text, words: OnceLock::new() }
    }

    pub fn has(&self, word: &str) -> bool {
        self.words.get_or_init(|| self.text.split_ascii_whitespace().collect()).contains(word)
    }
}
