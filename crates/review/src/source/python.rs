//! The files that Python's build tools write or rewrite.

use std::sync::LazyLock;

use bytes::Bytes;
use foldhash::HashSet;
use regex::bytes::Regex;
use shipdiff_archive::File;

use super::{Search, SourceStatus, Verdict, file_name, folder_of, packing};

/// What build tools write into `.dist-info` and `.egg-info`.
const METADATA_FILES: [&str; 16] = [
    "DELVEWHEEL",
    "DESCRIPTION.rst",
    "METADATA",
    "PKG-INFO",
    "RECORD",
    "SOURCES.txt",
    "WHEEL",
    "dependency_links.txt",
    "entry_points.txt",
    "metadata.json",
    "namespace_packages.txt",
    "not-zip-safe",
    "pbr.json",
    "requires.txt",
    "top_level.txt",
    "zip-safe",
];

static NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u)[A-Za-z0-9][\w.-]*").expect("the pattern is valid"));

/// `None` for any other file. `own` is what the repository has in its place.
pub(super) fn packaging_file(search: &Search, file: &File, own: Option<&File>) -> Option<Verdict> {
    let (folder, name) = (folder_of(&file.path), file_name(&file.path));
    let is_in_metadata = folder.ends_with(".dist-info/") || folder.ends_with(".egg-info/");
    match file.path.as_str() {
        "setup.cfg" => setup_cfg(file, own),
        "pyproject.toml" => pyproject(file, own?),
        _ if file.path == "PKG-INFO" || (is_in_metadata && name == "METADATA") => Some(metadata(search, file)),
        _ if is_in_metadata && METADATA_FILES.contains(&name) => Some(Verdict::built(None, "written by the build")),
        _ => None,
    }
}

/// Requirements may be computed, so it is checked only that each is named by some file that could declare it.
fn metadata(search: &Search, file: &File) -> Verdict {
    let declares = |file: &&File| {
        let name = file_name(&file.path);
        let is_list = file.path.contains("require") && (name.ends_with(".txt") || name.ends_with(".in"));
        is_list || matches!(name, "pyproject.toml" | "setup.py" | "setup.cfg")
    };
    let manifests: Vec<_> = search.tree.snapshot.files().iter().filter(declares).collect();
    let words = manifests.iter().flat_map(|file| NAME.find_iter(&file.contents));
    let named: HashSet<_> = words.map(|word| normalised(word.as_bytes())).collect();
    let (mut kept, mut unnamed, mut is_in_headers) = (Vec::new(), Vec::new(), true);
    for line in file.contents.split_inclusive(|byte| *byte == b'\n') {
        is_in_headers &= !matches!(line, b"\n" | b"\r\n");
        let requirement = line.split_at_checked("Requires-Dist:".len());
        let requirement = requirement.filter(|(key, _)| is_in_headers && key.eq_ignore_ascii_case(b"Requires-Dist:"));
        match requirement.and_then(|(_, value)| NAME.find(value)).map(|name| normalised(name.as_bytes())) {
            Some(name) if !named.contains(&name) => unnamed.push(name),
            _ => kept.extend_from_slice(line),
        }
    }
    match unnamed.first() {
        None => Verdict::built(None, "written by the build"),
        Some(name) => Verdict { original: Some(kept.into()), ..Verdict::new(SourceStatus::Differs, None) }
            .noting(format!("it requires {name}, which no manifest of the repository names")),
    }
}

fn normalised(name: &[u8]) -> String {
    String::from_utf8_lossy(name).to_ascii_lowercase().replace(['_', '.'], "-")
}

/// setuptools reprints this file without its comments, and adds `[egg_info]`.
fn setup_cfg(file: &File, own: Option<&File>) -> Option<Verdict> {
    let original = own.map(|own| own.contents.clone()).unwrap_or_default();
    if settings(&file.contents) != settings(&original) {
        return None;
    }
    Some(match own {
        Some(_) => Verdict::new(SourceStatus::Same, own).noting("but for what packing changes"),
        None => Verdict::built(None, "written by the build"),
    })
}

/// The lines that say something, each with whether it continues the one before.
fn settings(text: &Bytes) -> Vec<(bool, String)> {
    let (mut lines, mut is_in_egg_info) = (Vec::new(), false);
    for line in String::from_utf8_lossy(&packing::with_plain_endings(text)).lines() {
        let continues = line.starts_with([' ', '\t']);
        let words = line.trim();
        if words.starts_with('[') {
            is_in_egg_info = words == "[egg_info]";
        }
        let is_tag = is_in_egg_info && ["[egg_info]", "tag_"].iter().any(|start| words.starts_with(start));
        if !(words.is_empty() || words.starts_with(['#', ';']) || is_tag) {
            let setting = words.split_once('=').filter(|_| !continues);
            let words =
                setting.map_or_else(|| words.to_owned(), |(key, value)| format!("{}={}", key.trim(), value.trim()));
            lines.push((continues, words));
        }
    }
    lines
}

/// Some back ends reprint it, with the version filled in.
fn pyproject(file: &File, own: &File) -> Option<Verdict> {
    let read = |file: &File| {
        let mut table: toml::Table = toml::from_slice(&file.contents).ok()?;
        if let Some(project) = table.get_mut("project").and_then(toml::Value::as_table_mut) {
            project.remove("version");
            project.remove("dynamic");
        }
        Some(table)
    };
    (file.contents != own.contents && read(file)? == read(own)?)
        .then(|| Verdict::new(SourceStatus::Same, Some(own)).noting("but for what packing changes"))
}
