//! Where a text's literals and comments are. Everything between them is code.

use std::ops::Range;

/// What a stretch of text is to the language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Code,
    /// TypeScript that leaves nothing behind when it is compiled.
    Type,
    Comment,
    /// With its quotes.
    Docstring,
    /// The text of a string or of a template, without its quotes.
    String,
    Regex,
    /// The text between JSX tags.
    Markup,
}

/// What the code around a string does with it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// It is the whole value that is assigned, exported or returned.
    Value,
    /// It is the value of a numeric key, as in a bundler's table of chunks.
    TableEntry,
    /// It names a module to load.
    Specifier,
    /// It is one piece of a template.
    Piece,
    #[default]
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub start: u32,
    pub end: u32,
    pub class: Class,
    pub role: Role,
}

impl Token {
    pub fn new(range: Range<usize>, class: Class) -> Self {
        Self { start: range.start as u32, end: range.end as u32, class, role: Role::Other }
    }

    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Each list is in order, and its members do not overlap.
#[derive(Clone, Default)]
pub struct Tokens {
    pub literals: Vec<Token>,
    pub types: Vec<Range<u32>>,
    /// Python's outermost brackets, within which layout means nothing.
    pub brackets: Vec<Range<u32>>,
    /// In TypeScript, where each statement or member of a list starts, unless it is a type.
    pub statements: Vec<u32>,
}

impl Tokens {
    /// The literal or comment that holds all of `range`, which must not be empty.
    pub fn around(&self, range: Range<usize>) -> Option<&Token> {
        self.literals_from(range.start)
            .first()
            .filter(|token| token.range().start <= range.start && range.end <= token.range().end)
    }

    /// The literals and comments that end after `offset`.
    pub fn literals_from(&self, offset: usize) -> &[Token] {
        &self.literals[self.literals.partition_point(|token| token.end as usize <= offset)..]
    }

    /// The types that end after `offset`.
    pub fn types_from(&self, offset: usize) -> &[Range<u32>] {
        &self.types[self.types.partition_point(|range| range.end as usize <= offset)..]
    }

    /// The statements that start within `range`, counted from its start.
    pub fn statements_within(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let first = self.statements.partition_point(|start| (*start as usize) < range.start);
        let starts = self.statements[first..].iter().map(|start| *start as usize);
        starts.take_while(move |start| *start < range.end).map(move |start| start - range.start)
    }

    /// In metadata, where the description starts.
    pub fn description_start(&self) -> usize {
        let description = self.literals.last().filter(|token| token.class == Class::Comment);
        description.map_or(usize::MAX, |token| token.start as usize)
    }

    pub fn class_at(&self, offset: usize) -> Class {
        self.or_type(self.around(offset..offset + 1).map_or(Class::Code, |token| token.class), offset)
    }

    /// `class`, unless the text at `offset` is part of a type.
    pub fn or_type(&self, class: Class, offset: usize) -> Class {
        if class != Class::Comment && holds(&self.types, offset) { Class::Type } else { class }
    }

    pub fn is_in_brackets(&self, offset: usize) -> bool {
        holds(&self.brackets, offset)
    }

    /// The literals and comments that reach into `range`, cut to it and counted from its start.
    pub fn within(&self, range: Range<usize>) -> impl Iterator<Item = (Range<usize>, Class)> {
        let Range { start, end } = range;
        let overlapping = self.literals_from(start).iter().take_while(move |token| (token.start as usize) < end);
        let cut = overlapping.map(move |token| {
            ((token.start as usize).max(start) - start..(token.end as usize).min(end) - start, token.class)
        });
        cut.filter(|(range, _)| !range.is_empty())
    }

    /// The same tokens in a text that has been changed so that each offset became `moved(offset)`.
    pub fn moved(&self, moved: impl Fn(u32) -> u32) -> Self {
        let ranges = |ranges: &[Range<u32>]| ranges.iter().map(|range| moved(range.start)..moved(range.end)).collect();
        let literals =
            self.literals.iter().map(|token| Token { start: moved(token.start), end: moved(token.end), ..*token });
        let statements = self.statements.iter().map(|start| moved(*start)).collect();
        Self { literals: literals.collect(), types: ranges(&self.types), brackets: ranges(&self.brackets), statements }
    }
}

fn holds(ranges: &[Range<u32>], offset: usize) -> bool {
    let next = ranges.partition_point(|range| range.end as usize <= offset);
    ranges.get(next).is_some_and(|range| range.start as usize <= offset)
}
