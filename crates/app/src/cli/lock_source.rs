//! Reads one side of `lock`, with the files that it includes: from the same git revision, and never from outside the
//! project. A pull request decides what is included.

use std::{
    cell::RefCell,
    io::{Read, Write},
    path::{Component, Path, PathBuf},
    process::{Command, Stdio},
};

use shipdiff_registry::lockfile::{self, Conditions, IncludeError, Lockfile, MAX_BYTES};

use super::{checkout, local};
use crate::error::{Error, Result};

/// Room for the line that git writes before a file.
const MAX_HEADER_BYTES: usize = 200;
/// The most `..` in one path. Each costs a run of git.
const MAX_DETOURS: usize = 32;

/// The two sides of one lockfile. One is missing if the file was added or deleted.
pub(super) struct Pair {
    pub old: Option<LockSource>,
    pub new: Option<LockSource>,
}

impl Pair {
    pub fn path(&self) -> &str {
        self.new.as_ref().or(self.old.as_ref()).map_or("", |source| &source.path)
    }
}

/// A lockfile's bytes, which are read once because a pipe cannot be read again.
pub(super) struct LockSource {
    /// What the user calls it.
    pub name: String,
    /// From the repository's root, or as it was given if it is in none.
    pub path: String,
    place: Place,
    bytes: Vec<u8>,
}

enum Place {
    Disk(PathBuf),
    Git { revision: String, path: String },
}

pub(super) struct Side {
    pub lockfile: Lockfile,
    pub conditions: Conditions,
}

impl Side {
    pub fn empty() -> Result<Self> {
        Ok(Self {
            lockfile: Lockfile::parse_alone(b"").map_err(Error::bad_request)?,
            conditions: Conditions::default(),
        })
    }
}

impl LockSource {
    /// `name` is a path, or `git:REV:PATH`.
    pub fn open(name: &str) -> Result<Self> {
        let Some(object) = name.strip_prefix("git:") else {
            let bytes = local::read_at_most(Path::new(name), MAX_BYTES as u64)?;
            return Ok(Self { name: name.into(), path: from_root(name), place: Place::Disk(name.into()), bytes });
        };
        let parts = object.split_once(':').filter(|_| !object.starts_with('-'));
        let (revision, path) = parts.ok_or_else(|| unreadable(name, "the form is git:REV:PATH"))?;
        Ok(Self {
            name: name.into(),
            path: if is_from_current_folder(path) { from_root(path) } else { path.into() },
            bytes: git_file(revision, path).map_err(|cause| unreadable(name, cause))?,
            place: Place::Git { revision: revision.into(), path: path.into() },
        })
    }

    /// Nobody has named this file, so a link in its place must not lead out of the checkout.
    pub fn in_checkout(root: &Path, path: &str) -> Result<Self> {
        let file = root.join(path);
        let bytes = included_file(&root.join(".git"), &file).map_err(|cause| unreadable(path, cause))?;
        Ok(Self { name: path.into(), path: path.into(), place: Place::Disk(file), bytes })
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    pub fn text(&self) -> Result<String> {
        lockfile::decode(&self.bytes).map_err(|cause| unreadable(&self.name, cause))
    }

    /// The conditions cost a second parse, so they are read only if they are wanted.
    pub fn parse(&self, with_conditions: bool) -> Result<Side> {
        let conditions = RefCell::new(Conditions::default());
        let lockfile = self.read(&|bytes| {
            if with_conditions {
                conditions.borrow_mut().read(bytes);
            }
        })?;
        Ok(Side { lockfile, conditions: conditions.into_inner() })
    }

    /// Whether they have the same text but for line ends, and so have the files that they include.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let is_same_text = self.bytes == other.bytes || matches!((self.text(), other.text()), (Ok(a), Ok(b)) if a == b);
        is_same_text && (!self.path.ends_with(".txt") || self.all_texts() == other.all_texts())
    }

    fn all_texts(&self) -> Vec<Option<String>> {
        let texts = RefCell::new(Vec::new());
        // A file that cannot be parsed is of no concern as long as it stays the same.
        let _ = self.read(&|bytes| texts.borrow_mut().push(lockfile::decode(bytes).ok()));
        texts.into_inner()
    }

    /// `on_read` sees this file and each that it includes.
    fn read(&self, on_read: &impl Fn(&Vec<u8>)) -> Result<Lockfile> {
        on_read(&self.bytes);
        let parsed = match &self.place {
            Place::Disk(path) => {
                Lockfile::parse(&self.bytes, path, &|included| included_file(path, included).inspect(on_read))
            }
            Place::Git { revision, path } => from_git(revision, path, &self.bytes, on_read),
        };
        parsed.map_err(|cause| unreadable(&self.name, cause))
    }
}

fn unreadable(name: &str, cause: impl std::fmt::Display) -> Error {
    Error::bad_request(format!("{name} cannot be read: {cause}"))
}

/// git takes a path from the current folder if it starts with a dot, and from the repository's root otherwise.
fn is_from_current_folder(path: &str) -> bool {
    path.starts_with("./") || path.starts_with("../")
}

