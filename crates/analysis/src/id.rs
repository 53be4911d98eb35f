//! How the files of a release are referred to.

use std::{
    hash::{BuildHasher, Hash, Hasher},
    sync::Arc,
};

use aws_lc_rs::digest::{SHA256, digest};
use foldhash::fast::FixedState;
use serde::{Deserialize, Serialize};
use shipdiff_archive::Mode;
use shipdiff_syntax::{
    flow::{FunctionId, TOP},
    module::Loader,
};

/// A file of one release, as one loader reads it. What runs a file decides its language, so a file can be several modules.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ModuleId {
    /// Its place in the snapshot.
    pub(crate) file: u32,
    pub loader: Loader,
    path_hash: u32,
}

impl ModuleId {
    pub(crate) fn new(file: usize, path: &str, loader: Loader) -> Self {
        Self { file: file as u32, loader, path_hash: FixedState::default().hash_one(path) as u32 }
    }

    pub fn is_python(self) -> bool {
        self.loader == Loader::Python
    }
}

/// The holes in a text are made from hashes, and must be the same in every release that has the file.
impl Hash for ModuleId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.path_hash, self.loader).hash(state);
    }
}

/// A function of a module.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    pub module: ModuleId,
    pub function: FunctionId,
}

/// Stands for a function that runs the top level and the blocks that are only for a program.
pub(crate) const PROGRAM: FunctionId = FunctionId::MAX;

/// Stands for a function that some call makes, and hands back without running it.
pub(crate) const LATER: FunctionId = FunctionId::MAX - 1;

impl Target {
    /// What runs when the module is loaded.
    pub fn top(module: ModuleId) -> Self {
        Self { module, function: TOP }
    }

    /// What runs when the module is started.
    pub fn program(module: ModuleId) -> Self {
        Self { module, function: PROGRAM }
    }
}

/// The SHA-256 of some bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ContentId([u8; 32]);

impl ContentId {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        let mut id = [0; 32];
        id.copy_from_slice(digest(&SHA256, bytes).as_ref());
        Self(id)
    }
}

/// All that the analysis can see of one file.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileKey {
    pub path: Arc<str>,
    pub mode: Mode,
    pub contents: ContentId,
}
