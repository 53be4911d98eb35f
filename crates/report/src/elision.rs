//! Shortens long lines without dropping anything that changed.

use std::ops::Range;

use sha2::{Digest, Sha256};
use shipdiff_diff::{Line, Op, SpanKind};
use shipdiff_review::encoded::encoded_runs;

/// Only a line longer than this is shortened.
const LONG_LINE: usize = 200;
/// How much unchanged text stays on each side of a change.
const MARGIN: usize = 40;

/// What may be left out of a line.
#[derive(Clone, Copy, PartialEq)]
pub enum Shortening {
    Nothing,
    UnchangedText,
    /// That, and long encoded literals, which are given by their start, length and hash.
    Literals,
}

pub enum Piece<'a> {
    Same(&'a str),
    Changed(&'a str),
    /// Our own words, in place of text.
    Note(String),
}

pub fn pieces(line: &Line, shortening: Shortening) -> Vec<Piece<'_>> {
    let text = line.text.as_str();
    let changed: Vec<_> =
        line.spans.iter().filter(|it| it.kind == SpanKind::Changed).map(|it| it.start..it.end).collect();
    // A changed line without marks is changed throughout.
    let may_elide = shortening != Shortening::Nothing
        && text.len() > LONG_LINE
        && (line.op == Op::Keep || !changed.is_empty())
        && text.chars().count() > LONG_LINE;
    let mut pieces = Vec::new();
    let mut start = 0;
    // A small change within a literal is shorter than its hash, and says more.
    let is_opaque = |run: &Range<usize>| {
        let first = changed.partition_point(|span| span.end <= run.start);
        let inside = changed[first..].iter().take_while(|span| span.start < run.end).map(Range::len).sum::<usize>();
        !(1..=LONG_LINE).contains(&inside)
    };
    let literals = encoded_runs(if shortening == Shortening::Literals { text.as_bytes() } else { &[] });
    for literal in literals.filter(is_opaque).chain(std::iter::once(text.len()..text.len())) {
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
