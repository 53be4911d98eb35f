//! Tells when a file does something merely by being where it is.

use shipdiff_archive::Snapshot;
use shipdiff_diff::Change;

use crate::facts::resolve;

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

/// Whether a file that is added or moved acts without any import naming it, or could answer another file's imports.
pub(crate) fn place_matters(change: Change, old: &Snapshot) -> bool {
    if change.old().is_some() && change.old_path().is_none() {
        return false;
    }
    let acts_by_place = |path: &str| {
        let name = path.rsplit('/').next().unwrap_or_default();
        FOUND_BY_NAME.contains(&name) || name.starts_with('.') || name.ends_with(".pth")
    };
    // A bare specifier means whatever a `node_modules` folder holds under that name.
    let is_dependency = |path: &str| path.split('/').any(|folder| folder == "node_modules");
    let is_moved_dependency =
        change.old_path().is_some_and(|old_path| is_dependency(old_path) || is_dependency(change.path()));
    acts_by_place(change.path())
        || change.old_path().is_some_and(acts_by_place)
        || is_moved_dependency
        || has_rival(change, old)
}

/// Whether the name that would import the file meant another in the old package, as `./a` does `a/index.js`.
fn has_rival(change: Change, old: &Snapshot) -> bool {
    let path = change.path();
    let rival = match path.rsplit_once('.') {
        Some((stem, "py")) => old.file(&format!("{stem}/__init__.py")),
        Some((stem, "js" | "json" | "node")) => resolve::script(old, "", &format!("./{stem}")),
        _ if !path.rsplit('/').next().is_some_and(|name| name.contains('.')) => {
            resolve::script(old, "", &format!("./{path}"))
        }
        _ => None,
    };
    rival.is_some_and(|rival| Some(rival.path.as_str()) != change.old_path())
}
