//! The entries of one lockfile that stand for one version of a package.

use std::{collections::BTreeMap, sync::Arc};

use shipdiff_model::{
    Checksum, Ecosystem, PackageId, Version,
    platform::{Machines, is_system_name},
};

use crate::{Locked, Lockfile, Omission, Role, Source, identity::Bytes};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key<'a> {
    /// A commit, an archive or a line. One format gives it a version and the next does not, so that plays no part.
    Unpublished(Bytes<'a>),
    Version(Version),
}

/// The version of each archive by its hashes, from the lockfiles that give one. Bun's does not.
pub struct ArchiveVersions<'a>(BTreeMap<(&'a PackageId, &'a [Checksum]), &'a str>);

impl<'a> ArchiveVersions<'a> {
    pub fn new(lockfiles: impl Iterator<Item = &'a Lockfile>) -> Self {
        let mut versions = BTreeMap::new();
        for entry in lockfiles.flat_map(|lockfile| &lockfile.entries) {
            if matches!(entry.source, Source::Archive(_)) && entry.is_held_to_checksums() && !entry.version.is_empty() {
                versions.entry((&entry.package, &entry.checksums[..])).or_insert(entry.version.as_str());
            }
        }
        Self(versions)
    }
}

impl<'a> Key<'a> {
    /// An npm archive goes by its version, since it may be a registry's release at the address of a mirror.
    fn of(entry: &'a Locked, archives: &ArchiveVersions<'a>) -> Self {
        let version = match entry.source {
            Source::Git(_) => "",
            Source::Archive(_) if entry.package.ecosystem == Ecosystem::Pypi => "",
            Source::Archive(_) if entry.version.is_empty() => {
                archives.0.get(&(&entry.package, &entry.checksums[..])).copied().unwrap_or_default()
            }
            _ => &entry.version,
        };
        if version.is_empty() {
            Self::Unpublished(Bytes::of(entry))
        } else {
            Self::Version(Version::parse(entry.package.ecosystem, version))
        }
    }
}

pub struct Pinned<'a> {
    pub key: Key<'a>,
    pub lockfile: &'a Lockfile,
    /// There is at least one.
    pub entries: Vec<&'a Arc<Locked>>,
    pub role: Role,
    pub omission: Omission,
}

impl<'a> Pinned<'a> {
    /// The versions of each package in a lockfile, from the lowest.
    pub fn all(
        lockfile: &'a Lockfile,
        archives: &ArchiveVersions<'a>,
        machines: &Machines,
    ) -> BTreeMap<&'a PackageId, Vec<Self>> {
        let mut grouped: BTreeMap<(&PackageId, Key), Vec<_>> = BTreeMap::new();
        for entry in &lockfile.entries {
            grouped.entry((&entry.package, Key::of(entry, archives))).or_default().push(entry);
        }
        let mut by_package: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for ((package, key), entries) in grouped {
            let omissions = entries.iter().map(|entry| lockfile.conditions.omission(entry, machines));
            let omission = omissions.min().unwrap_or(Omission::No);
            let mut spellings = entries.clone();
            spellings.dedup_by_key(|entry| &entry.version);
            let mut role = lockfile.roles.of(entries[0]);
            spellings[1..].iter().for_each(|entry| role.absorb(lockfile.roles.of(entry)));
            by_package.entry(package).or_default().push(Self { key, lockfile, entries, role, omission });
        }
        by_package
    }

    pub fn version(&self) -> &'a str {
        &self.entries[0].version
    }

    pub fn may_build(&self) -> bool {
        self.lockfile.conditions.may_build(&self.entries[0].package.name)
    }

    pub fn is_omitted(&self) -> bool {
        self.omission == Omission::Yes
    }

    /// What the machines never installed was never reviewed for them, so it cannot vouch for what they now do.
    pub fn can_precede(&self, new: &Self) -> bool {
        !self.is_omitted() || new.is_omitted()
    }

    /// The platform in a version that is one of several builds: `cpu` in `2.2.0+cpu`, `linux-x64` in `1.1.0-linux-x64`.
    pub fn build(&self) -> &'a str {
        let version = self.version();
        if self.entries[0].package.ecosystem == Ecosystem::Pypi {
            return version.split_once('+').map_or("", |(_, local)| local);
        }
        let mut endings = version.match_indices(['-', '.']).map(|(at, _)| &version[at + 1..]);
        endings.find(|ending| ending.split(['-', '.']).next().is_some_and(is_system_name)).unwrap_or_default()
    }
}

/// The one with this key among the versions of a package in one lockfile.
pub fn find<'p, 'a>(sorted: &'p [Pinned<'a>], key: &Key<'a>) -> Option<&'p Pinned<'a>> {
    sorted.binary_search_by(|pinned| pinned.key.cmp(key)).ok().map(|index| &sorted[index])
}
