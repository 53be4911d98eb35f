//! Reviews what a poll observed, keeps the evidence, and turns it into events.

use std::{cmp::Reverse, time::Duration};

use serde::{Deserialize, Serialize};
use shipdiff_assess::{
    effects::Effect,
    findings::{Finding, Outcome, Rule, Severity},
};
use shipdiff_base::{
    clock,
    error::{Error, ErrorKind, Result},
};
use shipdiff_comparison::{assessed::merged_effects, side::Side, source_report::SourceReport};
use shipdiff_domain::{
    address::Address,
    event::{Event, EventType},
    known::Observation,
};
use shipdiff_registry::{Artifact, PackageId, Release, choose_artifacts};
use shipdiff_service::{
    archive::Archive,
    release_files::{not_reviewed, review_files},
    request::{Choice, Sides},
};
use shipdiff_store::{jobs::Job, runner::History};
use shipdiff_surface::report::ApiOverview;

use crate::watcher::Watcher;

/// An event is stored and sent whole, and its page has the rest.
const MAX_EFFECTS: usize = 50;
const MAX_RETRY_WAIT: Duration = Duration::from_secs(60);

/// Stored as JSON, so a new field needs a default.
#[derive(Serialize, Deserialize)]
pub(super) struct Announce {
    package: PackageId,
    /// In the order in which their events should appear.
    observations: Vec<Observation>,
    observed_at: i64,
    attempt: u32,
}

impl Job for Announce {
    const QUEUE: &str = "announce";

    fn key(&self) -> String {
        format!("{} {}", self.observations.first().map_or("", |first| &first.event.uid), self.attempt)
    }
}

impl Announce {
    pub fn new(package: PackageId, observations: Vec<Observation>) -> Self {
        Self { package, observations, observed_at: clock::now(), attempt: 0 }
    }

    fn retry_of(&self, observation: &Observation) -> Self {
        let observations = vec![observation.clone()];
        Self { package: self.package.clone(), observations, attempt: self.attempt + 1, ..*self }
    }
}

/// One file of a release, reviewed as far as it could be.
struct Reviewed {
    page: Address,
    archive: Archive,
    findings: Vec<Finding>,
    effects: Vec<Effect>,
    source: Option<SourceReport>,
    api: Option<ApiOverview>,
}

impl Reviewed {
    /// The highest severity above `info`.
    fn severity(&self) -> Option<Severity> {
        self.findings.iter().map(|finding| finding.severity).filter(|severity| *severity > Severity::Info).max()
    }
}

