//! Decides how a job goes on after an attempt that gave no answer.
//!
//! ```text
//! hasty ── fails ──▶ careful ── fails in a text ──▶ careful, without that text
//!                       └────── fails elsewhere, or too often ──▶ blind ── fails ──▶ an error
//! ```
//!
//! A worker that its package ends would end the same way again, so what is left out is a result: `not-analysed`. One that
//! cannot start, is starved or is killed from outside says nothing about the package. That attempt is repeated, and if
//! this does not help, the job is an error that is never stored.

use std::{sync::OnceLock, time::Duration};

use shipdiff_archive::ByteSize;
use shipdiff_base::error::{Error, ErrorKind, Result};

use crate::{
    messages::{Care, Text},
    process::{Ending, Growth, Interruption},
};

/// The waits before an interrupted attempt is repeated.
const RETRY_WAITS: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(500)];
const MAX_TEXTS_LEFT_OUT: usize = 16;
/// Finding each of these takes all the time that a text may have.
const MAX_SLOW_TEXTS: usize = 3;
/// The densest honest code takes about a fifth of this.
const MAX_MEMORY_PER_TEXT_BYTE: u64 = 1000;
/// Less than this can be the doing of what came just before the text.
const MIN_BLAMED_BYTES: u64 = 64 << 20;

static FIRST_INTERRUPTION: OnceLock<Error> = OnceLock::new();

/// Fails if any job of this process was given up as interrupted. It is for commands that report such a failure and go on.
pub fn check_uninterrupted() -> Result<()> {
    FIRST_INTERRUPTION.get().cloned().map_or(Ok(()), Err)
}

pub(crate) struct Attempts {
    /// For the next attempt.
    pub care: Care,
    budget: ByteSize,
    interruptions: usize,
    slow_texts: usize,
}

impl Attempts {
    pub fn new(budget: ByteSize) -> Self {
        Self { care: Care::Hasty { threads: rayon::current_num_threads() }, budget, interruptions: 0, slow_texts: 0 }
    }

    /// Gives the time to wait before the next attempt. The error is why there will be none.
    pub fn note(&mut self, ending: Ending) -> Result<Duration> {
        match ending {
            Ending::Interrupted(interruption) => return self.note_interruption(&interruption),
            // One thread takes less memory, too.
            _ if matches!(self.care, Care::Hasty { .. }) => self.care = Care::Careful { left_out: Vec::new() },
            Ending::OutOfMemory(Some(growth)) if is_out_of_proportion(&growth) => self.leave_out(Some(growth.text))?,
            Ending::OutOfMemory(_) => {
                let message = format!("this comparison needs more memory than the budget of {} leaves", self.budget);
                return Err(Error::new(ErrorKind::Unreadable, message).raised_by("memory-budget"));
            }
            Ending::Crashed(text) => self.leave_out(text)?,
            Ending::Stuck(text) => {
                self.slow_texts += 1;
                self.leave_out(if self.slow_texts <= MAX_SLOW_TEXTS { text } else { None })?;
            }
        }
        Ok(Duration::ZERO)
    }

    fn leave_out(&mut self, text: Option<Text>) -> Result<()> {
        match (&mut self.care, text) {
            (Care::Careful { left_out }, Some(text)) if left_out.len() < MAX_TEXTS_LEFT_OUT => {
                left_out.push(text.digest);
            }
            (Care::Blind, _) => {
                let message = "the package cannot be compared: each attempt crashed or ran out of time";
                return Err(Error::new(ErrorKind::Unreadable, message));
            }
            _ => self.care = Care::Blind,
        }
        Ok(())
    }

    fn note_interruption(&mut self, interruption: &Interruption) -> Result<Duration> {
        self.interruptions += 1;
        if let Some(wait) = RETRY_WAITS.get(self.interruptions - 1) {
            return Ok(*wait);
        }
        let error = Error::new(ErrorKind::WorkerUnavailable, interruption.to_string())
            .with_hint("try again, and check this machine's load and its limits on memory, processes and open files");
        FIRST_INTERRUPTION.get_or_init(|| error.clone());
        Err(error)
    }
}

/// A text that is merely large is not left out, since the stored result would then depend on the budget.
fn is_out_of_proportion(Growth { text, bytes }: &Growth) -> bool {
    *bytes > MIN_BLAMED_BYTES.max(MAX_MEMORY_PER_TEXT_BYTE * text.bytes)
}
