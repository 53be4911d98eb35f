//! The names that a release changes everywhere: its version, and those of its renamed files and hashed folders.

use foldhash::HashMap;
use shipdiff_analysis::release::Release;
use shipdiff_archive::Snapshot;
use shipdiff_diff::{Change, extension, without_hashes, words::is_word_byte};

/// Keeps the look-up at each word of a text short, however many names start alike.
const MAX_LENGTHS: usize = 32;

/// None of these is a top-level domain, so a name that ends in one is no host.
const FILE_EXTENSIONS: &str =
    "js mjs cjs jsx ts mts cts tsx css json html wasm node txt svg png jpg gif webp ttf woff woff2";
/// A longer one could be a key or a wallet's address.
const MAX_HASH_BYTES: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Renaming {
    Version,
    /// A file's name, such as `a.js`.
    Name,
    /// A file's or a folder's name that differs only in its hash, such as `a-0123abcd.js`.
    HashedName,
    /// That hash alone.
    Hash,
}

pub(crate) struct Names<'a> {
    pub(super) package: &'a str,
    pub old: &'a Release<'a>,
    pub new: &'a Release<'a>,
    /// Whether a path holds either version, so that code could pick a file by it.
    pub(super) version_names_a_file: bool,
    new_version: &'a str,
    /// By its old path, where each renamed file went.
    moves: HashMap<&'a str, &'a str>,
    /// The first two bytes of each name, as a set that rules out most words without hashing them.
    starts: [u64; 16],
    /// By the first word of a name, the lengths of such names, the longest first.
    lengths: HashMap<Vec<u8>, Vec<usize>>,
    /// An old name and its new one have the same number, so that they align in a diff.
    numbers: HashMap<Vec<u8>, u32>,
    renamings: HashMap<(Vec<u8>, Vec<u8>), Renaming>,
}

impl<'a> Names<'a> {
    pub fn new(before: &'a Release<'a>, after: &'a Release<'a>, changes: &[Change<'a>]) -> Self {
        let (old, new) = (before.version, after.version);
        let paths = || before.files.files().iter().chain(after.files.files()).map(|file| outside_metadata(&file.path));
        // A version without a dot could be any number.
        let has_versions = [old, new].iter().all(|version| version.contains('.') && is_plain(version));
        let mut names = Self {
            package: after.name,
            old: before,
            new: after,
            version_names_a_file: has_versions && paths().any(|path| path.contains(old) || path.contains(new)),
            new_version: new,
            moves: changes.iter().filter_map(|change| Some((change.old_path()?, change.path()))).collect(),
            starts: [0; 16],
            lengths: HashMap::default(),
            numbers: HashMap::default(),
            renamings: HashMap::default(),
        };
        if has_versions {
            names.add(old, new, Renaming::Version);
            names.add(&format!("v{old}"), &format!("v{new}"), Renaming::Version);
        }
        for (old, new) in renamed_everywhere(before.files, after.files, changes) {
            names.add_renamed(old, new);
        }
        names
    }

    fn add_renamed(&mut self, old: &str, new: &str) {
        let are = |test: fn(&str) -> bool| test(old) && test(new);
        let is_file = are(has_file_extension);
        if !are(is_plain) || !(is_file || are(|name| !name.contains('.'))) {
            return;
        }
        match without_hashes(old).filter(|mask| Some(mask) == without_hashes(new).as_ref()) {
            Some(mask) => {
                self.add(old, new, Renaming::HashedName);
                if let Some((old, new)) = hash_in(old, &mask).zip(hash_in(new, &mask)) {
                    self.add(old, new, Renaming::Hash);
                }
            }
            None if is_file => self.add(old, new, Renaming::Name),
            None => {}
        }
    }

    pub(super) fn are_paired(&self, old_path: &str, new_path: &str) -> bool {
        self.moves.get(old_path) == Some(&new_path)
    }

    pub(super) fn is_new_version_in(&self, text: &[u8]) -> bool {
        let is_whole = |at: usize| {
            !text.get(at + self.new_version.len()).is_some_and(|byte| is_word_byte(*byte) || b"-.".contains(byte))
        };
        memchr::memmem::find_iter(text, self.new_version).any(is_whole)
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

/// Whether it has only characters that mean nothing special in a path, a string, a comment or a shell.
pub(super) fn is_plain(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.+~[]".contains(&byte))
}

pub(super) fn has_file_extension(name: &str) -> bool {
    let extension = extension(name.strip_suffix(".map").unwrap_or(name));
    FILE_EXTENSIONS.split(' ').any(|known| known == extension)
}

/// A path without the top folder that a wheel names after its version.
fn outside_metadata(path: &str) -> &str {
    let is_metadata = |folder: &str| [".dist-info", ".data", ".egg-info"].iter().any(|ending| folder.ends_with(ending));
    path.split_once('/').filter(|(folder, _)| is_metadata(folder)).map_or(path, |(_, rest)| rest)
}

/// The names of files and folders that are gone from the package, each with the one new name that took its place.
/// Any other name could mean another file than the renamed one.
fn renamed_everywhere<'a>(old: &'a Snapshot, new: &'a Snapshot, changes: &[Change<'a>]) -> Vec<(&'a str, &'a str)> {
    let mut pairs = Vec::new();
    for change in changes {
        let segments = change.old_path().into_iter().flat_map(|old| old.rsplit('/').zip(change.path().rsplit('/')));
        pairs.extend(segments.enumerate().filter(|(_, (old, new))| old != new));
    }
    if pairs.is_empty() {
        return Vec::new();
    }
    let mut files_renamed: HashMap<(&str, &str), usize> = HashMap::default();
    for (_, pair) in &pairs {
        *files_renamed.entry(*pair).or_default() += 1;
    }
    let (before, after) = (count_names(old), count_names(new));
    let is_clear = |(depth, (old, new)): &(usize, (&str, &str))| {
        let renamed = Some(&files_renamed[&(*old, *new)]);
        let is_one_to_one = *depth > 0 || (before.get(old) == renamed && after.get(new) == renamed);
        is_one_to_one && !after.contains_key(old) && !before.contains_key(new)
    };
    pairs.iter().copied().filter(is_clear).map(|(_, pair)| pair).collect()
}

fn count_names(package: &Snapshot) -> HashMap<&str, usize> {
    let mut counts = HashMap::default();
    for name in package.files().iter().flat_map(|file| file.path.split('/')) {
        *counts.entry(name).or_default() += 1;
    }
    counts
}

/// The part of `name` that the one `#` of `mask` stands for. A version in a name is left to the rules for versions.
fn hash_in<'a>(name: &'a str, mask: &str) -> Option<&'a str> {
    let (before, after) = mask.split_once('#')?;
    name.strip_prefix(before)?.strip_suffix(after).filter(|hash| !hash.contains('.') && hash.len() <= MAX_HASH_BYTES)
}
