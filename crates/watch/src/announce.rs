//! The job that turns what a poll observed into events.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use shipdiff_assess::findings::Outcome;
use shipdiff_base::{
    clock,
    error::{Error, Result},
};
use shipdiff_domain::{
    address::Address,
    event::{Event, EventType},
    known::Observation,
};
use shipdiff_registry::{PackageId, Release};
use shipdiff_service::{release_files::not_reviewed, request::Choice};
use shipdiff_store::{events::Audience, jobs::Job, runner::History};

use crate::{review::Terms, watcher::Watcher};

/// Has the jobs of packages that no watch names, so that those with one never wait behind them.
pub(super) const FOLLOWED_QUEUE: &str = "follow";
const MAX_RETRY_WAIT: Duration = Duration::from_secs(60);

/// Stored as JSON, so a new field needs a default.
#[derive(Serialize, Deserialize)]
pub(super) struct Announce {
    package: PackageId,
    /// In the order in which their events should appear.
    pub observations: Vec<Observation>,
    observed_at: i64,
    attempt: u32,
    /// Whether only a feed brought it, and no watch names it.
    #[serde(default)]
    is_followed: bool,
}

impl Job for Announce {
    const QUEUE: &str = "announce";

    fn key(&self) -> String {
        format!("{} {}", self.observations.first().map_or("", |first| &first.event.uid), self.attempt)
    }

    fn queue(&self) -> &'static str {
        if self.is_followed { FOLLOWED_QUEUE } else { Self::QUEUE }
    }
}

impl Announce {
    pub fn new(package: PackageId, observations: Vec<Observation>, is_followed: bool) -> Self {
        Self { package, observations, observed_at: clock::now(), attempt: 0, is_followed }
    }

    fn retry_of(&self, observation: &Observation) -> Self {
        let observations = vec![observation.clone()];
        Self { package: self.package.clone(), observations, attempt: self.attempt + 1, ..*self }
    }
}

impl Watcher {
    pub(super) async fn announce(&self, job: &Announce, history: History) -> Result<()> {
        let store = &self.service.store;
        // Time in a backlog is no try.
        let has_tried = job.attempt > 0 || self.settings.retry_archives_for.is_zero();
        let is_last_try = has_tried && clock::since(job.observed_at) >= self.settings.retry_archives_for;
        let terms = Terms { is_last_try, is_followed: job.is_followed };
        let reason_to_give_up = history.check().err();
        for observation in &job.observations {
            if store.has_event(&observation.event.uid).await? {
                continue;
            }
            if let Some(release) = &observation.release
                && let Some(reason) = &reason_to_give_up
            {
                if job.observations.len() == 1 {
                    store
                        .add_event(unreviewed_event(&job.package, observation, release, reason), Audience::Team)
                        .await?;
                } else {
                    // Any of the releases may be what cut the job short, so each gets a job to answer for.
                    store.push(&job.retry_of(observation), Duration::ZERO).await?;
                }
                continue;
            }
            if observation.event.r#type == EventType::Removed && reason_to_give_up.is_none() {
                self.finish_reviews_of(&job.package, &observation.event.version, terms).await?;
            }
            match self.event_of(&job.package, observation, terms).await {
                Ok((event, audience)) => store.add_event(event, audience).await?,
                // It goes on by itself, so that it holds up none of the others.
                Err(error) => {
                    tracing::info!(
                        package = job.package.name,
                        version = observation.event.version,
                        error = error.message,
                        "will retry"
                    );
                    let wait = Duration::from_secs(1 << job.attempt.min(6)).min(MAX_RETRY_WAIT);
                    store.push(&job.retry_of(observation), wait).await?;
                }
            }
        }
        Ok(())
    }

    /// The archive of a removed release will not appear any more, and its publication should be told before its removal.
    async fn finish_reviews_of(&self, package: &PackageId, version: &str, terms: Terms) -> Result<()> {
        for observation in self.service.store.pending_reviews_of(package, version).await? {
            let (event, audience) = self.event_of(package, &observation, Terms { is_last_try: true, ..terms }).await?;
            self.service.store.add_event(event, audience).await?;
        }
        Ok(())
    }

    async fn event_of(
        &self,
        package: &PackageId,
        observation: &Observation,
        terms: Terms,
    ) -> Result<(Event, Audience)> {
        match &observation.release {
            Some(release) => Box::pin(self.review_release(package, observation, release, terms)).await,
            None => Ok((self.with_link(package, observation.event.clone(), terms).await?, Audience::Team)),
        }
    }

    /// For an event that brings no new archive.
    async fn with_link(&self, package: &PackageId, event: Event, terms: Terms) -> Result<Event> {
        let page = Address::package(package.ecosystem, &package.name);
        if event.r#type != EventType::Removed {
            let page = page.below(event.previous.as_deref().unwrap_or("prev")).below(&event.version);
            return Ok(Event { url: page.to_string(), ..event });
        }
        let event = Event { url: event.page(), ..event };
        // What is held of a removed release can never be fetched again. Under a pattern, what had findings is kept already.
        let stored = self.service.archives.stored_choices(package, &event.version).await?;
        if !terms.is_followed {
            for digest in stored.iter().filter_map(|choice| choice.pin.as_ref()) {
                self.service.store.keep_as_evidence(digest, clock::after(self.settings.keep_evidence_for)).await?;
            }
        }
        let Some(Choice { artifact, pin, .. }) = stored.into_iter().next() else { return Ok(event) };
        Ok(Event { artifact: Some(artifact.file_name), digest: pin, ..event })
    }
}

/// The event of a release that is not touched again, since its review may be what keeps ending the node.
fn unreviewed_event(package: &PackageId, observation: &Observation, release: &Release, reason: &Error) -> Event {
    let event = &observation.event;
    let what = event.artifact.clone().unwrap_or_else(|| format!("{} {}", package.name, release.version));
    let mut findings = observation.listed_hooks();
    findings.push(not_reviewed(&what, reason));
    Event {
        // A link to the comparison would start the same work again at the first click.
        url: event.page(),
        outcome: Some(Outcome::of(&findings)),
        findings,
        previous: observation.previous.as_ref().map(|previous| previous.version.clone()),
        ..event.clone()
    }
}
