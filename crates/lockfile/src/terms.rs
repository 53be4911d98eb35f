//! What a lockfile says about when and how a release is installed. That can change while its bytes stay the same.

use std::collections::BTreeSet;

use shipdiff_model::{platform::Machines, python::Marker};

use crate::{Claim, Locked, entry::file_kind, lockfile::Tool, pinned::Pinned};

/// How a release that stays comes to be installed in more places.
#[derive(PartialEq)]
pub enum Widening {
    None,
    MoreMachines,
    /// It may never have been installed, so there is nothing to compare it with.
    AsIfAdded,
}

fn entries<'p>(all: &'p [&Pinned]) -> impl Iterator<Item = &'p Locked> {
    all.iter().flat_map(|pinned| pinned.entries.iter().map(|entry| &***entry))
}

/// The markers under which it is asked for. `None` if a format does not say.
fn markers<'p>(all: &'p [&Pinned]) -> Option<BTreeSet<&'p str>> {
    entries(all).filter(|entry| !entry.is_constraint).map(|entry| entry.marker.as_deref()).collect()
}

pub fn widening(old: &[&Pinned], new: &Pinned, machines: &Machines) -> Widening {
    let new_side = [new];
    let (Some(before), Some(after)) = (markers(old), markers(&new_side)) else { return Widening::None };
    if before.contains("") || after.is_subset(&before) {
        return Widening::None;
    }
    let before = Marker::any(before.into_iter().map(Marker::parse));
    let mut gained = Marker::any(after.into_iter().map(Marker::parse)).except(before.clone());
    // Tools leave out of a marker what holds for the whole lockfile.
    for lockfile in [old[0].lockfile, new.lockfile] {
        gained = gained.and(Marker::parse(&lockfile.environments));
    }
    if !gained.may_hold(machines) {
        return Widening::None;
    }
    // A resolver rewrites markers whenever dependents come and go. In a requirements file, someone chose to.
    let is_chosen = new.lockfile.tool == Some(Tool::Pip) && old[0].lockfile.tool == Some(Tool::Pip);
    let was_installed = before.may_hold(&if machines.is_any() { Machines::usual() } else { machines.clone() });
    if is_chosen || !was_installed { Widening::AsIfAdded } else { Widening::MoreMachines }
}

pub fn gained_claims(old: &[&Pinned], new: &Pinned) -> Vec<Claim> {
    let before: BTreeSet<_> = entries(old).flat_map(|entry| &entry.claims).collect();
    let after: BTreeSet<_> = new.entries.iter().flat_map(|entry| &entry.claims).collect();
    after.difference(&before).map(|claim| (*claim).clone()).collect()
}

/// Only where pip is free to add what they need: with hashes, it refuses a package that the file does not name.
pub fn gained_extras(old: &[&Pinned], new: &Pinned) -> Vec<String> {
    if old.iter().any(|pinned| pinned.lockfile.tool != Some(Tool::Pip)) {
        return Vec::new();
    }
    let before: BTreeSet<_> = entries(old).flat_map(|entry| &entry.extras).collect();
    let unhashed = new.entries.iter().filter(|entry| entry.checksums.is_empty());
    let after: BTreeSet<_> = unhashed.flat_map(|entry| &entry.extras).collect();
    after.difference(&before).map(|extra| (*extra).clone()).collect()
}

/// Whether the installer may pick a file on other machines than before, because the lockfile calls it otherwise.
pub fn renames_a_file(old: &[&Pinned], new: &Pinned, machines: &Machines) -> bool {
    let kinds =
        |entry: &Locked| Vec::from_iter(entry.file_names.iter().map(|(hash, name)| (hash.clone(), file_kind(name))));
    let before: BTreeSet<_> = entries(old).flat_map(kinds).collect();
    // If the old lockfile named no files, each was reviewed unless its real name ruled the machines out.
    if before.is_empty() && machines.is_any() {
        return false;
    }
    new.entries.iter().flat_map(|entry| kinds(entry)).any(|file| !before.contains(&file))
}
