//! One open file of a review, in its best view.

use std::ops::Range;

use rayon::prelude::*;
use shipdiff_archive::ByteSize;
use shipdiff_base::plural::count;
use shipdiff_comparison::{
    depth::{Depth, Standing},
    file::FileSummary,
    hunks::shown_hunk,
};
use shipdiff_diff::{HunkRange, LineDiff, Lines, Marking, Moves, Op, Row, Whitespace};
use shipdiff_review::{
    set_aside::SetAside,
    view::{CopiedLines, Section, View, ViewKind},
};

use crate::{
    elision::Shortening,
    folded::{FoldedHunks, SharedHunks},
    layout::Layout,
    page::Page,
    set_aside::Tally,
    shared::{DrawnFile, DrawnHunk, Fingerprint},
    style::{Colour, Style},
};

/// A line that starts so encloses nothing.
const LINKING_WORDS: [&str; 4] = ["import ", "from ", "export {", "export *"];

/// Only a document of several archives needs the fingerprints.
pub(super) fn draw(file: &FileSummary, view: &View, layout: Layout, with_fingerprints: bool) -> DrawnFile {
    let mut drawing = Drawing {
        file,
        layout,
        with_fingerprints,
        page: Page::new(layout.style),
        hunks: Vec::new(),
        folded: FoldedHunks::default(),
        shared: SharedHunks::default(),
        is_reprinted: view.kind == ViewKind::Pretty,
        set_aside: Tally::default(),
    };
    let shown_as = if view.kind == ViewKind::Raw { String::new() } else { format!(", {} view", view.kind.as_str()) };
    drawing.page.heading(&format!("=== {} ({}{shown_as})", file.display_path(), file.status.as_str()));
    let body_start = drawing.page.text.len();
    for remark in file.remarks() {
        drawing.page.line(Colour::Yellow, &format!("# {remark}"));
    }
    for section in &view.sections {
        // The other views are stored masked.
        let masked = (view.kind == ViewKind::Raw).then(|| section.masked(&file.path)).flatten();
        drawing.section(section, masked.as_ref().unwrap_or(section));
    }
    let Drawing { mut page, hunks, folded, shared, set_aside, .. } = drawing;
    for line in shared.lines().into_iter().chain(folded.lines(layout.depth)).chain(set_aside.hunks_line()) {
        page.line(Colour::Dim, &line);
    }
    let fingerprint = with_fingerprints.then(|| Fingerprint::of_file(file, view, &page.text[body_start..]));
    DrawnFile { text: page.text, fingerprint, hunks, set_aside }
}

struct Drawing<'a> {
    file: &'a FileSummary,
    layout: Layout,
    with_fingerprints: bool,
    page: Page,
    hunks: Vec<DrawnHunk>,
    folded: FoldedHunks,
    shared: SharedHunks,
    is_reprinted: bool,
    set_aside: Tally,
}

