//! Reads the lockfiles that an agent names.
//!
//! Any text passes for a requirements file, whose unknown lines a report quotes. An agent that a package has talked round
//! could read `.env` that way. So a file must be in the project, and be a lockfile by its name or by all of its contents.

use std::path::Path;

use shipdiff_base::error::{Error, Result};
use shipdiff_lockfile::{Input, Kind, Lockfile, ReadError, Source, Tree, is_lockfile_path, read_file};

use crate::cli::{
    named_file::{NamedFile, below, split_revision},
    trees::{DiskTree, GitTree, Start},
};

/// What a lockfile is checked against. No report quotes them as it does a requirements file.
const MANIFESTS: [&str; 4] = ["package.json", "pnpm-workspace.yaml", "pyproject.toml", "Pipfile"];

/// One side of an update.
pub enum Side {
    Text { name: String, text: String },
    File(NamedFile),
}

impl Side {
    pub fn from_text(side: &str, text: &str) -> Result<Self> {
        // A path would pass for a requirements file of one line, and the same path twice for an update that changes nothing.
        if !text.trim().is_empty() && !text.trim().contains(['\n', '=', '{', '#', ' ']) {
            return Err(Error::bad_request(format!("`{side}` is a lockfile's text; give a path as `{side}_path`")));
        }
        Ok(Self::Text { name: format!("the {side} lockfile"), text: text.to_owned() })
    }

    /// `name` is a path from `root`, or `git:REV:PATH`.
    pub fn from_path(root: &Path, name: &str) -> Result<Self> {
        let refused = |cause: String| Error::bad_request(format!("{name} cannot be read: {cause}"));
        let (files, path): (Box<dyn Tree>, _) = match name.strip_prefix("git:") {
            None => {
                let path = below(root, Path::new(name)).unwrap_or_else(|| name.into());
                (Box::new(DiskTree::new(root.into(), Some(path.clone()))), path)
            }
            Some(object) => {
                let (revision, path) = split_revision(object).map_err(refused)?;
                (Box::new(GitTree::open(root, revision, Start::Folder).map_err(refused)?), path.to_owned())
            }
        };
        let mut tree = Guarded { files, reads_manifests: false };
        let bytes = read_file(&tree, &path).map_err(|cause| match cause {
            // One answer for all, so that it does not tell which files exist elsewhere.
            ReadError::Outside => refused("the project has no such file".into()),
            ReadError::Unreadable(cause) => refused(cause),
        })?;
        tree.reads_manifests = true;
        Ok(Self::File(NamedFile::in_tree(name, path.trim_start_matches("./").into(), Box::new(tree), bytes)))
    }

    pub fn input(&self) -> Input<'_> {
        match self {
            Self::Text { name, text } => Input::alone(name, text.as_bytes()),
            Self::File(file) => file.input(),
        }
    }
}

/// The project's files, as far as an agent may have them read. The name that counts is the one that links lead to.
struct Guarded {
    files: Box<dyn Tree>,
    /// With patches.
    reads_manifests: bool,
}

impl Tree for Guarded {
    fn kind(&self, path: &str) -> Kind {
        self.files.kind(path)
    }

    fn read(&self, path: &str) -> Result<Vec<u8>, String> {
        let bytes = self.files.read(path)?;
        let name = path.rsplit('/').next().unwrap_or(path);
        let has_name = is_lockfile_path(path)
            || path.strip_suffix(".in").is_some_and(|stem| is_lockfile_path(&format!("{stem}.txt")));
        let is_manifest = self.reads_manifests && (MANIFESTS.contains(&name) || name.ends_with(".patch"));
        if has_name || is_manifest || bytes.is_empty() || is_plainly_a_lockfile(&bytes) {
            return Ok(bytes);
        }
        Err("neither its name nor its contents are those of a lockfile".into())
    }

    fn paths(&self) -> &[String] {
        self.files.paths()
    }
}

/// Whether it pins releases, and has no line that a report would quote.
fn is_plainly_a_lockfile(bytes: &[u8]) -> bool {
    let entries = Lockfile::read(&Input::alone("", bytes)).unwrap_or_default().entries;
    entries.iter().any(|entry| matches!(entry.source, Source::Registry(_)))
        && !entries.iter().any(|entry| matches!(entry.source, Source::Unreviewable(_) | Source::Index(_)))
}
