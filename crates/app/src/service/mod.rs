//! Fetches, compares and caches. The command line, the API and the pages all go through here.

mod archives;
mod comparisons;
mod flights;
mod lockfiles;
mod releases;
mod resolve;

use std::{sync::Arc, time::Duration};

use moka::sync::Cache;
use shipdiff_archive::Limits;
use shipdiff_registry::{Ambient, Package, PackageId, Registries};
use tokio::sync::Semaphore;

use self::flights::Flights;
pub use self::{
    archives::{Held, Progress},
    comparisons::{Rendering, Stored},
    lockfiles::{LockReport, LockedPackage},
    releases::Browsable,
    resolve::{Choice, Freshness, Request, Target},
};
use crate::{
    error::{Error, Result},
    isolation::Workers,
    settings::Settings,
    store::{BlobKey, Store},
};

/// How long the registry's word on an exact version stands before it is asked again.
const FRESH_FOR: Duration = Duration::from_secs(10);
/// The size of each of the caches in memory.
const CACHE_BYTES: u64 = 128 << 20;

pub struct Service {
    pub store: Store,
    pub settings: Settings,
    pub ambient: Ambient,
    pub workers: Workers,
    registries: Registries,
    limits: Limits,
    /// Both archives and their views are in memory during a comparison, so only a few run at once.
    cold_work: Semaphore,
    downloads: Semaphore,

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
    lock_flights: Flights<shipdiff_registry::Digest, LockReport>,
    pack_flights: Flights<BlobKey, Arc<crate::store::Pack>>,
}

impl Service {
    pub async fn open(settings: &Settings, ambient: Ambient) -> Result<Arc<Self>> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Ok(Arc::new(Self {
            registries: Registries::new(settings.registries(ambient)?),
            store: Store::open(&settings.data_dir()?).await?,
            settings: settings.clone(),
            ambient,
            workers: Workers::default(),
            limits: settings.limits(),
            cold_work: Semaphore::new(cores.clamp(2, 4)),
            downloads: Semaphore::new(8),
            listings: sized_cache(|(_, it): &(_, Arc<Package>)| {
                it.releases.iter().map(|it| 2048 + 512 * it.artifacts.len()).sum()
            }),
            answers: Cache::builder().max_capacity(256).time_to_live(FRESH_FOR).build(),
            stages: Cache::builder().max_capacity(256).time_to_live(Duration::from_secs(300)).build(),
            comparisons: sized_cache(|it: &Arc<Stored>| it.json.len() * 3),
            views: sized_cache(|it: &Arc<shipdiff_review::View>| {
                it.sections.iter().map(|it| it.old.len() + it.new.len() + 256).sum()
            }),
            hunk_pages: sized_cache(bytes::Bytes::len),
            browsable: sized_cache(|it: &Arc<Browsable>| it.files.len() * 128),
            listing_flights: Flights::default(),
            download_flights: Flights::default(),
            answer_flights: Flights::default(),
            lock_flights: Flights::default(),
            pack_flights: Flights::default(),
        }))
    }
}

fn sized_cache<K, V>(bytes: fn(&V) -> usize) -> Cache<K, V>
where
    K: std::hash::Hash + Eq + Send + Sync + 'static,
    V: Clone + Send + Sync + 'static,
{
    Cache::builder()
        .max_capacity(CACHE_BYTES)
        .weigher(move |_, value| (bytes(value) + 1024).try_into().unwrap_or(u32::MAX))
        .build()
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
