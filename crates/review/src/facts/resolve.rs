//! Finds the file of a package that an import names.

use shipdiff_archive::{File, Snapshot};

use crate::{program::references::Loader, source_map::resolve};

/// In the order in which Node tries them. A folder's manifest stands for whatever file it leads to.
const NODE_ENDINGS: [&str; 8] =
    ["", ".js", ".json", ".node", "/package.json", "/index.js", "/index.json", "/index.node"];
const BUNDLER_ENDINGS: [&str; 8] = [".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".d.ts", "/index.ts", "/index.tsx"];
const PYTHON_ENDINGS: [&str; 2] = ["/__init__.py", ".py"];

/// Whether a specifier is a path from its own file's folder, and not another package's name.
fn is_relative(specifier: &str) -> bool {
    matches!(specifier.split('/').next(), Some("." | ".."))
}

/// The file that `name` loads when the file at `importer` imports it.
pub(crate) fn import<'a>(package: &'a Snapshot, importer: &str, loader: Loader, name: &str) -> Option<&'a File> {
    if loader == Loader::Python { python(package, importer, name) } else { script(package, importer, name) }
}

/// The file that a relative `specifier` in the script at `importer` loads.
pub(crate) fn script<'a>(package: &'a Snapshot, importer: &str, specifier: &str) -> Option<&'a File> {
    let stem = is_relative(specifier).then(|| resolve(importer, specifier))??;
    let is_folder = matches!(specifier.rsplit('/').next(), Some("" | "." | ".."));
    let endings =
        NODE_ENDINGS.into_iter().chain(BUNDLER_ENDINGS).filter(|ending| !is_folder || ending.starts_with('/'));
    let endings = endings.map(|ending| if stem.is_empty() { ending.trim_start_matches('/') } else { ending });
    first_with_ending(package, stem.trim_start_matches('/'), endings)
}

/// The file that `module`, such as `a.b` or `..c`, means in the module at `importer`.
pub(crate) fn python<'a>(package: &'a Snapshot, importer: &str, module: &str) -> Option<&'a File> {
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
