//! What passes through a worker's pipes, as MessagePack.

use std::io::{self, Read, Write};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use shipdiff_base::error::Result;
use shipdiff_registry::Digest;

use crate::job::{Answer, Job};

/// The hidden subcommand that makes a process a worker.
pub const WORKER_COMMAND: &str = "worker";

pub(crate) const PIPE_BUFFER_BYTES: usize = 64 << 10;

pub(crate) const EXIT_PANICKED: u8 = 3;
/// It has had its CPU time, and has not got on.
pub(crate) const EXIT_STUCK: u8 = 4;
/// It has waited for long, and has not had its CPU time.
pub(crate) const EXIT_STARVED: u8 = 5;

#[derive(Serialize, Deserialize)]
pub(crate) struct Order {
    pub job: Job,
    pub care: Care,
}

/// How an attempt goes about a job. One worker keeps to one of these.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Care {
    /// As fast as can be.
    Hasty { threads: usize },
    /// On one thread, telling of each text, so that a failure can be put down to one.
    Careful { left_out: Vec<Digest> },
    /// Without parsing anything.
    Blind,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Report {
    /// It comes before any order, so that a crash on the way up is not blamed on a package.
    Started,
    Entered(Text),
    Left,
    Finished(Result<Answer>),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Text {
    pub digest: Digest,
    pub bytes: u64,
}

pub(crate) fn send(pipe: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    rmp_serde::encode::write_named(pipe, message).map_err(io::Error::other)?;
    pipe.flush()
}

pub(crate) fn receive<T: DeserializeOwned>(pipe: &mut impl Read) -> io::Result<T> {
    rmp_serde::from_read(pipe).map_err(io::Error::other)
}
