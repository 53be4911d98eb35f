//! Finds a shipped file that is loaded in the place of one of the repository's.
//!
//! `require("./check")` means `check.js` if there is one, and else `check/index.js`. So adding a file, or leaving one
//! out, changes what runs while every other file stays the same.

use shipdiff_archive::{Ecosystem, File, Snapshot};
use shipdiff_syntax::paths::{file_name, folder_of};

use super::{
    search::Search,
    tree::stem,
    verdict::{SourceStatus, Verdict},
};

/// What follows a module's path, in the order in which it is tried.
const NODE_ENDINGS: [&str; 8] =
    ["", ".js", ".json", ".node", "/package.json", "/index.js", "/index.json", "/index.node"];
const PYTHON_ENDINGS: [&str; 6] = ["/__init__.so", "/__init__.py", "/__init__.pyc", ".so", ".py", ".pyc"];

/// Compares each such file with the one that it displaces.
pub(super) fn expose(search: &Search, verdicts: &mut [Verdict]) {
    for (file, verdict) in search.release.files.files().iter().zip(verdicts) {
        if let Some(displaced) = displaced_by(file, search).filter(|_| verdict.status != SourceStatus::Differs) {
            *verdict = Verdict::differs(displaced, displaced.contents.clone())
                .noting(format!("it is loaded in the place of {}", displaced.path));
        }
    }
}

/// Whether the earlier release had a file, now left out, that was loaded before this one.
pub(crate) fn was_displaced(path: &str, earlier: &Snapshot, release: &Snapshot) -> bool {
    [&NODE_ENDINGS[..], &PYTHON_ENDINGS].into_iter().any(|endings| {
        endings.iter().enumerate().any(|(rank, ending)| {
            let Some(module) = path.strip_suffix(ending) else { return false };
            let mut before = endings[..rank].iter().map(|ending| format!("{module}{ending}"));
            before.any(|other| earlier.file(&other).is_some() && release.file(&other).is_none())
        })
    })
}

fn displaced_by<'a>(file: &File, search: &Search<'a>) -> Option<&'a File> {
    let is_python = search.release.ecosystem == Ecosystem::Pypi;
    let endings: &[&str] = if is_python { &PYTHON_ENDINGS } else { &NODE_ENDINGS };
    let is_extension = is_python && [".so", ".pyd"].iter().any(|ending| file_name(&file.path).ends_with(ending));
    if file.path == "package.json" || (is_extension && search.manifests().compile_python()) {
        return None;
    }
    // An extension module's name holds the platform too.
    let path =
        if is_extension { format!("{}{}.so", folder_of(&file.path), stem(&file.path)) } else { file.path.clone() };
    let ending = endings.iter().filter(|ending| path.ends_with(**ending)).max_by_key(|ending| ending.len())?;
    let module = path.strip_suffix(ending)?;
    let paths = || endings.iter().map(|ending| format!("{module}{ending}"));
    // A folder's manifest leads on to its index, unless it names another file.
    let leads_away = |file: &&File| {
        !file.path.ends_with("/package.json") || memchr::memmem::find(&file.contents, b"\"main\"").is_some()
    };
    let winner =
        paths().find(|other| *other == path || search.release.files.file(other).filter(leads_away).is_some())?;
    let (original_path, original) = paths().find_map(|other| {
        let original = search.tree.file(&search.layout.source_path(&other)).filter(leads_away)?;
        Some((other, original))
    })?;
    (winner == path && original_path != path && leads_away(&file)).then_some(original)
}
