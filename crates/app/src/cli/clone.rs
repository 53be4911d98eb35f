//! Reads a tree from a clone on this machine.
//!
//! Only git's plumbing is run, and only on objects. So no hook, filter or attribute applies, and nothing is fetched.

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader, Read, Write},
    path::Path,
    process::{Child, ChildStdout, Command, Stdio},
};

use shipdiff_archive::{Ecosystem, File, Limits, Mode, Snapshot, escape_invalid};
use shipdiff_base::error::{Error, ErrorKind, Result};
use shipdiff_comparison::{
    package::Packed,
    source::Checkout,
    source_report::{Basis, SourceOrigin},
};
use shipdiff_service::sources::{Candidate, Clues, Gap};

use super::terminal::warn;

const MAX_ENTRY_BYTES: u64 = 8192;
const MAX_MISSING_PERCENT: usize = 2;
/// A hook that runs us sets these for its own repository.
const REPOSITORY_VARIABLES: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
];

struct Blob {
    mode: Mode,
    id: String,
}

/// The inner error is a gap. A folder that is no clone, or a revision that the user named wrongly, is an outer one.
pub fn read(folder: &Path, clues: &Clues, limits: Limits) -> Result<Result<Checkout, Gap>> {
    let repository = folder.display().to_string();
    let tags = output(folder, &["for-each-ref", "--format=%(refname:lstrip=2)", "refs/tags"])
        .map_err(|cause| Error::bad_request(format!("{repository} cannot be read as a git repository: {cause}")))?;
    for candidate in &clues.candidates {
        let (revision, basis) = match candidate {
            Candidate::Revision(revision, basis) => (revision.as_str(), *basis),
            Candidate::Tag => match clues.tag_among(tags.lines()) {
                Some(tag) => (tag, Basis::Tag),
                None => continue,
            },
        };
        let name = format!("{}{revision}^{{commit}}", if basis == Basis::Tag { "refs/tags/" } else { "" });
        let commit = match output(folder, &["rev-parse", "--verify", "--quiet", "--end-of-options", &name]) {
            Ok(commit) => commit.trim().to_owned(),
            Err(_) if basis == Basis::Given => {
                return Err(Error::bad_request(clues.none_in(&repository).to_string())
                    .with_hint("the clone may have to fetch it"));
            }
            Err(_) => continue,
        };
        let tree = list_blobs(folder, &commit, limits).and_then(|blobs| read_blobs(folder, blobs, limits));
        let origin = SourceOrigin {
            repository,
            revision: revision.to_owned(),
            commit: Some(commit),
            basis,
            may_be_of_a_fork: false,
        };
        let as_packed = |files| Packed::Files { name: origin.repository.clone(), ecosystem: Ecosystem::Npm, files };
        return Ok(tree
            .map(as_packed)
            .map(|tree| Checkout { origin, tree })
            .map_err(|cause| Gap::Unreadable(Box::new(cause))));
    }
    Ok(Err(clues.none_in(&repository)))
}

/// By path. Submodules are left out, as they are from a forge's archive.
fn list_blobs(folder: &Path, commit: &str, limits: Limits) -> Result<BTreeMap<Vec<u8>, Blob>> {
    // With `-t`, folders count too: a few trees that name each other can list without end.
    let mut git = Running::start(folder, &["ls-tree", "-r", "-t", "-z", "--full-tree", commit])?;
    let mut blobs = BTreeMap::new();
    for count in 1.. {
        let Some(entry) = git.read_until(0) else { break };
        let Some(tab) = entry.iter().position(|byte| *byte == b'\t') else { break };
        let header = String::from_utf8_lossy(&entry[..tab]);
        if let Some((mode, id)) = header.split_once(" blob ") {
            let mode = match mode {
                "120000" => Mode::Link,
                "100755" => Mode::Executable,
                _ => Mode::Regular,
            };
            blobs.insert(entry[tab + 1..].to_vec(), Blob { mode, id: id.to_owned() });
        }
        limits.check_files(blobs.len().max(count / 2)).map_err(|cause| over_limit(folder, &cause))?;
    }
    if !git.ends_well() {
        return Err(incomplete(folder, "a folder of that commit"));
    }
    Ok(blobs)
}

