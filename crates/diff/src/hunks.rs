//! Groups edits into hunks as git does. imara-diff's own printer gets the context of an early first change wrong.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{LineDiff, Whitespace};

/// git cuts the text after `@@` to this many bytes.
const FUNCTION_BYTES: usize = 80;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    /// Unchanged lines around each edit.
    pub context: usize,
    pub whitespace: Whitespace,
}

impl Default for Options {
    fn default() -> Self {
        Self { context: 3, whitespace: Whitespace::Compare }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum Op {
    #[serde(rename = " ")]
    Keep,
    #[serde(rename = "-")]
    Remove,
    #[serde(rename = "+")]
    Add,
}

impl Op {
    pub fn as_char(self) -> char {
        match self {
            Self::Keep => ' ',
            Self::Remove => '-',
            Self::Add => '+',
        }
    }
}

/// The lines that a hunk covers, by index from zero.
#[derive(Clone, Debug)]
pub struct HunkRange<'a> {
    pub old: Range<usize>,
    pub new: Range<usize>,
    /// Which of the diff's edits it holds.
    pub edits: Range<usize>,
    /// The nearest line above that looks like the start of a definition.
    pub function: &'a [u8],
}

impl HunkRange<'_> {
    /// `@@ -1,2 +1,3 @@`, without the function.
    pub fn header(&self) -> String {
        header(&self.old, &self.new)
    }
}

pub(crate) fn header(old: &Range<usize>, new: &Range<usize>) -> String {
    let side = |lines: &Range<usize>| match lines.len() {
        1 => start(lines).to_string(),
        count => format!("{},{count}", start(lines)),
    };
    format!("@@ -{} +{} @@", side(old), side(new))
}

/// The first line's number. An empty range gives the line before it.
pub(crate) fn start(lines: &Range<usize>) -> usize {
    lines.start + usize::from(!lines.is_empty())
}

/// One line of a hunk. On the side that lacks it, the index is that of the next line.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    pub op: Op,
    pub old: usize,
    pub new: usize,
    pub text: &'a [u8],
}

impl<'a> LineDiff<'a> {
    pub fn hunks(&self, context: usize) -> Vec<HunkRange<'a>> {
        self.hunks_by(context, |_| ())
    }

    /// Hunks in which all edits are of one sort, which `sort_of` gives for an edit's index. Context stops short of a
    /// neighbouring edit of another sort, so any of the hunks can be left out and the others stay true.
    pub fn hunks_by<S: PartialEq>(&self, context: usize, sort_of: impl Fn(usize) -> S) -> Vec<HunkRange<'a>> {
        let gap_after = |index: usize| {
            self.edits.get(index + 1).map_or(self.old.len(), |next| next.old.start) - self.edits[index].old.end
        };
        let mut hunks: Vec<HunkRange> = Vec::new();
        let mut start = 0;
        for end in 0..self.edits.len() {
            let is_last = end + 1 == self.edits.len();
            if !is_last && gap_after(end) <= context.saturating_mul(2) && sort_of(end) == sort_of(end + 1) {
                continue;
            }
            let (first, last) = (&self.edits[start], &self.edits[end]);
            let before = context.min(start.checked_sub(1).map_or(first.old.start, gap_after));
            let after = context.min(gap_after(end));
            let old = first.old.start - before..last.old.end + after;
            let (searched, earlier) = hunks.last().map_or((0, &[][..]), |hunk| (hunk.old.start, hunk.function));
            let function =
                (searched..old.start).rev().find_map(|index| function(self.old.get(index))).unwrap_or(earlier);
            let new = first.new.start - before..last.new.end + after;
            hunks.push(HunkRange { old, new, edits: start..end + 1, function });
            start = end + 1;
        }
        hunks
    }

    pub fn rows(&self, hunk: &HunkRange) -> impl Iterator<Item = Row<'a>> {
        let kept = move |old: usize, new: Range<usize>| {
            (old..).zip(new).map(move |(old, new)| Row { op: Op::Keep, old, new, text: self.new.get(new) })
        };
        let mut next = (hunk.old.start, hunk.new.start);
        let edits = &self.edits[hunk.edits.clone()];
        let end = edits.last().map_or(next, |it| (it.old.end, it.new.end));
        let changed = edits.iter().flat_map(move |edit| {
            let (old, new) = std::mem::replace(&mut next, (edit.old.end, edit.new.end));
            let removed = edit.old.clone().map(move |old| Row {
                op: Op::Remove,
                old,
                new: edit.new.start,
                text: self.old.get(old),
            });
            let added =
                edit.new.clone().map(move |new| Row { op: Op::Add, old: edit.old.end, new, text: self.new.get(new) });
            kept(old, new..edit.new.start).chain(removed).chain(added)
        });
        changed.chain(kept(end.0, end.1..hunk.new.end))
    }
}

fn function(line: &[u8]) -> Option<&[u8]> {
    line.first().filter(|byte| byte.is_ascii_alphabetic() || matches!(byte, b'_' | b'$'))?;
    let cut = line[..line.len().min(FUNCTION_BYTES)].trim_ascii_end();
    // git also stops at the first byte that is not UTF-8, which includes a character cut in half.
    Some(cut.utf8_chunks().next()?.valid().as_bytes())
}
