//! Tells the inputs of tests, which may be broken on purpose, from code that the package can load.

use std::cell::LazyCell;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use regex::bytes::Regex;
use shipdiff_archive::{File, Snapshot};
use shipdiff_syntax::module::{Dialect, Failure};

use super::{
    layout::{FIXTURE_FOLDERS, folders, is_among_tests, is_named_as_settings},
    uses::Uses,
};
use crate::release::Release;

/// Real code is kept under these names too, so they count only in an sdist, outside its Python packages.
const SDIST_FOLDERS: [&str; 8] = ["test", "tests", "testing", "resources", "corpus", "samples", "doc", "docs"];

impl Release<'_> {
    /// Those of the files that could not be parsed that are tests or fixtures, and that nothing else leads to.
    pub fn idle_among<'p, 'u>(
        &self,
        unparsed: &[(&'p str, Failure)],
        uses: impl FnOnce() -> &'u Uses<'u>,
    ) -> HashSet<&'p str> {
        let mut idle = self.idle_tests_among(unparsed.iter().map(|(path, _)| *path));
        let mut hidden_folders = HashMap::default();
        let (uses, named) = (LazyCell::new(uses), LazyCell::new(|| named_folders(self.files)));
        let is_idle_fixture = |path: &str| {
            let own = folders_among(&FIXTURE_FOLDERS, self.files, path);
            !own.is_empty() && own.iter().all(|folder| !named.contains(folder)) && uses.edge_to(path).is_none()
        };
        // Python refuses such a file too, so that naming its folder is no reason to doubt it. Running the very file is.
        let is_broken_sample = |path: &str, failure: &Failure| {
            let is_python = self.files.file("PKG-INFO").is_some() && path.ends_with(".py");
            is_python
                && matches!(failure, Failure::SyntaxAt { .. })
                && !folders_among(&[&FIXTURE_FOLDERS[..], &SDIST_FOLDERS].concat(), self.files, path).is_empty()
                && uses.edge_to(path).is_none_or(|edge| !edge.is_run())
        };
        for (path, failure) in unparsed {
            let mut is_left_over = || match path.split_once('/') {
                Some((folder, _)) if folder.starts_with('.') && uses.edge_to(path).is_none() => {
                    *hidden_folders.entry(folder).or_insert_with(|| !is_named_outside(self.files, folder))
                }
                _ => false,
            };
            if !idle.contains(path) && (is_broken_sample(path, failure) || is_idle_fixture(path) || is_left_over()) {
                idle.insert(path);
            }
        }
        idle
    }
}

/// Whether code or a manifest outside a hidden folder, such as an editor's `.history`, has its name.
fn is_named_outside(package: &Snapshot, folder: &str) -> bool {
    let names_it = |file: &File| {
        let may_load = Dialect::of(file).is_some() || file.path == "package.json";
        may_load && !file.path.starts_with(folder) && memchr::memmem::find(&file.contents, folder.as_bytes()).is_some()
    };
    package.files().par_iter().any(names_it)
}

/// Those of `names` that the path is under, unless it is installed with a package.
fn folders_among(names: &[&'static str], package: &Snapshot, path: &str) -> Vec<&'static str> {
    let found: Vec<_> = names.iter().copied().filter(|name| folders(path).any(|folder| folder == *name)).collect();
    // A fixture may be a package itself, but one inside a package is installed with it.
    let above = path.match_indices('/').map(|(end, _)| &path[..end]);
    let is_outside = |folder: &&str| !found.iter().any(|name| folder.rsplit('/').next() == Some(name));
    let is_installed = !found.is_empty()
        && above.take_while(is_outside).any(|folder| package.file(&format!("{folder}/__init__.py")).is_some());
    if is_installed || path.contains("node_modules/") { Vec::new() } else { found }
}

/// The folders that code or an entry point names in a path. The graph misses a path whose end is computed.
fn named_folders(package: &Snapshot) -> Vec<&'static str> {
    let may_load = |file: &&File| {
        let is_code =
            Dialect::of(file).is_some_and(|dialect| !dialect.is_declarations()) || file.path.ends_with("package.json");
        is_code && !is_among_tests(&file.path) && !is_named_as_settings(&file.path)
    };
    let loaders: Vec<_> = package.files().par_iter().filter(may_load).collect();
    let is_named = |folder: &&str| {
        let pattern =
            Regex::new(&format!(r#"(?-u)(["'`/\\]|["'][\w.]*\.){folder}["'`/\\.]"#)).expect("the pattern is valid");
        loaders.par_iter().any(|file| pattern.is_match(&file.contents))
    };
    FIXTURE_FOLDERS.into_iter().filter(is_named).collect()
}
