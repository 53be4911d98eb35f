//! Work on JavaScript syntax trees, described as jobs that another process can do.
//!
//! The parser has no depth limit, and a stack overflow aborts the process: 10,000 nested brackets do it, and so does a
//! sum of 200,000 terms. So whoever reviews untrusted code gives a [`Runner`] that runs each job in a child.

mod bindings;
mod examine;
mod layout;
mod skeleton;

use bytes::Bytes;
use oxc::{
    allocator::Allocator,
    ast::ast::Program,
    parser::{ParseOptions, Parser},
    span::SourceType,
};
use serde::{Deserialize, Serialize};
pub use skeleton::Skeleton;
pub(crate) use skeleton::{Event, PLACEHOLDER};

pub use crate::behaviour::Behaviour;

#[derive(Serialize, Deserialize)]
pub struct Job {
    task: Task,
    extension: String,
    source: Bytes,
}

#[derive(Serialize, Deserialize)]
enum Task {
    Print,
    /// With the words to look out for.
    Examine(Vec<String>),
}

#[derive(Serialize, Deserialize)]
pub enum Output {
    Printed(Skeleton),
    Examined(Behaviour),
}

/// Why a job gave nothing, in words fit to show beside the file.
#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Syntax(String),
    /// The process that had the job ended, so it is not even known whether the file is a script.
    #[error("{0}")]
    Died(String),
}

pub trait Runner: Sync {
    fn run(&self, job: &Job) -> Result<Output, Failure>;
}

/// Runs jobs on the calling thread. Hostile input can abort the process.
pub struct InProcess;

impl Runner for InProcess {
    fn run(&self, job: &Job) -> Result<Output, Failure> {
        let allocator = Allocator::default();
        let source = str::from_utf8(&job.source).map_err(|_| Failure::Syntax("it is not valid UTF-8".into()))?;
        let program = parse(&allocator, source, &job.extension).map_err(Failure::Syntax)?;
        Ok(match &job.task {
            Task::Print => Output::Printed(skeleton::of(&program, &job.extension)),
            Task::Examine(words) => Output::Examined(examine::examine(&program, words, job.extension == "d.ts")),
        })
    }
}

impl Job {
    pub fn size(&self) -> usize {
        self.source.len()
    }
}

fn wrong_answer() -> Failure {
    Failure::Died("the analyser answered another question".into())
}

pub(crate) fn print(runner: &dyn Runner, extension: &str, source: &Bytes) -> Result<Skeleton, Failure> {
    let output = runner.run(&Job { task: Task::Print, extension: extension.into(), source: source.clone() })?;
    if let Output::Printed(skeleton) = output { Ok(skeleton) } else { Err(wrong_answer()) }
}

pub(crate) fn examine(
    runner: &dyn Runner,
    extension: &str,
    source: &Bytes,
    words: &[String],
) -> Result<Behaviour, Failure> {
    let output = runner.run(&Job {
        task: Task::Examine(words.to_vec()),
        extension: extension.into(),
        source: source.clone(),
    })?;
    if let Output::Examined(behaviour) = output { Ok(behaviour) } else { Err(wrong_answer()) }
}

/// Tries each dialect that a file with this extension may be in. The error is that of the likeliest.
fn parse<'a>(allocator: &'a Allocator, source: &'a str, extension: &str) -> Result<Program<'a>, String> {
    let dialects: &[SourceType] = match extension {
        "ts" | "mts" | "cts" => &[SourceType::ts(), SourceType::d_ts()],
        "d.ts" => &[SourceType::d_ts(), SourceType::cjs()],
        "tsx" => &[SourceType::tsx()],
        "mjs" => &[SourceType::mjs(), SourceType::jsx()],
        _ => &[SourceType::unambiguous(), SourceType::cjs(), SourceType::jsx(), SourceType::tsx()],
    };
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let mut reason = None;
    for dialect in dialects {
        let parsed = Parser::new(allocator, source, *dialect).with_options(options).parse();
        let Some(error) = parsed.diagnostics.errors().next() else { return Ok(parsed.program) };
        if parsed.is_flow_language {
            return Err("it is written in Flow, which cannot be parsed".into());
        }
        let offset = error.labels.first().map_or(0, |it| it.offset() as usize).min(source.len());
        let line = memchr::memchr_iter(b'\n', &source.as_bytes()[..offset]).count() + 1;
        reason.get_or_insert_with(|| {
            format!("syntax error on line {line}: {}", error.message.chars().take(200).collect::<String>())
        });
    }
    Err(reason.unwrap_or_default())
}
