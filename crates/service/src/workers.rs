//! Gives stored archives to workers.

use std::sync::Arc;

use shipdiff_archive::Limits;
use shipdiff_base::error::Result;
use shipdiff_comparison::{
    package::{Package, Packed},
    pair::PackedPair,
};
use shipdiff_worker::{
    job::{Job, Task},
    pool::{Answered, Pool},
};

use crate::{archive::Archive, archives::Archives, budget::Budget, request::Sides, settings::Settings};

pub struct Workers {
    pool: Arc<Pool>,
    archives: Arc<Archives>,
    limits: Limits,
}

impl Workers {
    pub(crate) fn new(archives: &Arc<Archives>, budget: &Budget, settings: &Settings) -> Self {
        let pool = Arc::new(Pool::new(&budget.comparisons, settings.memory_budget));
        Self { pool, archives: archives.clone(), limits: settings.limits() }
    }

    /// This waits for the comparisons' memory, so its caller must hold none of that. `load` is called once there is some.
    pub(crate) async fn run<F: Future<Output = Result<PackedPair>>>(
        &self,
        task: Task,
        package: &str,
        packed_bytes: u64,
        load: impl Fn() -> F,
    ) -> Result<Answered> {
        let job = || async { Ok(Job { pair: load().await?, limits: self.limits, task: task.clone() }) };
        self.pool.run(package, packed_bytes, job).await
    }

    /// The release with every file emptied but for its manifest.
    pub(crate) async fn outline(&self, release: &Archive) -> Result<Package> {
        let packed_bytes = self.archives.packed_size(release).await?;
        let load = || async { Ok(PackedPair::alone(self.load(release).await?)) };
        self.run(Task::Outline, &release.choice.package.name, packed_bytes, load).await?.answer.into_outline()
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
