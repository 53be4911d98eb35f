//! Runs jobs one after another, for a command that has the machine to itself.

use shipdiff_archive::ByteSize;
use shipdiff_base::error::Result;

use crate::{
    attempts::Attempts,
    job::{Answer, Job},
    memory::machine_bytes,
    messages::{Care, Order},
    process::{Ending, Worker},
};

pub struct Solo {
    max_bytes: u64,
    idle: Option<Worker>,
}

impl Solo {
    /// A worker may take three quarters of the machine's memory, or `budget` if that is more.
    ///
    /// The first one starts now, so that it is up by the time that its archives have been read.
    pub fn start(budget: ByteSize) -> Self {
        // If this fails, the first job tries again and tells why.
        let idle = Worker::start().ok();
        Self { max_bytes: budget.0.max(machine_bytes().unwrap_or(0) / 4 * 3), idle }
    }

    pub fn run(&mut self, job: Job) -> Result<Answer> {
        let mut attempts = Attempts::new(ByteSize(self.max_bytes));
        let mut order = Order { job, care: attempts.care.clone() };
        loop {
            match self.attempt(&order) {
                Ok(answer) => return answer,
                Err(ending) => std::thread::sleep(attempts.note(ending)?),
            }
            order.care = attempts.care.clone();
        }
    }

    fn attempt(&mut self, order: &Order) -> Result<Result<Answer>, Ending> {
        let mut worker = self.idle.take().map_or_else(Worker::start, Ok)?;
        let answer = worker.run(order, |held| held <= self.max_bytes)?;
        if matches!(order.care, Care::Hasty { .. }) {
            self.idle = Some(worker);
        }
        Ok(answer)
    }
}