fn read_blobs(folder: &Path, blobs: BTreeMap<Vec<u8>, Blob>, limits: Limits) -> Result<Snapshot> {
    let mut git = Running::start(folder, &["cat-file", "--batch"])?;
    let ids: String = blobs.values().flat_map(|blob| [blob.id.as_str(), "\n"]).collect();
    let input = git.child.stdin.take();
    // git answers while it is asked. If it ends early, the reader says why.
    std::thread::spawn(move || input.map(|mut input| input.write_all(ids.as_bytes())));
    let (mut files, mut total) = (Vec::new(), 0_u64);
    // Some clones leave out large files. Without one, a shipped file can only count as absent.
    let mut may_lack = blobs.len() * MAX_MISSING_PERCENT / 100;
    for (path, blob) in blobs {
        let missing = || incomplete(folder, &format!("the contents of {}", escape_invalid(&path)));
        let header = git.read_until(b'\n').ok_or_else(missing)?;
        if header.ends_with(b" missing") && may_lack > 0 {
            may_lack -= 1;
            warn(&format!("{} lacks the contents of {}, which is left out", folder.display(), escape_invalid(&path)));
            continue;
        }
        let size = String::from_utf8_lossy(&header).split_once(" blob ").and_then(|(_, size)| size.parse::<u64>().ok());
        let size = size.ok_or_else(missing)?;
        total = total.saturating_add(size);
        limits.check_unpacked(total).map_err(|cause| over_limit(folder, &cause))?;
        let mut contents = vec![0; size as usize];
        git.output.read_exact(&mut contents).and_then(|()| git.output.read_exact(&mut [0])).map_err(|_| missing())?;
        files.push(File::new(path, blob.mode, contents));
    }
    Ok(Snapshot::new(files, Vec::new()))
}

fn over_limit(folder: &Path, cause: &shipdiff_archive::Error) -> Error {
    Error::archive(&format!("the tree in {}", folder.display()), cause)
}

fn incomplete(folder: &Path, what: &str) -> Error {
    Error::new(ErrorKind::Unreadable, format!("{} lacks {what}, as a partial or damaged clone does", folder.display()))
        .with_hint("nothing is fetched for you, so check that revision out once or use a full clone")
}

/// A git process, which ends when this is dropped.
struct Running {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Running {
    fn start(folder: &Path, arguments: &[&str]) -> Result<Self> {
        let started = git(folder, arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        let mut child = started.map_err(|error| Error::internal("git cannot be run", error))?;
        let output = BufReader::with_capacity(64 << 10, child.stdout.take().expect("it is piped"));
        Ok(Self { child, output })
    }

    /// Without the delimiter. `None` at the end, and for a record that is too long.
    fn read_until(&mut self, delimiter: u8) -> Option<Vec<u8>> {
        let mut record = Vec::new();
        self.output.by_ref().take(MAX_ENTRY_BYTES).read_until(delimiter, &mut record).ok()?;
        (record.pop() == Some(delimiter)).then_some(record)
    }

    fn ends_well(&mut self) -> bool {
        self.output.fill_buf().is_ok_and(<[u8]>::is_empty) && self.child.wait().is_ok_and(|status| status.success())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn output(folder: &Path, arguments: &[&str]) -> Result<String, String> {
    let output = git(folder, arguments).output().map_err(|error| format!("git cannot be run: {error}"))?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    Err(String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or_default().replace("fatal: ", ""))
}

fn git(folder: &Path, arguments: &[&str]) -> Command {
    let mut git = Command::new("git");
    // A replacement would put other contents under an attested hash.
    git.arg("-C").arg(folder).args(["--no-replace-objects", "-c", "core.fsmonitor="]).args(arguments);
    // Before 2.45, git knows only the second, which allows no protocol to fetch by.
    git.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
    for name in REPOSITORY_VARIABLES {
        git.env_remove(name);
    }
    git
}
