//! Estimates the memory that work on a pair takes at its peak. The factors are fitted to the benchmark's inputs.

use shipdiff_archive::{File, Snapshot};
use shipdiff_diff::is_binary;
use shipdiff_review::{
    members::{self, Cost},
    syntax::Language,
};

use super::Pair;

const PER_FILE: u64 = 400;
const PER_CHANGED_FILE: u64 = 1500;
const PER_CHANGED_BYTE: u64 = 3;
/// A line's place in the tables of the diff, and its tokens.
const PER_CHANGED_LINE: u64 = 100;
const PER_PARSER: u64 = 16 << 20;
/// A syntax tree and what is made of it.
const PER_PARSED_BYTE: u64 = 28;
/// An inflated tar, and the files that are read from it.
const PER_OPEN_BYTE: u64 = 2;
/// The lines of a compressed text cannot be counted beforehand, so they are taken to be short.
const BYTES_PER_INNER_LINE: u64 = 8;

impl Pair {
    /// For holding the files, and a copy of them.
    pub fn copying_footprint(&self) -> u64 {
        2 * self.held_bytes()
    }

    /// For a review, with its script workers. A renamed file counts as a changed one.
    pub fn review_footprint(&self) -> u64 {
        let (old, new) = (&self.from.snapshot, &self.to.snapshot);
        // A check against the repository parses whatever is built.
        let nothing = Snapshot::default();
        let known = if self.to.source_tree().is_some() { &nothing } else { old };
        let texts: Vec<_> = differing_texts(old, new).chain(differing_texts(new, known)).collect();
        let diffing = |file: &&File| {
            let lines = memchr::memchr_iter(b'\n', &file.contents).count() as u64;
            PER_CHANGED_FILE + PER_CHANGED_BYTE * file.contents.len() as u64 + PER_CHANGED_LINE * lines
        };
        let code = texts.iter().filter(|it| matches!(Language::of(&it.path), Language::Script | Language::Python));
        let mut sizes: Vec<_> = code.map(|it| it.contents.len() as u64).collect();
        sizes.sort_unstable();
        // Each thread parses one file at a time.
        let parsing = sizes.iter().rev().take(rayon::current_num_threads()).map(|it| PER_PARSER + PER_PARSED_BYTE * it);
        self.held_bytes() + texts.iter().map(diffing).sum::<u64>() + parsing.sum::<u64>() + inflating(old, new)
    }

    fn held_bytes(&self) -> u64 {
        // The packed archive is a quarter as large again, and the allocator may not have let go of it yet.
        let held = |files: &Snapshot| files.size() + files.size() / 4 + PER_FILE * files.files().len() as u64;
        [&self.from.snapshot, &self.to.snapshot].into_iter().chain(self.to.source_tree()).map(held).sum()
    }
}

/// For the compressed members: what differs in them is kept, and each thread has both sides of one open.
fn inflating(old: &Snapshot, new: &Snapshot) -> u64 {
    let mut costs = Vec::new();
    for (these, those) in [(old, new), (new, old)] {
        for file in these.files() {
            let other = those.file(&file.path);
            if other.is_none_or(|other| other.contents != file.contents) {
                costs.extend(Cost::of(file, other));
            }
        }
    }
    let kept: u64 = costs.iter().filter(|cost| cost.may_be_kept).map(|cost| cost.bytes).sum();
    costs.sort_unstable_by_key(|cost| cost.bytes);
    let working = |cost: &Cost| {
        let lines = (cost.bytes / BYTES_PER_INNER_LINE).min(members::MAX_LINES as u64);
        PER_OPEN_BYTE * cost.bytes + PER_CHANGED_LINE * lines
    };
    let open: u64 = costs.iter().rev().take(2 * rayon::current_num_threads()).map(working).sum();
    PER_CHANGED_BYTE * kept.min(members::MAX_TOTAL_BYTES) + open
}

fn differing_texts<'a>(these: &'a Snapshot, those: &'a Snapshot) -> impl Iterator<Item = &'a File> {
    let differs = |file: &&File| those.file(&file.path).is_none_or(|it| it.contents != file.contents);
    these.files().iter().filter(differs).filter(|it| !is_binary(&it.path, &it.contents))
}
