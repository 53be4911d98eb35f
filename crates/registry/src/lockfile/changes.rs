//! What differs between two lockfiles. One name can have several versions in each.

use std::{borrow::Cow, cmp::Ordering, collections::BTreeMap};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Concern, Locked, Source,
    identity::{self, Identity},
};
use crate::{PackageId, rules};

/// How many changes of one package may each hold a whole copy of an old entry, which can be as large as its lockfile.
const MAX_WHOLE_COPIES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum LockStatus {
    Added,
    Removed,
    Upgraded,
    Downgraded,
    /// The same version, with another hash or source.
    Changed,
}

impl std::fmt::Display for LockStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug)]
pub struct LockChange {
    pub package: PackageId,
    pub status: LockStatus,
    pub from: Option<Locked>,
    pub to: Option<Locked>,
    /// How a version that keeps its number comes to mean other bytes.
    pub mismatch: Option<String>,
}

/// A change, with what its review needs to know.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Difference {
    pub change: LockChange,
    /// For an added version, the nearest one that the old lockfile has.
    pub nearest: Option<Locked>,
    pub concerns: Vec<Concern>,
}

impl Difference {
    pub(super) fn new(status: LockStatus, from: Option<&Locked>, to: &Locked) -> Self {
        let concerns = identity::concerns(from, to, status == LockStatus::Changed);
        let mismatch = concerns.iter().find(|concern| concern.is_swap()).map(Concern::to_string);
        let change =
            LockChange { package: to.package.clone(), status, from: from.cloned(), to: Some(to.clone()), mismatch };
        Self { change, nearest: None, concerns }
    }

    fn removed(entry: &Locked) -> Self {
        let (package, from) = (entry.package.clone(), Some(entry.clone()));
        let change = LockChange { package, status: LockStatus::Removed, from, to: None, mismatch: None };
        Self { change, nearest: None, concerns: Vec::new() }
    }

    /// Whether it may only be another way to write the old entry, such as with a stronger hash. The registry decides.
    pub fn may_be_respelling(&self) -> bool {
        let LockChange { status: LockStatus::Changed, from: Some(from), to: Some(to), .. } = &self.change else {
            return false;
        };
        let was_known = identity::is_pinned(from) || from.source == to.source || from.source == Source::Registry(None);
        was_known && self.concerns.is_empty() && from.source.patch() == to.source.patch()
    }
}

/// The entries that differ. [`compare`] says more.
pub fn changes(old: &[Locked], new: &[Locked]) -> Vec<LockChange> {
    let changes = compare(old, new).into_iter().map(|difference| difference.change);
    changes.filter(|change| change.from != change.to).collect()
}

/// The entries that differ, and those that stand for a file that may.
pub fn compare(old: &[Locked], new: &[Locked]) -> Vec<Difference> {
    let mut by_package: BTreeMap<&PackageId, Entries> = BTreeMap::new();
    for entry in old {
        by_package.entry(&entry.package).or_default().old.push(entry);
    }
    for entry in new {
        by_package.entry(&entry.package).or_default().new.push(entry);
    }
    by_package.into_values().flat_map(of_package).collect()
}

#[derive(Default)]
struct Entries<'a> {
    old: Vec<&'a Locked>,
    new: Vec<&'a Locked>,
}

fn order(a: &Locked, b: &Locked) -> Ordering {
    if a.version == b.version {
        Ordering::Equal
    } else {
        rules::of(a.package.ecosystem).compare(&a.version, &b.version)
    }
}

fn same_version<'a, 'b>(sorted: &'b [&'a Locked], entry: &Locked) -> &'b [&'a Locked] {
    let start = sorted.partition_point(|other| order(other, entry).is_lt());
    &sorted[start..sorted.partition_point(|other| order(other, entry).is_le())]
}

