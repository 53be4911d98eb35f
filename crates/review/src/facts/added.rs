//! Tells, without parsing it, whether unchanged code could import a file that is added.
//!
//! ```text
//! main.py       import secrets        the standard library's before
//! + secrets.py                        this file now
//! ```

use std::sync::LazyLock;

use foldhash::HashSet;
use regex::bytes::Regex;
use shipdiff_archive::{File, Snapshot};
use shipdiff_diff::Change;

use super::{
    resolve,
    targets::{file_name, module_name},
};
use crate::program::{
    Dialect,
    references::{Loader, MAX_NAME_BYTES},
};

static RELATIVE_PATH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?-u)['"`]\.[./][^'"`\n]*|'\.'|"\.""#).expect("the pattern is valid"));
static PYTHON_IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)(from\s*[\w.]+\s*import|import)\s*(\([^)]*|(\\\r?\n|[^\n;])*)").expect("the pattern is valid")
});

pub(super) struct AddedModules<'a> {
    package: &'a Snapshot,
    paths: HashSet<&'a str>,
    /// The words that an import of one can end in, which spare resolving all other imports.
    names: HashSet<&'a str>,
}

impl<'a> AddedModules<'a> {
    pub fn new(package: &'a Snapshot, changes: &[Change<'a>]) -> Self {
        let added = changes.iter().filter(|change| change.old().is_none());
        let paths: HashSet<_> = added.map(|change| change.path()).collect();
        let mut names = HashSet::default();
        for &path in &paths {
            let name = file_name(path);
            names.extend([name, name.rsplit_once('.').map_or(name, |(stem, _)| stem)]);
            names.extend(module_name(path));
            if name.starts_with("index.") {
                names.extend(["", ".", ".."]);
            }
        }
        Self { package, paths, names }
    }

    pub fn may_be_imported_by(&self, file: &File) -> bool {
        match Dialect::of(file).filter(|dialect| !self.paths.is_empty() && !dialect.is_declarations()) {
            Some(dialect) if dialect.is_python() => PYTHON_IMPORT
                .find_iter(&file.contents)
                .any(|found| self.is_in_statement(file, &String::from_utf8_lossy(found.as_bytes()))),
            Some(_) => RELATIVE_PATH.find_iter(&file.contents).any(|found| {
                let text = String::from_utf8_lossy(found.as_bytes());
                let specifier = text.trim_matches(['\'', '"', '`']);
                self.names.contains(file_name(specifier)) && self.is_added(file, Loader::Node, specifier)
            }),
            None => false,
        }
    }

    fn is_in_statement(&self, file: &File, statement: &str) -> bool {
        let (module, names) = split_at_keyword(statement);
        let module = module.strip_prefix("from").unwrap_or_default().trim();
        let dot = if module.ends_with('.') { "" } else { "." };
        let words = names.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '.').chain([module]);
        let is_candidate =
            |word: &&str| word.rsplit('.').next().is_some_and(|last| !last.is_empty() && self.names.contains(last));
        words.filter(is_candidate).any(|word| {
            self.is_added(file, Loader::Python, word)
                || module.len() > MAX_NAME_BYTES
                || self.is_added(file, Loader::Python, &format!("{module}{dot}{word}"))
        })
    }

    fn is_added(&self, importer: &File, loader: Loader, name: &str) -> bool {
        let file = resolve::import(self.package, &importer.path, loader, name);
        file.is_some_and(|file| self.paths.contains(file.path.as_str()))
    }
}

/// What precedes and what follows the word `import`.
fn split_at_keyword(statement: &str) -> (&str, &str) {
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    let halves = statement.match_indices("import").map(|(at, word)| (&statement[..at], &statement[at + word.len()..]));
    let mut at_words = halves.filter(|(before, after)| !before.ends_with(is_name) && !after.starts_with(is_name));
    at_words.next().unwrap_or(("", statement))
}
