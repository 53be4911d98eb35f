//! Goes through the files in reading order, and folds each edit that an earlier file shows.
//!
//! ```text
//! src/a.js     - if (user) {     shown, "also in dist/a.js"
//!              + if (!user) {
//! dist/a.js    -   if (user) {   folded: `if (` [] → [`!`] `user )` is shown above
//!              +   if (!user) {
//! ```

use foldhash::HashMap;

use super::{
    candidate::{Candidate, ExplainedPart, Explanation, Part},
    fingerprint::{EditFingerprints, Fingerprint},
    reason::{Fold, FoldReason},
    repeats,
};
use crate::{
    kind::Kind,
    pretty::matching::{Trust, match_symbols},
    view::{Copies, Mark},
};

/// How many files a shown edit names as having it too. The rest are counted.
const MAX_NAMED: usize = 3;
/// How many places that show one fingerprint are remembered.
const MAX_PLACES: usize = 8;

/// One edit of one part of one file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct EditId {
    file: usize,
    part: usize,
    edit: usize,
}

impl EditId {
    fn is_set_aside(self, files: &[&Candidate]) -> bool {
        files[self.file].set_aside.or(files[self.file].parts[self.part].class_of(self.edit)).is_some()
    }
}

pub(super) fn explain(files: &[&Candidate]) -> Vec<Explanation> {
    let mut explanations: Vec<_> = files.iter().map(|file| Explanation::unshared(file)).collect();
    let mut shown =
        Shown { files, ranks: vec![0; files.len()], places: HashMap::default(), renamings: HashMap::default() };
    for (rank, file) in reading_order(files).into_iter().enumerate() {
        shown.ranks[file] = rank;
        let mut leaned_on = Vec::new();
        for (index, part) in files[file].parts.iter().enumerate().filter(|(_, part)| !part.edits.is_empty()) {
            explanations[file].parts[index] = shown.explain_part(file, index, part, &mut leaned_on);
        }
        leaned_on.retain(|place| place.file != file);
        leaned_on.sort_unstable();
        leaned_on.dedup();
        for place in leaned_on {
            let mark = &mut explanations[place.file].parts[place.part].marks[place.edit];
            mark.also_in_count += 1;
            mark.also_in_code += usize::from(files[file].set_aside.is_none());
            if mark.also_in.len() < MAX_NAMED {
                mark.also_in.push(files[file].path.clone());
            }
        }
        explanations[file].file = fold_of_file(files[file], &explanations[file].parts);
    }
    explanations
}

/// The shortest file with an edit is the likeliest to be where it was written.
pub(super) fn reading_order(files: &[&Candidate]) -> Vec<usize> {
    let mut order: Vec<_> = (0..files.len()).filter(|index| files[*index].whole.is_none()).collect();
    order.sort_by_key(|index| (files[*index].set_aside, files[*index].kind, files[*index].size.max(1).ilog2()));
    order
}

fn fold_of_file(file: &Candidate, explained: &[ExplainedPart]) -> Option<Fold> {
    if file.must_stay_open {
        return None;
    }
    // The code around an inline map may have no edits at all.
    let has_content = |part: &Part| !part.section.edits.is_empty() || part.section.note.is_some();
    let parts = file.parts.iter().zip(explained).filter(|(part, _)| has_content(part));
    let fold = Fold::of_parts(parts.map(|(_, explained)| explained.fold.as_ref()))?;
    Some(if file.kind == Kind::SourceMap { Fold { reason: FoldReason::MapOnly, ..fold } } else { fold })
}

/// One side of two minified builds.
#[derive(PartialEq, Eq, Hash)]
struct Builds {
    folded: usize,
    shown: usize,
    is_new: bool,
}

/// The edits that the output shows so far.
struct Shown<'a> {
    files: &'a [&'a Candidate],
    /// By file, its place in the reading order.
    ranks: Vec<usize>,
    places: HashMap<&'a [u8], Vec<(EditId, &'a Fingerprint)>>,
    /// For each local name of the one build, its counterpart in the other.
    renamings: HashMap<Builds, Vec<Option<u32>>>,
}

