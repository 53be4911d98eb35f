//! Fetches, compares and caches. The command line, the API and the pages all go through here.

mod archives;
mod budget;
mod comparisons;
mod derivation;
mod flights;
mod lockfiles;
mod releases;
mod resolve;

use std::{sync::Arc, time::Duration};

use moka::sync::{Cache, CacheBuilder};
use shipdiff_archive::Limits;
use shipdiff_registry::{Ambient, Package, PackageId, Registries, Release};
use tokio::sync::Semaphore;

pub use self::{
    archives::{Held, PUBLIC_SHELF, Progress},
    comparisons::{Rendering, Stored},
    lockfiles::{LockReport, LockedPackage},
    releases::Browsable,
    resolve::{Choice, Freshness, Request, Target},
};
use self::{budget::Budget, flights::Flights};
use crate::{
    error::{Error, Result},
    settings::Settings,
    store::{BlobKey, Store},
};

/// How long the registry's word on an exact version stands before it is asked again.
const FRESH_FOR: Duration = Duration::from_secs(10);
const CONCURRENT_DOWNLOADS: usize = 8;
const CONCURRENT_LISTINGS: usize = 16;

pub struct Service {
    pub store: Store,
    pub settings: Settings,
    pub ambient: Ambient,
    pub budget: Budget,
    registries: Registries,
    limits: Limits,
    /// One comparison uses every core, so only a few run at once however small they are.
    cold_work: Semaphore,
    downloads: Semaphore,
    listing_requests: Semaphore,

    listings: Cache<PackageId, (std::time::Instant, Arc<Package>)>,
    answers: Cache<Request, Arc<Stored>>,
    stages: Cache<Request, String>,
    comparisons: Cache<BlobKey, Arc<Stored>>,
    views: Cache<(BlobKey, usize), Arc<shipdiff_review::View>>,
    /// Pages of hunks, ready to send, by a hash of what they were made from.
    pub hunk_pages: Cache<shipdiff_registry::Digest, bytes::Bytes>,
    browsable: Cache<BlobKey, Arc<Browsable>>,

    listing_flights: Flights<PackageId, Arc<Package>>,
    download_flights: Flights<(PackageId, String), shipdiff_registry::Digest>,
    answer_flights: Flights<Request, Arc<Stored>>,
    check_flights: Flights<(), ()>,
    lock_flights: Flights<shipdiff_registry::Digest, LockReport>,
    pack_flights: Flights<BlobKey, Arc<crate::store::Pack>>,
}

impl Service {
    pub async fn open(settings: &Settings, ambient: Ambient) -> Result<Arc<Self>> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let budget = Budget::new(settings);
        let cache_bytes = budget.cache_bytes;
        let stored_bytes = |it: &Arc<Stored>| it.json.len() * 3;
        Ok(Arc::new(Self {
            registries: Registries::new(budget.bound(settings.registries(ambient)?)),
            store: Store::open(&settings.location()?).await?,
            settings: settings.clone(),
            ambient,
            budget,
            limits: settings.limits(),
            cold_work: Semaphore::new(cores.clamp(2, 4)),
            downloads: Semaphore::new(CONCURRENT_DOWNLOADS),
            listing_requests: Semaphore::new(CONCURRENT_LISTINGS),
            listings: sized_cache(cache_bytes, |(_, it): &(_, Arc<Package>)| {
                let manifest = |release: &Release| release.manifest.as_ref().map_or(0, String::len);
                it.releases.iter().map(|it| 512 + manifest(it) + 512 * it.artifacts.len()).sum()
            })
            .build(),
            answers: sized_cache(cache_bytes, stored_bytes).time_to_live(FRESH_FOR).build(),
            stages: Cache::builder().max_capacity(256).time_to_live(Duration::from_secs(300)).build(),
            comparisons: sized_cache(cache_bytes, stored_bytes).build(),
            views: sized_cache(cache_bytes, |it: &Arc<shipdiff_review::View>| {
                it.sections.iter().map(|it| it.old.len() + it.new.len() + 128 * it.edits.len() + 256).sum()
            })
            .build(),
            hunk_pages: sized_cache(cache_bytes, bytes::Bytes::len).build(),
            browsable: sized_cache(cache_bytes, |it: &Arc<Browsable>| it.files.len() * 128).build(),
            listing_flights: Flights::default(),
            download_flights: Flights::default(),
            answer_flights: Flights::default(),
            check_flights: Flights::default(),
            lock_flights: Flights::default(),
            pack_flights: Flights::default(),
        }))
    }

    /// Whether the stores answer. Anyone may ask, so those who ask together share one look.
    pub async fn check(self: &Arc<Self>) -> Result<()> {
        let this = self.clone();
        self.check_flights.join((), async move { this.store.check().await }).await
    }
}

fn sized_cache<K, V>(capacity: u64, bytes: fn(&V) -> usize) -> CacheBuilder<K, V, Cache<K, V>>
where
    K: std::hash::Hash + Eq + Send + Sync + 'static,
    V: Clone + Send + Sync + 'static,
{
    Cache::builder()
        .max_capacity(capacity)
        .weigher(move |_, value| (bytes(value) + 1024).try_into().unwrap_or(u32::MAX))
}

/// Runs CPU work away from the async threads.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::internal("the work failed", error))
}

/// Runs `attempt` once more if it met something damaged, which it has discarded by then.
async fn healing<T, F: Future<Output = Result<T>>>(attempt: impl Fn() -> F) -> Result<T> {
    match attempt().await {
        Err(error) if error.kind == crate::error::ErrorKind::Damaged => attempt().await,
        done => done,
    }
}
