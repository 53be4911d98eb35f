//! Pairs the sites of two releases. One that is left over in the new release is new.
//!
//! Two sites are a pair if they have the same key and stand among much the same names and strings, in the same file or
//! in another. Each old site pairs once, so a second use is new.

use foldhash::HashMap;

use super::{
    package::ModuleId,
    site::{Site, SiteKey},
};

/// How alike the contexts of a pair must be, in percent: within one file, and where it has moved to another.
const MIN_LIKENESS: usize = 30;
const MIN_LIKENESS_ELSEWHERE: usize = 50;
/// A site that is as like an old one as this, by this many words, is that one in a further build.
const MIN_LIKENESS_OF_COPY: usize = 75;
const MIN_WORDS_OF_COPY: usize = 3;
/// How many old sites with its key a new one is compared with.
const MAX_CANDIDATES: usize = 256;

#[derive(Clone, Copy)]
pub(super) struct Located<'a> {
    pub module: ModuleId,
    /// The file's path in the new release, even for a site of the old one.
    pub path: &'a str,
    pub site: &'a Site,
}

/// For each of `new`, its partner among `old`.
pub(super) fn pair<'a>(old: &[Located<'a>], new: &[Located<'a>]) -> Vec<Option<Located<'a>>> {
    let mut partners = vec![None; new.len()];
    let mut is_taken = vec![false; old.len()];
    // The best pairs are made first, so that it is the added one of two like sites that is left.
    let rounds = [
        (true, None),
        (true, Some(100)),
        (true, Some(70)),
        (true, Some(MIN_LIKENESS)),
        (false, None),
        (false, Some(MIN_LIKENESS_ELSEWHERE)),
    ];
    for (is_within_file, min_likeness) in rounds {
        let group = |located: &Located<'a>| {
            (
                located.site.key(),
                is_within_file.then_some(located.path),
                min_likeness.is_none().then_some(&located.site.context),
            )
        };
        let mut free: HashMap<_, Vec<usize>> = HashMap::default();
        for (index, located) in old.iter().enumerate().rev().filter(|(index, _)| !is_taken[*index]) {
            free.entry(group(located)).or_default().push(index);
        }
        for (located, partner) in new.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none()) {
            let Some(candidates) = free.get_mut(&group(located)) else { continue };
            let is_alike = |place: &usize| {
                min_likeness.is_none_or(|min| old[candidates[*place]].site.likeness(located.site) >= min)
            };
            if let Some(place) = (0..candidates.len()).rev().take(MAX_CANDIDATES).find(is_alike) {
                let index = candidates.remove(place);
                (is_taken[index], *partner) = (true, Some(old[index]));
            }
        }
    }
    partners
}

/// Sites by their keys, for telling whether another is a copy of one of them.
#[derive(Default)]
pub(super) struct Originals<'a>(HashMap<SiteKey<'a>, Vec<Located<'a>>>);

impl<'a> Originals<'a> {
    pub fn add(&mut self, located: Located<'a>) {
        self.0.entry(located.site.key()).or_default().push(located);
    }

    pub fn of(&self, copy: &Site) -> Option<Located<'a>> {
        let is_same = |original: &&Located| {
            let words = original.site.context.len().min(copy.context.len());
            words >= MIN_WORDS_OF_COPY && original.site.likeness(copy) >= MIN_LIKENESS_OF_COPY
        };
        self.0.get(&copy.key())?.iter().take(MAX_CANDIDATES).find(is_same).copied()
    }
}