impl Watcher {
    pub(super) async fn announce(&self, job: &Announce, history: History) -> Result<()> {
        let store = &self.service.store;
        let is_last_try = clock::since(job.observed_at) >= self.settings.retry_archives_for;
        let reason_to_give_up = history.check().err();
        for observation in &job.observations {
            if store.has_event(&observation.event.uid).await? {
                continue;
            }
            if let Some(release) = &observation.release
                && let Some(reason) = &reason_to_give_up
            {
                if job.observations.len() == 1 {
                    store.add_event(unreviewed_event(&job.package, observation, release, reason)).await?;
                } else {
                    // Any of the releases may be what cut the job short, so each gets a job to answer for.
                    store.push(&job.retry_of(observation), Duration::ZERO).await?;
                }
                continue;
            }
            match self.event_of(&job.package, observation, is_last_try).await {
                Ok(event) => store.add_event(event).await?,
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

    async fn event_of(
        &self,
        package: &PackageId,
        Observation { event, release, previous }: &Observation,
        is_last_try: bool,
    ) -> Result<Event> {
        let Some(release) = release else { return self.with_link(package, event.clone()).await };
        let is_meant = |file: &&Artifact| event.artifact.as_ref().is_none_or(|name| *name == file.file_name);
        let mut files: Vec<_> = release.artifacts.iter().filter(is_meant).collect();
        let usual = choose_artifacts(package, &[], &files).1;
        files.sort_by_key(|file| *file != usual);

        let files = files.into_iter().map(|file| Choice::new(package, release, file)).collect();
        let review = |choice| self.review(event.r#type, choice, previous.as_ref(), is_last_try);
        let reviews = review_files(files, self.service.settings.max_release_files, review).await;
        if !is_last_try && let Some((_, error)) = reviews.failures.iter().find(|(_, error)| may_pass(error)) {
            return Err(error.clone());
        }
        let mut findings = reviews.gaps();
        let reviewed = reviews.reviewed;
        findings.extend(reviewed.iter().flat_map(|file| file.findings.clone()));
        let findings = Finding::merged(findings);
        let mut effects = merged_effects(reviewed.iter().map(|file| &file.effects[..]));
        effects.truncate(MAX_EFFECTS);
        // Of equally severe files this gives the first, which is the usual one.
        let main = reviewed.iter().min_by_key(|file| Reverse(file.severity()));
        let previous = previous.as_ref().map(|release| release.version.clone());
        let unpinned = Address::package(package.ecosystem, &package.name)
            .below(previous.as_deref().unwrap_or("none"))
            .below(&release.version);
        Ok(Event {
            artifact: Some(main.map_or(usual, |file| &file.archive.choice.artifact).file_name.clone()),
            digest: main.map(|file| file.archive.digest.clone()),
            provenance: main.and_then(|file| file.archive.provenance().cloned()),
            url: main.map_or(&unpinned, |file| &file.page).to_string(),
            outcome: Some(Outcome::of(&findings)),
            findings,
            effects,
            api: main.and_then(|file| file.api.clone()),
            source: main.and_then(|file| file.source.clone()),
            previous,
            ..event.clone()
        })
    }

    async fn review(
        &self,
        r#type: EventType,
        choice: Choice,
        previous: Option<&Release>,
        is_last_try: bool,
    ) -> Result<Reviewed> {
        let mut new = self.keep(choice).await?;
        if self.service.store.is_compared_with_source(&new.choice.package).await? {
            self.service.comparisons.add_source_check(&mut new).await?;
        }
        let (mut findings, mut effects, mut source, mut api) = (Vec::new(), Vec::new(), None, None);
        let mut old = None;
        if let Some(choice) = self.baseline(r#type, &new, previous).await? {
            let file_name = choice.artifact.file_name.clone();
            match self.keep(choice).await {
                Ok(archive) => old = Some(archive),
                Err(error) if may_pass(&error) && !is_last_try => return Err(error),
                Err(error) => findings.push(not_reviewed(&file_name, &error)),
            }
        }
        let sides = Sides { from: old, to: new };
        match self.service.comparisons.assess(&sides).await {
            Ok(assessed) => {
                findings.extend(assessed.findings);
                (effects, source, api) = (assessed.effects, assessed.source, assessed.api);
            }
            Err(error) if may_pass(&error) && !is_last_try => return Err(error),
            Err(error) => findings.push(not_reviewed(sides.to.file_name(), &error)),
        }
        // An event is never revised, so it waits for an attestation that could show a change of repository. One that
        // raises the alarm anyway does not.
        if sides.to.awaits_attestation() && sides.from.as_ref().is_some_and(Archive::has_attestation) {
            let message = format!("the attestation of {} is listed, but could not be had", sides.to.file_name());
            if !is_last_try && findings.iter().all(|finding| finding.severity < Severity::High) {
                return Err(Error::new(ErrorKind::Registry, message));
            }
            findings.push(Finding::new(Rule::NotAnalysed, message));
        }
        let to = sides.to.side();
        let from = sides.from.map_or_else(|| Side::new(to.ecosystem, &to.name, "none"), |old| old.side());
        Ok(Reviewed { page: Address::pinned(&from, &to), archive: sides.to, findings, effects, source, api })
    }

    /// What a new archive is compared with.
    async fn baseline(&self, r#type: EventType, new: &Archive, previous: Option<&Release>) -> Result<Option<Choice>> {
        let Choice { package, release, artifact, .. } = &new.choice;
        // Other bytes under the same name are best compared with the ones they replaced.
        if r#type == EventType::ArtifactChanged {
            for stored in self.service.archives.stored_choices(package, &release.version).await? {
                if stored.artifact.pick == artifact.pick && stored.pin.as_ref() != Some(&new.digest) {
                    return Ok(Some(stored));
                }
            }
        }
        Ok(previous.and_then(|previous| new.choice.counterpart_in(previous)))
    }

    async fn keep(&self, choice: Choice) -> Result<Archive> {
        let archive = self.service.archives.fetch(choice, &None).await?;
        self.service.store.keep_as_evidence(&archive.digest, clock::after(self.settings.keep_evidence_for)).await?;
        // The database may know an archive whose blob is gone, and evidence must be on disk now.
        self.service.archives.verify(&archive, &[]).await?;
        Ok(archive)
    }

    /// For an event that brings no new archive.
    async fn with_link(&self, package: &PackageId, event: Event) -> Result<Event> {
        let page = Address::package(package.ecosystem, &package.name);
        if event.r#type != EventType::Removed {
            let page = page.below(event.previous.as_deref().unwrap_or("prev")).below(&event.version);
            return Ok(Event { url: page.to_string(), ..event });
        }
        let event = Event { url: event.page(), ..event };
        // What is held of a removed release can never be fetched again.
        let stored = self.service.archives.stored_choices(package, &event.version).await?;
        for digest in stored.iter().filter_map(|choice| choice.pin.as_ref()) {
            self.service.store.keep_as_evidence(digest, clock::after(self.settings.keep_evidence_for)).await?;
        }
        let Some(Choice { artifact, pin, .. }) = stored.into_iter().next() else { return Ok(event) };
        Ok(Event { artifact: Some(artifact.file_name), digest: pin, ..event })
    }
}

/// The event of a release that is not touched again, since its review may be what keeps ending the node.
fn unreviewed_event(package: &PackageId, observation: &Observation, release: &Release, reason: &Error) -> Event {
    let event = &observation.event;
    let what = event.artifact.clone().unwrap_or_else(|| format!("{} {}", package.name, release.version));
    let findings = vec![not_reviewed(&what, reason)];
    Event {
        // A link to the comparison would start the same work again at the first click.
        url: event.page(),
        outcome: Some(Outcome::of(&findings)),
        findings,
        previous: observation.previous.as_ref().map(|previous| previous.version.clone()),
        ..event.clone()
    }
}

/// A broken archive stays broken, but a new one can answer 404 for minutes.
fn may_pass(error: &Error) -> bool {
    error.kind != ErrorKind::Unreadable
}
