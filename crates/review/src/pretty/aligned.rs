//! The `aligned` view: a script's own lines, with the old side's local names, quotes and order of functions made those of
//! the new.

use std::collections::BTreeSet;

use bytes::Bytes;
use foldhash::HashMap;
use shipdiff_analysis::facts::Facts;
use shipdiff_diff::{Lines, words::is_word_byte};
use shipdiff_syntax::module::{Dialect, Layout, Skeleton, Tokens};

use super::{
    matching::{Trust, match_symbols},
    moves::{self, Pair, Side},
    quotes, renaming,
};
use crate::view::Section;

/// Fewer lines are as quickly read as explained.
const MIN_LINES: usize = 3;
const MAX_SEPARATE_NOTES: usize = 3;

pub(crate) struct Aligned {
    pub section: Section,
    pub tokens: [Tokens; 2],
    /// Where in the new source each line of the new text starts.
    pub line_offsets: Vec<u32>,
    /// Notes on the names that were changed by hand, and on the imports that are in another order.
    pub changes: Vec<String>,
    /// Notes on the functions, classes and tables that moved.
    pub moves: Vec<String>,
}

/// Whether a good part of the removed lines comes back, but for names and quotes.
pub(crate) fn is_promising(dialect: Dialect, raw: &Section) -> bool {
    if !matches!(dialect, Dialect::JavaScript | Dialect::CommonJs | Dialect::Module) {
        return false;
    }
    let (old, new) = (Lines::new(&raw.old), Lines::new(&raw.new));
    let mut removed = HashMap::<Vec<u8>, usize>::default();
    for index in raw.edits.iter().flat_map(|edit| edit.old.clone()) {
        *removed.entry(outline(old.get(index))).or_default() += 1;
    }
    removed.remove(&Vec::new());
    let (all, mut back) = (removed.values().sum::<usize>(), 0);
    if all < MIN_LINES {
        return false;
    }
    for index in raw.edits.iter().flat_map(|edit| edit.new.clone()) {
        if let Some(count) = removed.get_mut(&outline(new.get(index))).filter(|count| **count > 0) {
            (*count, back) = (*count - 1, back + 1);
        }
        if back >= MIN_LINES && (back * 2 >= all || back >= 200) {
            return true;
        }
    }
    false
}

/// A guess at the line without the names of its variables. It is empty for a comment, and for one without any name.
fn outline(line: &[u8]) -> Vec<u8> {
    let (mut outline, mut quote, mut has_name) = (Vec::with_capacity(line.len()), None, false);
    let mut previous = b' ';
    for word in line.chunk_by(|a, b| is_word_byte(*a) && is_word_byte(*b)) {
        match word[0] {
            byte @ (b'"' | b'\'' | b'`') if quote.is_none_or(|open| open == byte) => {
                quote = quote.xor(Some(byte));
                outline.push(b'"');
            }
            byte if quote.is_none() && is_word_byte(byte) && !byte.is_ascii_digit() && previous != b'.' => {
                has_name = true
            }
            _ => outline.extend(word),
        }
        previous = word[0];
    }
    let is_comment = matches!(line.trim_ascii_start().first(), Some(b'*' | b'/'));
    if has_name && !is_comment { outline } else { Vec::new() }
}

/// `None` unless it is much shorter than `raw`.
pub(crate) fn of_script(dialect: Dialect, raw: &Section, facts: &Facts) -> Option<Aligned> {
    let skeleton = |source: &Bytes| facts.skeleton(dialect, source, Layout::AsWritten).ok();
    let (old, new) = rayon::join(|| skeleton(&raw.old), || skeleton(&raw.new));
    let [old, new] = quotes::alike([old?, new?]);
    let (partners, renames) = sure_partners(&old, &new);
    let [old_side, new_side] = renaming::print_alike(&old, &new, &partners);
    let reordered =
        moves::reorder(&Side { filled: &old_side, units: &old.units }, &Side { filled: &new_side, units: &new.units });
    let (moved, old_text, old_tokens) = reordered.unwrap_or((Vec::new(), old_side.text, old_side.tokens));
    let describe = |pair: &Pair| {
        let (from, to) = (&old.units[pair.old], &new.units[pair.new]);
        Some(format!("`{}` moved from line {} to line {}.", new.symbols[to.symbol? as usize].name, from.line, to.line))
    };
    let moves: Vec<_> = moved.iter().filter_map(describe).collect();
    let imports = describe_imports(&moved, &old, &new);
    let section = Section::new("", old_text, new_side.text);
    let notes: usize = renames.iter().chain(&imports).chain(&moves).map(String::len).sum();
    let is_shorter = section.edits.is_empty() || (section.changed_bytes() + notes) * 4 < raw.changed_bytes() * 3;
    let (tokens, line_offsets) = ([old_tokens, new_side.tokens], new.line_offsets.clone());
    let changes = as_few_notes("local variables have new names", renames).into_iter().chain(imports).collect();
    let moves = as_few_notes("definitions moved within the file", moves);
    is_shorter.then_some(Aligned { section, tokens, line_offsets, changes, moves })
}

/// A bundle can have hundreds, which would push its changes out of sight.
fn as_few_notes(what: &str, notes: Vec<String>) -> Vec<String> {
    if notes.len() <= MAX_SEPARATE_NOTES {
        return notes;
    }
    let all: Vec<_> = notes.iter().map(|note| note.trim_end_matches('.')).collect();
    vec![format!("{} {what}: {}.", notes.len(), all.join(", "))]
}

/// Modules run in the order in which they are imported, so this is a change, though a line can say all of it.
fn describe_imports(moved: &[Pair], old: &Skeleton, new: &Skeleton) -> Option<String> {
    let describe = |pair: &Pair| {
        let (from, to) = (&old.units[pair.old], &new.units[pair.new]);
        Some(format!("`{}` from line {} to {}", to.source.as_ref()?, from.line, to.line))
    };
    let imports: Vec<_> = moved.iter().filter_map(describe).collect();
    (!imports.is_empty()).then(|| format!("Imports moved, and so run in another order: {}.", imports.join(", ")))
}

/// The names that a bundler numbered anew, and those that a person changed everywhere, with a line for each of these.
fn sure_partners(old: &Skeleton, new: &Skeleton) -> (Vec<Option<u32>>, Vec<String>) {
    let [old_counts, new_counts] = [old, new].map(|script| {
        let mut counts = vec![0_usize; script.symbols.len()];
        script.occurrences.iter().for_each(|symbol| counts[*symbol as usize] += 1);
        counts
    });
    let (mut partners, mut renames) = (match_symbols(old, new, Trust::Declarations), BTreeSet::new());
    for (symbol, partner) in partners.iter_mut().enumerate() {
        let Some(other) = partner.map(|other| other as usize) else { continue };
        let (before, after) = (&old.symbols[symbol].name, &new.symbols[other].name);
        if old.symbols[symbol].stem() == new.symbols[other].stem() {
            continue;
        }
        if old_counts[symbol] == new_counts[other] && new_counts[other] > 1 {
            renames.insert((before, after));
        } else {
            *partner = None;
        }
    }
    (partners, renames.into_iter().map(|(before, after)| format!("`{before}` is renamed to `{after}`.")).collect())
}
