//! A lockfile or a policy that the user names, by a path or as `git:REV:PATH`, and the project that it is in.

use std::path::{Path, PathBuf};

use shipdiff_base::error::{Error, Result};
use shipdiff_lockfile::{Input, MAX_BYTES, Tree, read_file};

use super::{
    disk, git,
    trees::{DiskTree, GitTree, Start},
};

/// Its bytes are read once, because a pipe cannot be read again.
pub struct NamedFile {
    name: String,
    /// From the repository's root, or as it was given if it is in none.
    shown_path: String,
    /// Its place in `tree`.
    path: String,
    pub tree: Box<dyn Tree>,
    pub bytes: Vec<u8>,
}

impl NamedFile {
    pub fn open(name: &str) -> Result<Self> {
        match name.strip_prefix("git:") {
            Some(object) => Self::in_git(name, object)
                .map_err(|cause| Error::bad_request(format!("{name} cannot be read: {cause}"))),
            None => Self::on_disk(name),
        }
    }

    fn on_disk(name: &str) -> Result<Self> {
        let file = Path::new(".").join(name);
        let bytes = disk::read_at_most(Path::new(name), MAX_BYTES as u64)?;
        let folder = file.parent().unwrap_or(Path::new(".")).canonicalize();
        let folder = folder.map_err(|error| disk::unreadable(Path::new(name), &error))?;
        let file = folder.join(file.file_name().unwrap_or_default());
        let root = project_root(&folder);
        let in_repository = git::root().ok().and_then(|root| below(&root.canonicalize().ok()?, &file));
        let path = below(&root, &file).unwrap_or_default();
        Ok(Self {
            name: name.into(),
            shown_path: in_repository.unwrap_or_else(|| name.into()),
            tree: Box::new(DiskTree::new(root, Some(path.clone()))),
            path,
            bytes,
        })
    }

    fn in_git(name: &str, object: &str) -> Result<Self, String> {
        let (revision, path) = split_revision(object)?;
        let here = Path::new(".");
        let tree = GitTree::open(here, revision, Start::RepositoryRoot)?;
        // git takes a path from the current folder if it starts with a dot, and from the repository's root otherwise.
        let mut folder = PathBuf::new();
        let mut rest = path;
        if path.starts_with("./") || path.starts_with("../") {
            folder.push(git::run(here, &["rev-parse", "--show-prefix"])?.trim_end_matches(['\r', '\n']));
            rest = rest.trim_start_matches("./");
            while let Some(below) = rest.strip_prefix("../").filter(|_| folder.pop()) {
                rest = below;
            }
        }
        let path = slashed(&folder.join(rest));
        let bytes = read_file(&tree, &path).map_err(|cause| cause.to_string())?;
        Ok(Self::in_tree(name, path, Box::new(tree), bytes))
    }

    /// For a file that was read at `path` in `tree`.
    pub fn in_tree(name: &str, path: String, tree: Box<dyn Tree>, bytes: Vec<u8>) -> Self {
        Self { name: name.into(), shown_path: path.clone(), path, tree, bytes }
    }

    pub fn input(&self) -> Input<'_> {
        Input {
            name: self.name.clone(),
            shown_path: self.shown_path.clone(),
            path: self.path.clone(),
            tree: &*self.tree,
            bytes: Ok(self.bytes.clone()),
        }
    }
}

/// The revision and the path in what follows `git:`.
pub fn split_revision(object: &str) -> Result<(&str, &str), String> {
    object.split_once(':').filter(|(revision, _)| !revision.is_empty()).ok_or_else(|| "the form is git:REV:PATH".into())
}

/// The checkout that holds a folder, else the current folder if that does, else the folder itself.
fn project_root(folder: &Path) -> PathBuf {
    let checkout = folder.ancestors().find(|ancestor| ancestor.join(".git").exists()).map(Path::to_owned);
    let current = Path::new(".").canonicalize().ok().filter(|current| folder.starts_with(current));
    checkout.or(current).unwrap_or_else(|| folder.to_owned())
}

pub fn below(root: &Path, file: &Path) -> Option<String> {
    file.strip_prefix(root).ok().map(slashed)
}

fn slashed(path: &Path) -> String {
    path.iter().map(|name| name.to_string_lossy()).collect::<Vec<_>>().join("/")
}
