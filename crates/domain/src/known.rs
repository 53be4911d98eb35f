//! Compares a registry's listing with what was known of it. There is no I/O here.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use shipdiff_assess::findings::{Finding, Rule};
use shipdiff_base::clock;
use shipdiff_registry::{Artifact, Checksum, Package, PackageId, Release};

use crate::event::{Event, EventType};

const MAX_REASON_CHARS: usize = 500;

/// Stored as JSON, so a new field needs a default.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Known {
    releases: BTreeMap<String, KnownRelease>,
    tags: BTreeMap<String, String>,
    /// Since when the registry has had nothing under this name.
    pub missing_since: Option<i64>,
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
    /// A removed release stays too, so that its return is not taken for a new release.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    removed: bool,
    /// Since when a listing has lacked it, while that is too short to count as a removal.
    #[serde(skip_serializing_if = "Option::is_none")]
    missing_since: Option<i64>,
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
pub struct Observation {
    pub event: Event,
    pub release: Option<Release>,
    pub previous: Option<Release>,
}

impl Observation {
    /// The install hooks that the registry lists for it and not for the release before. They need no archive.
    pub fn listed_hooks(&self) -> Vec<Finding> {
        let old = self.previous.as_ref().map(Release::listed_hooks).unwrap_or_default();
        let new = self.release.iter().flat_map(Release::listed_hooks).filter(|hook| !old.contains(hook));
        new.map(|(hook, command)| {
            Finding::new(Rule::InstallScript, format!("the registry lists a new {hook} hook: {command}"))
        })
        .collect()
    }
}

impl Known {
    pub fn is_empty(&self) -> bool {
        self.releases.is_empty()
    }

    pub fn has_release(&self, version: &str) -> bool {
        self.releases.contains_key(version)
    }

    /// What is known after a first look, which announces nothing.
    pub fn baseline(package: &Package) -> Self {
        let mut releases = BTreeMap::new();
        for release in releases_with_files(package) {
            let known = KnownRelease {
                files: release.artifacts.iter().map(|file| (file_key(file), Fingerprint::of(file))).collect(),
                yanked: yanked_files(release).map(|file| file.file_name.clone()).collect(),
                deprecated: release.deprecated.is_some(),
                ..KnownRelease::default()
            };
            releases.insert(release.version.clone(), known);
        }
        Self { releases, tags: package.tags.clone(), missing_since: None }
    }

    /// What would have been known at `time`, by the listing's dates. Without any, only the latest release is new.
    pub fn as_of(package: &Package, time: i64) -> Self {
        let latest = package.tags.get("latest").or(package.releases.last().map(|release| &release.version));
        let is_dated = first_published(package).is_some();
        let mut then = package.clone();
        for Release { version, published, artifacts, .. } in &mut then.releases {
            // Some registries give whole seconds.
            artifacts.retain(|file| match published_at(published, file) {
                Some(published) => published / 1000 < time / 1000,
                None => is_dated || latest != Some(version),
            });
        }
        let mut known = Self::baseline(&then);
        // Where a tag pointed then is not recorded, so one that now names a later release moves with its event.
        let is_later = |version: &String| {
            !known.releases.contains_key(version)
                && package.release(version).is_some_and(|release| !release.artifacts.is_empty())
        };
        known.tags.retain(|_, version| !is_later(version));
        known
    }

    /// Since when the registry has lacked the whole package, while that is too short to count as a removal.
    pub fn unconfirmed_removal(&self) -> Option<i64> {
        self.missing_since.filter(|_| self.releases.values().any(|release| !release.removed))
    }

    /// Takes in a listing, and gives what changed. A release is removed once it has been missing for `patience`.
    pub fn update(&mut self, package: &Package, patience: Duration) -> Vec<Observation> {
        let mut changes = Vec::new();
        let mut listed = HashSet::new();
        for release in releases_with_files(package) {
            self.update_release(package, release, &mut changes);
            listed.insert(release.version.as_str());
        }
        changes.extend(self.remove_all_but(&package.id, &listed, patience));
        if package.id.has_tags() {
            self.update_tags(package, &mut changes);
        }
        self.missing_since = None;
        changes
    }

    /// `reason` is the registry's, if it gives one.
    pub fn remove_all(&mut self, id: &PackageId, reason: Option<String>) -> Vec<Observation> {
        let mut removals = self.remove_all_but(id, &HashSet::new(), Duration::ZERO);
        for removal in &mut removals {
            removal.event.message.clone_from(&reason);
        }
        removals
    }

