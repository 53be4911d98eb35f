//! Finds the module of a package that a Python import names.

use shipdiff_archive::{File, Snapshot};
use shipdiff_syntax::paths::resolve;

const PYTHON_ENDINGS: [&str; 2] = ["/__init__.py", ".py"];

/// The file that `module`, such as `a.b` or `..c`, means in the module at `importer`.
pub fn resolve_python<'a>(package: &'a Snapshot, importer: &str, module: &str) -> Option<&'a File> {
    let dotted = module.trim_start_matches('.');
    let path = dotted.replace('.', "/");
    let find = |stem: &str| PYTHON_ENDINGS.into_iter().find_map(|ending| package.file(&[stem, ending].concat()));
    match module.len() - dotted.len() {
        0 => {
            // A script finds its siblings too.
            let sibling = resolve(importer, &path)?;
            find(&path).or_else(|| find(&sibling)).or_else(|| find(&["src/", &path].concat()))
        }
        level => find(&resolve(importer, &("../".repeat(level - 1) + &path))?),
    }
}
