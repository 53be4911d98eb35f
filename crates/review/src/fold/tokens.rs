//! Splits the text around an edit into the tokens that folds compare.

use std::{ops::Range, sync::OnceLock};

use shipdiff_diff::words::is_word_byte;

use super::Names;
use crate::{
    pretty::Locals,
    syntax::{Class, Language, Regions},
};

/// One side of a section.
pub(super) struct Side<'a> {
    pub text: &'a [u8],
    language: Language,
    locals: Option<&'a Locals>,
    regions: OnceLock<Regions>,
    /// Where each outermost pair of brackets opens and closes.
    brackets: OnceLock<Vec<usize>>,
}

#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub text: &'a [u8],
    pub start: usize,
    /// The number of the version or file name that it is.
    pub name: Option<u32>,
}

impl<'a> Token<'a> {
    pub fn is_blank(&self) -> bool {
        self.text[0].is_ascii_whitespace()
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    /// What it aligns by.
    pub fn identity(&self) -> Result<u32, &'a [u8]> {
        self.name.ok_or(self.text)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Blanks {
    All,
    /// Without indentation, empty lines and wrapping, where the language gives them no meaning.
    Meaningful,
}

impl<'a> Side<'a> {
    pub fn new(text: &'a [u8], language: Language, locals: Option<&'a Locals>) -> Self {
        Self { text, language, locals, regions: OnceLock::new(), brackets: OnceLock::new() }
    }

    pub fn class_at(&self, offset: usize) -> Class {
        self.regions.get_or_init(|| Regions::of(self.text, self.language)).class_at(offset)
    }

    /// Whether the blank at `offset` could change what the code does.
    fn is_meaningful(&self, offset: usize) -> bool {
        let is_indent = offset == 0 || self.text[offset - 1] == b'\n';
        match self.language {
            Language::Python => {
                let brackets = self.brackets.get_or_init(|| self.find_brackets());
                let is_inside = brackets.partition_point(|it| *it <= offset) % 2 == 1;
                !is_inside || self.class_at(offset) != Class::Code || self.class_at(offset - 1) == Class::Comment
            }
            language => !(is_indent && language.is_free_form()) || self.class_at(offset) == Class::String,
        }
    }

    fn find_brackets(&self) -> Vec<usize> {
        let (mut edges, mut depth) = (Vec::new(), 0_usize);
        for (at, byte) in self
            .text
            .iter()
            .enumerate()
            .filter(|(at, byte)| b"()[]{}".contains(byte) && self.class_at(*at) == Class::Code)
        {
            let was_inside = depth > 0;
            depth = if b"([{".contains(byte) { depth + 1 } else { depth.saturating_sub(1) };
            edges.extend((was_inside != (depth > 0)).then_some(at));
        }
        // A bracket that is never closed was misread.
        edges.truncate(edges.len() / 2 * 2);
        edges
    }

    /// The symbol, if the token is a local name.
    pub fn symbol(&self, token: &Token) -> Option<u32> {
        let locals = self.locals?;
        locals.offsets.binary_search(&(token.start as u32)).ok().map(|index| locals.skeleton.occurrences[index])
    }

    pub fn tokens(&self, range: Range<usize>, blanks: Blanks, names: &Names) -> Vec<Token<'a>> {
        let mut tokens = Vec::with_capacity((range.len() / 2).min(4096));
        let mut start = range.start;
        while start < range.end {
            let rest = &self.text[start..range.end];
            let named = names.at_start(rest);
            let token = Token {
                text: &rest[..named.map_or_else(|| token_length(rest), |it| it.0)],
                start,
                name: named.map(|it| it.1),
            };
            if blanks == Blanks::All || !token.is_blank() || self.is_meaningful(start) {
                tokens.push(token);
            }
            start += token.text.len();
        }
        tokens
    }
}

/// A word, a run of blanks, an operator, or a single other byte. Operators stay whole so that `!=` is one token of
/// context, not two.
fn token_length(text: &[u8]) -> usize {
    let run = |is_member: fn(u8) -> bool| text.iter().take_while(|byte| is_member(**byte)).count();
    match text {
        [b' ' | b'\t', ..] => run(|byte| matches!(byte, b' ' | b'\t')),
        [b'=' | b'!' | b'<' | b'>' | b'&' | b'|', ..] => {
            1 + text[1..].iter().take(2).take_while(|it| b"=>&|".contains(it)).count()
        }
        _ => run(is_word_byte).max(1),
    }
}
