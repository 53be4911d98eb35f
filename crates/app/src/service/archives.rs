//! Downloads each archive once, and reads it back.

use std::sync::Arc;

use bytes::Bytes;
use shipdiff_registry::{Attestation, Digest};
use shipdiff_review::findings::Provenance;
use url::Url;

use super::{Choice, Service, off_thread};
use crate::{
    comparison::{Listing, Package, Pair, Side},
    error::{Error, ErrorKind, Result},
    store::{BlobKey, StoredArchive},
};

/// Told a file's name, the bytes received so far, and the total if it is known.
pub type Progress = Option<Arc<dyn Fn(&str, u64, Option<u64>) + Send + Sync>>;

/// An archive that has been downloaded.
#[derive(Clone)]
pub struct Held {
    pub choice: Choice,
    pub digest: Digest,
    provenance: Option<Provenance>,
}

impl Held {
    pub(super) fn listing(&self) -> Listing {
        let host = Url::parse(&self.choice.artifact.url).ok().map(|it| it.authority().to_owned());
        Listing { manifest: self.choice.release.manifest.clone(), registry_hosts: host.into_iter().collect() }
    }

    pub fn side(&self) -> Side {
        let Choice { package, release, artifact, .. } = &self.choice;
        let others = release.artifacts.iter().filter(|it| it.file_name != artifact.file_name);
        Side {
            artifact: Some(artifact.file_name.clone()),
            digest: Some(self.digest.clone()),
            pick: artifact.pick.clone(),
            unexamined_artifacts: others.map(|it| it.file_name.clone()).collect(),
            verified: !artifact.checksums.is_empty(),
            published: artifact.published.clone().or_else(|| release.published.clone()),
            publisher: release.publisher.clone(),
            provenance: self.provenance.clone(),
            deprecated: release.deprecated.clone(),
            yanked: artifact.yanked.is_some(),
            yanked_reason: artifact.yanked.clone().filter(|it| !it.is_empty()),
            ..Side::new(package.ecosystem, &package.name, &release.version)
        }
    }
}

impl Service {
    pub async fn hold(self: &Arc<Self>, choice: Choice, progress: &Progress) -> Result<Held> {
        let digest = match self.look_up(&choice).await? {
            Some(digest) => digest,
            None => self.download(&choice, progress, true).await?,
        };
        match &choice.pin {
            Some(pin) if *pin != digest => {
                Err(Error::not_found(format!("{} has the digest {digest}, not {pin}", choice.artifact.file_name)))
            }
            _ => Ok(Held { provenance: self.provenance(&choice, &digest).await?, choice, digest }),
        }
    }

    async fn provenance(&self, choice: &Choice, digest: &Digest) -> Result<Option<Provenance>> {
        let Some(url) = &choice.artifact.provenance_url else { return Ok(None) };
        let key = BlobKey::attestation(digest);
        if let Some(stored) = self.store.blobs.get(&key).await?.and_then(|it| serde_json::from_slice(&it).ok()) {
            return Ok(Some(stored));
        }
        // An outage leaves it unknown for now. It is part of a result's key, so that result is not kept for later.
        let Ok(Attestation { repository, commit, workflow }) = self.registries.attestation(&choice.package, url).await
        else {
            return Ok(Some(Provenance::default()));
        };
        let provenance = Provenance { repository, commit, workflow };
        self.store.blobs.put(&key, serde_json::to_vec(&provenance).unwrap_or_default().into()).await?;
        Ok(Some(provenance))
    }

    pub async fn hold_pair(
        self: &Arc<Self>,
        (from, to): (Option<Choice>, Choice),
        progress: &Progress,
    ) -> Result<(Option<Held>, Held)> {
        let from = async {
            let Some(from) = from else { return Ok(None) };
            self.hold(from, progress).await.map(Some)
        };
        tokio::try_join!(from, self.hold(to, progress))
    }

    async fn look_up(&self, Choice { package, release, artifact, pin }: &Choice) -> Result<Option<Digest>> {
        let registry = self.registries.source(package)?;
        let mut archives = self.store.archives(&registry, package, &release.version).await?.into_iter();
        let Some(mut archive) = archives.find(|it| it.is(artifact) && pin.as_ref().is_none_or(|pin| *pin == it.digest))
        else {
            return Ok(None);
        };
        // A release may be deprecated or yanked later, and the stored copy should know.
        if archive.release != *release {
            archive.release = release.clone();
            self.store.remember_archive(&registry, package, &archive).await?;
        }
        Ok(Some(archive.digest))
    }

    async fn download(self: &Arc<Self>, choice: &Choice, progress: &Progress, trusts_store: bool) -> Result<Digest> {
        let key = (choice.package.clone(), format!("{} {:?}", choice.artifact.url, choice.artifact.checksums));
        let (this, choice, progress) = (self.clone(), choice.clone(), progress.clone());
        let work = async move {
            let _permit = this.downloads.acquire().await;
            // Another flight may have landed since the caller looked.
            if let Some(digest) = this.look_up(&choice).await?.filter(|_| trusts_store) {
                return Ok(digest);
            }
            let Choice { package, release, artifact, .. } = choice;
            let report = |received, total| progress.iter().for_each(|it| it(&artifact.file_name, received, total));
            let bytes = this.registries.download(&package, &artifact, &report).await?;
            let (digest, bytes) = off_thread(move || (Digest::of(&bytes), bytes)).await?;
            this.store.blobs.put(&BlobKey::archive(&digest), bytes).await?;
            let archive = StoredArchive::new(release, &artifact, digest);
            this.store.remember_archive(&this.registries.source(&package)?, &package, &archive).await?;
            Ok(archive.digest)
        };
        self.download_flights.join(key, work).await
    }

    /// The archive's bytes, downloaded again if the stored ones are gone or altered.
    pub async fn bytes(self: &Arc<Self>, held: &Held) -> Result<Bytes> {
        let intact = || async {
            let (stored, digest) = (self.store.blobs.get(&BlobKey::archive(&held.digest)).await?, held.digest.clone());
            off_thread(move || stored.filter(|it| Digest::of(it) == digest)).await
        };
        if let Some(bytes) = intact().await? {
            return Ok(bytes);
        }
        self.download(&held.choice, &None, false).await?;
        let changed = || {
            format!("{} is no longer stored, and its registry now serves other bytes", held.choice.artifact.file_name)
        };
        intact().await?.ok_or_else(|| Error::new(ErrorKind::Registry, changed()))
    }

    pub async fn read(self: &Arc<Self>, held: &Held) -> Result<Package> {
        let (bytes, side, limits) = (self.bytes(held).await?, held.side(), self.limits);
        let (file_name, listing) = (held.choice.artifact.file_name.clone(), Some(held.listing()));
        off_thread(move || match shipdiff_archive::read(side.ecosystem, &file_name, &bytes, limits) {
            Ok(snapshot) => Ok(Package { listing, ..Package::new(side, snapshot) }),
            Err(cause) => Err(Error::archive(&file_name, &cause)),
        })
        .await?
    }

    pub async fn read_pair(self: &Arc<Self>, from: Option<&Held>, to: &Held) -> Result<Pair> {
        let from = async {
            let Some(from) = from else { return Ok(Package::nothing(&to.side())) };
            self.read(from).await
        };
        let (from, to) = tokio::try_join!(from, self.read(to))?;
        Ok(Pair { from, to })
    }
}
