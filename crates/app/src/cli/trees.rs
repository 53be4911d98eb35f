//! A project's files as lockfiles see them: on disk, or in a git revision.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
    sync::OnceLock,
};

use shipdiff_lockfile::{Kind, MAX_BYTES, Tree, is_lockfile_path};

use super::{disk, git};

pub struct DiskTree {
    root: PathBuf,
    /// The path of the file that the user has named, if any.
    named: Option<String>,
    listing: OnceLock<Result<Listing, String>>,
}

/// What git tracks or does not ignore.
#[derive(Default)]
pub struct Listing {
    pub paths: Vec<String>,
    /// Those that a sparse checkout leaves out, which is no deletion.
    pub sparse: BTreeSet<String>,
}

impl DiskTree {
    pub fn new(root: PathBuf, named: Option<String>) -> Self {
        Self { root, named, listing: OnceLock::new() }
    }

    /// A pull request can name any file, and a report quotes what it says. So those that hold tokens are not read:
    /// hidden ones, and those that git ignores, unless it ignores the lockfile too.
    fn may_be_secret(&self, path: &str) -> bool {
        let is_ignored = |path: &str| {
            self.listing().is_ok_and(|listing| listing.paths.binary_search_by(|it| it.as_str().cmp(path)).is_err())
                && git::run(&self.root, &["check-ignore", "--quiet", "--", path]).is_ok()
        };
        let is_hidden = path.rsplit('/').next().is_some_and(|name| name.starts_with('.') && !name.ends_with(".txt"));
        !is_lockfile_path(path) && (is_hidden || (is_ignored(path) && !self.named.as_deref().is_some_and(is_ignored)))
    }

    pub fn listing(&self) -> Result<&Listing, &String> {
        self.listing.get_or_init(|| list(&self.root)).as_ref()
    }
}

fn list(root: &Path) -> Result<Listing, String> {
    let mut listing = Listing::default();
    let lines = git::run(root, &["ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard"])?;
    for (tag, path) in lines.split_terminator('\0').filter_map(|line| line.split_once(' ')) {
        if tag == "S" {
            listing.sparse.insert(path.to_owned());
        }
        listing.paths.push(path.to_owned());
    }
    listing.paths.sort();
    Ok(listing)
}

impl Tree for DiskTree {
    fn kind(&self, path: &str) -> Kind {
        let file = self.root.join(path);
        match (file.symlink_metadata(), file.read_link()) {
            (_, Ok(target)) => Kind::Link(target.to_string_lossy().into_owned()),
            (Ok(metadata), _) if metadata.is_dir() => Kind::Folder,
            (Ok(_), _) => Kind::File,
            (Err(_), _) => Kind::Missing,
        }
    }

    fn read(&self, path: &str) -> Result<Vec<u8>, String> {
        let file = self.root.join(path);
        // Reading a pipe would wait for ever.
        if !file.is_file() {
            return Err("the project has no such file".into());
        }
        if self.may_be_secret(path) {
            return Err("it is hidden or git ignores it, so it may hold secrets".into());
        }
        disk::read_at_most(&file, MAX_BYTES as u64).map_err(|error| error.to_string())
    }

    fn id(&self, path: &str) -> Option<String> {
        git::run(&self.root, &["hash-object", "--no-filters", "--", path]).ok().map(|id| id.trim().to_owned())
    }

    fn paths(&self) -> &[String] {
        self.listing().map_or(&[], |listing| &listing.paths)
    }
}

#[derive(Default)]
pub struct GitTree {
    folder: PathBuf,
    revision: String,
    /// By path, the mode and the id.
    entries: HashMap<String, (String, String)>,
    paths: Vec<String>,
}

/// Where the paths of a [`GitTree`] start.
pub enum Start {
    RepositoryRoot,
    Folder,
}

impl GitTree {
    pub fn open(folder: &Path, revision: &str, start: Start) -> Result<Self, String> {
        let Some(id) = git::object(folder, revision, "tree") else {
            // Outside a repository, git's own complaint is the cause.
            git::run(folder, &["rev-parse", "--git-dir"])?;
            return Err(format!("git has no revision {revision}"));
        };
        let mut arguments = vec!["ls-tree", "-r", "-t", "-z", &id];
        if matches!(start, Start::RepositoryRoot) {
            arguments.push("--full-tree");
        }
        let mut tree = Self { folder: folder.into(), revision: revision.into(), ..Self::default() };
        for line in git::run(folder, &arguments)?.split_terminator('\0') {
            let Some((details, path)) = line.split_once('\t') else { continue };
            let [mode, kind, id] = details.split(' ').collect::<Vec<_>>()[..] else { continue };
            if kind == "blob" {
                tree.paths.push(path.to_owned());
            }
            tree.entries.insert(path.to_owned(), (mode.to_owned(), id.to_owned()));
        }
        Ok(tree)
    }
}

impl Tree for GitTree {
    fn kind(&self, path: &str) -> Kind {
        match self.entries.get(path).map(|(mode, _)| mode.as_str()) {
            None => Kind::Missing,
            Some("040000" | "160000") => Kind::Folder,
            Some("120000") => {
                let target = self.read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
                // One whose target cannot be had may lead anywhere.
                Kind::Link(target.unwrap_or_else(|_| "/".into()))
            }
            Some(_) => Kind::File,
        }
    }

    fn read(&self, path: &str) -> Result<Vec<u8>, String> {
        let (_, id) = self.entries.get(path).ok_or_else(|| format!("{} has no file {path}", self.revision))?;
        git::blob(&self.folder, id, MAX_BYTES)
    }

    fn id(&self, path: &str) -> Option<String> {
        self.entries.get(path).map(|(_, id)| id.clone())
    }

    fn paths(&self) -> &[String] {
        &self.paths
    }
}
