//! A package's history: each release against the one before it. Each pair's result is stored by itself, so ranges share them.

mod origin;
mod reading;
mod span;

use std::sync::Arc;

use serde::de::DeserializeOwned;
use shipdiff_base::error::{Error, ErrorKind, RegistryFault, Result};
use shipdiff_comparison::{
    filter::PathFilter,
    probe::{Detail, Probe, Touch},
};
use shipdiff_domain::log::{EntryStatus, LogEntry};
use shipdiff_registry::{PackageId, Release};
use shipdiff_worker::job::Task;

pub use self::{
    origin::{LineAt, MAX_FOLLOWED},
    reading::{LogReader, MAX_LIMIT, usual_limit},
    span::{Range, Span},
};
use crate::{
    archives::Archives,
    listings::{Freshness, Listings},
    packs::{Admission, Packs, Recipe},
    request::{Choice, Sides},
    resolve::Resolver,
};

/// How many releases are worked on at once, so that downloads go on while others are analysed.
const WINDOW: usize = 4;
/// How many unreadable releases in a row are passed over for an earlier one to compare with.
const MAX_PASSED_OVER: usize = 10;

pub struct Histories {
    listings: Arc<Listings>,
    resolver: Arc<Resolver>,
    archives: Arc<Archives>,
    packs: Arc<Packs>,
    window: usize,
}

/// What was learned of one release.
#[derive(Default)]
pub struct Examined {
    /// `None` if it does not touch what was asked for.
    pub entry: Option<LogEntry>,
    /// The paths and the name that neither it nor the one before it has. `None` if it was not read.
    pub unknown: Option<Vec<String>>,
    /// Set if it is unreadable because its archive's host gave no answer.
    silence: Option<Error>,
}

impl Histories {
    pub(super) fn new(
        listings: &Arc<Listings>,
        resolver: &Arc<Resolver>,
        archives: &Arc<Archives>,
        packs: &Arc<Packs>,
        max_queue: u16,
    ) -> Self {
        Self {
            listings: listings.clone(),
            resolver: resolver.clone(),
            archives: archives.clone(),
            packs: packs.clone(),
            window: WINDOW.min(max_queue.into()),
        }
    }

    pub async fn span(&self, id: &PackageId, range: &Range, freshness: Freshness) -> Result<Span> {
        Span::new(self.listings.get(id, freshness).await?, range)
    }

    /// It fails only if the next release would fare no better.
    pub async fn examine(&self, span: &Span, index: usize, probe: &Probe) -> Result<Examined> {
        PathFilter::new(&probe.paths)?;
        let release = span.release(index);
        if release.artifacts.is_empty() {
            return Ok(Examined { entry: Some(LogEntry::listed(&release)), ..Examined::default() });
        }
        match Box::pin(self.against_an_earlier(span, index, &release, probe)).await {
            Err(error) if is_of_one_release(&error) => {
                let entry = LogEntry {
                    status: EntryStatus::Unreadable,
                    error: Some(error.message.clone()),
                    ..LogEntry::listed(&release)
                };
                Ok(Examined { entry: Some(entry), unknown: None, silence: Some(error).filter(is_silence) })
            }
            outcome => outcome,
        }
    }

    async fn against_an_earlier(
        &self,
        span: &Span,
        index: usize,
        release: &Release,
        probe: &Probe,
    ) -> Result<Examined> {
        let (mut earlier, mut passed_over) = (span.before(index), 0);
        loop {
            let choices = span.sides(earlier.next().as_ref(), release);
            let error = match self.compare(choices.clone(), probe).await {
                Err(error) if is_of_one_release(&error) => error,
                outcome => return outcome,
            };
            let Some(old) = choices.from else { return Err(error) };
            self.check_readable(choices.to).await?;
            // If each can be read alone, the fault is that of the pair.
            if self.check_readable(old).await.is_ok() {
                return Err(error);
            }
            passed_over += 1;
            if passed_over == MAX_PASSED_OVER {
                let message =
                    format!("none of the {MAX_PASSED_OVER} releases before it can be read, to compare it with");
                return Err(Error::new(ErrorKind::Unreadable, message));
            }
        }
    }

    /// The probe comes first, since it is cheap and rules out most releases.
    async fn compare(&self, choices: Sides<Choice>, probe: &Probe) -> Result<Examined> {
        let mut touch = Touch::default();
        if probe.narrows() || probe.detail != Detail::Nothing {
            touch = self.run(choices.clone(), Task::Probe(probe.clone())).await?;
        }
        let unknown = Some(std::mem::take(&mut touch.unknown));
        if probe.narrows() && !touch.is_touched {
            return Ok(Examined { entry: None, unknown, silence: None });
        }
        let step = self.run(choices.clone(), Task::Step).await?;
        Ok(Examined { entry: Some(LogEntry::compared(&choices.to.release, step, touch)), unknown, silence: None })
    }

    async fn check_readable(&self, release: Choice) -> Result<()> {
        let archive = self.archives.fetch_queued(Sides { from: None, to: release }, &None).await?;
        let recipe = Recipe { admission: Admission::Queued, task: Task::Outline };
        self.packs.derive(&self.packs.key_of(&recipe.task, &archive), &archive, recipe).await.map(drop)
    }

    async fn run<T: DeserializeOwned + Send + 'static>(&self, choices: Sides<Choice>, task: Task) -> Result<T> {
        // Both futures are large, and every caller up to the handler would hold a copy on the stack.
        let sides = Box::pin(self.archives.fetch_queued(choices, &None)).await?;
        Box::pin(self.packs.json(&sides, Recipe { admission: Admission::Queued, task })).await
    }
}

fn is_of_one_release(error: &Error) -> bool {
    use ErrorKind::{NotFound, Registry, RegistryDenied, TooLarge, Unreadable};
    matches!(error.kind, NotFound | Registry | RegistryDenied | TooLarge | Unreadable)
}

fn is_silence(error: &Error) -> bool {
    error.fault == Some(RegistryFault::Unreachable)
}
