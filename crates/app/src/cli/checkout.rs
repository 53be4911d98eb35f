//! Finds the lockfiles in which a git checkout differs from a revision.
//!
//! git only lists the files. They are compared here, since `git diff` would run the checkout's filters, and would not
//! see a rename that is not staged.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use regex::Regex;
use shipdiff_registry::PackageId;

use super::lock_source::{LockSource, Pair};
use crate::error::{Error, Result};

static LOCKFILE_PATH: LazyLock<Regex> = LazyLock::new(|| {
    let names = r"(?x) (^|/) (
        package-lock\.json | npm-shrinkwrap\.json | yarn\.lock | pnpm-lock\.yaml | bun\.lockb? | deno\.lock
        | (uv|poetry|pdm|Pipfile|[^/]+\.py)\.lock | pylock\.([^/]+\.)?toml
        | [^/]*(requirements|constraints)[^/]*\.(txt|lock) | requirements/[^/]+\.txt
    ) $";
    Regex::new(names).expect("the pattern is valid")
});

/// Without a `base`, it is `HEAD`, or nothing before the first commit.
pub(super) fn changed_lockfiles(base: Option<&str>) -> Result<Vec<Pair>> {
    let root = root().map_err(|cause| {
        Error::bad_request(format!("no lockfiles are named, and no git repository is found here: {cause}"))
            .with_hint("name the old and the new lockfile, or run this in a checkout")
    })?;
    let tree = base_tree(&root, base)?;
    let mut old_paths = BTreeSet::new();
    if let Some(tree) = &tree {
        old_paths.extend(list(&root, &["ls-tree", "-r", "-z", "--name-only", tree])?);
    }
    let mut new_paths = BTreeSet::new();
    for line in list(&root, &["ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard"])? {
        let Some((tag, path)) = line.split_once(' ') else { continue };
        if !is_lockfile(path) {
            continue;
        }
        if path.contains(['\n', '\r', char::REPLACEMENT_CHARACTER]) {
            return Err(Error::bad_request(format!("the path {path:?} has a line break or is not UTF-8")));
        }
        if root.join(path).symlink_metadata().is_ok() {
            new_paths.insert(path.to_owned());
        } else if tag == "S" {
            // A sparse checkout leaves it out, which is no deletion.
            old_paths.remove(path);
        }
    }
    old_paths.retain(|path| is_lockfile(path));
    // One that git no longer tracks, and ignores, is still what an installer reads.
    new_paths.extend(old_paths.iter().filter(|path| root.join(path).is_file()).cloned());

    let (mut pairs, mut added, mut deleted) = (Vec::new(), Vec::new(), Vec::new());
    for path in old_paths.union(&new_paths) {
        let tree = tree.as_ref().filter(|_| old_paths.contains(path));
        let old = tree.map(|tree| LockSource::open(&format!("git:{tree}:{path}"))).transpose()?;
        let new = new_paths.contains(path).then(|| LockSource::in_checkout(&root, path)).transpose()?;
        match (old, new) {
            (Some(old), Some(new)) if old.is_same_as(&new) => {}
            (Some(old), Some(new)) => pairs.push(Pair { old: Some(old), new: Some(new) }),
            (old, new) => {
                deleted.extend(old);
                added.extend(new);
            }
        }
    }
    pairs.extend(pair_renames(deleted, added));
    pairs.sort_by(|a, b| a.path().cmp(b.path()));
    Ok(pairs)
}

fn is_lockfile(path: &str) -> bool {
    LOCKFILE_PATH.is_match(path) && !path.split('/').any(|name| name == "node_modules" || name == "site-packages")
}

