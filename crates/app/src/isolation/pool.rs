//! What the analyses of one update share.
//!
//! Starting a worker costs more than parsing a small package, and the wheels of a release hold mostly the same files.

use std::sync::{Mutex, PoisonError};

use bytes::Bytes;
use moka::{policy::EvictionPolicy, sync::Cache};

use super::worker::Worker;

/// No memory is reserved for a worker that waits here, so only one whose jobs were all small may.
const MAX_JOB_BYTES: usize = 1 << 20;
const MAX_WORKERS: usize = 8;
/// What an entry costs besides its question and its answer.
const ENTRY_BYTES: usize = 256;

pub struct Pool {
    idle: Mutex<Vec<Worker>>,
    /// The key is the whole job, with its source, so no two files can be taken for each other.
    answers: Cache<Bytes, Bytes>,
}

impl Pool {
    /// It keeps up to `capacity` bytes of questions and answers.
    pub fn new(capacity: u64) -> Self {
        let size = |question: &Bytes, answer: &Bytes| question.len() + answer.len() + ENTRY_BYTES;
        let answers = Cache::builder()
            .max_capacity(capacity)
            .eviction_policy(EvictionPolicy::lru())
            .weigher(move |question, answer| size(question, answer).try_into().unwrap_or(u32::MAX));
        Self { idle: Mutex::default(), answers: answers.build() }
    }

    pub(super) fn take(&self) -> Option<Worker> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop()
    }

    pub(super) fn keep(&self, mut workers: Vec<Worker>) {
        let small = workers.extract_if(.., |worker| worker.largest_job <= MAX_JOB_BYTES);
        let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let room = MAX_WORKERS - idle.len();
        idle.extend(small.take(room));
    }

    pub(super) fn answer(&self, question: &Bytes) -> Option<Bytes> {
        self.answers.get(question)
    }

    pub(super) fn remember(&self, question: Bytes, answer: Vec<u8>) {
        if question.len() <= MAX_JOB_BYTES {
            self.answers.insert(question, answer.into());
        }
    }
}
