//! Finds edits that change how unchanged text is read.
//!
//! ```text
//! - /*
//!   grant(user);     unchanged, and now code
//! - */
//! ```
//!
//! The same two edits elsewhere say nothing about what lies between them here, so they never fold.

use std::ops::Range;

use shipdiff_diff::{Edit, Lines, words};
use shipdiff_syntax::module::Class;

use super::words::Side;

/// A report shortens only longer lines, and only longer unchanged stretches of them.
const MIN_LINE_BYTES: usize = 200;
const MIN_STRETCH_BYTES: usize = 60;

/// The index of each such edit, with the bytes of the new side that are read differently. `edits` are in bytes.
pub(super) fn reinterpreted_lines(old: &Side, new: &Side, edits: &[Edit]) -> Vec<(usize, Range<usize>)> {
    let mut found = Vec::new();
    for (index, gap) in gaps(edits, &Edit { old: 0..old.text.len(), new: 0..new.text.len() }).enumerate() {
        if let Some(bytes) = differing_bytes(old, new, &gap) {
            let neighbours = index.saturating_sub(1)..edits.len().min(index + 1);
            found.extend(neighbours.map(|edit| (edit, bytes.clone())));
        }
    }
    for (index, edit) in edits.iter().enumerate() {
        if is_shortened(old, new, edit) && hides_reinterpretation(old, new, edit) {
            found.push((index, edit.new.clone()));
        }
    }
    found
}

/// The unchanged stretches of `whole` before, between and after `edits`.
fn gaps<'a>(edits: &'a [Edit], whole: &Edit) -> impl Iterator<Item = Edit> + use<'a> {
    let starts =
        [(whole.old.start, whole.new.start)].into_iter().chain(edits.iter().map(|edit| (edit.old.end, edit.new.end)));
    let ends = edits.iter().map(|edit| (edit.old.start, edit.new.start)).chain([(whole.old.end, whole.new.end)]);
    starts.zip(ends).map(|(start, end)| Edit { old: start.0..end.0, new: start.1..end.1 })
}

/// From the first to the last byte of an unchanged stretch that is in another literal or comment than it was.
fn differing_bytes(old: &Side, new: &Side, gap: &Edit) -> Option<Range<usize>> {
    if old.tokens.within(gap.old.clone()).eq(new.tokens.within(gap.new.clone())) {
        return None;
    }
    let before: Vec<_> = old.tokens.within(gap.old.clone()).collect();
    let after: Vec<_> = new.tokens.within(gap.new.clone()).collect();
    let head = before.iter().zip(&after).take_while(|(a, b)| a == b).count();
    let tail = before[head..].iter().rev().zip(after[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let differing = || before[head..before.len() - tail].iter().chain(&after[head..after.len() - tail]);
    let start = gap.new.start + differing().map(|(range, _)| range.start).min()?;
    let end = gap.new.start + differing().map(|(range, _)| range.end).max()?;
    // A comment that grows by a line takes in the line break that ended it.
    (!new.text[start..end].trim_ascii().is_empty() || differing().any(|(_, class)| *class != Class::Comment))
        .then_some(start..end)
}

/// Whether a report might leave out unchanged parts of the edit's lines, while its code is not the same.
fn is_shortened(old: &Side, new: &Side, edit: &Edit) -> bool {
    let lines = Lines::new(&new.text[edit.new.clone()]);
    let has_long_line = (0..lines.len()).any(|index| lines.get(index).len() > MIN_LINE_BYTES);
    has_long_line && !edit.old.is_empty() && code_of(old, edit.old.clone()) != code_of(new, edit.new.clone())
}

fn code_of<'a>(side: &Side<'a>, range: Range<usize>) -> Vec<&'a [u8]> {
    let (text, mut pieces, mut done) = (&side.text[range.clone()], Vec::new(), 0);
    for (literal, _) in side.tokens.within(range) {
        pieces.push(&text[done..literal.start]);
        done = literal.end;
    }
    pieces.push(&text[done..]);
    pieces
}

fn hides_reinterpretation(old: &Side, new: &Side, edit: &Edit) -> bool {
    let shift = |range: Range<usize>, by: usize| range.start + by..range.end + by;
    let changed = words::diff(&old.text[edit.old.clone()], &new.text[edit.new.clone()]);
    let changed: Vec<_> = changed
        .into_iter()
        .map(|it| Edit { old: shift(it.old, edit.old.start), new: shift(it.new, edit.new.start) })
        .collect();
    gaps(&changed, edit).any(|gap| gap.new.len() >= MIN_STRETCH_BYTES && differing_bytes(old, new, &gap).is_some())
}
