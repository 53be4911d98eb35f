//! The changed files, as the import graph looks them up.

use std::sync::OnceLock;

use aho_corasick::AhoCorasick;
use foldhash::{HashMap, HashSet};
use shipdiff_diff::Change;

use crate::{program::Dialect, syntax::Language};

/// Where more changed files share a name, its folders are ignored, which keeps the look-ups linear.
const MAX_NAMESAKES: usize = 32;

pub(super) struct Targets<'a> {
    /// By their new paths. A removed file is under its old one.
    by_path: HashMap<&'a str, Change<'a>>,
    /// By their names in lower case, as some file systems compare them.
    by_name: HashMap<String, Vec<&'a str>>,
    /// Those names with their bytes reversed, in order, so that the ones with one ending are neighbours.
    by_ending: OnceLock<Vec<(Vec<u8>, String)>>,
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// The word by which an import would name the file: `a` for `a.js`, and for `a/index.js`.
pub(super) fn module_name(path: &str) -> Option<&str> {
    let mut stems = path.rsplit('/').map(|name| name.rsplit_once('.').map_or(name, |(stem, _)| stem));
    stems.find(|stem| !matches!(*stem, "index" | "__init__"))
}

impl<'a> Targets<'a> {
    pub fn new(changes: &[Change<'a>]) -> Self {
        let mut targets = Self { by_path: HashMap::default(), by_name: HashMap::default(), by_ending: OnceLock::new() };
        for change in changes {
            targets.by_path.insert(change.path(), *change);
            targets.by_name.entry(file_name(change.path()).to_lowercase()).or_default().push(change.path());
        }
        targets
    }

    pub fn get(&self, path: &str) -> Option<Change<'a>> {
        self.by_path.get(path).copied()
    }

    /// Finds the words for which unchanged code must be parsed: the names of changed files that are no scripts by name,
    /// and the module names of moved ones. `None` only for more names than a package may have files.
    pub fn names_in_question(&self) -> Option<AhoCorasick> {
        let mut names = HashSet::default();
        for (path, change) in &self.by_path {
            if Dialect::of(change.file()).is_none_or(Dialect::is_python) && Language::of(path) != Language::Json {
                names.insert(file_name(path));
            }
            if let Some(old_path) = change.old_path() {
                names.extend([old_path, path].into_iter().filter_map(module_name));
            }
        }
        names.remove("");
        AhoCorasick::builder().ascii_case_insensitive(true).build(names).ok()
    }

    /// As much of `name` as tells the changed files apart, or `None` if it can mean none of them.
    pub fn key(&self, name: &str) -> Option<String> {
        let name = name.replace('\\', "/").to_lowercase();
        let name = name.rsplit("./").next()?.rsplit("//").next()?.trim_start_matches('/');
        let namesakes = self.by_name.get(file_name(name))?;
        Some(if namesakes.len() > MAX_NAMESAKES { file_name(name) } else { name }.to_owned())
    }

    /// The files whose names end so. An ending without a dot is not looked for within an extension.
    pub fn ending_in(&self, ending: &str) -> Vec<&'a str> {
        let reversed = |name: &str| name.bytes().rev().collect::<Vec<_>>();
        let names = self.by_ending.get_or_init(|| {
            let mut names: Vec<_> = self.by_name.keys().map(|name| (reversed(name), name.clone())).collect();
            names.sort_unstable();
            names
        });
        let start = reversed(&ending.to_lowercase());
        let alike = names[names.partition_point(|(key, _)| *key < start)..].iter();
        let alike = alike.take_while(|(key, _)| key.starts_with(&start)).map(|(_, name)| name);
        let named = alike.filter(|name| ending.contains('.') || !name.contains('.'));
        named.flat_map(|name| &self.by_name[name]).copied().collect()
    }

    /// The files that a [`Self::key`] can mean. It may start within the package, or above its root.
    pub fn named(&self, key: &str) -> impl Iterator<Item = &'a str> {
        let ends_alike = move |path: &&str| {
            let path = path.to_lowercase();
            path.ends_with(key) || key.ends_with(&path)
        };
        self.by_name.get(file_name(key)).into_iter().flatten().copied().filter(ends_alike)
    }
}
