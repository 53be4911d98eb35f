//! When two entries mean the same bytes. An entry's identity is its source and its strongest hashes, and an equal hash
//! proves equal bytes wherever they come from.

use std::{collections::BTreeSet, fmt};

use super::{Locked, Source};
use crate::Checksum;

/// What the two lockfiles alone show to be wrong with a change.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Concern {
    HashReplaced(Checksum),
    PrivateHashReplaced,
    /// It leaves its registry, or moves between places outside of one.
    Moved(Source),
    FileAdded(Checksum),
    HashDropped,
    HashWeakened,
    Patched(String),
    /// A field that makes npm run, link or fetch more.
    FieldAdded(String),
    /// It is installed under the name of another package of the old lockfile.
    StandsIn(String),
}

impl Concern {
    /// Whether one version has come to mean other bytes, which no ordinary update does.
    pub fn is_swap(&self) -> bool {
        matches!(self, Self::HashReplaced(_) | Self::PrivateHashReplaced | Self::Moved(_))
    }
}

impl fmt::Display for Concern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::HashReplaced(hash) => write!(f, "it keeps its version, but the lockfile now allows the hash {hash}"),
            Self::PrivateHashReplaced => write!(f, "it keeps its version, but its checksum in the lockfile changes"),
            Self::Moved(source) => write!(f, "it keeps its version, but now comes from {source}"),
            Self::FileAdded(hash) => write!(f, "it keeps its version, but the lockfile allows an added file: {hash}"),
            Self::HashDropped => write!(f, "it is no longer pinned by a hash"),
            Self::HashWeakened => write!(f, "it is now pinned by a weaker kind of hash"),
            Self::Patched(patch) => write!(f, "a patch alters it, and the patch was not reviewed: {patch}"),
            Self::FieldAdded(field) => write!(f, "it keeps its version, but its entry gains {field:.200}"),
            Self::StandsIn(name) => write!(f, "it is now also installed in place of {name:.200}"),
        }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Bytes<'a> {
    Hashed(&'a [Checksum]),
    /// From a registry, and held to the tool's own hash.
    Repacked(&'a str),
    Located {
        origin: &'a Source,
        checksums: &'a [Checksum],
        private_hash: Option<&'a str>,
    },
}

/// Among the entries of one version, those with one identity install the same files.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Identity<'a> {
    bytes: Bytes<'a>,
    patch: Option<&'a str>,
}

impl<'a> Identity<'a> {
    pub fn of(entry: &'a Locked) -> Self {
        let bytes = match (entry.source.origin(), entry.private_hash.as_deref()) {
            _ if entry.is_held_to_checksums() => Bytes::Hashed(&entry.checksums),
            (Source::Registry(_), Some(hash)) => Bytes::Repacked(hash),
            (origin, private_hash) => Bytes::Located { origin, checksums: &entry.checksums, private_hash },
        };
        Self { bytes, patch: entry.source.patch() }
    }

    pub fn all(entries: &[&'a Locked]) -> BTreeSet<Self> {
        entries.iter().map(|entry| Self::of(entry)).collect()
    }
}

/// Whether `new` differs from an entry of its version only in ways that let nothing else in: it allows fewer files, or
/// yarn has changed the format of its cache.
pub(super) fn allows_nothing_more(old: &Locked, new: &Locked) -> bool {
    let is_narrower = !new.checksums.is_empty() && first_missing(new, old).is_none();
    let is_repacked = matches!((cache_format(old), cache_format(new)), (Some(old), Some(new)) if old != new);
    old.source == new.source && (is_narrower || is_repacked && matches!(new.source.origin(), Source::Registry(_)))
}

/// The concerns about `new`, which takes the place of `old`.
pub(super) fn concerns(old: Option<&Locked>, new: &Locked, is_same_version: bool) -> Vec<Concern> {
    let mut concerns = Vec::new();
    let old_patch = old.and_then(|old| old.source.patch());
    if let Some(patch) = new.source.patch().filter(|patch| old_patch != Some(patch)) {
        concerns.push(Concern::Patched(patch.to_owned()));
    }
    let Some(old) = old.filter(|_| !new.version.is_empty()) else { return concerns };
    let is_from_registry = matches!(new.source.origin(), Source::Registry(_) | Source::NamedRegistry(_));
    if is_from_registry && is_pinned(old) && !is_pinned(new) {
        concerns.push(Concern::HashDropped);
    }
    if is_same_version {
        concerns.extend(hash_concern(old, new));
        // A move between registries is judged by what the registry has, and so is one that a hash may vouch for.
        if !is_from_registry && !new.is_held_to_checksums() && old.source.origin() != new.source.origin() {
            concerns.push(Concern::Moved(new.source.origin().clone()));
        }
    }
    concerns
}

fn hash_concern(old: &Locked, new: &Locked) -> Option<Concern> {
    if let (Some(old_hash), Some(new_hash)) = (&old.private_hash, &new.private_hash) {
        let is_replaced = old_hash != new_hash && cache_format(old) == cache_format(new);
        return is_replaced.then_some(Concern::PrivateHashReplaced);
    }
    let (old_strongest, added) = (old.checksums.last()?, first_missing(new, old)?);
    if first_missing(old, new).is_none() {
        Some(Concern::FileAdded(added.clone()))
    } else if old_strongest.is_same_algorithm(added) {
        Some(Concern::HashReplaced(added.clone()))
    } else {
        (added < old_strongest).then_some(Concern::HashWeakened)
    }
}

/// The first hash of `entry` that `other` lacks.
fn first_missing<'a>(entry: &'a Locked, other: &Locked) -> Option<&'a Checksum> {
    entry.checksums.iter().find(|hash| other.checksums.binary_search(hash).is_err())
}

pub(super) fn is_pinned(entry: &Locked) -> bool {
    !entry.checksums.is_empty() || entry.private_hash.is_some()
}

fn cache_format(entry: &Locked) -> Option<&str> {
    Some(entry.private_hash.as_ref()?.split_once('/')?.0)
}