impl Drawing<'_> {
    fn section(&mut self, unmasked: &Section, section: &Section) {
        // Two masks can be equal where their values are not.
        let mut diff = unmasked.diff(self.layout.options.whitespace);
        if !std::ptr::eq(unmasked, section) {
            (diff.old, diff.new) = (Lines::new(&section.old), Lines::new(&section.new));
        }
        let is_code_only = self.layout.depth == Depth::Code;
        let open = if is_code_only { self.code_hunks(section, &diff) } else { self.open_hunks(section, &diff) };
        if (is_code_only && section.set_aside.is_some()) || (section.fold.is_some() && section.note.is_none()) {
            return;
        }
        let has_hunks = if is_code_only { !open.is_empty() } else { !diff.edits.is_empty() };
        if !section.title.is_empty() && (has_hunks || section.note.is_some()) {
            if section.is_removed {
                let size = ByteSize(section.old.len() as u64);
                return self.page.line(Colour::Bold, &format!("## {} (removed, {size})", section.title));
            }
            self.page.line(Colour::Bold, &format!("## {}", section.title));
        }
        if let Some(note) = &section.note {
            let sources = if section.links.is_empty() {
                String::new()
            } else {
                format!(" Shipped sources: {}", section.links.join(", "))
            };
            self.page.line(Colour::Dim, &format!("# {note}{sources}"));
        }
        self.print(section, &diff, &open);
    }

    /// The hunks that have any open edit. The others are noted as folded.
    fn open_hunks<'d>(&mut self, section: &Section, diff: &LineDiff<'d>) -> Vec<HunkRange<'d>> {
        let mut hunks = diff.hunks(self.layout.options.context);
        hunks.retain(|hunk| !self.folded.add(section, &diff.edits[hunk.edits.clone()], 0));
        hunks
    }

    /// Hunks around the open code alone. The other edits are noted as folded or as set aside.
    fn code_hunks<'d>(&mut self, section: &Section, diff: &LineDiff<'d>) -> Vec<HunkRange<'d>> {
        let context = self.layout.options.context;
        let standings: Vec<_> = diff.edits.iter().map(|edit| Standing::of(section, edit)).collect();
        let mut open = Vec::new();
        for hunk in diff.hunks_by(context, |index| standings[index]) {
            match standings[hunk.edits.start] {
                Standing::Code => {
                    self.shared.add(section, &diff.edits[hunk.edits.clone()], hunk.new.start + 1);
                    open.push(hunk);
                }
                Standing::Folded(_) => _ = self.folded.add(section, &diff.edits[hunk.edits], open.len()),
                Standing::SetAside(class) => self.set_aside.add_hunk(class),
            }
        }
        self.drop_idle_headings(&mut open);
        open
    }

    /// A header names the definition above its hunk only where that is news.
    fn drop_idle_headings(&self, hunks: &mut [HunkRange]) {
        let mut previous: &[u8] = b"";
        for hunk in hunks {
            let is_repeated = std::mem::replace(&mut previous, hunk.function) == hunk.function;
            let is_link = LINKING_WORDS.iter().any(|word| hunk.function.starts_with(word.as_bytes()));
            if is_repeated || is_link || self.is_reprinted {
                hunk.function = b"";
            }
        }
    }

    fn print(&mut self, section: &Section, diff: &LineDiff, hunks: &[HunkRange]) {
        let (moves, marking) = match self.layout.style {
            Style::Coloured if !hunks.is_empty() => (self.moves(section, diff), Marking::All),
            _ => (Moves::default(), Marking::LongLines),
        };
        let draw = |hunk| self.hunk(section, diff, hunk, &moves, marking);
        let drawn: Vec<_> = hunks.par_iter().with_min_len(64).map(draw).collect();
        for (text, hunk, comments) in drawn {
            (0..comments).for_each(|_| self.set_aside.add_hunk(SetAside::Comments));
            let offset = self.page.text.len();
            self.page.text += &text;
            let placed = |hunk: DrawnHunk| DrawnHunk { body: offset + hunk.body.start..offset + hunk.body.end, ..hunk };
            self.hunks.extend(hunk.map(placed));
        }
    }

    /// Moved lines are dimmed, which must not happen to code whose other half is not shown.
    fn moves(&self, section: &Section, diff: &LineDiff) -> Moves {
        if self.layout.depth == Depth::Full {
            return diff.moves();
        }
        let mut code = section.diff(self.layout.options.whitespace);
        code.edits.retain(|edit| Standing::of(section, edit) == Standing::Code);
        code.moves()
    }

    /// Its text, what makes it known elsewhere, and how many runs of comments it leaves out.
    fn hunk(
        &self,
        section: &Section,
        diff: &LineDiff,
        hunk: &HunkRange,
        moves: &Moves,
        marking: Marking,
    ) -> (String, Option<DrawnHunk>, usize) {
        let mut page = Page::new(self.layout.style);
        let mut shown = shown_hunk(section, diff, hunk, 0..usize::MAX, moves, marking);
        if self.layout.depth == Depth::Code {
            // The file's last lines give these.
            (shown.also_in, shown.also_in_count) = (Vec::new(), 0);
        }
        page.line(Colour::Cyan, &shown.hunk.header());
        if let Some(class) = shown.set_aside.filter(|_| self.file.set_aside.is_none()) {
            page.line(Colour::Dim, &format!("# set aside: {}", class.as_str()));
        }
        for remark in shown.remarks() {
            page.line(Colour::Dim, &format!("# {remark}"));
        }
        let start = page.text.len();
        let (is_abridged, mut comments) = (
            self.layout.depth == Depth::Code
                && self.layout.options.whitespace == Whitespace::Compare
                && shown.reinterprets.is_none(),
            0,
        );
        for (line, row) in shown.hunk.lines.iter().zip(diff.rows(hunk)) {
            if let Some((index, copy)) = copy_around(section, &row).filter(|_| is_abridged) {
                if index == copy.lines.start {
                    page.line(Colour::Dim, &describe_copy(row.op, copy));
                }
                comments += usize::from(comment_around(section, &row).is_some_and(|(_, run)| index == run.start));
                continue;
            }
            if let Some((index, run)) = comment_around(section, &row).filter(|_| is_abridged) {
                if index == run.start {
                    page.line(
                        Colour::Dim,
                        &format!("# set aside: comments, {}{}", row.op.as_char(), count(run.len(), "line")),
                    );
                    comments += 1;
                }
                continue;
            }
            let is_reinterpreted =
                shown.reinterprets.is_some_and(|[first, last]| (first..=last).contains(&(row.new + 1)));
            page.code(line, if is_reinterpreted { Shortening::Nothing } else { shortening(section, &row) });
        }
        // What such a hunk does depends on text outside it.
        let may_be_shared = self.with_fingerprints && shown.reinterprets.is_none();
        let drawn = may_be_shared.then(|| DrawnHunk {
            body: start..page.text.len(),
            header: hunk.header(),
            fingerprint: Fingerprint::of_hunk(
                self.file,
                section,
                shown.set_aside,
                diff.rows(hunk),
                &page.text[start..],
            ),
        });
        (page.text, drawn, comments)
    }
}

