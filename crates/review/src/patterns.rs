//! The fixed patterns and word lists that are written in this crate.

use regex::bytes::Regex;

/// A pattern over bytes, whose classes are those of ASCII.
pub(crate) fn compile(pattern: &str) -> Regex {
    Regex::new(&format!("(?-u){pattern}")).expect("the pattern is valid")
}

/// Whether `word` is in a list that is written with blanks between its words.
pub(crate) fn is_among(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|known| known == word)
}
