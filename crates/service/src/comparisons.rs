//! Comparisons, computed once and kept.
//!
//! One is stored as a pack: the summary as JSON, then every view of every file in turn.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use moka::sync::Cache;
use shipdiff_archive::ByteSize;
use shipdiff_base::error::{ErrorKind, Result};
use shipdiff_comparison::{assessed::Assessed, summary::Summary};
use shipdiff_store::{blobs::BlobKey, pack::Pack};
use shipdiff_worker::job::{Task, best_records};

use crate::{
    archive::Archive,
    archives::{Archives, Progress},
    budget::Budget,
    cache::sized_cache,
    flights::Flights,
    listings::FRESH_FOR,
    packs::{Admission, Packs, Recipe, retry_if_damaged},
    request::{Request, Sides, SourceUse},
    resolve::Resolver,
    sources::{Gap, finding::Sources},
};

const MAX_STAGES: u64 = 256;
const KEEP_STAGE_FOR: Duration = Duration::from_secs(300);

const COMPARISON: Recipe = Recipe { admission: Admission::Queued, task: Task::Comparison };
const FINDINGS: Recipe = Recipe { admission: Admission::Direct, task: Task::Findings };

pub struct StoredComparison {
    pub summary: Summary,
    /// The summary, ready to send.
    pub json: Bytes,
    pub(super) sides: Sides<Archive>,
    pub(super) pack: Arc<Pack>,
    /// For each file, the record of its best view.
    best_records: Vec<usize>,
}

impl StoredComparison {
    async fn read(pack: Arc<Pack>, sides: &Sides<Archive>) -> Result<Self> {
        let decode = |json: Vec<u8>| Some((serde_json::from_slice::<Summary>(&json).ok()?, Bytes::from(json)));
        let (summary, json) = pack.read(0, decode).await?;
        Ok(Self { best_records: best_records(&summary), summary, json, sides: sides.clone(), pack })
    }

    /// Differs whenever anything in the comparison could.
    pub fn id(&self) -> &str {
        self.pack.key.name()
    }

    pub(super) fn record_of(&self, index: ViewIndex) -> usize {
        self.best_records[index.file] + index.view
    }

    /// The JSON is kept, and the parsed summary takes about twice as much again.
    fn size(self: &Arc<Self>) -> usize {
        3 * self.json.len()
    }
}

pub struct Comparisons {
    resolver: Arc<Resolver>,
    archives: Arc<Archives>,
    packs: Arc<Packs>,
    sources: Arc<Sources>,
    /// Spares a request for exact versions the database and the registry, for as long as a listing counts as recent.
    by_request: Cache<Request, Arc<StoredComparison>>,
    by_key: Cache<BlobKey, Arc<StoredComparison>>,
    stages: Cache<Request, String>,
    flights: Flights<Request, Arc<StoredComparison>>,
}

impl Comparisons {
    pub(super) fn new(
        resolver: &Arc<Resolver>,
        archives: &Arc<Archives>,
        packs: &Arc<Packs>,
        sources: &Arc<Sources>,
        budget: &Budget,
    ) -> Self {
        Self {
            resolver: resolver.clone(),
            archives: archives.clone(),
            packs: packs.clone(),
            sources: sources.clone(),
            by_request: sized_cache(budget.cache_bytes, StoredComparison::size).time_to_live(FRESH_FOR).build(),
            by_key: sized_cache(budget.cache_bytes, StoredComparison::size).build(),
            stages: Cache::builder().max_capacity(MAX_STAGES).time_to_live(KEEP_STAGE_FOR).build(),
            flights: Flights::default(),
        }
    }

    pub async fn get(self: &Arc<Self>, request: &Request) -> Result<Arc<StoredComparison>> {
        if let Some(stored) = self.by_request.get(request) {
            return Ok(stored);
        }
        self.flights.join(request.clone(), self.clone().answer(request.clone())).await
    }

    /// How far the work on a request has come, in words.
    pub fn stage(&self, request: &Request) -> String {
        self.stages.get(request).unwrap_or_else(|| "Asking the registry".into())
    }

