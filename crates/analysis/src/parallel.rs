//! Shares work out among the threads.

use std::{cmp::Reverse, sync::OnceLock};

use rayon::prelude::*;
use shipdiff_diff::Change;

/// Does `work` on each item, and gives the results in their order. The largest start first, since one of them that
/// started last would leave the other threads idle.
pub fn map_largest_first<I: Send, T: Send>(
    items: Vec<I>,
    size: impl Fn(&I) -> usize,
    work: impl Fn(I) -> T + Sync,
) -> Vec<T> {
    let mut order: Vec<_> = items.into_iter().enumerate().collect();
    order.sort_by_cached_key(|(_, item)| Reverse(size(item)));
    let mut results: Vec<_> = order.into_iter().par_bridge().map(|(index, item)| (index, work(item))).collect();
    results.sort_by_cached_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

pub fn map_changes<'a, T: Send>(changes: &[Change<'a>], work: impl Fn(Change<'a>) -> T + Sync) -> Vec<T> {
    map_largest_first(changes.to_vec(), |change| change.contents().1.len(), work)
}

/// As `get_or_init`, for work that is handed to other threads. One of those may ask for it too, so none may wait for it.
pub fn once<T>(cell: &OnceLock<T>, compute: impl FnOnce() -> T) -> &T {
    if let Some(known) = cell.get() {
        return known;
    }
    let computed = compute();
    cell.get_or_init(|| computed)
}
