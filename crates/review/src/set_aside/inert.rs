//! Finds edits that change only comments, docstrings, types or blanks.
//!
//! Both sides of an edit are reduced to what runs, and must then be equal. A line break stays one, even within a
//! comment, since it can end a statement. So does Python's indentation.

use std::{ops::Range, sync::LazyLock};

use foldhash::HashSet;
use regex::bytes::Regex;
use shipdiff_diff::{Edit, Lines, words::is_word_byte};
use shipdiff_syntax::module::{Class, Token, Tokens};

use super::class::{CommentLines, SetAside};
use crate::{
    reading::{Grammar, Reading},
    view::Section,
};

/// What makes a comment an order to a bundler, a compiler or a runtime.
static SCRIPT_DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?-u)[#@]__[A-Z_]+__|(webpack|turbopack|rspack)[A-Z]\w+\s*:|source(Mapping)?URL|///\s*<|#(if|ifn?def|else|endif|include)\b|(?m:^[\s/*]*=\s*(require|include|link|depend_on|stub))|@(require\b|grant\b|codekit-|prepros-|vite-ignore|jsx|flow|preval|codegen|ngInject|bun\b|deno-types|ts-(self-)?types|cc_on)";
    Regex::new(pattern).expect("the pattern is valid")
});
/// A block of comments from which a runner installs dependencies (PEP 723), or by which a compiler is set up.
static PYTHON_DIRECTIVE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m-u)^#\s*(///\s*\w|cython\s*:|distutils\s*:)").expect("the pattern is valid"));
static USES_DOCSTRINGS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)__doc__|getdoc|docopt|\bply\b").expect("the pattern is valid"));

/// Fewer lines, with fewer bytes, are as quickly read as counted.
const MIN_COMMENT_LINES: usize = 3;
const MIN_COMMENT_BYTES: usize = 80;
/// A docstring with more blanks after it is code, which keeps the look-ups linear.
const MAX_TRAILING_BLANKS: usize = 100;
/// Brackets a literal's text. No UTF-8 text has this byte.
const LITERAL: u8 = 0xff;
const STATEMENT: u8 = 0xfe;

/// The class of each edit, which is given in bytes, and the comments within the others. `runs_docstrings` says that some file of the package does.
pub(super) fn classes(
    section: &Section,
    reading: &Reading,
    edits: &[Edit],
    runs_docstrings: bool,
) -> (Vec<Option<SetAside>>, CommentLines) {
    let is_python = matches!(reading.grammar, Grammar::Python | Grammar::PythonStub);
    let is_in_either = |pattern: &Regex| pattern.is_match(&section.old) || pattern.is_match(&section.new);
    if is_python && is_in_either(&PYTHON_DIRECTIVE) {
        return (vec![None; edits.len()], CommentLines::default());
    }
    let drops_docstrings = is_python && !runs_docstrings && !is_in_either(&USES_DOCSTRINGS);
    let drops_types = keeps_statements(section, reading, edits);
    let [old, new] = [(&section.old, &reading.old), (&section.new, &reading.new)].map(|(text, tokens)| Side {
        text,
        tokens,
        is_python,
        drops_docstrings,
        drops_types,
        directives: if is_python { HashSet::default() } else { directives(text, tokens) },
    });
    let class = |edit: &Edit| {
        let (before, after) = (old.reduce(edit.old.clone())?, new.reduce(edit.new.clone())?);
        let class = if before.had_types || after.had_types { SetAside::Declarations } else { SetAside::Comments };
        (before.text == after.text).then_some(class)
    };
    let classes: Vec<_> = edits.iter().map(class).collect();
    let code = || edits.iter().zip(&classes).filter(|(_, class)| class.is_none()).map(|(edit, _)| edit);
    let comments = CommentLines {
        old: old.comment_lines(code().map(|edit| edit.old.clone())),
        new: new.comment_lines(code().map(|edit| edit.new.clone())),
    };
    (classes, comments)
}

/// Where each comment that a tool obeys starts.
fn directives(text: &[u8], tokens: &Tokens) -> HashSet<u32> {
    let comments = tokens.literals.iter().filter(|token| token.class == Class::Comment);
    comments.filter(|token| SCRIPT_DIRECTIVE.is_match(&text[token.range()])).map(|token| token.start).collect()
}

