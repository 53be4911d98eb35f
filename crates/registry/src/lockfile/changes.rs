//! What differs between two lockfiles. One name can have several versions in each.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use super::{Locked, Source};
use crate::{PackageId, rules};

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

pub fn changes(old: &[Locked], new: &[Locked]) -> Vec<LockChange> {
    let mut by_package: BTreeMap<&PackageId, [Vec<&Locked>; 2]> = BTreeMap::new();
    for (side, entries) in [old, new].into_iter().enumerate() {
        entries.iter().for_each(|it| by_package.entry(&it.package).or_default()[side].push(it));
    }
    by_package.into_iter().flat_map(|(package, [old, new])| of_package(package, old, new)).collect()
}

fn of_package(package: &PackageId, mut old: Vec<&Locked>, mut new: Vec<&Locked>) -> Vec<LockChange> {
    let order = |a: &Locked, b: &Locked| rules::of(package.ecosystem).compare(&a.version, &b.version);
    old.sort_by(|a, b| order(a, b));
    new.sort_by(|a, b| order(a, b));
    let change = |status, from: Option<&Locked>, to: Option<&Locked>, mismatch| LockChange {
        package: package.clone(),
        status,
        from: from.cloned(),
        to: to.cloned(),
        mismatch,
    };
    let same_version = |these: &[&Locked], entry: &Locked| {
        these.partition_point(|it| order(it, entry).is_lt())..these.partition_point(|it| order(it, entry).is_le())
    };

    let mut changes = Vec::new();
    let mut gone: Vec<_> = old.iter().copied().filter(|it| same_version(&new, it).is_empty()).collect();
    gone.dedup_by(|a, b| order(a, b).is_eq());
    let mut arrived = Vec::new();
    for entry in new {
        match &old[same_version(&old, entry)] {
            [] => arrived.push(entry),
            twins if twins.iter().any(|it| difference(it, entry).is_none()) => {}
            [twin, ..] => {
                let mismatch = difference(twin, entry).filter(|_| !entry.version.is_empty());
                changes.push(change(LockStatus::Changed, Some(twin), Some(entry), mismatch));
            }
        }
    }
    arrived.dedup_by(|a, b| order(a, b).is_eq() && difference(a, b).is_none());
    // A new version takes the place of the nearest one that went: in its own major line if there is one.
    let major = |entry: &Locked| entry.version.split('.').next().map(str::to_owned);
    let mut partners = vec![None; arrived.len()];
    for within_line in [true, false] {
        for (entry, partner) in arrived.iter().zip(&mut partners).rev().filter(|(_, it)| it.is_none()) {
            let above = gone.partition_point(|it| order(it, entry).is_lt());
            let nearest = [above.checked_sub(1), Some(above)].into_iter().flatten();
            let found = nearest
                .into_iter()
                .find(|index| gone.get(*index).is_some_and(|it| !within_line || major(it) == major(entry)));
            *partner = found.map(|index| gone.remove(index));
        }
    }
    changes.extend(arrived.into_iter().zip(partners).map(|(entry, partner)| match partner {
        None => change(LockStatus::Added, None, Some(entry), None),
        Some(old) if order(old, entry).is_lt() => change(LockStatus::Upgraded, partner, Some(entry), None),
        Some(_) => change(LockStatus::Downgraded, partner, Some(entry), None),
    }));
    changes.extend(gone.into_iter().map(|it| change(LockStatus::Removed, Some(it), None, None)));
    changes
}

/// How two entries of one version could install different bytes. What only one of them states is no difference.
fn difference(old: &Locked, new: &Locked) -> Option<String> {
    let is_comparable = |hash: &&crate::Checksum| old.checksums.iter().any(|it| it.is_same_algorithm(hash));
    if let Some(hash) = new.checksums.iter().filter(is_comparable).find(|it| old.checksums.binary_search(it).is_err()) {
        return Some(format!("it keeps its version, but the lockfile now allows the hash {hash}"));
    }
    let cache_format = |hash: &str| hash.split('/').next().map(str::to_owned);
    if old
        .private_hash
        .as_ref()
        .zip(new.private_hash.as_ref())
        .is_some_and(|(a, b)| a != b && cache_format(a) == cache_format(b))
    {
        return Some("it keeps its version, but its checksum in the lockfile changes".into());
    }
    let is_moved = match (&old.source, &new.source) {
        (Source::Registry(Some(a)), Source::Registry(Some(b))) => a.trim_end_matches('/') != b.trim_end_matches('/'),
        (Source::Registry(None), Source::Registry(Some(_))) => {
            new.checksums.is_empty() || !new.checksums.iter().any(|it| is_comparable(&it))
        }
        (Source::Registry(_), Source::Registry(None)) => false,
        (a, b) => a != b,
    };
    is_moved.then(|| format!("it keeps its version, but now comes from {}", new.source))
}

/// Without any password that an address holds.
impl std::fmt::Display for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Self::Registry(Some(text)) | Self::Elsewhere(text)) = self else { return f.write_str("the registry") };
        let shown = |word: &str| match Url::parse(word) {
            Ok(mut url) if url.has_host() => {
                crate::http::take_userinfo(&mut url);
                url.into()
            }
            _ => word.to_owned(),
        };
        f.write_str(&text.split(' ').map(shown).collect::<Vec<_>>().join(" "))
    }
}
