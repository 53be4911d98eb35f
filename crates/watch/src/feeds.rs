//! Reads the registries' feeds, and turns their entries into hints to poll a name.

use std::{collections::HashSet, sync::Arc, time::Duration};

use shipdiff_archive::Ecosystem;
use shipdiff_base::{
    blocking::off_thread,
    clock,
    error::{Error, Result},
};
use shipdiff_domain::{
    feed::needs_feed, lookalike::resembles, name_pattern::NamePattern, schedule::Schedule, watch::Watch,
};
use shipdiff_registry::{
    PackageId,
    feed::{Change, Feed},
};
use shipdiff_service::service::Service;
use shipdiff_store::{
    feeds::{Cursor, Reading},
    hints::NewHint,
    runner::AFTER_FAULT,
};

use crate::{
    poll::{LEASE, TICK, pause_asked_by},
    watcher::Watcher,
};

/// Where no pattern gives a schedule, and the feed only hurries watches and looks for imitations of their names.
const WITHOUT_PATTERNS: Schedule = Schedule::Every(Duration::from_secs(30));
const BETWEEN_PAGES: Duration = Duration::from_secs(1);

/// How many entries are committed at once, which holds up every other writer.
const BATCH: usize = 500;

/// A rewind covers the time that was missed at this rate, which is well above either public registry's.
const REWIND_PER_SECOND: i64 = 20;
const MIN_REWIND: i64 = 1000;

/// Going back further would be listing the registry.
const MAX_REWIND: i64 = 1_000_000;

/// How far one reading got.
enum Progress {
    CaughtUp,
    Behind,
    /// Nothing is watched, or all is paused.
    Idle,
}

/// Fails if one of these is a pattern that no node has a feed for.
pub async fn check_feeds(service: &Service, watched: impl IntoIterator<Item = &PackageId>) -> Result<()> {
    let patterns = watched.into_iter().filter_map(NamePattern::of);
    for ecosystem in patterns.map(|pattern| pattern.id.ecosystem).collect::<HashSet<_>>() {
        if service.settings.feed(ecosystem).is_none() && service.store.feed_status(ecosystem).await?.is_none() {
            return Err(Error::bad_request(needs_feed(ecosystem)));
        }
    }
    Ok(())
}

impl Watcher {
    /// Reads a feed whenever it is due and no other node is at it, for ever.
    pub(super) async fn read_on_schedule(self: Arc<Self>, ecosystem: Ecosystem) {
        let Some(feed) = self.feed(ecosystem) else { return };
        loop {
            let outcome = self.read_if_due(feed, clock::now()).await;
            if let Err(error) = &outcome {
                tracing::warn!(%error, %ecosystem, "a feed cannot be read");
            }
            tokio::time::sleep(if outcome.is_err() { AFTER_FAULT } else { TICK }).await;
        }
    }

    /// Whatever its schedule.
    pub(super) async fn read_to_end(&self, feed: &Feed) -> Result<()> {
        while matches!(self.read_if_due(feed, i64::MAX).await?, Progress::Behind) {
            tokio::time::sleep(BETWEEN_PAGES).await;
        }
        Ok(())
    }

    async fn read_if_due(&self, feed: &Feed, time: i64) -> Result<Progress> {
        let store = &self.service.store;
        let Some(cursor) = store.claim_feed(feed, time, clock::after(LEASE)).await? else { return Ok(Progress::Idle) };
        let started_at = clock::now();
        let outcome = self.read_page(feed, &cursor).await;
        let failures = if outcome.is_err() { cursor.failures.saturating_add(1) } else { 0 };
        let mut patterns = store.patterns().await?;
        patterns.retain(|watch| watch.package.ecosystem == feed.ecosystem && !watch.paused);
        let schedules = patterns.iter().filter_map(|watch| watch.schedule.parse::<Schedule>().ok());
        let usual = schedules.map(|schedule| schedule.wait(failures)).min();
        let usual = usual.unwrap_or_else(|| WITHOUT_PATTERNS.wait(failures));
        let wait = match &outcome {
            Ok(Progress::Behind) => BETWEEN_PAGES,
            Ok(_) => usual,
            Err(error) => usual.max(pause_asked_by(error)),
        };
        let reading = Reading {
            next_at: clock::after(wait),
            caught_up_at: matches!(outcome, Ok(Progress::CaughtUp)).then_some(started_at),
            failures,
            error: outcome.as_ref().err().map(ToString::to_string),
        };
        store.record_reading(feed, reading).await?;
        outcome
    }

