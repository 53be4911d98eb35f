//! Archives and folders on this machine.

use std::{
    fs,
    io::{BufRead, BufReader, Cursor, Read, Seek},
    path::Path,
};

use shipdiff_archive::{Ecosystem, File, Limits, Mode, Oddity, OddityKind, Snapshot};
use shipdiff_registry::Digest;
use shipdiff_review::manifest::Manifest;
use walkdir::WalkDir;

use crate::{
    comparison::{Package, Side},
    error::{Error, Result},
};

/// How local sides are read.
#[derive(Clone, Copy)]
pub struct Reading {
    /// Whose rules apply. Without it, they are guessed.
    pub ecosystem: Option<Ecosystem>,
    pub limits: Limits,
    /// Hashing an archive takes a tenth as long as comparing it, and a patch has no place for the hash.
    pub with_digest: bool,
    /// Whether a folder is read as npm would pack it.
    pub is_packed: bool,
}

pub fn read(path: &Path, Reading { ecosystem, limits, with_digest, is_packed }: Reading) -> Result<Package> {
    let file_name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned();
    let refused = |cause| Error::archive(&path.to_string_lossy(), &cause);
    let metadata = fs::metadata(path).map_err(|error| unreadable(path, &error))?;
    let (ecosystem, snapshot, digest) = if metadata.is_dir() && is_packed {
        if ecosystem == Some(Ecosystem::Pypi) {
            return Err(
                Error::bad_request("--packed is for npm packages").with_hint("build the wheel or sdist, and name that")
            );
        }
        (Ecosystem::Npm, super::packed::read(path, limits)?, None)
    } else if metadata.is_dir() {
        let snapshot = folder(path, limits)?;
        (ecosystem.or_else(|| snapshot.ecosystem()).unwrap_or(Ecosystem::Npm), snapshot, None)
    } else {
        limits.check_packed(metadata.len()).map_err(refused)?;
        // Streaming spares holding the packed bytes, but a hash needs them all and a pipe cannot be rewound.
        let (read, digest) = if with_digest || !metadata.is_file() {
            let bytes = read_at_most(path, limits.packed.0)?;
            (archive(&file_name, &mut Cursor::new(&bytes), ecosystem, limits), with_digest.then(|| Digest::of(&bytes)))
        } else {
            let file = fs::File::open(path).map_err(|error| unreadable(path, &error))?;
            (archive(&file_name, &mut BufReader::with_capacity(64 << 10, file), ecosystem, limits), None)
        };
        let (ecosystem, snapshot) = read.map_err(refused)?;
        (ecosystem, snapshot, digest)
    };
    let manifest = Manifest::of(ecosystem, &snapshot);
    let side = Side::new(
        ecosystem,
        manifest.name.as_ref().unwrap_or(&file_name),
        manifest.version.as_deref().unwrap_or_default(),
    );
    Ok(Package::new(Side { artifact: Some(file_name), digest, ..side }, snapshot))
}

fn archive(
    file_name: &str,
    archive: &mut (impl BufRead + Seek),
    ecosystem: Option<Ecosystem>,
    limits: Limits,
) -> Result<(Ecosystem, Snapshot), shipdiff_archive::Error> {
    match ecosystem {
        Some(ecosystem) => shipdiff_archive::read_from(ecosystem, file_name, archive, limits).map(|it| (ecosystem, it)),
        None => shipdiff_archive::read_any(file_name, archive, limits),
    }
}

/// Reads one byte more than `most` at the most, which tells the caller that it is too long. A pipe has no size to ask.
pub fn read_at_most(path: &Path, most: u64) -> Result<Vec<u8>> {
    let read = |file: fs::File| {
        let mut bytes = Vec::with_capacity(file.metadata()?.len().min(most) as usize + 1);
        file.take(most.saturating_add(1)).read_to_end(&mut bytes).map(|_| bytes)
    };
    fs::File::open(path).and_then(read).map_err(|error| unreadable(path, &error))
}

pub(super) fn unreadable(path: &Path, error: &dyn std::fmt::Display) -> Error {
    Error::bad_request(format!("{} cannot be read: {error}", path.display()))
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
