//! Finds a repository's files by path, by name and by contents.

use std::{borrow::Cow, hash::BuildHasher};

use foldhash::{HashMap, HashSet, fast::FixedState};
use rayon::prelude::*;
use shipdiff_archive::{File, Mode, Snapshot};
use shipdiff_diff::is_binary;
use shipdiff_syntax::paths::{file_name, folder_of, resolve};

const MAX_LINKS: usize = 8;
/// How many files with one name, or one text, are looked at.
const MAX_CANDIDATES: usize = 256;

pub(super) struct Tree<'a> {
    pub snapshot: &'a Snapshot,
    by_text: HashMap<u64, Vec<&'a File>>,
    /// By the name up to its first dot, and by that with the folder above it.
    by_stem: HashMap<&'a str, Vec<&'a File>>,
    /// Each ends with a slash.
    submodules: HashSet<String>,
}

impl<'a> Tree<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let files: Vec<_> = snapshot.files().iter().filter(|file| file.mode != Mode::Link).collect();
        let hashes: Vec<_> = files.par_iter().map(|file| hash(file)).collect();
        let (mut by_text, mut by_stem) = (HashMap::<_, Vec<_>>::default(), HashMap::<_, Vec<_>>::default());
        for (file, hash) in files.into_iter().zip(hashes) {
            by_text.entry(hash).or_default().push(file);
            for key in stem_keys(&file.path) {
                by_stem.entry(key).or_default().push(file);
            }
            // Some builds turn `a/index.ts` into `a.js`.
            if let Some(folder) = folder_of(&file.path).strip_suffix('/').filter(|_| stem(&file.path) == "index") {
                by_stem.entry(stem(folder)).or_default().push(file);
            }
        }
        let modules =
            snapshot.file(".gitmodules").map(|file| String::from_utf8_lossy(&file.contents)).unwrap_or_default();
        let settings = modules.lines().filter_map(|line| line.split_once('='));
        let submodules =
            settings.filter(|(key, _)| key.trim() == "path").map(|(_, path)| format!("{}/", path.trim())).collect();
        Self { snapshot, by_text, by_stem, submodules }
    }

    /// Follows links, as packing does.
    pub fn file(&self, path: &str) -> Option<&'a File> {
        let mut file = self.snapshot.file(path)?;
        for _ in 0..MAX_LINKS {
            if file.mode != Mode::Link {
                return Some(file);
            }
            file = self.snapshot.file(&resolve(&file.path, str::from_utf8(&file.contents).ok()?)?)?;
        }
        None
    }

    /// The files below a folder, which is empty or ends with a slash.
    pub fn below(&self, folder: &str) -> &'a [File] {
        let files = self.snapshot.files();
        let rest = &files[files.partition_point(|file| file.path.as_str() < folder)..];
        &rest[..rest.partition_point(|file| file.path.starts_with(folder))]
    }

    /// The files that have this one's text, but for line endings.
    pub fn copies_of(&self, shipped: &File) -> impl Iterator<Item = &'a File> {
        let candidates = self.by_text.get(&hash(shipped)).into_iter().flatten().take(MAX_CANDIDATES);
        candidates.copied().filter(|file| plain_text(file) == plain_text(shipped))
    }

    /// The files whose name starts as this path's does, those in a folder of the same name first.
    pub fn namesakes(&self, path: &str) -> impl Iterator<Item = &'a File> {
        let lists = stem_keys(path).filter_map(|key| self.by_stem.get(key));
        lists.flat_map(|files| files.iter().take(MAX_CANDIDATES)).copied()
    }

    pub fn is_in_submodule(&self, path: &str) -> bool {
        path.match_indices('/').any(|(at, _)| self.submodules.contains(&path[..=at]))
    }
}

fn hash(file: &File) -> u64 {
    FixedState::default().hash_one(plain_text(file))
}

/// `index` for `lib/index.d.ts`.
pub(super) fn stem(path: &str) -> &str {
    let name = file_name(path);
    name.split('.').next().filter(|stem| !stem.is_empty()).unwrap_or(name)
}

/// `b/index` and `index` for `a/b/index.js`.
fn stem_keys(path: &str) -> impl Iterator<Item = &str> {
    let folder = folder_of(path);
    let parent = folder.strip_suffix('/').map(|folder| folder_of(folder).len());
    parent.map(|start| &path[start..folder.len() + stem(path).len()]).into_iter().chain([stem(path)])
}

/// A text with LF for CRLF and no byte order mark. A binary stays as it is.
pub fn plain_text(file: &File) -> Cow<'_, [u8]> {
    if is_binary(&file.path, &file.contents) { file.contents[..].into() } else { with_plain_endings(&file.contents) }
}

pub fn with_plain_endings(text: &[u8]) -> Cow<'_, [u8]> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let (mut plain, mut start) = (Vec::new(), 0);
    for at in memchr::memmem::find_iter(text, b"\r\n") {
        plain.extend_from_slice(&text[start..at]);
        start = at + 1;
    }
    if start == 0 {
        return text.into();
    }
    plain.extend_from_slice(&text[start..]);
    plain.into()
}
