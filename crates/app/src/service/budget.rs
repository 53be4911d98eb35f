//! Shares out the memory budget, and bounds the queue of cold comparisons.

use std::{sync::Arc, time::Duration};

use shipdiff_archive::ByteSize;
use shipdiff_registry::Allowance;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{
    error::{Error, ErrorKind, Result},
    metrics::METRICS,
    settings::Settings,
};

const RETRY_AFTER: Duration = Duration::from_secs(5);
/// An estimate errs on the high side, so work is refused only when it is this many times the whole budget.
const MOST_OVERESTIMATE: u64 = 2;

/// The shares add up to less than the whole. The rest is for the program itself and for what the allocator holds back.
///
/// A cached page needs only `listings` and `views`, which are never held while a registry or a client is waited for.
pub struct Budget {
    /// For archives that are unpacked, and all that is made of them.
    pub(super) comparisons: Allowance,
    downloads: Allowance,
    listings: Allowance,
    /// For reading stored views.
    pub(super) views: Allowance,
    pub(super) responses: Allowance,
    pub uploads: Allowance,
    /// For each of the six caches in memory.
    pub(super) cache_bytes: u64,
    total: ByteSize,
    queue: Arc<Semaphore>,
    most_queued: usize,
}

impl Budget {
    pub(super) fn new(settings: &Settings) -> Self {
        let (total, most_queued) = (settings.memory_budget, settings.max_queue.into());
        let percent = |share: u64| total.0 / 100 * share;
        Self {
            comparisons: Allowance::new(percent(45)),
            downloads: Allowance::new(percent(8)),
            listings: Allowance::new(percent(5)),
            views: Allowance::new(percent(5)),
            responses: Allowance::new(percent(8)),
            uploads: Allowance::new(percent(5)),
            cache_bytes: percent(15) / 6,
            total,
            queue: Arc::new(Semaphore::new(most_queued)),
            most_queued,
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
    pub(super) fn enqueue(&self) -> Result<OwnedSemaphorePermit> {
        self.queue.clone().try_acquire_owned().map_err(|_| {
            let message = format!("the service is busy: {} comparisons are waiting or running", self.most_queued);
            Error::new(ErrorKind::Unavailable(RETRY_AFTER), message).with_hint("try again shortly")
        })
    }

    pub(super) fn check_fits(&self, estimate: u64) -> Result<()> {
        if estimate / MOST_OVERESTIMATE <= self.total.0 {
            return Ok(());
        }
        let message =
            format!("this comparison could take {} of memory, and the budget is {}", ByteSize(estimate), self.total);
        Err(Error::new(ErrorKind::Unreadable, message).raised_by("memory-budget"))
    }

    pub fn update_metrics(&self) {
        METRICS.queued.set((self.most_queued - self.queue.available_permits()) as i64);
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
