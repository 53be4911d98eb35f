//! Finds the file of a package that an import names.

use shipdiff_archive::{File, Snapshot};

use crate::source_map::resolve;

/// In the order in which Node tries them, and then what bundlers and TypeScript add.
const SCRIPT_ENDINGS: [&str; 15] = [
    "",
    ".js",
    ".json",
    ".node",
    "/index.js",
    "/index.json",
    "/index.node",
    ".mjs",
    ".cjs",
    ".jsx",
    ".ts",
    ".tsx",
    ".d.ts",
    "/index.ts",
    "/index.tsx",
];
const PYTHON_ENDINGS: [&str; 2] = ["/__init__.py", ".py"];

/// Whether a specifier is a path from its own file's folder, and not another package's name.
pub(crate) fn is_relative(specifier: &str) -> bool {
    matches!(specifier.split('/').next(), Some("." | ".."))
}

/// The file that a relative `specifier` in the script at `importer` loads.
pub(crate) fn script<'a>(package: &'a Snapshot, importer: &str, specifier: &str) -> Option<&'a File> {
    let stem = resolve(importer, specifier).filter(|_| is_relative(specifier))?;
    SCRIPT_ENDINGS.iter().find_map(|ending| package.file(format!("{stem}{ending}").trim_start_matches('/')))
}

/// The file that `module`, such as `a.b` or `..c`, means in the module at `importer`.
pub(super) fn python<'a>(package: &'a Snapshot, importer: &str, module: &str) -> Option<&'a File> {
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
