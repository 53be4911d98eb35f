//! Questions about a release as a whole: whether any of its files has something.
//!
//! Each file that spells the words in question is examined, the smallest first, until the answer is known.

use std::sync::{Arc, LazyLock};

use aho_corasick::AhoCorasick;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use regex::bytes::Regex;
use shipdiff_archive::File;
use shipdiff_diff::{is_binary, words::is_word_byte};
use shipdiff_syntax::{
    language::Language,
    module::{Dialect, Loader},
    patterns::compile,
    secrets::find,
};

use crate::{
    apis::{names::last_name, table::single_purpose_modules},
    capabilities::{
        find::{TELLING_NAMES, capabilities_in},
        kinds::{Capabilities, Capability},
    },
    graph::layout::is_among_tests,
    id::ModuleId,
    release::Release,
    sites::{literals::addresses_in, site::Site},
};

/// How many files are examined together, between two looks at what is still in question.
const BATCH: usize = 16;

/// How many copies with one key a site is compared with.
const MAX_ALIKE: usize = 256;

static MAY_BE_OBFUSCATED: LazyLock<Regex> =
    LazyLock::new(|| compile(r"_0x[0-9a-fA-F]{3}|shift\W*\(\)\)|\b(eval|exec|Function)\s*\(|(\\x[4-7][0-9a-fA-F]){4}"));

impl<'a> Release<'a> {
    pub fn capabilities_of(&self, module: ModuleId) -> Arc<Capabilities> {
        let Some(code) = self.modules.code(module) else { return Arc::default() };
        let find =
            || self.facts.guarded(&code.text, || capabilities_in(&self.modules, module, code)).unwrap_or_default();
        self.facts.capabilities.get((self.modules.key(module).clone(), module.loader), || Arc::new(find()))
    }

    /// A use that spells none of the capability's words is missed, which only makes the same use new in the next release.
    pub fn has_capability(&self, capability: Capability) -> bool {
        let mut words: Vec<&str> =
            TELLING_NAMES.iter().filter(|(_, of)| **of == capability).map(|(name, _)| &**name).collect();
        for (action, modules) in [Loader::Node, Loader::Python].into_iter().flat_map(single_purpose_modules) {
            if Capability::of(*action) == Some(capability) {
                words.extend(modules.split(' ').map(last_name));
            }
        }
        let words: Vec<_> = words.into_iter().map(regex::escape).collect();
        let spelled = compile(&format!(r"\b({})\b", words.join("|")));
        self.any_module(
            |file| spelled.is_match(&file.contents),
            |module| self.capabilities_of(module).contains_key(&capability),
        )
    }

    /// Whether any code outside the tests is obfuscated, or evaluates a literal that it decodes.
    pub fn has_obfuscation(&self) -> bool {
        let is_obfuscated = |module| {
            self.modules.code(module).is_some_and(|code| !code.module.obfuscation.is_empty())
                || self.scan(module).sites.iter().any(|site| site.payload.is_some())
        };
        self.any_module(|file| !is_among_tests(&file.path) && MAY_BE_OBFUSCATED.is_match(&file.contents), is_obfuscated)
    }

