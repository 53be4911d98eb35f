use std::sync::Arc;

use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A semaphore counts in 32 bits, so this one counts in KiB.
const UNIT: u64 = 1 << 10;
/// Less than this is not worth waiting for behind something large.
const TRIFLE: u64 = 1 << 20;

/// An amount of memory that tasks take turns at, first come first served. Its clones share it.
///
/// Whoever needs more than the whole is given the whole. A task that waits while it holds a reservation can deadlock.
#[derive(Clone)]
pub struct Allowance {
    free: Arc<Semaphore>,
    units: u32,
}

/// Part of an [`Allowance`], which is given back when this is dropped.
#[derive(Default)]
pub struct Reservation(Option<OwnedSemaphorePermit>);

impl Allowance {
    pub fn new(bytes: u64) -> Self {
        let units = (bytes / UNIT).clamp(1, (u32::MAX >> 3).into()) as u32;
        Self { free: Arc::new(Semaphore::new(units as usize)), units }
    }

    pub fn unlimited() -> Self {
        Self::new(u64::MAX)
    }

    pub fn bytes(&self) -> u64 {
        u64::from(self.units) * UNIT
    }

    pub fn reserved_bytes(&self) -> u64 {
        self.bytes() - self.free.available_permits() as u64 * UNIT
    }

    pub async fn reserve(&self, bytes: u64) -> Reservation {
        if bytes < TRIFLE {
            return Reservation::default();
        }
        Reservation(self.free.clone().acquire_many_owned(self.units_for(bytes)).await.ok())
    }

    /// Makes a reservation one of `bytes`, unless that would mean waiting. Tells whether it did.
    pub fn resize(&self, Reservation(held): &mut Reservation, bytes: u64) -> bool {
        let (has, wants) = (held.as_ref().map_or(0, |it| it.num_permits() as u32), self.units_for(bytes));
        let Ok(mut permit) = self.free.clone().try_acquire_many_owned(wants.saturating_sub(has)) else { return false };
        held.take().into_iter().for_each(|it| permit.merge(it));
        *held = permit.split(wants as usize);
        true
    }

    fn units_for(&self, bytes: u64) -> u32 {
        bytes.div_ceil(UNIT).min(self.units.into()) as u32
    }
}

impl Reservation {
    /// Keeps this reservation for as long as any part of `bytes` lives.
    pub fn attach(self, bytes: Vec<u8>) -> Bytes {
        struct Reserved(Vec<u8>, #[expect(dead_code, reason = "it is only dropped")] Reservation);

        impl AsRef<[u8]> for Reserved {
            fn as_ref(&self) -> &[u8] {
                &self.0
            }
        }
        Bytes::from_owner(Reserved(bytes, self))
    }
}
