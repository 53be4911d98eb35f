//! Lines as table rows, unified or split, and the gaps between hunks.

use std::{fmt::Write as _, ops::Range};

use askama::Template;
use shipdiff_archive::ByteSize;
use shipdiff_comparison::hunks::ShownHunk;
use shipdiff_diff::{Line, Lines, Op, SpanKind};
use shipdiff_domain::address::Address;
use shipdiff_review::view::Section;

use super::{
    code::{self, Colours},
    target::Target,
    template::render,
};

/// How many lines one click on a gap shows.
const STEP: usize = 40;
/// How much of a long line is shown on each side of the code that a link leads to.
const FOUND_MARGIN: usize = 1000;

/// Unchanged lines that are not shown, by the index of the first on each side.
#[derive(Clone, Copy, Template)]
#[template(path = "gap.html")]
pub(super) struct Gap<'a> {
    pub section: usize,
    pub old: usize,
    pub new: usize,
    pub lines: usize,
    pub has_hunk_below: bool,
    /// The file's own page, for a browser without scripts.
    pub page: &'a Address,
}

/// A line, with its index on each side and the row of the view that it is.
struct Numbered<'a> {
    line: &'a Line,
    old: usize,
    new: usize,
    row: Option<usize>,
}

/// Writes the rows of one section.
pub(super) struct Table<'a> {
    /// The old side and the new.
    sides: [(Lines<'a>, Colours); 2],
    is_split: bool,
    page: &'a Address,
    /// A line to highlight.
    pub target: Option<Target<'a>>,
}

impl<'a> Table<'a> {
    /// `ends` are the indices, on each side, of the first lines that will not be shown.
    pub fn new(path: &str, section: &'a Section, ends: (usize, usize), is_split: bool, page: &'a Address) -> Self {
        let side = |text, end: usize| {
            let lines = Lines::new(text);
            let colours = Colours::new(path, lines.slice(0..end.min(lines.len())));
            (lines, colours)
        };
        Self { sides: [side(&section.old, ends.0), side(&section.new, ends.1)], is_split, page, target: None }
    }

    pub fn hunk(&self, shown: &ShownHunk) -> String {
        let (Range { start: mut old, .. }, Range { start: mut new, .. }) = shown.hunk.ranges();
        let number = |(line, row): (&'_ Line, usize)| {
            let indices = (old, new, row);
            (old, new) = (old + usize::from(line.op != Op::Add), new + usize::from(line.op != Op::Remove));
            indices
        };
        let indices: Vec<_> = shown.hunk.lines.iter().zip(shown.place.first_row..).map(number).collect();
        self.table(
            &shown
                .hunk
                .lines
                .iter()
                .zip(indices)
                .map(|(line, (old, new, row))| Numbered { line, old, new, row: Some(row) })
                .collect::<Vec<_>>(),
        )
    }

    /// Opens a gap from its top or from its bottom. What is left of it stays a gap.
    pub fn open(&self, gap: Gap, is_from_top: bool) -> String {
        let lines = &self.sides[1].0;
        let gap = Gap {
            lines: gap.lines.min(lines.len().saturating_sub(gap.new)),
            old: gap.old.min(self.sides[0].0.len()),
            ..gap
        };
        let count = gap.lines.min(STEP);
        let skipped = if is_from_top { 0 } else { gap.lines - count };
        let shown: Vec<_> =
            (0..count).map(|index| Line::new(Op::Keep, lines.get(gap.new + skipped + index), &[])).collect();
        let rows = shown.iter().zip(skipped..).map(|(line, index)| Numbered {
            line,
            old: gap.old + index,
            new: gap.new + index,
            row: None,
        });
        let table = self.table(&rows.collect::<Vec<_>>());
        let rest = Gap { lines: gap.lines - count, ..gap };
        if is_from_top {
            table + &render(&Gap { old: gap.old + count, new: gap.new + count, ..rest })
        } else {
            render(&rest) + &table
        }
    }

    /// A part of the long line that `shown` consists of.
    pub fn part_of_line(&self, shown: &ShownHunk, part: Range<usize>) -> String {
        let (mut html, (old, new)) = (String::new(), shown.hunk.ranges());
        if let Some(line) = shown.hunk.lines.first() {
            let [start, end] = [part.start, part.end.max(part.start)].map(|it| line.text.floor_char_boundary(it));
            self.text(
                &Numbered { line, old: old.start, new: new.start, row: Some(shown.place.first_row) },
                start..end,
                &mut html,
            );
        }
        html
    }

    fn table(&self, rows: &[Numbered]) -> String {
        let mut html = format!("<table class=\"code {}\">", if self.is_split { "split" } else { "unified" });
        // A run of removed lines and the added ones after it face each other.
        for group in rows.chunk_by(|a, b| self.is_split && a.line.op != Op::Keep && b.line.op != Op::Keep) {
            let [old, new] =
                [Op::Add, Op::Remove].map(|other| group.iter().filter(|it| it.line.op != other).collect::<Vec<_>>());
            for index in 0..old.len().max(new.len()) {
                let (old, new) = (old.get(index).copied(), new.get(index).copied());
                let is_target = old.into_iter().chain(new).any(|row| self.target_in(row).is_some());
                html += if is_target { "<tr class=\"target\" id=\"line\" tabindex=\"-1\">" } else { "<tr>" };
                let style = new.or(old).filter(|_| !self.is_split);
                number_cell("L", old.map(|it| it.old), style.or(old), &mut html);
                if self.is_split {
                    self.text_cells(old, &mut html);
                }
                number_cell("R", new.map(|it| it.new), style.or(new), &mut html);
                self.text_cells(style.or(new), &mut html);
                html += "</tr>\n";
            }
        }
        html + "</table>"
    }

    fn target_in(&self, row: &Numbered) -> Option<Target<'a>> {
        self.target.filter(|target| match target.is_new {
            true => row.line.op != Op::Remove && row.new == target.line,
            false => row.line.op != Op::Add && row.old == target.line,
        })
    }

    fn text_cells(&self, row: Option<&Numbered>, html: &mut String) {
        let (class, sign) = (class_of(row), row.map_or(' ', |it| it.line.op.as_char()));
        let _ = write!(html, "<td class=\"s{class}\">{sign}</td><td class=\"c{class}\">");
        if let Some(row) = row {
            self.text(row, 0..row.line.text.len(), html);
            *html += if row.line.no_newline { "<span class=\"eof\">No newline at end of file</span>" } else { "" };
        }
        *html += "</td>";
    }

    fn text(&self, row: &Numbered, part: Range<usize>, html: &mut String) {
        let ((lines, colours), index) =
            if row.line.op == Op::Remove { (&self.sides[0], row.old) } else { (&self.sides[1], row.new) };
        let gap = |range: Range<usize>, has_changes: bool| {
            let words = format!(
                "{} {}",
                ByteSize(range.len() as u64),
                if has_changes { "more, with changes" } else { "unchanged" }
            );
            let Some(row) = row.row else { return format!("<span class=\"cut\">{words}</span>") };
            let load = format!("part=line&amp;cursor={row}&amp;start={}&amp;end={}", range.start, range.end);
            let (page, class) =
                (self.page.to_string().replace('&', "&amp;"), if has_changes { "cut changed" } else { "cut" });
            format!("<a class=\"{class}\" href=\"{page}&amp;{load}\" data-load=\"{load}\" data-slot>{words}</a>")
        };
        let offset = lines.bytes(index..index).start;
        let write = |part: Range<usize>, html: &mut String| code::write(row.line, part, colours, offset, &gap, html);
        let text = &row.line.text;
        let Some(target) = self.target_in(row).filter(|target| target.text.is_some()) else { return write(part, html) };
        let Some(found) = target.find_in(text) else {
            *html += code::NOTHING_FOUND;
            return write(part, html);
        };

        let start = text.floor_char_boundary(found.start.saturating_sub(FOUND_MARGIN));
        let end = text.floor_char_boundary(found.end + FOUND_MARGIN);
        let leave_out = |part: Range<usize>| match part.is_empty() {
            true => String::new(),
            false => gap(part.clone(), has_changes(row.line, &part)),
        };
        *html += &leave_out(0..start);
        write(start..found.start, html);
        *html += code::FOUND;
        write(found.clone(), html);
        *html += "</span>";
        write(found.end..end, html);
        *html += &leave_out(end..text.len());
    }
}

/// A removed or added line in which no words are marked is changed throughout.
fn has_changes(line: &Line, part: &Range<usize>) -> bool {
    let mut changed = line.spans.iter().filter(|span| span.kind == SpanKind::Changed).peekable();
    line.op != Op::Keep
        && (changed.peek().is_none() || changed.any(|span| span.start < part.end && part.start < span.end))
}

fn class_of(row: Option<&Numbered>) -> &'static str {
    match row.map(|it| (it.line.op, it.line.moved)) {
        None => " none",
        Some((Op::Keep, _)) => "",
        Some((Op::Add, false)) => " add",
        Some((Op::Remove, false)) => " del",
        Some((Op::Add, true)) => " add moved",
        Some((Op::Remove, true)) => " del moved",
    }
}

fn number_cell(side: &str, index: Option<usize>, style: Option<&Numbered>, html: &mut String) {
    let _ = write!(
        html,
        "<td class=\"n {side}{}\">{}</td>",
        class_of(style),
        index.map(|it| (it + 1).to_string()).unwrap_or_default()
    );
}
