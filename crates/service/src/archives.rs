//! Downloads each archive once, and reads it back.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::FutureExt;
use sha2::{Digest as _, Sha512};
use shipdiff_base::{
    blocking::off_thread,
    error::{Error, ErrorKind, Result},
    metrics::METRICS,
};
use shipdiff_registry::{Ambient, Checksum, Digest, PackageId, Registries};
use shipdiff_store::{archives::StoredArchive, blobs::BlobKey, handle::Store};
use tokio::sync::Semaphore;

use crate::{
    archive::Archive,
    attestations::Attestations,
    budget::{Budget, QueuePlace},
    checked_archives::CheckedArchives,
    flights::Flights,
    provenance::root::TrustRoot,
    request::{Choice, Sides},
};

/// What a public service's namespaces start with. The registry's address follows. It is stored, so it must not change.
pub const PUBLIC_NAMESPACE: &str = "public ";
/// For a version and a file name together. They are part of a key, and PostgreSQL indexes no long one.
const MAX_NAME_BYTES: usize = 1024;
const CONCURRENT_DOWNLOADS: usize = 8;

/// Told a file's name, the bytes received so far, and the total if it is known.
pub type Progress = Option<Arc<dyn Fn(&str, u64, Option<u64>) + Send + Sync>>;

/// Downloads with the same key are one download.
#[derive(Clone, PartialEq, Eq, Hash)]
struct DownloadKey {
    package: PackageId,
    url: String,
    checksums: Vec<String>,
    need: Need,
}

#[derive(Clone)]
struct Download {
    digest: Digest,
    /// `None` if it turned out to be stored already.
    bytes: Option<Bytes>,
}

/// Why an archive is downloaded.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Need {
    /// The database does not know it.
    Unknown,
    /// The database knows it, but its blob is gone or altered.
    Damaged,
}

pub struct Archives {
    registries: Arc<Registries>,
    store: Arc<Store>,
    budget: Arc<Budget>,
    ambient: Ambient,
    attestations: Arc<Attestations>,
    checked: CheckedArchives,
    downloads: Semaphore,
    flights: Flights<DownloadKey, Download>,
}

impl Archives {
    pub(super) fn new(
        registries: &Arc<Registries>,
        store: &Arc<Store>,
        budget: &Arc<Budget>,
        ambient: Ambient,
        trust_root: TrustRoot,
    ) -> Self {
        Self {
            registries: registries.clone(),
            store: store.clone(),
            budget: budget.clone(),
            ambient,
            attestations: Attestations::new(registries, store, trust_root),
            checked: CheckedArchives::new(),
            downloads: Semaphore::new(CONCURRENT_DOWNLOADS),
            flights: Flights::default(),
        }
    }

    /// Downloads the archive unless it is stored already.
    pub async fn fetch(self: &Arc<Self>, choice: Choice, progress: &Progress) -> Result<Archive> {
        if choice.release.version.len() + choice.artifact.file_name.len() > MAX_NAME_BYTES {
            let cause = format!("its version and file name are over the limit of {MAX_NAME_BYTES} bytes");
            let message = format!("a release of {} cannot be kept: {cause}", choice.package.name);
            return Err(Error::new(ErrorKind::Unreadable, message));
        }
        let digest = match self.look_up(&choice).await? {
            Some(digest) => digest,
            None => self.download(&choice, progress, Need::Unknown).await?.digest,
        };
        self.store.blobs.touch(&BlobKey::archive(&digest));
        if let Some(pin) = &choice.pin
            && *pin != digest
        {
            return Err(Error::not_found(format!("{} has the digest {digest}, not {pin}", choice.artifact.file_name)));
        }
        let archive = Archive { choice, digest, provenance: None };
        let namespace = self.namespace(&archive.choice.package)?;
        let sha512 = self.clone().sha512(archive.clone()).boxed().shared();
        Ok(Archive { provenance: self.attestations.provenance(&archive, &namespace, sha512).await?, ..archive })
    }

    pub async fn fetch_both(self: &Arc<Self>, choices: Sides<Choice>, progress: &Progress) -> Result<Sides<Archive>> {
        let from = async {
            let Some(from) = choices.from else { return Ok(None) };
            self.fetch(from, progress).await.map(Some)
        };
        let (from, to) = tokio::try_join!(from, self.fetch(choices.to, progress))?;
        Ok(Sides { from, to })
    }

    /// As [`Self::fetch_both`], for a client, whose downloads need a place in the queue.
    pub(super) async fn fetch_queued(
        self: &Arc<Self>,
        choices: Sides<Choice>,
        progress: &Progress,
    ) -> Result<Sides<Archive>> {
        let _place = self.enqueue_if_missing(&choices).await?;
        self.fetch_both(choices, progress).await
    }

    /// What a package's archives are filed under. A public service has namespaces of its own, which hold only what a
    /// registry gave without credentials, since it may share a store with commands and nodes that have them.
    pub fn namespace(&self, package: &PackageId) -> Result<String> {
        let registry = self.registries.source(package)?;
        Ok(if self.ambient == Ambient::Ignore { format!("{PUBLIC_NAMESPACE}{registry}") } else { registry })
    }

