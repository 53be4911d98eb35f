//! Tells when a file does something merely by being where it is.

use shipdiff_analysis::release::Release;
use shipdiff_archive::{File, Mode};
use shipdiff_diff::{Change, extension};

/// Loaders and installers look for these by name, and apply them to their whole folder.
const FOUND_BY_NAME: [&str; 8] = [
    "package.json",
    "binding.gyp",
    "__init__.py",
    "__main__.py",
    "conftest.py",
    "setup.py",
    "setup.cfg",
    "pyproject.toml",
];

/// Python and the system look for these along search paths, by names that no import graph shows.
const COMPILED_EXTENSIONS: [&str; 5] = ["pyc", "so", "pyd", "dll", "dylib"];

/// Whether a file that is added or moved acts without any import naming it, or could answer another file's imports.
pub(crate) fn place_matters(change: Change, old: &Release, new: &Release) -> bool {
    if change.old().is_some() && change.old_path().is_none() {
        return false;
    }
    let (path, old_path) = (change.path(), change.old_path());
    // A link's target is found from the link's folder.
    change.file().mode == Mode::Link
        || acts_by_place(path)
        || has_rival(path, old, old_path)
        || old_path.is_some_and(|old_path| acts_by_place(old_path) || has_rival(old_path, new, Some(path)))
}

fn acts_by_place(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    FOUND_BY_NAME.contains(&name)
        || name.starts_with('.')
        || name.ends_with(".pth")
        || COMPILED_EXTENSIONS.contains(&extension(name).to_ascii_lowercase().as_str())
        // A bare specifier means whatever a `node_modules` folder holds under that name.
        || path.split('/').any(|folder| folder == "node_modules")
}

/// Whether a name that would import `path` means another file in the `other` package, as `./a` does `a/index.js`.
/// `counterpart` is the path that the file itself has there.
fn has_rival(path: &str, other: &Release, counterpart: Option<&str>) -> bool {
    let is_rival = |file: Option<&File>| file.is_some_and(|file| Some(file.path.as_str()) != counterpart);
    let has_any = |stem: &str, endings: [&str; 2]| {
        endings.iter().any(|ending| is_rival(other.files.file(&format!("{stem}{ending}"))))
    };
    match path.rsplit_once('.').filter(|(_, extension)| !extension.contains('/')) {
        None => is_rival(other.modules.resolve_relative("", &format!("./{path}"))),
        Some(_) if has_any(path, [".js", "/index.js"]) => true,
        Some((stem, "py")) => has_any(stem, ["/__init__.py", ".pyc"]),
        Some((stem, "js" | "json" | "node")) => is_rival(other.modules.resolve_relative("", &format!("./{stem}"))),
        Some(_) => false,
    }
}
