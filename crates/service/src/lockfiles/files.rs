//! Holds a lockfile's entry against the registry's listing, and picks the archives to compare.

use std::collections::{BTreeMap, BTreeSet};

use percent_encoding::percent_decode_str;
use shipdiff_assess::findings::{Finding, Rule};
use shipdiff_base::{clock, error::Result};
use shipdiff_domain::package_facts::PackageFacts;
use shipdiff_lockfile::{Change, Locked, Source, file_kind};
use shipdiff_model::{Ecosystem, platform::Machines};
use shipdiff_registry::{Artifact, Checksum, PackageId, Release, choose_artifacts, pick_files};

use crate::request::{Choice, Sides};

/// A release's wheels are built side by side, and the last may be uploaded hours after the first.
const UPLOAD_SPAN_MILLISECONDS: i64 = 6 * 60 * 60 * 1000;

/// An entry, and the release that it pins.
pub(super) struct LockedRelease<'a> {
    pub id: PackageId,
    pub locked: &'a Locked,
    pub release: Release,
}

/// What is to be compared for one entry.
pub(super) struct Plan {
    pub pairs: Vec<Sides<Choice>>,
    /// The files that the lock allows, and that no installer picks on the machines.
    pub skipped: Vec<Artifact>,
    /// The others, also those that the old entry allowed too.
    pub picked: Vec<Artifact>,
}

