//! The two lists of changed files: the cards, in reading order, and the tree beside them. Both come in batches.

use askama::Template;
use shipdiff_review::{FoldReason, findings::Severity};

use super::{
    card::{Card, PageContext, Place},
    filters, render,
};
use crate::{
    address::{Address, file_anchor},
    comparison::{FileSummary, Summary},
    plural::count,
};

const BATCH_CARDS: usize = 100;
const BATCH_ENTRIES: usize = 200;
/// Folded files are rarely looked for, so fewer of them come at first.
const FIRST_FOLDED_ENTRIES: usize = 50;

/// The indices of the files whose cards are in the batch at `start`, and where the next starts.
pub(super) fn batch(summary: &Summary, start: usize) -> (Vec<usize>, Option<usize>) {
    let order = summary.reading_order().into_iter().chain(summary.folds().into_values().flatten());
    (
        order.skip(start).take(BATCH_CARDS).collect(),
        Some(start.saturating_add(BATCH_CARDS)).filter(|it| *it < summary.files.len()),
    )
}

#[derive(Template)]
#[template(path = "cards.html")]
struct Cards<'a> {
    /// Each with the heading of the fold that it is the first of.
    cards: Vec<(Option<(FoldReason, String)>, Card<'a>)>,
    more: Option<(usize, Address)>,
}

/// `bodies` go with the first files of the batch.
pub(super) fn cards(ctx: PageContext, start: usize, bodies: Vec<String>) -> String {
    let ((files, next), folds) = (batch(ctx.summary, start), ctx.summary.folds());
    let mut bodies = bodies.into_iter();
    let card = |index: usize| {
        let heading = folds
            .iter()
            .find(|(_, files)| files[0] == index)
            .map(|(reason, files)| (*reason, count(files.len(), "file")));
        let mut card = Card::new(ctx, index);
        card.body = bodies.next();
        (heading, card)
    };
    render(&Cards {
        cards: files.into_iter().map(card).collect(),
        more: next.map(|it| (it, ctx.here().with("start", it))),
    })
}

#[derive(Template)]
#[template(path = "entries.html")]
struct Entries<'a> {
    entries: Vec<Entry<'a>>,
    /// How many are left, the query that loads them, and a page that has them.
    more: Option<(usize, String, Address)>,
}

struct Entry<'a> {
    number: usize,
    /// Set on the first file of a folder.
    folder: Option<&'a str>,
    name: &'a str,
    file: &'a FileSummary,
    severity: Option<Severity>,
    place: Place,
}

#[derive(Template)]
#[template(path = "tree.html")]
struct Tree {
    open: String,
    folds: Vec<(FoldReason, usize, String)>,
    is_filtered: bool,
}

/// The files of a tree, by fold and then by folder, that pass the filter.
fn groups(ctx: PageContext) -> Vec<(Option<FoldReason>, Vec<usize>)> {
    let (summary, filter) = (ctx.summary, ctx.visit.query.get("filter").unwrap_or_default().to_lowercase());
    let folds = summary.folds().into_iter().map(|(reason, files)| (Some(reason), files));
    let mut groups: Vec<_> = [(None, summary.reading_order())].into_iter().chain(folds).collect();
    for (_, files) in &mut groups {
        files.retain(|index| {
            filter.is_empty()
                || summary.files[*index].display_path().to_lowercase().contains(&filter)
                || summary.files[*index].path.to_lowercase().contains(&filter)
        });
        files.sort_by_key(|index| split(&summary.files[*index].path));
    }
    groups
}

fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |at| at + 1))
}

/// `on_page` are the files whose cards a browser without scripts has too.
pub(super) fn tree(ctx: PageContext, on_page: &[usize]) -> String {
    let groups = groups(ctx);
    let entries = |group: usize, most| entries(ctx, &groups, group, 0..most, on_page);
    let folds = groups.iter().enumerate().filter(|(_, it)| !it.1.is_empty());
    let folds = folds
        .filter_map(|(group, (reason, files))| Some(((*reason)?, files.len(), entries(group, FIRST_FOLDED_ENTRIES))))
        .collect();
    render(&Tree { open: entries(0, BATCH_ENTRIES), folds, is_filtered: ctx.visit.query.get("filter").is_some() })
}

pub(super) fn more_entries(ctx: PageContext, group: usize, start: usize) -> String {
    entries(ctx, &groups(ctx), group, start..start.saturating_add(BATCH_ENTRIES), &[])
}

fn entries(
    ctx: PageContext,
    groups: &[(Option<FoldReason>, Vec<usize>)],
    group: usize,
    wanted: std::ops::Range<usize>,
    on_page: &[usize],
) -> String {
    let Some((_, files)) = groups.get(group) else { return String::new() };
    let before: usize = groups[..group].iter().map(|it| it.1.len()).sum();
    let path = |position: usize| split(&ctx.summary.files[files[position]].path);
    let entry = |position: usize| {
        let (file, (folder, name)) = (&ctx.summary.files[files[position]], path(position));
        let place = match on_page.contains(&files[position]) {
            true => Place { href: format!("#{}", file_anchor(&file.path)), anchor: None },
            false => ctx.link(&file.path, None),
        };
        let is_first = position.checked_sub(1).map_or("", |it| path(it).0) != folder;
        Entry {
            number: before + position + 1,
            folder: is_first.then_some(folder),
            name,
            file,
            severity: ctx.summary.severity_at(&file.path),
            place,
        }
    };
    let filter = crate::address::encode(ctx.visit.query.get("filter").unwrap_or_default());
    let more = (wanted.end < files.len()).then(|| {
        let load = format!("part=entries&group={group}&start={}&filter={filter}", wanted.end);
        (
            files.len() - wanted.end,
            load,
            ctx.here().with("part", "entries").with("group", group).with("start", wanted.end),
        )
    });
    render(&Entries { entries: (wanted.start..wanted.end.min(files.len())).map(entry).collect(), more })
}
