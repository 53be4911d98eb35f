//! Decides what is minified, and reprints it.

use std::sync::Arc;

use bytes::Bytes;
use shipdiff_analysis::facts::Facts;
use shipdiff_diff::{Lines, extension};
use shipdiff_syntax::{
    language::Language,
    module::{Dialect, Failure, Layout, Skeleton, Tokens},
    scanner::Regions,
};

use super::{
    brackets,
    matching::{Trust, match_symbols},
    quotes, renaming,
};
use crate::view::Section;

/// A line with at least this much code, and hardly any blanks, was not written by hand.
const DENSE_LINE: usize = 60;
const LONG_LINE: usize = 200;

pub(crate) struct Pretty {
    pub section: Section,
    /// For a script, the local names of the old and of the new text.
    pub locals: Option<Arc<[Locals; 2]>>,
    /// Where in the new source each line of the new text starts.
    pub line_offsets: Vec<u32>,
    /// For a script, the literals and comments of the old and of the new text.
    pub tokens: Option<[Tokens; 2]>,
}

pub(crate) struct Locals {
    pub skeleton: Arc<Skeleton>,
    /// Where in the printed text each of the skeleton's occurrences stands.
    pub offsets: Vec<u32>,
    /// Those of the offsets where the name is a property's, an import's or an export's too.
    pub shorthands: Vec<u32>,
}

#[derive(Debug, thiserror::Error)]
#[error("the {side} file: {failure}")]
pub(crate) struct Unprintable {
    side: &'static str,
    failure: Failure,
}

/// Whether either side is minified, or the lines that changed are: a bundle may be so only in parts.
pub(crate) fn is_wanted(path: &str, raw: &Section) -> bool {
    let is_in_part = || {
        let lines = Lines::new(&raw.new);
        let changed = raw.edits.iter().map(|it| lines.slice(it.new.clone())).collect::<Vec<_>>().concat();
        changed.len() > 10 * LONG_LINE && changed.len() < raw.new.len() && is_minified(path, &changed)
    };
    is_minified(path, &raw.new)
        || is_minified(path, &raw.old)
        || (Language::of(path) == Language::Script && is_in_part())
}

/// Whether most of the text's code stands on lines that only a program would write.
fn is_minified(path: &str, text: &[u8]) -> bool {
    let language = Language::of(path);
    let lines = || lines_of(text);
    match language {
        Language::Json => text.len() > DENSE_LINE && lines().any(|line| line.len() * 10 >= text.len() * 9),
        Language::Script if extension(path).contains('t') => false,
        Language::Script | Language::Css => {
            let in_long_lines: usize = lines().map(<[u8]>::len).filter(|it| *it > LONG_LINE).sum();
            let is_short = text.len() < 10 * LONG_LINE;
            (path.contains(".min.") && !text.is_empty())
                || ((is_short || in_long_lines * 4 > text.len()) && is_dense(text, language))
        }
        _ => false,
    }
}

fn lines_of(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    memchr::memchr_iter(b'\n', text)
        .chain([text.len()])
        .scan(0, |start, end| Some(&text[std::mem::replace(start, end + 1)..end]))
}

fn is_dense(text: &[u8], language: Language) -> bool {
    let mut code = text.to_vec();
    for (range, _) in Regions::of(text, language).0 {
        code[range].iter_mut().for_each(|byte| *byte = if *byte == b'\n' { b'\n' } else { 0 });
    }
    let (mut dense, mut all) = (0, 0);
    for line in lines_of(&code) {
        // Summed in small pieces, which the compiler turns into vector instructions.
        let count = |is_wanted: fn(u8) -> bool| -> usize {
            line.chunks(128)
                .map(|piece| usize::from(piece.iter().map(|byte| u8::from(is_wanted(*byte))).sum::<u8>()))
                .sum()
        };
        let size = count(|byte| byte != 0);
        let is_packed =
            || count(|byte| byte == b' ') * 8 < size && count(|byte| matches!(byte, b';' | b'{' | b',')) > 2;
        all += size;
        dense += if size > 5 * LONG_LINE || (size >= DENSE_LINE && is_packed()) { size } else { 0 };
    }
    dense * 2 > all
}

/// Lays out a style sheet or JSON.
pub(crate) fn of_brackets(language: Language, old: &[u8], new: &[u8]) -> Pretty {
    let ((old, _), (new, line_offsets)) = (brackets::print(old, language), brackets::print(new, language));
    Pretty { section: Section::new("", old, new), locals: None, line_offsets, tokens: None }
}

/// Prints a script's two sides with the same local names.
pub(crate) fn of_script(dialect: Dialect, old: &Bytes, new: &Bytes, facts: &Facts) -> Result<Pretty, Unprintable> {
    let skeleton = |side, source: &Bytes| {
        if source.is_empty() {
            return Ok(Arc::default());
        }
        facts.skeleton(dialect, source, Layout::Reprinted).map_err(|failure| Unprintable { side, failure })
    };
    let (old, new) = rayon::join(|| skeleton("old", old), || skeleton("new", new));
    let (new, old) = (new?, old?);
    let [old, new] = quotes::alike([old, new]);
    let [before, after] = renaming::print_alike(&old, &new, &match_symbols(&old, &new, Trust::Uses));
    Ok(Pretty {
        section: Section::new("", before.text, after.text),
        line_offsets: new.line_offsets.clone(),
        tokens: Some([before.tokens, after.tokens]),
        locals: Some(Arc::new([
            Locals { skeleton: old, offsets: before.offsets, shorthands: before.shorthands },
            Locals { skeleton: new, offsets: after.offsets, shorthands: after.shorthands },
        ])),
    })
}
