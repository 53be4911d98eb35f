//! The names that a release changes everywhere: its version, and those of its renamed files and hashed folders.

use foldhash::{HashMap, HashSet};
use shipdiff_archive::Snapshot;
use shipdiff_diff::{Change, without_hashes, words::is_word_byte};

use crate::Subject;

/// Keeps the look-up at each word of a text short, however many names start alike.
const MAX_LENGTHS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Renaming {
    Version,
    Reference,
}

#[derive(Default)]
pub(crate) struct Names {
    pub(super) package: String,
    /// The first two bytes of each name, as a set that rules out most words without hashing them.
    starts: [u64; 16],
    /// By the first word of a name, the lengths of such names, the longest first.
    lengths: HashMap<Vec<u8>, Vec<usize>>,
    /// An old name and its new one have the same number, so that they align in a diff.
    numbers: HashMap<Vec<u8>, u32>,
    renamings: HashMap<(Vec<u8>, Vec<u8>), Renaming>,
}

impl Names {
    pub fn new(subject: &Subject, changes: &[Change]) -> Self {
        let mut names = Self { package: subject.name.to_owned(), ..Self::default() };
        let (old, new) = subject.versions;
        // A version without a dot could be any number.
        if old.contains('.') && new.contains('.') {
            names.add(old, new, Renaming::Version);
            names.add(&format!("v{old}"), &format!("v{new}"), Renaming::Version);
        }
        let renamed: Vec<_> = changes.iter().filter_map(|it| Some((it.old_path()?, it.path()))).collect();
        if renamed.is_empty() {
            return names;
        }
        let (before, after) = (names_in(subject.old), names_in(subject.new));
        for (old_path, new_path) in renamed {
            for (depth, (old, new)) in old_path.rsplit('/').zip(new_path.rsplit('/')).enumerate() {
                // A name that also exists on the other side could mean that other file.
                if after.contains(old) || before.contains(new) {
                    continue;
                }
                let mask = without_hashes(old).filter(|mask| Some(mask) == without_hashes(new).as_ref());
                if mask.is_some() || (depth == 0 && old.contains('.') && new.contains('.')) {
                    names.add(old, new, Renaming::Reference);
                }
                if let Some((old, new)) = mask.and_then(|mask| Some((hash_in(old, &mask)?, hash_in(new, &mask)?))) {
                    names.add(old, new, Renaming::Reference);
                }
            }
        }
        names
    }

    fn add(&mut self, old: &str, new: &str, renaming: Renaming) {
        if old == new {
            return;
        }
        let next = self.numbers.len() as u32;
        let number = [old, new].iter().find_map(|it| self.numbers.get(it.as_bytes())).copied().unwrap_or(next);
        for name in [old, new].map(str::as_bytes) {
            self.numbers.entry(name.to_vec()).or_insert(number);
            let (word, bit) = start_bit(name);
            self.starts[word] |= bit;
            let lengths = self.lengths.entry(first_word(name).to_vec()).or_default();
            if !lengths.contains(&name.len()) && lengths.len() < MAX_LENGTHS {
                lengths.insert(lengths.partition_point(|it| *it > name.len()), name.len());
            }
        }
        self.renamings.entry((old.into(), new.into())).or_insert(renaming);
    }

    /// The length and number of the name that `text` starts with.
    pub(super) fn at_start(&self, text: &[u8]) -> Option<(usize, u32)> {
        let (word, bit) = start_bit(text);
        (self.starts[word] & bit != 0).then_some(())?;
        self.lengths.get(first_word(text))?.iter().find_map(|length| {
            let (name, rest) = text.split_at_checked(*length)?;
            let is_whole = !rest.first().is_some_and(|byte| is_word_byte(*byte));
            is_whole.then(|| Some((*length, *self.numbers.get(name)?)))?
        })
    }

    pub(super) fn renaming(&self, old: &[u8], new: &[u8]) -> Option<Renaming> {
        self.renamings.get(&(old.to_vec(), new.to_vec())).copied()
    }
}

fn start_bit(text: &[u8]) -> (usize, u64) {
    let index = text.iter().take(2).fold(0, |index, byte| index * 37 + usize::from(*byte)) % 1024;
    (index / 64, 1 << (index % 64))
}

fn first_word(text: &[u8]) -> &[u8] {
    &text[..text.iter().take_while(|byte| is_word_byte(**byte)).count().max(1).min(text.len())]
}

fn names_in(package: &Snapshot) -> HashSet<&str> {
    package.files().iter().flat_map(|it| it.path.split('/')).collect()
}

/// The part of `name` that the one `#` of `mask` stands for. A version in a name is left to the rules for versions.
fn hash_in<'a>(name: &'a str, mask: &str) -> Option<&'a str> {
    let (before, after) = mask.split_once('#')?;
    name.strip_prefix(before)?.strip_suffix(after).filter(|hash| !hash.contains('.'))
}
