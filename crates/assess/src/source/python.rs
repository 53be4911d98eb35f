//! The files that Python's build tools write or rewrite.

use bytes::Bytes;
use shipdiff_archive::File;
use shipdiff_syntax::paths::{file_name, folder_of};

use super::{
    search::Search,
    tree,
    verdict::{SourceStatus, Verdict},
};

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

/// `None` for any other file. `own` is what the repository has in its place.
pub(super) fn packaging_file(search: &Search, file: &File, own: Option<&File>) -> Option<Verdict> {
    let (folder, name) = (folder_of(&file.path), file_name(&file.path));
    let is_in_metadata = folder.ends_with(".dist-info/") || folder.ends_with(".egg-info/");
    match file.path.as_str() {
        "setup.cfg" => setup_cfg(file, own),
        "pyproject.toml" => pyproject(file, own?),
        _ if file.path == "PKG-INFO" || (is_in_metadata && name == "METADATA") => Some(metadata(search, file)),
        _ if is_in_metadata && name == "entry_points.txt" => Some(entry_points(search, file)),
        _ if is_in_metadata && METADATA_FILES.contains(&name) => Some(Verdict::built(None, "written by the build")),
        _ => None,
    }
}

fn metadata(search: &Search, file: &File) -> Verdict {
    let mut is_in_headers = true;
    let is_undeclared = |line: &str| {
        is_in_headers &= !line.is_empty();
        line.split_once(':').is_some_and(|(key, value)| {
            is_in_headers && key.trim().eq_ignore_ascii_case("requires-dist") && !search.manifests().declare(value)
        })
    };
    without_undeclared(file, is_undeclared)
}

fn entry_points(search: &Search, file: &File) -> Verdict {
    without_undeclared(file, |line| line.contains('=') && !search.manifests().declare_entry_point(line))
}

/// The file is built if it has no such line. Otherwise its counterpart lacks them.
fn without_undeclared(file: &File, mut is_undeclared: impl FnMut(&str) -> bool) -> Verdict {
    let (mut kept, mut first) = (String::new(), None);
    let text = String::from_utf8_lossy(&tree::with_plain_endings(&file.contents)).into_owned();
    for line in text.split_inclusive(['\r', '\n']) {
        let words = line.trim_end_matches(['\r', '\n']);
        if is_undeclared(words) {
            first.get_or_insert(words);
        } else {
            kept += line;
        }
    }
    match first {
        None => Verdict::built(None, "written by the build"),
        Some(line) => Verdict { original: Some(kept.into()), ..Verdict::new(SourceStatus::Differs, None) }
            .noting(format!("no manifest of the repository declares \"{line:.100}\"")),
    }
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
    for line in String::from_utf8_lossy(text).split(['\r', '\n']) {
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
