//! Tells the inputs of tests, which may be broken on purpose, from code that the package can load.

use std::cell::LazyCell;

use foldhash::HashSet;
use rayon::prelude::*;
use regex::bytes::Regex;
use shipdiff_archive::{File, Snapshot};
use shipdiff_diff::Change;

use super::{Facts, Graph, IdleTests, test_names::LAYOUT};
use crate::{Subject, program::Dialect, script::Failure};

const FIXTURE_FOLDERS: [&str; 7] =
    ["fixture", "fixtures", "__fixtures__", "testdata", "test_data", "test-data", "testcases"];
/// Real code is kept under these names too, so they count only in an sdist, outside its Python packages.
const SDIST_FOLDERS: [&str; 8] = ["test", "tests", "testing", "resources", "corpus", "samples", "doc", "docs"];

/// Whether the path is laid out as a test or a fixture, whatever loads it.
pub(crate) fn is_among_tests(path: &str) -> bool {
    LAYOUT.is_match(path.as_bytes()) || folders(path).any(|folder| FIXTURE_FOLDERS.contains(&folder))
}

/// Those of the changed files that are tests or fixtures, and that nothing else leads to.
pub(crate) fn idle_among<'p>(
    unparsed: &[(&'p str, Failure)],
    subject: &Subject,
    changes: &[Change],
    facts: &Facts,
) -> HashSet<&'p str> {
    let tests = LazyCell::new(|| IdleTests::new(subject, changes, facts));
    let graph = LazyCell::new(|| Graph::new(subject, changes, facts));
    let named = LazyCell::new(|| named_folders(subject.new));
    let is_idle_fixture = |path: &str| {
        let own = folders_among(&FIXTURE_FOLDERS, subject.new, path);
        !own.is_empty() && own.iter().all(|folder| !named.contains(folder)) && graph.edge_to(path).is_none()
    };
    // Python refuses such a file too, so that naming its folder is no reason to doubt it. Running the very file is.
    let is_broken_sample = |path: &str, failure: &Failure| {
        let is_python = subject.new.file("PKG-INFO").is_some() && path.ends_with(".py");
        is_python
            && matches!(failure, Failure::SyntaxAt { .. })
            && !folders_among(&[&FIXTURE_FOLDERS[..], &SDIST_FOLDERS].concat(), subject.new, path).is_empty()
            && graph.edge_to(path).is_none_or(|edge| !edge.is_run())
    };
    let is_idle = |(path, failure): &&(&str, Failure)| {
        tests.has(path) || is_broken_sample(path, failure) || is_idle_fixture(path)
    };
    unparsed.iter().filter(is_idle).map(|(path, _)| *path).collect()
}

fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.rsplit('/').skip(1)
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
        is_code && !is_among_tests(&file.path)
    };
    let loaders: Vec<_> = package.files().par_iter().filter(may_load).collect();
    let is_named = |folder: &&str| {
        let pattern =
            Regex::new(&format!(r#"(?-u)(["'`/\\]|["'][\w.]*\.){folder}["'`/\\.]"#)).expect("the pattern is valid");
        loaders.par_iter().any(|file| pattern.is_match(&file.contents))
    };
    FIXTURE_FOLDERS.into_iter().filter(is_named).collect()
}
