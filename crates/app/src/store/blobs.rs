use std::{collections::HashSet, ops::Range, path::Path, sync::Arc};

use bytes::Bytes;
use futures_util::TryStreamExt;
use object_store::{ObjectStore, ObjectStoreExt, local::LocalFileSystem};
use shipdiff_registry::Digest;

use super::unavailable;
use crate::error::{Error, Result};

const ARCHIVES: &str = "archives";
const ATTESTATIONS: &str = "attestations";
const DERIVED: &str = "derived";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BlobKey(object_store::path::Path);

impl BlobKey {
    pub fn archive(digest: &Digest) -> Self {
        Self([ARCHIVES, digest.hex()].into_iter().collect())
    }

    pub fn attestation(digest: &Digest) -> Self {
        Self([ATTESTATIONS, digest.hex()].into_iter().collect())
    }

    /// `inputs` must hold everything that the result depends on.
    pub fn derived(inputs: &impl serde::Serialize) -> Self {
        let digest = Digest::of(&serde_json::to_vec(inputs).unwrap_or_default());
        Self([DERIVED, digest.hex()].into_iter().collect())
    }

    pub fn name(&self) -> &str {
        self.0.filename().unwrap_or_default()
    }
}

#[derive(Clone)]
pub struct Blobs(Arc<dyn ObjectStore>);

impl Blobs {
    pub(super) fn in_folder(folder: &Path) -> object_store::Result<Self> {
        Ok(Self(Arc::new(LocalFileSystem::new_with_prefix(folder)?)))
    }

    /// Readers see all of a blob or none of it.
    pub async fn put(&self, key: &BlobKey, bytes: Bytes) -> Result<()> {
        self.0.put(&key.0, bytes.into()).await.map(drop).map_err(failed)
    }

    pub async fn get(&self, key: &BlobKey) -> Result<Option<Bytes>> {
        found(async { self.0.get(&key.0).await?.bytes().await }.await)
    }

    pub(super) async fn size(&self, key: &BlobKey) -> Result<Option<u64>> {
        found(self.0.head(&key.0).await.map(|it| it.size))
    }

    pub(super) async fn get_range(&self, key: &BlobKey, range: Range<u64>) -> Result<Option<Bytes>> {
        found(self.0.get_range(&key.0, range).await)
    }

    pub async fn remove(&self, key: &BlobKey) -> Result<()> {
        found(self.0.delete(&key.0).await).map(drop)
    }

    /// Gives the bytes freed.
    pub(super) async fn remove_all_but(&self, kept: &[Digest]) -> Result<u64> {
        let kept: HashSet<_> = kept.iter().map(Digest::hex).collect();
        let mut freed = 0;
        for folder in [ARCHIVES, ATTESTATIONS, DERIVED] {
            let blobs: Vec<_> = self.0.list(Some(&folder.into())).try_collect().await.map_err(failed)?;
            for blob in blobs.into_iter().filter(|it| !kept.contains(it.location.filename().unwrap_or_default())) {
                self.remove(&BlobKey(blob.location)).await?;
                freed += blob.size;
            }
        }
        Ok(freed)
    }
}

fn found<T>(result: object_store::Result<T>) -> Result<Option<T>> {
    match result {
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        other => other.map(Some).map_err(failed),
    }
}

fn failed(error: object_store::Error) -> Error {
    unavailable("the blob store", error)
}