    fn remove_all_but(&mut self, id: &PackageId, listed: &HashSet<&str>, patience: Duration) -> Vec<Observation> {
        let mut changes = Vec::new();
        for (version, known) in &mut self.releases {
            if known.removed || listed.contains(version.as_str()) {
                known.missing_since = None;
            } else if clock::since(*known.missing_since.get_or_insert_with(clock::now)) >= patience {
                known.removed = true;
                changes.push(bare(Event::new(EventType::Removed, id, version)));
            }
        }
        changes
    }

    fn update_tags(&mut self, package: &Package, changes: &mut Vec<Observation>) {
        for (tag, version) in &package.tags {
            let previous = self.tags.insert(tag.clone(), version.clone());
            if previous.as_ref() == Some(version) {
                continue;
            }
            // A tag that moves with a publish is part of that event.
            let published = changes.iter_mut().find(|Observation { event, .. }| {
                event.r#type == EventType::Published && event.version == *version && event.tag.is_none()
            });
            match published {
                Some(published) => published.event.tag = Some(tag.clone()),
                None => {
                    let event = Event::new(EventType::TagMoved, &package.id, version);
                    changes.push(bare(Event { tag: Some(tag.clone()), previous, ..event }));
                }
            }
        }
    }

    fn update_release(&mut self, package: &Package, release: &Release, changes: &mut Vec<Observation>) {
        let event = |r#type, artifact: Option<&Artifact>| Event {
            artifact: artifact.map(|file| file.file_name.clone()),
            ..Event::new(r#type, &package.id, &release.version)
        };
        let reviewed =
            |event| Observation { event, release: Some(release.clone()), previous: package.previous(release).cloned() };
        let known = self.releases.entry(release.version.clone()).or_default();
        let is_new = known.files.is_empty();
        if is_new {
            changes.push(reviewed(event(EventType::Published, None)));
        } else if known.removed {
            changes.push(bare(event(EventType::Restored, None)));
        }
        for artifact in &release.artifacts {
            let r#type = match known.files.insert(file_key(artifact), Fingerprint::of(artifact)) {
                None if !is_new => EventType::ArtifactAdded,
                Some(before) if before.differs_from(artifact) => EventType::ArtifactChanged,
                _ => continue,
            };
            changes.push(reviewed(event(r#type, Some(artifact))));
        }

        if let Some(file) = yanked_files(release).find(|file| !known.yanked.contains(&file.file_name)) {
            changes.push(bare(Event {
                message: reason(&file.yanked),
                ..event(EventType::Yanked, release.yanked().is_none().then_some(file))
            }));
        }
        if release.deprecated.is_some() && !known.deprecated {
            changes.push(bare(Event { message: reason(&release.deprecated), ..event(EventType::Deprecated, None) }));
        }
        known.yanked = yanked_files(release).map(|file| file.file_name.clone()).collect();
        known.deprecated = release.deprecated.is_some();
        known.removed = false;
    }
}

/// When the package's first file was published, if the registry says.
pub fn first_published(package: &Package) -> Option<i64> {
    let first_of =
        |release: &Release| release.artifacts.iter().filter_map(|file| published_at(&release.published, file)).min();
    package.releases.iter().filter_map(first_of).min()
}

fn published_at(of_release: &Option<String>, file: &Artifact) -> Option<i64> {
    clock::parse(file.published.as_ref().or(of_release.as_ref())?)
}

fn releases_with_files(package: &Package) -> impl Iterator<Item = &Release> {
    package.releases.iter().filter(|release| !release.artifacts.is_empty())
}

fn yanked_files(release: &Release) -> impl Iterator<Item = &Artifact> {
    release.artifacts.iter().filter(|file| file.yanked.is_some())
}

/// Where a release has only one file, a new name for it is no new file.
fn file_key(artifact: &Artifact) -> String {
    if artifact.pick.is_some() { artifact.file_name.clone() } else { String::new() }
}

fn bare(event: Event) -> Observation {
    Observation { event, release: None, previous: None }
}

fn reason(text: &Option<String>) -> Option<String> {
    text.as_ref().filter(|text| !text.is_empty()).map(|text| text.chars().take(MAX_REASON_CHARS).collect())
}
