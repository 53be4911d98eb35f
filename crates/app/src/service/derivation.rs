//! Makes a stored result from two archives, within the memory budget.

use std::{sync::Arc, time::Instant};

use shipdiff_archive::{ByteSize, Limits};
use shipdiff_registry::Reservation;

use super::{Held, Service, off_thread};
use crate::{
    comparison::Pair,
    error::{Error, ErrorKind, Result},
    isolation::Workers,
    metrics::METRICS,
    store::{BlobKey, Pack, Records},
};

/// Few archives unpack to more than this many times their size, and this many bytes on top.
const USUAL_RATIO: u64 = 8;
const LEAST_ROOM: u64 = 8 << 20;
/// One that does is read again with this many times the room.
const ROOM_GROWTH: u64 = 4;
/// After work of this size, freed memory is handed back at once. The allocator would keep it for a while.
const LARGE_BYTES: u64 = 64 << 20;

/// How a result is made.
pub(super) struct Recipe<F> {
    pub key: BlobKey,
    /// Whether a client waits for it, and so it needs a place in the queue.
    pub is_queued: bool,
    pub footprint: fn(&Pair) -> u64,
    pub make: F,
}

impl Service {
    /// Opens a pack, first making it from the two archives if it is not there.
    pub(super) async fn derive(
        self: &Arc<Self>,
        from: Option<&Held>,
        to: &Held,
        recipe: Recipe<impl FnOnce(&Pair, &Workers) -> Result<Records> + Send + 'static>,
    ) -> Result<Arc<Pack>> {
        let Recipe { key, is_queued, footprint, make } = recipe;
        let (this, from, to, flight) = (self.clone(), from.cloned(), to.clone(), key.clone());
        let work = async move {
            if let Some(pack) = Pack::open(&this.store.blobs, key.clone()).await? {
                return Ok(Arc::new(pack));
            }
            let _place = is_queued.then(|| this.budget.enqueue()).transpose()?;
            let _turn = this.cold_work.acquire().await;
            let (pair, bytes, _reservation) = this.read_within_budget(from.as_ref(), &to, footprint).await?;
            tracing::info!(package = ?to.choice.package.name, version = ?to.choice.release.version, estimate = bytes, "computing");
            let (started, name) = (Instant::now(), key.clone());
            // Its workers end with it, so that none keeps memory that is no longer reserved.
            let compute = move || make(&pair, &Workers::default()).map(|it| it.encode(&name));
            let stored = async { this.store.blobs.put(&key, off_thread(compute).await??).await }.await;
            METRICS.computation_seconds.observe(started.elapsed().as_secs_f64());
            release_memory(bytes).await?;
            let pack = stored.map(|()| Pack::open(&this.store.blobs, key))?.await?;
            pack.map(Arc::new).ok_or_else(|| Error::new(ErrorKind::Damaged, "a result was removed as it was stored"))
        };
        self.pack_flights.join(flight, work).await
    }

    /// Gives the pair, its footprint, and a reservation of that size.
    ///
    /// What an archive says of its own size may be false, so it is read within what is reserved. If that proves too
    /// little, all is dropped before more is waited for: two that held some and waited would wait for each other.
    async fn read_within_budget(
        self: &Arc<Self>,
        from: Option<&Held>,
        to: &Held,
        footprint: fn(&Pair) -> u64,
    ) -> Result<(Pair, u64, Reservation)> {
        let packed_size = async |held: Option<&Held>| match held {
            Some(held) => self.store.blobs.size(&BlobKey::archive(&held.digest)).await,
            None => Ok(None),
        };
        let packed = [packed_size(from).await?, packed_size(Some(to)).await?].map(Option::unwrap_or_default);
        let (most, share) = (self.limits.unpacked.0, &self.budget.comparisons);
        let (mut room, mut needed) = (packed.map(|it| most.min(LEAST_ROOM + USUAL_RATIO * it)), None);
        loop {
            let mut reservation = share.reserve(needed.unwrap_or(packed.iter().chain(&room).sum())).await;
            let [old, new] = room.map(|it| Limits { unpacked: ByteSize(it), ..self.limits });
            // Both are waited for, since neither can be stopped.
            let (old, new) = tokio::join!(self.read_side(from, to, old), self.read_side(Some(to), to, new));
            let pair = match [old?, new?] {
                [Some(from), Some(to)] => Pair { from, to },
                sides => {
                    for (room, _) in room.iter_mut().zip(sides).filter(|(_, side)| side.is_none()) {
                        *room = most.min(room.saturating_mul(ROOM_GROWTH));
                    }
                    continue;
                }
            };
            let (bytes, pair) = off_thread(move || (footprint(&pair), pair)).await?;
            self.budget.check_fits(bytes)?;
            if share.resize(&mut reservation, bytes) {
                return Ok((pair, bytes, reservation));
            }
            needed = Some(bytes);
            off_thread(move || drop(pair)).await?;
            release_memory(bytes).await?;
        }
    }
}

async fn release_memory(bytes: u64) -> Result<()> {
    if bytes < LARGE_BYTES {
        return Ok(());
    }
    // Each thread has memory of its own.
    rayon::spawn_broadcast(|_| mimalloc::collect(true));
    off_thread(|| mimalloc::collect(true)).await
}
