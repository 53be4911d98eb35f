//! Finds the strings and comments of a text without parsing it, so that it works on anything and never recurses.
//!
//! Telling a regular expression from a division is a guess, so this serves only for colours, for spotting minified
//! text, and for text that cannot run. Folds in code rest on `module::tokens`.

use crate::language::Language;
use shipdiff_diff::words::is_word_byte;
use std::ops::Range;
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Code,
    String,
    Comment,
}

/// The strings and comments of a text, in order.
pub struct Regions(pub Vec<(Range<usize>, Class)>);

impl Regions {
    pub fn of(text: &[u8], language: Language) -> Self {
        match language {
            Language::Prose => Self(vec![(0..text.len(), Class::Comment)]),
            _ => Self(Scanner { text, language, at: 0, templates: Vec::new(), failed_before: 0 }.collect()),
        }
    }

    pub fn class_at(&self, offset: usize) -> Class {
        let found = self.0.get(self.0.partition_point(|(range, _)| range.end <= offset));
        found.filter(|(range, _)| range.start <= offset).map_or(Class::Code, |(_, class)| *class)
    }
}

/// The bytes that can start a region: 1 anywhere, 2 inside a template, 4 in CSS.
const STARTS: [u8; 256] = {
    let (mut starts, mut byte) = ([0; 256], 0);
    while byte < 128 {
        starts[byte] = match byte as u8 {
            b'"' | b'\'' | b'`' | b'/' | b'#' => 1,
            b'{' | b'}' => 2,
            b'(' => 4,
            _ => 0,
        };
        byte += 1;
    }
    starts
};

struct Scanner<'a> {
    text: &'a [u8],
    language: Language,
    at: usize,
    /// For each `${` that is open, the braces opened inside it.
    templates: Vec<usize>,
    /// A literal was found unclosed up to here. Not trying again keeps a line of stray slashes linear.
    failed_before: usize,
}

impl Iterator for Scanner<'_> {
    type Item = (Range<usize>, Class);

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            // Braces matter only inside a template, and brackets only for CSS's `url(`.
            let wanted = 1 | u8::from(!self.templates.is_empty()) << 1 | u8::from(self.language == Language::Css) << 2;
            let is_start = |byte: &u8| STARTS[usize::from(*byte)] & wanted != 0;
            let start = self.at + self.text.get(self.at..)?.iter().position(is_start)?;
            self.at = start + 1;
            if let Some((end, class)) = self.region_at(start) {
                self.at = end.min(self.text.len());
                return Some((start..self.at, class));
            }
        }
    }
}

impl Scanner<'_> {
    fn region_at(&mut self, start: usize) -> Option<(usize, Class)> {
        use Language::{Config, Css, Json, Markup, Python, Script, Unknown};
        let (text, language) = (self.text, self.language);
        let until = |from: usize, end: &[u8]| {
            memchr::memmem::find(&text[from..], end).map_or(text.len(), |at| from + at + end.len())
        };
        let line_end = || memchr::memchr2(b'\n', b'\r', &text[start..]).map_or(text.len(), |at| start + at);
        match (&text[start..], language) {
            ([b'/', b'*', ..], Script | Css | Json | Unknown) => Some((until(start + 2, b"*/"), Class::Comment)),
            ([b'/', b'/', ..], Script | Json) => Some((line_end(), Class::Comment)),
            ([b'#', ..], Python) => Some((line_end(), Class::Comment)),
            ([b'#', ..], Config) if start == 0 || text[start - 1].is_ascii_whitespace() => {
                Some((line_end(), Class::Comment))
            }
            ([b'"', b'"', b'"', ..] | [b'\'', b'\'', b'\'', ..], Python) => {
                Some((until(start + 3, &text[start..start + 3]), Class::String))
            }
            ([b'\'', ..], Markup) => None,
            ([quote @ (b'"' | b'\''), ..], _) => self.literal(start, *quote),
            ([b'/', ..], Script) if self.expects_value(start) => self.literal(start, b'/'),
            ([b'(', next, ..], Css) if text[..start].ends_with(b"url") && !b"\"' ".contains(next) => {
                self.literal(start, b')')
            }
            ([b'`', ..], Script) => Some(self.template(start)),
            ([b'}', ..], Script) if self.templates.pop_if(|depth| *depth == 0).is_some() => Some(self.template(start)),
            ([brace @ (b'{' | b'}'), ..], Script) => {
                let depth = self.templates.last_mut()?;
                *depth = if *brace == b'{' { *depth + 1 } else { *depth - 1 };
                None
            }
            _ => None,
        }
    }

    /// A literal that ends with `close` on the same line.
    fn literal(&mut self, start: usize, close: u8) -> Option<(usize, Class)> {
        let (mut at, mut in_set) = (start + 1, false);
        while start >= self.failed_before {
            if close != b'/' {
                let rest = self.text.get(at..).unwrap_or_default();
                at += memchr::memchr3(close, b'\\', b'\n', rest).unwrap_or(rest.len());
            }
            match self.text.get(at) {
                None | Some(b'\n') => self.failed_before = at,
                Some(b'\\') => at += 1,
                Some(bracket @ (b'[' | b']')) if close == b'/' => in_set = *bracket == b'[',
                Some(byte) if *byte == close && !in_set => return Some((at + 1, Class::String)),
                Some(_) => {}
            }
            at += 1;
        }
        None
    }

    /// A stretch of a template, up to its end or its next `${`.
    fn template(&mut self, start: usize) -> (usize, Class) {
        let mut at = start + 1;
        loop {
            match self.text.get(at..).unwrap_or_default() {
                [] | [b'`', ..] => return (at + 1, Class::String),
                [b'$', b'{', ..] => {
                    self.templates.push(0);
                    return (at + 2, Class::String);
                }
                [b'\\', ..] => at += 2,
                _ => at += 1,
            }
        }
    }

    fn expects_value(&self, at: usize) -> bool {
        let before = self.text[..at].trim_ascii_end();
        let word = &before[before.len() - before.iter().rev().take_while(|byte| is_word_byte(**byte)).count()..];
        match word {
            b"" => {
                !matches!(before, [.., b')' | b']' | b'"' | b'\'' | b'`' | b'<'] | [.., b'+', b'+'] | [.., b'-', b'-'])
            }
            _ => matches!(
                word,
                b"return" | b"typeof" | b"case" | b"else" | b"void" | b"in" | b"of" | b"yield" | b"throw"
            ),
        }
    }
}
