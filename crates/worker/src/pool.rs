//! Runs the jobs of a node, several at a time, within its memory budget.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use futures_util::FutureExt;
use shipdiff_archive::ByteSize;
use shipdiff_base::{blocking::off_thread, error::Result};
use shipdiff_registry::{Allowance, Reservation};

use crate::{
    attempts::Attempts,
    job::{Answer, Job},
    messages::{Care, Order},
    process::{Ending, Worker},
    room::Room,
};

/// The first reservation is this much, and [`BYTES_PER_PACKED_BYTE`] on top. Most jobs need no more.
const BASE_BYTES: u64 = 32 << 20;
const BYTES_PER_PACKED_BYTE: u64 = 16;
/// Long enough for the next package of an update. An idle worker keeps its part of the budget.
const KEEP_IDLE_FOR: Duration = Duration::from_secs(1);
const MAX_IDLE_BYTES: u64 = 256 << 20;

pub struct Pool {
    share: Allowance,
    budget: ByteSize,
    idle: Mutex<Vec<Idle>>,
    /// It has a clone for each job that waits for memory.
    waiting: Arc<()>,
}

struct Idle {
    worker: Worker,
    room: Room,
    since: Instant,
}

/// An answer, and what is reserved for it until it has been put to use.
pub struct Answered {
    pub answer: Answer,
    pub reservation: Reservation,
}

impl Pool {
    /// `share` is the part of the `budget` that is for workers.
    pub fn new(share: &Allowance, budget: ByteSize) -> Self {
        Self { share: share.clone(), budget, idle: Mutex::default(), waiting: Arc::default() }
    }

    /// `load` reads the job's archives, of `packed_bytes` in all. It is called only while memory is reserved, and so again
    /// for each attempt.
    pub async fn run<F: Future<Output = Result<Job>>>(
        self: &Arc<Self>,
        packed_bytes: u64,
        load: impl Fn() -> F,
    ) -> Result<Answered> {
        let mut attempts = Attempts::new(self.budget);
        let mut bytes = BASE_BYTES + BYTES_PER_PACKED_BYTE * packed_bytes;
        loop {
            let is_hasty = matches!(attempts.care, Care::Hasty { .. });
            let idle = if is_hasty { self.take_idle(bytes) } else { None };
            let (worker, room) = match idle {
                Some(Idle { worker, room, .. }) => (Some(worker), room),
                None => (None, self.reserve(bytes).await),
            };
            let order = Order { job: load().await?, care: attempts.care.clone() };
            let (outcome, room) = off_thread(move || attempt(worker, &order, room)).await?;
            match outcome {
                Ok((answer, worker)) if is_hasty => {
                    let reservation = self.keep_if_small(worker, room).await?;
                    return Ok(Answered { answer: answer?, reservation });
                }
                Ok((answer, worker)) => {
                    off_thread(|| drop(worker)).await?;
                    return Ok(Answered { answer: answer?, reservation: room.reservation });
                }
                // Others had the rest, so it waits its turn for more.
                Err(Ending::OutOfMemory(_)) if !room.is_whole_share() => bytes = 2 * room.bytes(),
                Err(ending) => {
                    bytes = room.bytes();
                    drop(room);
                    tokio::time::sleep(attempts.note(ending)?).await;
                }
            }
        }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Idle>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take_idle(&self, bytes: u64) -> Option<Idle> {
        self.idle().pop_if(|Idle { room, .. }| room.resize(room.bytes().max(bytes)))
    }

    async fn reserve(&self, bytes: u64) -> Room {
        if let Some(room) = Room::reserve(&self.share, bytes, self.budget.0).now_or_never() {
            return room;
        }
        let _waiting = self.waiting.clone();
        let idle = std::mem::take(&mut *self.idle());
        tokio::task::spawn_blocking(|| drop(idle));
        Room::reserve(&self.share, bytes, self.budget.0).await
    }

    /// Gives the worker's reservation, unless the worker is kept.
    async fn keep_if_small(self: &Arc<Self>, mut worker: Worker, mut room: Room) -> Result<Reservation> {
        let held = worker.held_bytes();
        let is_room_wanted = Arc::strong_count(&self.waiting) > 1;
        if is_room_wanted || held > MAX_IDLE_BYTES.min(self.share.bytes() / 2) || !room.resize(held) {
            off_thread(|| drop(worker)).await?;
            return Ok(room.reservation);
        }
        self.idle().push(Idle { worker, room, since: Instant::now() });
        let this = self.clone();
        tokio::spawn(async move {
            tokio::time::sleep(KEEP_IDLE_FOR).await;
            let expired: Vec<_> = this.idle().extract_if(.., |idle| idle.since.elapsed() >= KEEP_IDLE_FOR).collect();
            tokio::task::spawn_blocking(|| drop(expired));
        });
        Ok(Reservation::default())
    }
}

/// The room goes with the work, which goes on if its caller stops waiting.
fn attempt(worker: Option<Worker>, order: &Order, mut room: Room) -> (Result<(Result<Answer>, Worker), Ending>, Room) {
    let outcome = worker.map_or_else(Worker::start, Ok).and_then(|mut worker| {
        let answer = worker.run(order, |held| room.make_for(held))?;
        Ok((answer, worker))
    });
    (outcome, room)
}
