//! Asks git about the repository around a folder. Nothing here runs a filter or a hook that a repository configures.

use std::{
    io::Read,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use shipdiff_base::error::{Error, Result};

fn command(folder: &Path, arguments: &[&str]) -> Command {
    let mut git = Command::new("git");
    git.current_dir(folder).args(["-c", "core.fsmonitor="]).args(arguments);
    git
}

/// What git prints, or else its complaint.
pub fn run(folder: &Path, arguments: &[&str]) -> Result<String, String> {
    let output = command(folder, arguments).output().map_err(|error| format!("git cannot be run: {error}"))?;
    if output.status.success() {
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    } else {
        Err(String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("fatal: ").to_owned())
    }
}

/// At most `most` bytes of a blob, and one more if it has more.
pub fn blob(folder: &Path, id: &str, most: usize) -> Result<Vec<u8>, String> {
    let failed = |error: std::io::Error| format!("git cannot be run: {error}");
    let mut git = command(folder, &["cat-file", "blob", id]);
    let mut child = git.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(failed)?;
    let mut bytes = Vec::new();
    if let Some(stdout) = child.stdout.take() {
        stdout.take(most as u64 + 1).read_to_end(&mut bytes).map_err(failed)?;
    }
    let output = child.wait_with_output().map_err(failed)?;
    if output.status.success() || bytes.len() > most {
        Ok(bytes)
    } else {
        Err(String::from_utf8_lossy(&output.stderr).trim().to_owned())
    }
}

/// Of the checkout around the current folder.
pub fn root() -> Result<PathBuf, String> {
    Ok(run(Path::new("."), &["rev-parse", "--show-toplevel"])?.trim_end_matches(['\r', '\n']).into())
}

/// The id of the object of this `kind` that a revision names.
pub fn object(folder: &Path, revision: &str, kind: &str) -> Option<String> {
    let found =
        run(folder, &["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{{kind}}}")]);
    found.ok().map(|id| id.trim().to_owned())
}

/// The commit where `HEAD` left `base`, since what `base` has gained since then is no change of this branch.
pub fn merge_base(root: &Path, base: &str) -> Result<String> {
    let revision = base.strip_suffix("...HEAD").or(base.strip_suffix("...")).unwrap_or(base);
    let target = object(root, revision, "commit").ok_or_else(|| {
        Error::bad_request(format!("--base names {revision}, which is no revision of this repository"))
            .with_hint("a shallow clone may have to fetch it first")
    })?;
    let mut arguments = vec!["merge-base", &target, "HEAD"];
    // The files of an unfinished merge already hold what is being merged in.
    if object(root, "MERGE_HEAD", "commit").is_some() {
        arguments.push("MERGE_HEAD");
    }
    if let Ok(found) = run(root, &arguments) {
        return Ok(found.trim().to_owned());
    }
    // A shallow clone hides a commit's parents from `merge-base`, but the commit still names them.
    let head = run(root, &["cat-file", "commit", "HEAD"]).unwrap_or_default();
    if head.lines().take_while(|line| !line.is_empty()).any(|line| line.strip_prefix("parent ") == Some(&target)) {
        return Ok(target);
    }
    Err(Error::bad_request(format!("{revision} and HEAD have no merge base in this clone"))
        .with_hint("a shallow clone must fetch more history first, as `git fetch --unshallow` does"))
}
