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
    let stem = resolve(importer, specifier).filter(|_| is_relative(specifier))?;
    let is_folder = matches!(specifier.rsplit('/').next(), Some("" | "." | ".."));
    let mut endings =
        NODE_ENDINGS.iter().chain(&BUNDLER_ENDINGS).filter(|ending| !is_folder || ending.starts_with('/'));
    endings.find_map(|ending| package.file(format!("{stem}{ending}").trim_start_matches('/')))
}

/// The file that `module`, such as `a.b` or `..c`, means in the module at `importer`.
pub(crate) fn python<'a>(package: &'a Snapshot, importer: &str, module: &str) -> Option<&'a File> {
    let dotted = module.trim_start_matches('.');
    let path = dotted.replace('.', "/");
    let stems = match module.len() - dotted.len() {
        // A script finds its siblings too.
        0 => vec![format!("src/{path}"), resolve(importer, &path)?, path],
        level => vec![resolve(importer, &format!("{}{path}", "../".repeat(level - 1)))?],
    };
    stems
        .iter()
        .rev()
        .find_map(|stem| PYTHON_ENDINGS.iter().find_map(|ending| package.file(&format!("{stem}{ending}"))))
}
