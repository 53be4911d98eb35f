//! Goes through the files in reading order, and folds each edit that an earlier file shows.

use std::sync::Arc;

use foldhash::HashMap;

use super::{
    Fold, FoldReason,
    prints::{EditPrints, Print},
};
use crate::{
    Kind, Mark, ViewKind,
    draft::Draft,
    pretty::{Locals, Trust, match_symbols},
};

/// How many files a shown edit names as having it too. The rest are counted.
const MOST_NAMED: usize = 3;
/// How many places that show one print are remembered.
const MOST_PLACES: usize = 8;

/// An edit of a section of a file's best view.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    file: usize,
    section: usize,
    edit: usize,
}

pub(crate) fn settle(drafts: &mut [Draft]) {
    let mut order: Vec<_> = (0..drafts.len()).filter(|index| drafts[*index].file.fold.is_none()).collect();
    // The shortest file with an edit is the likeliest to be where it was written.
    order.sort_by_key(|index| {
        (drafts[*index].file.kind, drafts[*index].file.new.as_ref().map(|it| it.size.max(1).ilog2()))
    });
    let prints: Vec<_> = drafts.iter_mut().map(|it| std::mem::take(&mut it.prints)).collect();
    let mut shown = Shown {
        places: HashMap::default(),
        locals: drafts.iter().map(|it| it.locals.clone()).collect(),
        matches: HashMap::default(),
    };

    for file in order {
        let mut leaned_on = Vec::new();
        for (section, edits) in prints[file].iter().enumerate().filter(|(_, it)| !it.0.is_empty()) {
            let is_withdrawn = drafts[file].file.views[0].sections[section].is_removed;
            let mut marks = Vec::new();
            for (edit, found) in edits.0.iter().enumerate() {
                let places = shown.explain(found, file, section);
                let of = places.iter().flatten().next().map(|place| drafts[place.file].file.path.clone());
                let reason = if of.is_some() { Some(FoldReason::SameChange) } else { found.renaming };
                let fold = places.as_ref().and(reason).map(|reason| Fold { reason, of });
                // Text that is wholly removed is listed, not printed, so it shows nothing.
                if fold.is_none() && !is_withdrawn {
                    shown.add(found, Place { file, section, edit });
                }
                leaned_on.extend(places.into_iter().flatten().filter(|it| it.file != file));
                marks.push(Mark { fold, ..Mark::default() });
            }
            let section = &mut drafts[file].file.views[0].sections[section];
            section.fold = Fold::of_parts(marks.iter().map(|it| it.fold.as_ref()));
            section.marks = marks;
        }
        leaned_on.sort_unstable();
        leaned_on.dedup();
        for Place { file: other, section, edit } in leaned_on {
            let path = drafts[file].file.path.clone();
            let mark = &mut drafts[other].file.views[0].sections[section].marks[edit];
            mark.also_in_count += 1;
            mark.also_in.extend((mark.also_in.len() < MOST_NAMED).then_some(path));
        }
        drafts[file].file.fold = fold_of(&drafts[file]);
    }
}

fn fold_of(draft: &Draft) -> Option<Fold> {
    let best = &draft.file.views[0];
    if draft.must_stay_open || draft.file.view_errors.iter().any(|it| it.view == ViewKind::Sources) {
        return None;
    }
    // The code around an inline map may have no edits at all.
    let sections = best.sections.iter().filter(|it| !it.edits.is_empty() || it.note.is_some());
    let fold = Fold::of_parts(sections.map(|it| it.fold.as_ref()))?;
    Some(match draft.file.kind {
        Kind::SourceMap => Fold { reason: FoldReason::MapOnly, ..fold },
        _ => fold,
    })
}

/// The edits that the output shows so far.
struct Shown<'a> {
    places: HashMap<&'a [u8], Vec<(Place, &'a Print)>>,
    locals: Vec<Option<Arc<[Locals; 2]>>>,
    /// By two files and whether it is their new sides, the file-wide renaming of the first into the second.
    matches: HashMap<(usize, usize, bool), Vec<Option<u32>>>,
}

impl<'a> Shown<'a> {
    fn add(&mut self, edit: &'a EditPrints, place: Place) {
        for print in &edit.prints {
            let places = self.places.entry(&print.key).or_default();
            let is_known = places.iter().any(|(_, it)| it.tier >= print.tier && it.locals == print.locals);
            if !is_known && places.len() < MOST_PLACES {
                places.push((place, print));
            }
        }
    }

    /// Where each print of the edit is shown, if every one is.
    fn explain(&mut self, edit: &EditPrints, file: usize, section: usize) -> Option<Vec<Place>> {
        // Matching two builds' names is costly, so it waits until nothing cheaper rules the edit out.
        let candidates: Vec<_> = edit.prints.iter().map(|it| self.places.get(&it.key[..])).collect::<Option<_>>()?;
        let mut is_renaming = |print: &Print, other: usize, shown: &Print| {
            print.locals.iter().zip(&shown.locals).all(|(&(is_new, symbol), &(_, theirs))| {
                let partners = self.matches.entry((file, other, is_new)).or_insert_with(|| {
                    let skeleton = |file: usize| self.locals[file].as_ref().map(|it| &it[usize::from(is_new)].skeleton);
                    skeleton(file)
                        .zip(skeleton(other))
                        .map(|(a, b)| match_symbols(a, b, Trust::Declarations))
                        .unwrap_or_default()
                });
                partners.get(symbol as usize) == Some(&Some(theirs))
            })
        };
        let find = |(print, candidates): (&Print, &Vec<(Place, &Print)>)| {
            let mut others = candidates
                .iter()
                .filter(|(place, it)| (place.file, place.section) != (file, section) && it.tier >= print.tier);
            others.find(|(place, it)| is_renaming(print, place.file, it)).map(|(place, _)| *place)
        };
        edit.prints.iter().zip(candidates).map(find).collect()
    }
}
