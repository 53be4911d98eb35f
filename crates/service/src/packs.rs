//! Results that are made once and kept as packs.

use std::{sync::Arc, time::Instant};

use bytes::Bytes;
use serde::de::DeserializeOwned;
use shipdiff_base::{
    blocking::off_thread,
    error::{Error, ErrorKind, Result},
    metrics::METRICS,
    records::Records,
};
use shipdiff_comparison::{pair::PackedPair, source::Repository};
use shipdiff_store::{blobs::BlobKey, handle::Store, pack::Pack};
use shipdiff_worker::{
    job::{PairNotes, Task},
    pool::Answered,
};
use tokio::sync::Semaphore;

use crate::{
    archive::Archive,
    budget::{Budget, release_memory},
    flights::Flights,
    notes::{Lead, StoredNotes},
    request::{Choice, Sides, SourceUse},
    sources::finding::Sources,
    workers::Workers,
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
    /// As `Direct`, for work that never runs out. It has turns of its own, so that nothing else waits behind it.
    Background,
}

/// Which result is made from two archives, and how that is let in.
#[derive(Clone)]
pub(super) struct Recipe {
    pub admission: Admission,
    pub task: Task,
}

pub(super) struct Packs {
    store: Arc<Store>,
    workers: Arc<Workers>,
    notes: Arc<StoredNotes>,
    sources: Arc<Sources>,
    budget: Arc<Budget>,
    /// One comparison uses every core, so only a few run at once however small they are.
    turns: Semaphore,
    background_turns: Semaphore,
    flights: Flights<BlobKey, Arc<Pack>>,
}

impl Packs {
    pub fn new(
        store: &Arc<Store>,
        workers: &Arc<Workers>,
        notes: &Arc<StoredNotes>,
        sources: &Arc<Sources>,
        budget: &Arc<Budget>,
    ) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            store: store.clone(),
            workers: workers.clone(),
            notes: notes.clone(),
            sources: sources.clone(),
            budget: budget.clone(),
            turns: Semaphore::new(cores.clamp(2, 4)),
            background_turns: Semaphore::new(cores),
            flights: Flights::default(),
        }
    }

    pub fn key_of(&self, task: &Task, sides: &Sides<Archive>) -> BlobKey {
        self.workers.key_of(task, sides)
    }

    /// Opens a pack, first making it from the two archives if it is not there.
    pub async fn derive(self: &Arc<Self>, key: &BlobKey, sides: &Sides<Archive>, recipe: Recipe) -> Result<Arc<Pack>> {
        let Recipe { admission, task } = recipe;
        // A client takes no lead, since it would have to wait for it without a place in the queue.
        let may_lead = admission != Admission::Queued && task.analyses();
        if may_lead && let Some(pack) = self.open(key).await? {
            return Ok(pack);
        }
        let lead = if may_lead { self.notes.wait_for_lead(&sides.to).await? } else { None };
        self.open_or_make(key, admission, self.clone().compute(key.clone(), sides.clone(), task, lead)).await
    }

    /// The result of a task that answers with one record of JSON.
    pub async fn json<T: DeserializeOwned + Send + 'static>(
        self: &Arc<Self>,
        sides: &Sides<Archive>,
        recipe: Recipe,
    ) -> Result<T> {
        let key = self.key_of(&recipe.task, sides);
        retry_if_damaged(|| async {
            let pack = self.derive(&key, sides, recipe.clone()).await?;
            pack.read(0, |json| serde_json::from_slice(&json).ok()).await
        })
        .await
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
                Admission::Direct | Admission::Background => None,
            };
            let turns = if admission == Admission::Background { &this.background_turns } else { &this.turns };
            let _turn = turns.acquire().await;
            make.await?;
            let pack = this.open(&pack_key).await?;
            pack.ok_or_else(|| Error::new(ErrorKind::Damaged, "a result was removed as it was stored"))
        };
        self.flights.join(key.clone(), work).await
    }

    /// Runs `make` off the async threads, and stores its records.
    pub async fn save(&self, key: &BlobKey, make: impl FnOnce() -> Result<Records> + Send + 'static) -> Result<()> {
        self.store.blobs.put_records(key, off_thread(make).await??).await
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

    /// Reads the two archives, the repository if the new side has a use for it, and the notes if the task has.
    async fn load(&self, sides: &Sides<Archive>, task: &Task) -> Result<(PackedPair, Option<PairNotes>)> {
        let repository = match &sides.to.choice.source {
            None => None,
            Some(SourceUse::Compare(stored)) => Some(Repository::Compare(self.sources.read(stored).await?)),
            Some(SourceUse::Check(Ok(stored))) => Some(Repository::Check(self.sources.read(stored).await?)),
            Some(SourceUse::Check(Err(gap))) => Some(Repository::Gap(gap.to_string())),
        };
        let notes = if task.analyses() { Some(self.notes.load(sides).await?) } else { None };
        Ok((PackedPair { repository, ..self.workers.load_both(sides).await? }, notes))
    }

    async fn compute(self: Arc<Self>, key: BlobKey, sides: Sides<Archive>, task: Task, lead: Lead) -> Result<()> {
        let Choice { package, release, source, .. } = &sides.to.choice;
        let mut packed_bytes = self.workers.packed_size(&sides).await?;
        if let Some(SourceUse::Compare(stored) | SourceUse::Check(Ok(stored))) = source {
            packed_bytes += self.store.blobs.size(&BlobKey::archive(&stored.digest)).await?.unwrap_or(0);
        }
        tracing::info!(package = package.name, version = release.version, packed_bytes, "computing");
        let started = Instant::now();
        let Answered { answer, reservation } =
            self.workers.run(task.clone(), packed_bytes, || self.load(&sides, &task)).await?;
        METRICS.computation_seconds.observe(started.elapsed().as_secs_f64());
        self.store.blobs.put_records(&key, answer.records).await?;
        self.notes.save(&sides, answer.notes).await?;
        drop((reservation, lead));
        release_memory(packed_bytes).await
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