    /// Makes a comparison that leads to this release check it against its repository too.
    pub async fn add_source_check(&self, release: &mut Archive) -> Result<()> {
        release.choice.source = Some(SourceUse::Check(self.sources.find(release).await?));
        Ok(())
    }

    /// The findings and effects alone, which cost far less than a comparison.
    pub async fn assess(&self, sides: &Sides<Archive>) -> Result<Assessed> {
        self.packs.json(sides, FINDINGS).await
    }

    /// As [`Self::assess`], for the releases that a feed brings.
    pub async fn assess_in_background(&self, sides: &Sides<Archive>) -> Result<Assessed> {
        self.packs.json(sides, Recipe { admission: Admission::Background, ..FINDINGS }).await
    }

    /// Stores a comparison that nobody has asked for yet.
    pub async fn prepare(&self, sides: &Sides<Archive>) -> Result<()> {
        let recipe = Recipe { admission: Admission::Background, ..COMPARISON };
        self.packs.derive(&self.packs.key_of(&recipe.task, sides), sides, recipe).await.map(drop)
    }

    /// Runs `read` on a comparison. If its pack proves damaged, the comparison is made again and read anew.
    ///
    /// Whatever `read` reserves is given back before the comparison is made again, which can take long and waits for
    /// memory itself.
    pub(super) async fn read_or_remake<T, F: Future<Output = Result<T>>>(
        &self,
        stored: &Arc<StoredComparison>,
        read: impl Fn(Arc<StoredComparison>) -> F,
    ) -> Result<T> {
        match read(stored.clone()).await {
            Err(error) if error.kind == ErrorKind::Damaged => {}
            outcome => return outcome,
        }
        retry_if_damaged(|| async {
            self.by_key.invalidate(&stored.pack.key);
            self.by_request.invalidate_all();
            read(self.compare(&stored.sides).await?).await
        })
        .await
    }

    async fn answer(self: Arc<Self>, request: Request) -> Result<Arc<StoredComparison>> {
        let choices = self.resolver.resolve(&request).await?;
        let mut sides = self.archives.fetch_queued(choices, &self.download_progress(&request)).await?;
        if request.from.is_source() {
            self.stages.insert(request.clone(), "Downloading the repository".into());
            sides.to.choice.source =
                Some(SourceUse::Compare(self.sources.find(&sides.to).await?.map_err(Gap::into_error)?));
        }
        self.stages.insert(request.clone(), "Comparing and reviewing the files".into());
        let stored = self.compare(&sides).await?;
        let Summary { from, to, .. } = &stored.summary;
        if request.from.names_exactly(&from.version) && request.to.names_exactly(&to.version) {
            self.by_request.insert(request, stored.clone());
        }
        Ok(stored)
    }

    fn download_progress(&self, request: &Request) -> Progress {
        let (stages, request) = (self.stages.clone(), request.clone());
        Some(Arc::new(move |name: &str, received, _| {
            stages.insert(request.clone(), format!("Downloading {name}: {}", ByteSize(received)));
        }))
    }

    /// For a caller that bounds its own work, and so takes no place in the queue.
    pub(super) async fn of_archives(&self, sides: &Sides<Archive>) -> Result<Arc<StoredComparison>> {
        self.open(sides, Recipe { admission: Admission::Direct, ..COMPARISON }).await
    }

    async fn compare(&self, sides: &Sides<Archive>) -> Result<Arc<StoredComparison>> {
        self.open(sides, COMPARISON).await
    }

    async fn open(&self, sides: &Sides<Archive>, recipe: Recipe) -> Result<Arc<StoredComparison>> {
        let key = self.packs.key_of(&recipe.task, sides);
        self.packs.touch(&key);
        if let Some(stored) = self.by_key.get(&key) {
            return Ok(stored);
        }
        let open =
            || async { StoredComparison::read(self.packs.derive(&key, sides, recipe.clone()).await?, sides).await };
        let stored = Arc::new(retry_if_damaged(open).await?);
        self.by_key.insert(key, stored.clone());
        Ok(stored)
    }
}

/// One view of one file, by their places in a comparison's summary.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ViewIndex {
    pub file: usize,
    pub view: usize,
}

impl ViewIndex {
    pub fn best(file: usize) -> Self {
        Self { file, view: 0 }
    }
}
