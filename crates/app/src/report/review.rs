//! `--format review`: what is worth reading first, in its best view, and then an account of the rest.

use std::{
    fmt::Write as _,
    io::{self, Write},
};

use rayon::prelude::*;
use shipdiff_archive::ByteSize;
use shipdiff_diff::{Line, Marking, Moves, Op, Options, Row, Status};
use shipdiff_review::{Section, View, ViewKind};

use super::{
    BestViews, Colour, Style, count,
    elision::{Piece, Shortening, pieces},
    findings,
    folded::{self, FoldedHunks},
};
use crate::comparison::{FileSummary, Summary, shown_hunk};

pub fn write(
    summary: &Summary,
    views: &dyn BestViews,
    options: Options,
    style: Style,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut head = Page { text: String::new(), style };
    head.heading(summary);
    out.write_all(head.text.as_bytes())?;
    write_files(summary, views, options, style, out)
}

/// Fails with `InvalidData` if a view cannot be had.
pub(super) fn write_files(
    summary: &Summary,
    views: &dyn BestViews,
    options: Options,
    style: Style,
    out: &mut dyn Write,
) -> io::Result<()> {
    let new_page = || Page { text: String::new(), style };
    let draw_file = |&index: &usize| {
        let (file, mut page) = (&summary.files[index], new_page());
        if file.status == Status::Removed {
            page.removed_file(file);
        } else {
            page.file(file, &*views.best_view(index)?, options);
        }
        Some(page.text)
    };
    for batch in summary.reading_order().chunks(512) {
        let texts: Vec<_> = batch.par_iter().with_max_len(1).map(draw_file).collect();
        for text in texts {
            let text = text.ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, "a view cannot be decoded"))?;
            out.write_all(text.as_bytes())?;
        }
    }
    let mut tail = new_page();
    tail.folds(summary);
    out.write_all(tail.text.as_bytes())
}

struct Page {
    text: String,
    style: Style,
}

impl Page {
    fn line(&mut self, colour: Colour, text: &str) {
        let _ = writeln!(self.text, "{}", self.style.paint(colour, text));
    }

    fn heading(&mut self, summary: &Summary) {
        self.line(Colour::Bold, &summary.title());
        let totals = summary.totals;
        self.line(
            Colour::None,
            &format!("{} (+{} −{} in the raw diff)", summary.reading_load(), totals.additions, totals.deletions),
        );
        for remark in summary.from.remarks().into_iter().chain(summary.to.remarks()) {
            self.line(Colour::Yellow, &remark);
        }
        summary.from.origin().iter().chain(&summary.to.origin()).for_each(|origin| self.line(Colour::Dim, origin));
        self.line(Colour::None, "");
        self.text += &findings::text(summary.outcome, &summary.findings, self.style);
        self.line(Colour::None, "");
        self.line(Colour::Bold, "Manifest");
        for change in &summary.manifest {
            self.line(Colour::None, &format!("  {} {}: {}", change.field.label(), change.name, change.describe()));
        }
        self.line(Colour::None, &format!("  size: {}", summary.sizes()));
    }

    fn removed_file(&mut self, file: &FileSummary) {
        let size = ByteSize(file.old.as_ref().map_or(0, |old| old.size));
        self.line(Colour::Bold, &format!("=== {} (removed, {size})", file.path));
    }

    fn file(&mut self, summary: &FileSummary, view: &View, options: Options) {
        let shown_as =
            if view.kind == ViewKind::Raw { String::new() } else { format!(", {} view", view.kind.as_str()) };
        self.line(Colour::None, "");
        self.line(Colour::Bold, &format!("=== {} ({}{shown_as})", summary.display_path(), summary.status.as_str()));
        summary.remarks().iter().for_each(|remark| self.line(Colour::Yellow, &format!("# {remark}")));
        let mut folded = FoldedHunks::default();
        for section in &view.sections {
            self.section(section, options, &mut folded);
        }
        folded.lines().iter().for_each(|line| self.line(Colour::Dim, line));
    }

