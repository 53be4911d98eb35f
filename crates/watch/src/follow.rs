//! Polls the packages that a feed has named.

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, stream};
use shipdiff_assess::findings::{Finding, Outcome, Rule, Severity};
use shipdiff_base::{
    clock,
    error::{Error, Result},
};
use shipdiff_domain::{
    event::{Event, EventType},
    known::{Known, Observation},
};
use shipdiff_registry::{Digest, PackageId, Release};
use shipdiff_store::{
    events::Audience,
    hints::{Hint, NextPoll},
};

use crate::{
    interest::Interest,
    poll::{LEASE, is_missing, keep_polling, pause_asked_by},
    watcher::Watcher,
};

/// Few, since a watch of a name may have to wait for as many turns at the registry.
const CONCURRENT_POLLS: usize = 8;

/// npm's CDN keeps a listing for five minutes, so no poll is sure to see what the feed meant until this long after.
const SETTLED_AFTER: Duration = Duration::from_secs(330);

/// A poll that saw nothing new is repeated sooner too, at these times after the hint.
const EARLY_REPEATS: [Duration; 2] = [Duration::from_secs(5), Duration::from_secs(60)];
const MAX_RETRY_WAIT: Duration = Duration::from_secs(3600);

/// A feed skips entries, so a narrow pattern's packages are all polled once in this many of its periods.
const PERIODS_PER_SWEEP: u32 = 12;

impl Watcher {
    pub(super) async fn follow_hints(self: Arc<Self>) {
        let claim = |most| self.service.store.claim_due_hints(most, clock::after(LEASE));
        let poll = |hint: Hint| {
            let this = self.clone();
            (hint.package.clone(), async move { drop(this.follow(&hint).await) })
        };
        keep_polling(CONCURRENT_POLLS, claim, poll).await;
    }

    /// Whether they are due or not. Gives the failures.
    pub(super) async fn follow_all(&self) -> Result<Vec<(PackageId, Error)>> {
        let follow = async |hint: Hint| Some((hint.package.clone(), self.follow(&hint).await.err()?));
        let polls = stream::iter(self.service.store.hints().await?).map(follow);
        let width = CONCURRENT_POLLS.min(self.settings.poll_rate as usize);
        Ok(polls.buffer_unordered(width).filter_map(async |failure| failure).collect().await)
    }

    async fn follow(&self, hint: &Hint) -> Result<()> {
        let store = &self.service.store;
        let interest = Interest::in_package(store, &hint.package).await?;
        if interest.is_paused() {
            return store
                .settle_hint(hint, if interest.is_gone() { NextPoll::Never } else { NextPoll::OnResume })
                .await;
        }
        if let Err(wait) = self.wait_for_turn(&hint.package).await {
            return store.settle_hint(hint, NextPoll::PutOffUntil(clock::after(wait))).await;
        }
        match self.poll_hinted(hint, &interest).await {
            Ok(next) => store.settle_hint(hint, next.map_or(NextPoll::Never, NextPoll::At)).await,
            Err(error) => {
                let wait = (clock::since(hint.hinted_at) / 2).clamp(EARLY_REPEATS[0], MAX_RETRY_WAIT);
                let next = NextPoll::RetryAt(clock::after(wait.max(pause_asked_by(&error))), error.to_string());
                store.settle_hint(hint, next).await.and(Err(error))
            }
        }
    }

    /// Gives when to poll it again, if at all.
    async fn poll_hinted(&self, hint: &Hint, interest: &Interest) -> Result<Option<i64>> {
        let age = clock::since(hint.hinted_at);
        let (polled, namesake) =
            (self.poll_package(&hint.package).await, self.announce_namesake(&hint.package, interest).await);
        let (has_changed, missing_since) = match polled {
            Ok(has_changed) => (has_changed, None),
            Err(error) if is_missing(&error) => {
                (false, self.service.store.known(&hint.package).await?.and_then(|known| known.unconfirmed_removal()))
            }
            Err(error) => return Err(error),
        };
        namesake?;
        let early = if has_changed { &[][..] } else { &EARLY_REPEATS };
        let repeat = early.iter().copied().chain([SETTLED_AFTER]).find(|after| *after > age).map(|after| after - age);
        let confirmation = missing_since
            .map(|since| self.settings.confirm_removal_after.saturating_sub(clock::since(since)).max(EARLY_REPEATS[0]));
        let sweep =
            interest.narrow_period().map(|period| (period * PERIODS_PER_SWEEP).mul_f64(0.8 + 0.2 * fastrand::f64()));
        Ok([repeat, confirmation, sweep].into_iter().flatten().min().map(clock::after))
    }

    /// A watched name that is taken from a private registry here, and that the public one now has too. The stranger's
    /// archive is not downloaded, since every link and stored result under that name means the private package.
    async fn announce_namesake(&self, package: &PackageId, interest: &Interest) -> Result<()> {
        let (Some(feed), Some(watch)) = (self.feed(package.ecosystem), interest.oldest_own()) else { return Ok(()) };
        let store = &self.service.store;
        let Some(stranger) =
            self.registries.namesake(package, feed, store.has_named_public_packages(feed).await?).await?
        else {
            return Ok(());
        };
        // A lower version than its latest may be just the one that the team's range allows.
        let mut changes = Known::as_of(&stranger, watch.began_at).update(&stranger, Duration::ZERO);
        changes.retain(|change| change.event.r#type == EventType::Published);
        let mut releases: Vec<_> = changes.into_iter().filter_map(|change| change.release).collect();
        if releases.is_empty() {
            releases.extend(stranger.releases.iter().rfind(|release| !release.artifacts.is_empty()).cloned());
        }
        for release in releases {
            let event = namesake_event(package, release, watch.began_at);
            if !store.has_event(&event.uid).await? {
                store.add_event(event, Audience::Team).await?;
            }
        }
        Ok(())
    }
}

fn namesake_event(package: &PackageId, release: Release, watched_since: i64) -> Event {
    let message = format!(
        "{} is a private name here, and the public registry has another package of that name; an installer that asks there would take it",
        package.name
    );
    // Every node that sees it gives it the same id, so it is announced once.
    let identity = format!("namesake {watched_since} {} {} {}", package.ecosystem, package.name, release.version);
    let uid = Digest::of(identity.as_bytes()).hex()[..32].to_owned();
    let event = Event { uid, ..Event::new(EventType::Published, package, &release.version) };
    let observation = Observation { event, release: Some(release), previous: None };
    let mut findings = vec![Finding { severity: Severity::High, ..Finding::new(Rule::NameConfusion, message) }];
    findings.extend(observation.listed_hooks());
    Event { url: observation.event.page(), outcome: Some(Outcome::NeedsReview), findings, ..observation.event }
}
