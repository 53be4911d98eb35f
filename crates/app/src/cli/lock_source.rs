//! Reads one side of `lock`, with the files that it includes: from the same git revision, and never from outside the
//! project. A pull request decides what is included.

use std::{
    cell::RefCell,
    io::{Read, Write},
    path::{Component, Path, PathBuf},
    process::{Command, Stdio},
};

use shipdiff_registry::lockfile::{Conditions, IncludeError, Lockfile, MAX_BYTES};

use super::local;
use crate::error::{Error, Result};

/// Room for the line that git writes before a file.
const MAX_HEADER_BYTES: usize = 200;
/// The most `..` in one path. Each costs a run of git.
const MAX_DETOURS: usize = 32;

pub(super) struct Side {
    pub lockfile: Lockfile,
    pub conditions: Conditions,
}

/// The conditions cost a second parse, so they are read only if they are wanted.
pub(super) fn read(side: &str, with_conditions: bool) -> Result<Side> {
    let conditions = RefCell::new(Conditions::default());
    let on_read = |bytes: &Vec<u8>| {
        if with_conditions {
            conditions.borrow_mut().read(bytes);
        }
    };
    let parsed = match side.strip_prefix("git:") {
        Some(object) => from_git(object, &on_read),
        None => {
            let path = Path::new(side);
            let bytes = local::read_at_most(path, MAX_BYTES as u64)?;
            on_read(&bytes);
            Lockfile::parse(&bytes, path, &|included| included_file(path, included).inspect(on_read))
        }
    };
    let lockfile = parsed.map_err(|cause| Error::bad_request(format!("{side} cannot be read: {cause}")))?;
    Ok(Side { lockfile, conditions: conditions.into_inner() })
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

fn from_git(object: &str, on_read: &impl Fn(&Vec<u8>)) -> Result<Lockfile, String> {
    let (revision, path) =
        object.split_once(':').filter(|_| !object.starts_with('-')).ok_or("the form is git:REV:PATH")?;
    let bytes = git_file(revision, path).inspect(on_read).map_err(|error| error.to_string())?;
    // git takes a path from the current folder if it starts with a dot, and from the repository's root otherwise.
    let start = if path.starts_with("./") || path.starts_with("../") { "./" } else { "" };
    Lockfile::parse(&bytes, Path::new(path), &|included| {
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
