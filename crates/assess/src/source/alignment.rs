//! Pairs a release's files with its repository's.

use std::sync::OnceLock;

use rayon::prelude::*;
use shipdiff_analysis::graph::is_among_tests;
use shipdiff_archive::{Ecosystem, File, Snapshot};
use shipdiff_syntax::{language::Language, paths::file_name};

use super::{
    builds,
    layout::Layout,
    maps, packing, python,
    search::Search,
    shadows,
    tree::Tree,
    verdict::{Excuse, Shipped, SourceFile, SourceStatus, Verdict},
};

pub struct Alignment {
    /// The package's folder in the repository. It is empty for the root, and else ends with a slash.
    pub folder: String,
    /// One for each shipped file, in their order.
    pub files: Vec<SourceFile>,
    pub counterpart: Snapshot,
    /// These go with `files`.
    pub(crate) excuses: Vec<Option<Excuse>>,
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
