//! From what was asked for to the two archives that are meant.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use shipdiff_registry::{Artifact, Digest, Package, PackageId, Release, Wanted, choose_artifacts};

use super::{FRESH_FOR, Service};
use crate::{
    error::{Error, ErrorKind, Result},
    store::StoredArchive,
};

/// How long a registry is waited for when a stored copy could answer.
const PATIENCE: Duration = Duration::from_secs(4);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub package: PackageId,
    pub version: Wanted,
    /// A version is not an identity. This pins the archive.
    pub digest: Option<Digest>,
}

impl Target {
    pub fn new(package: PackageId, version: Wanted) -> Self {
        Self { package, version, digest: None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Request {
    pub from: Target,
    pub to: Target,
}

/// One archive of a release, not necessarily downloaded yet.
#[derive(Clone)]
pub struct Choice {
    pub package: PackageId,
    pub release: Release,
    pub artifact: Artifact,
    pub pin: Option<Digest>,
}

impl Choice {
    /// One file of a new release, after the file of the old one that is most like it.
    pub fn with_counterpart(
        package: &PackageId,
        (old, new): (Option<&Release>, &Release),
        artifact: &Artifact,
    ) -> (Option<Self>, Self) {
        let choice = |release: &Release, artifact: &Artifact| Self {
            package: package.clone(),
            release: release.clone(),
            artifact: artifact.clone(),
            pin: None,
        };
        let old_files: Vec<_> = old.iter().flat_map(|it| &it.artifacts).collect();
        let same = old_files.iter().copied().find(|it| it.file_name == artifact.file_name);
        let counterpart = same.or_else(|| choose_artifacts(package, &old_files, &[artifact]).0);
        (old.zip(counterpart).map(|(release, file)| choice(release, file)), choice(new, artifact))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Freshness {
    /// Ask the registry.
    Now,
    /// A listing from moments ago will do.
    Recent,
    /// Any listing in memory will do.
    Any,
}

/// A release, and which of its files the request allows.
struct Found {
    release: Release,
    pick: Option<String>,
}

impl Service {
    /// A package's releases, as its registry lists them.
    pub async fn package(self: &Arc<Self>, id: &PackageId, freshness: Freshness) -> Result<Arc<Package>> {
        let known = self.listings.get(id);
        match (&known, freshness) {
            (Some((_, package)), Freshness::Any) => return Ok(package.clone()),
            (Some((at, package)), Freshness::Recent) if at.elapsed() < FRESH_FOR => return Ok(package.clone()),
            _ => {}
        }
        let (this, key) = (self.clone(), id.clone());
        let fetch = async move {
            let _turn = this.listing_requests.acquire().await;
            let package = this.registries.package(&key, known.map(|(_, it)| it)).await?;
            this.listings.insert(key, (Instant::now(), package.clone()));
            Ok(package)
        };
        self.listing_flights.join(id.clone(), fetch).await
    }

    /// The old side is `None` for the empty package.
    pub async fn resolve(self: &Arc<Self>, Request { from, to }: &Request) -> Result<(Option<Choice>, Choice)> {
        let (new, old) = match from.version {
            Wanted::Nothing => (self.find(to).await?, None),
            Wanted::Previous if from.package != to.package => {
                return Err(Error::bad_request("`prev` needs both sides to be one package"));
            }
            Wanted::Previous => {
                let package = self.package(&to.package, Freshness::Now).await?;
                let (release, pick) = package.find(&to.version)?;
                let previous = package.previous(release).map(|it| Found { release: it.clone(), pick: None });
                (Found { release: release.clone(), pick: pick.map(str::to_owned) }, previous)
            }
            _ => {
                let (old, new) = tokio::try_join!(self.find(from), self.find(to))?;
                (new, Some(old))
            }
        };
        let old_files = old.as_ref().map(|it| it.release.candidates(&from.package, it.pick.as_deref())).transpose()?;
        let new_files = new.release.candidates(&to.package, new.pick.as_deref())?;
        let (old_file, new_file) = choose_artifacts(&to.package, &old_files.unwrap_or_default(), &new_files);
        let choice = |target: &Target, found: &Found, artifact: &Artifact| Choice {
            package: target.package.clone(),
            release: found.release.clone(),
            artifact: artifact.clone(),
            pin: target.digest.clone(),
        };
        Ok((old.as_ref().zip(old_file).map(|(found, file)| choice(from, found, file)), choice(to, &new, new_file)))
    }

    pub async fn resolve_one(self: &Arc<Self>, target: &Target) -> Result<Choice> {
        let from = Target::new(target.package.clone(), Wanted::Nothing);
        Ok(self.resolve(&Request { from, to: target.clone() }).await?.1)
    }

    async fn find(self: &Arc<Self>, target: &Target) -> Result<Found> {
        let Some(stored) = self.find_stored(target).await? else { return self.find_listed(target).await };
        if target.digest.is_some() {
            return Ok(stored);
        }
        match tokio::time::timeout(PATIENCE, self.find_listed(target)).await {
            Ok(Ok(listed)) => Ok(listed),
            Ok(Err(error)) if error.kind == ErrorKind::RegistryDenied => Err(error),
            _ => Ok(stored),
        }
    }

    /// The archives that are held of a version, each pinned, the latest first.
    pub async fn stored_choices(&self, package: &PackageId, version: &str) -> Result<Vec<Choice>> {
        let archives = self.store.archives(&self.shelf(package)?, package, version).await?;
        let choice = |it: StoredArchive| {
            let artifact = it.release.artifacts.iter().find(|artifact| it.is(artifact))?.clone();
            Some(Choice { package: package.clone(), release: it.release, artifact, pin: Some(it.digest) })
        };
        Ok(archives.into_iter().filter_map(choice).collect())
    }

    async fn find_stored(&self, target: &Target) -> Result<Option<Found>> {
        let Wanted::Version(text) = &target.version else { return Ok(None) };
        let (version, pick) = target.package.split_pick(text);
        let stored = self.stored_choices(&target.package, version).await?;
        Ok(stored.into_iter().find(|it| target.digest.is_none() || target.digest == it.pin).map(|it| {
            let pinned = target.digest.is_some().then_some(it.artifact.file_name);
            Found { release: it.release, pick: pick.map(str::to_owned).or(pinned) }
        }))
    }

    async fn find_listed(self: &Arc<Self>, target: &Target) -> Result<Found> {
        // Only an exact version can be answered from a recent listing: tags move, and new versions appear.
        let recent = self.listings.get(&target.package).filter(|(_, package)| match &target.version {
            Wanted::Version(text) => package.release(target.package.split_pick(text).0).is_some(),
            _ => false,
        });
        let package =
            self.package(&target.package, if recent.is_some() { Freshness::Recent } else { Freshness::Now }).await?;
        let (release, pick) = package.find(&target.version)?;
        Ok(Found { release: release.clone(), pick: pick.map(str::to_owned) })
    }
}
