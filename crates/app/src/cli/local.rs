//! Archives and folders on this machine.

use std::{fs, path::Path};

use shipdiff_archive::{Ecosystem, File, Limits, Mode, Oddity, OddityKind, Snapshot};
use shipdiff_base::error::{Error, Result};
use shipdiff_comparison::package::Packed;
use walkdir::WalkDir;

use super::{
    disk::{read_at_most, unreadable},
    packed,
};

/// How local sides are read.
#[derive(Clone, Copy)]
pub struct Reading {
    /// Whose rules apply. Without it, they are guessed.
    pub ecosystem: Option<Ecosystem>,
    pub limits: Limits,
    pub with_digest: bool,
    /// Whether a folder is read as npm would pack it.
    pub is_packed: bool,
}

pub fn read(path: &Path, Reading { ecosystem, limits, with_digest, is_packed }: Reading) -> Result<Packed> {
    let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned();
    let metadata = fs::metadata(path).map_err(|error| unreadable(path, &error))?;
    if !metadata.is_dir() {
        let label = path.to_string_lossy().into_owned();
        limits.check_packed(metadata.len()).map_err(|cause| Error::archive(&label, &cause))?;
        let archive = read_at_most(path, limits.packed.0)?.into();
        return Ok(Packed::Archive { label, file_name: name, ecosystem, with_digest, archive });
    }
    if !is_packed {
        let files = folder(path, limits)?;
        let ecosystem = ecosystem.or_else(|| files.ecosystem()).unwrap_or(Ecosystem::Npm);
        return Ok(Packed::Files { name, ecosystem, files });
    }
    if ecosystem == Some(Ecosystem::Pypi) {
        return Err(
            Error::bad_request("--packed is for npm packages").with_hint("build the wheel or sdist, and name that")
        );
    }
    Ok(Packed::Files { name, ecosystem: Ecosystem::Npm, files: packed::read(path, limits)? })
}

/// The folder as it is, but for a checkout's own `.git`. Links are never followed.
fn folder(root: &Path, limits: Limits) -> Result<Snapshot> {
    let (mut files, mut oddities, mut size) = (Vec::new(), Vec::new(), 0);
    for entry in WalkDir::new(root)
        .min_depth(1)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|it| it.depth() > 1 || it.file_name() != ".git")
    {
        let entry = entry.map_err(|error| unreadable(root, &error))?;
        let (path, metadata) =
            (entry.path(), fs::symlink_metadata(entry.path()).map_err(|error| unreadable(root, &error))?);
        let names: Vec<_> = path.strip_prefix(root).unwrap_or(path).iter().map(|it| it.as_encoded_bytes()).collect();
        let name = names.join(&b'/');
        if metadata.is_dir() {
            continue;
        }
        size += metadata.len();
        let within = limits.check_unpacked(size).and(limits.check_files(files.len() + 1));
        within.map_err(|cause| Error::archive(&root.to_string_lossy(), &cause))?;
        let (mode, contents) = if metadata.is_symlink() {
            (Mode::Link, fs::read_link(path).map(|it| it.into_os_string().into_encoded_bytes()))
        } else if metadata.is_file() {
            (mode_of(&metadata), fs::read(path))
        } else {
            let (path, message) =
                (Some(String::from_utf8_lossy(&name).into_owned()), "it is not a file, and was not read".into());
            oddities.push(Oddity { kind: OddityKind::DroppedEntry, path, message, ambiguous: false });
            continue;
        };
        files.push(File::new(name, mode, contents.map_err(|error| unreadable(path, &error))?));
    }
    Ok(Snapshot::new(files, oddities))
}

#[cfg(unix)]
fn mode_of(metadata: &fs::Metadata) -> Mode {
    Mode::of_permissions(std::os::unix::fs::MetadataExt::mode(metadata))
}

#[cfg(not(unix))]
fn mode_of(_: &fs::Metadata) -> Mode {
    Mode::Regular
}
