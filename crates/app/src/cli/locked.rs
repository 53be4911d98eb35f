//! What the project around the current folder has locked.

use std::path::{Path, PathBuf};

use shipdiff_analysis::graph::is_among_tests;
use shipdiff_base::error::{Error, Result};
use shipdiff_lockfile::{Contents, Input, Lockfile, is_lockfile_path, read_file};
use shipdiff_registry::{PackageId, Wanted};
use shipdiff_syntax::paths::folder_of;

use super::{disk::unreadable, git, named_file::below, trees::DiskTree};

pub struct Locks {
    /// Where the lockfiles' paths start.
    pub root: PathBuf,
    tree: DiskTree,
    paths: Vec<String>,
}

impl Locks {
    /// The lockfiles under the current folder, or else those of the nearest folder above it in its checkout.
    pub fn find() -> Result<Self> {
        let here = Path::new(".").canonicalize().map_err(|error| unreadable(Path::new("."), &error))?;
        let root = git::root().ok().and_then(|root| root.canonicalize().ok()).unwrap_or_else(|| here.clone());
        let (tree, prefix) = (DiskTree::new(root.clone(), None), below(&root, &here.join("_")).unwrap_or_default());
        let prefix = folder_of(&prefix);
        let beside = here.read_dir().into_iter().flatten().flatten().filter_map(|entry| below(&root, &entry.path()));
        let mut all: Vec<_> = tree.listing().map(|listing| listing.paths.clone()).unwrap_or_default();
        all.extend(beside);
        all.retain(|path| is_lockfile_path(path) && root.join(path).is_file());
        all.sort();
        all.dedup();
        // The lockfile of a test's sample project is not the project's.
        let is_own = |path: &&String| path.strip_prefix(prefix).is_some_and(|rest| !is_among_tests(rest));
        let mut paths: Vec<_> = all.iter().filter(is_own).cloned().collect();
        if paths.is_empty() {
            let nearest = all.iter().map(|path| folder_of(path)).filter(|folder| prefix.starts_with(folder)).max();
            paths = all.iter().filter(|path| Some(folder_of(path)) == nearest).cloned().collect();
        }
        if paths.is_empty() {
            return Err(Error::bad_request("no npm or Python lockfile is found here")
                .with_hint("run this in a project's folder"));
        }
        Ok(Self { root, tree, paths })
    }

    fn inputs(&self) -> impl Iterator<Item = Input<'_>> {
        self.paths.iter().map(|path| Input {
            name: path.clone(),
            shown_path: path.clone(),
            path: path.clone(),
            tree: &self.tree,
            bytes: read_file(&self.tree, path).map_err(|cause| cause.to_string()),
        })
    }

    /// Each lockfile's, or why it cannot be read.
    pub fn contents(&self) -> impl Iterator<Item = Result<Contents, String>> {
        self.inputs()
            .map(|input| Contents::read(&input).map_err(|cause| format!("{} cannot be read: {cause}", input.name)))
    }

    /// Puts the project's version in the place of `locked`, and leaves any other as it is.
    pub fn resolve(wanted: Wanted, package: &PackageId) -> Result<Wanted> {
        match wanted {
            Wanted::Version(text) if text == "locked" => Self::find()?.version_of(package).map(Wanted::Version),
            other => Ok(other),
        }
    }

    /// The version that the project itself depends on, or else the only one that it has.
    fn version_of(&self, package: &PackageId) -> Result<String> {
        let direct = self.contents().flatten().flat_map(|contents| contents.direct).map(|direct| direct.locked);
        let mut entries: Vec<_> = direct.filter(|entry| entry.package == *package).collect();
        if entries.is_empty() {
            let all =
                self.inputs().filter_map(|input| Lockfile::read(&input).ok()).flat_map(|lockfile| lockfile.entries);
            entries = all.filter(|entry| entry.package == *package).collect();
        }
        let mut versions: Vec<_> = entries.iter().map(|entry| entry.version.as_str()).collect();
        versions.sort_unstable();
        versions.dedup();
        match versions[..] {
            [only] => Ok(only.to_owned()),
            [] => Err(Error::bad_request(format!("{} is not in {}", package.name, self.paths.join(", ")))),
            _ => Err(Error::bad_request(format!("{} is locked at {}", package.name, versions.join(" and ")))
                .with_hint("name the version")),
        }
    }
}
