//! npm's rules, as node-tar, pacote and bin-links apply them on Linux.
//!
//! The `tar` crate stops at one zero block, fails on a bad checksum and orders extended headers differently. Each of
//! those would hide a file that npm installs, so the entry loop is our own.

mod bins;
mod entries;
mod extended;
mod header;
mod paths;

use std::io::BufRead;

use foldhash::HashSet;

use self::entries::{Entries, Entry};
use crate::{
    Error, File, Limits, Mode, OddityKind, Snapshot,
    compression::{Compression, Decoder, Outline, ZeroAfterMember},
    stream::Stream,
    tree::{Placement, Tree},
};

/// npm refuses an archive that inflates to more than this many times its size.
const MAX_RATIO: u64 = 1000;

pub(crate) fn read(archive: &mut dyn BufRead, outline: &Outline, limits: Limits) -> Result<Snapshot, Error> {
    let mut installer = Installer { tree: Tree::new(limits), npmignores: HashSet::default(), root: None };
    let compression = match outline.compression {
        Compression::Gzip => Compression::Gzip,
        Compression::Zstd => {
            let message = "the archive is compressed with zstd, which only some versions of Node read";
            installer.tree.oddities.harmless(OddityKind::Compression, None, message);
            Compression::Zstd
        }
        _ => Compression::None,
    };
    let mut stream =
        Stream::new(Decoder::new(compression, archive, ZeroAfterMember::End)?, outline.expected_size, limits);
    let mut entries = Entries::new(&mut stream);
    while let Some(entry) = entries.next_file(&mut installer.tree.oddities)? {
        installer.install(entry)?;
    }
    let mut tree = installer.tree;
    if stream.drain()? {
        tree.oddities.ambiguous(OddityKind::TrailingData, None, "npm ignores the data after the archive's end marker");
    }
    stream.reader().report(&mut tree.oddities);
    if stream.position() > MAX_RATIO * outline.packed_size {
        let cause = format!("npm refuses a decompression ratio over {MAX_RATIO}, the mark of a decompression bomb");
        return Err(Error::Uninstallable(cause));
    }
    bins::link(&mut tree);
    Ok(tree.finish())
}

struct Installer {
    tree: Tree,
    /// The `.npmignore` entries so far, by their paths in the archive.
    npmignores: HashSet<String>,
    /// The first entry's top folder.
    root: Option<String>,
}

impl Installer {
    fn install(&mut self, entry: Entry) -> Result<(), Error> {
        let Some(name) = self.rename_gitignore(entry.path) else { return Ok(()) };
        let path = match paths::installed(&name, entry.link.as_deref()) {
            Ok(path) => path,
            Err(reason) => {
                let message = format!("npm does not install it: {reason}");
                self.tree.oddities.record(OddityKind::DroppedEntry, Some(&name), message, name.contains('/'));
                return Ok(());
            }
        };
        self.check_spelling(&name, &path);
        match self.tree.place(File::new(path, Mode::of_permissions(entry.mode), entry.contents))? {
            Placement::Added => {}
            // npm writes into the file that is there, which keeps its mode.
            Placement::Duplicate { present, later } => present.contents = later.contents,
            Placement::Conflict(file) => {
                let message = "npm does not install it: an earlier entry makes its path both a file and a folder";
                self.tree.oddities.ambiguous(OddityKind::PathConflict, Some(&file.path), message);
            }
        }
        Ok(())
    }

    fn rename_gitignore(&mut self, name: String) -> Option<String> {
        if name.ends_with("/.npmignore") {
            self.npmignores.insert(name.clone());
        }
        let Some(folder) = name.strip_suffix("/.gitignore") else { return Some(name) };
        let renamed = format!("{folder}/.npmignore");
        let is_kept = !self.npmignores.contains(&renamed);
        let message = if is_kept { "npm installs it as .npmignore" } else { "npm drops it in favour of .npmignore" };
        self.tree.oddities.harmless(OddityKind::InstallerEdit, Some(&name), message);
        is_kept.then_some(renamed)
    }

    fn check_spelling(&mut self, name: &str, path: &str) {
        let (root, rest) = name.split_once('/').unwrap_or_default();
        let oddities = &mut self.tree.oddities;
        if self.root.get_or_insert_with(|| root.to_owned()) != root {
            let message = format!("its top folder is not the other entries', yet npm installs it as {path}");
            oddities.ambiguous(OddityKind::UnusualPath, Some(name), message);
        } else if rest != path || matches!(root, "" | "." | "..") {
            let is_absolute = root == ".." || !paths::root_of(rest).is_empty();
            oddities.record(OddityKind::UnusualPath, Some(name), format!("npm installs it as {path}"), is_absolute);
        }
        if path.contains('\\') {
            oddities.ambiguous(OddityKind::UnusualPath, Some(path), "its backslash separates folders on Windows only");
        }
    }
}
