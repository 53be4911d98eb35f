//! Finds one edit that is made in many places of one file.

use foldhash::HashMap;

use super::{candidate::Part, fingerprint::Fingerprint};

/// Twice is as quickly read as explained.
const MIN_PLACES: usize = 3;

/// For each edit that repeats an earlier one, the index of the first.
pub(super) fn first_of_each(part: &Part) -> Vec<Option<usize>> {
    let mut firsts = vec![None; part.edits.len()];
    if part.edits.len() < MIN_PLACES {
        return firsts;
    }
    let mut places = HashMap::<(&[Fingerprint], _), Vec<usize>>::default();
    for (index, edit) in part.edits.iter().enumerate() {
        if !edit.fingerprints.is_empty() && !edit.is_unique && edit.reinterprets.is_none() {
            places.entry((&edit.fingerprints, part.class_of(index))).or_default().push(index);
        }
    }
    for places in places.values().filter(|places| places.len() >= MIN_PLACES) {
        places[1..].iter().for_each(|index| firsts[*index] = Some(places[0]));
    }
    firsts
}
