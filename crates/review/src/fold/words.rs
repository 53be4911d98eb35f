//! Splits the text around an edit into the words that folds compare. Each has the class that the parser gave its place.

use std::ops::Range;

use shipdiff_diff::words::is_word_byte;
use shipdiff_syntax::{
    language::Language,
    module::{Class, Tokens},
};

use super::names::Names;
use crate::{pretty::reprint::Locals, reading::Grammar};

/// One side of a section.
pub(super) struct Side<'a> {
    pub path: &'a str,
    pub text: &'a [u8],
    pub tokens: &'a Tokens,
    pub grammar: Grammar,
    pub locals: Option<&'a Locals>,
}

/// A name, a number, an operator or a run of blanks, in code or within a literal. None spans two tokens.
#[derive(Clone, Copy)]
pub(super) struct Word<'a> {
    pub text: &'a [u8],
    pub start: usize,
    pub class: Class,
    /// The number of the version or file name that it is.
    pub name: Option<u32>,
}

/// What a word aligns by. The same text as code and as a comment is a change.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Identity<'a> {
    text: &'a [u8],
    /// One more than the number of a name, and two bits for the class.
    kind: u32,
}

impl<'a> Word<'a> {
    pub fn is_blank(&self) -> bool {
        self.text[0].is_ascii_whitespace()
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    pub fn identity(&self) -> Identity<'a> {
        let class = match self.class {
            Class::Code | Class::Type => 0,
            Class::Comment => 1,
            Class::String | Class::Docstring | Class::Regex | Class::Markup => 2,
        };
        match self.name {
            Some(number) => Identity { text: &[], kind: (number + 1) << 2 | class },
            None => Identity { text: self.text, kind: class },
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Blanks {
    All,
    /// Without indentation, and in Python without wrapping, where the language gives them no meaning.
    Meaningful,
}

impl<'a> Side<'a> {
    /// The symbol, if the word is a local name.
    pub fn symbol(&self, word: &Word) -> Option<u32> {
        let locals = self.locals?;
        locals.offsets.binary_search(&(word.start as u32)).ok().map(|index| locals.skeleton.occurrences[index])
    }

    /// Whether the word is a local name whose spelling does not matter.
    pub fn is_only_local(&self, word: &Word) -> bool {
        self.symbol(word).is_some()
            && self.locals.is_some_and(|locals| locals.shorthands.binary_search(&(word.start as u32)).is_err())
    }

    /// The word's class, with types told from code.
    pub fn exact_class(&self, word: &Word) -> Class {
        self.tokens.or_type(word.class, word.start)
    }

    pub fn words(&self, range: Range<usize>, blanks: Blanks, names: &Names) -> Vec<Word<'a>> {
        let mut words = Vec::with_capacity((range.len() / 2).min(4096));
        let mut done = range.start;
        for (literal, class) in self.tokens.within(range.clone()) {
            self.split(done..range.start + literal.start, Class::Code, names, &mut words);
            done = range.start + literal.end;
            self.split(range.start + literal.start..done, class, names, &mut words);
        }
        self.split(done..range.end, Class::Code, names, &mut words);
        if blanks == Blanks::Meaningful {
            words.retain(|word| !word.is_blank() || self.is_meaningful(word));
        }
        words
    }

    fn split(&self, Range { mut start, end }: Range<usize>, class: Class, names: &Names, words: &mut Vec<Word<'a>>) {
        while start < end {
            let rest = &self.text[start..end];
            let named = names.at_start(rest);
            let length = named.map_or_else(|| word_length(rest), |(length, _)| length);
            words.push(Word { text: &rest[..length], start, class, name: named.map(|(_, number)| number) });
            start += length;
        }
    }

    /// Whether a blank could change what the code does.
    fn is_meaningful(&self, blank: &Word) -> bool {
        let starts_line = blank.start == 0 || self.text[blank.start - 1] == b'\n';
        match self.grammar {
            _ if !matches!(blank.class, Class::Code | Class::Comment) => true,
            Grammar::Python | Grammar::PythonStub => {
                let ends_comment = || blank.start > 0 && self.tokens.class_at(blank.start - 1) == Class::Comment;
                blank.class == Class::Comment || !self.tokens.is_in_brackets(blank.start) || ends_comment()
            }
            Grammar::Script | Grammar::Declarations | Grammar::Json | Grammar::Style => !starts_line,
            Grammar::Prose(Language::Script | Language::Json | Language::Css) => !starts_line,
            Grammar::Prose(_) | Grammar::Metadata => true,
        }
    }
}

/// Operators stay whole so that `!=` is one word of context, not two.
fn word_length(text: &[u8]) -> usize {
    let run = |is_member: fn(u8) -> bool| text.iter().take_while(|byte| is_member(**byte)).count();
    match text {
        [b' ' | b'\t', ..] => run(|byte| matches!(byte, b' ' | b'\t')),
        [b'=' | b'!' | b'<' | b'>' | b'&' | b'|', rest @ ..] => {
            1 + rest.iter().take(2).take_while(|byte| b"=>&|".contains(byte)).count()
        }
        _ => run(is_word_byte).max(1),
    }
}
