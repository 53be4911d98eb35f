//! Works out which local name of one script is which of another.
//!
//! The two are diffed with their local names masked. Wherever they agree, the names that face each other get a vote.

use std::{cmp::Reverse, ops::Range};

use foldhash::HashMap;
use shipdiff_diff::{Edit, LineDiff, Lines, align};
use shipdiff_syntax::module::{Layout, PLACEHOLDER, Skeleton};

const UNIQUE_LINE: u64 = 1 << 33;
const EQUAL_LINE: u64 = 4;
const EQUAL_WORDS: u64 = 1;
/// A short name does not take over a longer one than this, so that the text stays proportional to the source.
const MAX_NEW_NAME: usize = 64;

/// How much two declarations that face each other count.
#[derive(Clone, Copy)]
pub(crate) enum Trust {
    /// They only break ties, since a minifier may reorder declarations. This gives the shortest diff.
    Uses,
    /// They outweigh any use, so that a swap of two names can never pass for a renaming.
    Declarations,
}

/// For each symbol of `a`, its counterpart in `b`. No two share one.
pub(crate) fn match_symbols(a: &Skeleton, b: &Skeleton, trust: Trust) -> Vec<Option<u32>> {
    let (old, new) = (Lines::new(&a.masked), Lines::new(&b.masked));
    // A wrapper around one build indents all of it.
    let [old_code, new_code] =
        [&old, &new].map(|lines| (0..lines.len()).map(|index| lines.get(index).trim_ascii_start()));
    let diff = LineDiff { edits: align(old_code, new_code), old, new };
    let mut ballot = Ballot { a: Cursor::new(a), b: Cursor::new(b), votes: HashMap::default(), trust };
    for edit in &diff.edits {
        let bytes = Edit { old: diff.old.bytes(edit.old.clone()), new: diff.new.bytes(edit.new.clone()) };
        ballot.vote(bytes.old.start, bytes.new.start, EQUAL_LINE);
        for word in diff.words(edit) {
            ballot.vote(word.old.start, word.new.start, EQUAL_WORDS);
            ballot.a.advance(word.old.end);
            ballot.b.advance(word.new.end);
        }
        ballot.vote(bytes.old.end, bytes.new.end, EQUAL_WORDS);
    }
    ballot.vote(a.masked.len(), b.masked.len(), EQUAL_LINE);

    if a.layout == Layout::AsWritten {
        vote_by_unique_lines(a, b, &mut ballot.votes);
    }

    let mut ranked: Vec<_> = ballot.votes.into_iter().map(|(pair, votes)| (Reverse(votes), pair)).collect();
    ranked.sort_unstable();
    let (mut partners, mut is_taken) = (vec![None; a.symbols.len()], vec![false; b.symbols.len()]);
    for (_, (from, to)) in ranked {
        let (before, after) = (&a.symbols[from as usize].name, &b.symbols[to as usize].name);
        let is_alike =
            before.starts_with('#') == after.starts_with('#') && after.len() <= before.len().max(MAX_NEW_NAME);
        if is_alike && partners[from as usize].is_none() && !std::mem::replace(&mut is_taken[to as usize], true) {
            partners[from as usize] = Some(to);
        }
    }
    partners
}

/// Where names are a person's words, a line that each side has once, but for a bundler's suffixes, is the same line wherever
/// it stands. That tells apart the thousand look-alike declarations of a bundle.
fn vote_by_unique_lines(a: &Skeleton, b: &Skeleton, votes: &mut HashMap<(u32, u32), u64>) {
    let new = unique_lines(b);
    for (line, ours) in unique_lines(a) {
        if let Some((ours, theirs)) = ours.zip(new.get(&line).copied().flatten()) {
            ours.iter().zip(theirs).for_each(|(from, to)| *votes.entry((*from, *to)).or_default() += UNIQUE_LINE);
        }
    }
}

/// A masked line, and its names without their suffixes.
type Line<'a> = (&'a [u8], Vec<&'a str>);

/// The symbols of each line that has any, or `None` for a line that recurs.
fn unique_lines(script: &Skeleton) -> HashMap<Line<'_>, Option<&[u32]>> {
    let (mut lines, mut rest) = (HashMap::default(), &script.occurrences[..]);
    for line in script.masked.split(|byte| *byte == b'\n') {
        let symbols;
        (symbols, rest) = rest.split_at(memchr::memchr_iter(PLACEHOLDER, line).count());
        if !symbols.is_empty() {
            let names = symbols.iter().map(|symbol| script.symbols[*symbol as usize].stem());
            lines.entry((line, names.collect())).and_modify(|known| *known = None).or_insert(Some(symbols));
        }
    }
    lines
}

struct Ballot<'a> {
    a: Cursor<'a>,
    b: Cursor<'a>,
    votes: HashMap<(u32, u32), u64>,
    trust: Trust,
}

impl Ballot<'_> {
    /// Counts the equal text from here to the offsets `a` and `b`.
    fn vote(&mut self, a: usize, b: usize, weight: u64) {
        for (in_a, in_b) in self.a.advance(a).zip(self.b.advance(b)) {
            let ((from, declares_a), (to, declares_b)) = (self.a.symbol(in_a), self.b.symbol(in_b));
            let bonus = match self.trust {
                _ if !(declares_a && declares_b) => 0,
                Trust::Uses => 1,
                Trust::Declarations => 1 << 32,
            };
            *self.votes.entry((from, to)).or_default() += weight + bonus;
        }
    }
}

struct Cursor<'a> {
    skeleton: &'a Skeleton,
    offset: usize,
    occurrence: usize,
}

impl<'a> Cursor<'a> {
    fn new(skeleton: &'a Skeleton) -> Self {
        Self { skeleton, offset: 0, occurrence: 0 }
    }

    /// Moves to `offset`, and gives the occurrences it passed.
    fn advance(&mut self, offset: usize) -> Range<usize> {
        let first = self.occurrence;
        self.occurrence += memchr::memchr_iter(PLACEHOLDER, &self.skeleton.masked[self.offset..offset]).count();
        self.offset = offset;
        first..self.occurrence
    }

    /// An occurrence's symbol, and whether this is its declaration.
    fn symbol(&self, occurrence: usize) -> (u32, bool) {
        let symbol = self.skeleton.occurrences[occurrence];
        (symbol, self.skeleton.symbols[symbol as usize].declaration == Some(occurrence as u32))
    }
}
