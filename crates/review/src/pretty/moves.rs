//! Puts the old side's functions, classes, tables and imports in the order of the new.

use std::ops::Range;

use foldhash::HashMap;
use shipdiff_diff::{Lines, align};
use shipdiff_syntax::module::{Token, Tokens, Unit};

use super::renaming::Filled;

/// A printed script, and its top-level statements.
pub(super) struct Side<'a> {
    pub filled: &'a Filled,
    pub units: &'a [Unit],
}

/// A unit of each side, by index.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub old: usize,
    pub new: usize,
}

impl<'a> Side<'a> {
    /// What each unit is known by: its name as it is printed, or else its text.
    fn keys(&self) -> Vec<&'a [u8]> {
        let lines = Lines::new(&self.filled.text);
        let key = |unit: &Unit| match unit.symbol {
            Some(symbol) => self.filled.names[symbol as usize].as_bytes(),
            None => &self.filled.text[lines.bytes(unit.lines.clone())],
        };
        self.units.iter().map(key).collect()
    }
}

/// The units that moved, and the old text and tokens with each of them in its new place.
pub(super) fn reorder(old: &Side, new: &Side) -> Option<(Vec<Pair>, Vec<u8>, Tokens)> {
    let (old_keys, new_keys) = (old.keys(), new.keys());
    // A text that a side has twice could be either of the two.
    let mut counts = HashMap::<&[u8], [usize; 2]>::default();
    for (side, keys) in [&old_keys, &new_keys].into_iter().enumerate() {
        keys.iter().for_each(|key| counts.entry(key).or_default()[side] += 1);
    }
    let movable: HashMap<&[u8], usize> = (0..old.units.len())
        .filter(|index| old.units[*index].is_movable && counts[old_keys[*index]] == [1, 1])
        .map(|index| (old_keys[index], index))
        .collect();
    let origin = |index: usize| movable.get(new_keys[index]).copied().filter(|_| new.units[index].is_movable);
    let mut is_paired = vec![false; old.units.len()];
    (0..new.units.len()).filter_map(origin).for_each(|index| is_paired[index] = true);

    // What cannot move is matched first, and what can is measured against it.
    let old_fixed: Vec<_> = (0..old.units.len()).filter(|index| !is_paired[*index]).collect();
    let new_fixed: Vec<_> = (0..new.units.len()).filter(|index| origin(*index).is_none()).collect();
    let anchors = common(
        old_fixed.iter().map(|index| old_keys[*index]).collect(),
        new_fixed.iter().map(|index| new_keys[*index]).collect(),
    );
    let old_placed = (0..old.units.len())
        .map(|index| (anchors.partition_point(|pair| old_fixed[pair.old] < index), old_keys[index]));
    let new_placed = (0..new.units.len())
        .map(|index| (anchors.partition_point(|pair| new_fixed[pair.new] < index), new_keys[index]));
    let staying: HashMap<usize, usize> =
        common(old_placed.collect(), new_placed.collect()).into_iter().map(|pair| (pair.new, pair.old)).collect();

    // For each place between the old units, those that go there.
    let (mut arrivals, mut place, mut moves) = (vec![Vec::new(); old.units.len() + 1], 0, Vec::new());
    for index in 0..new.units.len() {
        if let Some(stayed) = staying.get(&index) {
            place = stayed + 1;
        } else if let Some(from) = origin(index) {
            arrivals[place].push(from);
            moves.push(Pair { old: from, new: index });
        }
    }
    if moves.is_empty() {
        return None;
    }
    let mut has_left = vec![false; old.units.len() + 1];
    moves.iter().for_each(|pair| has_left[pair.old] = true);
    has_left[old.units.len()] = true;
    let order = arrivals
        .into_iter()
        .enumerate()
        .flat_map(|(index, arriving)| arriving.into_iter().chain((!has_left[index]).then_some(index)));
    let lines = Lines::new(&old.filled.text);
    let (head, tail) = (0..old.units.first()?.lines.start, old.units.last()?.lines.end..lines.len());
    let pieces = [head].into_iter().chain(order.map(|index| old.units[index].lines.clone())).chain([tail]);
    let (text, tokens) = join(old.filled, pieces.map(|piece| lines.bytes(piece)));
    Some((moves, text, tokens))
}

/// A longest common subsequence, or nearly.
fn common<T: Eq + std::hash::Hash>(old: Vec<T>, new: Vec<T>) -> Vec<Pair> {
    let (mut pairs, mut from, mut to) = (Vec::new(), 0, 0);
    for edit in align(old.iter(), new.iter()) {
        pairs.extend((from..edit.old.start).zip(to..).map(|(old, new)| Pair { old, new }));
        (from, to) = (edit.old.end, edit.new.end);
    }
    pairs.extend((from..old.len()).zip(to..).map(|(old, new)| Pair { old, new }));
    pairs
}

fn join(filled: &Filled, pieces: impl Iterator<Item = Range<usize>>) -> (Vec<u8>, Tokens) {
    let (mut text, mut literals) = (Vec::with_capacity(filled.text.len()), Vec::new());
    for piece in pieces {
        let moved = |offset: u32| offset - piece.start as u32 + text.len() as u32;
        let starting =
            filled.tokens.literals_from(piece.start).iter().take_while(|token| (token.start as usize) < piece.end);
        let own = starting.filter(|token| token.start as usize >= piece.start);
        literals.extend(own.map(|token| Token { start: moved(token.start), end: moved(token.end), ..*token }));
        text.extend_from_slice(&filled.text[piece]);
    }
    (text, Tokens { literals, ..Tokens::default() })
}