/// The index of a changed line, and the run of comments that it is in.
fn comment_around<'a>(section: &'a Section, row: &Row) -> Option<(usize, &'a Range<usize>)> {
    let (index, runs) = match row.op {
        Op::Keep => return None,
        Op::Remove => (row.old, &section.comments.old),
        Op::Add => (row.new, &section.comments.new),
    };
    let run = runs.get(runs.partition_point(|run| run.end <= index))?;
    run.contains(&index).then_some((index, run))
}

/// The index of a changed line, and the run that it is in of lines that are printed elsewhere.
fn copy_around<'a>(section: &'a Section, row: &Row) -> Option<(usize, &'a CopiedLines)> {
    let (index, copies) = match row.op {
        Op::Keep => return None,
        Op::Remove => (row.old, &section.copies.old),
        Op::Add => (row.new, &section.copies.new),
    };
    let copy = copies.get(copies.partition_point(|copy| copy.lines.end <= index))?;
    copy.lines.contains(&index).then_some((index, copy))
}

fn describe_copy(op: Op, CopiedLines { lines, path, is_added, original }: &CopiedLines) -> String {
    let (what, sign) = (if op == Op::Add { "added" } else { "removed" }, if *is_added { '+' } else { '-' });
    let (first, last, path) = (original.start + 1, original.end, path.as_deref().unwrap_or("this file"));
    format!("# {} {what} lines are the same as {sign}{first} to {sign}{last} of {path}", lines.len())
}

pub fn shortening(section: &Section, row: &Row) -> Shortening {
    let is_data = match row.op {
        Op::Keep => true,
        Op::Remove => section.encoded.old.binary_search(&row.old).is_ok(),
        Op::Add if section.is_unparsed_code => return Shortening::Nothing,
        Op::Add => section.encoded.new.binary_search(&row.new).is_ok(),
    };
    if is_data { Shortening::Literals } else { Shortening::UnchangedText }
}
