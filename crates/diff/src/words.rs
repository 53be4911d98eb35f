//! The words that changed between two stretches of text.

use std::ops::Range;

use crate::{Edit, align};

/// Past this many differing bytes, the stretch between the first and the last difference counts as one edit.
const MOST_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Word,
    Blank,
    Mark,
}

fn class(byte: u8) -> Class {
    match byte {
        b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | 0x80.. => Class::Word,
        b' ' | b'\t' => Class::Blank,
        _ => Class::Mark,
    }
}

fn joins(a: u8, b: u8) -> bool {
    class(a) == class(b) && class(a) != Class::Mark
}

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
    if whole.old.is_empty() || whole.new.is_empty() || whole.old.len().max(whole.new.len()) > MOST_BYTES {
        return vec![whole];
    }
    let (old, new) = (&old[whole.old], &new[whole.new]);
    let (mut in_old, mut in_new) = (byte_ranges(old, head), byte_ranges(new, head));
    align(tokens(old), tokens(new)).into_iter().map(|it| Edit { old: in_old(it.old), new: in_new(it.new) }).collect()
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
