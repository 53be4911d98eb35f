//! The words that changed between two stretches of text.

use std::ops::Range;

use imara_diff::Token;
use similar::{
    DiffOp,
    algorithms::{Capture, myers},
};

use crate::align::{Edit, Items, align_as};

/// Past this many differing bytes, the stretch between the first and the last difference counts as one edit.
const MAX_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Word,
    Blank,
    Mark,
}

const CLASSES: [Class; 256] = {
    let (mut classes, mut byte) = ([Class::Mark; 256], 0);
    while byte < classes.len() {
        classes[byte] = match byte as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | 0x80.. => Class::Word,
            b' ' | b'\t' => Class::Blank,
            _ => Class::Mark,
        };
        byte += 1;
    }
    classes
};

#[inline]
fn class(byte: u8) -> Class {
    CLASSES[usize::from(byte)]
}

#[inline]
fn joins(a: u8, b: u8) -> bool {
    class(a) == class(b) && class(a) != Class::Mark
}

#[inline]
pub fn is_word_byte(byte: u8) -> bool {
    class(byte) == Class::Word
}

/// Splits text into words, runs of blanks, and single other bytes.
pub fn tokens(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.chunk_by(|a, b| joins(*a, *b))
}

/// The edits that turn `old` into `new`, as byte ranges that begin and end between tokens.
pub fn diff(old: &[u8], new: &[u8]) -> Vec<Edit> {
    let splits = |text: &[u8], at: usize| at > 0 && at < text.len() && joins(text[at - 1], text[at]);
    let mut head = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    while splits(old, head) || splits(new, head) {
        head -= 1;
    }
    let mut tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    while tail > 0 && (splits(old, old.len() - tail) || splits(new, new.len() - tail)) {
        tail -= 1;
    }
    let whole = Edit { old: head..old.len() - tail, new: head..new.len() - tail };
    if whole.old.is_empty() && whole.new.is_empty() {
        return Vec::new();
    }
    if whole.old.is_empty() || whole.new.is_empty() || whole.old.len().max(whole.new.len()) > MAX_BYTES {
        return vec![whole];
    }
    let (old, new) = (&old[whole.old], &new[whole.new]);
    let (mut in_old, mut in_new) = (byte_ranges(old, head), byte_ranges(new, head));
    let edits = align_as(Items::Words, tokens(old), tokens(new));
    edits.into_iter().map(|edit| Edit { old: in_old(edit.old), new: in_new(edit.new) }).collect()
}

/// Diffs one of the short pieces that the aligner cuts. Its tokens are numbered below `distinct`.
///
/// A token that the other side lacks can match nothing, and Myers is quadratic in the number of differences. So only
/// the shared tokens are diffed, and the edits are the gaps between those that match:
///
/// ```text
/// old   f ( a , b )     shared   ( , b )     edits   f → g,  a → c
/// new   g ( c , b )              ( , b )
/// ```
pub(crate) fn diff_piece(old: &[Token], new: &[Token], distinct: usize) -> Vec<Edit> {
    let (old_shared, new_shared) = (Shared::of(old, new, distinct), Shared::of(new, old, distinct));
    let (before, after) = (&old_shared.tokens, &new_shared.tokens);
    let mut capture = Capture::new();
    let Ok(()) = myers::diff(&mut capture, before, 0..before.len(), after, 0..after.len());

    let mut edits = Vec::new();
    let (mut old_start, mut new_start) = (0, 0);
    let mut keep = |old_at: usize, new_at: usize| {
        if old_start < old_at || new_start < new_at {
            push_joining(&mut edits, Edit { old: old_start..old_at, new: new_start..new_at }, old, new);
        }
        (old_start, new_start) = (old_at + 1, new_at + 1);
    };
    for op in capture.into_ops() {
        if let DiffOp::Equal { old_index, new_index, len } = op {
            for offset in 0..len {
                keep(old_shared.positions[old_index + offset], new_shared.positions[new_index + offset]);
            }
        }
    }
    keep(old.len(), new.len());
    edits
}

/// Adds an edit, as one with the last if the tokens between them can as well be matched before or after both.
///
/// ```text
/// old   a       ,       b     becomes     a ,           b
/// new   a [, x] , [y ,] b                 a , [x , y ,] b
/// ```
fn push_joining(edits: &mut Vec<Edit>, mut edit: Edit, old: &[Token], new: &[Token]) {
    while let Some(last) = edits.last() {
        let gap = edit.old.start - last.old.end;
        let (old_span, new_span) = (last.old.start..edit.old.end, last.new.start..edit.new.end);
        let (before, after) = (&old[old_span.clone()], &new[new_span.clone()]);
        edit = if before[..gap] == after[..gap] {
            Edit { old: old_span.start + gap..old_span.end, new: new_span.start + gap..new_span.end }
        } else if before[before.len() - gap..] == after[after.len() - gap..] {
            Edit { old: old_span.start..old_span.end - gap, new: new_span.start..new_span.end - gap }
        } else {
            break;
        };
        edits.pop();
    }
    edits.push(edit);
}

/// The tokens of one side that the other side has too, and where each stands in its own.
struct Shared {
    tokens: Vec<u32>,
    positions: Vec<usize>,
}

impl Shared {
    fn of(side: &[Token], other: &[Token], distinct: usize) -> Self {
        let mut is_in_other = vec![false; distinct];
        for token in other {
            is_in_other[token.0 as usize] = true;
        }
        let mut shared = Self { tokens: Vec::with_capacity(side.len()), positions: Vec::with_capacity(side.len()) };
        for (position, token) in side.iter().enumerate() {
            if is_in_other[token.0 as usize] {
                shared.tokens.push(token.0);
                shared.positions.push(position);
            }
        }
        shared
    }
}

/// Turns rising ranges of tokens into ranges of bytes.
fn byte_ranges(text: &[u8], mut offset: usize) -> impl FnMut(Range<usize>) -> Range<usize> {
    let (mut rest, mut index) = (tokens(text), 0);
    move |range| {
        let [start, end] = [range.start, range.end].map(|target| {
            offset += rest.by_ref().take(target - index).map(<[u8]>::len).sum::<usize>();
            index = target;
            offset
        });
        start..end
    }
}

#[cfg(test)]
mod tests {
    use super::diff;

    fn changed<'a>(old: &'a str, new: &'a str) -> Vec<(&'a str, &'a str)> {
        diff(old.as_bytes(), new.as_bytes()).into_iter().map(|edit| (&old[edit.old], &new[edit.new])).collect()
    }

    #[test]
    fn marks_whole_words_and_keeps_an_insertion_in_one_piece() {
        assert_eq!(changed("get(alpha, b)", "got(alps, b)"), [("get", "got"), ("alpha", "alps")]);
        assert_eq!(changed("f(a,b)+1", "g(a,x,y,b)+2"), [("f", "g"), ("", "x,y,"), ("1", "2")]);
    }

    #[test]
    fn finds_each_edit_in_a_long_line_without_anchors() {
        let old = format!("{}a", "x,".repeat(500)).repeat(200);
        let new = old.replace('a', "b");
        let edits = changed(&old, &new);
        assert_eq!(edits.len(), 200);
        assert!(edits.iter().all(|(before, after)| before.len() <= 2 && after.len() <= 2));
    }
}
