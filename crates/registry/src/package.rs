use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use shipdiff_model::{Ecosystem, Publishing, npm, platform::Restriction};
use url::Url;

use crate::{Checksum, Digest, Error, PackageId, Wanted, pypi};

const MAX_SUGGESTIONS: usize = 5;

/// What a registry lists for a package.
#[derive(Clone, Debug)]
pub struct Package {
    pub id: PackageId,
    /// From the lowest version to the highest.
    pub releases: Vec<Release>,
    /// The versions that it still names and no longer has, each with the time of its publication.
    pub removed: BTreeMap<String, String>,
    pub tags: BTreeMap<String, String>,
    pub edition: Edition,
}

/// Tells one state of a listing from another, so that one that is known is not downloaded or read again.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Edition {
    /// For asking the registry whether anything has changed.
    pub etag: Option<String>,
    /// Of the address that gave the `etag`, if that is known. A listing's links can be relative to its address.
    pub place: Option<Digest>,
    /// Of the replies, for a registry that sends them whole each time.
    pub digest: Option<Digest>,
}

impl Edition {
    pub(crate) fn place_of(url: &Url) -> Digest {
        Digest::of(url.as_str().as_bytes())
    }

    pub(crate) fn etag_at(&self, url: &Url) -> Option<&str> {
        let has_moved = self.place.as_ref().is_some_and(|place| *place != Self::place_of(url));
        if has_moved { None } else { self.etag.as_deref() }
    }
}

impl Package {
    /// Whether the address of a file has a password or a query, which may be a signature that is secret and that expires.
    pub fn has_signed_addresses(&self) -> bool {
        let is_signed =
            |url: &String| url.contains('?') || url.split('/').nth(2).is_some_and(|host| host.contains('@'));
        let files = self.releases.iter().flat_map(|release| &release.artifacts);
        files.flat_map(|file| file.provenance_url.iter().chain([&file.url])).any(is_signed)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Release {
    pub version: String,
    pub prerelease: bool,
    pub published: Option<String>,
    pub publisher: Option<String>,
    /// `None` if it is not known, which is also so for a release that an earlier version stored.
    pub publishing: Option<Publishing>,
    /// The publisher's message.
    pub deprecated: Option<String>,
    pub artifacts: Vec<Artifact>,
    /// The parts of the registry's copy of the manifest that an install acts on, and `gitHead`, as JSON.
    pub manifest: Option<String>,
    /// The hashes of files that no installer takes any more, such as eggs. Lockfiles still list them.
    pub other_checksums: Vec<Checksum>,
    /// By the registry's copy of the manifest.
    pub platforms: Restriction,
}

/// One downloadable file of a release.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Artifact {
    pub file_name: String,
    /// What picks it after `__` in a version, where a release can have several files.
    pub pick: Option<String>,
    pub url: String,
    pub checksums: Vec<Checksum>,
    pub size: Option<u64>,
    pub published: Option<String>,
    /// The reason, which may be empty.
    pub yanked: Option<String>,
    pub provenance_url: Option<String>,
    /// The versions of Python that the index offers it to.
    pub requires_python: Option<String>,
}

impl Release {
    /// The reason, if every file is yanked.
    pub fn yanked(&self) -> Option<&str> {
        let first = self.artifacts.first()?.yanked.as_deref();
        first.filter(|_| self.artifacts.iter().all(|it| it.yanked.is_some()))
    }

    /// The install hooks in the registry's copy of the manifest, each with its command.
    pub fn listed_hooks(&self) -> Vec<(&'static str, String)> {
        let manifest = self.manifest.as_deref().and_then(|json| serde_json::from_str(json).ok());
        let manifest: serde_json::Value = manifest.unwrap_or_default();
        let with_command = |hook| Some((hook, manifest["scripts"][hook].as_str()?.to_owned()));
        npm::INSTALL_HOOKS.into_iter().filter_map(with_command).collect()
    }

