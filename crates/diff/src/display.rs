//! Hunks as people and bots read them: valid Unicode, with changed words and moved blocks marked.

use std::ops::Range;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use shipdiff_archive::escape_invalid;
use utoipa::ToSchema;

use crate::{Edit, HunkRange, LineDiff, Lines, Op, Row, hunks, moves::Moves, words};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Hunk {
    pub old_start: usize,
    pub old_lines: usize,
    pub new_start: usize,
    pub new_lines: usize,
    /// The nearest line above that looks like the start of a definition.
    pub context: String,
    pub lines: Vec<Line>,
}

impl Hunk {
    /// The lines it covers on the old and on the new side, by index from zero.
    pub fn ranges(&self) -> (Range<usize>, Range<usize>) {
        let range = |start: usize, count: usize| start - count.min(1)..start - count.min(1) + count;
        (range(self.old_start, self.old_lines), range(self.new_start, self.new_lines))
    }

    /// `@@ -1,2 +1,3 @@ context`.
    pub fn header(&self) -> String {
        let (old, new) = self.ranges();
        format!("{} {}", hunks::header(&old, &new), self.context).trim_end().to_owned()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Line {
    pub op: Op,
    /// Without its line feed. A CR stays.
    pub text: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub no_newline: bool,
    /// Whether it is part of a block that only moved within the file.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub moved: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spans: Vec<Span>,
}

/// A stretch of a line's text, in UTF-8 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Span {
    pub start: usize,
    pub end: usize,
    pub kind: SpanKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SpanKind {
    /// Words that differ from the other side. An empty span is where the other side has more.
    Changed,
    /// Bytes that are not UTF-8, written as `\xNN`.
    Bytes,
}

/// Too long to compare by eye.
const LONG_LINE: usize = 200;

/// Which lines get their changed words marked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Marking {
    All,
    /// For output that uses the marks only to shorten long lines.
    LongLines,
}

impl LineDiff<'_> {
    /// The `rows` of a hunk, which may be a part of it, ready to show.
    pub fn display(&self, hunk: &HunkRange, rows: Range<usize>, moves: &Moves, marking: Marking) -> Hunk {
        let rows: Vec<Row> = self.rows(hunk).skip(rows.start).take(rows.len()).collect();
        let (old_at, new_at) = rows.first().map_or((hunk.old.start, hunk.new.start), |it| (it.old, it.new));
        let count_without = |op| rows.iter().filter(|it| it.op != op).count();
        let (old, new) = (old_at..old_at + count_without(Op::Add), new_at..new_at + count_without(Op::Remove));

        let (mut old_words, mut new_words) = (Marks::default(), Marks::default());
        let overlaps = |a: &Range<usize>, b: &Range<usize>| a.start < b.end && b.start < a.end;
        let shown =
            self.edits[hunk.edits.clone()].iter().filter(|it| overlaps(&it.old, &old) || overlaps(&it.new, &new));
        let has_long =
            |lines: &Lines, range: &Range<usize>| range.clone().any(|index| lines.get(index).len() > LONG_LINE);
        let shown =
            shown.filter(|it| marking == Marking::All || has_long(&self.old, &it.old) || has_long(&self.new, &it.new));
        for word in shown.flat_map(|edit| self.marked_words(edit)) {
            mark(&self.old, word.old, &mut old_words);
            mark(&self.new, word.new, &mut new_words);
        }
        let line = |row: &Row| {
            let (words, moved) = match row.op {
                Op::Keep => (None, false),
                Op::Remove => (old_words.get(&row.old), moves.old.contains(&row.old)),
                Op::Add => (new_words.get(&row.new), moves.new.contains(&row.new)),
            };
            let words = words.filter(|_| !moved).map_or(&[][..], Vec::as_slice);
            Line { moved, ..Line::new(row.op, row.text, words) }
        };
        Hunk {
            old_start: hunks::start(&old),
            old_lines: old.len(),
            new_start: hunks::start(&new),
            new_lines: new.len(),
            context: escape_invalid(hunk.function),
            lines: rows.iter().map(line).collect(),
        }
    }

    /// The words that an edit changes, as byte ranges of the two whole texts.
    pub fn words(&self, edit: &Edit) -> Vec<Edit> {
        let (old, new) = (self.old.bytes(edit.old.clone()), self.new.bytes(edit.new.clone()));
        let shift = |range: Range<usize>, by: usize| range.start + by..range.end + by;
        let words = words::diff(self.old.slice(edit.old.clone()), self.new.slice(edit.new.clone()));
        words.into_iter().map(|it| Edit { old: shift(it.old, old.start), new: shift(it.new, new.start) }).collect()
    }

    /// Marking helps only where the two sides are mostly alike, or the lines are too long to compare by eye.
    fn marked_words(&self, edit: &Edit) -> Vec<Edit> {
        const MAX_LINES: usize = 2000;
        if edit.old.is_empty() || edit.new.is_empty() || edit.old.len().max(edit.new.len()) > MAX_LINES {
            return Vec::new();
        }
        let words = self.words(edit);
        let (old, new) = (self.old.slice(edit.old.clone()).len(), self.new.slice(edit.new.clone()).len());
        let kept = old - words.iter().map(|it| it.old.len()).sum::<usize>();
        let is_one_line = edit.old.len() == 1 && edit.new.len() == 1;
        if kept * 2 >= old.min(new) || (is_one_line && words.len() == 1) || kept / edit.old.len() > LONG_LINE {
            words
        } else {
            Vec::new()
        }
    }
}

/// Byte ranges within lines, by line index.
type Marks = HashMap<usize, Vec<Range<usize>>>;

fn mark(lines: &Lines, bytes: Range<usize>, marks: &mut Marks) {
    for index in lines.index_at(bytes.start)..=lines.index_at(bytes.end.saturating_sub(1).max(bytes.start)) {
        let line = lines.bytes(index..index + 1);
        let end = line.end - usize::from(lines.get(index).ends_with(b"\n"));
        let within = |offset: usize| offset.clamp(line.start, end) - line.start;
        marks.entry(index).or_default().push(within(bytes.start)..within(bytes.end));
    }
}

impl Line {
    /// A line of `bytes`, with the sorted ranges `changed` marked.
    pub fn new(op: Op, bytes: &[u8], changed: &[Range<usize>]) -> Self {
        let content = bytes.strip_suffix(b"\n");
        let mut line = Self { op, text: String::new(), no_newline: content.is_none(), moved: false, spans: Vec::new() };
        let content = content.unwrap_or(bytes);
        let mut done = 0;
        for range in changed {
            line.push(&content[done..range.start]);
            let start = line.text.len();
            line.push(&content[range.clone()]);
            line.spans.push(Span { start, end: line.text.len(), kind: SpanKind::Changed });
            done = range.end;
        }
        line.push(&content[done..]);
        line.spans.sort_by_key(|it| it.start);
        line
    }

    fn push(&mut self, bytes: &[u8]) {
        for chunk in bytes.utf8_chunks() {
            self.text.push_str(chunk.valid());
            let start = self.text.len();
            self.text.push_str(&escape_invalid(chunk.invalid()));
            if start < self.text.len() {
                self.spans.push(Span { start, end: self.text.len(), kind: SpanKind::Bytes });
            }
        }
    }
}
