//! A page of a file that is not compared with anything.

use std::{fmt::Write as _, ops::Range};

use askama::Template;
use shipdiff_archive::ByteSize;
use shipdiff_base::error::Result;
use shipdiff_diff::{Line, Lines, Op};
use shipdiff_domain::address::Address;

use super::{
    code::{self, Colours},
    target::Target,
};
use crate::http::query::Query;

const PAGE_LINES: usize = 2000;
const PAGE_BYTES: usize = 200 << 10;
/// How many lines come before one that a link names.
const CONTEXT_LINES: usize = 20;
/// A long line is written in pieces that are each short enough to be shown whole.
const PIECE_BYTES: usize = 2000;

#[derive(Template)]
#[template(path = "listing.html")]
pub(super) struct Listing {
    rows: String,
    /// The index of the first line shown, and of the first after them.
    start: usize,
    end: usize,
    total: usize,
    /// The number of a line that was asked for, and that the file does not have.
    missing: Option<usize>,
    earlier: Option<Address>,
    later: Option<Address>,
}

/// Where a page starts or ends.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Place {
    line: usize,
    /// In bytes. Only a line that fills pages is ever cut.
    column: usize,
}

/// The line that a link leads to, and the bytes of it that the link quotes.
struct Marked {
    line: usize,
    code: Option<Range<usize>>,
}

impl Listing {
    /// Starts at the query's `cursor` and `column`, or near its `line` if that would not be shown otherwise.
    pub fn new(path: &str, text: &[u8], here: &Address, query: &Query) -> Result<Self> {
        let number = |key| query.get(key).and_then(|text| text.parse::<usize>().ok());
        let lines = Lines::new(text);
        let total = lines.len();
        let target = number("line").filter(|line| (1..=total).contains(line)).map(|line| line - 1);
        let mut start =
            Place { line: query.cursor()?.min(total.saturating_sub(1)), column: number("column").unwrap_or(0) };
        let quoted = Target::of(query).ok().flatten().filter(|quoted| quoted.text.is_some());
        let found = |line: usize| Some(quoted?.find_in(&Line::new(Op::Add, lines.get(line), &[]).text).unwrap_or(0..0));
        let target = target.map(|line| Marked { line, code: found(line) });
        let (mut rows, mut end) = write_rows(path, &lines, start, target.as_ref());
        if let Some(Marked { line, code }) = &target {
            let column = code.as_ref().map_or(0, |code| code.start);
            let before = Place { line: line.saturating_sub(CONTEXT_LINES), column: 0 };
            for nearer in [before, Place { line: *line, column: column.saturating_sub(PIECE_BYTES) }] {
                if !(start..end).contains(&Place { line: *line, column }) {
                    start = nearer;
                    (rows, end) = write_rows(path, &lines, start, target.as_ref());
                }
            }
        }
        let at = |place: Place| {
            here.clone().with("cursor", place.line).with_some("column", Some(place.column).filter(|column| *column > 0))
        };
        let before = if start.column > 0 { start.line } else { start_before(&lines, start.line) };
        Ok(Self {
            rows,
            start: start.line,
            end: end.line + usize::from(end.column > 0),
            total,
            missing: number("line").filter(|line| *line > total),
            earlier: (start.line > 0 || start.column > 0).then(|| at(Place { line: before, column: 0 })),
            later: (end.line < total).then(|| at(end)),
        })
    }
}

/// The start of a page that should reach `line`. Markup makes a page several times as large as its text.
fn start_before(lines: &Lines, line: usize) -> usize {
    const ROW_BYTES: usize = 100;
    let (mut start, mut bytes) = (line, 0);
    while start > 0 && line - start < PAGE_LINES && bytes < PAGE_BYTES {
        start -= 1;
        bytes += ROW_BYTES + 5 * lines.get(start).len();
    }
    start
}

/// Gives the rows, and where the next page starts.
fn write_rows(path: &str, lines: &Lines, start: Place, target: Option<&Marked>) -> (String, Place) {
    let last = lines.len().min(start.line + PAGE_LINES);
    let colours = Colours::new(path, lines.slice(0..last));
    let (mut html, mut at) = (String::new(), start);
    while at.line < last && html.len() < PAGE_BYTES {
        let (line, number) = (Line::new(Op::Add, lines.get(at.line), &[]), at.line + 1);
        let target = target.filter(|target| target.line == at.line);
        let mut code = target.and_then(|target| target.code.clone());
        let (class, id) = if target.is_some() { (" class=\"target\"", " id=\"line\"") } else { ("", "") };
        let _ =
            write!(html, "<tr id=\"L{number}\"{class}><td class=\"n\"{id}><a href=\"#L{number}\">{number}</a></td>");
        html += "<td class=\"c\">";
        let (offset, limit) = (lines.bytes(at.line..at.line).start, html.len() + PAGE_BYTES);
        let mut column = line.text.floor_char_boundary(at.column);
        if column > 0 {
            let _ = write!(html, "<span class=\"cut\">{} on earlier pages</span>", ByteSize(column as u64));
        }
        while column < line.text.len() && html.len() < limit {
            let found = code.take_if(|code| code.start == column);
            let next_stop = found
                .as_ref()
                .map(|code| code.end)
                .or(code.as_ref().map(|code| code.start).filter(|start| *start > column));
            let end = line.text.floor_char_boundary(next_stop.unwrap_or(usize::MAX).min(column + PIECE_BYTES));
            html += if found.is_some() { code::FOUND } else { "" };
            code::write(&line, column..end, &colours, offset, &|_, _| String::new(), &mut html);
            html += if found.is_some() { "</span>" } else { "" };
            column = end;
        }
        let rest = line.text.len() - column;
        if rest > 0 {
            let _ = write!(html, "<span class=\"cut\">{} more on the next page</span>", ByteSize(rest as u64));
        }
        html += "</td></tr>\n";
        at = if rest > 0 { Place { column, ..at } } else { Place { line: number, column: 0 } };
    }
    (html, at)
}
