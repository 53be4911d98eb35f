//! Reads the lockfiles that an agent names.
//!
//! Any text passes for a requirements file, whose unknown lines a report quotes. An agent that a package has talked round
//! could read `.env` that way. So a file must be in the project, and be a lockfile by its name or by all of its contents.

use std::{cell::RefCell, path::Path};

use shipdiff_registry::lockfile::{self, Conditions, IncludeError, Lockfile, MAX_BYTES, Source};

use crate::{
    cli::{
        local::read_at_most,
        lock_source::{Side, git_blob},
    },
    error::{Error, Result},
};

const NAMES: [&str; 11] = [
    "package-lock.json",
    "npm-shrinkwrap.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "bun.lock",
    "deno.lock",
    "uv.lock",
    "poetry.lock",
    "pdm.lock",
    "Pipfile.lock",
    "pylock.toml",
];

pub fn from_text(side: &str, text: &str) -> Result<Side> {
    // A path would pass for a requirements file of one line, and the same path twice for an update that changes nothing.
    if !text.trim().is_empty() && !text.trim().contains(['\n', '=', '{', '#', ' ']) {
        return Err(Error::bad_request(format!("`{side}` is a lockfile's text; give a path as `{side}_path`")));
    }
    let lockfile = Lockfile::parse_alone(text.as_bytes())
        .map_err(|cause| Error::bad_request(format!("the {side} lockfile cannot be read: {cause}")))?;
    let mut conditions = Conditions::default();
    conditions.read(text.as_bytes());
    Ok(Side { lockfile, conditions })
}

/// `name` is a path from `root`, or `git:REV:PATH`.
pub fn from_path(root: &Path, name: &str) -> Result<Side> {
    let refused = |cause: String| Error::bad_request(format!("{name} cannot be read: {cause}"));
    let (revision, path) = match name.strip_prefix("git:").map(|object| object.split_once(':')) {
        None => (None, name),
        Some(Some((revision, path))) if !revision.is_empty() => (Some(revision), path),
        Some(_) => return Err(refused("the form is git:REV:PATH".into())),
    };
    let conditions = RefCell::new(Conditions::default());
    let read = |path: &Path| {
        let bytes = revision.map_or_else(|| on_disk(root, path), |revision| in_git(root, revision, path))?;
        conditions.borrow_mut().read(&bytes);
        Ok(bytes)
    };
    let bytes = read(Path::new(path)).map_err(|cause: IncludeError| refused(cause.to_string()))?;
    let lockfile = Lockfile::parse(&bytes, Path::new(path), &read).map_err(refused)?;
    Ok(Side { lockfile, conditions: conditions.into_inner() })
}

fn on_disk(root: &Path, path: &Path) -> Result<Vec<u8>, IncludeError> {
    // One answer for all, so that it does not tell which files exist elsewhere.
    let absent = || IncludeError::Unreadable("the project has no such file".into());
    let file = root.join(path).canonicalize().map_err(|_| absent())?;
    let below = file.strip_prefix(root).map_err(|_| absent())?;
    if !file.is_file() || below.iter().any(|name| name.eq_ignore_ascii_case(".git")) {
        return Err(absent());
    }
    let bytes = read_at_most(&file, MAX_BYTES as u64).map_err(|error| IncludeError::Unreadable(error.to_string()))?;
    // The name that counts is the one that links lead to.
    checked(bytes, has_lockfile_name(below))
}

fn in_git(root: &Path, revision: &str, path: &Path) -> Result<Vec<u8>, IncludeError> {
    let object = format!("./{}", path.to_string_lossy());
    // git reads one request a line.
    if revision.contains(char::is_control) || object.contains(char::is_control) {
        return Err(IncludeError::Unreadable("its name has a control character".into()));
    }
    let mut depth = 0_usize;
    for name in object.split(['/', '\\']).filter(|name| !matches!(*name, "" | ".")) {
        depth = if name == ".." { depth.checked_sub(1).ok_or(IncludeError::Outside)? } else { depth + 1 };
    }
    // No link is followed, since it could give a secret a lockfile's name.
    checked(git_blob(root, revision, &object, &[])?, has_lockfile_name(path))
}

fn checked(bytes: Vec<u8>, has_name: bool) -> Result<Vec<u8>, IncludeError> {
    if has_name || bytes.is_empty() || is_plainly_a_lockfile(&bytes) {
        return Ok(bytes);
    }
    Err(IncludeError::Unreadable("neither its name nor its contents are those of a lockfile".into()))
}

fn has_lockfile_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
    let is_for_pip = name.contains("requirements") || name.contains("constraints") || folder == "requirements";
    NAMES.contains(&&*name) || (is_for_pip && (name.ends_with(".txt") || name.ends_with(".in")))
}

/// Whether it pins releases, and has no line that a report would quote.
fn is_plainly_a_lockfile(bytes: &[u8]) -> bool {
    let entries = lockfile::parse(bytes).unwrap_or_default();
    entries.iter().any(|entry| matches!(entry.source, Source::Registry(_)))
        && !entries.iter().any(|entry| matches!(entry.source, Source::Unreviewable(_) | Source::Index(_)))
}
