//! Finds the definitions of a Python module that change places with no statement between that runs anything.
//!
//! Nothing is hoisted in Python, and any import can lead back to the module while it is half made. So a definition
//! keeps its meaning only among its neighbours.

use foldhash::HashMap;
use shipdiff_diff::align;
use shipdiff_syntax::module::TopLevel;

use super::{module::Module, relocated::Relocated};

/// Fewer lines are as quickly read as explained.
const MIN_LINES: usize = 3;

pub(super) fn moves_within(old: &Module, new: &Module) -> Relocated {
    let mut found = Relocated::default();
    let (before, after) = (Runs::of(old), Runs::of(new));
    let (mut from, mut to) = (0, 0);
    let edits = align(before.borders.iter(), after.borders.iter());
    let ends = edits.iter().map(|edit| (edit.old.start, edit.old.end, edit.new.end));
    for (end, old_next, new_next) in ends.chain([(before.borders.len(), 0, 0)]) {
        // A run is the same on both sides if the borders on each side of it are.
        for offset in 0..(end - from).saturating_sub(1) {
            add_moves([old, new], [&before.runs[from + offset], &after.runs[to + offset]], &mut found);
        }
        (from, to) = (old_next, new_next);
    }
    found
}

/// The run at an index lies between the border at that index and the next.
struct Runs<'a> {
    /// The first line of each statement that runs something, and `None` for the file's start and end.
    borders: Vec<Option<&'a [u8]>>,
    runs: Vec<Vec<&'a TopLevel>>,
}

impl<'a> Runs<'a> {
    fn of(module: &'a Module) -> Self {
        let (mut borders, mut runs, mut run) = (vec![None], Vec::new(), Vec::new());
        for statement in &module.definitions.statements {
            if statement.definition.is_some() {
                run.push(statement);
            } else {
                borders.push(module.file.contents[statement.bytes.clone()].split(|byte| *byte == b'\n').next());
                runs.push(std::mem::take(&mut run));
            }
        }
        borders.push(None);
        runs.push(run);
        Self { borders, runs }
    }
}

fn add_moves([old, new]: [&Module; 2], runs: [&[&TopLevel]; 2], relocated: &mut Relocated) {
    let origins: HashMap<&[u8], &TopLevel> =
        runs[0].iter().map(|statement| (old.text(statement), *statement)).collect();
    let name = |statement: &&TopLevel| statement.definition.as_ref().map(|definition| definition.clone());
    for edit in align(runs[0].iter().map(name), runs[1].iter().map(name)) {
        for to in &runs[1][edit.new] {
            let Some((from, name)) = origins.get(new.text(to)).zip(name(to)) else { continue };
            if new.own_lines(to).len() < MIN_LINES {
                continue;
            }
            relocated.left.push(old.spaced_lines(from));
            relocated.arrived.push(new.spaced_lines(to));
            let (first, last) = (old.own_lines(from).start + 1, new.own_lines(to).start + 1);
            relocated.notes.push(format!("`{name}` moved from line {first} to line {last}."));
        }
    }
}
