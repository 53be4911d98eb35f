//! Pairs the sites of two releases. One that is left over in the new release is new.
//!
//! Two sites are a pair if they have the same key and stand among much the same names and strings, in the same file or
//! in another. Each old site pairs once, so a second use is new.

use std::collections::VecDeque;

use foldhash::HashMap;
use shipdiff_analysis::{
    id::{ModuleId, Target},
    sites::{Site, SiteKey},
};

/// How alike the contexts of a pair must be, in percent: within one file, and where it has moved to another.
const MIN_LIKENESS: usize = 30;
const MIN_LIKENESS_ELSEWHERE: usize = 50;
/// A site that is as like an old one as this, by this many words, is that one in a further build.
const MIN_LIKENESS_OF_COPY: usize = 75;
const MIN_WORDS_OF_COPY: usize = 3;
/// How many old sites with its key a new one is compared with.
const MAX_CANDIDATES: usize = 256;
/// How many are passed over on the way to those, since they have been paired already.
const MAX_LOOKS: usize = 64 * MAX_CANDIDATES;

#[derive(Clone, Copy)]
pub struct Located<'a> {
    pub module: ModuleId,
    /// The file's path in the new release, even for a site of the old one.
    pub path: &'a str,
    pub site: &'a Site,
}

impl Located<'_> {
    pub fn function(self) -> Target {
        Target { module: self.module, function: self.site.function }
    }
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
        let mut free: HashMap<_, Candidates> = HashMap::default();
        for (index, located) in old.iter().enumerate().filter(|(index, _)| !is_taken[*index]) {
            free.entry(group(located)).or_default().all.push_back(index);
        }
        for (located, partner) in new.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none()) {
            let Some(candidates) = free.get_mut(&group(located)) else { continue };
            let found = match min_likeness {
                Some(min_likeness) => candidates.first_alike(located.site, min_likeness, old, &is_taken),
                None => candidates.all.pop_front(),
            };
            if let Some(index) = found {
                (is_taken[index], *partner) = (true, Some(old[index]));
            }
        }
    }
    partners
}

/// Old sites with one key, by their places in order.
#[derive(Default)]
struct Candidates {
    all: VecDeque<usize>,
    /// Those that have each word in their contexts. It is made only where they are too many to try them all.
    by_word: Option<HashMap<u32, VecDeque<usize>>>,
}

impl Candidates {
    fn first_alike(&mut self, site: &Site, min_likeness: usize, old: &[Located], is_taken: &[bool]) -> Option<usize> {
        let is_alike = |index: &usize| !is_taken[*index] && old[*index].site.likeness(site) >= min_likeness;
        drop_taken(&mut self.all, is_taken);
        if self.all.len() <= MAX_CANDIDATES || site.context.is_empty() {
            return self.all.iter().copied().take(MAX_CANDIDATES).find(is_alike);
        }
        let by_word = self.by_word.get_or_insert_with(|| {
            let mut by_word = HashMap::<_, VecDeque<_>>::default();
            for index in &self.all {
                old[*index].site.context.iter().for_each(|word| by_word.entry(*word).or_default().push_back(*index));
            }
            by_word
        });
        for word in &site.context {
            by_word.entry(*word).and_modify(|holders| drop_taken(holders, is_taken));
        }
        // Those that share a rare word are the likeliest to be this very site, wherever it has moved.
        let mut holders: Vec<_> = site.context.iter().filter_map(|word| by_word.get(word)).collect();
        holders.sort_by_key(|holders| holders.len());
        let free = holders.into_iter().flatten().copied().take(MAX_LOOKS).filter(|index| !is_taken[*index]);
        free.take(MAX_CANDIDATES).find(is_alike)
    }
}

fn drop_taken(places: &mut VecDeque<usize>, is_taken: &[bool]) {
    while places.front().is_some_and(|first| is_taken[*first]) {
        places.pop_front();
    }
}

/// Sites by their keys, for telling whether another is a copy of one of them.
pub struct Originals<'a>(HashMap<SiteKey<'a>, Vec<Located<'a>>>);

impl<'a> Originals<'a> {
    pub fn of(sites: &[Located<'a>]) -> Self {
        let mut by_key = HashMap::<_, Vec<_>>::default();
        sites.iter().for_each(|located| by_key.entry(located.site.key()).or_default().push(*located));
        Self(by_key)
    }

    pub fn find(&self, copy: &Site) -> Option<Located<'a>> {
        let alike = self.0.get(&copy.key())?.iter().take(MAX_CANDIDATES);
        alike.copied().find(|original| is_copy_of(copy, original.site))
    }
}

/// For two sites with one key.
pub fn is_copy_of(copy: &Site, original: &Site) -> bool {
    let words = original.context.len().min(copy.context.len());
    words >= MIN_WORDS_OF_COPY && original.likeness(copy) >= MIN_LIKENESS_OF_COPY
}
