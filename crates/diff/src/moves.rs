//! Finds blocks of lines that only moved within a file.

use foldhash::{HashMap, HashSet};

use crate::LineDiff;

const MIN_LINES: usize = 3;
/// Keeps a run of closing braces from counting as a block.
const MIN_LETTERS: usize = 20;
/// How many removed lines with the same text are tried as a block's start.
const MAX_STARTS: usize = 8;

/// The removed and the added lines that belong to moved blocks.
#[derive(Default)]
pub struct Moves {
    pub old: HashSet<usize>,
    pub new: HashSet<usize>,
}

impl LineDiff<'_> {
    pub fn moves(&self) -> Moves {
        let mut moves = Moves::default();
        if self.edits.len() < 2 {
            return moves;
        }
        // Each candidate runs from a removed line to the end of its edit.
        let mut starts: HashMap<&[u8], Vec<_>> = HashMap::default();
        for edit in &self.edits {
            for start in edit.old.start..(edit.old.end + 1).saturating_sub(MIN_LINES) {
                let found = starts.entry(self.old.slice(start..start + MIN_LINES)).or_default();
                if found.len() < MAX_STARTS {
                    found.push(start..edit.old.end);
                }
            }
        }
        for edit in &self.edits {
            let mut at = edit.new.start;
            while at + MIN_LINES <= edit.new.end {
                let candidates = starts.get(self.new.slice(at..at + MIN_LINES)).into_iter().flatten();
                let is_same =
                    |(old, new): &(usize, usize)| !moves.old.contains(old) && self.old.get(*old) == self.new.get(*new);
                let runs =
                    candidates.map(|old| (old.clone().zip(at..edit.new.end).take_while(is_same).count(), old.start));
                let (length, start) = runs.max().unwrap_or_default();
                let letters = self.new.slice(at..at + length).iter().filter(|byte| byte.is_ascii_alphanumeric());
                if length >= MIN_LINES && letters.count() >= MIN_LETTERS {
                    moves.old.extend(start..start + length);
                    moves.new.extend(at..at + length);
                }
                at += length.max(1);
            }
        }
        moves
    }
}