/// Whether the unchanged lines start the same statements. Without the type between them, two can become one.
fn keeps_statements(section: &Section, reading: &Reading, edits: &[Edit]) -> bool {
    let end = Edit { old: section.old.len()..section.old.len(), new: section.new.len()..section.new.len() };
    let (mut from, mut to) = (0, 0);
    edits.iter().chain([&end]).all(|edit| {
        let before = reading.old.statements_within(from..edit.old.start);
        let is_same = before.eq(reading.new.statements_within(to..edit.new.start));
        (from, to) = (edit.old.end, edit.new.end);
        is_same
    })
}

struct Side<'a> {
    text: &'a [u8],
    tokens: &'a Tokens,
    is_python: bool,
    drops_docstrings: bool,
    drops_types: bool,
    directives: HashSet<u32>,
}

/// What stands between two tokens.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Gap {
    #[default]
    None,
    Space,
    LineBreak,
}

#[derive(Default)]
struct Reduced {
    text: Vec<u8>,
    had_types: bool,
    gap: Gap,
}

impl Reduced {
    fn widen(&mut self, gap: Gap) {
        if gap > self.gap {
            self.gap = gap;
        }
    }
}

impl Side<'_> {
    /// `None` if the lines mean something by where they are.
    fn reduce(&self, range: Range<usize>) -> Option<Reduced> {
        let is_continued =
            self.is_python && [&b"\\\n"[..], b"\\\r\n"].iter().any(|end| self.text[..range.start].ends_with(end));
        if is_continued || (range.start == 0 && self.text.starts_with(b"#!") && !self.is_whole(&range)) {
            return None;
        }
        let mut reduced = Reduced::default();
        reduced.widen(self.line_break_at(range.start));
        let mut at = range.start;
        while at < range.end {
            let next_type = self.tokens.types_from(at).first().filter(|_| self.drops_types);
            let type_start = next_type.map_or(usize::MAX, |span| span.start as usize);
            let literal = self.tokens.literals_from(at).first();
            let literal_start = literal.map_or(usize::MAX, |token| token.start as usize);
            if let Some(span) = next_type.filter(|_| type_start <= at) {
                reduced.had_types = true;
                reduced.widen(Gap::Space);
                at = span.end as usize;
            } else if let Some(token) = literal.filter(|_| literal_start <= at) {
                let text = &self.text[at..range.end.min(token.end as usize)];
                match token.class {
                    Class::Comment if self.is_remark(token) => reduced.widen(gap_of_comment(text)),
                    Class::Docstring if self.is_remark(token) => {}
                    _ => {
                        self.push(&mut reduced, at, LITERAL);
                        reduced.text.extend(text);
                        reduced.text.push(LITERAL);
                    }
                }
                at = token.end as usize;
            } else {
                let end = range.end.min(type_start).min(literal_start);
                self.push_code(&mut reduced, at..end)?;
                at = end;
            }
        }
        // The last line break can be lost to a type that goes on.
        if !reduced.text.is_empty() && reduced.gap == Gap::LineBreak {
            reduced.text.push(b'\n');
        }
        Some(reduced)
    }

    /// The runs of lines within `ranges` that hold whole comments or docstrings, and nothing else.
    fn comment_lines(&self, ranges: impl Iterator<Item = Range<usize>>) -> Vec<Range<usize>> {
        let (lines, mut runs) = (std::cell::LazyCell::new(|| Lines::new(self.text)), Vec::new());
        let is_blank = |range: Range<usize>| self.text[range].iter().all(|byte| b" \t\r\n".contains(byte));
        for range in ranges {
            let mut found: Vec<Range<usize>> = Vec::new();
            let inside =
                self.tokens.literals_from(range.start).iter().take_while(|token| token.end as usize <= range.end);
            for token in inside.filter(|token| token.start as usize >= range.start && self.is_remark(token)) {
                let own = lines.index_at(token.start as usize)..lines.index_at(token.end as usize - 1) + 1;
                let bytes = lines.bytes(own.clone());
                let is_first =
                    self.text[bytes.start..token.start as usize].iter().rev().all(|byte| b" \t".contains(byte));
                if !is_first || !is_blank(token.end as usize..bytes.end) {
                    continue;
                }
                match found.last_mut() {
                    Some(run) if is_blank(lines.bytes(run.end..own.start)) => run.end = own.end,
                    _ => found.push(own),
                }
            }
            let is_long = |run: &Range<usize>| {
                run.len() >= MIN_COMMENT_LINES || lines.slice(run.clone()).trim_ascii().len() >= MIN_COMMENT_BYTES
            };
            runs.extend(found.into_iter().filter(is_long));
        }
        runs
    }

    /// Whether it is a comment or a docstring that nothing obeys.
    fn is_remark(&self, token: &Token) -> bool {
        match token.class {
            Class::Comment => !self.directives.contains(&token.start),
            Class::Docstring => self.drops_docstrings && self.ends_line(token.end as usize),
            _ => false,
        }
    }

    fn is_whole(&self, range: &Range<usize>) -> bool {
        range.len() == self.text.len()
    }

    fn push_code(&self, reduced: &mut Reduced, range: Range<usize>) -> Option<()> {
        for at in range {
            match self.text[at] {
                b' ' | b'\t' => reduced.widen(Gap::Space),
                b'\n' | b'\r' => reduced.widen(self.line_break_at(at)),
                b'\\' | b'\x0c' if self.is_python => return None,
                byte => self.push(reduced, at, byte),
            }
        }
        Some(())
    }

    fn line_break_at(&self, offset: usize) -> Gap {
        if self.tokens.is_in_brackets(offset) { Gap::Space } else { Gap::LineBreak }
    }

    /// Adds the byte that stands at `at`, after as much of the gap before it as could matter.
    fn push(&self, reduced: &mut Reduced, at: usize, byte: u8) {
        let last = reduced.text.last().copied();
        match std::mem::take(&mut reduced.gap) {
            Gap::LineBreak => {
                reduced.text.push(b'\n');
                if self.is_python {
                    let indent = self.text[..at].iter().rev().take_while(|byte| matches!(byte, b' ' | b'\t'));
                    reduced.text.extend(indent);
                }
            }
            // `f"{a = }"` prints its blanks, and the parser lists no brackets there.
            Gap::Space
                if last.is_some_and(|last| {
                    could_join(last, byte) || (self.is_python && !self.tokens.is_in_brackets(at))
                }) =>
            {
                let blanks =
                    self.text[..at].iter().rev().take_while(|byte| self.is_python && matches!(byte, b' ' | b'\t'));
                reduced.text.push(b' ');
                if !self.tokens.is_in_brackets(at) {
                    reduced.text.extend(blanks);
                }
            }
            _ => {}
        }
        if self.drops_types && self.tokens.statements.binary_search(&(at as u32)).is_ok() {
            reduced.text.push(STATEMENT);
        }
        reduced.text.push(byte);
    }

    /// In `"doc"; run()` the docstring's indentation is the call's.
    fn ends_line(&self, offset: usize) -> bool {
        let next = self.text[offset..]
            .iter()
            .enumerate()
            .find(|(at, byte)| *at == MAX_TRAILING_BLANKS || !b" \t".contains(byte));
        next.is_none_or(|(_, byte)| matches!(byte, b'\n' | b'\r' | b'#'))
    }
}

fn gap_of_comment(text: &[u8]) -> Gap {
    let has = |separator: &str| memchr::memmem::find(text, separator.as_bytes()).is_some();
    if ["\n", "\r", "\u{2028}", "\u{2029}"].into_iter().any(has) { Gap::LineBreak } else { Gap::Space }
}

/// Whether two tokens could be read as others without a blank between them.
fn could_join(last: u8, next: u8) -> bool {
    let is_lone = |byte: u8| b"()[]{},;".contains(&byte);
    let is_operator = |byte: u8| !is_word_byte(byte) && !b".\"'`#\\@".contains(&byte) && byte != LITERAL;
    !is_lone(last) && !is_lone(next) && is_operator(last) == is_operator(next)
}
