//! Compares a registry's listing with what was known of it. There is no I/O here.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Deserialize, Serialize};
use shipdiff_registry::{Artifact, Checksum, Package, PackageId, Release};

use super::event::{Event, EventType};

/// Stored as JSON, so a new field needs a default.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Known {
    releases: BTreeMap<String, KnownRelease>,
    tags: BTreeMap<String, String>,
    /// Since when the registry has had nothing under this name.
    pub(super) missing_since: Option<i64>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct KnownRelease {
    /// A file that disappears stays here, so that its return with other bytes is noticed.
    files: BTreeMap<String, Fingerprint>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    yanked: BTreeSet<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    deprecated: bool,
    /// A removed release stays too, so that a cache that flips back does not announce it again.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    removed: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Fingerprint {
    Checksum(Checksum),
    /// All there is to go by where the registry gives no checksum.
    Size(Option<u64>),
}

impl Fingerprint {
    fn of(artifact: &Artifact) -> Self {
        artifact.checksums.iter().max().cloned().map_or(Self::Size(artifact.size), Self::Checksum)
    }

    fn differs_from(&self, artifact: &Artifact) -> bool {
        match self {
            // Dropping the checksum that was known counts too, or a registry could swap a file unseen that way.
            Self::Checksum(known) => !artifact.checksums.contains(known),
            Self::Size(known) => known.zip(artifact.size).is_some_and(|(a, b)| a != b),
        }
    }
}

/// An event that is still to be reviewed. It carries the registry's entries, which may be gone by then.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Observation {
    pub event: Event,
    pub release: Option<Release>,
    pub previous: Option<Release>,
}

impl Known {
    pub(super) fn is_empty(&self) -> bool {
        self.releases.is_empty()
    }

    /// Takes in a listing, and gives what changed.
    pub(super) fn update(&mut self, package: &Package) -> Vec<Observation> {
        let mut changes = Vec::new();
        let listed = package.releases.iter().filter(|it| !it.artifacts.is_empty());
        listed.clone().for_each(|release| self.update_release(package, release, &mut changes));
        changes.extend(self.remove_all_but(&package.id, &listed.map(|it| it.version.as_str()).collect()));
        for (tag, version) in package.tags.iter().filter(|_| package.id.has_tags()) {
            let before = self.tags.insert(tag.clone(), version.clone());
            if before.as_ref() == Some(version) {
                continue;
            }
            // A tag that moves with a publish is part of that event.
            match changes
                .iter_mut()
                .map(|it| &mut it.event)
                .find(|it| it.r#type == EventType::Published && it.version == *version && it.tag.is_none())
            {
                Some(published) => published.tag = Some(tag.clone()),
                None => changes.push(bare(Event {
                    tag: Some(tag.clone()),
                    previous: before,
                    ..Event::new(EventType::TagMoved, &package.id, version)
                })),
            }
        }
        self.missing_since = None;
        changes
    }

    pub(super) fn remove_all_but(&mut self, id: &PackageId, listed: &HashSet<&str>) -> Vec<Observation> {
        let gone =
            self.releases.iter_mut().filter(|(version, known)| !known.removed && !listed.contains(version.as_str()));
        let remove = |(version, known): (&String, &mut KnownRelease)| {
            known.removed = true;
            bare(Event::new(EventType::Removed, id, version))
        };
        gone.map(remove).collect()
    }

    fn update_release(&mut self, package: &Package, release: &Release, changes: &mut Vec<Observation>) {
        let event = |r#type, artifact: Option<&Artifact>| Event {
            artifact: artifact.map(|it| it.file_name.clone()),
            ..Event::new(r#type, &package.id, &release.version)
        };
        let reviewed =
            |event| Observation { event, release: Some(release.clone()), previous: package.previous(release).cloned() };
        let known = self.releases.entry(release.version.clone()).or_default();
        let is_new = known.files.is_empty();
        changes.extend(is_new.then(|| reviewed(event(EventType::Published, None))));
        for artifact in &release.artifacts {
            let r#type = match known.files.insert(file_key(artifact), Fingerprint::of(artifact)) {
                None if !is_new => EventType::ArtifactAdded,
                Some(before) if before.differs_from(artifact) => EventType::ArtifactChanged,
                _ => continue,
            };
            changes.push(reviewed(event(r#type, Some(artifact))));
        }

        let yanked = release.artifacts.iter().filter(|it| it.yanked.is_some());
        if let Some(file) = yanked.clone().find(|it| !known.yanked.contains(&it.file_name)) {
            changes.push(bare(Event {
                message: reason(&file.yanked),
                ..event(EventType::Yanked, release.yanked().is_none().then_some(file))
            }));
        }
        if release.deprecated.is_some() && !known.deprecated {
            changes.push(bare(Event { message: reason(&release.deprecated), ..event(EventType::Deprecated, None) }));
        }
        (known.yanked, known.deprecated, known.removed) =
            (yanked.map(|it| it.file_name.clone()).collect(), release.deprecated.is_some(), false);
    }

    /// What is known after a first look, which announces nothing.
    pub(super) fn baseline(package: &Package) -> Self {
        let files =
            |release: &Release| release.artifacts.iter().map(|it| (file_key(it), Fingerprint::of(it))).collect();
        let known = |release: &Release| KnownRelease {
            files: files(release),
            yanked: release.artifacts.iter().filter(|it| it.yanked.is_some()).map(|it| it.file_name.clone()).collect(),
            deprecated: release.deprecated.is_some(),
            removed: false,
        };
        let releases = package
            .releases
            .iter()
            .filter(|it| !it.artifacts.is_empty())
            .map(|it| (it.version.clone(), known(it)))
            .collect();
        Self { releases, tags: package.tags.clone(), missing_since: None }
    }
}

/// Where a release has only one file, a new name for it is no new file.
fn file_key(artifact: &Artifact) -> String {
    if artifact.pick.is_some() { artifact.file_name.clone() } else { String::new() }
}

fn bare(event: Event) -> Observation {
    Observation { event, release: None, previous: None }
}

fn reason(text: &Option<String>) -> Option<String> {
    text.as_ref().filter(|it| !it.is_empty()).map(|it| it.chars().take(500).collect())
}
