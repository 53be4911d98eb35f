//! Runs the jobs of `diff` and `source` in a worker of their own, and spares it what the store has.

use shipdiff_archive::Limits;
use shipdiff_base::{
    error::{Error, Result},
    records::Records,
};
use shipdiff_comparison::{assessed::Assessed, pair::PackedPair};
use shipdiff_service::{
    archive::Archive, request::Sides, result_key::result_key, service::Service, settings::Settings,
};
use shipdiff_worker::{
    job::{Job, Printed, Task},
    solo::Solo,
};

use super::{sides::Published, terminal::warn};

pub struct Analyser {
    worker: Solo,
    limits: Limits,
}

/// A task, and how its records are read.
pub struct Question<T> {
    pub task: Task,
    pub decode: fn(Records) -> Option<T>,
}

pub const FINDINGS: Question<Assessed> = Question { task: Task::Findings, decode: |records| records.parse() };

impl Analyser {
    pub fn start(settings: &Settings) -> Self {
        Self { worker: Solo::start(settings.memory_budget), limits: settings.limits() }
    }

    /// Nothing is stored of a new side that is local.
    pub fn answer<T>(&mut self, question: Question<T>, pair: &PackedPair, published: Option<&Published>) -> Result<T> {
        if let Some(Published { open, archives, .. }) = published {
            return open.runtime.block_on(self.answer_with_store(question, pair, archives, &open.service));
        }
        let job = Job { pair: pair.clone(), limits: self.limits, task: question.task, notes: None };
        (question.decode)(self.worker.run(job)?.records).ok_or_else(undecodable)
    }

    /// `archives` are those of the pair that come from a registry.
    pub async fn answer_with_store<T>(
        &mut self,
        Question { task, decode }: Question<T>,
        pair: &PackedPair,
        archives: &Sides<Archive>,
        service: &Service,
    ) -> Result<T> {
        // A key knows nothing of a local side or of a checkout.
        let has_key = pair.repository.is_none() && pair.from.is_some() == archives.from.is_some();
        if has_key {
            for task in tasks_that_answer(&task) {
                if let Some(stored) =
                    service.store.blobs.get_records(&result_key(&task, archives, self.limits)).await?.and_then(decode)
                {
                    return Ok(stored);
                }
            }
        }
        let (key, notes) = (result_key(&task, archives, self.limits), Some(service.notes.load(archives).await?));
        let answer = self.worker.run(Job { pair: pair.clone(), limits: self.limits, task, notes })?;
        let mut saved = service.notes.save(archives, answer.notes).await;
        if has_key && saved.is_ok() {
            saved = service.store.blobs.put_records(&key, answer.records.clone()).await;
        }
        if let Err(error) = saved {
            warn(&format!("the result cannot be stored: {error}"));
        }
        decode(answer.records).ok_or_else(undecodable)
    }
}

/// A result that holds more serves too: a review with its views, or a whole comparison that a server or `lock` has stored.
fn tasks_that_answer(task: &Task) -> Vec<Task> {
    let mut tasks = vec![task.clone()];
    let Task::Review { paths, ignores_blanks, printed } = task else { return tasks };
    if *printed != Printed::BestViews {
        tasks.push(Task::Review { paths: paths.clone(), ignores_blanks: *ignores_blanks, printed: Printed::BestViews });
    }
    if paths.is_empty() && !ignores_blanks {
        tasks.push(Task::Comparison);
    }
    tasks
}

fn undecodable() -> Error {
    Error::internal("a worker's answer cannot be used", "it is not to the task that was set")
}
