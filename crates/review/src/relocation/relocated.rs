//! Gives each definition that moved an edit of its own.

use crate::view::Section;
use shipdiff_diff::Edit;
use shipdiff_diff::LineDiff;
use shipdiff_diff::Lines;
use shipdiff_diff::Whitespace;
use std::ops::Range;
/// What moved out of one file, into it or within it.
#[derive(Default)]
pub struct Relocated {
    /// Lines of the old side, by index from zero.
    pub(super) left: Vec<Range<usize>>,
    /// Lines of the new side.
    pub(super) arrived: Vec<Range<usize>>,
    pub notes: Vec<String>,
}

impl Relocated {
    /// The section with an edit for each definition, and a diff of the rest. Also which of its edits are the former.
    pub fn apply(&self, raw: &Section) -> (Section, Vec<bool>) {
        let (old, new) = (Remainder::new(&raw.old, &self.left), Remainder::new(&raw.new, &self.arrived));
        let [mut is_removed, mut is_added] = [&old, &new].map(|side| vec![false; side.is_moved.len()]);
        for edit in LineDiff::new(&old.text, &new.text, Whitespace::Compare).edits {
            old.lines[edit.old].iter().for_each(|line| is_removed[*line] = true);
            new.lines[edit.new].iter().for_each(|line| is_added[*line] = true);
        }
        let run = |flags: &[bool], start: usize| flags[start..].iter().take_while(|is_set| **is_set).count();
        let (mut edits, mut is_move, mut from, mut to) = (Vec::new(), Vec::new(), 0, 0);
        while from < is_removed.len() || to < is_added.len() {
            let moved = (run(&old.is_moved, from), run(&new.is_moved, to));
            let (removed, added) = if moved == (0, 0) { (run(&is_removed, from), run(&is_added, to)) } else { moved };
            if (removed, added) == (0, 0) {
                (from, to) = (from + 1, to + 1);
                continue;
            }
            edits.push(Edit { old: from..from + removed, new: to..to + added });
            is_move.push(moved != (0, 0));
            (from, to) = (from + removed, to + added);
        }
        (Section { edits, ..raw.clone() }, is_move)
    }
}

/// A text without the lines that move.
pub(super) struct Remainder {
    pub(super) text: Vec<u8>,
    /// For each of its lines, the index in the whole text.
    pub(super) lines: Vec<usize>,
    /// For each line of the whole text.
    is_moved: Vec<bool>,
}

impl Remainder {
    pub(super) fn new(text: &[u8], moved: &[Range<usize>]) -> Self {
        let all = Lines::new(text);
        let mut is_moved = vec![false; all.len()];
        moved.iter().for_each(|lines| is_moved[lines.clone()].fill(true));
        let lines: Vec<usize> = (0..all.len()).filter(|line| !is_moved[*line]).collect();
        Self { text: lines.iter().flat_map(|line| all.get(*line)).copied().collect(), lines, is_moved }
    }
}
