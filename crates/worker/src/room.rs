//! The memory that one worker of a pool may hold.

use shipdiff_registry::{Allowance, Reservation};

use crate::memory::Gauge;

/// A worker cannot do much in less, so a job that runs alone has this whatever the budget.
const LEAST_BYTES: u64 = 128 << 20;
/// A reservation grows to this much more than the worker holds, so that it stays ahead.
const HEADROOM_BYTES: u64 = 16 << 20;
/// Of the budget. It is for what a worker takes between two looks at it, and for what the node takes meanwhile.
const MARGIN_PERCENT: u64 = 8;

/// A reservation that grows with its worker.
pub(crate) struct Room {
    pub reservation: Reservation,
    bytes: u64,
    share: Allowance,
    budget: u64,
    node: Gauge,
}

impl Room {
    /// Waits its turn. `share` is the part of the `budget` that is for workers.
    pub async fn reserve(share: &Allowance, bytes: u64, budget: u64) -> Self {
        let reservation = share.reserve(bytes).await;
        Self { reservation, bytes, share: share.clone(), budget, node: Gauge::of(std::process::id()) }
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn is_whole_share(&self) -> bool {
        self.bytes >= self.share.bytes()
    }

    /// Never waits: two that held some and waited for more would wait for each other.
    pub fn resize(&mut self, bytes: u64) -> bool {
        let is_resized = self.share.resize(&mut self.reservation, bytes);
        if is_resized {
            self.bytes = bytes;
        }
        is_resized
    }

    /// Whether the worker may hold this much. One that has the whole share may also take what the node leaves unused.
    pub fn make_for(&mut self, held: u64) -> bool {
        if held > self.bytes && !self.resize(held + HEADROOM_BYTES) {
            return false;
        }
        held <= self.share.bytes().max(LEAST_BYTES)
            || held + self.node.bytes() <= self.budget / 100 * (100 - MARGIN_PERCENT)
    }
}