fn from_root(path: &str) -> String {
    let below_root = || {
        let file = Path::new(".").join(path);
        let file = file.parent()?.canonicalize().ok()?.join(file.file_name()?);
        let below = file.strip_prefix(checkout::root().ok()?.canonicalize().ok()?).ok()?;
        Some(below.iter().map(|name| name.to_string_lossy()).collect::<Vec<_>>().join("/"))
    };
    below_root().unwrap_or_else(|| path.into())
}

/// The checkout that holds the lockfile, else the current folder if that does, else the lockfile's own folder.
fn project_root(lockfile: &Path) -> std::io::Result<PathBuf> {
    let folder = Path::new(".").join(lockfile).parent().unwrap_or(Path::new(".")).canonicalize()?;
    let checkout = folder.ancestors().find(|ancestor| ancestor.join(".git").exists()).map(Path::to_owned);
    let current = Path::new(".").canonicalize().ok().filter(|current| folder.starts_with(current));
    Ok(checkout.or(current).unwrap_or(folder))
}

fn included_file(lockfile: &Path, included: &Path) -> Result<Vec<u8>, IncludeError> {
    let unreadable = |error: std::io::Error| IncludeError::Unreadable(error.to_string());
    let root = project_root(lockfile).map_err(unreadable)?;
    let path = included.canonicalize().map_err(unreadable)?;
    // A checkout's `.git` may hold a token.
    let is_inside =
        path.strip_prefix(root).is_ok_and(|below| !below.iter().any(|name| name.eq_ignore_ascii_case(".git")));
    if !is_inside {
        return Err(IncludeError::Outside);
    }
    if !path.is_file() {
        return Err(IncludeError::Unreadable("it is not a file".into()));
    }
    local::read_at_most(&path, MAX_BYTES as u64).map_err(|error| IncludeError::Unreadable(error.to_string()))
}

fn from_git(revision: &str, path: &str, bytes: &[u8], on_read: &impl Fn(&Vec<u8>)) -> Result<Lockfile, String> {
    let start = if is_from_current_folder(path) { "./" } else { "" };
    Lockfile::parse(bytes, Path::new(path), &|included| {
        let path = without_detours(included, |folder| is_git_folder(revision, &format!("{start}{folder}")))?;
        if start.is_empty() && path.starts_with("../") {
            return Err(IncludeError::Outside);
        }
        git_file(revision, &format!("{start}{path}")).inspect(on_read)
    })
}

/// `a/../b` as `b`, with the slashes that git wants. That holds only if `a` is a folder, and not a link to one.
fn without_detours(path: &Path, is_folder: impl Fn(&str) -> bool) -> Result<String, IncludeError> {
    if path.components().filter(|component| *component == Component::ParentDir).count() > MAX_DETOURS {
        return Err(IncludeError::Unreadable("its path has too many `..`".into()));
    }
    let mut names = Vec::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if names.last().is_some_and(|name| name != "..") => {
                if !is_folder(&names.join("/")) {
                    return Err(IncludeError::Unreadable("a `..` in its path follows a name that is no folder".into()));
                }
                names.pop();
            }
            other => names.push(other.as_os_str().to_string_lossy()),
        }
    }
    Ok(names.join("/"))
}

/// Follows no links.
fn is_git_folder(revision: &str, path: &str) -> bool {
    let output = Command::new("git").args(["cat-file", "-t", &format!("{revision}:{path}")]).output();
    output.is_ok_and(|output| output.stdout == b"tree\n")
}

/// `cat-file` runs none of the filters that a repository can configure, and follows links only within the revision.
fn git_file(revision: &str, path: &str) -> Result<Vec<u8>, IncludeError> {
    git_blob(Path::new("."), revision, path, &["--follow-symlinks"])
}

pub(super) fn git_blob(folder: &Path, revision: &str, path: &str, flags: &[&str]) -> Result<Vec<u8>, IncludeError> {
    let failed = |error: std::io::Error| IncludeError::Unreadable(format!("git cannot be run: {error}"));
    let mut git = Command::new("git");
    git.current_dir(folder).args(["cat-file", "--batch=%(objecttype)"]).args(flags);
    let mut child = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(failed)?;
    // If git has already given up, what it says below is the better error.
    let _ = child.stdin.take().map(|mut stdin| writeln!(stdin, "{revision}:{path}"));
    let mut reply = Vec::new();
    if let Some(stdout) = child.stdout.take() {
        stdout.take((MAX_BYTES + MAX_HEADER_BYTES) as u64).read_to_end(&mut reply).map_err(failed)?;
    }
    let output = child.wait_with_output().map_err(failed)?;
    match reply.strip_prefix(b"blob\n") {
        Some(bytes) if output.status.success() || bytes.len() > MAX_BYTES => {
            Ok(bytes.strip_suffix(b"\n").unwrap_or(bytes).to_vec())
        }
        None if reply.starts_with(b"symlink ") => Err(IncludeError::Outside),
        None if output.status.success() => {
            Err(IncludeError::Unreadable(format!("git has no revision {revision}, or no file {path} in it")))
        }
        _ => Err(IncludeError::Unreadable(String::from_utf8_lossy(&output.stderr).trim().to_owned())),
    }
}
