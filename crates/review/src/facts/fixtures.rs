//! Tells the inputs of tests, which may be broken on purpose, from code that the package can load.

use std::cell::LazyCell;

use foldhash::HashSet;
use rayon::prelude::*;
use regex::bytes::Regex;
use shipdiff_archive::{File, Snapshot};
use shipdiff_diff::Change;

use super::{Facts, Graph, IdleTests, test_names::LAYOUT};
use crate::{Subject, program::Dialect};

const FIXTURE_FOLDERS: [&str; 7] =
    ["fixture", "fixtures", "__fixtures__", "testdata", "test_data", "test-data", "testcases"];
/// Real code is kept under these names too, so they count only in an sdist, outside its Python packages.
const DATA_FOLDERS: [&str; 3] = ["resources", "corpus", "samples"];

/// Whether the path is laid out as a test or a fixture, whatever loads it.
pub(crate) fn is_among_tests(path: &str) -> bool {
    LAYOUT.is_match(path.as_bytes()) || folders(path).any(|folder| FIXTURE_FOLDERS.contains(&folder))
}

/// Those of the changed `paths` that are tests or fixtures, and that nothing else leads to.
pub(crate) fn idle_among<'p>(
    paths: impl Iterator<Item = &'p str>,
    subject: &Subject,
    changes: &[Change],
    facts: &Facts,
) -> HashSet<&'p str> {
    let tests = LazyCell::new(|| IdleTests::new(subject, changes, facts));
    let graph = LazyCell::new(|| Graph::new(subject, changes, facts));
    let named = LazyCell::new(|| named_folders(subject.new));
    let is_idle_fixture = |path: &str| {
        let own = fixture_folders(subject.new, path);
        !own.is_empty() && own.iter().all(|folder| !named.contains(folder)) && graph.edge_to(path).is_none()
    };
    paths.filter(|path| tests.has(path) || is_idle_fixture(path)).collect()
}

fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.rsplit('/').skip(1)
}

fn fixture_folders(package: &Snapshot, path: &str) -> Vec<&'static str> {
    let among = |names: &[&'static str]| -> Vec<_> {
        names.iter().copied().filter(|name| folders(path).any(|folder| folder == *name)).collect()
    };
    let is_in_python_package =
        || path.match_indices('/').any(|(end, _)| package.file(&format!("{}/__init__.py", &path[..end])).is_some());
    let mut found = among(&FIXTURE_FOLDERS);
    if package.file("PKG-INFO").is_some() {
        found.extend(among(&DATA_FOLDERS));
    }
    if found.is_empty() || path.contains("node_modules/") || is_in_python_package() { Vec::new() } else { found }
}

/// The folders that code or an entry point names in a path. The graph misses a path whose end is computed.
fn named_folders(package: &Snapshot) -> Vec<&'static str> {
    let may_load = |file: &&File| {
        let is_code = Dialect::of(file).is_some() || file.path.ends_with("package.json");
        is_code && !LAYOUT.is_match(file.path.as_bytes()) && fixture_folders(package, &file.path).is_empty()
    };
    let loaders: Vec<_> = package.files().par_iter().filter(may_load).collect();
    let is_named = |folder: &&str| {
        let pattern = Regex::new(&format!(r#"(?-u)["'`/\\.]{folder}["'`/\\.]"#)).expect("the pattern is valid");
        loaders.par_iter().any(|file| pattern.is_match(&file.contents))
    };
    FIXTURE_FOLDERS.into_iter().chain(DATA_FOLDERS).filter(is_named).collect()
}
