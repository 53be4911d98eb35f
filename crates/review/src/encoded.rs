//! Long encoded literals, which a report may give by their start, length and hash.

use crate::view::EncodedLines;
use std::ops::Range;

use shipdiff_diff::Lines;
use shipdiff_syntax::module::{Class, Tokens};

use crate::{reading::Reading, view::Section};

/// A shorter literal is always printed.
const MIN_LENGTH: usize = 1025;

impl EncodedLines {
    pub(crate) fn of(section: &Section, reading: &Reading) -> Self {
        let side = |text: &[u8], tokens: &Tokens, changed: &mut dyn Iterator<Item = usize>| {
            if text.len() < MIN_LENGTH {
                return Vec::new();
            }
            let lines = Lines::new(text);
            let is_data = |index: &usize| {
                let start = lines.bytes(*index..*index).start;
                let mut runs = encoded_runs(lines.get(*index)).peekable();
                let is_literal = |run: Range<usize>| {
                    let token = tokens.around(start + run.start..start + run.end);
                    token.is_some_and(|token| matches!(token.class, Class::String | Class::Docstring | Class::Comment))
                };
                runs.peek().is_some() && (!reading.is_parsed() || runs.all(is_literal))
            };
            changed.filter(is_data).collect()
        };
        Self {
            old: side(&section.old, &reading.old, &mut section.edits.iter().flat_map(|edit| edit.old.clone())),
            new: side(&section.new, &reading.new, &mut section.edits.iter().flat_map(|edit| edit.new.clone())),
        }
    }
}

/// The long runs of base64 or hexadecimal digits in a line that seem to fill a string, or the rest of a `data:` URL.
pub fn encoded_runs(line: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let line = if line.len() >= MIN_LENGTH { line } else { &[] };
    let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/');
    let runs = line.chunk_by(move |a, b| is_digit(a) && is_digit(b)).scan(0, |end, run| {
        *end += run.len();
        Some(*end - run.len()..*end)
    });
    runs.filter(|run| run.len() >= MIN_LENGTH).filter(move |run| {
        let after = line[run.end..].iter().find(|byte| **byte != b'=');
        match (line[..run.start].last(), after) {
            (Some(open @ (b'"' | b'\'' | b'`')), Some(close)) => open == close,
            _ => line[..run.start].ends_with(b"base64,"),
        }
    })
}
