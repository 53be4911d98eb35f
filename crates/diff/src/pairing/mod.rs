//! Decides which old file became which new one.

mod folders;
mod hashed;
mod similarity;

use std::hash::Hash;

use foldhash::HashMap;
pub use hashed::without_hashes;
use shipdiff_archive::{File, Mode, Snapshot};
pub(crate) use similarity::percent_alike;

use crate::Change;

/// The files that differ between two snapshots, with renames paired, in the order of their paths.
pub fn changes<'a>(old: &'a Snapshot, new: &'a Snapshot) -> Vec<Change<'a>> {
    let mut changes = Vec::new();
    let mut renames = Renames::default();
    let mut old_files = old.files().iter().peekable();
    for file in new.files() {
        renames.removed.extend(std::iter::from_fn(|| old_files.next_if(|it| it.path < file.path)));
        match old_files.next_if(|it| it.path == file.path) {
            Some(old) if old.mode == file.mode && old.contents == file.contents => {}
            Some(old) => changes.push(Change::Paired { old, new: file }),
            None => renames.added.push(file),
        }
    }
    renames.removed.extend(old_files);

    // From the strongest evidence to the weakest.
    renames.pair_by(|it| Some((file_name(it), it.contents.as_ref())), Groups::Any);
    renames.pair_by(|it| Some(it.contents.as_ref()), Groups::Any);
    renames.pair_by(|it| without_hashes(&it.path), Groups::OneToOne);
    renames.pair(|it| folders::follow_moves(it, new));
    renames.pair(similarity::pair);
    renames.pair(|it| folders::follow_moves(it, new));

    changes.extend(renames.pairs.into_iter().map(|(old, new)| Change::Paired { old, new }));
    changes.extend(renames.removed.into_iter().map(Change::Removed));
    changes.extend(renames.added.into_iter().map(Change::Added));
    changes.sort_by_key(|it| it.path());
    changes
}

#[derive(Default)]
struct Renames<'a> {
    removed: Vec<&'a File>,
    added: Vec<&'a File>,
    pairs: Vec<(&'a File, &'a File)>,
}

/// An index into `removed` and one into `added`.
type Candidate = (usize, usize);

#[derive(Clone, Copy, PartialEq)]
enum Groups {
    Any,
    OneToOne,
}

impl<'a> Renames<'a> {
    /// Takes, in order, each candidate whose files are both still free.
    fn pair(&mut self, candidates: impl FnOnce(&Self) -> Vec<Candidate>) {
        if self.removed.is_empty() || self.added.is_empty() {
            return;
        }
        let candidates = candidates(self);
        let free = |files: &[&'a File]| files.iter().copied().map(Some).collect::<Vec<_>>();
        let (mut removed, mut added) = (free(&self.removed), free(&self.added));
        for (from, to) in candidates {
            if let (Some(old), Some(new)) = (removed[from], added[to])
                && (old.mode == Mode::Link) == (new.mode == Mode::Link)
            {
                self.pairs.push((old, new));
                (removed[from], added[to]) = (None, None);
            }
        }
        (self.removed, self.added) = (removed.into_iter().flatten().collect(), added.into_iter().flatten().collect());
    }

    /// Pairs files with the same key. Empty files are left out: being empty relates them to nothing.
    fn pair_by<K: Hash + Eq>(&mut self, key: impl Fn(&'a File) -> Option<K>, wanted: Groups) {
        self.pair(|this| {
            let mut groups: HashMap<K, [Vec<usize>; 2]> = HashMap::default();
            for (side, files) in [&this.removed, &this.added].into_iter().enumerate() {
                for (index, file) in files.iter().enumerate().filter(|(_, it)| !it.contents.is_empty()) {
                    if let Some(key) = key(file) {
                        groups.entry(key).or_default()[side].push(index);
                    }
                }
            }
            let groups = groups.into_values().filter(|[old, new]| wanted == Groups::Any || old.len() * new.len() == 1);
            let mut candidates: Vec<_> = groups.flat_map(|[old, new]| old.into_iter().zip(new)).collect();
            candidates.sort_unstable();
            candidates
        });
    }
}

fn file_name(file: &File) -> &str {
    file.path.rsplit('/').next().unwrap_or_default()
}
