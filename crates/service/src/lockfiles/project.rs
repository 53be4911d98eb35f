//! A project's own code, and which of its files a lockfile is for.

use std::sync::Arc;

use shipdiff_archive::{Ecosystem, File, Snapshot};
use shipdiff_base::error::Result;
use shipdiff_comparison::{package::Packed, pair::PackedPair};
use shipdiff_lockfile::{ecosystem_of, is_lockfile_path};
use shipdiff_model::python::normalize_name;
use shipdiff_syntax::paths::{file_name, folder_of};
use shipdiff_usage::{Language, Usage};
use shipdiff_worker::job::Task;
use tokio::sync::OnceCell;

use crate::workers::Workers;

/// What code shrinks to in an archive, by whose size a worker's memory is first guessed.
const BYTES_PER_PACKED_BYTE: u64 = 4;

#[derive(Clone)]
pub struct Project {
    /// Its code, its manifests and its lockfiles. Those of npm are empty.
    pub files: Snapshot,
    /// What was not read, in words.
    pub left_out: Vec<String>,
    pub owner: Owner,
    /// Whether the update is only thought of, so that no manifest can have been changed for it.
    pub is_before_update: bool,
    usage: Arc<OnceCell<Result<Usage>>>,
}

/// Which lockfile the code goes with.
#[derive(Clone, PartialEq)]
pub enum Owner {
    /// Each has the code under its own folder.
    ByPath,
    /// The update is that of this one, and does not say so itself.
    Lockfile(String),
    /// The user has named the folder.
    Any,
}

impl Project {
    pub fn new(files: Vec<File>, left_out: Vec<String>, owner: Owner) -> Self {
        Self {
            files: Snapshot::new(files, Vec::new()),
            left_out,
            owner,
            is_before_update: false,
            usage: Arc::default(),
        }
    }

    pub(super) async fn usage(&self, workers: &Workers) -> &Result<Usage> {
        let packed =
            || Packed::Files { name: "project".to_owned(), ecosystem: Ecosystem::Npm, files: self.files.clone() };
        let load = || async { Ok(PackedPair::alone(packed())) };
        self.usage
            .get_or_init(|| workers.run_unstored(Task::Usage, self.files.size() / BYTES_PER_PACKED_BYTE, load))
            .await
    }

    fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.files().iter().map(|file| file.path.as_str())
    }

    pub(super) fn count_code(&self) -> usize {
        self.files.files().iter().filter_map(Language::of).count()
    }

    /// By file, whether it is code that imports from what one of these lockfiles installs.
    pub(super) fn code_of(&self, ecosystem: Ecosystem, lockfiles: &[String]) -> Vec<bool> {
        let files = || self.files.files().iter();
        let is_code = |file: &File| Language::of(file).is_some_and(|language| language.ecosystem() == ecosystem);
        let lockfiles = match &self.owner {
            Owner::Any => return files().map(is_code).collect(),
            Owner::Lockfile(path) => std::slice::from_ref(path),
            Owner::ByPath => lockfiles,
        };
        let mut owners: Vec<_> = self
            .paths()
            .filter(|path| is_lockfile_path(path) && ecosystem_of(path) == Some(ecosystem))
            .map(folder_of)
            .collect();
        let has_manifest = |folder: &&str| {
            ["package.json", "pyproject.toml", "setup.py"]
                .iter()
                .any(|name| self.files.file(&format!("{folder}{name}")).is_some())
        };
        owners.retain(has_manifest);
        // `requirements/main.txt` is for the code beside its folder.
        let own_folder = |lockfile| {
            let mut around =
                std::iter::successors(Some(folder_of(lockfile)), |folder| Some(folder_of(folder.strip_suffix('/')?)));
            around
                .find(|folder| {
                    has_manifest(folder)
                        || (!is_for_lockfiles(folder)
                            && files().any(|file| file.path.starts_with(folder) && is_code(file)))
                })
                .unwrap_or("")
        };
        let own: Vec<_> = lockfiles.iter().map(|lockfile| own_folder(lockfile)).collect();
        owners.extend(&own);
        let is_own = |path: &str| {
            let nearest = owners.iter().filter(|folder| path.starts_with(**folder)).max_by_key(|folder| folder.len());
            nearest.is_some_and(|folder| own.contains(folder))
        };
        files().map(|file| is_code(file) && is_own(&file.path)).collect()
    }

    /// Whether a lockfile besides these still installs a Python package.
    pub(super) fn locks_elsewhere(&self, name: &str, lockfiles: &[String]) -> bool {
        let pins = |line: &str| {
            let mut words = line
                .trim_start_matches("name = \"")
                .split(|letter: char| !letter.is_ascii_alphanumeric() && !"-_.".contains(letter));
            words.next().is_some_and(|first| normalize_name(first) == name)
        };
        let mut others =
            self.files.files().iter().filter(|file| is_lockfile_path(&file.path) && !lockfiles.contains(&file.path));
        self.owner != Owner::Any && others.any(|file| String::from_utf8_lossy(&file.contents).lines().any(pins))
    }
}

/// Such a folder may hold a script that updates them.
fn is_for_lockfiles(folder: &str) -> bool {
    let name = file_name(folder.trim_end_matches('/'));
    ["req", "dep", "constraint", "lock"].iter().any(|start| name.starts_with(start))
}
