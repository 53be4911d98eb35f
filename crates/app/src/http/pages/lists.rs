//! The changed files' cards, in reading order and in batches.

use super::filters;
use askama::Template;
use shipdiff_comparison::{order::Group, summary::Summary};
use shipdiff_domain::address::Address;

use super::{
    card::{Card, DrawnBody, PageContext},
    template::render,
};

const BATCH_CARDS: usize = 100;

/// Where the batch that has the file at `position` of the reading order starts.
fn batch_start(position: usize) -> usize {
    position - position % BATCH_CARDS
}

/// The indices of the files whose cards are in one batch with that at `position`.
pub(super) fn batch(summary: &Summary, position: usize) -> Vec<usize> {
    summary.groups().into_values().flatten().skip(batch_start(position)).take(BATCH_CARDS).collect()
}

#[derive(Template)]
#[template(path = "cards.html")]
struct Cards<'a> {
    start: usize,
    /// Each with the heading of the group that it is the first of.
    cards: Vec<(Option<(Group, usize)>, Card<'a>)>,
    earlier: Option<usize>,
    later: Option<usize>,
    here: Address,
}

/// The batch that has the file at `position`. `bodies` go with its first files.
pub(super) fn cards(ctx: PageContext, position: usize, bodies: Vec<DrawnBody>) -> String {
    let (start, groups) = (batch_start(position), ctx.summary.groups());
    let mut bodies = bodies.into_iter();
    let card = |index: usize| {
        let heading = groups
            .iter()
            .find(|(group, files)| **group != Group::Code && files[0] == index)
            .map(|(group, files)| (*group, files.len()));
        (heading, Card::new(ctx, index, bodies.next()))
    };
    render(&Cards {
        start,
        cards: batch(ctx.summary, start).into_iter().map(card).collect(),
        earlier: start.checked_sub(BATCH_CARDS),
        later: Some(start.saturating_add(BATCH_CARDS)).filter(|next| *next < ctx.summary.files.len()),
        here: ctx.here(),
    })
}
