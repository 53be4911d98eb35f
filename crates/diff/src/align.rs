//! Aligns two sequences in close to linear time, whatever they hold.
//!
//! Myers and histogram are both quadratic on hostile input, and a deadline would make the output depend on the clock.
//! So a long region is first cut at items that occur once on each side, and Myers only ever sees short pieces:
//!
//! ```text
//! old   a b a  X  b b a  Y  a b        X and Y occur once on each side, and in the same order,
//! new   a a    X  b a a  Y  b b a      so they are anchors
//!       piece     piece     piece
//! ```

use std::{hash::Hash, ops::Range};

use foldhash::HashMap;
use imara_diff::{Algorithm, Diff, IndentHeuristic, IndentLevel, NoSliderHeuristic, SliderHeuristic, Token};

use crate::words;

/// A region with at most this many items on each side is diffed whole, which gives the hunks that git gives.
const DIRECT: usize = 2000;
/// Items other than lines have no other tool's output to match, and differ more densely, so their regions are cut sooner.
const DIRECT_ITEMS: usize = 200;
/// A longer region is cut into pieces of about this many items.
const PIECE: usize = 128;
/// A region with nothing to cut at is diffed through a sliding window of this many items.
const WINDOW: usize = 1000;
const MAX_DEPTH: usize = 4;

/// The items at `old` became the items at `new`. One of the two may be empty.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Edit {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// The edits that turn `old` into `new`, in order.
pub fn align<T: Hash + Eq>(old: impl Iterator<Item = T>, new: impl Iterator<Item = T>) -> Vec<Edit> {
    align_as(Items::Other, old, new)
}

/// What is being aligned, which decides how a piece is diffed.
#[derive(Clone, Copy)]
pub(crate) enum Items<'a> {
    /// With each line's indent, by which edits slide to where git puts them.
    Lines(&'a dyn Fn(Token) -> IndentLevel),
    Words,
    Other,
}

pub(crate) fn align_as<T: Hash + Eq>(
    items: Items,
    old: impl Iterator<Item = T>,
    new: impl Iterator<Item = T>,
) -> Vec<Edit> {
    let mut ids = HashMap::default();
    ids.reserve(old.size_hint().0.max(new.size_hint().0).min(1 << 18));
    let mut intern = |item| {
        let next = Token(ids.len() as u32);
        *ids.entry(item).or_insert(next)
    };
    let (old, new): (Vec<_>, Vec<_>) = (old.map(&mut intern).collect(), new.map(&mut intern).collect());
    align_tokens(&old, &new, ids.len(), items)
}

/// As [`align`], for items numbered below `distinct`.
pub(crate) fn align_tokens(old: &[Token], new: &[Token], distinct: usize, items: Items) -> Vec<Edit> {
    let mut aligner = Aligner { old, new, items, slots: vec![Slot::default(); distinct], edits: Vec::new() };
    aligner.region(Edit { old: 0..old.len(), new: 0..new.len() }, 0);
    aligner.edits
}

struct Aligner<'a> {
    old: &'a [Token],
    new: &'a [Token],
    items: Items<'a>,
    /// Scratch space by token, left blank between uses.
    slots: Vec<Slot>,
    edits: Vec<Edit>,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    in_old: u8,
    in_new: u8,
    value: u32,
}

