use std::{
    hash::{Hash, Hasher},
    ops::Range,
};

use foldhash::HashMap;
use imara_diff::{IndentLevel, Token};

use crate::align::{Edit, Items, align_tokens};

/// How many of the lines that both texts start or end with still take part, so that an edit can slide into them.
const MARGIN: usize = 100;

/// A text split after each line feed.
pub struct Lines<'a> {
    text: &'a [u8],
    /// Where each line starts, and then where the last ends.
    bounds: Vec<u32>,
}

impl<'a> Lines<'a> {
    /// The text must be shorter than 4 GiB.
    pub fn new(text: &'a [u8]) -> Self {
        let feeds = memchr::memchr_iter(b'\n', text);
        let mut bounds = Vec::with_capacity(feeds.clone().count() + 2);
        bounds.push(0);
        bounds.extend(feeds.map(|end| end as u32 + 1));
        if text.last().is_some_and(|byte| *byte != b'\n') {
            bounds.push(text.len() as u32);
        }
        Self { text, bounds }
    }

    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The line with this index from zero, with its line feed.
    #[inline]
    pub fn get(&self, index: usize) -> &'a [u8] {
        self.slice(index..index + 1)
    }

    #[inline]
    pub fn slice(&self, lines: Range<usize>) -> &'a [u8] {
        &self.text[self.bytes(lines)]
    }

    /// Where these lines lie in the text.
    #[inline]
    pub fn bytes(&self, lines: Range<usize>) -> Range<usize> {
        self.bounds[lines.start] as usize..self.bounds[lines.end] as usize
    }

    /// The index of the line that holds the byte at `offset`.
    pub fn index_at(&self, offset: usize) -> usize {
        self.bounds[1..].partition_point(|end| *end as usize <= offset).min(self.len().saturating_sub(1))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Whitespace {
    #[default]
    Compare,
    Ignore,
}

/// Two texts and the edits between their lines.
pub struct LineDiff<'a> {
    pub old: Lines<'a>,
    pub new: Lines<'a>,
    pub edits: Vec<Edit>,
}

impl<'a> LineDiff<'a> {
    pub fn new(old: &'a [u8], new: &'a [u8], whitespace: Whitespace) -> Self {
        let (old, new) = (Lines::new(old), Lines::new(new));
        let edits = match (old.len(), new.len(), whitespace) {
            (0, 0, _) => Vec::new(),
            (0, _, _) | (_, 0, _) => vec![Edit { old: 0..old.len(), new: 0..new.len() }],
            (_, _, Whitespace::Compare) => edits(&old, &new, |line| line),
            (_, _, Whitespace::Ignore) => edits(&old, &new, WithoutBlanks),
        };
        Self { old, new, edits }
    }

    pub fn additions(&self) -> usize {
        self.edits.iter().map(|it| it.new.len()).sum()
    }

    pub fn deletions(&self) -> usize {
        self.edits.iter().map(|it| it.old.len()).sum()
    }
}

fn edits<'a, K: Hash + Eq>(old: &Lines<'a>, new: &Lines<'a>, key: impl Fn(&'a [u8]) -> K) -> Vec<Edit> {
    let most = old.len().min(new.len());
    let head = (0..most).take_while(|index| old.get(*index) == new.get(*index)).count();
    let tail = (1..=most - head).take_while(|back| old.get(old.len() - back) == new.get(new.len() - back)).count();
    let (head, tail) = (head.saturating_sub(MARGIN), tail.saturating_sub(MARGIN));

    let mut ids = HashMap::default();
    // Growing would hash every line again.
    ids.reserve((old.len() - head - tail).min(1 << 21));
    let mut distinct = Vec::new();
    // Gives a line's token, and the index that it was first given with.
    let mut intern = |line, index: usize| {
        *ids.entry(key(line)).or_insert_with(|| {
            distinct.push(line);
            (Token(distinct.len() as u32 - 1), index as u32)
        })
    };
    let before: Vec<_> = (head..old.len() - tail).map(|index| intern(old.get(index), index).0).collect();
    // Most new lines are the old line after the last one that matched, and comparing is cheaper than looking up.
    let mut likely = head;
    let token = |index| {
        let (token, at) = match before.get(likely - head) {
            Some(token) if old.get(likely) == new.get(index) => (*token, likely as u32),
            _ => intern(new.get(index), old.len()),
        };
        likely = at as usize + 1;
        token
    };
    let after: Vec<_> = (head..new.len() - tail).map(token).collect();
    let indent = |token: Token| IndentLevel::for_ascii_line(distinct[token.0 as usize].iter().copied(), 8);
    let shift = |range: Range<usize>| range.start + head..range.end + head;
    let edits = align_tokens(&before, &after, distinct.len(), Items::Lines(&indent));
    edits.into_iter().map(|it| Edit { old: shift(it.old), new: shift(it.new) }).collect()
}

struct WithoutBlanks<'a>(&'a [u8]);

impl WithoutBlanks<'_> {
    fn bytes(&self) -> impl Iterator<Item = u8> {
        self.0.iter().copied().filter(|byte| !byte.is_ascii_whitespace())
    }
}

impl PartialEq for WithoutBlanks<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.bytes().eq(other.bytes())
    }
}

impl Eq for WithoutBlanks<'_> {}

impl Hash for WithoutBlanks<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.bytes().for_each(|byte| state.write_u8(byte));
    }
}