    /// The files that `pick` allows. There is at least one.
    pub fn candidates(&self, package: &PackageId, pick: Option<&str>) -> Result<Vec<&Artifact>, Error> {
        let found: Vec<_> = self.artifacts.iter().filter(|it| pick.is_none_or(|pick| it.is_picked_by(pick))).collect();
        let (package, version) = (package.clone(), self.version.clone());
        match pick {
            _ if !found.is_empty() => Ok(found),
            Some(wanted) if !self.artifacts.is_empty() => {
                let files = self.artifacts.iter().map(|it| it.pick.as_ref().unwrap_or(&it.file_name).clone()).collect();
                Err(Error::UnknownFile { package, version, wanted: wanted.to_owned(), files })
            }
            _ => Err(Error::NoFiles { package, version }),
        }
    }
}

impl Artifact {
    fn is_picked_by(&self, wanted: &str) -> bool {
        self.file_name == wanted
            || self.pick.as_deref().is_some_and(|it| it == wanted || it.trim_end_matches(".whl") == wanted)
    }
}

/// Chooses like with like out of each side's candidates. `from` is empty for the empty package; `to` never is.
pub fn choose_artifacts<'a>(
    package: &PackageId,
    from: &[&'a Artifact],
    to: &[&'a Artifact],
) -> (Option<&'a Artifact>, &'a Artifact) {
    // Picking one file of a release and comparing it with that release means comparing it with another file.
    let others = |these: &[&'a Artifact], those: &[&'a Artifact]| -> Vec<_> {
        these.iter().copied().filter(|it| these.len() == 1 || those != [*it]).collect()
    };
    let (from, to) = (others(from, to), others(to, from));
    match package.ecosystem {
        Ecosystem::Npm => (from.first().copied(), to[0]),
        Ecosystem::Pypi => pypi::closest(&from, &to),
    }
}

impl Package {
    /// The release that a version, a tag or a range names, and the file that it picks, if any.
    pub fn find<'a>(&self, wanted: &'a Wanted) -> Result<(&Release, Option<&'a str>), Error> {
        let (text, may_be_version) = match wanted {
            Wanted::Version(text) | Wanted::Lowest(text) => (text, true),
            Wanted::Tag(text) => (text, false),
            _ => return Err(Error::BadSpec(format!("`{wanted}` can only be the side that is compared from"))),
        };
        let (name, pick) = self.id.split_pick(text);
        let by_version = may_be_version.then(|| self.release(name)).flatten();
        let release = by_version.or_else(|| self.release(self.tags.get(name)?));
        let release = release.or_else(|| match wanted {
            Wanted::Lowest(_) => self.lowest_in_range(name),
            Wanted::Version(_) => self.best_in_range(name),
            _ => None,
        });
        let unknown =
            || Error::UnknownVersion { package: self.id.clone(), wanted: name.to_owned(), near: self.near(name) };
        Ok((release.ok_or_else(unknown)?, pick))
    }

    pub fn release(&self, version: &str) -> Option<&Release> {
        let exact = self.releases.iter().find(|it| it.version == version);
        exact.or_else(|| self.releases.iter().find(|it| self.id.is_same_version(&it.version, version)))
    }

    /// The highest lower version, skipping prereleases unless `release` is one itself.
    pub fn previous(&self, release: &Release) -> Option<&Release> {
        let lower = self.releases.iter().rev().skip_while(|it| it.version != release.version).skip(1);
        lower.into_iter().find(|it| (release.prerelease || !it.prerelease) && !it.artifacts.is_empty())
    }

    /// The versions and tags that someone who typed `wanted` may have meant.
    fn near(&self, wanted: &str) -> Vec<String> {
        let wanted: String = wanted.trim_start_matches(['^', '~', '=', 'v']).chars().take(64).collect();
        let releases =
            self.releases.iter().rev().filter(|it| it.version.len() <= 64).map(|it| (&it.version, it.prerelease));
        let mut names: Vec<_> =
            releases.chain(self.tags.keys().filter(|it| it.len() <= 64).map(|tag| (tag, false))).collect();
        names.sort_by_cached_key(|(name, prerelease)| {
            let shared = name.split('.').zip(wanted.split('.')).take_while(|(a, b)| a == b).count();
            let distance = strsim::damerau_levenshtein(name, &wanted);
            (std::cmp::Reverse(shared), distance.min(3), *prerelease)
        });
        names.into_iter().take(MAX_SUGGESTIONS).map(|(name, _)| name.clone()).collect()
    }
}