impl<'a> Shown<'a> {
    fn explain_part(
        &mut self,
        file: usize,
        index: usize,
        part: &'a Part,
        leaned_on: &mut Vec<EditId>,
    ) -> ExplainedPart {
        let mut marks: Vec<Mark> = Vec::new();
        let (repeats, already_leaned_on) = (repeats::first_of_each(part), leaned_on.len());
        for (edit, found) in part.edits.iter().enumerate() {
            let (id, set_aside) = (EditId { file, part: index, edit }, part.class_of(edit));
            let places = if found.is_unique || found.reinterprets.is_some() { None } else { self.find_all(found, id) };
            let fold = places.as_ref().and_then(|places| match places.first() {
                Some(first) => Some(Fold::same_change(&self.files[first.file].path)),
                None => found.renaming.map(Fold::new),
            });
            if let Some(first) = repeats[edit].filter(|first| fold.is_none() && marks[*first].fold.is_none()) {
                marks[first].repeats += 1;
                marks.push(Mark { fold: Some(Fold::new(FoldReason::Repeated)), set_aside, ..Mark::default() });
                continue;
            }
            // Text that is wholly removed is listed, not printed, so it shows nothing.
            if fold.is_none() && !part.section.is_removed {
                self.add(found, id);
            }
            leaned_on.extend(places.into_iter().flatten());
            marks.push(Mark { fold, set_aside, reinterprets: found.reinterprets.clone(), ..Mark::default() });
        }
        let mut fold = Fold::of_marks(&marks.iter().collect::<Vec<_>>());
        // A later file may print one of the edits, and itself point to an earlier one for the rest.
        let places = leaned_on[already_leaned_on..].iter();
        let earliest = places.min_by_key(|place| (place.is_set_aside(self.files), self.ranks[place.file]));
        if let (Some(fold @ Fold { reason: FoldReason::SameChange, .. }), Some(place)) = (&mut fold, earliest) {
            *fold = Fold::same_change(&self.files[place.file].path);
        }
        ExplainedPart { fold, marks, copies: Copies::default() }
    }

    fn add(&mut self, edit: &'a EditFingerprints, id: EditId) {
        for fingerprint in &edit.fingerprints {
            let places = self.places.entry(&fingerprint.key).or_default();
            let is_known = places.iter().any(|(place, known)| {
                (known.meaning == fingerprint.meaning && known.locals == fingerprint.locals)
                    && place.is_set_aside(self.files) <= id.is_set_aside(self.files)
            });
            if !is_known && places.len() < MAX_PLACES {
                places.push((id, fingerprint));
            }
        }
    }

    /// Where each fingerprint of the edit is shown, if every one is.
    fn find_all(&mut self, edit: &EditFingerprints, id: EditId) -> Option<Vec<EditId>> {
        // Matching two builds' names is costly, so it waits until nothing cheaper rules the edit out.
        if !edit.fingerprints.iter().all(|fingerprint| self.places.contains_key(&fingerprint.key[..])) {
            return None;
        }
        edit.fingerprints.iter().map(|fingerprint| self.find(fingerprint, id)).collect()
    }

    fn find(&mut self, fingerprint: &Fingerprint, id: EditId) -> Option<EditId> {
        for (place, shown) in self.places.get(&fingerprint.key[..])? {
            // What is set aside is not printed at every depth, so it cannot stand for code.
            let is_weaker = place.is_set_aside(self.files) && !id.is_set_aside(self.files);
            if (place.file, place.part) == (id.file, id.part) || is_weaker || !shown.explains(fingerprint) {
                continue;
            }
            let is_renaming = fingerprint.locals.iter().zip(&shown.locals).all(|(ours, theirs)| {
                let is_new = ours.is_new;
                let builds = Builds { folded: id.file, shown: place.file, is_new };
                let renaming =
                    self.renamings.entry(builds).or_insert_with(|| match_locals(self.files, id, *place, is_new));
                renaming.get(ours.symbol as usize) == Some(&Some(theirs.symbol))
            });
            if is_renaming {
                return Some(*place);
            }
        }
        None
    }
}

/// The one renaming of the whole of one build into the other.
fn match_locals(files: &[&Candidate], folded: EditId, shown: EditId, is_new: bool) -> Vec<Option<u32>> {
    let skeleton = |id: EditId| Some(&files[id.file].parts[id.part].locals.as_ref()?[usize::from(is_new)].skeleton);
    match (skeleton(folded), skeleton(shown)) {
        (Some(ours), Some(theirs)) => match_symbols(ours, theirs, Trust::Declarations),
        _ => Vec::new(),
    }
}
