//! Comparisons as text. Whatever comes from a package is escaped before a person's terminal can see it.

mod elision;
pub mod findings;
pub mod json;
pub mod lock;
pub mod markdown;
pub mod patch;
pub mod review;
pub mod stat;
mod style;

pub use style::{Colour, Style, printable};

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
