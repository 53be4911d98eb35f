//! Shortens long lines without dropping anything that changed.

use std::ops::Range;

use sha2::{Digest, Sha256};
use shipdiff_diff::{Line, Op, SpanKind};

/// Only a line longer than this is shortened.
const LONG_LINE: usize = 200;
/// How much unchanged text stays on each side of a change.
const MARGIN: usize = 40;
/// An encoded literal longer than this is given by its start, length and hash.
const LONG_LITERAL: usize = 1024;

pub enum Piece<'a> {
    Same(&'a str),
    Changed(&'a str),
    /// Our own words, in place of text.
    Note(String),
}

pub fn pieces(line: &Line) -> Vec<Piece<'_>> {
    let text = line.text.as_str();
    let changed: Vec<_> =
        line.spans.iter().filter(|it| it.kind == SpanKind::Changed).map(|it| it.start..it.end).collect();
    // A changed line without marks is changed throughout.
    let may_elide =
        text.len() > LONG_LINE && (line.op == Op::Keep || !changed.is_empty()) && text.chars().count() > LONG_LINE;
    let mut pieces = Vec::new();
    let mut start = 0;
    for literal in literals(text).chain(std::iter::once(text.len()..text.len())) {
        // A change that runs through a literal is split by it.
        let rest = &changed[changed.partition_point(|it| it.end < start)..];
        for span in rest.iter().take_while(|it| it.start <= literal.start) {
            let span = span.start.clamp(start, literal.start)..span.end.clamp(start, literal.start);
            push_same(text, start..span.start, may_elide, &mut pieces);
            pieces.push(Piece::Changed(&text[span.clone()]));
            start = span.end;
        }
        push_same(text, start..literal.start, may_elide, &mut pieces);
        if !literal.is_empty() {
            let hash = hex::encode(Sha256::digest(&text[literal.clone()]));
            pieces.push(Piece::Same(&text[literal.start..literal.start + MARGIN]));
            pieces.push(Piece::Note(format!("⟨…encoded, {} characters in all, sha256:{hash}⟩", literal.len())));
        }
        start = literal.end;
    }
    pieces
}

fn push_same<'a>(text: &'a str, range: Range<usize>, may_elide: bool, pieces: &mut Vec<Piece<'a>>) {
    let keep_end = if range.end == text.len() { 0 } else { MARGIN };
    if !may_elide || range.len() < MARGIN + keep_end + 20 {
        return pieces.push(Piece::Same(&text[range]));
    }
    let (head, tail) = (text.floor_char_boundary(range.start + MARGIN), text.ceil_char_boundary(range.end - keep_end));
    pieces.extend([
        Piece::Same(&text[range.start..head]),
        Piece::Note("⟨…⟩".into()),
        Piece::Same(&text[tail..range.end]),
    ]);
}

/// The long runs of base64 or hexadecimal digits that fill a string, or the rest of one after a comma.
fn literals(text: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = if text.len() > LONG_LITERAL { text.as_bytes() } else { &[] };
    let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/');
    let runs = bytes.chunk_by(move |a, b| is_digit(a) && is_digit(b)).scan(0, |end, run| {
        *end += run.len();
        Some(*end - run.len()..*end)
    });
    // `a+b+c` and `a/b/c` are made of the same characters, so the run must end where a literal does.
    runs.filter(|run| run.len() > LONG_LITERAL).filter(move |run| {
        let after = bytes[run.end..].iter().find(|byte| **byte != b'=');
        let before = run.start.checked_sub(1).map(|at| bytes[at]);
        match (before, after) {
            (Some(open @ (b'"' | b'\'' | b'`')), Some(close)) => open == *close,
            _ => bytes[..run.start].ends_with(b"base64,"),
        }
    })
}
