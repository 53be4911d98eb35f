//! Names that are one slip away from a watched one: a letter added, dropped, changed or swapped with the next.

use crate::watch::Watch;

/// Nearly every shorter name is one slip away from dozens of honest ones.
const MIN_NAME_BYTES: usize = 4;

/// Whether `name` could be mistaken for what the watch is of. For a whole scope, that is the scope's name.
pub fn resembles(name: &str, watch: &Watch) -> bool {
    let watched = watch.package.name.as_str();
    match (scope_of(name), scope_of(watched)) {
        // Only its owners can publish in a scope.
        (Some(scope), Some(own)) if scope == own => false,
        (Some(scope), Some(own)) if watch.pattern.is_some() => !own.contains('*') && is_one_slip_from(scope, own),
        _ => watch.pattern.is_none() && is_one_slip_from(name, watched),
    }
}

fn scope_of(name: &str) -> Option<&str> {
    Some(name.split_once('/')?.0)
}

fn is_one_slip_from(name: &str, watched: &str) -> bool {
    // This runs for every pair of a feed's entry and a watch, and one slip cannot change both ends of a name.
    let shares_an_end = name.bytes().next() == watched.bytes().next() || name.bytes().last() == watched.bytes().last();
    watched.len() >= MIN_NAME_BYTES
        && name.len().abs_diff(watched.len()) <= 1
        && shares_an_end
        && strsim::osa_distance(name, watched) == 1
}
