//! The lockfiles of a git checkout, and those of the revision that it is compared with.
//!
//! git only lists the files. They are compared here, since `git diff` would run the checkout's filters, and would not
//! see a rename that is not staged.

use std::collections::BTreeSet;

use shipdiff_base::error::{Error, Result};
use shipdiff_domain::policy::Policy;
use shipdiff_lockfile::{Input, Kind, Tree, Update, is_lockfile_path, read_file};
use shipdiff_model::platform::Machines;

use super::{
    git,
    trees::{DiskTree, GitTree, Start},
};

pub struct Checkout {
    pub base: GitTree,
    files: DiskTree,
    old_paths: BTreeSet<String>,
    new_paths: BTreeSet<String>,
}

impl Checkout {
    /// Without a `base`, it is `HEAD`, or nothing before the first commit.
    pub fn open(base: Option<&str>, policy: &Policy) -> Result<Self> {
        let root = git::root().map_err(|cause| {
            Error::bad_request(format!("no lockfiles are named, and no git repository is found here: {cause}"))
                .with_hint("name the old and the new lockfile, or run this in a checkout")
        })?;
        let unlisted = |cause: &String| Error::bad_request(format!("the repository's files cannot be listed: {cause}"));
        let commit = match base {
            Some(base) => Some(git::merge_base(&root, base)?),
            None => git::object(&root, "HEAD", "commit"),
        };
        let base = commit.map(|commit| GitTree::open(&root, &commit, Start::RepositoryRoot)).transpose();
        let (base, files) = (base.map_err(|cause| unlisted(&cause))?.unwrap_or_default(), DiskTree::new(root, None));
        let listing = files.listing().map_err(unlisted)?;

        let is_meant = |path: &&String| is_lockfile_path(path) && !policy.ignores(path);
        let mut old_paths: BTreeSet<_> = base.paths().iter().filter(is_meant).cloned().collect();
        // One that git no longer tracks, and ignores, is still what an installer reads.
        let mut new_paths: BTreeSet<_> = listing.paths.iter().filter(is_meant).chain(&old_paths).cloned().collect();
        if let Some(path) = new_paths.iter().find(|path| path.contains(char::REPLACEMENT_CHARACTER)) {
            return Err(Error::bad_request(format!("the path {path:?} is not UTF-8"))
                .with_hint("rename it, or list it under `ignore` in the policy"));
        }
        new_paths.retain(|path| !matches!(files.kind(path), Kind::Missing | Kind::Folder));
        old_paths.retain(|path| new_paths.contains(path) || !listing.sparse.contains(path));
        Ok(Self { base, files, old_paths, new_paths })
    }

    pub fn update(&self, machines: &Machines) -> Update {
        let (old, new) = (inputs(&self.base, &self.old_paths), inputs(&self.files, &self.new_paths));
        let mut update = Update::of_repository(&old, &new, machines);
        for deleted in inputs(&self.files, &(&self.old_paths - &self.new_paths)) {
            update.check_deleted(&deleted, &new);
        }
        update
    }

    /// Gives all that its lockfiles hold, as additions.
    pub fn contents(&self) -> Result<Update> {
        let listing = self.files.listing().ok();
        let mut sparse = listing.iter().flat_map(|listing| &listing.sparse);
        if let Some(path) = sparse.find(|path| is_lockfile_path(path) && !self.new_paths.contains(*path)) {
            return Err(Error::bad_request(format!("this sparse checkout leaves out {path}")));
        }
        Ok(Update::of_repository(&[], &inputs(&self.files, &self.new_paths), &Machines::default()))
    }
}

/// Nobody has named these files, so a link in the place of one must not lead out of the checkout.
fn inputs<'a>(tree: &'a dyn Tree, paths: &BTreeSet<String>) -> Vec<Input<'a>> {
    let input = |path: &String| Input {
        name: path.clone(),
        shown_path: path.clone(),
        path: path.clone(),
        tree,
        bytes: read_file(tree, path).map_err(|cause| cause.to_string()),
    };
    paths.iter().map(input).collect()
}
