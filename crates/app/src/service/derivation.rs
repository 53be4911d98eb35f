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
            tracing::info!(
                package = to.choice.package.name,
                version = to.choice.release.version,
                estimated_bytes = bytes,
                "computing"
            );
            let (started, name) = (Instant::now(), key.clone());
            // Its workers end with it, so that none keeps memory that is no longer reserved.
            let compute = move || make(&pair, &Workers::default()).map(|it| it.encode(&name));
            let stored = async { this.store.blobs.put(&key, off_thread(compute).await??).await }.await;
            METRICS.computation_seconds.observe(started.elapsed().as_secs_f64());
            release_memory(bytes).await?;
            stored?;
            let pack = Pack::open(&this.store.blobs, key).await?;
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
        let mut room = packed.map(|it| self.limits.unpacked.0.min(LEAST_ROOM + USUAL_RATIO * it));
        let (share, mut needed) = (&self.budget.comparisons, None);
        loop {
            let reading_bytes = packed.iter().chain(&room).sum();
            let mut reservation = share.reserve(needed.unwrap_or(reading_bytes)).await;
            let measured = async {
                let Some(pair) = self.read_in_room(from, to, &mut room).await? else { return Ok(None) };
                let (bytes, pair) = off_thread(move || (footprint(&pair), pair)).await?;
                needed = Some(bytes);
                self.budget.check_fits(bytes)?;
                Ok::<_, Error>(share.resize(&mut reservation, bytes).then_some((pair, bytes)))
            };
            match measured.await {
                Ok(Some((pair, bytes))) => return Ok((pair, bytes, reservation)),
                outcome => release_memory(reading_bytes).await.and(outcome)?,
            };
        }
    }

    /// `None` if a side does not fit in its room, which has then been made larger.
    async fn read_in_room(
        self: &Arc<Self>,
        from: Option<&Held>,
        to: &Held,
        room: &mut [u64; 2],
    ) -> Result<Option<Pair>> {
        let [old, new] = [(from, room[0]), (Some(to), room[1])]
            .map(|(held, room)| self.read_side(held, to, Limits { unpacked: ByteSize(room), ..self.limits }));
        // Neither can be stopped, so both are waited for. In turn, a pair of bombs costs the memory of one.
        let (old, new) = match room[0].saturating_add(room[1]) > self.budget.comparisons.bytes() {
            true => (Ok(old.await?), new.await),
            false => tokio::join!(old, new),
        };
        let sides = [old?, new?];
        for (room, _) in room.iter_mut().zip(&sides).filter(|(_, side)| side.is_none()) {
            *room = self.limits.unpacked.0.min(room.saturating_mul(ROOM_GROWTH));
        }
        let [old, new] = sides;
        Ok(old.zip(new).map(|(from, to)| Pair { from, to }))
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
