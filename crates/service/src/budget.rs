//! Shares out the memory budget, and bounds the queue of cold comparisons.

use std::sync::Arc;

use shipdiff_base::{
    blocking::off_thread,
    error::{Error, ErrorKind, Result},
    metrics::METRICS,
};
use shipdiff_registry::Allowance;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::settings::Settings;

/// What the tree of a parsed lockfile takes, for each byte of its text.
const MEMORY_PER_PARSED_BYTE: u64 = 8;
/// After work of this size, freed memory is handed back at once. The allocator would keep it for a while.
const LARGE_BYTES: u64 = 64 << 20;

pub(super) type QueuePlace = OwnedSemaphorePermit;

/// The shares add up to less than the whole. The rest is for the program itself and for what the allocator holds back.
///
/// A cached page needs only `listings` and `views`, which are never held while a registry or a client is waited for.
pub struct Budget {
    /// For workers, and for what the node itself makes of their results.
    pub(super) comparisons: Allowance,
    downloads: Allowance,
    listings: Allowance,
    /// For reading stored views.
    pub(super) views: Allowance,
    pub(super) responses: Allowance,
    pub uploads: Allowance,
    /// For each of the seven caches in memory.
    pub(super) cache_bytes: u64,
    queue: Arc<Semaphore>,
    max_queued: usize,
}

impl Budget {
    pub(super) fn new(settings: &Settings) -> Self {
        let (total, max_queued) = (settings.memory_budget, settings.max_queue.into());
        let percent = |share: u64| total.0 / 100 * share;
        Self {
            comparisons: Allowance::new(percent(45)),
            downloads: Allowance::new(percent(8)),
            listings: Allowance::new(percent(5)),
            views: Allowance::new(percent(5)),
            responses: Allowance::new(percent(8)),
            uploads: Allowance::new(percent(5)),
            cache_bytes: percent(15) / 7,
            queue: Arc::new(Semaphore::new(max_queued)),
            max_queued,
        }
    }

    pub fn bound(&self, settings: shipdiff_registry::Settings) -> shipdiff_registry::Settings {
        shipdiff_registry::Settings {
            download_memory: self.downloads.clone(),
            listing_memory: self.listings.clone(),
            ..settings
        }
    }

    /// A place for one client's cold work, until it is dropped. Watches wait without one, since they are few at a time.
    pub(super) fn enqueue(&self) -> Result<QueuePlace> {
        self.queue.clone().try_acquire_owned().map_err(|_| {
            let message = format!("the service is busy: {} comparisons are waiting or running", self.max_queued);
            Error::new(ErrorKind::QueueFull, message).with_hint("try again shortly")
        })
    }

    /// Runs `parse` on a lockfile of `size` bytes, once there is memory for its tree.
    pub async fn parse_upload<T: Send + 'static>(
        &self,
        size: usize,
        parse: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let reservation = self.comparisons.reserve(MEMORY_PER_PARSED_BYTE * size as u64).await;
        off_thread(move || {
            let _reservation = reservation;
            parse()
        })
        .await
    }

    pub fn update_metrics(&self) {
        METRICS.queued.set((self.max_queued - self.queue.available_permits()) as i64);
        for (name, share) in [
            ("comparisons", &self.comparisons),
            ("downloads", &self.downloads),
            ("listings", &self.listings),
            ("views", &self.views),
            ("responses", &self.responses),
            ("uploads", &self.uploads),
        ] {
            METRICS.reserved_bytes.with_label_values(&[name]).set(share.reserved_bytes() as i64);
        }
    }
}

/// Hands freed memory back to the system, if the work that has just ended was large.
pub(super) async fn release_memory(bytes: u64) -> Result<()> {
    if bytes < LARGE_BYTES {
        return Ok(());
    }
    // Each thread has memory of its own.
    rayon::spawn_broadcast(|_| mimalloc::collect(true));
    off_thread(|| mimalloc::collect(true)).await
}
