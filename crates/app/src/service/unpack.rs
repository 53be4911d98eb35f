//! Unpacks stored archives into memory, within the budget.

use std::sync::Arc;

use shipdiff_archive::{ByteSize, Limit, Limits};
use shipdiff_registry::Reservation;

use super::{
    Archive, Sides,
    archives::Archives,
    budget::{Budget, release_memory},
};
use crate::{
    blocking::off_thread,
    comparison::{Package, Pair},
    error::{Error, Result},
};

/// Few archives unpack to more than this many times their size, and [`MIN_ROOM`] on top.
pub(super) const USUAL_RATIO: u64 = 8;
pub(super) const MIN_ROOM: u64 = 8 << 20;
/// An archive that does is read again with this many times the room.
pub(super) const ROOM_GROWTH: u64 = 4;

/// A pair in memory, with what is reserved for the work on it.
pub(super) struct Unpacked {
    pub pair: Pair,
    pub footprint: u64,
    pub reservation: Reservation,
}

/// One side that is to be read, and how much it may unpack to at the next attempt.
struct Plan<'a> {
    /// `None` for the empty package.
    archive: Option<&'a Archive>,
    packed_size: u64,
    room: u64,
}

pub struct Unpacker {
    archives: Arc<Archives>,
    budget: Arc<Budget>,
    limits: Limits,
}

impl Unpacker {
    pub(super) fn new(archives: &Arc<Archives>, budget: &Arc<Budget>, limits: Limits) -> Self {
        Self { archives: archives.clone(), budget: budget.clone(), limits }
    }

    /// For a command that compares one pair, and so needs no budget.
    pub async fn read_pair(&self, sides: &Sides<Archive>) -> Result<Pair> {
        let from = async {
            match &sides.from {
                Some(from) => self.read(from).await,
                None => Ok(Package::nothing(&sides.to.side())),
            }
        };
        let (from, to) = tokio::try_join!(from, self.read(&sides.to))?;
        Ok(Pair { from, to })
    }

    /// Reads both sides, and reserves what `footprint_of` says that the work on them takes.
    ///
    /// What an archive says of its own size may be false, so it is read within what is reserved. If that proves too
    /// little, all is dropped before more is waited for: two that held some and waited would wait for each other.
    pub(super) async fn read_within_budget(
        &self,
        sides: &Sides<Archive>,
        footprint_of: fn(&Pair) -> u64,
    ) -> Result<Unpacked> {
        self.read_and_complete(sides, footprint_of, 0, |pair| async { Ok(pair) }).await
    }

    /// As [`Self::read_within_budget`], where `complete` adds an archive of `packed_size` bytes to the pair.
    pub(super) async fn read_and_complete<F: Future<Output = Result<Pair>>>(
        &self,
        sides: &Sides<Archive>,
        footprint_of: fn(&Pair) -> u64,
        packed_size: u64,
        complete: impl Fn(Pair) -> F,
    ) -> Result<Unpacked> {
        let mut old = self.plan(sides.from.as_ref()).await?;
        let mut new = self.plan(Some(&sides.to)).await?;
        let share = &self.budget.comparisons;
        let mut known_footprint = None;
        loop {
            let reading_bytes =
                old.packed_size + old.room + new.packed_size + new.room + (1 + USUAL_RATIO) * packed_size;
            let mut reservation = share.reserve(known_footprint.unwrap_or(reading_bytes)).await;
            let attempt = async {
                let Some(pair) = self.read_as_planned(&mut old, &mut new, &sides.to).await? else { return Ok(None) };
                let pair = complete(pair).await?;
                let (footprint, pair) = off_thread(move || (footprint_of(&pair), pair)).await?;
                known_footprint = Some(footprint);
                self.budget.check_fits(footprint)?;
                Ok::<_, Error>(share.resize(&mut reservation, footprint).then_some((pair, footprint)))
            };
            let outcome = attempt.await;
            if let Ok(Some((pair, footprint))) = outcome {
                return Ok(Unpacked { pair, footprint, reservation });
            }
            release_memory(reading_bytes).await?;
            outcome?;
        }
    }

    async fn plan<'a>(&self, archive: Option<&'a Archive>) -> Result<Plan<'a>> {
        let packed_size = match archive {
            Some(archive) => self.archives.packed_size(archive).await?,
            None => 0,
        };
        Ok(Plan { archive, packed_size, room: self.limits.unpacked.0.min(MIN_ROOM + USUAL_RATIO * packed_size) })
    }

    /// `None` if a side does not fit in its room, which has then been made larger.
    async fn read_as_planned(&self, old: &mut Plan<'_>, new: &mut Plan<'_>, to: &Archive) -> Result<Option<Pair>> {
        let fit_together = old.room.saturating_add(new.room) <= self.budget.comparisons.bytes();
        let (read_old, read_new) = (self.read_in_room(old, to), self.read_in_room(new, to));
        // Neither can be stopped, so both are waited for. In turn, a pair of bombs costs the memory of one.
        let (old, new) =
            if fit_together { tokio::join!(read_old, read_new) } else { (Ok(read_old.await?), read_new.await) };
        Ok(old?.zip(new?).map(|(from, to)| Pair { from, to }))
    }

    async fn read_in_room(&self, plan: &mut Plan<'_>, to: &Archive) -> Result<Option<Package>> {
        let Some(archive) = plan.archive else { return Ok(Some(Package::nothing(&to.side()))) };
        let max_room = self.limits.unpacked.0;
        match self.unpack(archive, Limits { unpacked: ByteSize(plan.room), ..self.limits }).await? {
            Ok(package) => Ok(Some(package)),
            Err(shipdiff_archive::Error::OverLimit(Limit::Unpacked(_))) if plan.room < max_room => {
                plan.room = max_room.min(plan.room.saturating_mul(ROOM_GROWTH));
                Ok(None)
            }
            Err(cause) => Err(Error::archive(archive.file_name(), &cause)),
        }
    }

    async fn read(&self, archive: &Archive) -> Result<Package> {
        self.unpack(archive, self.limits).await?.map_err(|cause| Error::archive(archive.file_name(), &cause))
    }

    /// The outer error is a failure to get the bytes, and the inner one is what is wrong with them.
    async fn unpack(&self, archive: &Archive, limits: Limits) -> Result<Result<Package, shipdiff_archive::Error>> {
        let bytes = self.archives.bytes(archive).await?;
        let (side, listing, file_name) = (archive.side(), archive.listing(), archive.file_name().to_owned());
        off_thread(move || {
            let snapshot = shipdiff_archive::read(side.ecosystem, &file_name, &bytes, limits)?;
            Ok(Package::new(side, snapshot).listed(listing))
        })
        .await
    }
}
