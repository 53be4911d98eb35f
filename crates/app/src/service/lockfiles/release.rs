//! Reviews the archives of one changed release.

use std::{cmp::Reverse, collections::BTreeSet};

use futures_util::{StreamExt, stream};
use shipdiff_archive::Ecosystem;
use shipdiff_registry::{Checksum, PackageId, lockfile::Locked};
use shipdiff_review::{effects::When, findings::Severity};
use tokio::sync::Mutex;

use super::{
    LockReviews, Review, Scope, facts,
    files::{LockedRelease, Plan},
    is_unchanged, links, lock_mismatch, merge, relevance,
};
use crate::{
    blocking::off_thread,
    comparison::{Assessed, merged_effects},
    domain::LockedPackage,
    error::{Error, Result},
    service::{Archive, Choice, Sides},
};

/// How many of one release's archives are in hand at once, so that one with many wheels still keeps every core busy.
const CONCURRENT_ARCHIVES: usize = 4;

impl LockReviews {
    /// Reviews every file that the lock newly allows, since an installer may pick any of them, and holds the lock
    /// against the registry.
    pub(super) async fn review_release(
        &self,
        id: &PackageId,
        from: Option<&Locked>,
        to: &Locked,
        scope: &Scope,
        Review { report, compared, gaps, .. }: &mut Review,
    ) -> Result<()> {
        let registry = self.registries.source(id)?;
        let new = self.locked_release(id, to).await?;
        report.remarks.extend(new.remarks());
        new.state_facts(&mut report.facts);
        if let Some(address) = new.unproven_address(&registry) {
            let message = format!("it has no hash and comes from {address}, not from where it was reviewed");
            // If the project took this very version from there before, the news is only that the hash is gone.
            if from.is_some_and(|from| from.version == to.version && from.source.origin() == to.source.origin()) {
                report.remarks.push(message);
            } else {
                report.findings.push(lock_mismatch(message));
            }
        }
        let old = match from {
            Some(from) => Some(self.locked_release(id, from).await?),
            None => None,
        };
        let Plan { mut pairs, mut skipped } = new.pairs_to_review(old.as_ref(), scope)?;
        if id.ecosystem == Ecosystem::Pypi && to.checksums.is_empty() {
            for release in self.resolver.local_versions(id, &to.version).await? {
                report.remarks.push(format!("without a hash, the pin also allows {}", release.version));
                let plan =
                    LockedRelease { id: id.clone(), locked: to, release }.pairs_to_review(old.as_ref(), scope)?;
                pairs.extend(plan.pairs);
                skipped.extend(plan.skipped);
            }
        }
        report.skipped_artifacts = skipped;
        report.findings.extend(new.withdrawal(old.as_ref()).filter(|_| !pairs.is_empty()));
        *gaps = facts::Gaps::of(report, old.as_ref().map(|old| &old.release), &new.release);
        let pair_count = pairs.len();
        let unseen_hashes = Mutex::new(new.unlisted_hashes());
        let (mut assessed, mut first_error) = (Vec::new(), None);
        let reviews = stream::iter(pairs.into_iter().take(self.max_release_files))
            .map(|pair| self.review_pair(pair, scope, &unseen_hashes))
            .buffered(CONCURRENT_ARCHIVES);
        for review in reviews.collect::<Vec<_>>().await {
            match review {
                Ok((sides, mut found)) => {
                    if !scope.new.may_build() && new.has_wheel_instead_of(&sides.to.choice) {
                        relevance::lower_build_scripts(&mut found.findings);
                    }
                    facts::note_license(&found, sides.from.is_some(), report);
                    links::link_findings(&mut found, &sides, self.public_url.as_ref());
                    report.artifacts.push(sides.to.file_name().to_owned());
                    compared.push(sides);
                    assessed.push(found);
                }
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        facts::note_provenance(compared, report, gaps);
        self.lead_to_worst(compared, &assessed, report);
        report.effects = merged_effects(assessed.iter().map(|found| &found.effects[..]));
        report.effect_limits = assessed
            .iter()
            .flat_map(|found| &found.effect_limits)
            .cloned()
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect();
        report.findings.extend(merge::across_archives(assessed.into_iter().map(|found| found.findings).collect()));
        // A file that was not read may be the one that has a hash, unless the registry rules that out.
        let (is_whole, unseen_hashes) = (compared.len() == pair_count, unseen_hashes.into_inner());
        if let Some(hash) = unseen_hashes.iter().find(|hash| is_whole || new.rules_out(hash)) {
            report.findings.push(lock_mismatch(match to.checksums.len() {
                1 => "the registry's archive does not match the hash in the lockfile".into(),
                _ => format!("the lockfile allows the hash {hash}, which no file at the registry has"),
            }));
        }
        if let Some(error) = first_error {
            return Err(error);
        }
        if pair_count > self.max_release_files {
            let message = format!("the lock allows {pair_count} files, and not all were reviewed");
            return Err(Error::bad_request(message).with_hint("raise --max-release-files"));
        }
        Ok(())
    }

    /// Makes the package's link, command and sizes those of the archive that most needs reading.
    fn lead_to_worst(&self, compared: &[Sides<Archive>], assessed: &[Assessed], report: &mut LockedPackage) {
        let urgency = |found: &Assessed| {
            let worst = found
                .findings
                .iter()
                .map(|finding| finding.severity)
                .filter(|severity| *severity > Severity::Info)
                .max();
            (worst, found.effects.iter().any(|effect| effect.when != When::Test))
        };
        let is_sdist = |sides: &Sides<Archive>| !sides.to.file_name().ends_with(".whl");
        let Some((sides, found)) =
            compared.iter().zip(assessed).min_by_key(|(sides, found)| (Reverse(urgency(found)), is_sdist(sides)))
        else {
            return;
        };
        (report.command, report.sizes) = (links::command(sides), Some(found.sizes));
        report.facts.source.clone_from(&found.source);
        // One archive's few lines are not the whole change if another has more.
        report.code = found.few_lines.clone().filter(|_| assessed.iter().all(|other| other.few_lines.is_some()));
        if sides.to.choice.release.artifacts.len() > 1 {
            report.url = Some(links::page(sides, self.public_url.as_ref()));
        }
    }

    /// Takes the new archive's hashes out of `unseen_hashes`.
    async fn review_pair(
        &self,
        pair: Sides<Choice>,
        scope: &Scope,
        unseen_hashes: &Mutex<BTreeSet<Checksum>>,
    ) -> Result<(Sides<Archive>, Assessed)> {
        let mut sides = self.archives.fetch_both(pair, &None).await?;
        if scope.with_source && !is_unchanged(&sides) {
            self.comparisons.add_source_check(&mut sides.to).await?;
        }
        let models: Vec<_> = unseen_hashes.lock().await.iter().cloned().collect();
        if !models.is_empty() {
            let _reservation = self.budget.comparisons.reserve(self.archives.packed_size(&sides.to).await?).await;
            let bytes = self.archives.bytes(&sides.to).await?;
            for hash in off_thread(move || Checksum::like(&models, &bytes)).await? {
                unseen_hashes.lock().await.remove(&hash);
            }
        }
        let assessed = if is_unchanged(&sides) {
            Assessed::default()
        } else if scope.with_changes {
            Assessed::from(&self.comparisons.of_archives(&sides).await?.summary)
        } else {
            self.comparisons.assess(&sides).await?
        };
        Ok((sides, assessed))
    }
}
