//! Goes through a span, a few releases at a time, and gives them in order as they are ready.

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use shipdiff_base::error::{Error, ErrorKind, Result};
use shipdiff_comparison::probe::Probe;
use shipdiff_domain::log::{Log, LogEntry};
use tokio::time::{Instant, timeout_at};

use super::{Examined, Histories, Range, Span};

pub const MAX_LIMIT: usize = 100;
/// A page ends with the release whose patch takes it past this size.
const MAX_PAGE_PATCH_BYTES: usize = 8 << 20;

/// If more archives than this in a row get no answer, their host is down.
const MAX_SILENT: usize = 2;

/// How many releases are looked at unless a number is given.
pub fn usual_limit(range: &Range) -> usize {
    if range.from.is_some() { MAX_LIMIT } else { 20 }
}

pub struct LogReader<'a> {
    span: &'a Span,
    pending: BoxStream<'a, Result<Examined>>,
    pub examined: usize,
    silent_in_a_row: usize,
    /// What no release so far has had. `None` until one has been read.
    unknown: Option<Vec<String>>,
}

impl Histories {
    pub fn read<'a>(&'a self, span: &'a Span, probe: &'a Probe, limit: usize) -> LogReader<'a> {
        let work = stream::iter(0..span.len.min(limit)).map(|index| self.examine(span, index, probe));
        LogReader { span, pending: work.buffered(self.window).boxed(), examined: 0, silent_in_a_row: 0, unknown: None }
    }
}

impl LogReader<'_> {
    /// The next release that touches what was asked for. Nothing is lost if the wait is given up.
    pub async fn next(&mut self) -> Result<Option<LogEntry>> {
        while let Some(examined) = self.pending.next().await {
            let Examined { entry, unknown, silence } = examined?;
            self.silent_in_a_row = if silence.is_some() { self.silent_in_a_row + 1 } else { 0 };
            if let Some(error) = silence.filter(|_| self.silent_in_a_row > MAX_SILENT) {
                return Err(error);
            }
            self.examined += 1;
            if let Some(unknown) = unknown {
                self.unknown.get_or_insert_with(|| unknown.clone()).retain(|text| unknown.contains(text));
            }
            if entry.is_some() {
                return Ok(entry);
            }
        }
        Ok(None)
    }

    /// All that is ready by the deadline. `next` is given the newest version that is left.
    pub async fn page(mut self, deadline: Option<Instant>, next: impl FnOnce(&str) -> String) -> Result<Log> {
        let (mut releases, mut patch_bytes) = (Vec::new(), 0);
        while patch_bytes < MAX_PAGE_PATCH_BYTES {
            let outcome = match deadline {
                Some(deadline) => timeout_at(deadline, self.next()).await,
                None => Ok(self.next().await),
            };
            let Some(entry) = outcome.unwrap_or(Ok(None))? else { break };
            patch_bytes += entry.patch.as_ref().map_or(0, String::len);
            releases.push(entry);
        }
        if self.examined == 0 && self.span.len > 0 {
            return Err(
                Error::new(ErrorKind::NotReady, "no release is ready yet").with_hint("the work goes on, so ask again")
            );
        }
        Ok(Log { releases, ..self.finish(next)? })
    }

    /// The log without its releases. Listing nothing for a mistyped path or name would read as "it never changed", so
    /// that fails, unless a release outside this page may have it.
    pub fn finish(self, next: impl FnOnce(&str) -> String) -> Result<Log> {
        let (id, remaining) = (&self.span.package.id, self.span.len - self.examined);
        let absent = self.unknown.unwrap_or_default();
        if let Some(unknown) = absent.first()
            && remaining == 0
            && self.span.is_open_ended
        {
            return Err(Error::not_found(format!("no release that was looked at has `{unknown}`")));
        }
        Ok(Log {
            ecosystem: id.ecosystem,
            name: id.name.clone(),
            releases: Vec::new(),
            absent,
            examined: self.examined,
            remaining,
            next: (remaining > 0).then(|| next(&self.span.label(self.examined))),
        })
    }
}