    fn section(&mut self, section: &Section, options: Options, folded: &mut FoldedHunks) {
        let diff = section.diff(options.whitespace);
        let hunks = diff.hunks(options.context);
        if section.fold.is_some() && section.note.is_none() {
            for hunk in &hunks {
                folded.add(section, &diff, hunk);
            }
            return;
        }
        if !section.title.is_empty() && (!hunks.is_empty() || section.note.is_some()) {
            if section.is_removed {
                return self.line(
                    Colour::Bold,
                    &format!("## {} (removed, {})", section.title, ByteSize(section.old.len() as u64)),
                );
            }
            self.line(Colour::Bold, &format!("## {}", section.title));
        }
        if let Some(note) = &section.note {
            let sources = if section.links.is_empty() {
                String::new()
            } else {
                format!(" Shipped sources: {}", section.links.join(", "))
            };
            self.line(Colour::Dim, &format!("# {note}{sources}"));
        }
        let (moves, marking) = match self.style {
            Style::Coloured => (diff.moves(), Marking::All),
            Style::Plain => (Moves::default(), Marking::LongLines),
        };
        let open: Vec<_> =
            hunks.iter().filter(|hunk| section.fold.is_none() && !folded.add(section, &diff, hunk)).collect();
        let print = |hunks: &[_]| {
            let mut page = Page { text: String::new(), style: self.style };
            for &hunk in hunks {
                let shown = shown_hunk(section, &diff, hunk, 0..usize::MAX, &moves, marking);
                page.line(Colour::Cyan, &shown.hunk.header());
                shown.remarks().iter().for_each(|remark| page.line(Colour::Dim, &format!("# {remark}")));
                for (line, row) in shown.hunk.lines.iter().zip(diff.rows(hunk)) {
                    let is_reinterpreted =
                        shown.reinterprets.is_some_and(|[first, last]| (first..=last).contains(&(row.new + 1)));
                    page.code(line, if is_reinterpreted { Shortening::Nothing } else { shortening(section, &row) });
                }
            }
            page.text
        };
        let texts: Vec<_> = open.par_chunks(64).map(print).collect();
        self.text.extend(texts);
    }

    fn code(&mut self, line: &Line, shortening: Shortening) {
        let colour = if line.moved { Colour::Dim } else { Colour::of(line.op) };
        let word = if line.op == Op::Add { Colour::GreenWord } else { Colour::RedWord };
        self.text += &self.style.paint(colour, line.op.as_char().encode_utf8(&mut [0; 4]));
        for piece in pieces(line, shortening) {
            self.text += &match &piece {
                Piece::Same(text) => self.style.paint(colour, text),
                Piece::Changed(text) => self.style.paint(word, text),
                Piece::Note(text) => self.style.paint(Colour::Dim, text),
            };
        }
        self.text += if line.no_newline { "\n\\ No newline at end of file\n" } else { "\n" };
    }

    fn folds(&mut self, summary: &Summary) {
        for (reason, files) in summary.folds() {
            self.line(Colour::None, "");
            self.line(
                Colour::Bold,
                &format!(
                    "Folded as {}, {}: {}",
                    reason.as_str(),
                    count(files.len(), "file"),
                    reason.what_was_checked()
                ),
            );
            let files: Vec<_> = files.iter().map(|index| &summary.files[*index]).collect();
            folded::list_files(&files).iter().for_each(|line| self.line(Colour::None, line));
        }
    }
}

fn shortening(section: &Section, row: &Row) -> Shortening {
    let is_data = match row.op {
        Op::Keep => true,
        Op::Remove => section.encoded.old.binary_search(&row.old).is_ok(),
        Op::Add if section.is_unparsed_code => return Shortening::Nothing,
        Op::Add => section.encoded.new.binary_search(&row.new).is_ok(),
    };
    if is_data { Shortening::Literals } else { Shortening::UnchangedText }
}
