//! Ends a worker from within when its job takes too long.

use std::{
    sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    time::{Duration, Instant},
};

use cpu_time::ProcessTime;

use crate::messages::{EXIT_STARVED, EXIT_STUCK};

/// Far more than any honest text takes. It ends only a parse that backtracks without end.
const MAX_TIME_FOR_TEXT: Duration = Duration::from_secs(20);
const MAX_TIME_FOR_JOB: Duration = Duration::from_secs(600);
/// A job that has had less than a fifteenth of a core for this long is being starved.
const MAX_WAIT: Duration = Duration::from_secs(300);
const TICK: Duration = Duration::from_millis(250);

/// How many times a job has begun or ended. It is odd during one.
static JOB_STEPS: AtomicU64 = AtomicU64::new(0);
/// How many times work on a text has begun or ended.
static TEXT_STEPS: AtomicU64 = AtomicU64::new(0);
static OPEN_TEXTS: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn watched<T>(job: impl FnOnce() -> T) -> T {
    JOB_STEPS.fetch_add(1, Relaxed);
    let result = job();
    JOB_STEPS.fetch_add(1, Relaxed);
    result
}

pub(crate) fn note_text_entered() {
    TEXT_STEPS.fetch_add(1, Relaxed);
    OPEN_TEXTS.fetch_add(1, Relaxed);
}

pub(crate) fn note_text_left() {
    TEXT_STEPS.fetch_add(1, Relaxed);
    OPEN_TEXTS.fetch_sub(1, Relaxed);
}

/// Looks at the work now and then. Returns only if the worker must end, with the code to exit with.
pub(crate) fn watch() -> u8 {
    let (mut job, mut step) = (Stopwatch::start(0), Stopwatch::start(0));
    loop {
        std::thread::sleep(TICK);
        let jobs = JOB_STEPS.load(Relaxed);
        job.restart_unless(jobs);
        step.restart_unless(jobs + TEXT_STEPS.load(Relaxed));
        if jobs.is_multiple_of(2) {
            continue;
        }
        let is_in_text = OPEN_TEXTS.load(Relaxed) > 0;
        if job.worked() >= MAX_TIME_FOR_JOB || is_in_text && step.worked() >= MAX_TIME_FOR_TEXT {
            return EXIT_STUCK;
        }
        if step.wall.elapsed() >= MAX_WAIT && step.worked() < MAX_TIME_FOR_TEXT {
            return EXIT_STARVED;
        }
    }
}

/// The time since a counter last moved.
struct Stopwatch {
    count: u64,
    wall: Instant,
    cpu: Option<ProcessTime>,
}

impl Stopwatch {
    fn start(count: u64) -> Self {
        Self { count, wall: Instant::now(), cpu: ProcessTime::try_now().ok() }
    }

    fn restart_unless(&mut self, count: u64) {
        if count != self.count {
            *self = Self::start(count);
        }
    }

    /// Neither waiting for a core nor using many makes this run faster than one busy thread would.
    fn worked(&self) -> Duration {
        let cpu = self.cpu.and_then(|start| start.try_elapsed().ok());
        cpu.unwrap_or(Duration::MAX).min(self.wall.elapsed())
    }
}
