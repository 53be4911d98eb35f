//! Reviews what a poll observed, keeps the evidence, and turns it into events.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use shipdiff_registry::{Artifact, PackageId, Release, choose_artifacts};
use shipdiff_review::findings::{Finding, Outcome, Rule, Severity};

use super::{Event, Watcher, event::EventType, observe::Observation};
use crate::{
    address::Address,
    clock,
    comparison::Side,
    error::{Error, ErrorKind, Result},
    service::{Choice, Held},
    store::Job,
};

const MOST_RETRY_WAIT: Duration = Duration::from_secs(60);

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
        format!("{} {}", self.observations.first().map_or("", |it| &it.event.uid), self.attempt)
    }
}

impl Announce {
    pub fn new(package: PackageId, observations: Vec<Observation>) -> Self {
        Self { package, observations, observed_at: clock::now(), attempt: 0 }
    }
}

/// One file of a release, reviewed as far as it could be.
struct Reviewed {
    page: Address,
    held: Held,
    findings: Vec<Finding>,
}

impl Watcher {
    pub(super) async fn announce(&self, job: &Announce) -> Result<()> {
        let store = &self.service.store;
        let is_last_try =
            (clock::now() - job.observed_at).unsigned_abs() as u128 >= self.settings.retry_archives_for.as_millis();
        for observation in &job.observations {
            if store.has_event(&observation.event.uid).await? {
                continue;
            }
            match self.event_of(&job.package, observation, is_last_try).await {
                Ok(event) => store.add_event(&job.package, event, super::deliver::Deliver::first).await?,
                // It goes on by itself, so that it holds up none of the others.
                Err(error) => {
                    tracing::info!(
                        package = job.package.name,
                        version = observation.event.version,
                        error = error.message,
                        "will retry"
                    );
                    let retry = Announce {
                        package: job.package.clone(),
                        observations: vec![observation.clone()],
                        attempt: job.attempt + 1,
                        ..*job
                    };
                    store.push(&retry, Duration::from_secs(1 << job.attempt.min(6)).min(MOST_RETRY_WAIT)).await?;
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
        let mut files: Vec<_> = release
            .artifacts
            .iter()
            .filter(|it| event.artifact.as_ref().is_none_or(|name| *name == it.file_name))
            .collect();
        let usual = choose_artifacts(package, &[], &files).1;
        files.sort_by_key(|it| *it != usual);

        let (mut reviewed, mut findings, mut delay) = (Vec::new(), Vec::new(), None);
        let most = self.service.settings.max_release_files;
        for artifact in files.iter().take(most) {
            match self.review(package, event.r#type, (previous.as_ref(), release), artifact, is_last_try).await {
                Ok(file) => reviewed.push(file),
                // The other files are still fetched now, since they may be gone by the next try.
                Err(error) if may_pass(&error) && !is_last_try => delay = Some(error),
                Err(error) => findings.push(not_reviewed(&artifact.file_name, &error)),
            }
        }
        delay.map_or(Ok(()), Err)?;
        if files.len() > most {
            findings.push(Finding::new(
                Rule::NotAnalysed,
                format!("only {most} of its {} files were reviewed; raise --max-release-files", files.len()),
            ));
        }
        findings.extend(reviewed.iter().flat_map(|it| it.findings.clone()));
        let findings = Finding::merged(findings);
        let worst = |file: &&Reviewed| {
            std::cmp::Reverse(file.findings.iter().map(|it| it.severity).max().filter(|it| *it > Severity::Info))
        };
        let (main, previous) = (reviewed.iter().min_by_key(worst), previous.as_ref().map(|it| it.version.clone()));
        let unpinned = Address::package(package.ecosystem, &package.name)
            .below(previous.as_deref().unwrap_or("none"))
            .below(&release.version);
        Ok(Event {
            artifact: Some(main.map_or(usual, |it| &it.held.choice.artifact).file_name.clone()),
            digest: main.map(|it| it.held.digest.clone()),
            url: main.map_or(&unpinned, |it| &it.page).to_string(),
            outcome: Some(Outcome::of(&findings)),
            findings,
            previous,
            ..event.clone()
        })
    }

    async fn review(
        &self,
        package: &PackageId,
        r#type: EventType,
        releases: (Option<&Release>, &Release),
        artifact: &Artifact,
        is_last_try: bool,
    ) -> Result<Reviewed> {
        let (old, new) = Choice::with_counterpart(package, releases, artifact);
        let held = self.keep(new).await?;
        // Other bytes under the same name are best compared with the ones they replaced.
        let replaced = self.service.stored_choices(package, &releases.1.version).await?.into_iter();
        let replaced = replaced
            .filter(|_| r#type == EventType::ArtifactChanged)
            .find(|it| it.artifact.pick == artifact.pick && it.pin.as_ref() != Some(&held.digest));
        let (mut findings, mut before) = (Vec::new(), None);
        if let Some(old) = replaced.or(old) {
            let name = old.artifact.file_name.clone();
            match self.keep(old).await {
                Ok(old) => before = Some(old),
                Err(error) if may_pass(&error) && !is_last_try => return Err(error),
                Err(error) => findings.push(not_reviewed(&name, &error)),
            }
        }
        match self.service.findings(before.as_ref(), &held).await {
            Ok(found) => findings.extend(found),
            Err(error) if may_pass(&error) && !is_last_try => return Err(error),
            Err(error) => findings.push(not_reviewed(&artifact.file_name, &error)),
        }
        let from = before.map_or_else(|| Side::new(package.ecosystem, &package.name, "none"), |it| it.side());
        Ok(Reviewed { page: Address::pinned(&from, &held.side()), held, findings })
    }

    async fn keep(&self, choice: Choice) -> Result<Held> {
        let held = self.service.hold(choice, &None).await?;
        self.service.store.keep_as_evidence(&held.digest, clock::after(self.settings.keep_evidence_for)).await?;
        // The database may know an archive whose blob is gone, and evidence must be on disk now.
        self.service.verify(&held, &[]).await?;
        Ok(held)
    }

    /// For an event that brings no new archive.
    async fn with_link(&self, package: &PackageId, event: Event) -> Result<Event> {
        let page = Address::package(package.ecosystem, &package.name);
        if event.r#type != EventType::Removed {
            let page = page.below(event.previous.as_deref().unwrap_or("prev")).below(&event.version);
            return Ok(Event { url: page.to_string(), ..event });
        }
        // What is held of a removed release can never be fetched again.
        let stored = self.service.stored_choices(package, &event.version).await?;
        for digest in stored.iter().filter_map(|it| it.pin.as_ref()) {
            self.service.store.keep_as_evidence(digest, clock::after(self.settings.keep_evidence_for)).await?;
        }
        let Some(Choice { artifact, pin, .. }) = stored.into_iter().next() else { return Ok(event) };
        let url = page.below("none").below(&event.version).with_some("to_digest", pin.as_ref()).to_string();
        Ok(Event { url, artifact: Some(artifact.file_name), digest: pin, ..event })
    }
}

/// A broken archive stays broken, but a new one can answer 404 for minutes.
fn may_pass(error: &Error) -> bool {
    error.kind != ErrorKind::Unreadable
}

fn not_reviewed(file_name: &str, error: &Error) -> Finding {
    Finding::new(Rule::NotAnalysed, format!("{file_name} was not reviewed: {error}"))
}
