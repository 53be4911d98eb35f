//! Finds the module of a package that a Python import names.

use shipdiff_archive::{File, Snapshot};
use shipdiff_syntax::paths::resolve;

const PYTHON_ENDINGS: [&str; 2] = ["/__init__.py", ".py"];

/// The file that `module`, such as `a.b` or `..c`, means in the module at `importer`.
pub fn resolve_python<'a>(package: &'a Snapshot, importer: &str, module: &str) -> Option<&'a File> {
    let dotted = module.trim_start_matches('.');
    let path = dotted.replace('.', "/");
    let find = |stem: &str| first_with_ending(package, stem, PYTHON_ENDINGS);
    match module.len() - dotted.len() {
        0 => {
            // A script finds its siblings too.
            let sibling = resolve(importer, &path)?;
            find(&path).or_else(|| find(&sibling)).or_else(|| find(&["src/", &path].concat()))
        }
        level => find(&resolve(importer, &("../".repeat(level - 1) + &path))?),
    }
}

/// Most names lead to no file, which one search for the stem shows for all endings.
fn first_with_ending<'a>(
    package: &'a Snapshot,
    stem: &str,
    endings: impl IntoIterator<Item = &'static str>,
) -> Option<&'a File> {
    let files = package.files();
    let rest = &files[files.partition_point(|file| file.path.as_str() < stem)..];
    let has_stem = |file: &File| file.path.starts_with(stem);
    if !has_stem(rest.first()?) {
        return None;
    }
    let alike = &rest[..rest.partition_point(has_stem)];
    let position = |ending| alike.binary_search_by(|file| file.path[stem.len()..].cmp(ending)).ok();
    endings.into_iter().find_map(position).map(|index| &alike[index])
}
