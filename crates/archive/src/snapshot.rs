use std::{
    fmt::Write as _,
    hash::BuildHasher,
    sync::{Arc, OnceLock},
};

use bytes::Bytes;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use shipdiff_model::Ecosystem;

use crate::Oddity;

/// The files of one release, sorted by path. The default is the empty package. A clone shares the files.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Snapshot {
    files: Arc<[File]>,
    oddities: Vec<Oddity>,
    #[serde(skip)]
    index: Arc<OnceLock<PathIndex>>,
}

/// The place of each file, by the hash of its path. Resolving imports looks up many paths for each file.
#[derive(Debug)]
struct PathIndex {
    hasher: RandomState,
    places: HashTable<usize>,
}

impl PathIndex {
    fn of(files: &[File]) -> Self {
        let (hasher, mut places) = (RandomState::default(), HashTable::with_capacity(files.len()));
        let hash = |place: &usize| hasher.hash_one(files[*place].path.as_str());
        for place in 0..files.len() {
            places.insert_unique(hash(&place), place, hash);
        }
        Self { hasher, places }
    }
}

impl Snapshot {
    /// Makes a snapshot of files whose paths are all different.
    pub fn new(mut files: Vec<File>, oddities: Vec<Oddity>) -> Self {
        files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Self { files: files.into(), oddities, index: Arc::default() }
    }

    pub fn files(&self) -> &[File] {
        &self.files
    }

    /// The ecosystem whose manifest the files hold.
    pub fn ecosystem(&self) -> Option<Ecosystem> {
        // An sdist may ship a package.json for its front end, so PKG-INFO is asked first.
        let manifests = [
            ("PKG-INFO", Ecosystem::Pypi),
            ("package.json", Ecosystem::Npm),
            ("pyproject.toml", Ecosystem::Pypi),
            ("setup.py", Ecosystem::Pypi),
        ];
        for (path, ecosystem) in manifests {
            if self.file(path).is_some() {
                return Some(ecosystem);
            }
        }
        self.files().iter().any(|file| file.path.ends_with(".dist-info/WHEEL")).then_some(Ecosystem::Pypi)
    }

    pub fn file(&self, path: &str) -> Option<&File> {
        self.position(path).map(|place| &self.files[place])
    }

    /// Where the file at `path` is among [`Self::files`].
    pub fn position(&self, path: &str) -> Option<usize> {
        let PathIndex { hasher, places } = self.index.get_or_init(|| PathIndex::of(&self.files));
        places.find(hasher.hash_one(path), |place| self.files[*place].path == path).copied()
    }

    pub fn oddities(&self) -> &[Oddity] {
        &self.oddities
    }

    /// The bytes in all files together.
    pub fn size(&self) -> u64 {
        self.files.iter().map(|it| it.contents.len() as u64).sum()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct File {
    /// Relative to the package root. Bytes that are not UTF-8 are written `\xNN`.
    pub path: String,
    /// The path's true bytes, where they are not UTF-8.
    pub raw_path: Option<Box<[u8]>>,
    /// Where the installer puts the file, if not simply at `path` in the package's folder.
    pub installed_path: Option<String>,
    pub mode: Mode,
    /// For a link, its target.
    pub contents: Bytes,
}

impl File {
    pub fn new(path: impl Into<Vec<u8>>, mode: Mode, contents: impl Into<Bytes>) -> Self {
        let (path, raw_path) = match String::from_utf8(path.into()) {
            Ok(path) => (path, None),
            Err(error) => (escape_invalid(error.as_bytes()), Some(error.into_bytes().into())),
        };
        Self { path, raw_path, installed_path: None, mode, contents: contents.into() }
    }

    pub fn path_bytes(&self) -> &[u8] {
        self.raw_path.as_deref().unwrap_or(self.path.as_bytes())
    }
}

/// The text of `bytes`, with those that are not UTF-8 written as `\xNN`.
pub fn escape_invalid(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02x}");
        }
    }
    text
}

/// A file's mode, as git writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
pub enum Mode {
    #[serde(rename = "100644")]
    Regular,
    #[serde(rename = "100755")]
    Executable,
    #[serde(rename = "120000")]
    Link,
}

impl Mode {
    /// The mode of a file with these Unix permission bits.
    pub fn of_permissions(bits: u32) -> Self {
        if bits & 0o111 == 0 { Self::Regular } else { Self::Executable }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Regular => "100644",
            Self::Executable => "100755",
            Self::Link => "120000",
        }
    }
}
