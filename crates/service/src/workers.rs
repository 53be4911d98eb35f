//! Gives stored archives to workers.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use shipdiff_archive::Limits;
use shipdiff_base::{
    blocking::off_thread,
    error::{Error, Result},
};
use shipdiff_comparison::{
    package::{Package, Packed},
    pair::PackedPair,
};
use shipdiff_store::{blobs::BlobKey, handle::Store};
use shipdiff_worker::{
    job::{Job, PairNotes, Task, decode_outline},
    pool::{Answered, Pool},
};

use crate::{
    archive::Archive, archives::Archives, budget::Budget, request::Sides, result_key::result_key, settings::Settings,
};

pub struct Workers {
    pool: Arc<Pool>,
    store: Arc<Store>,
    archives: Arc<Archives>,
    limits: Limits,
}

impl Workers {
    pub(crate) fn new(store: &Arc<Store>, archives: &Arc<Archives>, budget: &Budget, settings: &Settings) -> Self {
        let pool = Arc::new(Pool::new(&budget.comparisons, settings.memory_budget));
        Self { pool, store: store.clone(), archives: archives.clone(), limits: settings.limits() }
    }

    /// This waits for the comparisons' memory, so its caller must hold none of that. `load` is called once there is some.
    pub(crate) async fn run<F: Future<Output = Result<(PackedPair, Option<PairNotes>)>>>(
        &self,
        task: Task,
        packed_bytes: u64,
        load: impl Fn() -> F,
    ) -> Result<Answered> {
        let job = || async {
            let (pair, notes) = load().await?;
            Ok(Job { pair, limits: self.limits, task: task.clone(), notes })
        };
        self.pool.run(packed_bytes, job).await
    }

    /// For a task that holds something of a project's code. Its result is stored nowhere.
    pub(crate) async fn run_unstored<T: DeserializeOwned + Send + 'static, F: Future<Output = Result<PackedPair>>>(
        &self,
        task: Task,
        packed_bytes: u64,
        load: impl Fn() -> F,
    ) -> Result<T> {
        let records = self.run(task, packed_bytes, || async { Ok((load().await?, None)) }).await?.answer.records;
        let parsed = off_thread(move || records.parse()).await?;
        parsed.ok_or_else(|| Error::internal("a worker's answer cannot be used", "it is not to the task that was set"))
    }

    pub(crate) fn key_of(&self, task: &Task, sides: &Sides<Archive>) -> BlobKey {
        result_key(task, sides, self.limits)
    }

    /// The release with every file emptied but for its manifest.
    pub(crate) async fn outline(&self, release: &Archive) -> Result<Package> {
        let key = self.key_of(&Task::Outline, &Sides { from: None, to: release.clone() });
        if let Some(stored) = self.store.blobs.get_records(&key).await?
            && let Some(outline) = off_thread(move || decode_outline(&stored)).await?
        {
            return Ok(outline);
        }
        let packed_bytes = self.archives.packed_size(release).await?;
        let load = || async { Ok((PackedPair::alone(self.load(release).await?), None)) };
        let records = self.run(Task::Outline, packed_bytes, load).await?.answer.records;
        self.store.blobs.put_records(&key, records.clone()).await?;
        let outline = off_thread(move || decode_outline(&records)).await?;
        outline.ok_or_else(|| Error::internal("a worker's answer cannot be used", "it is no outline"))
    }

    pub(crate) async fn packed_size(&self, sides: &Sides<Archive>) -> Result<u64> {
        let mut bytes = 0;
        for archive in sides.iter() {
            bytes += self.archives.packed_size(archive).await?;
        }
        Ok(bytes)
    }

    pub async fn load_both(&self, sides: &Sides<Archive>) -> Result<PackedPair> {
        let from = async {
            let Some(from) = &sides.from else { return Ok(None) };
            self.load(from).await.map(Some)
        };
        let (from, to) = tokio::try_join!(from, self.load(&sides.to))?;
        Ok(PackedPair { from, to, repository: None })
    }

    pub async fn load(&self, release: &Archive) -> Result<Packed> {
        let archive = self.archives.bytes(release).await?;
        Ok(Packed::Published { side: Box::new(release.side()), listing: release.listing(), archive })
    }
}
