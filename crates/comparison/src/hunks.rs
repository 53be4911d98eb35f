//! One file's hunks, a page at a time.

use std::ops::Range;

use serde::Serialize;
use shipdiff_base::plural::count;
use shipdiff_diff::{Hunk, HunkRange, LineDiff, Marking, Moves, Op, Options, Row};
use shipdiff_review::{
    fold::Fold,
    set_aside::SetAside,
    view::{Section, View, ViewKind},
};
use utoipa::ToSchema;

use crate::depth::class_of_hunk;

#[derive(Serialize, ToSchema)]
pub struct FileHunks {
    pub path: String,
    pub view: ViewKind,
    pub sections: Vec<ShownSection>,
    /// The pinned address of the next page. A long hunk may go on there, under a header of its own.
    pub next: Option<String>,
    #[serde(skip)]
    pub next_row: Option<usize>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Section)]
pub struct ShownSection {
    /// The file's path, or the name of a source in its map.
    pub title: String,
    pub note: Option<String>,
    /// Files of the new package that it is about.
    pub links: Vec<String>,
    pub fold: Option<Fold>,
    /// Set if none of it is code that runs.
    pub set_aside: Option<SetAside>,
    pub hunks: Vec<ShownHunk>,
    /// Its place in the view.
    #[serde(skip)]
    pub index: usize,
}

#[derive(Serialize, ToSchema)]
pub struct ShownHunk {
    #[serde(flatten)]
    pub hunk: Hunk,
    /// Set if every edit in it is accounted for.
    pub fold: Option<Fold>,
    /// Set if it has edits that are not code that runs, and every other edit in it is folded.
    pub set_aside: Option<SetAside>,
    /// How many later edits of its section are folded as repeats of its own.
    pub repeats: usize,
    /// The first few other files in which an edit of this hunk is folded.
    pub also_in: Vec<String>,
    /// At least this many other files have one.
    pub also_in_count: usize,
    /// The original file and line, by the publisher's source map.
    pub origin: Option<String>,
    /// The first and the last line of the new side whose unchanged text it moves into or out of a literal or a comment.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reinterprets: Option<[usize; 2]>,
    #[serde(skip)]
    pub place: Place,
}

/// Where a hunk stands in its view.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub first_row: usize,
    /// How many unchanged lines are left out above it.
    pub gap_above: usize,
    /// How many are left out below it, if it is its section's last.
    pub gap_below: usize,
}

impl ShownHunk {
    /// Where it comes from and where else it occurs, in words.
    pub fn remarks(&self) -> Vec<String> {
        let more = self.also_in_count.saturating_sub(self.also_in.len());
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        let also = (!self.also_in.is_empty()).then(|| format!("also in {}{more}", self.also_in.join(", ")));
        let reinterprets = self.reinterprets.map(|[first, last]| {
            let lines = if first == last { format!("line {first}") } else { format!("lines {first} to {last}") };
            format!("moves unchanged text on {lines} into or out of a string or a comment")
        });
        let repeats =
            (self.repeats > 0).then(|| format!("repeated in {} of this file", count(self.repeats, "more place")));
        self.origin.iter().map(|it| format!("from {it}")).chain(also).chain(repeats).chain(reinterprets).collect()
    }
}

#[derive(Clone, Copy)]
pub struct Paging {
    /// The first row, counted through all sections. Each section's heading counts as one.
    pub start: usize,
    pub rows: usize,
    /// A page ends with the row that takes it past this size.
    pub bytes: usize,
}

