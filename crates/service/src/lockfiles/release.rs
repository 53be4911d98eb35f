//! Reviews the archives of one changed release.

use std::{cmp::Reverse, collections::BTreeSet};

use futures_util::{StreamExt, stream};
use shipdiff_analysis::kinds::When;
use shipdiff_archive::Ecosystem;
use shipdiff_assess::findings::{Finding, Rule, Severity};
use shipdiff_base::{
    blocking::off_thread,
    error::{Error, ErrorKind, Result},
};
use shipdiff_comparison::assessed::{Assessed, merged_effects};
use shipdiff_domain::{locked_package::LockedPackage, policy::Seen};
use shipdiff_lockfile::{Change, Concern, Locked, file_kind};
use shipdiff_registry::{Artifact, Checksum, PackageId};
use tokio::sync::Mutex;

use super::{
    concerns, facts,
    files::{LockedRelease, Plan},
    gaps::Gaps,
    links, merge, relevance,
    review::Review,
    reviews::{LockReviews, is_unchanged},
    scope::Scope,
};
use crate::{
    archive::Archive,
    request::{Choice, Sides},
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
        change: &Change,
        scope: &Scope,
        review: &mut Review,
    ) -> Result<()> {
        let new = self.locked_release(id, to).await?;
        review.report.remarks.extend(new.remarks());
        new.state_facts(&mut review.report.facts);
        self.check_addresses(&new, from, review)?;
        let old = self.old_release(id, from, &mut review.report).await?;
        // A stored copy can be reviewed while the registry is away. The package then has no history to its credit.
        if from.is_none() {
            let (releases, first_published) = self.resolver.history(id).await.unwrap_or((1, None));
            (review.report.facts.releases, review.report.facts.first_published) = (Some(releases), first_published);
        }
        let Plan { pairs, skipped, picked } = self.plan(&new, old.as_ref(), change, scope, &mut review.report).await?;
        review.report.skipped_artifacts = skipped.iter().map(|file| file.file_name.clone()).collect();
        if !pairs.is_empty() {
            review.report.findings.extend(new.withdrawal(old.as_ref()));
        }
        review.gaps = Gaps::of(&review.report, old.as_ref().map(|old| &old.release), &new.release);

        let pair_count = pairs.len();
        let unseen_hashes = Mutex::new(new.unlisted_hashes());
        let outcome = self.review_pairs(pairs, &new, change, scope, &unseen_hashes, review).await;
        if old.is_some_and(|old| new.gains_only_files_uploaded_with(&old)) {
            explain_other_files(review);
        }
        review.seen.besides.extend(Seen::registry_claims(&review.report.findings, &new.release));
        note_files(&picked, &skipped, review);
        // A file that was not read may be the one that has a hash, unless the registry rules that out.
        let (is_whole, unseen_hashes) = (review.compared.len() == pair_count, unseen_hashes.into_inner());
        review.seen.besides.extend(unseen_hashes.iter().map(|hash| format!("locked {hash}")));
        if let Some(hash) = unseen_hashes.iter().find(|hash| is_whole || new.rules_out(hash)) {
            let message = match to.checksums.len() {
                1 => "the registry's archive does not match the hash in the lockfile".into(),
                _ => format!("the lockfile allows the hash {hash}, which no file at the registry has"),
            };
            let listed = new.release.artifacts.iter().flat_map(|file| &file.checksums);
            let listed = listed.filter(|other| other.is_same_algorithm(hash)).map(ToString::to_string);
            let downloaded = review.compared.iter().map(|sides| sides.to.digest.to_string());
            let mut actual: Vec<_> = listed.collect();
            if actual.is_empty() {
                actual.extend(downloaded);
            }
            let code = concerns::hashes([("the lockfile", vec![hash.to_string()]), ("the registry", actual)]);
            review.report.findings.push(Finding { code, ..Finding::new(Rule::LockMismatch, message) });
        }
        outcome?;
        self.check_claims(&new, &change.claims, review).await
    }

    /// Whether the lock's addresses and file names lead to what is reviewed.
    fn check_addresses(&self, new: &LockedRelease, from: Option<&Locked>, review: &mut Review) -> Result<()> {
        if let Some(address) = new.unproven_address(&self.registries.source(&new.id)?) {
            let message = format!("it has no hash and comes from {address}, not from where it was reviewed");
            // If the project took this very version from there before, the news is only that the hash is gone.
            if from.is_some_and(|from| from.version == new.locked.version && from.source == new.locked.source) {
                review.report.remarks.push(message);
            } else {
                review.raise_mismatch(Severity::High, message, format!("from {}", new.locked.source));
            }
        }
        for (file, name) in new.misnamed_files() {
            let message = format!("the lockfile gives the hash of {} under the name {name}", file.file_name);
            review.raise_mismatch(Severity::High, message, format!("{} as {}", file.file_name, file_kind(name)));
        }
        Ok(())
    }

    /// Moving away from a release that was taken down is what a project should do, and must not stop on that.
    async fn old_release<'a>(
        &self,
        id: &PackageId,
        from: Option<&'a Locked>,
        report: &mut LockedPackage,
    ) -> Result<Option<LockedRelease<'a>>> {
        let Some(from) = from else { return Ok(None) };
        match self.locked_release(id, from).await {
            Err(error) if error.kind == ErrorKind::NotFound => {
                report.remarks.push(format!("the registry does not have {}, so it is reviewed whole", from.version));
                Ok(None)
            }
            found => found.map(Some),
        }
    }

    async fn plan(
        &self,
        new: &LockedRelease<'_>,
        old: Option<&LockedRelease<'_>>,
        change: &Change,
        scope: &Scope,
        report: &mut LockedPackage,
    ) -> Result<Plan> {
        let LockedRelease { id, locked, .. } = new;
        let mut plan = new.pairs_to_review(old, change, &scope.machines)?;
        if id.ecosystem == Ecosystem::Pypi && locked.checksums.is_empty() {
            for release in self.resolver.local_versions(id, &locked.version).await? {
                report.remarks.push(format!("without a hash, the pin also allows {}", release.version));
                let local =
                    LockedRelease { id: id.clone(), locked, release }.pairs_to_review(old, change, &scope.machines)?;
                plan.pairs.extend(local.pairs);
                plan.skipped.extend(local.skipped);
                plan.picked.extend(local.picked);
            }
        }
        Ok(plan)
    }

    /// Reports what it could review, and then gives the first failure.
    async fn review_pairs(
        &self,
        pairs: Vec<Sides<Choice>>,
        new: &LockedRelease<'_>,
        change: &Change,
        scope: &Scope,
        unseen_hashes: &Mutex<BTreeSet<Checksum>>,
        Review { report, compared, gaps, api_pair, .. }: &mut Review,
    ) -> Result<()> {
        let pair_count = pairs.len();
        let (mut assessed, mut spared_sdists, mut first_error) = (Vec::new(), Vec::new(), None);
        let reviews = stream::iter(pairs.into_iter().take(self.max_release_files))
            .map(|pair| self.review_pair(pair, scope, unseen_hashes))
            .buffered(CONCURRENT_ARCHIVES);
        for review in reviews.collect::<Vec<_>>().await {
            match review {
                Ok((sides, mut found)) => {
                    if !change.may_build && new.has_wheel_instead_of(&sides.to.choice.artifact) {
                        spared_sdists.push(assessed.len());
                    }
                    if sides.from.is_none() {
                        relevance::lower_slips_of_an_added_package(&mut found.findings);
                    }
                    facts::note_license(&found, sides.from.is_some(), report);
                    links::link_evidence(&mut found, &sides, self.public_url.as_ref());
                    report.artifacts.push(sides.to.file_name().to_owned());
                    compared.push(sides);
                    assessed.push(found);
                }
                // No other failure may hide this one, after which the review can be tried again.
                Err(error) if error.kind.is_node_fault() => first_error = Some(error),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        for index in spared_sdists {
            let mut sdist = std::mem::take(&mut assessed[index].findings);
            let wheels: Vec<_> = assessed.iter().flat_map(|found| &found.findings).collect();
            relevance::lower_what_only_the_sdist_has(&mut sdist, &wheels);
            assessed[index].findings = sdist;
        }
        facts::note_provenance(compared, report, gaps);
        *api_pair = facts::note_api(compared, &assessed, report);
        self.lead_to_worst(compared, &assessed, report);
        report.facts.profile = facts::profile_of(compared, &assessed);
        report.effects = merged_effects(assessed.iter().map(|found| &found.effects[..]));
        let limits: BTreeSet<_> = assessed.iter().flat_map(|found| &found.effect_limits).cloned().collect();
        report.effect_limits = limits.into_iter().collect();
        report.findings.extend(merge::across_archives(assessed.into_iter().map(|found| found.findings).collect()));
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

/// Files that were uploaded with the release are other builds of it. What is in them is still reported.
fn explain_other_files(review: &mut Review) {
    let concern_count = review.concerns.len();
    review.concerns.retain(|concern| !matches!(concern, Concern::HashReplaced(_) | Concern::FileAdded(_)));
    if review.concerns.len() < concern_count {
        let message = "it keeps its version, and the lockfile allows other files that were uploaded with it";
        review.report.findings.push(Finding { severity: Severity::Info, ..Finding::new(Rule::LockMismatch, message) });
    }
}

/// Makes the registry's files what is accepted. A lockfile may give no hash, or one that is not the registry's.
fn note_files(picked: &[Artifact], skipped: &[Artifact], review: &mut Review) {
    let stands_for = |file: &Artifact| {
        let downloaded = review.compared.iter().find(|sides| sides.to.file_name() == file.file_name);
        Seen::file(file, downloaded.map(|sides| &sides.to.digest))
    };
    review.allowed_files = picked.iter().chain(skipped).map(stands_for).collect();
    if !picked.is_empty() {
        review.seen.files = picked.iter().map(stands_for).collect();
    }
}
