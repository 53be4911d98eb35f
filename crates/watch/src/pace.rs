//! Limits on how hard a registry or a receiver is pressed.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use tokio::{sync::Semaphore, time::Instant};

const LANE_WIDTH: usize = 4;

/// By registry, when the next request may go.
#[derive(Default)]
pub(super) struct Pace(Mutex<HashMap<String, Instant>>);

impl Pace {
    /// How long to wait. The turn is taken only if that is at most `patience`.
    pub fn take_turn(&self, registry: &str, gap: Duration, patience: Duration) -> Duration {
        let (mut turns, now) = (self.0.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
        let next = turns.entry(registry.to_owned()).or_insert(now);
        let wait = next.saturating_duration_since(now);
        if wait <= patience {
            *next = now + wait + gap;
        }
        wait
    }

    pub fn pause(&self, registry: &str, wait: Duration) {
        let (mut turns, until) = (
            self.0.lock().unwrap_or_else(PoisonError::into_inner),
            Instant::now() + wait.min(Duration::from_secs(3600)),
        );
        turns.entry(registry.to_owned()).and_modify(|it| *it = until.max(*it)).or_insert(until);
    }
}

/// By receiver, the posts that may be under way at once.
#[derive(Default)]
pub(super) struct Lanes(Mutex<HashMap<String, Arc<Semaphore>>>);

impl Lanes {
    pub fn of(&self, receiver_id: &str) -> Arc<Semaphore> {
        let mut lanes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        lanes.entry(receiver_id.to_owned()).or_insert_with(|| Semaphore::new(LANE_WIDTH).into()).clone()
    }
}