/// An added lockfile continues the deleted one with which it shares the most packages, whatever their formats. In
/// another folder, that must be half of its own.
fn pair_renames(deleted: Vec<LockSource>, added: Vec<LockSource>) -> Vec<Pair> {
    let mut holders: BTreeMap<PackageId, Vec<usize>> = BTreeMap::new();
    for (index, old) in deleted.iter().enumerate() {
        for package in packages_of(old) {
            holders.entry(package).or_default().push(index);
        }
    }
    let mut deleted: Vec<_> = deleted.into_iter().map(Some).collect();
    let mut pairs = Vec::new();
    for new in added {
        let packages = if holders.is_empty() { BTreeSet::new() } else { packages_of(&new) };
        let mut shared: BTreeMap<usize, usize> = BTreeMap::new();
        for index in packages.iter().filter_map(|package| holders.get(package)).flatten() {
            *shared.entry(*index).or_default() += 1;
        }
        let likeness = |(index, count): (usize, usize)| {
            let is_beside = Path::new(&deleted[index].as_ref()?.path).parent() == Path::new(&new.path).parent();
            (is_beside || count * 2 >= packages.len()).then_some((is_beside, count, index))
        };
        let best = shared.into_iter().filter_map(likeness).max();
        pairs.push(Pair { old: best.and_then(|(_, _, index)| deleted[index].take()), new: Some(new) });
    }
    pairs.extend(deleted.into_iter().flatten().map(|old| Pair { old: Some(old), new: None }));
    pairs
}

/// One that cannot be read has none here, and is reported when it is reviewed.
fn packages_of(source: &LockSource) -> BTreeSet<PackageId> {
    let entries = source.parse(false).map(|side| side.lockfile.entries).unwrap_or_default();
    entries.into_iter().map(|entry| entry.package).collect()
}

pub(super) fn root() -> Result<PathBuf, String> {
    Ok(git(Path::new("."), &["rev-parse", "--show-toplevel"])?.trim_end_matches(['\r', '\n']).into())
}

/// The commit where `HEAD` left `base`, since what `base` has gained since then is no change of this branch.
fn base_tree(root: &Path, base: Option<&str>) -> Result<Option<String>> {
    let commit = |revision: &str| {
        let found =
            git(root, &["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")]);
        found.ok().map(|id| id.trim().to_owned())
    };
    let Some(base) = base else { return Ok(commit("HEAD")) };
    let revision = base.strip_suffix("...HEAD").or(base.strip_suffix("...")).unwrap_or(base);
    let target = commit(revision).ok_or_else(|| {
        Error::bad_request(format!("--base names {revision}, which is no revision of this repository"))
            .with_hint("a shallow clone may have to fetch it first")
    })?;
    let mut arguments = vec!["merge-base", &target, "HEAD"];
    // The files of an unfinished merge already hold what is being merged in.
    if commit("MERGE_HEAD").is_some() {
        arguments.push("MERGE_HEAD");
    }
    if let Ok(found) = git(root, &arguments) {
        return Ok(Some(found.trim().to_owned()));
    }
    // A shallow clone hides a commit's parents from `merge-base`, but the commit still names them.
    let head = git(root, &["cat-file", "commit", "HEAD"]).unwrap_or_default();
    if head.lines().take_while(|line| !line.is_empty()).any(|line| line.strip_prefix("parent ") == Some(&target)) {
        return Ok(Some(target));
    }
    Err(Error::bad_request(format!("{revision} and HEAD have no commit in common here"))
        .with_hint("a shallow clone must fetch more history first, as `git fetch --unshallow` does"))
}

fn list(root: &Path, arguments: &[&str]) -> Result<Vec<String>> {
    let output = git(root, arguments)
        .map_err(|cause| Error::bad_request(format!("the repository's files cannot be listed: {cause}")))?;
    Ok(output.split_terminator('\0').map(str::to_owned).collect())
}

fn git(folder: &Path, arguments: &[&str]) -> Result<String, String> {
    let mut git = Command::new("git");
    git.current_dir(folder).args(["-c", "core.fsmonitor="]).args(arguments);
    let output = git.output().map_err(|error| format!("git cannot be run: {error}"))?;
    if output.status.success() {
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    } else {
        Err(String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("fatal: ").to_owned())
    }
}
