//! The two lists of changed files: the cards, in reading order, and the tree beside them. Both come in batches.

use askama::Template;
use shipdiff_review::findings::Severity;

use super::{
    card::{Card, PageContext, Place},
    filters, render,
};
use crate::{
    address::{Address, file_anchor},
    comparison::{FileSummary, Group, Summary},
};

const BATCH_CARDS: usize = 100;
const BATCH_ENTRIES: usize = 200;
/// Files that are folded or set aside are rarely looked for, so fewer of them come at first.
const FIRST_FOLDED_ENTRIES: usize = 50;
/// A fold of up to this many files starts open in the tree.
const MAX_OPEN_FOLD: usize = 12;

/// The indices of the files whose cards are in the batch at `start`, and where the next starts.
pub(super) fn batch(summary: &Summary, start: usize) -> (Vec<usize>, Option<usize>) {
    let order = summary.groups().into_values().flatten();
    (
        order.skip(start).take(BATCH_CARDS).collect(),
        Some(start.saturating_add(BATCH_CARDS)).filter(|it| *it < summary.files.len()),
    )
}

#[derive(Template)]
#[template(path = "cards.html")]
struct Cards<'a> {
    /// Each with the heading of the group that it is the first of.
    cards: Vec<(Option<(Group, usize)>, Card<'a>)>,
    more: Option<(usize, Address)>,
}

/// `bodies` go with the first files of the batch.
pub(super) fn cards(ctx: PageContext, start: usize, bodies: Vec<String>) -> String {
    let ((files, next), groups) = (batch(ctx.summary, start), ctx.summary.groups());
    let mut bodies = bodies.into_iter();
    let card = |index: usize| {
        let heading = groups
            .iter()
            .find(|(group, files)| **group != Group::Code && files[0] == index)
            .map(|(group, files)| (*group, files.len()));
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
    groups: Vec<TreeGroup>,
}

struct TreeGroup {
    group: Group,
    files: usize,
    entries: String,
    is_open: bool,
}

/// The files of a tree, by group and then by folder, that pass the filter.
fn groups(ctx: PageContext) -> Vec<(Group, Vec<usize>)> {
    let (summary, filter) = (ctx.summary, ctx.visit.query.get("filter").unwrap_or_default().to_lowercase());
    let mut groups = summary.groups();
    groups.entry(Group::Code).or_default();
    let mut groups: Vec<_> = groups.into_iter().collect();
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
    let mut rest = Vec::new();
    for (number, (group, files)) in groups.iter().enumerate().skip(1).filter(|(_, (_, files))| !files.is_empty()) {
        let is_short_fold = matches!(group, Group::Folded(_)) && files.len() <= MAX_OPEN_FOLD;
        let has_finding =
            || files.iter().any(|index| ctx.summary.severity_at(&ctx.summary.files[*index].path).is_some());
        rest.push(TreeGroup {
            group: *group,
            files: files.len(),
            entries: entries(number, FIRST_FOLDED_ENTRIES),
            is_open: is_short_fold || ctx.visit.query.get("filter").is_some() || has_finding(),
        });
    }
    render(&Tree { open: entries(0, BATCH_ENTRIES), groups: rest })
}

pub(super) fn more_entries(ctx: PageContext, group: usize, start: usize) -> String {
    entries(ctx, &groups(ctx), group, start..start.saturating_add(BATCH_ENTRIES), &[])
}

fn entries(
    ctx: PageContext,
    groups: &[(Group, Vec<usize>)],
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