    /// The stored archives of a version, each pinned, the latest first.
    pub async fn stored_choices(&self, package: &PackageId, version: &str) -> Result<Vec<Choice>> {
        let mut choices = Vec::new();
        for stored in self.store.archives(&self.namespace(package)?, package, version).await? {
            if let Some(artifact) = stored.release.artifacts.iter().find(|artifact| stored.is(artifact)) {
                choices.push(Choice {
                    pin: Some(stored.digest.clone()),
                    ..Choice::new(package, &stored.release, artifact)
                });
            }
        }
        Ok(choices)
    }

    /// Whether the archive matches the strongest of `checksums`. Afterwards it is certain to be stored, and intact.
    pub async fn verify(self: &Arc<Self>, archive: &Archive, checksums: &[Checksum]) -> Result<bool> {
        let _reservation = self.budget.comparisons.reserve(self.packed_size(archive).await?).await;
        let bytes = self.bytes(archive).await?;
        let checksums = checksums.to_vec();
        off_thread(move || Checksum::verify(&checksums, &bytes).is_ok()).await
    }

    /// Of the bytes, whatever the registry says that it is.
    async fn sha512(self: Arc<Self>, archive: Archive) -> Result<String> {
        let _reservation = self.budget.comparisons.reserve(self.packed_size(&archive).await?).await;
        let bytes = self.bytes(&archive).await?;
        off_thread(move || hex::encode(Sha512::digest(&bytes))).await
    }

    /// Zero if its blob is gone.
    pub(super) async fn packed_size(&self, archive: &Archive) -> Result<u64> {
        Ok(self.store.blobs.size(&BlobKey::archive(&archive.digest)).await?.unwrap_or(0))
    }

    /// The archive's bytes, downloaded again if the stored ones are gone or altered.
    pub(super) async fn bytes(self: &Arc<Self>, archive: &Archive) -> Result<Bytes> {
        if let Some(bytes) = self.read_if_intact(&archive.digest).await? {
            return Ok(bytes);
        }
        // The blob is not read back, since a cleaning may have removed it again by then.
        let Download { digest, bytes } = self.download(&archive.choice, &None, Need::Damaged).await?;
        bytes.filter(|_| digest == archive.digest).ok_or_else(|| {
            let message =
                format!("{} is no longer stored, and its registry now serves other bytes", archive.file_name());
            Error::new(ErrorKind::Registry, message)
        })
    }

    async fn read_if_intact(&self, digest: &Digest) -> Result<Option<Bytes>> {
        let stored = self.store.blobs.get(&BlobKey::archive(digest)).await?;
        let digest = digest.clone();
        let checked = self.checked.clone();
        off_thread(move || stored.filter(|bytes| checked.has_digest(bytes, &digest))).await
    }

    async fn enqueue_if_missing(&self, choices: &Sides<Choice>) -> Result<Option<QueuePlace>> {
        for choice in choices.iter() {
            if self.look_up(choice).await?.is_none() {
                return self.budget.enqueue().map(Some);
            }
        }
        Ok(None)
    }

    async fn look_up(&self, Choice { package, release, artifact, pin, .. }: &Choice) -> Result<Option<Digest>> {
        let namespace = self.namespace(package)?;
        for mut stored in self.store.archives_named(&namespace, package, &release.version, &artifact.file_name).await? {
            if !stored.is(artifact) || pin.as_ref().is_some_and(|pin| *pin != stored.digest) {
                continue;
            }
            // A release may be deprecated or yanked later, and the stored copy should know.
            if stored.release != *release {
                stored.release = release.clone();
                self.store.remember_archive(&namespace, package, &stored).await?;
            }
            return Ok(Some(stored.digest));
        }
        Ok(None)
    }

    async fn download(self: &Arc<Self>, choice: &Choice, progress: &Progress, need: Need) -> Result<Download> {
        let key = DownloadKey {
            package: choice.package.clone(),
            url: choice.artifact.url.clone(),
            checksums: choice.artifact.checksums.iter().map(ToString::to_string).collect(),
            need,
        };
        self.flights.join(key, self.clone().download_and_store(choice.clone(), progress.clone(), need)).await
    }

    async fn download_and_store(self: Arc<Self>, choice: Choice, progress: Progress, need: Need) -> Result<Download> {
        let _turn = self.downloads.acquire().await;
        // Another flight may have landed since the caller looked.
        if let Some(digest) = self.look_up(&choice).await?
            && need == Need::Unknown
        {
            return Ok(Download { digest, bytes: None });
        }
        let Choice { package, release, artifact, .. } = choice;
        let on_progress = |received, total| {
            if let Some(progress) = &progress {
                progress(&artifact.file_name, received, total);
            }
        };
        let bytes = self.registries.download(&package, &artifact, &on_progress).await?;
        METRICS.downloads.inc();
        METRICS.downloaded_bytes.inc_by(bytes.len() as u64);
        let (checksums, checked) = (artifact.checksums.clone(), self.checked.clone());
        let identify = move || {
            let digest = Digest::of_verified(&bytes, &checksums);
            checked.remember(&bytes, &digest);
            (digest, bytes)
        };
        let (digest, bytes) = off_thread(identify).await?;
        self.store.blobs.put(&BlobKey::archive(&digest), bytes.clone()).await?;
        let stored = StoredArchive::new(release, &artifact, digest);
        self.store.remember_archive(&self.namespace(&package)?, &package, &stored).await?;
        Ok(Download { digest: stored.digest, bytes: Some(bytes) })
    }
}
