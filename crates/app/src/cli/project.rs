//! Reads a project's own code from the disk.

use std::{fs, path::Path};

use shipdiff_archive::{Ecosystem, File, Mode};
use shipdiff_base::error::{Error, Result};
use shipdiff_lockfile::{ecosystem_of, is_lockfile_path};
use shipdiff_service::lockfiles::{Owner, Project};
use shipdiff_usage::{Language, is_setting};
use walkdir::{DirEntry, WalkDir};

use super::{disk, git, named_file::below};

const MAX_FILE_BYTES: u64 = 32 << 20;
/// Enough for a line that names an interpreter.
const SHEBANG_BYTES: u64 = 100;
const MAX_BYTES: u64 = 128 << 20;

/// The code of these ecosystems in a folder that the user has named. Within a checkout, its paths start from the root.
pub fn read_named(folder: &Path, ecosystems: &[Ecosystem]) -> Result<Project> {
    let folder = folder
        .canonicalize()
        .ok()
        .filter(|folder| folder.is_dir())
        .ok_or_else(|| Error::bad_request(format!("--project names {}, which is no folder", folder.display())))?;
    let root = git::root().ok().and_then(|root| root.canonicalize().ok());
    let prefix = root.and_then(|root| below(&root, &folder)).filter(|prefix| !prefix.is_empty());
    Ok(read_below(&folder, &prefix.map(|prefix| prefix + "/").unwrap_or_default(), ecosystems, Owner::Any))
}

pub fn read(root: &Path, ecosystems: &[Ecosystem]) -> Project {
    read_below(root, "", ecosystems, Owner::ByPath)
}

fn read_below(folder: &Path, prefix: &str, ecosystems: &[Ecosystem], owner: Owner) -> Project {
    let (mut files, mut left_out, mut total) = (Vec::new(), Vec::new(), 0);
    for name in if ecosystems.is_empty() { Vec::new() } else { list(folder) } {
        let (place, path) = (folder.join(&name), format!("{prefix}{name}"));
        // A link could lead out of the project, and reading a pipe would wait for ever.
        let size = || place.symlink_metadata().ok().filter(fs::Metadata::is_file).map(|metadata| metadata.len());
        let may_have_a_shebang = place.extension().is_none() && size().is_some();
        let start =
            if may_have_a_shebang { disk::read_at_most(&place, SHEBANG_BYTES).unwrap_or_default() } else { Vec::new() };
        let language = Language::of(&File::new(name.clone(), Mode::Regular, start));
        let is_code = language.is_some_and(|language| ecosystems.contains(&language.ecosystem()));
        if !is_code && !is_setting(&name) && !is_lockfile_path(&name) {
            continue;
        }
        let Some(size) = size() else { continue };
        let contents = if ecosystem_of(&name) == Some(Ecosystem::Npm) {
            Ok(Vec::new())
        } else if size > MAX_FILE_BYTES {
            Err(format!("it is over the limit of {} MiB", MAX_FILE_BYTES >> 20))
        } else if total + size > MAX_BYTES {
            Err(format!("the project is over the limit of {} MiB", MAX_BYTES >> 20))
        } else {
            total += size;
            fs::read(&place).map_err(|error| error.to_string())
        };
        match contents {
            Ok(contents) => files.push(File::new(path, Mode::Regular, contents)),
            Err(cause) if is_code => left_out.push(format!("{path} ({cause})")),
            Err(_) => files.push(File::new(path, Mode::Regular, Vec::new())),
        }
    }
    Project::new(files, left_out, owner)
}

/// What git does not ignore. Where git knows nothing, all but hidden folders and installed packages.
fn list(folder: &Path) -> Vec<String> {
    let listed =
        git::run(folder, &["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).unwrap_or_default();
    let mut paths: Vec<_> = listed.split_terminator('\0').map(str::to_owned).collect();
    if paths.is_empty() {
        let is_passed_over = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() > 0 && (name.starts_with('.') || name == "node_modules" || name == "site-packages")
        };
        let entries = WalkDir::new(folder).into_iter().filter_entry(|entry| !is_passed_over(entry));
        paths.extend(entries.flatten().filter_map(|entry| below(folder, entry.path())));
    }
    // git lists a file in conflict once for each side.
    paths.sort();
    paths.dedup();
    paths
}

/// The ecosystems in which an update changes or removes something. Added packages break nothing.
pub fn ecosystems_of(update: &shipdiff_lockfile::Update) -> Vec<Ecosystem> {
    let has_changed = |ecosystem: &Ecosystem| {
        update.changes.iter().any(|change| change.package.ecosystem == *ecosystem && change.from.is_some())
    };
    [Ecosystem::Npm, Ecosystem::Pypi].into_iter().filter(has_changed).collect()
}
