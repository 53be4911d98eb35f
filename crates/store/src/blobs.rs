//! The blob store: a folder or an S3 bucket.

use std::{
    collections::HashMap,
    ops::Range,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use bytes::Bytes;
use futures_util::{FutureExt, TryStreamExt};
use object_store::{
    ClientConfigKey, ObjectStore, ObjectStoreExt, RetryConfig,
    aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey},
    local::LocalFileSystem,
    path::Path,
    prefix::PrefixStore,
};
use shipdiff_base::{
    blocking::off_thread,
    clock,
    error::{Error, Result},
};
use shipdiff_registry::Digest;

use crate::{
    failure::{answers, unavailable, unusable_folder},
    location::BlobsAt,
    partial_blobs::BlobFolder,
    private_files::create_private_folder,
};

const OWNER: &str = "installation";
/// The blob that is written, and removed again, to learn whether the store takes writes.
const PROBE: &str = "probe";
const MIN_PROBE_BYTES: u64 = 4 << 10;
const MAX_PROBE_BYTES: u64 = 8 << 20;
/// Less than a client waits, so that it is told of a store that hangs.
const ANSWER_WITHIN: Duration = Duration::from_secs(15);
const MIN_BYTES_PER_SECOND: u64 = 512 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Archive,
    Attestation,
    Derived,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Archive, Self::Attestation, Self::Derived];

    fn folder(self) -> &'static str {
        match self {
            Self::Archive => "archives",
            Self::Attestation => "attestations",
            Self::Derived => "derived",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BlobKey {
    pub(super) kind: Kind,
    pub(super) digest: Digest,
}

impl BlobKey {
    pub fn archive(digest: &Digest) -> Self {
        Self { kind: Kind::Archive, digest: digest.clone() }
    }

    pub fn attestation(digest: &Digest) -> Self {
        Self { kind: Kind::Attestation, digest: digest.clone() }
    }

    /// `inputs` must hold everything that the result depends on.
    pub fn derived(inputs: &impl serde::Serialize) -> Self {
        Self { kind: Kind::Derived, digest: Digest::of(&serde_json::to_vec(inputs).unwrap_or_default()) }
    }

    pub fn name(&self) -> &str {
        self.digest.hex()
    }

    pub(super) fn path(&self) -> Path {
        [self.kind.folder(), self.name()].into_iter().collect()
    }
}

pub(super) struct Listed {
    pub key: BlobKey,
    pub size: u64,
    pub written_at: i64,
}

#[derive(Clone)]
pub struct Blobs {
    store: Arc<dyn ObjectStore>,
    /// What this process has used and when, and how much it has written, since eviction last asked.
    used: Arc<Mutex<HashMap<BlobKey, i64>>>,
    pub(super) written_bytes: Arc<AtomicU64>,
    /// The size of the largest write that a disk has refused since a probe last succeeded.
    refused_bytes: Arc<AtomicU64>,
    /// `None` on S3, where no partial blob is ever stored.
    folder: Option<BlobFolder>,
}

impl Blobs {
    pub(super) fn open(at: &BlobsAt) -> Result<Self> {
        let store: Arc<dyn ObjectStore> = match at {
            BlobsAt::Folder(folder) => {
                create_private_folder(folder).map_err(|error| unusable_folder(folder, error))?;
                Arc::new(LocalFileSystem::new_with_prefix(folder).map_err(|error| unusable_folder(folder, error))?)
            }
            BlobsAt::S3 { bucket, prefix } => {
                let unusable = |error| {
                    Error::internal("the blob store cannot be used", error).with_hint("check the AWS_* variables")
                };
                Arc::new(PrefixStore::new(s3(bucket).map_err(unusable)?, prefix.as_str()))
            }
        };
        let folder = match at {
            BlobsAt::Folder(folder) => Some(BlobFolder::new(folder)),
            BlobsAt::S3 { .. } => None,
        };
        Ok(Self { store, used: Arc::default(), written_bytes: Arc::default(), refused_bytes: Arc::default(), folder })
    }

    /// Whether they are on a disk, and not behind a network.
    pub fn are_in_a_folder(&self) -> bool {
        self.folder.is_some()
    }

    /// A listing tells a missing bucket from a missing blob, which a read does not.
    pub(super) async fn check_readable(&self) -> Result<()> {
        self.store.list_with_delimiter(None).await.map(drop).map_err(failed)
    }

    /// A disk that has refused an archive still has room for a few bytes, so the probe is as large as what was refused.
    pub(super) async fn check_writable(&self) -> Result<()> {
        let size = self.refused_bytes.load(Ordering::Relaxed).clamp(MIN_PROBE_BYTES, MAX_PROBE_BYTES);
        let probe = Path::from(PROBE);
        self.write(&probe, vec![1; size as usize].into()).await?;
        self.refused_bytes.store(0, Ordering::Relaxed);
        found(0, self.store.delete(&probe)).await.map(drop)
    }

    /// Removes what writers that were killed have left, and gives its size.
    pub(super) async fn remove_partial(&self) -> Result<u64> {
        let Some(folder) = self.folder.clone() else { return Ok(0) };
        off_thread(move || folder.remove_partial_files(&Kind::ALL.map(Kind::folder), &[OWNER, PROBE])).await
    }

    /// Readers see all of a blob or none of it.
    pub async fn put(&self, key: &BlobKey, bytes: Bytes) -> Result<()> {
        let size = bytes.len() as u64;
        self.write(&key.path(), bytes).await?;
        self.written_bytes.fetch_add(size, Ordering::Relaxed);
        self.touch(key);
        Ok(())
    }

    pub async fn get(&self, key: &BlobKey) -> Result<Option<Bytes>> {
        self.read(&key.path()).await
    }

    pub async fn size(&self, key: &BlobKey) -> Result<Option<u64>> {
        Ok(found(0, self.store.head(&key.path())).await?.map(|it| it.size))
    }

    pub(super) async fn get_range(&self, key: &BlobKey, range: Range<u64>) -> Result<Option<Bytes>> {
        found(range.end - range.start, self.store.get_range(&key.path(), range)).await
    }

    pub(super) async fn remove(&self, key: &BlobKey) -> Result<()> {
        found(0, self.store.delete(&key.path())).await.map(drop)
    }

    /// The id of the installation whose blobs these are.
    pub(super) async fn owner(&self) -> Result<Option<String>> {
        let id = self.read(&OWNER.into()).await?.map(|it| String::from_utf8_lossy(&it).into_owned());
        Ok(id.filter(|it| it.len() == 32 && it.bytes().all(|byte| byte.is_ascii_hexdigit())))
    }

    pub(super) async fn set_owner(&self, id: String) -> Result<()> {
        self.write(&OWNER.into(), id.into()).await
    }

    async fn read(&self, path: &Path) -> Result<Option<Bytes>> {
        let Some(blob) = found(0, self.store.get(path)).await? else { return Ok(None) };
        found(blob.meta.size, blob.bytes()).await
    }

    async fn write(&self, path: &Path, bytes: Bytes) -> Result<()> {
        let _writing = match self.folder.clone() {
            Some(folder) => off_thread(move || folder.announce_write()).await?,
            None => None,
        };
        let size = bytes.len() as u64;
        if let Err(error) = in_time(size, self.store.put(path, bytes.into())).await? {
            if self.folder.is_some() {
                self.refused_bytes.fetch_max(size, Ordering::Relaxed);
            }
            return Err(failed(error));
        }
        Ok(())
    }

    /// Whatever does not have one of our names is left out, and so is never removed.
    pub(super) async fn list(&self, kinds: &[Kind]) -> Result<Vec<Listed>> {
        let mut blobs = Vec::new();
        for &kind in kinds {
            let mut listing = self.store.list(Some(&kind.folder().into()));
            while let Some(blob) = listing.try_next().await.map_err(failed)? {
                let digest = format!("sha256:{}", blob.location.filename().unwrap_or_default()).parse().ok();
                let key = digest.map(|digest| BlobKey { kind, digest }).filter(|it| it.path() == blob.location);
                blobs.extend(key.map(|key| Listed {
                    key,
                    size: blob.size,
                    written_at: blob.last_modified.timestamp_millis(),
                }));
            }
        }
        Ok(blobs)
    }

    /// Puts a blob last in line for eviction.
    pub fn touch(&self, key: &BlobKey) {
        self.used.lock().unwrap_or_else(PoisonError::into_inner).insert(key.clone(), clock::now());
    }

    pub(super) fn take_used(&self) -> HashMap<BlobKey, i64> {
        std::mem::take(&mut self.used.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

fn s3(bucket: &str) -> object_store::Result<AmazonS3> {
    shipdiff_registry::install_tls_provider();
    let mut builder = AmazonS3Builder::new()
        // The default of 30 s for a whole request is too short for a large archive, and too long for silence.
        .with_config(AmazonS3ConfigKey::Client(ClientConfigKey::Timeout), "10m")
        .with_config(AmazonS3ConfigKey::Client(ClientConfigKey::ReadTimeout), "60s")
        // Only an endpoint that was given as `http:` is reached that way.
        .with_allow_http(true)
        // Blobs are removed one by one anyway, and not every server has the bulk request.
        .with_disable_bulk_delete(true);
    let variables =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    for (name, value) in variables.filter(|(name, value)| name.starts_with("AWS_") && !value.is_empty()) {
        if let Ok(key) = name.to_ascii_lowercase().parse() {
            builder = builder.with_config(key, value);
        }
    }
    // The default goes on for minutes, and whoever asked is waiting.
    let retries = RetryConfig { max_retries: 2, retry_timeout: Duration::from_secs(10), ..RetryConfig::default() };
    builder.with_bucket_name(bucket).with_retry(retries).build()
}

/// Bounds a request that moves this many bytes.
async fn in_time<T>(bytes: u64, request: impl Future<Output = T>) -> Result<T> {
    answers("the blob store", ANSWER_WITHIN + Duration::from_secs(bytes / MIN_BYTES_PER_SECOND), request.map(Ok)).await
}

async fn found<T>(bytes: u64, request: impl Future<Output = object_store::Result<T>>) -> Result<Option<T>> {
    match in_time(bytes, request).await? {
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        other => other.map(Some).map_err(failed),
    }
}

/// Only the root cause, since the rest names inner addresses and paths, and clients are shown this.
fn failed(error: object_store::Error) -> Error {
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |it| it.source());
    let cause = causes.last().unwrap_or(&error).to_string();
    unavailable("the blob store", cause.chars().take(300).collect::<String>())
}
