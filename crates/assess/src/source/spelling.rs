//! Whether a repository could be the source of an effect in a built file, as far as its words tell.

use aho_corasick::AhoCorasick;
use foldhash::HashSet;
use rayon::prelude::*;
use shipdiff_analysis::{kinds::EffectKind, sites::SiteRole};
use shipdiff_archive::{File, Snapshot};
use shipdiff_syntax::language::Language;

use crate::effects::listing::NewSite;

/// The words that any source of this site would have to spell: its host, or else its module and function.
pub(crate) fn words_of<'a>(new: &'a NewSite) -> Vec<&'a str> {
    match &new.site.role {
        SiteRole::Contacts(host) => vec![host],
        // Bundlers add these themselves, to find the global object and to fill in built-ins.
        _ if matches!(new.site.kind, EffectKind::GlobalPatch | EffectKind::EndlessLoop) => Vec::new(),
        _ if new.site.api == "Function" => Vec::new(),
        _ => new.site.api.split(['.', '/']).filter(|word| !word.is_empty()).collect(),
    }
}

/// Those of `words` that the repository has whole, outside its documents.
pub(crate) fn words_in<'a>(repository: &Snapshot, words: impl Iterator<Item = &'a str>) -> HashSet<&'a str> {
    let words = Vec::from_iter(words.filter(|word| !word.is_empty()).collect::<HashSet<_>>());
    let Some(finder) = AhoCorasick::new(&words).ok().filter(|_| !words.is_empty()) else { return HashSet::default() };
    let in_file = |file: &File| {
        let is_letter =
            |at: Option<usize>| at.and_then(|at| file.contents.get(at)).is_some_and(u8::is_ascii_alphanumeric);
        let found = finder.find_overlapping_iter(&file.contents);
        let whole = found.filter(|found| !is_letter(found.start().checked_sub(1)) && !is_letter(Some(found.end())));
        whole.map(|found| words[found.pattern()]).collect::<HashSet<_>>()
    };
    repository
        .files()
        .par_iter()
        .filter(|file| Language::of(&file.path) != Language::Prose)
        .flat_map_iter(in_file)
        .collect()
}
