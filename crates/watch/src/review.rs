//! Reviews every file of a new release, and keeps the evidence.

use std::cmp::Reverse;

use shipdiff_assess::{
    effects::Effect,
    findings::{Finding, Outcome, Rule, Severity},
};
use shipdiff_base::{
    clock,
    error::{Error, ErrorKind, Result},
};
use shipdiff_comparison::{
    assessed::{Assessed, merged_effects},
    side::Side,
    source_report::SourceReport,
};
use shipdiff_domain::{
    address::Address,
    event::{Event, EventType},
    inbox::Flagged,
    known::Observation,
};
use shipdiff_registry::{Ambient, Artifact, PackageId, Release, choose_artifacts};
use shipdiff_service::{
    archive::Archive,
    release_files::{not_reviewed, review_files},
    request::{Choice, Sides},
};
use shipdiff_store::events::Audience;
use shipdiff_surface::report::ApiOverview;

use crate::{interest::Interest, still_flagged::Suspicions, watcher::Watcher};

/// An event is stored and sent whole, and its page has the rest.
const MAX_EFFECTS: usize = 50;

#[derive(Clone, Copy)]
pub(super) struct Terms {
    /// If so, what cannot be had is a finding, and no reason to try again.
    pub is_last_try: bool,
    /// If so, it is done in the background, and only a release with findings is kept as evidence.
    pub is_followed: bool,
}

impl Terms {
    /// A broken archive stays broken, but a new one can answer 404 for minutes.
    pub fn is_worth_retrying(self, error: &Error) -> bool {
        !self.is_last_try && error.kind != ErrorKind::Unreadable
    }
}

/// One file of a release, reviewed as far as it could be.
struct Reviewed {
    sides: Sides<Archive>,
    findings: Vec<Finding>,
    still_flagged: Vec<Flagged>,
    effects: Vec<Effect>,
    source: Option<SourceReport>,
    api: Option<ApiOverview>,
}

impl Reviewed {
    /// The highest severity above `info`.
    fn severity(&self) -> Option<Severity> {
        let all = self.findings.iter().chain(self.still_flagged.iter().map(|flagged| &flagged.finding));
        all.map(|finding| finding.severity).filter(|severity| *severity > Severity::Info).max()
    }

    fn page(&self) -> Address {
        let to = self.sides.to.side();
        let from = self.sides.from.as_ref().map_or_else(|| Side::new(to.ecosystem, &to.name, "none"), Archive::side);
        Address::pinned(&from, &to)
    }
}

impl Watcher {
    pub(super) async fn review_release(
        &self,
        package: &PackageId,
        observation: &Observation,
        release: &Release,
        terms: Terms,
    ) -> Result<(Event, Audience)> {
        let Observation { event, previous, .. } = observation;
        let suspicions = Suspicions::against(&self.service.store, observation).await?;
        let is_meant = |file: &&Artifact| event.artifact.as_ref().is_none_or(|name| *name == file.file_name);
        let mut files: Vec<_> = release.artifacts.iter().filter(is_meant).collect();
        let usual = choose_artifacts(package, &[], &files).1;
        files.sort_by_key(|file| *file != usual);
        let files = files.into_iter().map(|file| Choice::new(package, release, file)).collect();
        let review = |choice| Box::pin(self.review_file(observation, choice, &suspicions, terms));
        let reviews = review_files(files, self.service.settings.max_release_files, review).await;
        if let Some((_, error)) = reviews.failures.iter().find(|(_, error)| terms.is_worth_retrying(error)) {
            return Err(error.clone());
        }

        let mut findings = reviews.gaps();
        let reviewed = reviews.reviewed;
        // Of equally severe files this gives the first, which is the usual one.
        let main = reviewed.iter().min_by_key(|file| Reverse(file.severity()));
        if main.is_none() {
            findings.extend(observation.listed_hooks());
        }
        findings.extend(reviewed.iter().flat_map(|file| file.findings.clone()));
        let mut still_flagged: Vec<_> = reviewed.iter().flat_map(|file| file.still_flagged.clone()).collect();
        let mut told = Vec::new();
        still_flagged.retain(|flagged| {
            let is_repeated = told.contains(&flagged.finding);
            told.push(flagged.finding.clone());
            !is_repeated
        });
        findings.extend(still_flagged.iter().map(Flagged::restated));
        let resembles = event.resembles.clone().or(suspicions.resembles);
        if let Some(name) = &resembles {
            let message = format!("{} is a new package, and its name is one slip away from {name}", package.name);
            findings.push(Finding::new(Rule::NameConfusion, message));
        }
        let findings = Finding::merged(findings);
        if terms.is_followed && findings.iter().any(Finding::is_open) {
            for archive in reviewed.iter().flat_map(|file| file.sides.iter()) {
                self.keep(archive).await?;
            }
        }

        let mut effects = merged_effects(reviewed.iter().map(|file| &file.effects[..]));
        effects.truncate(MAX_EFFECTS);
        let new = main.map(|file| &file.sides.to);
        let reviewed_event = Event {
            artifact: Some(new.map_or(usual, |archive| &archive.choice.artifact).file_name.clone()),
            digest: new.map(|archive| archive.digest.clone()),
            provenance: new.and_then(|archive| archive.provenance().cloned()),
            // Without an archive there is no diff to open, and its own page says why.
            url: main.map_or_else(|| event.page(), |file| file.page().to_string()),
            outcome: Some(Outcome::of(&findings)),
            findings,
            effects,
            api: main.and_then(|file| file.api.clone()),
            source: main.and_then(|file| file.source.clone()),
            previous: previous.as_ref().map(|release| release.version.clone()),
            resembles,
            still_flagged,
            ..event.clone()
        };
        let audience = match main {
            Some(file) if event.r#type == EventType::Published => self.prepare_for_start_page(file).await?,
            _ => Audience::Team,
        };
        Ok((reviewed_event, audience))
    }

