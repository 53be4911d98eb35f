//! When two entries mean the same bytes. An equal hash proves equal bytes wherever they come from, and so does a commit.

use std::{collections::BTreeMap, fmt, sync::Arc};

use shipdiff_model::{Checksum, Digest, Ecosystem};

use crate::{Claim, Commit, Locked, Patch, Source};

/// What the lockfiles alone show to be wrong with a change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Concern {
    HashReplaced(Checksum),
    /// With the new hash.
    PrivateHashReplaced(String),
    /// It leaves its registry, or moves between places outside of one.
    Moved(Source),
    FileAdded(Checksum),
    HashDropped,
    HashWeakened,
    Patched {
        old: Option<Arc<Patch>>,
        new: Arc<Patch>,
    },
    Claimed(Claim),
    /// It is installed under the name of another package of the old lockfile.
    StandsIn(String),
}

impl Concern {
    /// Whether one version has come to mean other bytes, which no ordinary update does.
    pub fn is_swap(&self) -> bool {
        matches!(self, Self::HashReplaced(_) | Self::PrivateHashReplaced(_) | Self::Moved(_))
    }

    /// What accepting it accepts besides the entry's bytes. Policies hold digests of this text, so it never changes.
    pub fn fingerprint(&self) -> Option<String> {
        match self {
            Self::HashReplaced(_) | Self::Moved(_) | Self::FileAdded(_) | Self::Patched { .. } => None,
            Self::PrivateHashReplaced(hash) => Some(format!("repacked {hash}")),
            Self::HashDropped => Some("unhashed".into()),
            Self::HashWeakened => Some("weakly hashed".into()),
            Self::Claimed(claim) => Some(claim.fingerprint()),
            Self::StandsIn(name) => Some(format!("alias {name}")),
        }
    }
}

impl Claim {
    /// As [`Concern::fingerprint`].
    pub fn fingerprint(&self) -> String {
        match self {
            Self::InstallScript => "install script".into(),
            Self::Shrinkwrap => "shrinkwrap".into(),
            Self::Command { name, file } => format!("command {name}/{file}"),
        }
    }
}

impl fmt::Display for Concern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::HashReplaced(hash) => write!(f, "it keeps its version, but the lockfile now allows the hash {hash}"),
            Self::PrivateHashReplaced(_) => write!(f, "it keeps its version, but its checksum in the lockfile changes"),
            Self::Moved(source) => write!(f, "it keeps its version, but now comes from {source}"),
            Self::FileAdded(hash) => write!(f, "it keeps its version, but the lockfile allows an added file: {hash}"),
            Self::HashDropped => write!(f, "it is no longer pinned by a hash"),
            Self::HashWeakened => write!(f, "it is now pinned by a weaker kind of hash"),
            Self::Patched { new, .. } if new.text.is_none() => {
                write!(f, "a patch alters it, and the patch could not be read: {new}")
            }
            Self::Patched { old: None, new } => write!(f, "a patch alters it: {new}"),
            Self::Patched { old: Some(_), new } => write!(f, "the patch that alters it changes: {new}"),
            Self::Claimed(claim) => write!(f, "it keeps its version, but its entry gains {claim}"),
            Self::StandsIn(name) => write!(f, "it is now installed in place of {name:.200}"),
        }
    }
}

/// What is fetched for an entry, as far as its lockfile pins that.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Bytes<'a> {
    Hashed {
        checksums: &'a [Checksum],
        subdirectory: &'a str,
    },
    Commit {
        commit: &'a Commit,
        subdirectory: &'a str,
    },
    /// Whatever is there. yarn's own hash vouches for no other place, since it ignores one of another format than its own.
    Located {
        source: &'a Source,
        subdirectory: &'a str,
        checksums: &'a [Checksum],
        private_hash: Option<&'a str>,
    },
}

impl<'a> Bytes<'a> {
    pub fn of(entry: &'a Locked) -> Self {
        let (checksums, subdirectory) = (&entry.checksums[..], entry.subdirectory.as_str());
        match (&entry.source, entry.private_hash.as_deref()) {
            _ if entry.is_held_to_checksums() => Self::Hashed { checksums, subdirectory },
            (Source::Git(commit), _) => Self::Commit { commit, subdirectory },
            (source, private_hash) => Self::Located { source, subdirectory, checksums, private_hash },
        }
    }
}

/// Among the entries of one version, those with one identity install the same files.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Identity<'a> {
    bytes: Bytes<'a>,
    patch: Option<&'a Arc<Patch>>,
}

impl<'a> Identity<'a> {
    pub fn of(entry: &'a Locked) -> Self {
        Self { bytes: Bytes::of(entry), patch: entry.patch.as_ref() }
    }
}

impl Locked {
    /// Whether nothing but these bytes can be installed for it, whatever happens at their source.
    pub fn is_pinned(&self) -> bool {
        let has_own_hash = self.private_hash.as_ref().is_some_and(|hash| hash.contains('/'));
        self.is_held_to_checksums() || matches!(self.source, Source::Git(_)) || has_own_hash
    }

