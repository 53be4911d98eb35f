//! Finds whole functions and classes that move between files, or within a Python module, and mean the same there.
//!
//! Each becomes an edit of its own, which folds as `moved-code`. The texts stay as they are shipped.

mod between;
mod spellings;
mod within;

use std::{
    ops::Range,
    sync::{Arc, LazyLock},
};

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use regex::bytes::Regex;
use shipdiff_archive::File;
use shipdiff_diff::{Change, Edit, LineDiff, Lines, Whitespace};

use crate::{
    Section, Subject,
    facts::Facts,
    program::{
        Detail, Dialect,
        definitions::{Definition, Definitions, TopLevel},
    },
};

/// Fewer lines are as quickly read as explained.
const MIN_LINES: usize = 3;

static HEAD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m-u)^(?:export )?((?:async )?(?:def|function|class)\b.*)").expect("the pattern is valid")
});

/// What moved out of one file, into it or within it.
#[derive(Default)]
pub(crate) struct Relocated {
    /// Lines of the old side, by index from zero.
    left: Vec<Range<usize>>,
    /// Lines of the new side.
    arrived: Vec<Range<usize>>,
    pub notes: Vec<String>,
}

/// By the path of each change.
#[derive(Default)]
pub(crate) struct Relocations<'a>(HashMap<&'a str, Relocated>);

impl<'a> Relocations<'a> {
    /// `files` are the changes of code that the package runs, each with its raw view.
    pub fn new(subject: &Subject<'a>, files: &[(Change<'a>, &Section)], facts: &Facts) -> Self {
        let heads: Vec<_> = files.par_iter().map(|(_, raw)| changed_heads(raw)).collect();
        let mut places = HashMap::<&[u8], [HashSet<usize>; 2]>::default();
        for (file, sides) in heads.iter().enumerate() {
            for (side, heads) in sides.iter().enumerate() {
                heads.iter().for_each(|head| _ = places.entry(head).or_default()[side].insert(file));
            }
        }
        // Parsing again is worth it only where the first line of a definition is both removed and added.
        let is_python = |file: &usize| Dialect::of(files[*file].0.file()).is_some_and(Dialect::is_python);
        let may_move = |[gone, new]: &&[HashSet<usize>; 2]| {
            !gone.is_empty() && !new.is_empty() && (gone != new || gone.iter().any(is_python))
        };
        let mut wanted: Vec<usize> = places.values().filter(may_move).flatten().flatten().copied().collect();
        wanted.sort_unstable();
        wanted.dedup();
        let pairs: Vec<_> = wanted.par_iter().filter_map(|file| Pair::parse(files[*file].0, facts)).collect();

        let mut found = Self::default();
        pairs.iter().for_each(|pair| within::find(pair, &mut found));
        between::find(subject, &pairs, &mut found);
        found
    }

    pub fn of(&self, path: &str) -> Option<&Relocated> {
        self.0.get(path)
    }

    fn of_mut(&mut self, pair: &Pair<'a>) -> &mut Relocated {
        self.0.entry(pair.change.path()).or_default()
    }
}

/// The first lines of the definitions among the removed lines, and among the added ones.
fn changed_heads(raw: &Section) -> [Vec<&[u8]>; 2] {
    let edits = raw.edits_in_bytes();
    [(&raw.old, false), (&raw.new, true)].map(|(text, is_new)| {
        let changed = edits.iter().map(|edit| &text[if is_new { edit.new.clone() } else { edit.old.clone() }]);
        changed.flat_map(|lines| HEAD.captures_iter(lines)).filter_map(|head| Some(head.get(1)?.as_bytes())).collect()
    })
}

/// The two sides of a change.
struct Pair<'a> {
    change: Change<'a>,
    old: Option<Module<'a>>,
    new: Option<Module<'a>>,
}

impl<'a> Pair<'a> {
    fn parse(change: Change<'a>, facts: &Facts) -> Option<Self> {
        let parse = |file: Option<&'a File>| file.map_or(Some(None), |file| Module::parse(file, facts).map(Some));
        Some(Self { change, old: parse(change.old())?, new: parse(change.new())? })
    }
}

struct Module<'a> {
    file: &'a File,
    lines: Lines<'a>,
    is_python: bool,
    definitions: Arc<Definitions>,
}

impl<'a> Module<'a> {
    fn parse(file: &'a File, facts: &Facts) -> Option<Self> {
        let dialect = Dialect::of(file)?;
        let definitions = if file.contents.is_empty() {
            Arc::default()
        } else {
            let code = facts.code_in(dialect, file, Detail { with_definitions: true, ..Detail::default() }).ok()??;
            code.program.definitions.clone().filter(|found| code.text == file.contents && found.is_complete)?
        };
        Some(Self { file, lines: Lines::new(&file.contents), is_python: dialect.is_python(), definitions })
    }

    fn defined(&self) -> impl Iterator<Item = (&TopLevel, &Definition)> {
        self.definitions.statements.iter().filter_map(|statement| Some((statement, statement.definition.as_ref()?)))
    }

    fn own_lines(&self, statement: &TopLevel) -> Range<usize> {
        self.lines.index_at(statement.bytes.start)..self.lines.index_at(statement.bytes.end - 1) + 1
    }

    /// With any comment on its last line.
    fn text(&self, statement: &TopLevel) -> &'a [u8] {
        &self.file.contents[statement.bytes.start..self.lines.bytes(self.own_lines(statement)).end]
    }

    /// With the empty lines after it, or at the end of the file with those before it.
    fn spaced_lines(&self, statement: &TopLevel) -> Range<usize> {
        let Range { start, end } = self.own_lines(statement);
        let is_empty = |line: &usize| matches!(self.lines.get(*line), b"\n" | b"\r\n");
        let end = end + (end..self.lines.len()).take_while(is_empty).count();
        start - (0..start).rev().take_while(|line| end == self.lines.len() && is_empty(line)).count()..end
    }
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
struct Remainder {
    text: Vec<u8>,
    /// For each of its lines, the index in the whole text.
    lines: Vec<usize>,
    /// For each line of the whole text.
    is_moved: Vec<bool>,
}

impl Remainder {
    fn new(text: &[u8], moved: &[Range<usize>]) -> Self {
        let all = Lines::new(text);
        let mut is_moved = vec![false; all.len()];
        moved.iter().for_each(|lines| is_moved[lines.clone()].fill(true));
        let lines: Vec<usize> = (0..all.len()).filter(|line| !is_moved[*line]).collect();
        Self { text: lines.iter().flat_map(|line| all.get(*line)).copied().collect(), lines, is_moved }
    }
}
