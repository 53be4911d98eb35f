//! Finds runs of changed lines that a review at `code` depth prints in another place.
//!
//! Edits fold only as wholes. This serves the rest: a moved block, and what builds or twin modules share of an edit.
//!
//! ```text
//! src/a.js    + function f(a) {      printed
//!             +   …
//! dist/a.js   + exports.f = f;       printed
//!             # 12 added lines are the same as +1 to +12 of src/a.js
//! ```

use crate::view::CopiedLines;
use std::ops::Range;

use foldhash::HashMap;
use shipdiff_diff::{Edit, Lines, words::is_word_byte};
use shipdiff_syntax::module::Tokens;

use super::{
    candidate::{Candidate, Explanation, Part},
    sharing::reading_order,
};
use crate::{
    pretty::{
        matching::{Trust, match_symbols},
        reprint::Locals,
    },
    reading::Grammar,
    view::Mark,
};

/// Less is as quickly read as looked up.
const MIN_LINES: usize = 3;
const MIN_BYTES: usize = 120;
/// How many places that start alike are remembered.
const MAX_PLACES: usize = 4;
/// Matching two builds' names takes time by the size of both, so each is matched with a few of about its size.
const MAX_BUILDS: usize = 4;
const MAX_SIZE_RATIO: usize = 8;
/// A report may shorten a longer line.
const MAX_WHOLE_LINE: usize = 200;
/// No UTF-8 text has these bytes.
const LOCAL: u8 = 0xff;
const BOUNDARY: u8 = 0xfe;

/// Adds the copies to the explanation of each of `files`.
pub(super) fn find(files: &[&Candidate], explanations: &mut [Explanation]) {
    let mut printed = Printed::default();
    // What is added comes first, so that a moved block is printed in its new place.
    for is_new in [true, false] {
        for file in reading_order(files).into_iter().filter(|file| files[*file].set_aside.is_none()) {
            for (part, explained) in files[file].parts.iter().zip(&mut explanations[file].parts) {
                let mut open = part.section.edits.iter().zip(&explained.marks).filter(|(_, mark)| is_printed(mark));
                let Some(first) = open.next() else { continue };
                let Some(side) = Side::new(&files[file].path, part, is_new) else { continue };
                printed.sides.push(side);
                printed.renamings.clear();
                let copies = if is_new { &mut explained.copies.new } else { &mut explained.copies.old };
                for (edit, mark) in [first].into_iter().chain(open) {
                    printed.add_edit(edit, mark, copies);
                }
            }
        }
    }
}

fn is_printed(mark: &Mark) -> bool {
    mark.fold.is_none() && mark.set_aside.is_none() && mark.reinterprets.is_none()
}

/// The old or the new text of a file.
struct Side<'a> {
    path: &'a str,
    is_new: bool,
    text: &'a [u8],
    lines: Lines<'a>,
    grammar: Grammar,
    tokens: &'a Tokens,
    locals: Option<&'a Locals>,
    comments: &'a [Range<usize>],
    encoded: &'a [usize],
}

impl<'a> Side<'a> {
    fn new(path: &'a str, part: &'a Part, is_new: bool) -> Option<Self> {
        let reading = part.reading.as_ref().filter(|it| matches!(it.grammar, Grammar::Script | Grammar::Python))?;
        let section = &part.section;
        let (text, tokens, comments, encoded) = match is_new {
            true => (&section.new, &reading.new, &section.comments.new, &section.encoded.new),
            false => (&section.old, &reading.old, &section.comments.old, &section.encoded.old),
        };
        let locals = part.locals.as_ref().map(|locals| &locals[usize::from(is_new)]);
        let lines = Lines::new(text);
        Some(Self { path, is_new, text, lines, grammar: reading.grammar, tokens, locals, comments, encoded })
    }

    fn is_set_aside(&self, line: usize) -> bool {
        self.comments.get(self.comments.partition_point(|run| run.end <= line)).is_some_and(|run| run.contains(&line))
    }

    /// The line's text, with the kind of each token, and without a minifier's names and a script's indentation.
    fn key(&self, line: usize) -> Vec<u8> {
        let Range { mut start, end } = self.lines.bytes(line..line + 1);
        if self.grammar == Grammar::Script {
            let first_literal = self.tokens.within(start..end).next().map_or(end, |(range, _)| start + range.start);
            start += self.text[start..first_literal].iter().take_while(|byte| b" \t".contains(byte)).count();
        }
        let mut key = vec![u8::from(self.grammar == Grammar::Script), u8::from(self.tokens.is_in_brackets(start))];
        let mut done = start;
        for (literal, class) in self.tokens.within(start..end) {
            self.push_code(done..start + literal.start, &mut key);
            done = start + literal.end;
            key.extend([BOUNDARY, class as u8]);
            key.extend(&self.text[start + literal.start..done]);
            key.push(BOUNDARY);
        }
        self.push_code(done..end, &mut key);
        for span in self.tokens.types_from(start).iter().take_while(|span| (span.start as usize) < end) {
            key.push(BOUNDARY);
            key.extend(
                [span.start, span.end]
                    .map(|at| (at as usize).clamp(start, end) - start)
                    .map(usize::to_le_bytes)
                    .as_flattened(),
            );
        }
        key
    }

    fn push_code(&self, range: Range<usize>, key: &mut Vec<u8>) {
        let mut done = range.start;
        if let Some(locals) = self.locals {
            let offsets = &locals.offsets[occurrences(locals, range.clone())];
            for offset in offsets.iter().filter(|offset| locals.shorthands.binary_search(offset).is_err()) {
                let start = *offset as usize;
                key.extend(&self.text[done.min(start)..start]);
                key.push(LOCAL);
                let rest = &self.text[start + 1..range.end];
                done = start + 1 + rest.iter().take_while(|byte| is_word_byte(**byte)).count();
            }
        }
        key.extend(&self.text[done..range.end]);
    }

