//! Parsing, described as jobs that another process can do.
//!
//! The JavaScript parser has no depth limit, and a stack overflow aborts the process: 10,000 nested brackets do it, and
//! so does a sum of 200,000 terms. So whoever reviews untrusted code gives a [`Runner`] that runs each job in a child.

mod bindings;
mod definitions;
mod examine;
mod flow_types;
mod layout;
mod lower;
mod parse;
mod references;
mod shape;
mod skeleton;
mod tokens;
mod units;
mod words;

use std::io;

pub(crate) use bindings::Shorthand;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
pub use skeleton::Skeleton;
pub(crate) use skeleton::{Event, PLACEHOLDER};
pub(crate) use units::Unit;
pub(crate) use words::MIN_WORD_LETTERS;

pub use crate::program::{Program, Program as Behaviour};
use crate::{
    program::{Detail, Dialect},
    python,
};

/// A parser's message may quote the source.
const MAX_MESSAGE_CHARS: usize = 200;

/// One script or Python module to parse.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub(crate) dialect: Dialect,
    pub(crate) detail: Detail,
    pub(crate) source: Bytes,
}

impl Job {
    pub fn size(&self) -> usize {
        self.source.len()
    }
}

#[derive(Serialize, Deserialize)]
pub enum Output {
    /// No job gives this: a skeleton is part of its [`Program`].
    Printed(Skeleton),
    Examined(Program),
}

/// A job's outcome as bytes, for another process of the same binary.
///
/// This and [`decode_answer`] are here, and not with their caller, so that they are optimised as this crate is.
pub fn encode_answer(answer: &Result<Output, Failure>) -> io::Result<Vec<u8>> {
    postcard::to_stdvec(answer).map_err(io::Error::other)
}

pub fn decode_answer(bytes: &[u8]) -> io::Result<Result<Output, Failure>> {
    postcard::from_bytes(bytes).map_err(io::Error::other)
}

/// Why a job gave nothing, in words fit to show beside the file.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
pub enum Failure {
    /// The file as a whole is in a form that cannot be parsed.
    #[error("{0}")]
    Syntax(String),
    /// The job did not end, so it is not even known whether the file is code.
    #[error("{0}")]
    Died(String),
    #[error("syntax error on line {line}: {message}")]
    SyntaxAt { line: usize, message: String },
}

impl Failure {
    pub(crate) fn syntax_at(source: &str, offset: usize, message: &str) -> Self {
        let line = crate::syntax::line_at(source.as_bytes(), offset);
        Self::SyntaxAt { line, message: message.chars().take(MAX_MESSAGE_CHARS).collect() }
    }

    pub(crate) fn is_syntax(&self) -> bool {
        matches!(self, Self::Syntax(_) | Self::SyntaxAt { .. })
    }
}

pub trait Runner: Sync {
    fn run(&self, job: &Job) -> Result<Output, Failure>;
}

/// Runs jobs on the calling thread. Hostile input can abort the process.
pub struct InProcess;

impl Runner for InProcess {
    fn run(&self, job: &Job) -> Result<Output, Failure> {
        let source = str::from_utf8(&job.source).map_err(|_| Failure::Syntax("it is not valid UTF-8".into()))?;
        let program = if job.dialect.is_python() {
            python::parse(source, job.dialect.is_declarations(), job.detail)
        } else {
            parse::parse(source, job.dialect, job.detail)
        };
        program.map(Output::Examined)
    }
}
