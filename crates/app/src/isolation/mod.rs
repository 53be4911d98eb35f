//! Runs script jobs in child processes of this binary, so that a hostile script can kill nothing but its own job.
//!
//! A worker that its script kills would die the same way again, so that is a result: the file is `not-analysed`. One that
//! cannot start, is starved or is killed from outside says nothing about the script. Its job is tried again, and if that
//! does not help, the whole analysis is an error.

mod child;
mod memory;
mod pool;
mod worker;

use std::{
    sync::{Arc, Mutex, OnceLock, PoisonError},
    time::Duration,
};

use bytes::Bytes;
use shipdiff_review::script::{Failure, Job, Output, Runner, decode_answer};

pub use self::{child::work, pool::Pool};
use self::{
    child::{EXIT_SCRIPT_AT_FAULT, EXIT_STARVED},
    worker::{Worker, is_crash},
};
use crate::error::{Error, ErrorKind};

/// The hidden subcommand that makes a process a worker.
pub const WORKER_COMMAND: &str = "script-worker";

/// The waits before a job is given to another worker.
const RETRY_WAITS: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(500)];
/// A worker keeps the memory of its largest job, so it is not kept after one of this size.
const RETIRE_AFTER_BYTES: usize = 16 << 20;

static FIRST_INTERRUPTION: OnceLock<Interruption> = OnceLock::new();

/// Why a job got no answer, through no fault of its script.
#[derive(Clone)]
enum Interruption {
    NotStarted(String),
    Starved,
    Ended(String),
}

impl From<&Interruption> for Error {
    fn from(interruption: &Interruption) -> Self {
        let message = match interruption {
            Interruption::NotStarted(cause) => format!("a script worker could not start: {cause}"),
            Interruption::Starved => "a script worker got too little CPU time".to_owned(),
            Interruption::Ended(cause) => format!("a script worker was ended from outside ({cause})"),
        };
        Self::new(ErrorKind::WorkerUnavailable, message)
            .with_hint("try again, and check this machine's load and its limits on memory, processes and open files")
    }
}

/// Fails if any analysis of this process was interrupted. It is for commands that report such a failure and go on.
pub fn check_uninterrupted() -> Result<(), Error> {
    FIRST_INTERRUPTION.get().map_or(Ok(()), |interruption| Err(interruption.into()))
}

/// Workers start on demand. There are never more than threads that ask for one.
pub struct Workers {
    idle: Mutex<Vec<Worker>>,
    interruption: OnceLock<Interruption>,
    pool: Option<Arc<Pool>>,
}

impl Workers {
    /// Runs an analysis, and gives its result only if every job had a fair try.
    ///
    /// The workers end with it, so that none keeps memory that is no longer reserved.
    pub fn scope<T>(analyse: impl FnOnce(&Self) -> T) -> Result<T, Error> {
        Self::scope_in(None, analyse)
    }

    /// As [`Self::scope`], but workers and answers come from the pool, and go back to it.
    pub fn scope_in<T>(pool: Option<Arc<Pool>>, analyse: impl FnOnce(&Self) -> T) -> Result<T, Error> {
        let workers = Self { idle: Mutex::default(), interruption: OnceLock::new(), pool };
        let result = analyse(&workers);
        let Self { idle, interruption, pool } = workers;
        if let Some(pool) = pool {
            pool.keep(idle.into_inner().unwrap_or_else(PoisonError::into_inner));
        }
        let Some(interruption) = interruption.get() else { return Ok(result) };
        FIRST_INTERRUPTION.get_or_init(|| interruption.clone());
        Err(interruption.into())
    }

    fn attempt(&self, job: &Job) -> Result<Result<Output, Failure>, Interruption> {
        let not_started = |error: &dyn std::error::Error| Interruption::NotStarted(error.to_string());
        let question = Bytes::from(postcard::to_stdvec(job).map_err(|error| not_started(&error))?);
        if let Some(Ok(answer)) = self.pool.as_ref().and_then(|pool| Some(decode_answer(&pool.answer(&question)?))) {
            return Ok(answer);
        }
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let own = idle().pop();
        let waiting = own.or_else(|| self.pool.as_ref()?.take());
        let running = waiting.and_then(|mut worker| worker.is_running().then_some(worker));
        let mut worker = running.map_or_else(Worker::start, Ok).map_err(|error| not_started(&error))?;
        if let Ok(encoded) = worker.ask(&question)
            && let Ok(answer) = decode_answer(&encoded)
        {
            idle().extend((worker.largest_job < RETIRE_AFTER_BYTES).then_some(worker));
            if let Some(pool) = &self.pool {
                pool.remember(question, encoded);
            }
            return Ok(answer);
        }
        let status = worker.end().map_err(|error| Interruption::Ended(error.to_string()))?;
        if status.code() == Some(EXIT_STARVED.into()) {
            Err(Interruption::Starved)
        } else if status.code() == Some(EXIT_SCRIPT_AT_FAULT.into()) || is_crash(status) {
            Ok(Err(Failure::Died("it is nested too deeply, or needs too much memory or time, to be parsed".into())))
        } else {
            Err(Interruption::Ended(status.to_string()))
        }
    }
}

impl Runner for Workers {
    fn run(&self, job: &Job) -> Result<Output, Failure> {
        let mut waits = RETRY_WAITS.into_iter();
        // Once one job has been given up, the result will be thrown away, so the others need not be tried.
        while self.interruption.get().is_none() {
            match (self.attempt(job), waits.next()) {
                (Ok(answer), _) => return answer,
                (Err(_), Some(wait)) => std::thread::sleep(wait),
                (Err(interruption), None) => drop(self.interruption.set(interruption)),
            }
        }
        Err(Failure::Died("the analysis was interrupted".into()))
    }
}
