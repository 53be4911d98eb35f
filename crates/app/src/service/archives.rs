//! Downloads each archive once, and reads it back.

use std::sync::Arc;

use bytes::Bytes;
use shipdiff_archive::{Limit, Limits};
use shipdiff_registry::{Ambient, Attestation, Checksum, Digest, PackageId};
use shipdiff_review::findings::Provenance;
use tokio::sync::OwnedSemaphorePermit;
use url::Url;

use super::{Choice, Service, off_thread};
use crate::{
    comparison::{Listing, Package, Pair, Side},
    error::{Error, ErrorKind, Result},
    metrics::METRICS,
    store::{BlobKey, Pack, Records, StoredArchive},
};

/// What the name of a public service's shelf starts with. The registry's address follows.
pub const PUBLIC_SHELF: &str = "public ";
/// For a version and a file name together. They are part of a key, and PostgreSQL indexes no long one.
const MOST_NAME_BYTES: usize = 1024;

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
        if choice.release.version.len() + choice.artifact.file_name.len() > MOST_NAME_BYTES {
            let message = format!("its version and file name are over the limit of {MOST_NAME_BYTES} bytes");
            return Err(Error::new(
                ErrorKind::Unreadable,
                format!("a release of {} cannot be kept: {message}", choice.package.name),
            ));
        }
        let digest = match self.look_up(&choice).await? {
            Some(digest) => digest,
            None => self.download(&choice, progress, true).await?,
        };
        self.store.blobs.touch(&BlobKey::archive(&digest));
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
        if let Some(pack) = Pack::open(&self.store.blobs, key.clone()).await? {
            match pack.read(0, |json| serde_json::from_slice(&json).ok()).await {
                Err(error) if error.kind == ErrorKind::Damaged => {}
                stored => return stored.map(Some),
            }
        }
        // An outage leaves it unknown for now. It is part of a result's key, so that result is not kept for later.
        let Ok(Attestation { repository, commit, workflow }) = self.registries.attestation(&choice.package, url).await
        else {
            return Ok(Some(Provenance::default()));
        };
        let provenance = Provenance { repository, commit, workflow };
        self.store.blobs.put(&key, Records::json(&provenance)?.encode(&key)).await?;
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

    /// A place in the queue, if any of these is still to be downloaded.
    pub(super) async fn enqueue_downloads(
        &self,
        choices: [Option<&Choice>; 2],
    ) -> Result<Option<OwnedSemaphorePermit>> {
        for choice in choices.into_iter().flatten() {
            if self.look_up(choice).await?.is_none() {
                return self.budget.enqueue().map(Some);
            }
        }
        Ok(None)
    }

    /// What a package's archives are filed under. A public service has a shelf of its own, which holds only what its
    /// registry gave without credentials, since it may share a store with commands and nodes that have them.
    pub fn shelf(&self, package: &PackageId) -> Result<String> {
        let registry = self.registries.source(package)?;
        Ok(if self.ambient == Ambient::Ignore { format!("{PUBLIC_SHELF}{registry}") } else { registry })
    }

    async fn look_up(&self, Choice { package, release, artifact, pin }: &Choice) -> Result<Option<Digest>> {
        let registry = self.shelf(package)?;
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
            METRICS.downloads.inc();
            METRICS.downloaded_bytes.inc_by(bytes.len() as u64);
            let (digest, bytes) = off_thread(move || (Digest::of(&bytes), bytes)).await?;
            this.store.blobs.put(&BlobKey::archive(&digest), bytes).await?;
            let archive = StoredArchive::new(release, &artifact, digest);
            this.store.remember_archive(&this.shelf(&package)?, &package, &archive).await?;
            Ok(archive.digest)
        };
        self.download_flights.join(key, work).await
    }

    /// Whether the archive matches the strongest of `checksums`. Afterwards it is certain to be stored, and intact.
    pub async fn verify(self: &Arc<Self>, held: &Held, checksums: &[Checksum]) -> Result<bool> {
        let size = self.store.blobs.size(&BlobKey::archive(&held.digest)).await?;
        let _reservation = self.budget.comparisons.reserve(size.unwrap_or(0)).await;
        let (bytes, checksums) = (self.bytes(held).await?, checksums.to_vec());
        off_thread(move || Checksum::verify(&checksums, &bytes).is_ok()).await
    }

    /// The archive's bytes, downloaded again if the stored ones are gone or altered.
    async fn bytes(self: &Arc<Self>, held: &Held) -> Result<Bytes> {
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

    /// Reads `held`, or the empty package that stands before `to`. `None` if it unpacks to more than `limits` allow,
    /// and the service's own allow more.
    pub(super) async fn read_side(
        self: &Arc<Self>,
        held: Option<&Held>,
        to: &Held,
        limits: Limits,
    ) -> Result<Option<Package>> {
        let Some(held) = held else { return Ok(Some(Package::nothing(&to.side()))) };
        let (bytes, side, is_tighter) = (self.bytes(held).await?, held.side(), limits.unpacked < self.limits.unpacked);
        let (file_name, listing) = (held.choice.artifact.file_name.clone(), Some(held.listing()));
        off_thread(move || match shipdiff_archive::read(side.ecosystem, &file_name, &bytes, limits) {
            Ok(snapshot) => Ok(Some(Package { listing, ..Package::new(side, snapshot) })),
            Err(shipdiff_archive::Error::OverLimit(Limit::Unpacked(_))) if is_tighter => Ok(None),
            Err(cause) => Err(Error::archive(&file_name, &cause)),
        })
        .await?
    }

    /// For a command that compares one pair, and so needs no budget.
    pub async fn read_pair(self: &Arc<Self>, from: Option<&Held>, to: &Held) -> Result<Pair> {
        let read = |held| self.read_side(held, to, self.limits);
        let (from, to) = tokio::try_join!(read(from), read(Some(to)))?;
        let pair = from.zip(to).map(|(from, to)| Pair { from, to });
        pair.ok_or_else(|| Error::new(ErrorKind::Internal, "an archive was read within the wrong limits"))
    }
}
