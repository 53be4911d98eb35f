use std::cmp::Reverse;

use rayon::prelude::*;
use shipdiff_diff::Change;

/// Does `work` on each change, and gives the results in their order. The largest start first, since one of them that
/// started last would leave the other threads idle.
pub(crate) fn map_changes<'a, T: Send>(changes: &[Change<'a>], work: impl Fn(Change<'a>) -> T + Sync) -> Vec<T> {
    let mut order: Vec<_> = changes.iter().copied().enumerate().collect();
    order.sort_by_key(|(_, change)| Reverse(change.contents().1.len()));
    let mut results: Vec<_> = order.into_iter().par_bridge().map(|(index, change)| (index, work(change))).collect();
    results.sort_by_cached_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