fn of_package(Entries { mut old, mut new }: Entries) -> Vec<Difference> {
    old.sort_by(|a, b| order(a, b));
    new.sort_by(|a, b| order(a, b));
    let (mut differences, mut arrived) = (Vec::new(), Vec::new());
    for entries in new.chunk_by(|a, b| order(a, b).is_eq()) {
        match same_version(&old, entries[0]) {
            [] => arrived.extend(not_among(entries, &[])),
            twins => differences.extend(of_version(twins, entries)),
        }
    }
    let mut gone: Vec<_> = old.iter().copied().filter(|entry| same_version(&new, entry).is_empty()).collect();
    gone.dedup_by(|a, b| !a.version.is_empty() && order(a, b).is_eq());

    // A new version takes the place of the nearest one that went: in its own major line if there is one.
    let mut partners = vec![None; arrived.len()];
    for within_line in [true, false] {
        for (entry, partner) in arrived.iter().zip(&mut partners).rev().filter(|(_, partner)| partner.is_none()) {
            *partner = nearest(&gone, entry, within_line).map(|index| gone.remove(index));
        }
    }
    old.retain(|entry| matches!(entry.source.origin(), Source::Registry(_) | Source::NamedRegistry(_)));
    for (entry, partner) in arrived.into_iter().zip(partners) {
        differences.push(match partner {
            Some(from) if order(from, entry).is_lt() => Difference::new(LockStatus::Upgraded, partner, entry),
            Some(_) => Difference::new(LockStatus::Downgraded, partner, entry),
            None => {
                let index = nearest(&old, entry, true).or_else(|| nearest(&old, entry, false));
                let nearest = index.map(|index| copy(old[index], differences.len()).into_owned());
                Difference { nearest, ..Difference::new(LockStatus::Added, None, entry) }
            }
        });
    }
    differences.extend(gone.into_iter().map(Difference::removed));
    differences
}

fn copy(entry: &Locked, earlier_changes: usize) -> Cow<'_, Locked> {
    if earlier_changes < MAX_WHOLE_COPIES { Cow::Borrowed(entry) } else { Cow::Owned(entry.abridged()) }
}

/// The index of the version next below `entry`, else of the one next above.
fn nearest(sorted: &[&Locked], entry: &Locked, within_line: bool) -> Option<usize> {
    let is_in_line = |other: &Locked| other.version.split('.').next() == entry.version.split('.').next();
    let above = sorted.partition_point(|other| order(other, entry).is_lt());
    let mut neighbours = above.checked_sub(1).into_iter().chain([above]);
    neighbours.find(|index| sorted.get(*index).is_some_and(|other| !within_line || is_in_line(other)))
}

/// One of `entries` for each identity that none of `others` has.
fn not_among<'a>(entries: &[&'a Locked], others: &[&'a Locked]) -> Vec<&'a Locked> {
    let mut seen = Identity::all(others);
    entries.iter().copied().filter(|entry| seen.insert(Identity::of(entry))).collect()
}

/// Compares the entries of one version, which both lockfiles have.
fn of_version(old: &[&Locked], new: &[&Locked]) -> Vec<Difference> {
    // Entries without a version are separate lines, not copies of one release.
    let is_release = !old[0].version.is_empty();
    let mut replaced = not_among(old, new).into_iter();
    let mut differences = Vec::new();
    for entry in not_among(new, old) {
        let twin = replaced.next().map(Cow::Borrowed).or_else(|| is_release.then(|| copy(old[0], differences.len())));
        match twin.as_deref() {
            Some(twin) if identity::allows_nothing_more(twin, entry) => {}
            Some(twin) => differences.push(Difference::new(LockStatus::Changed, Some(twin), entry)),
            None => differences.push(Difference::new(LockStatus::Added, None, entry)),
        }
    }
    if !is_release {
        differences.extend(replaced.map(Difference::removed));
        let known = Identity::all(old);
        for entry in new.iter().filter(|entry| matches!(entry.source, Source::Unread(_))) {
            if known.contains(&Identity::of(entry)) {
                differences.push(Difference::new(LockStatus::Changed, Some(entry), entry));
            }
        }
    }
    differences
}
