//! Tells which files of a package spell a word.

use foldhash::HashMap;
use shipdiff_archive::{File, Snapshot};
use shipdiff_diff::{extension, words::is_word_byte};

/// These describe code. Any other file may name a function for a tool to load, as a list of entry points does.
const DESCRIBING_EXTENSIONS: [&str; 4] = ["md", "rst", "map", "pyi"];

pub(super) struct Spellings<'a>(HashMap<&'a [u8], Vec<&'a str>>);

impl<'a> Spellings<'a> {
    pub fn new(package: &'a Snapshot, words: impl Iterator<Item = &'a str>) -> Self {
        let mut found: HashMap<_, Vec<&str>> = words.map(|word| (word.as_bytes(), Vec::new())).collect();
        for file in package.files().iter().filter(|file| !only_describes(file)) {
            for word in file.contents.split(|byte| !is_word_byte(*byte)).filter(|word| !word.is_empty()) {
                if let Some(paths) = found.get_mut(word).filter(|paths| paths.last() != Some(&file.path.as_str())) {
                    paths.push(&file.path);
                }
            }
        }
        found.values_mut().for_each(|paths| paths.sort_unstable());
        Self(found)
    }

    /// The paths, in order, for one of the words that it was made with.
    pub fn of(&self, word: &str) -> &[&'a str] {
        self.0.get(word.as_bytes()).map_or(&[], Vec::as_slice)
    }
}

fn only_describes(file: &File) -> bool {
    DESCRIBING_EXTENSIONS.contains(&extension(&file.path)) || crate::syntax::is_declarations(&file.path)
}

/// A word that an import of the module at `path` has in it.
pub(super) fn module_word(path: &str) -> &str {
    let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
    let stem = stem.strip_suffix("/__init__").or_else(|| stem.strip_suffix("/index")).unwrap_or(stem);
    stem.rsplit(|c: char| c.is_ascii() && !is_word_byte(c as u8)).find(|word| !word.is_empty()).unwrap_or(stem)
}
