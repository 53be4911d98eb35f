//! From what was asked for to the two archives that are meant.

use std::{sync::Arc, time::Duration};

use shipdiff_base::{
    clock,
    error::{Error, ErrorKind, Result},
};
use shipdiff_registry::{Artifact, Package, PackageId, Release, Wanted, choose_artifacts};

use crate::{
    archives::Archives,
    listings::{Freshness, Listings},
    request::{Choice, Request, Sides, Target},
};

/// How long a registry is waited for when a stored copy could answer.
const PATIENCE: Duration = Duration::from_secs(4);

/// A release, and which of its files the request allows.
struct Found {
    release: Release,
    pick: Option<String>,
}

impl Found {
    fn in_listing(package: &Package, version: &Wanted) -> Result<Self> {
        let (release, pick) = package.find(version)?;
        Ok(Self { release: release.clone(), pick: pick.map(str::to_owned) })
    }

    fn candidates(&self, target: &Target) -> Result<Vec<&Artifact>> {
        let mut files = self.release.candidates(&target.package, self.pick.as_deref())?;
        // For a range, pip passes over a yanked file as it does over a yanked release.
        if target.is_range() && files.iter().any(|file| file.yanked.is_none()) {
            files.retain(|file| file.yanked.is_none());
        }
        Ok(files)
    }

    fn choose(&self, target: &Target, artifact: &Artifact) -> Choice {
        Choice { pin: target.digest.clone(), ..Choice::new(&target.package, &self.release, artifact) }
    }
}

pub struct Resolver {
    listings: Arc<Listings>,
    archives: Arc<Archives>,
}

impl Resolver {
    pub(super) fn new(listings: &Arc<Listings>, archives: &Arc<Archives>) -> Self {
        Self { listings: listings.clone(), archives: archives.clone() }
    }

    pub async fn resolve(&self, request: &Request) -> Result<Sides<Choice>> {
        let Sides { from: old, to: new } = self.find_both(request).await?;
        let old_files = match &old {
            Some(old) => old.candidates(&request.from)?,
            None => Vec::new(),
        };
        let new_files = new.candidates(&request.to)?;
        let (old_file, new_file) = choose_artifacts(&request.to.package, &old_files, &new_files);
        Ok(Sides {
            from: old.as_ref().zip(old_file).map(|(old, file)| old.choose(&request.from, file)),
            to: new.choose(&request.to, new_file),
        })
    }

    pub(super) async fn resolve_one(&self, target: &Target) -> Result<Choice> {
        let from = Target::new(target.package.clone(), Wanted::Nothing);
        Ok(self.resolve(&Request { from, to: target.clone() }).await?.to)
    }

    pub(super) async fn listing(&self, id: &PackageId) -> Result<Arc<Package>> {
        self.listings.get(id, Freshness::Now).await
    }

    /// The releases such as `1.0+cpu`, which Python's `==1.0` matches too.
    pub(super) async fn local_versions(&self, id: &PackageId, version: &str) -> Result<Vec<Release>> {
        let package = self.listings.get(id, Freshness::Recent).await?;
        let is_local = |release: &&Release| {
            let public = release.version.split_once('+').map(|(public, _)| public);
            public.is_some_and(|public| id.is_same_version(public, version)) && !release.artifacts.is_empty()
        };
        Ok(package.releases.iter().filter(is_local).cloned().collect())
    }

    /// How many releases the registry lists, and when the first of them was published.
    pub(super) async fn history(&self, id: &PackageId) -> Result<(usize, Option<String>)> {
        let package = self.listings.get(id, Freshness::Recent).await?;
        let releases = || package.releases.iter().filter(|release| !release.artifacts.is_empty());
        let times = releases().filter_map(|release| release.published.as_ref());
        Ok((releases().count(), times.min_by_key(|time| clock::parse(time).unwrap_or(i64::MAX)).cloned()))
    }

    async fn find_both(&self, Request { from, to }: &Request) -> Result<Sides<Found>> {
        match from.version {
            _ if from.version == Wanted::Nothing || from.is_source() => {
                Ok(Sides { from: None, to: self.find(to).await? })
            }
            Wanted::Previous if from.package != to.package => {
                Err(Error::bad_request("`prev` needs both sides to be one package"))
            }
            Wanted::Previous => {
                let package = self.listings.get(&to.package, Freshness::Now).await?;
                let new = Found::in_listing(&package, &to.version)?;
                let old = package.previous(&new.release).map(|release| Found { release: release.clone(), pick: None });
                Ok(Sides { from: old, to: new })
            }
            _ => {
                let (old, new) = tokio::try_join!(self.find(from), self.find(to))?;
                Ok(Sides { from: Some(old), to: new })
            }
        }
    }

    /// Prefers the registry's word, and falls back on a stored copy when the registry is slow, away or has dropped it.
    async fn find(&self, target: &Target) -> Result<Found> {
        let Some(stored) = self.find_stored(target).await? else { return self.find_listed(target).await };
        if target.digest.is_some() {
            return Ok(stored);
        }
        match tokio::time::timeout(PATIENCE, self.find_listed(target)).await {
            Ok(Ok(listed)) => Ok(listed),
            Ok(Err(error)) if matches!(error.kind, ErrorKind::RegistryDenied | ErrorKind::Quarantined) => Err(error),
            _ => Ok(stored),
        }
    }

    async fn find_stored(&self, target: &Target) -> Result<Option<Found>> {
        let Wanted::Version(text) = &target.version else { return Ok(None) };
        let (version, pick) = target.package.split_pick(text);
        for choice in self.archives.stored_choices(&target.package, version).await? {
            if target.digest.is_none() || target.digest == choice.pin {
                let pinned_file = target.digest.is_some().then_some(choice.artifact.file_name);
                return Ok(Some(Found { release: choice.release, pick: pick.map(str::to_owned).or(pinned_file) }));
            }
        }
        Ok(None)
    }

    async fn find_listed(&self, Target { package, version, .. }: &Target) -> Result<Found> {
        // Only an exact version can be answered from a recent listing: tags move, and new versions appear.
        let freshness = match version {
            Wanted::Version(text) if self.listings.has_seen(package, package.split_pick(text).0) => Freshness::Recent,
            _ => Freshness::Now,
        };
        Found::in_listing(&*self.listings.get(package, freshness).await?, version)
    }
}
