//! Results that are made once and kept as packs.

use std::{
    sync::{Arc, Mutex, PoisonError, Weak},
    time::Instant,
};

use bytes::Bytes;
use tokio::sync::Semaphore;

use super::{
    Archive, Sides, SourceUse,
    budget::{Budget, release_memory},
    flights::Flights,
    sources::Sources,
    unpack::{Unpacked, Unpacker},
};
use crate::{
    blocking::off_thread,
    comparison::Pair,
    error::{Error, ErrorKind, Result},
    isolation::{Pool, Workers},
    metrics::METRICS,
    store::{BlobKey, Pack, Records, Store},
};

/// Cleaning may remove a pack between its making and its reading, and more than once in a row.
const MAX_REMAKES: usize = 4;

/// Whether making a result needs a place in the queue.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Admission {
    /// A client waits for it, and is turned away if too many do.
    Queued,
    /// The caller bounds its own work, as a watch or a lockfile review does.
    Direct,
}

/// How a result is made from two archives.
#[derive(Clone, Copy)]
pub(super) struct Recipe {
    pub admission: Admission,
    pub footprint: fn(&Pair) -> u64,
    pub make: fn(&Pair, &Workers) -> Result<Records>,
}

pub(super) struct Packs {
    store: Arc<Store>,
    unpacker: Arc<Unpacker>,
    sources: Arc<Sources>,
    budget: Arc<Budget>,
    /// One comparison uses every core, so only a few run at once however small they are.
    turns: Semaphore,
    flights: Flights<BlobKey, Arc<Pack>>,
    pool: Mutex<Weak<Pool>>,
}

impl Packs {
    pub fn new(store: &Arc<Store>, unpacker: &Arc<Unpacker>, sources: &Arc<Sources>, budget: &Arc<Budget>) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            store: store.clone(),
            unpacker: unpacker.clone(),
            sources: sources.clone(),
            budget: budget.clone(),
            turns: Semaphore::new(cores.clamp(2, 4)),
            flights: Flights::default(),
            pool: Mutex::default(),
        }
    }

    /// Until what this gives is dropped, analyses share their workers and what those have parsed.
    pub fn share_workers(&self) -> Arc<Pool> {
        let mut shared = self.pool.lock().unwrap_or_else(PoisonError::into_inner);
        let pool = shared.upgrade().unwrap_or_else(|| Arc::new(Pool::new(self.budget.cache_bytes)));
        *shared = Arc::downgrade(&pool);
        pool
    }

    /// Opens a pack, first making it from the two archives if it is not there.
    pub async fn derive(self: &Arc<Self>, key: &BlobKey, sides: &Sides<Archive>, recipe: Recipe) -> Result<Arc<Pack>> {
        let compute = self.clone().compute(key.clone(), sides.clone(), recipe);
        self.open_or_make(key, recipe.admission, compute).await
    }

    /// Opens a pack. If it is not there, `make` is run in its turn, and must [`save`](Self::save) it.
    pub async fn open_or_make(
        self: &Arc<Self>,
        key: &BlobKey,
        admission: Admission,
        make: impl Future<Output = Result<()>> + Send + 'static,
    ) -> Result<Arc<Pack>> {
        let (this, pack_key) = (self.clone(), key.clone());
        let work = async move {
            if let Some(pack) = this.open(&pack_key).await? {
                return Ok(pack);
            }
            let _place = match admission {
                Admission::Queued => Some(this.budget.enqueue()?),
                Admission::Direct => None,
            };
            let _turn = this.turns.acquire().await;
            make.await?;
            let pack = this.open(&pack_key).await?;
            pack.ok_or_else(|| Error::new(ErrorKind::Damaged, "a result was removed as it was stored"))
        };
        self.flights.join(key.clone(), work).await
    }

    /// Runs `make` off the async threads, and stores its records.
    pub async fn save(&self, key: &BlobKey, make: impl FnOnce() -> Result<Records> + Send + 'static) -> Result<()> {
        let name = key.clone();
        let bytes = off_thread(move || make().map(|records| records.encode(&name))).await??;
        self.store.blobs.put(key, bytes).await
    }

    /// Puts a pack last in line for eviction, for a use that a cache in memory hides from the store.
    pub fn touch(&self, key: &BlobKey) {
        self.store.blobs.touch(key);
    }

    /// A record's bytes, which count against the budget until they have been sent.
    pub async fn read_for_client(&self, pack: &Pack, record: usize) -> Result<Bytes> {
        let reservation = self.budget.responses.reserve(pack.reading_size(record)).await;
        Ok(reservation.attach(pack.read(record, Some).await?))
    }

    async fn open(&self, key: &BlobKey) -> Result<Option<Arc<Pack>>> {
        Ok(Pack::open(&self.store.blobs, key.clone()).await?.map(Arc::new))
    }

    /// Reads the two archives, and the repository if the new side has a use for it.
    async fn read(&self, sides: &Sides<Archive>, recipe: Recipe) -> Result<Unpacked> {
        let (stored, is_old_side) = match &sides.to.choice.source {
            None => return self.unpacker.read_within_budget(sides, recipe.footprint).await,
            Some(SourceUse::Compare(stored)) => (Ok(stored), true),
            Some(SourceUse::Check(stored)) => (stored.as_ref(), false),
        };
        let packed_size = match stored {
            Ok(stored) => self.store.blobs.size(&BlobKey::archive(&stored.digest)).await?.unwrap_or(0),
            Err(_) => 0,
        };
        let add_source = |mut pair: Pair| async move {
            let checkout = match stored {
                Ok(stored) => Ok(self.sources.read(stored).await?),
                Err(gap) => Err(gap.clone()),
            };
            off_thread(move || match checkout {
                Ok(checkout) if is_old_side => Pair::with_source(pair.to, checkout),
                checkout => {
                    pair.to.check_against(checkout);
                    pair
                }
            })
            .await
        };
        self.unpacker.read_and_complete(sides, recipe.footprint, packed_size, add_source).await
    }

    async fn compute(self: Arc<Self>, key: BlobKey, sides: Sides<Archive>, recipe: Recipe) -> Result<()> {
        let Unpacked { pair, footprint, reservation: _reservation } = self.read(&sides, recipe).await?;
        tracing::info!(
            package = sides.to.choice.package.name,
            version = sides.to.choice.release.version,
            estimated_bytes = footprint,
            "computing"
        );
        let started = Instant::now();
        let pool = self.pool.lock().unwrap_or_else(PoisonError::into_inner).upgrade();
        let saved = self.save(&key, move || Workers::scope_in(pool, |workers| (recipe.make)(&pair, workers))?).await;
        METRICS.computation_seconds.observe(started.elapsed().as_secs_f64());
        release_memory(footprint).await?;
        saved
    }
}

/// Runs `attempt` again if it met a damaged pack, which has been discarded by then.
pub(super) async fn retry_if_damaged<T, F: Future<Output = Result<T>>>(attempt: impl Fn() -> F) -> Result<T> {
    for _ in 0..MAX_REMAKES {
        match attempt().await {
            Err(error) if error.kind == ErrorKind::Damaged => {}
            outcome => return outcome,
        }
    }
    attempt().await
}
