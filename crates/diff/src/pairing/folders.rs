//! Lets the rest of a folder follow the files that are known to have moved out of it.

use std::collections::BTreeMap;

use foldhash::HashMap;
use shipdiff_archive::Snapshot;

use super::{Candidate, Renames};

pub(super) fn follow_moves(renames: &Renames, new: &Snapshot) -> Vec<Candidate> {
    let mut votes: HashMap<&str, BTreeMap<&str, usize>> = HashMap::default();
    for (old, new) in renames.pairs.iter().filter(|(old, _)| !old.contents.is_empty()) {
        let (mut from, mut to) = (split(&old.path), split(&new.path));
        while from.1 == to.1 && !from.0.is_empty() {
            *votes.entry(from.0).or_default().entry(to.0).or_default() += 1;
            (from, to) = (split(from.0), split(to.0));
        }
    }
    let gone = votes.into_iter().filter(|(from, _)| !has_folder(new, from));
    let moves: HashMap<&str, &str> = gone
        .filter_map(|(from, targets)| Some((from, targets.into_iter().max_by_key(|(_, votes)| *votes)?.0)))
        .collect();

    let follow = |path: &str| {
        path.rmatch_indices('/').find_map(|(end, _)| {
            let target = format!("{}{}", moves.get(&path[..end])?, &path[end..]);
            renames.added.binary_search_by(|it| it.path.as_str().cmp(target.trim_start_matches('/'))).ok()
        })
    };
    renames.removed.iter().enumerate().filter_map(|(from, file)| Some((from, follow(&file.path)?))).collect()
}

/// A path's folder and last name.
fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

fn has_folder(snapshot: &Snapshot, folder: &str) -> bool {
    let prefix = format!("{folder}/");
    let files = snapshot.files();
    files.get(files.partition_point(|it| it.path < prefix)).is_some_and(|it| it.path.starts_with(&prefix))
}
