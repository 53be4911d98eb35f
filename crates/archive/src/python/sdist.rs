//! How pip unpacks a source distribution.

use foldhash::HashMap;

use super::{Member, MemberKind, file_at, write};
use crate::{
    Error, File, Limits, Mode, OddityKind,
    tree::{Tree, normalize},
};

pub(super) fn unpack(members: Vec<Member>, limits: Limits, tree: &mut Tree) -> Result<(), Error> {
    let top = members.first().map(|it| split_top(&it.name).0).unwrap_or_default();
    let strips_top = !top.is_empty() && members.iter().all(|it| split_top(&it.name).0 == top);
    write_members(&members, strips_top, limits, tree)
}

pub(super) fn write_members(
    members: &[Member],
    strips_top: bool,
    limits: Limits,
    tree: &mut Tree,
) -> Result<(), Error> {
    let mut earlier = HashMap::default();
    let mut size = 0;
    for member in members {
        let name = if strips_top { split_top(&member.name).1 } else { &member.name };
        let (mode, contents) = match &member.kind {
            MemberKind::Folder => continue,
            MemberKind::File(mode, contents) => (*mode, contents),
            MemberKind::HardLink(target) => {
                let (name, shown) = (String::from_utf8_lossy(name), String::from_utf8_lossy(target));
                tree.oddities.harmless(OddityKind::Link, Some(&name), format!("it is a hard link to {shown}"));
                let found = normalize(target).and_then(|target| earlier.get(&target).copied());
                found.ok_or_else(|| {
                    Error::Uninstallable(format!("{name} is a hard link to {shown}, which is missing"))
                })?
            }
        };
        // Hard links make the tree larger than the stream.
        size += contents.len() as u64;
        limits.check_unpacked(size)?;
        earlier.extend(normalize(&member.name).map(|name| (name, (mode, contents))));
        let file = file_at(name, mode, contents.clone(), tree)?;
        if mode == Mode::Link && leaves_tree(&file) {
            tree.oddities.ambiguous(OddityKind::Link, Some(&file.path), "this link points outside the package");
        }
        write(file, tree)?;
    }
    Ok(())
}

/// pip's `split_leading_dir`.
fn split_top(mut name: &[u8]) -> (&[u8], &[u8]) {
    for separator in [b"/", b"\\"] {
        while let Some(rest) = name.strip_prefix(separator) {
            name = rest;
        }
    }
    match memchr::memchr2(b'/', b'\\', name) {
        Some(end) => (&name[..end], &name[end + 1..]),
        None => (name, b""),
    }
}

fn leaves_tree(link: &File) -> bool {
    link.contents.starts_with(b"/") || normalize(&[link.path_bytes(), b"/../", &link.contents].concat()).is_none()
}
