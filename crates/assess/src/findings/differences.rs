//! Whether text that two copies of some code do not share has a part in a new effect.

use foldhash::{HashMap, HashSet};
use shipdiff_diff::words::is_word_byte;

use super::context::Context;
use crate::effects::listing::NewSite;

/// The new effects and addresses, by each path that they stand in.
pub(super) struct SitesByPath<'a>(HashMap<&'a str, Vec<&'a NewSite<'a>>>);

impl<'a> SitesByPath<'a> {
    pub fn of(context: &'a Context) -> Self {
        let mut by_path = HashMap::<_, Vec<_>>::default();
        for new in context.effects.sites.iter().filter(|new| new.is_telling()) {
            for path in new.also_in.iter().chain([&new.path]) {
                by_path.entry(*path).or_default().push(new);
            }
        }
        Self(by_path)
    }

    pub fn has(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    /// The riskiest new site of the file that has one of `words` in its call, its API or its operands.
    pub fn made_of(&self, path: &str, words: &HashSet<&[u8]>) -> Option<&'a NewSite<'a>> {
        let has_one = |text: &str| words_in(text.as_bytes()).any(|word| words.contains(word));
        let is_made_of = |new: &&NewSite| {
            has_one(&new.site.api) || new.site.detail.iter().any(|detail| has_one(detail)) || has_one(&new.code())
        };
        self.0.get(path)?.iter().copied().find(is_made_of)
    }
}

pub(super) fn words_in(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !is_word_byte(*byte)).filter(|word| !word.is_empty())
}