impl FileHunks {
    pub fn new(path: &str, view: &View, options: Options, paging: Paging) -> Self {
        let mut page =
            Self { path: path.to_owned(), view: view.kind, sections: Vec::new(), next: None, next_row: None };
        let mut pager = Pager { paging, row: 0, bytes: 0, is_full: false };
        for (index, section) in view.sections.iter().enumerate() {
            let has_heading = !pager.take([0].into_iter()).is_empty();
            let diff = section.diff(options.whitespace);
            let (mut hunks, mut moves) = (Vec::new(), None);
            let mut shown_to = 0;
            for hunk in diff.hunks(options.context) {
                let (first_row, gap) = (pager.row, hunk.new.start - std::mem::replace(&mut shown_to, hunk.new.end));
                let rows = pager.take(diff.rows(&hunk).map(|it| it.text.len()));
                if !rows.is_empty() {
                    let is_last = hunk.edits.end == diff.edits.len() && !pager.is_full;
                    let place = Place {
                        first_row: first_row + rows.start,
                        gap_above: if rows.start == 0 { gap } else { 0 },
                        gap_below: if is_last { diff.new.len() - hunk.new.end } else { 0 },
                    };
                    hunks.push(ShownHunk {
                        place,
                        ..shown_hunk(
                            section,
                            &diff,
                            &hunk,
                            rows,
                            moves.get_or_insert_with(|| diff.moves()),
                            Marking::All,
                        )
                    });
                }
            }
            if has_heading || !hunks.is_empty() {
                let Section { note, links, fold, .. } = section;
                let title = if section.title.is_empty() { path } else { &section.title }.to_owned();
                page.sections.push(ShownSection {
                    title,
                    note: note.clone(),
                    links: links.clone(),
                    fold: fold.clone(),
                    set_aside: section.set_aside,
                    hunks,
                    index,
                });
            }
            if pager.is_full {
                page.next_row = Some(pager.row);
                break;
            }
        }
        page
    }
}

struct Pager {
    paging: Paging,
    row: usize,
    bytes: usize,
    is_full: bool,
}

impl Pager {
    /// Passes over rows of these sizes, and tells which of them are on the page.
    fn take(&mut self, sizes: impl Iterator<Item = usize>) -> Range<usize> {
        let (first, skipped) = (self.row, self.paging.start.saturating_sub(self.row));
        for size in sizes {
            if self.row >= self.paging.start {
                self.is_full = self.row - self.paging.start >= self.paging.rows || self.bytes > self.paging.bytes;
                if self.is_full {
                    break;
                }
                self.bytes += size;
            }
            self.row += 1;
        }
        skipped..self.row - first
    }
}

pub fn shown_hunk(
    section: &Section,
    diff: &LineDiff,
    hunk: &HunkRange,
    rows: Range<usize>,
    moves: &Moves,
    marking: Marking,
) -> ShownHunk {
    let marks: Vec<_> = diff.edits[hunk.edits.clone()].iter().map(|it| section.mark(it)).collect();
    let reinterpreted = || marks.iter().flatten().filter_map(|mark| mark.reinterprets.as_ref());
    let most_shared = marks.iter().flatten().max_by_key(|it| it.also_in_count);
    ShownHunk {
        hunk: diff.display(hunk, rows, moves, marking),
        fold: section.fold_of(&diff.edits[hunk.edits.clone()]),
        set_aside: class_of_hunk(section, &diff.edits[hunk.edits.clone()]),
        repeats: marks.iter().flatten().map(|mark| mark.repeats).sum(),
        also_in: most_shared.map(|it| it.also_in.clone()).unwrap_or_default(),
        also_in_count: most_shared.map_or(0, |it| it.also_in_count),
        origin: marks.iter().flatten().find_map(|it| it.origin.clone()),
        reinterprets: reinterpreted()
            .map(|lines| lines.start + 1)
            .min()
            .zip(reinterpreted().map(|lines| lines.end).max())
            .map(Into::into),
        place: Place::default(),
    }
}

/// The row that shows the line with index `line` of one side of a section, if a hunk does.
pub fn row_of(view: &View, options: Options, section: usize, is_new: bool, line: usize) -> Option<usize> {
    let rows = view.sections.iter().enumerate().take(section.saturating_add(1)).flat_map(|(index, it)| {
        let diff = it.diff(options.whitespace);
        let is_wanted = |row: Row| {
            index == section
                && if is_new { row.op != Op::Remove && row.new == line } else { row.op != Op::Add && row.old == line }
        };
        [false]
            .into_iter()
            .chain(diff.hunks(options.context).iter().flat_map(|it| diff.rows(it)).map(is_wanted))
            .collect::<Vec<_>>()
    });
    rows.into_iter().position(|is_wanted| is_wanted)
}
