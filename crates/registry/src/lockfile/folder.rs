//! Tells the project's own folders, which need no review, from archives and from folders elsewhere.
//!
//! Installers differ in how they cut and decode a path, so it is the project's only if it is in every reading.

use percent_encoding::percent_decode_str;

use super::entry::is_archive;

const PROTOCOLS: [&str; 5] = ["file:", "workspace:", "link:", "portal:", "root:"];

/// The path in an npm spec that names something on disk.
pub(super) fn path_of(spec: &str) -> Option<&str> {
    PROTOCOLS.iter().find_map(|protocol| spec.strip_prefix(protocol))
}

/// Whether an npm spec names a folder of the project.
pub(super) fn is_own_spec(spec: &str) -> bool {
    path_of(spec).is_some_and(is_own_folder)
}

/// Whether a path names the lockfile's folder or one below it.
pub(super) fn is_own_folder(path: &str) -> bool {
    is_own_folder_from(0, path)
}

/// As [`is_own_folder`], for a path that starts `depth` folders below the lockfile's.
pub(super) fn is_own_folder_from(depth: usize, path: &str) -> bool {
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    let readings = [path, &decoded].map(|text| [text, before(text, '#'), before(text, '?')]);
    readings.as_flattened().iter().all(|reading| stays_inside(depth, reading.trim()) && !names_archive(reading))
}

/// How far a workspace is below the lockfile's folder. One that is not below it counts as that folder.
pub(super) fn depth_of(workspace: &str) -> usize {
    if is_own_folder(workspace) { names(workspace).count() } else { 0 }
}

fn before(text: &str, mark: char) -> &str {
    text.split(mark).next().unwrap_or_default()
}

fn names(path: &str) -> impl Iterator<Item = &str> {
    path.split(['/', '\\']).filter(|name| !matches!(*name, "" | "."))
}

/// A `..` after a name leads anywhere if that name is a link.
fn stays_inside(depth: usize, path: &str) -> bool {
    let steps_up = names(path).take_while(|name| *name == "..").count();
    !path.starts_with(['/', '\\', '~'])
        && !path.contains(|c: char| c == ':' || c.is_control())
        && !path.contains("${")
        && steps_up <= depth
        && names(path).skip(steps_up).all(|name| name != "..")
}

fn names_archive(path: &str) -> bool {
    let name = names(path).last().unwrap_or_default().trim().to_ascii_lowercase();
    // npm's pattern takes any character for the second dot of `.tar.gz`.
    let is_tarball = name.strip_suffix("gz").is_some_and(|rest| {
        let mut characters = rest.chars();
        characters.next_back();
        characters.as_str().ends_with(".tar")
    });
    is_tarball || is_archive(&name)
}