    fn symbols(&self, line: usize) -> &'a [u32] {
        let bytes = self.lines.bytes(line..line + 1);
        self.locals.map_or(&[], |locals| &locals.skeleton.occurrences[occurrences(locals, bytes)])
    }

    /// Whether every report of `edit` prints all of this line.
    fn prints_whole(&self, line: usize, edit: &Edit) -> bool {
        self.lines.get(line).len() <= MAX_WHOLE_LINE
            || ((edit.old.is_empty() || edit.new.is_empty()) && self.encoded.binary_search(&line).is_err())
    }
}

/// The indices of the local names within `bytes`.
fn occurrences(locals: &Locals, bytes: Range<usize>) -> Range<usize> {
    let index = |at: usize| locals.offsets.partition_point(|offset| (*offset as usize) < at);
    index(bytes.start)..index(bytes.end)
}

#[derive(Clone, Copy)]
struct Line {
    /// Equal for lines with the same key.
    id: usize,
    side: usize,
    index: usize,
}

/// The lines that are printed so far.
#[derive(Default)]
struct Printed<'a> {
    /// The last is the one that is being gone through.
    sides: Vec<Side<'a>>,
    ids: HashMap<Vec<u8>, usize>,
    /// `None` parts lines that are not printed whole and in a row.
    log: Vec<Option<Line>>,
    /// Where in the log these lines start.
    places: HashMap<[usize; MIN_LINES], Vec<usize>>,
    /// By another side, the counterpart there of each local name of the last one.
    renamings: HashMap<usize, Vec<Option<u32>>>,
}

impl Printed<'_> {
    fn add_edit(&mut self, edit: &Edit, mark: &Mark, copies: &mut Vec<CopiedLines>) {
        let side = self.sides.len() - 1;
        let own = &self.sides[side];
        let mut lines = Vec::new();
        for index in (if own.is_new { &edit.new } else { &edit.old }).clone().filter(|line| !own.is_set_aside(*line)) {
            let next = self.ids.len();
            lines.push(Line { id: *self.ids.entry(own.key(index)).or_insert(next), side, index });
        }
        let mut rest = &lines[..];
        while let Some(line) = rest.first() {
            let copy = self.longest_copy(rest);
            // A fold sends its reader here, who must find more than a pointer to a third file.
            let is_cited_start = mark.also_in_code > 0 && rest.len() == lines.len();
            if let Some((length, copy)) = copy
                && !(is_cited_start && copy.path.is_some())
            {
                copies.push(copy);
                self.log.push(None);
                rest = &rest[length..];
            } else {
                self.print(self.sides[side].prints_whole(line.index, edit).then_some(*line));
                rest = &rest[1..];
            }
        }
        self.log.push(None);
    }

    fn print(&mut self, line: Option<Line>) {
        self.log.push(line);
        let Some(window) = self.log.last_chunk::<MIN_LINES>().filter(|lines| lines.iter().all(Option::is_some)) else {
            return;
        };
        let places = self.places.entry(window.map(|line| line.map_or(0, |line| line.id))).or_default();
        if places.len() < MAX_PLACES {
            places.push(self.log.len() - MIN_LINES);
        }
    }

    /// How many of the first `lines` are printed already, and where.
    fn longest_copy(&mut self, lines: &[Line]) -> Option<(usize, CopiedLines)> {
        let places = self.places.get(&lines.first_chunk::<MIN_LINES>()?.map(|line| line.id))?.clone();
        let (mut length, mut original) = (0, None);
        for place in places {
            let mut last = None;
            let mut matched = 0;
            while let Some((ours, theirs)) = lines.get(matched).zip(self.log.get(place + matched).copied().flatten())
                && self.is_same(*ours, theirs)
            {
                (matched, last) = (matched + 1, Some(theirs));
            }
            if matched > length {
                (length, original) = (matched, self.log[place].zip(last));
            }
        }
        let (first, last) = original?;
        let (own, other) = (&self.sides[lines[0].side], &self.sides[first.side]);
        let bytes: usize = lines[..length].iter().map(|line| own.lines.get(line.index).trim_ascii().len() + 1).sum();
        let copy = || CopiedLines {
            lines: lines[0].index..lines[length - 1].index + 1,
            path: (other.path != own.path).then(|| other.path.to_owned()),
            is_added: other.is_new,
            original: first.index..last.index + 1,
        };
        (length >= MIN_LINES && bytes >= MIN_BYTES).then(|| (length, copy()))
    }

    fn is_same(&mut self, ours: Line, theirs: Line) -> bool {
        let (own, other) = (&self.sides[ours.side], &self.sides[theirs.side]);
        if ours.id != theirs.id {
            return false;
        }
        let Some((own_locals, other_locals)) = own.locals.zip(other.locals) else { return true };
        // The two sides of one file are printed with the same names.
        if own.path == other.path {
            return own.lines.get(ours.index).trim_ascii() == other.lines.get(theirs.index).trim_ascii();
        }
        let is_affordable = self.renamings.len() < MAX_BUILDS && other.text.len() <= own.text.len() * MAX_SIZE_RATIO;
        if !is_affordable && !self.renamings.contains_key(&theirs.side) {
            return false;
        }
        let match_names = || match_symbols(&own_locals.skeleton, &other_locals.skeleton, Trust::Declarations);
        let renaming = self.renamings.entry(theirs.side).or_insert_with(match_names);
        let renamed = own.symbols(ours.index).iter().map(|symbol| renaming[*symbol as usize]);
        renamed.eq(other.symbols(theirs.index).iter().copied().map(Some))
    }
}
