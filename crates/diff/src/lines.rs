use std::{
    hash::{Hash, Hasher},
    ops::Range,
};

use foldhash::HashMap;
use imara_diff::{IndentLevel, Token};

use crate::align::{Edit, align_tokens};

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
        let mut bounds = vec![0];
        bounds.extend(memchr::memchr_iter(b'\n', text).map(|end| end as u32 + 1));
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
    pub fn get(&self, index: usize) -> &'a [u8] {
        self.slice(index..index + 1)
    }

    pub fn slice(&self, lines: Range<usize>) -> &'a [u8] {
        &self.text[self.bytes(lines)]
    }

    /// Where these lines lie in the text.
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
    ids.reserve((old.len() - head - tail).min(1 << 18));
    let mut distinct = Vec::new();
    let mut intern = |lines: &Lines<'a>| -> Vec<Token> {
        let token = |line| {
            *ids.entry(key(line)).or_insert_with(|| {
                distinct.push(line);
                Token(distinct.len() as u32 - 1)
            })
        };
        (head..lines.len() - tail).map(|index| lines.get(index)).map(token).collect()
    };
    let (old, new) = (intern(old), intern(new));
    let indent = |token: Token| IndentLevel::for_ascii_line(distinct[token.0 as usize].iter().copied(), 8);
    let shift = |range: Range<usize>| range.start + head..range.end + head;
    let edits = align_tokens(&old, &new, distinct.len(), Some(&indent));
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
