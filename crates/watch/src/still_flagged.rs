//! What an earlier release was flagged for, and a new one still holds.
//!
//! A review reports only what is new, so a release that keeps the hook of the one before it has no finding of its own.
//! It is therefore also compared with the release from before the flagged one.

use shipdiff_assess::findings::{Finding, Outcome, Rule};
use shipdiff_base::error::Result;
use shipdiff_domain::{
    event::EventType,
    inbox::{EventFilter, EventState, Flagged},
    known::Observation,
};
use shipdiff_model::{Ecosystem, Version};
use shipdiff_service::{archive::Archive, listings::Freshness, request::Sides};
use shipdiff_store::{handle::Store, inbox::Order};

use crate::{review::Terms, watcher::Watcher};

/// Later events repeat what they still hold, so the worst and newest few have it all.
const MAX_OPEN_EVENTS: i64 = 20;

/// Each takes an analysis.
const MAX_BASELINES: usize = 3;

/// How far a run of releases that are all being reviewed is followed back.
const MAX_UNREVIEWED: usize = 100;

#[derive(Default)]
pub(super) struct Suspicions {
    baselines: Vec<Baseline>,
    /// The name that an open event says it imitates.
    pub resembles: Option<String>,
}

/// A release from before something was flagged. `None` is the empty package.
struct Baseline {
    version: Option<String>,
    flagged: Vec<Flagged>,
    /// Set if releases since have not been reviewed, so that anything may be about to be flagged. It is the latest.
    unreviewed: Option<String>,
}

impl Suspicions {
    pub async fn against(store: &Store, observation: &Observation) -> Result<Self> {
        let mut this = Self::default();
        let package = observation.event.package();
        let previous = observation.previous.as_ref().map(|release| release.version.clone());

        // These come first, so that a review that ends meanwhile is found among the events.
        let mut reviewed = previous.clone();
        for _ in 0..MAX_UNREVIEWED {
            let Some(version) = &reviewed else { break };
            let mut pending = store.pending_reviews_of(&package, version).await?.into_iter();
            let Some(pending) = pending.find(|pending| pending.event.r#type == EventType::Published) else { break };
            reviewed = pending.previous.map(|release| release.version);
        }
        if reviewed != previous {
            this.baselines.push(Baseline { version: reviewed, flagged: Vec::new(), unreviewed: previous.clone() });
        }

        let filter = EventFilter { state: Some(EventState::Open), ..EventFilter::of_package(&package) };
        for event in store.find_events(&filter, Order::WorstFirst(None), MAX_OPEN_EVENTS).await? {
            this.resembles = this.resembles.or_else(|| event.resembles.clone());
            if event.digest.is_none() {
                // It was never read, so whatever it brought is still to be flagged. A stranger's namesake is no release of this.
                if event.outcome == Some(Outcome::Incomplete) && event.previous != previous {
                    this.baseline(event.previous.clone()).unreviewed.get_or_insert(event.version.clone());
                }
                continue;
            }
            for flagged in Flagged::all_in(&event) {
                if flagged.previous != previous && flagged.finding.rule != Rule::NameConfusion {
                    this.baseline(flagged.previous.clone()).flagged.push(flagged);
                }
            }
        }
        this.merge_older(package.ecosystem);
        Ok(this)
    }

    fn baseline(&mut self, version: Option<String>) -> &mut Baseline {
        let index = self.baselines.iter().position(|baseline| baseline.version == version).unwrap_or_else(|| {
            self.baselines.push(Baseline { version, flagged: Vec::new(), unreviewed: None });
            self.baselines.len() - 1
        });
        &mut self.baselines[index]
    }

    /// What is new since a release is also new since an older one, so the oldest answers for all but the latest.
    fn merge_older(&mut self, ecosystem: Ecosystem) {
        self.baselines
            .sort_by_cached_key(|baseline| baseline.version.as_ref().map(|text| Version::parse(ecosystem, text)));
        while self.baselines.len() > MAX_BASELINES {
            let Baseline { flagged, unreviewed, .. } = self.baselines.remove(1);
            let oldest = &mut self.baselines[0];
            oldest.flagged.extend(flagged);
            oldest.unreviewed = unreviewed.or(oldest.unreviewed.take());
        }
    }
}

impl Baseline {
    /// `finding` is what the new release has against this one.
    fn explain(&self, finding: Finding) -> Option<Flagged> {
        match self.flagged.iter().find(|flagged| is_same(&flagged.finding, &finding)) {
            Some(flagged) => Some(Flagged { finding, ..flagged.clone() }),
            None => Some(Flagged {
                event: None,
                version: self.unreviewed.clone()?,
                previous: self.version.clone(),
                finding,
            }),
        }
    }
}

/// A line may have moved, and a path or a message may hold the version.
fn is_same(old: &Finding, new: &Finding) -> bool {
    let has_same_place = old.code == new.code && (old.code.is_some() || old.path == new.path);
    old.rule == new.rule && (old.message == new.message || has_same_place)
}

impl Watcher {
    /// `own` are the file's own findings. It gains one for each release that it cannot be compared with.
    pub(super) async fn still_flagged(
        &self,
        suspicions: &Suspicions,
        new: &Archive,
        own: &mut Vec<Finding>,
        terms: Terms,
    ) -> Result<Vec<Flagged>> {
        let mut still_flagged: Vec<Flagged> = Vec::new();
        for baseline in &suspicions.baselines {
            let findings = match self.findings_since(baseline, new, terms).await {
                Ok(findings) => findings,
                // Waiting would hold back an alert that is due already.
                Err(error) if terms.is_worth_retrying(&error) && !own.iter().any(Finding::is_open) => {
                    return Err(error);
                }
                Err(error) => {
                    let since = baseline.version.as_deref().unwrap_or("its first release");
                    let message = format!("it could not be checked for what was flagged since {since}: {error}");
                    own.push(Finding::new(Rule::NotAnalysed, message));
                    continue;
                }
            };
            for finding in findings.into_iter().filter(Finding::is_open) {
                let mut told = own.iter().chain(still_flagged.iter().map(|flagged| &flagged.finding));
                if !told.any(|other| {
                    other.rule == finding.rule && other.message == finding.message && other.path == finding.path
                }) {
                    still_flagged.extend(baseline.explain(finding));
                }
            }
        }
        Ok(still_flagged)
    }

    async fn findings_since(&self, baseline: &Baseline, new: &Archive, terms: Terms) -> Result<Vec<Finding>> {
        let package = &new.choice.package;
        let mut old = None;
        if let Some(version) = &baseline.version {
            let release = match self.service.archives.stored_choices(package, version).await?.into_iter().next() {
                Some(stored) => Some(stored.release),
                None => self.service.listings.get(package, Freshness::Recent).await?.release(version).cloned(),
            };
            // If it is gone without a copy, what was flagged is looked for in the whole of the new release.
            if let Some(choice) = release.and_then(|release| new.choice.counterpart_in(&release)) {
                old = Some(self.service.archives.fetch(choice, &None).await?);
            }
        }
        Ok(self.assess(&Sides { from: old, to: new.clone() }, terms).await?.findings)
    }
}
