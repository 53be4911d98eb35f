use std::cmp::Reverse;

use rayon::prelude::*;
use shipdiff_diff::Change;

/// Does `work` on each item, and gives the results in their order. The largest start first, since one of them that
/// started last would leave the other threads idle.
pub(crate) fn map_largest_first<I: Send, T: Send>(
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

pub(crate) fn map_changes<'a, T: Send>(changes: &[Change<'a>], work: impl Fn(Change<'a>) -> T + Sync) -> Vec<T> {
    map_largest_first(changes.to_vec(), |change| change.contents().1.len(), work)
}