impl LockedRelease<'_> {
    /// Each file that this entry allows and `old` did not, with the most similar file that `old` allowed.
    ///
    /// A file that both allow is paired with itself if only its bytes can show that it has the lock's hash.
    pub fn pairs_to_review(&self, old: Option<&Self>, change: &Change, machines: &Machines) -> Result<Plan> {
        let allowed = self.allowed_files();
        let mut files = self.picked_files(machines, change.may_build);
        let names: BTreeSet<_> = files.iter().map(|file| &file.file_name).collect();
        let skipped = allowed.iter().copied().filter(|file| !names.contains(&file.file_name)).cloned().collect();
        if allowed.is_empty() {
            // The lock matches none of them, which is reported. The usual one is still worth reading.
            files.push(choose_artifacts(&self.id, &[], &self.release.candidates(&self.id, None)?).1);
        }
        let picked = files.iter().copied().cloned().collect();
        let mut old_files = old.map(|old| old.picked_files(machines, change.could_build)).unwrap_or_default();
        let is_same_release = old.is_some_and(|old| old.release.version == self.release.version);
        if let Some(old) = old.filter(|_| is_same_release) {
            // An sdist that nobody would build was not judged as one that is built.
            let was_spared = |file| !change.could_build && old.has_wheel_instead_of(file);
            let is_spared = |file| !change.may_build && self.has_wheel_instead_of(file);
            old_files.retain(|file| file.file_name.ends_with(".whl") || !was_spared(file) || is_spared(file));
        }
        if is_same_release && self.unlisted_hashes().is_empty() {
            let known: BTreeSet<_> = old_files.iter().map(|file| &file.file_name).collect();
            files.retain(|file| !known.contains(&file.file_name));
        } else if !is_same_release && old_files.is_empty() {
            old_files.extend(old.iter().flat_map(|old| &old.release.artifacts));
        }
        let mut pairs = Vec::new();
        for file in files {
            let namesake = old_files.iter().copied().find(|old| old.file_name == file.file_name);
            let counterpart = namesake.or_else(|| choose_artifacts(&self.id, &old_files, &[file]).0);
            let from = old.zip(counterpart).map(|(old, file)| Choice::new(&old.id, &old.release, file));
            pairs.push(Sides { from, to: Choice::new(&self.id, &self.release, file) });
        }
        Ok(Plan { pairs, skipped, picked })
    }

    /// If the listing does not show which files have the lock's hashes, any of them may be the one that is installed.
    /// So may any if the lock calls one by another's name.
    fn picked_files(&self, machines: &Machines, may_build: bool) -> Vec<&Artifact> {
        let allowed = self.allowed_files();
        let hashes = &self.locked.checksums;
        let is_surely_allowed = |file: &&Artifact| {
            hashes.is_empty() || file.checksums.iter().any(|hash| hashes.binary_search(hash).is_ok())
        };
        let is_clear = self.unlisted_hashes().is_empty() && allowed.iter().all(is_surely_allowed);
        if self.id.ecosystem == Ecosystem::Pypi && is_clear && self.misnamed_files().is_empty() {
            pick_files(machines, &allowed, may_build)
        } else {
            allowed
        }
    }

    /// The files that the lock names as for other machines than they are, each with that name. uv goes by it.
    pub fn misnamed_files(&self) -> Vec<(&Artifact, &str)> {
        let mut by_hash: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for file in &self.release.artifacts {
            file.checksums.iter().for_each(|hash| by_hash.entry(hash).or_default().push(file));
        }
        let mut misnamed = Vec::new();
        for (hash, name) in &self.locked.file_names {
            if let Some(files) = by_hash.get(hash)
                && files.iter().all(|file| file_kind(&file.file_name) != file_kind(name))
            {
                misnamed.push((files[0], name.as_str()));
            }
        }
        misnamed
    }

    /// Whether all that this entry allows of the release, and `old` did not, was there when `old` was written. A lock
    /// comes to allow such files when the project supports other versions of Python.
    pub fn gains_only_files_uploaded_with(&self, old: &Self) -> bool {
        let is_listed = |entry: &Self| !entry.locked.checksums.is_empty() && entry.unlisted_hashes().is_empty();
        if self.id.ecosystem != Ecosystem::Pypi || self.release.version != old.release.version {
            return false;
        }
        let uploaded = |file: &&Artifact| file.published.as_deref().and_then(clock::parse);
        let Some(last_known) = old.allowed_files().iter().filter_map(uploaded).max() else { return false };
        let is_as_old = |file| uploaded(file).is_some_and(|time| time <= last_known + UPLOAD_SPAN_MILLISECONDS);
        is_listed(self) && is_listed(old) && self.allowed_files().iter().all(is_as_old)
    }

    /// Whether the lock surely allows a wheel that every machine would take rather than build this file.
    pub fn has_wheel_instead_of(&self, sdist: &Artifact) -> bool {
        let hashes = &self.locked.checksums;
        let fits_everywhere = |wheel: &Artifact| {
            matches!(wheel.pick.as_deref(), Some("py3-none-any.whl" | "py2.py3-none-any.whl"))
                && wheel.yanked.is_none()
                && (wheel.requires_python.is_none() || wheel.requires_python == sdist.requires_python)
                && (hashes.is_empty() || wheel.checksums.iter().any(|hash| hashes.binary_search(hash).is_ok()))
        };
        self.release.artifacts.contains(sdist) && self.release.artifacts.iter().any(fits_everywhere)
    }

    /// The files that the lock lets an installer pick.
    fn allowed_files(&self) -> Vec<&Artifact> {
        let hashes = &self.locked.checksums;
        let mut kinds: Vec<_> = hashes.iter().collect();
        kinds.dedup_by(|a, b| a.is_same_algorithm(b));
        let is_allowed = |file: &&Artifact| {
            hashes.is_empty()
                || file.checksums.iter().any(|hash| hashes.binary_search(hash).is_ok())
                || kinds.iter().any(|kind| !has_kind_of(file, kind))
        };
        self.release.artifacts.iter().filter(is_allowed).collect()
    }

    /// The lock's hashes that the listing does not vouch for. It vouches for a file's strongest one, which is the one
    /// that a download is checked against.
    pub fn unlisted_hashes(&self) -> BTreeSet<Checksum> {
        let strongest = self.release.artifacts.iter().filter_map(|file| file.checksums.iter().max());
        let listed: BTreeSet<_> = strongest.chain(&self.release.other_checksums).collect();
        self.locked.checksums.iter().filter(|hash| !listed.contains(hash)).cloned().collect()
    }

    pub fn lists_every_hash(&self) -> bool {
        let is_listed = |hash| self.release.artifacts.iter().any(|file| file.checksums.contains(hash));
        self.locked.checksums.iter().all(is_listed)
    }

    /// Whether the listing alone shows that no file has this hash.
    pub fn rules_out(&self, hash: &Checksum) -> bool {
        self.release.artifacts.iter().all(|file| has_kind_of(file, hash) && !file.checksums.contains(hash))
    }

    /// Without a hash, only the addresses say that the lock means what was reviewed. Gives one that does not.
    pub fn unproven_address(&self, registries: &str) -> Option<String> {
        let source @ Source::Registry(Some(_)) = &self.locked.source else { return None };
        if !self.locked.checksums.is_empty() {
            return None;
        }
        let files = self.release.artifacts.iter().map(|file| file.url.as_str());
        let reviewed: BTreeSet<_> = registries.split(' ').chain(files).map(normalized).collect();
        source.to_string().split(' ').find(|address| !reviewed.contains(&normalized(address))).map(str::to_owned)
    }

    pub fn state_facts(&self, facts: &mut PackageFacts) {
        facts.published.clone_from(&self.release.published);
        facts.last_upload = self.allowed_files().iter().filter_map(|file| file.published.clone()).max();
        facts.has_undated_file =
            facts.last_upload.is_some() && self.allowed_files().iter().any(|file| file.published.is_none());
        facts.yanked = self.yank_reason().is_some();
        facts.deprecated = self.release.deprecated.as_ref().map(|message| format!("{message:.400}"));
    }

    fn yank_reason(&self) -> Option<&str> {
        let files = self.allowed_files();
        files.first()?.yanked.as_deref().filter(|_| files.iter().all(|file| file.yanked.is_some()))
    }

    /// Staying on a yanked release is no news, and neither is moving between two deprecated ones.
    pub fn withdrawal(&self, old: Option<&Self>) -> Option<Finding> {
        let was_yanked =
            old.is_some_and(|old| old.release.version == self.release.version && old.yank_reason().is_some());
        let was_deprecated = old.is_some_and(|old| old.release.deprecated.is_some());
        let message = match (self.yank_reason(), &self.release.deprecated) {
            (Some(reason), _) if !was_yanked => with_reason("the release is yanked".into(), reason),
            (_, Some(reason)) if !was_deprecated => with_reason("the release is deprecated".into(), reason),
            _ => return None,
        };
        Some(Finding::new(Rule::Withdrawn, message))
    }

    /// What the registry says against installing it.
    pub fn remarks(&self) -> Vec<String> {
        let files = self.allowed_files();
        let yanked: Vec<_> = files.iter().filter_map(|file| Some((&file.file_name, file.yanked.as_ref()?))).collect();
        let version = &self.release.version;
        let mut remarks = Vec::new();
        if let Some((file_name, reason)) = yanked.first() {
            let subject = if yanked.len() == files.len() { version } else { *file_name };
            remarks.push(with_reason(format!("{subject} is yanked"), reason));
        }
        remarks.extend(self.release.deprecated.iter().map(|why| with_reason(format!("{version} is deprecated"), why)));
        remarks
    }
}

fn has_kind_of(file: &Artifact, hash: &Checksum) -> bool {
    file.checksums.iter().any(|known| known.is_same_algorithm(hash))
}

fn with_reason(remark: String, reason: &str) -> String {
    if reason.is_empty() { remark } else { format!("{remark}: {reason:.400}") }
}

pub(super) fn is_same_address(a: &str, b: &str) -> bool {
    normalized(a) == normalized(b)
}

fn normalized(address: &str) -> String {
    let without_fragment = address.split('#').next().unwrap_or_default();
    percent_decode_str(without_fragment.trim_end_matches('/')).decode_utf8_lossy().into_owned()
}
