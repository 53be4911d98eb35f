//! Tells the project's own folders, which need no review, from archives and from folders elsewhere.
//!
//! Installers differ in how they cut and decode a path, so it is the project's only if it is in every reading.

use percent_encoding::percent_decode_str;
use shipdiff_model::Ecosystem;

use crate::tree::{Kind, Project, join, names, resolve};

const PROTOCOLS: [&str; 5] = ["file:", "workspace:", "link:", "portal:", "root:"];

/// The path in an npm spec that names something on disk.
pub fn path_of(spec: &str) -> Option<&str> {
    PROTOCOLS.iter().find_map(|protocol| spec.strip_prefix(protocol))
}

/// A path that starts from a workspace, as one that starts from the lockfile's folder.
pub fn from_workspace(workspace: &str, path: &str) -> String {
    let mut folder: Vec<_> = names(workspace).collect();
    let mut rest = path;
    while folder.last().is_some_and(|name| *name != "..")
        && let Some(below) = rest.strip_prefix("../").or((rest == "..").then_some(""))
    {
        folder.pop();
        rest = below;
    }
    join(&folder.join("/"), rest)
}

/// What a path may be to a project.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Foreign,
    /// It is not there, but would be below the lockfile's folder.
    Below,
    OwnFolder,
}

impl Project<'_> {
    /// The least that holds for every reading of a path from the lockfile's folder.
    pub fn place_of(&self, path: &str) -> Place {
        let decoded = percent_decode_str(path).decode_utf8_lossy();
        let readings = [path, &decoded].map(|text| [text, before(text, '#'), before(text, '?')]);
        let places = readings.as_flattened().iter().map(|reading| self.place_of_reading(reading.trim()));
        places.min().unwrap_or(Place::Foreign)
    }

    fn place_of_reading(&self, path: &str) -> Place {
        let Ok(resolved) = resolve(self.tree, &join(self.folder, path)) else { return Place::Foreign };
        // What is installed there is another package's code, whoever links to it.
        let is_installed = names(&resolved).chain(names(path)).any(|name| name.eq_ignore_ascii_case("node_modules"));
        if is_installed || names_archive(path) {
            return Place::Foreign;
        }
        if resolved.is_empty() {
            return Place::OwnFolder;
        }
        match self.tree.kind(&resolved) {
            Kind::Folder => Place::OwnFolder,
            Kind::Missing if names(path).all(|name| name != "..") => Place::Below,
            _ => Place::Foreign,
        }
    }
}

fn before(text: &str, mark: char) -> &str {
    text.split(mark).next().unwrap_or_default()
}

pub fn names_archive(path: &str) -> bool {
    let name = names(path).last().unwrap_or_default().trim().to_ascii_lowercase();
    // npm's pattern takes any character for the second dot of `.tar.gz`.
    let is_tarball = name.strip_suffix("gz").is_some_and(|rest| {
        let mut characters = rest.chars();
        characters.next_back();
        characters.as_str().ends_with(".tar")
    });
    is_tarball || Ecosystem::of_archive_name(&name).is_some()
}