impl Aligner<'_> {
    fn region(&mut self, region: Edit, depth: usize) {
        if self.old[region.old.clone()] == self.new[region.new.clone()] {
            return;
        }
        if region.old.is_empty() || region.new.is_empty() {
            return self.push(region);
        }
        let direct = if matches!(self.items, Items::Lines(_)) || depth == MAX_DEPTH { DIRECT } else { DIRECT_ITEMS };
        if region.old.len().max(region.new.len()) <= direct {
            return self.diff(&region).into_iter().for_each(|edit| self.push(edit));
        }
        let anchors = if depth < MAX_DEPTH { self.anchors(&region) } else { Vec::new() };
        if anchors.is_empty() {
            return self.slide_window(region);
        }
        let (mut old, mut new) = (region.old.start, region.new.start);
        let ends = anchors.iter().skip(1).copied().chain([(region.old.end, region.new.end)]);
        for (&(old_at, new_at), (old_next, new_next)) in anchors.iter().zip(ends) {
            if (old_next - old).max(new_next - new) > PIECE {
                self.region(Edit { old: old..old_at, new: new..new_at }, depth + 1);
                (old, new) = (old_at + 1, new_at + 1);
            }
        }
        self.region(Edit { old: old..region.old.end, new: new..region.new.end }, depth + 1);
    }

    /// The longest run, in the same order on both sides, of the items that occur once on each.
    fn anchors(&mut self, region: &Edit) -> Vec<(usize, usize)> {
        let (old, new) = (&self.old[region.old.clone()], &self.new[region.new.clone()]);
        for token in old {
            let slot = &mut self.slots[token.0 as usize];
            slot.in_old = slot.in_old.saturating_add(1);
        }
        for (token, position) in new.iter().zip(region.new.clone()) {
            let slot = &mut self.slots[token.0 as usize];
            (slot.in_new, slot.value) = (slot.in_new.saturating_add(1), position as u32);
        }
        let slots = old.iter().map(|token| self.slots[token.0 as usize]).zip(region.old.clone());
        let unique = slots.filter(|(slot, _)| slot.in_old == 1 && slot.in_new == 1);
        let pairs: Vec<_> = unique.map(|(slot, position)| (position, slot.value as usize)).collect();
        old.iter().chain(new).for_each(|token| self.slots[token.0 as usize] = Slot::default());
        longest_rising(&pairs)
    }

    fn slide_window(&mut self, Edit { mut old, mut new }: Edit) {
        loop {
            while !old.is_empty() && !new.is_empty() && self.old[old.start] == self.new[new.start] {
                (old.start, new.start) = (old.start + 1, new.start + 1);
            }
            while !old.is_empty() && !new.is_empty() && self.old[old.end - 1] == self.new[new.end - 1] {
                (old.end, new.end) = (old.end - 1, new.end - 1);
            }
            if old.len().max(new.len()) <= DIRECT || old.is_empty() || new.is_empty() {
                return self.region(Edit { old, new }, MAX_DEPTH);
            }
            let window = |range: &Range<usize>| range.start..range.end.min(range.start + WINDOW);
            let mut edits = self.diff(&Edit { old: window(&old), new: window(&new) });
            // Edits near the window's far edge may only be there because of the cut.
            let is_settled = |edit: &Edit| (edit.old.end - old.start).max(edit.new.end - new.start) <= WINDOW * 3 / 4;
            edits.truncate(edits.partition_point(is_settled).max(1));
            for edit in edits {
                (old.start, new.start) = (edit.old.end, edit.new.end);
                self.push(edit);
            }
        }
    }

    fn diff(&mut self, region: &Edit) -> Vec<Edit> {
        // Diffing allocates by the highest token, so the piece is renumbered from zero.
        let mut originals = Vec::new();
        let mut renumber = |token: &Token| {
            let slot = &mut self.slots[token.0 as usize];
            if slot.value == 0 {
                originals.push(*token);
                slot.value = originals.len() as u32;
            }
            Token(slot.value - 1)
        };
        let old: Vec<_> = self.old[region.old.clone()].iter().map(&mut renumber).collect();
        let new: Vec<_> = self.new[region.new.clone()].iter().map(&mut renumber).collect();
        originals.iter().for_each(|token| self.slots[token.0 as usize] = Slot::default());

        let mut edits = match self.items {
            Items::Lines(indent) => {
                let heuristic = IndentHeuristic::new(|token: Token| indent(originals[token.0 as usize]));
                diff_as_git(&old, &new, originals.len(), heuristic)
            }
            Items::Words => words::diff_piece(&old, &new, originals.len()),
            Items::Other => diff_as_git(&old, &new, originals.len(), NoSliderHeuristic),
        };
        for Edit { old, new } in &mut edits {
            *old = old.start + region.old.start..old.end + region.old.start;
            *new = new.start + region.new.start..new.end + region.new.start;
        }
        edits
    }

    fn push(&mut self, edit: Edit) {
        match self.edits.last_mut() {
            Some(last) if last.old.end == edit.old.start && last.new.end == edit.new.start => {
                (last.old.end, last.new.end) = (edit.old.end, edit.new.end);
            }
            _ => self.edits.push(edit),
        }
    }
}

fn diff_as_git(old: &[Token], new: &[Token], distinct: usize, heuristic: impl SliderHeuristic) -> Vec<Edit> {
    let mut diff = Diff::default();
    diff.compute_with(Algorithm::Myers, old, new, distinct as u32);
    diff.postprocess_with(old, new, heuristic);
    let widen = |range: Range<u32>| range.start as usize..range.end as usize;
    diff.hunks().map(|hunk| Edit { old: widen(hunk.before), new: widen(hunk.after) }).collect()
}

/// The longest subsequence whose second members rise, by patience sorting.
fn longest_rising(pairs: &[(usize, usize)]) -> Vec<(usize, usize)> {
    let mut tops: Vec<usize> = Vec::new();
    let mut previous = Vec::with_capacity(pairs.len());
    for (index, pair) in pairs.iter().enumerate() {
        let is_lower = |top: &usize| pairs[*top].1 < pair.1;
        let pile = if tops.last().is_none_or(is_lower) { tops.len() } else { tops.partition_point(is_lower) };
        previous.push(pile.checked_sub(1).map(|below| tops[below] as u32));
        if pile == tops.len() { tops.push(index) } else { tops[pile] = index }
    }
    let chain = std::iter::successors(tops.last().copied(), |index| previous[*index].map(|below| below as usize));
    let mut run: Vec<_> = chain.map(|index| pairs[index]).collect();
    run.reverse();
    run
}