    /// A public service that follows a whole registry lists its latest releases, each once its diff is stored. What only a
    /// narrower watch has brought says what a team depends on, which is never public.
    async fn prepare_for_start_page(&self, file: &Reviewed) -> Result<Audience> {
        let mut sides = file.sides.clone();
        sides.to.choice.source = None;
        let is_listed = self.service.ambient == Ambient::Ignore
            && Interest::in_package(&self.service.store, &sides.to.choice.package).await?.is_in_whole_registry()
            && self.service.store.is_hinted(&sides.to.choice.package).await?
            && self.service.comparisons.prepare(&sides).await.is_ok();
        Ok(if is_listed { Audience::Anyone } else { Audience::Team })
    }

    async fn review_file(
        &self,
        observation: &Observation,
        choice: Choice,
        suspicions: &Suspicions,
        terms: Terms,
    ) -> Result<Reviewed> {
        let mut new = self.fetch(choice, terms).await?;
        if self.service.store.is_compared_with_source(&new.choice.package).await? {
            self.service.comparisons.add_source_check(&mut new).await?;
        }
        let (mut findings, mut effects, mut source, mut api) = (Vec::new(), Vec::new(), None, None);
        let mut old = None;
        if let Some(choice) = self.baseline(observation.event.r#type, &new, observation.previous.as_ref()).await? {
            let file_name = choice.artifact.file_name.clone();
            match self.fetch(choice, terms).await {
                Ok(archive) => old = Some(archive),
                Err(error) if terms.is_worth_retrying(&error) => return Err(error),
                Err(error) => findings.push(not_reviewed(&file_name, &error)),
            }
        }
        let sides = Sides { from: old, to: new };
        match self.assess(&sides, terms).await {
            Ok(assessed) => {
                findings.extend(assessed.findings);
                (effects, source, api) = (assessed.effects, assessed.source, assessed.api);
            }
            Err(error) if terms.is_worth_retrying(&error) => return Err(error),
            Err(error) => findings.push(not_reviewed(sides.to.file_name(), &error)),
        }
        // An event is never revised, so it waits for an attestation that could show a change of repository. One that
        // raises the alarm anyway does not.
        if sides.to.awaits_attestation() && sides.from.as_ref().is_some_and(Archive::has_attestation) {
            let message = format!("the attestation of {} is listed, but could not be had", sides.to.file_name());
            if !terms.is_last_try && findings.iter().all(|finding| finding.severity < Severity::High) {
                return Err(Error::new(ErrorKind::Registry, message));
            }
            findings.push(Finding::new(Rule::NotAnalysed, message));
        }
        let still_flagged = Box::pin(self.still_flagged(suspicions, &sides.to, &mut findings, terms)).await?;
        Ok(Reviewed { sides, findings, still_flagged, effects, source, api })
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

    pub(super) async fn assess(&self, sides: &Sides<Archive>, terms: Terms) -> Result<Assessed> {
        if terms.is_followed {
            Box::pin(self.service.comparisons.assess_in_background(sides)).await
        } else {
            Box::pin(self.service.comparisons.assess(sides)).await
        }
    }

    async fn fetch(&self, choice: Choice, terms: Terms) -> Result<Archive> {
        let archive = Box::pin(self.service.archives.fetch(choice, &None)).await?;
        if !terms.is_followed {
            self.keep(&archive).await?;
        }
        Ok(archive)
    }

    async fn keep(&self, archive: &Archive) -> Result<()> {
        self.service.store.keep_as_evidence(&archive.digest, clock::after(self.settings.keep_evidence_for)).await?;
        // The database may know an archive whose blob is gone, and evidence must be on disk now.
        self.service.archives.verify(archive, &[]).await.map(drop)
    }
}
