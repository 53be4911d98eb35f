//! pip's rules for wheels and sdists, on top of Python's `zipfile` and `tarfile`.

mod sdist;
mod tar;
mod wheel;
mod zip;
mod zip_duplicates;

use std::io::BufRead;

use bytes::Bytes;

use crate::{
    Error, File, Limits, Mode, OddityKind, Snapshot,
    compression::Outline,
    tree::{Placement, Tree, is_creatable, normalize},
};

/// An entry of a zip or tar archive, under the name it has there.
struct Member {
    name: Vec<u8>,
    kind: MemberKind,
}

enum MemberKind {
    File(Mode, Bytes),
    Folder,
    HardLink(Vec<u8>),
}

pub(crate) fn read(
    file_name: &str,
    archive: &mut dyn BufRead,
    outline: &Outline,
    limits: Limits,
) -> Result<Snapshot, Error> {
    let file_name = file_name.to_ascii_lowercase();
    let (mut tree, is_wheel) = (Tree::new(limits), file_name.ends_with(".whl"));
    let members = if is_wheel || file_name.ends_with(".zip") || outline.is_zip {
        let mut whole = Vec::with_capacity(outline.packed_size as usize + 1);
        archive.read_to_end(&mut whole)?;
        zip::members(&whole, limits, &mut tree.oddities)?
    } else {
        tar::members(archive, outline, limits, &mut tree.oddities)?
    };
    if is_wheel {
        wheel::install(members, &mut tree)?
    } else {
        sdist::unpack(members, limits, &mut tree)?
    }
    Ok(tree.finish())
}

pub(crate) fn read_nested(mut archive: &[u8], outline: &Outline, limits: Limits) -> Result<Snapshot, Error> {
    let mut tree = Tree::new(limits);
    let members = if outline.is_zip {
        zip::members(archive, limits, &mut tree.oddities)?
    } else {
        tar::members(&mut archive, outline, limits, &mut tree.oddities)?
    };
    sdist::write_members(&members, false, limits, &mut tree)?;
    Ok(tree.finish())
}

/// The file that pip makes of a member called `name`.
fn file_at(name: &[u8], mode: Mode, contents: Bytes, tree: &mut Tree) -> Result<File, Error> {
    let shown = String::from_utf8_lossy(name);
    let path = normalize(name).filter(|path| !name.starts_with(b"/") && !path.is_empty());
    let path = path.ok_or_else(|| Error::Uninstallable(format!("{shown} would be written outside the package")))?;
    if !is_creatable(&path) {
        return Err(Error::Uninstallable(format!("no file can be called {shown}")));
    }
    let file = File::new(path, mode, contents);
    if file.path_bytes() != name {
        let climbs = shown.split('/').any(|segment| segment == "..");
        tree.oddities.record(OddityKind::UnusualPath, Some(&shown), format!("pip writes it to {}", file.path), climbs);
    }
    if file.raw_path.is_some() {
        tree.oddities.harmless(OddityKind::UnusualPath, Some(&file.path), "its name is not UTF-8");
    } else if file.path.contains('\\') {
        let message = "its backslash separates folders on Windows only";
        tree.oddities.ambiguous(OddityKind::UnusualPath, Some(&file.path), message);
    }
    Ok(file)
}

fn write(file: File, tree: &mut Tree) -> Result<(), Error> {
    let refuse = |file: &File, cause: &str| Err(Error::Uninstallable(format!("{} {cause}", file.path)));
    match tree.place(file)? {
        Placement::Added => {}
        // Unpacking would write through the link, and links are never followed here.
        Placement::Duplicate { present, later } if present.mode == Mode::Link && later.mode != Mode::Link => {
            return refuse(&later, "is both a link and a file");
        }
        Placement::Duplicate { present, later } if present.raw_path != later.raw_path => {
            return refuse(&later, "is spelled in two ways that cannot be told apart");
        }
        Placement::Duplicate { present, later } => *present = later,
        Placement::Conflict(file) => return refuse(&file, "needs a path to be both a folder and a file or link"),
    }
    Ok(())
}