    /// Those of the hosts and other `addresses`, which are in lower case, that a string outside the tests names.
    pub fn addresses_among<'w>(&self, addresses: &[&'w str]) -> HashSet<&'w str> {
        let places: HashMap<_, usize> = addresses.iter().copied().zip(0..).collect();
        let named_in = |module| {
            let literals = self.modules.flow(module).into_iter().flat_map(addresses_in);
            literals.filter_map(|(.., address)| places.get(&*address.name.to_ascii_lowercase()).copied()).collect()
        };
        self.search(addresses, named_in).into_keys().map(|place| addresses[place]).collect()
    }

    /// For each of `copies`, the first site outside the tests of which it `is_copy_of`.
    pub fn originals_of(
        &self,
        copies: &[&Site],
        is_copy_of: fn(&Site, &Site) -> bool,
    ) -> Vec<Option<(ModuleId, &Site)>> {
        let (mut names, mut by_key) = (Vec::new(), HashMap::<_, Vec<usize>>::default());
        for (index, copy) in copies.iter().enumerate() {
            names.push(last_name(&copy.api));
            by_key.entry(copy.key()).or_default().push(index);
        }
        let copies_in = |module| {
            let mut found = Vec::new();
            for site in &self.scan(module).sites {
                let alike = by_key.get(&site.key()).into_iter().flatten().take(MAX_ALIKE);
                found.extend(alike.filter(|index| is_copy_of(copies[**index], site)));
            }
            found
        };
        let modules = self.search(&names, copies_in);
        let original = |index: usize| {
            let (module, copy) = (*modules.get(&index)?, copies[index]);
            let is_original = |site: &&Site| site.key() == copy.key() && is_copy_of(copy, site);
            Some((module, self.scan(module).sites.iter().find(is_original)?))
        };
        (0..copies.len()).map(original).collect()
    }

    /// Those of `words` that any file has, be it in a comment or a document.
    pub fn spelled_among<'w>(&self, words: &[&'w str]) -> HashSet<&'w str> {
        let Some(finder) = AhoCorasick::new(words).ok().filter(|_| !words.is_empty()) else {
            return HashSet::default();
        };
        let in_file = |file: &File| -> HashSet<_> {
            finder.find_overlapping_iter(&file.contents).map(|found| words[found.pattern()]).collect()
        };
        self.files.files().par_iter().flat_map_iter(in_file).collect()
    }

    /// Takes those out of `words` that some script has as whole words.
    pub fn remove_words_of_scripts(&self, words: &mut HashSet<&[u8]>) {
        for file in self.files.files().iter().filter(|file| Language::of(&file.path) == Language::Script) {
            if words.is_empty() {
                return;
            }
            for word in file.contents.split(|byte| !is_word_byte(*byte)) {
                if let Some(&known) = words.get(word) {
                    words.remove(known);
                }
            }
        }
    }

    /// The values of the keys, tokens and passwords that it ships outside its tests.
    pub fn secrets(&self) -> HashSet<Vec<u8>> {
        let files = self.files.files().par_iter().filter(|file| may_ship_secrets(file));
        files
            .flat_map_iter(|file| {
                find(&file.path, &file.contents).into_iter().map(|secret| secret.value(&file.contents))
            })
            .collect()
    }

    fn any_module(&self, may_have: impl Fn(&File) -> bool + Sync, has: impl Fn(ModuleId) -> bool + Sync) -> bool {
        let mut files: Vec<_> = self.files.files().iter().collect();
        files.sort_by_key(|file| file.contents.len());
        let file_has = |file: &&File| may_have(file) && self.own_module(file).is_some_and(&has);
        files.chunks(BATCH).any(|batch| batch.par_iter().any(file_has))
    }

    fn own_module(&self, file: &File) -> Option<ModuleId> {
        self.modules.id(&file.path, self.facts.code(file).ok()??.dialect.loader())
    }

    /// Each of `words` stands for a question. This goes through the code outside the tests that spells the word of an open
    /// one, where `answers` says which a module settles. It gives the first module that settled each.
    fn search(&self, words: &[&str], answers: impl Fn(ModuleId) -> Vec<usize> + Sync) -> HashMap<usize, ModuleId> {
        let (mut settled, mut distinct) = (HashMap::default(), words.to_vec());
        distinct.sort_unstable();
        distinct.dedup();
        let finder = AhoCorasick::builder().ascii_case_insensitive(true).build(&distinct);
        let Some(finder) = finder.ok().filter(|_| !words.is_empty()) else { return settled };
        let is_code = |file: &&File| {
            Dialect::of(file).is_some_and(|dialect| !dialect.is_declarations()) && !is_among_tests(&file.path)
        };
        let spelled = |file: &'a File| {
            let is_whole =
                |found: &aho_corasick::Match| !file.contents.get(found.end()).is_some_and(u8::is_ascii_alphabetic);
            let found = finder.find_overlapping_iter(&file.contents).filter(is_whole);
            let found: HashSet<_> = found.map(|found| distinct[found.pattern()]).collect();
            (!found.is_empty()).then_some((file, found))
        };
        let mut files: Vec<_> = self.files.files().par_iter().filter(is_code).filter_map(spelled).collect();
        files.sort_by_key(|(file, _)| file.contents.len());

        let mut open_counts = HashMap::<&str, usize>::default();
        words.iter().for_each(|word| *open_counts.entry(word).or_default() += 1);
        for batch in files.chunks(BATCH) {
            let is_wanted = |spelled: &HashSet<&str>| spelled.iter().any(|word| open_counts[word] > 0);
            let wanted = batch.par_iter().filter(|(_, spelled)| is_wanted(spelled));
            let modules = wanted.filter_map(|(file, _)| self.own_module(file));
            for (module, questions) in modules.map(|module| (module, answers(module))).collect::<Vec<_>>() {
                for question in questions {
                    settled.entry(question).or_insert_with(|| {
                        open_counts.entry(words[question]).and_modify(|count| *count -= 1);
                        module
                    });
                }
            }
        }
        settled
    }
}

/// Tests hold keys on purpose.
pub fn may_ship_secrets(file: &File) -> bool {
    !is_among_tests(&file.path) && !is_binary(&file.path, &file.contents)
}
