//! Compares a release with its repository.
//!
//! An [`Alignment`] gives each shipped file a status, and makes the release's *counterpart*: the package as it would be
//! had it been packed from the repository. The counterpart against the release is then an ordinary comparison.
//!
//! ```text
//! repository                 counterpart        release
//! packages/a/lib/x.js   ──►  lib/x.js           lib/x.js      same, or differs
//! packages/a/src/y.ts        dist/y.js    ◄──   dist/y.js     built: copied, so it is not in the diff
//!                                               lib/z.js      absent: shown as added
//! ```

pub(crate) mod addition;
mod builds;
mod layout;
mod manifests;
mod maps;
mod packing;
mod python;
pub(crate) mod shadows;
pub(crate) mod spelling;
mod tree;

use std::sync::OnceLock;

use bytes::Bytes;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use shipdiff_archive::{Ecosystem, File, Snapshot};
use utoipa::ToSchema;

use self::{layout::Layout, manifests::Manifests, tree::Tree};
pub use crate::findings::source::assess;
use crate::{facts::is_among_tests, syntax::Language};

/// The release whose files are looked for.
#[derive(Clone, Copy)]
pub struct Shipped<'a> {
    pub ecosystem: Ecosystem,
    pub name: &'a str,
    pub version: &'a str,
    pub files: &'a Snapshot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum SourceStatus {
    /// The repository has it, but for what packing changes.
    Same,
    /// The repository has another text for it, or for a source within its map.
    Differs,
    /// The repository has what it seems to be built from. That it follows from this is not shown.
    Built,
    Absent,
}

crate::findings::display_as_serialized!(SourceStatus);

/// A shipped file, and what the repository has for it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SourceFile {
    pub path: String,
    pub status: SourceStatus,
    /// From the repository's root: the file itself, or one that it seems to be built from.
    pub source_path: Option<String>,
    /// What was allowed for, or why it has its status.
    pub note: Option<String>,
}

pub struct Alignment {
    /// The package's folder in the repository. It is empty for the root, and else ends with a slash.
    pub folder: String,
    /// One for each shipped file, in their order.
    pub files: Vec<SourceFile>,
    pub counterpart: Snapshot,
    /// These go with `files`.
    pub(crate) excuses: Vec<Option<Excuse>>,
}

/// Why an ordinary release may have a file that is not as in its repository.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Excuse {
    /// The build writes the version into it. It is shown, and is a finding only if it has an effect.
    VersionFile,
    /// It belongs to a submodule or a bundled dependency, whose own repository was not looked at.
    Foreign,
    /// It lies among built files, and may be a build of something that the repository has.
    AmongBuilds,
}

/// What is known so far of one shipped file.
struct Verdict {
    status: SourceStatus,
    source_path: Option<String>,
    note: Option<String>,
    /// What the counterpart has, if that is not the shipped file itself.
    original: Option<Bytes>,
    excuse: Option<Excuse>,
}

impl Verdict {
    fn new(status: SourceStatus, source: Option<&File>) -> Self {
        Self { status, source_path: source.map(|file| file.path.clone()), note: None, original: None, excuse: None }
    }

    fn differs(source: &File, original: Bytes) -> Self {
        Self { original: Some(original), ..Self::new(SourceStatus::Differs, Some(source)) }
    }

    fn built(source: Option<&File>, note: impl Into<String>) -> Self {
        Self::new(SourceStatus::Built, source).noting(note)
    }

    fn noting(self, note: impl Into<String>) -> Self {
        Self { note: Some(note.into()), ..self }
    }
}

/// What the search for each file shares.
struct Search<'a> {
    release: Shipped<'a>,
    tree: Tree<'a>,
    layout: Layout<'a>,
    manifests: OnceLock<Manifests>,
}

impl Alignment {
    pub fn new(release: Shipped, repository: &Snapshot) -> Self {
        let tree = Tree::new(repository);
        let search = Search { release, layout: Layout::new(release, &tree), tree, manifests: OnceLock::new() };
        let shipped = release.files.files();
        let mut verdicts: Vec<_> = shipped.par_iter().map(|file| search.find_itself(file)).collect();
        maps::explain(&search, &mut verdicts);
        builds::explain(&search, &mut verdicts);
        shadows::expose(&search, &mut verdicts);

        let (mut files, mut originals, mut excuses) = (Vec::new(), Vec::new(), Vec::new());
        for (file, Verdict { status, source_path, note, original, excuse }) in shipped.iter().zip(verdicts) {
            let is_new = status == SourceStatus::Absent || (excuse == Some(Excuse::VersionFile) && original.is_none());
            if !is_new {
                originals.push(File { contents: original.unwrap_or_else(|| file.contents.clone()), ..file.clone() });
            }
            files.push(SourceFile { path: file.path.clone(), status, source_path, note });
            excuses.push(excuse);
        }
        let counterpart = Snapshot::new(originals, Vec::new());
        Self { folder: search.layout.folder.to_owned(), files, counterpart, excuses }
    }

    pub fn file(&self, path: &str) -> Option<&SourceFile> {
        self.index_of(path).map(|index| &self.files[index])
    }

    pub(crate) fn index_of(&self, path: &str) -> Option<usize> {
        self.files.binary_search_by(|file| file.path.as_str().cmp(path)).ok()
    }
}

impl Search<'_> {
    fn manifests(&self) -> &Manifests {
        self.manifests.get_or_init(|| Manifests::new(self.tree.snapshot))
    }

    /// Looks for the file itself, and not yet for what it could be built from.
    fn find_itself(&self, file: &File) -> Verdict {
        let own = self.tree.file(&self.layout.source_path(&file.path));
        let verdict = match (self.release.ecosystem, own) {
            (Ecosystem::Pypi, _) if let Some(verdict) = python::packaging_file(self, file, own) => return verdict,
            (Ecosystem::Npm, Some(own)) if file.path == "package.json" => return packing::manifest(self, file, own),
            (_, Some(own)) => packing::compare(self.release, file, own),
            (_, None) => Verdict::new(SourceStatus::Absent, None),
        };
        if verdict.status == SourceStatus::Same {
            return verdict;
        }
        // Packing copies a licence from the root, or publishes from a folder of its own. But a file that has its own
        // place in the repository must not pass as some other file's copy.
        let is_allowed = |copy: &&File| match own {
            Some(_) => builds::is_staged_copy(&file.path, &copy.path, self),
            None if acts_by_its_place(&file.path) => false,
            None if file.contents.is_empty() || Language::of(&file.path) == Language::Prose => true,
            None => {
                file_name(&copy.path) == file_name(&file.path)
                    && (is_among_tests(&file.path) || !is_among_tests(&copy.path))
            }
        };
        match self.tree.copies_of(file).find(is_allowed) {
            Some(copy) => Verdict::new(SourceStatus::Same, Some(copy)),
            None => verdict,
        }
    }
}

/// Whether an installer or an interpreter acts on a file although nothing names it. A copy of an example or a template
/// would then do what it never did in the repository.
fn acts_by_its_place(path: &str) -> bool {
    matches!(path, "binding.gyp" | "npm-shrinkwrap.json" | "setup.py")
        || matches!(file_name(path), "sitecustomize.py" | "usercustomize.py")
        || path.ends_with(".pth")
}

/// The last segment of a path.
fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// All of a path before its last segment, with the slash.
fn folder_of(path: &str) -> &str {
    &path[..path.len() - file_name(path).len()]
}