    async fn read_page(&self, feed: &Feed, cursor: &Cursor) -> Result<Progress> {
        let store = &self.service.store;
        let watches = store.watches_in(feed.ecosystem, None).await?;
        if watches.is_empty() {
            // The next watch has no use for what happened before it.
            store.advance_feed(feed, cursor.serial, &Cursor { serial: None, ..cursor.clone() }, &[]).await?;
            return Ok(Progress::CaughtUp);
        }
        if watches.iter().all(|watch| watch.paused) {
            return Ok(Progress::Idle);
        }
        let Some(serial) = cursor.serial else {
            // Watches of names have been polled all along, but a pattern may have waited for this feed.
            let patterns = watches.iter().filter(|watch| watch.pattern.is_some()).map(|watch| watch.began_at);
            let since = patterns.min().unwrap_or_else(clock::now);
            let start = Cursor { serial: Some(rewound(feed.head().await?, since)), ..cursor.clone() };
            store.advance_feed(feed, None, &start, &[]).await?;
            return Ok(Progress::Behind);
        };

        let mut page = match feed.changes_after(serial).await {
            Ok(page) => page,
            // Some servers refuse a number that they have never given.
            Err(error) if !error.is_transient() && self.rewind_if_reset(feed, cursor, serial).await? => {
                return Ok(Progress::Behind);
            }
            Err(error) => return Err(error.into()),
        };
        let last = page.last_serial.unwrap_or(serial).max(serial);
        page.changes.retain(|change| change.serial > serial);
        let is_public = |change: &Change| self.registries.is_routed_by_default(&change.package);
        let names_public_packages = cursor.names_public_packages || page.changes.iter().any(is_public);
        // A watch may have been added while the feed was answering.
        let watches = store.watches_in(feed.ecosystem, None).await?;
        let hints = off_thread(move || hints_in(page.changes, &watches)).await?;
        if !self.commit(feed, &Cursor { names_public_packages, ..cursor.clone() }, hints, last).await? {
            return Ok(Progress::Behind);
        }
        let is_behind = if last > serial { page.is_full } else { self.rewind_if_reset(feed, cursor, serial).await? };
        Ok(if is_behind { Progress::Behind } else { Progress::CaughtUp })
    }

    /// Gives false if another node has read the same page.
    async fn commit(&self, feed: &Feed, cursor: &Cursor, hints: Vec<(i64, NewHint)>, last: i64) -> Result<bool> {
        let (serials, hints): (Vec<_>, Vec<_>) = hints.into_iter().unzip();
        let (mut from, mut done) = (cursor.serial, 0);
        loop {
            let end = hints.len().min(done + BATCH);
            let reached = if end == hints.len() { last } else { serials[end - 1] };
            let to = Cursor { serial: from.max(Some(reached)), ..cursor.clone() };
            if !self.service.store.advance_feed(feed, from, &to, &hints[done..end]).await? {
                return Ok(false);
            }
            if end == hints.len() {
                return Ok(true);
            }
            (from, done) = (to.serial, end);
        }
    }

    /// A feed that has been numbered anew leaves the cursor in its future, where it would give nothing for years.
    async fn rewind_if_reset(&self, feed: &Feed, cursor: &Cursor, serial: i64) -> Result<bool> {
        let head = feed.head().await?;
        let rewind = Some(format!("{serial} {head}"));
        if head >= serial || rewind == cursor.last_rewind {
            return Ok(false);
        }
        tracing::warn!(ecosystem = %feed.ecosystem, serial, head, "a feed was reset, and its latest entries are read again");
        let to = Cursor { serial: Some(rewound(head, cursor.alive_at)), last_rewind: rewind, ..cursor.clone() };
        self.service.store.advance_feed(feed, Some(serial), &to, &[]).await?;
        Ok(true)
    }
}

/// A serial from before `time`. Reading too much costs polls, and announces nothing twice.
fn rewound(head: i64, time: i64) -> i64 {
    let missed = i64::try_from(clock::since(time).as_secs()).unwrap_or(i64::MAX).saturating_mul(REWIND_PER_SECOND);
    head.saturating_sub(missed.saturating_add(MIN_REWIND).min(MAX_REWIND)).max(0)
}

/// Each package that matters, once, with the serial of its first entry.
fn hints_in(changes: Vec<Change>, watches: &[Watch]) -> Vec<(i64, NewHint)> {
    let (patterns, named): (Vec<_>, Vec<_>) = watches.iter().partition(|watch| watch.pattern.is_some());
    let named: HashSet<&PackageId> = named.into_iter().map(|watch| &watch.package).collect();
    let (mut seen, mut hints) = (HashSet::new(), Vec::new());
    for Change { serial, package } in changes {
        if !seen.insert(package.name.clone()) {
            continue;
        }
        let is_named = named.contains(&package);
        let resembled = if is_named { None } else { watches.iter().find(|watch| resembles(&package.name, watch)) };
        if is_named || resembled.is_some() || patterns.iter().any(|watch| watch.covers(&package)) {
            let resembles = resembled.map(|watch| watch.package.name.clone());
            hints.push((serial, NewHint { package, is_named, resembles }));
        }
    }
    hints
}