    /// Its bytes as the lockfile pins them: hashes, a commit, or else `input:` and a hash of what the lockfile says.
    /// Policies hold these texts, so they never change.
    pub fn pins(&self) -> Vec<String> {
        let place = match &self.source {
            _ if self.is_held_to_checksums() && self.checksums.iter().all(Checksum::is_well_formed) => {
                return self.checksums.iter().map(Checksum::to_string).collect();
            }
            Source::Git(commit) => return vec![commit.id.clone()],
            // The text of these is our own wording, and the hash is of the input.
            Source::Unreviewable(_) | Source::Unread(_) | Source::Fault(_) if self.private_hash.is_some() => "",
            Source::Registry(None) | Source::Fault(_) => "",
            Source::Registry(Some(text))
            | Source::NamedRegistry(text)
            | Source::Archive(text)
            | Source::Folder(text)
            | Source::Elsewhere(text)
            | Source::Index(text)
            | Source::Unread(text)
            | Source::Unreviewable(text) => text,
        };
        let mut input = vec![self.version.clone(), place.to_owned()];
        input.extend(self.private_hash.clone());
        input.extend(self.checksums.iter().map(Checksum::to_string));
        vec![format!("input:{}", Digest::of(input.join("\n").as_bytes()).hex())]
    }

    /// What the installer makes of those bytes, in texts that never change either.
    pub fn alterations(&self) -> Vec<String> {
        let mut alterations = Vec::from_iter(self.patch.iter().map(|patch| format!("patch {}", patch.fingerprint())));
        if !self.subdirectory.is_empty() {
            alterations.push(format!("folder {}", self.subdirectory));
        }
        alterations
    }
}

pub(crate) fn has_same_patch(old: &Locked, new: &Locked) -> bool {
    match (&old.patch, &new.patch) {
        (Some(old), Some(new)) => old.is_same_as(new),
        (old, new) => old.is_none() && new.is_none(),
    }
}

/// Whether `new` allows some of the files that `old` did, and no other.
pub(crate) fn is_narrower(old: &Locked, new: &Locked) -> bool {
    let are_held = old.is_held_to_checksums() && new.is_held_to_checksums();
    are_held && old.subdirectory == new.subdirectory && first_missing(new, old).is_none()
}

/// Whether `new` may have lost a wheel for every machine, so that installers now build the sdist.
pub(crate) fn may_lose_pure_wheel(old: &Locked, new: &Locked) -> bool {
    let names: BTreeMap<_, _> = old.file_names.iter().map(|(hash, name)| (hash, name)).collect();
    let mut lost = old.checksums.iter().filter(|hash| new.checksums.binary_search(hash).is_err());
    new.package.ecosystem == Ecosystem::Pypi
        && lost.any(|hash| names.get(hash).is_none_or(|name| name.ends_with("-none-any.whl")))
}

/// Whether they differ only in that yarn has changed the format of its cache.
pub(crate) fn is_repacked(old: &Locked, new: &Locked) -> bool {
    let has_other_format = matches!((cache_format(old), cache_format(new)), (Some(old), Some(new)) if old != new);
    has_other_format && old.source == new.source && matches!(new.source, Source::Registry(_))
}

/// The concerns about `new`, which takes the place of `old`.
pub(crate) fn concerns(old: Option<&Locked>, new: &Locked, is_same_version: bool) -> Vec<Concern> {
    let mut concerns = Vec::new();
    if let Some(patch) = &new.patch
        && !old.is_some_and(|old| has_same_patch(old, new))
    {
        concerns.push(Concern::Patched { old: old.and_then(|old| old.patch.clone()), new: patch.clone() });
    }
    let Some(old) = old else { return concerns };
    if new.version.is_empty() || matches!(new.source, Source::Unreviewable(_)) {
        return concerns;
    }
    if new.source.is_registry() && has_hash(old) && !has_hash(new) {
        concerns.push(Concern::HashDropped);
    }
    if is_same_version {
        concerns.extend(hash_concern(old, new));
        // A move between registries is judged by what the registry has, and so is one that a hash may vouch for.
        if !new.source.is_registry() && !new.is_held_to_checksums() && old.source != new.source {
            concerns.push(Concern::Moved(new.source.clone()));
        }
    }
    concerns
}

pub(crate) fn hash_concern(old: &Locked, new: &Locked) -> Option<Concern> {
    if let (Some(old_hash), Some(new_hash)) = (&old.private_hash, &new.private_hash) {
        let is_replaced = old_hash != new_hash && cache_format(old) == cache_format(new);
        return is_replaced.then(|| Concern::PrivateHashReplaced(new_hash.clone()));
    }
    if matches!(new.source, Source::Git(_)) {
        return None;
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

pub(crate) fn has_hash(entry: &Locked) -> bool {
    !entry.checksums.is_empty() || cache_format(entry).is_some()
}

fn cache_format(entry: &Locked) -> Option<&str> {
    Some(entry.private_hash.as_ref()?.split_once('/')?.0)
}
