//! Reviews each changed package, a few at a time.

use std::{path::Path, sync::Arc};

use futures_util::{StreamExt, stream};
use shipdiff_assess::findings::{Finding, Rule, Severity};
use shipdiff_base::error::{Error, ErrorKind, Result};
use shipdiff_domain::{
    address::{Address, absolute},
    lock_report::{LockReport, Skipped},
    locked_package::LockedPackage,
    policy::Policy,
};
use shipdiff_lockfile::{Change, Claim, Locked, Source, Update};
use shipdiff_registry::{
    Digest, LockedIndex, PackageId, Registries, Wanted,
    advisories::{Advisories, Query},
};
use url::Url;

use super::{
    concerns, facts,
    files::{self, LockedRelease},
    relevance,
    review::Review,
    scope::Scope,
    several,
};
use crate::{
    archive::Archive,
    archives::Archives,
    budget::Budget,
    comparisons::Comparisons,
    flights::Flights,
    request::{Sides, Target},
    resolve::Resolver,
    settings::{Settings, given},
    workers::Workers,
};

/// How many packages are in hand at once. Only a few of those are being compared; the others are downloading.
const CONCURRENT_PACKAGES: usize = 6;

/// A report, and the archives that it is about.
pub struct ReviewedUpdate {
    pub report: LockReport,
    /// The first failure that was this node's own. The report blames it on a package, and so must not be kept.
    pub(super) node_fault: Option<Error>,
    /// By [`LockedPackage::number`].
    pub(super) compared: Vec<Vec<Sides<Archive>>>,
}

impl ReviewedUpdate {
    /// The pairs of archives that differ, in the report's order.
    pub fn pairs(&self) -> impl Iterator<Item = &Sides<Archive>> {
        let pairs = self.report.packages.iter().flat_map(|package| &self.compared[package.number]);
        pairs.filter(|sides| !is_unchanged(sides))
    }
}

pub struct LockReviews {
    pub(super) registries: Arc<Registries>,
    pub(super) resolver: Arc<Resolver>,
    pub(super) archives: Arc<Archives>,
    pub(super) workers: Arc<Workers>,
    pub(super) comparisons: Arc<Comparisons>,
    pub(super) budget: Arc<Budget>,
    pub(super) public_url: Option<Url>,
    pub(super) max_release_files: usize,
    pub(super) advisories: Option<Advisories>,
    pub(super) flights: Flights<Digest, LockReport>,
}

impl LockReviews {
    pub(crate) fn new(
        registries: &Arc<Registries>,
        resolver: &Arc<Resolver>,
        archives: &Arc<Archives>,
        workers: &Arc<Workers>,
        comparisons: &Arc<Comparisons>,
        budget: &Arc<Budget>,
        settings: &Settings,
    ) -> Result<Self> {
        Ok(Self {
            registries: registries.clone(),
            resolver: resolver.clone(),
            archives: archives.clone(),
            workers: workers.clone(),
            comparisons: comparisons.clone(),
            budget: budget.clone(),
            public_url: settings.public_url.clone(),
            max_release_files: settings.max_release_files,
            advisories: given(&settings.advisories).map(|source| Advisories::new(source, registries)).transpose()?,
            flights: Flights::default(),
        })
    }

    /// `on_done` is called as each package is finished. One that fails is reported, and the rest go on.
    pub async fn review(
        &self,
        update: Update,
        scope: &Scope,
        policy: &Policy,
        on_done: &(dyn Fn() + Sync),
    ) -> ReviewedUpdate {
        let Update { changes, known, gaps, lacks_old, .. } = update;
        let reviews = stream::iter(changes.into_iter().enumerate())
            .map(|(index, change)| async move { (index, self.review_change(change, scope).await) })
            .buffer_unordered(CONCURRENT_PACKAGES);
        let count_if_done = |(_, review): &(usize, Option<Review>)| {
            if review.as_ref().is_none_or(|review| review.node_fault.is_none()) {
                on_done();
            }
        };
        let mut reviews: Vec<_> = reviews.inspect(count_if_done).collect().await;
        reviews.sort_by_key(|(index, _)| *index);
        let mut reviews: Vec<_> = reviews.into_iter().filter_map(|(_, review)| review).collect();
        let node_fault = reviews.iter().find_map(|review| review.node_fault.clone());
        relevance::judge_dependencies(&mut reviews, &known);
        let mut reviews = several::join_alike(reviews);

        let mut skipped = Skipped::new(&scope.machines);
        reviews.iter().for_each(|review| skipped.add(&review.report, review.is_skipped));
        reviews.retain(|review| !review.is_skipped);
        skipped.names.sort();
        let skipped = (!scope.machines.is_any()).then_some(skipped);

        let mut unchecked = Vec::new();
        let advisories = facts::check_advisories(self.advisories.as_ref(), &mut reviews, &mut unchecked).await;
        unchecked.extend(facts::describe_gaps(&reviews).into_iter().chain(gaps));
        let mut project_files = None;
        if let Some(project) = scope.project.as_ref().filter(|_| !lacks_old) {
            project_files = self.check_project(project, &mut reviews, &mut unchecked).await;
        }
        let (mut packages, mut compared) = (Vec::new(), Vec::new());
        for review in reviews {
            packages.push(LockedPackage { number: compared.len(), ..review.report });
            compared.push(review.compared);
        }
        let mut report = LockReport::new(packages, skipped, advisories, unchecked, policy);
        if let Some(files) = project_files {
            report = report.with_project(files);
        }
        ReviewedUpdate { report, node_fault, compared }
    }

    /// `None` if it turns out to install nothing new.
    async fn review_change(&self, change: Change, scope: &Scope) -> Option<Review> {
        let mut review = Review::new(&change);
        let may_ask = self.check_not_private(&change, scope);
        if self.is_omitted(&change, &scope.machines, may_ask.is_ok()).await {
            return (!change.may_be_respelling()).then_some(Review { is_skipped: true, ..review });
        }
        let Change { package, from, to, .. } = &change;
        let package_page = Address::package(package.ecosystem, &package.name);
        let Some(to) = to else {
            let removed = from.as_ref().filter(|from| matches!(from.source, Source::Registry(_)));
            review.report.url = removed.map(|from| self.link(package_page.below("-").below(&from.version)));
            if let Some(from) = removed.filter(|_| scope.project.is_some())
                && self.check_not_private(&Change { to: Some(from.clone()), ..change.clone() }, scope).is_ok()
            {
                review.lost = Some(Target::new(package.clone(), Wanted::Version(from.version.clone())));
            }
            return Some(review);
        };
        if self.is_configured_index(to) {
            return None;
        }
        let id = if may_ask.is_ok() { self.published_as(to).await } else { to.registry_id() };
        let Some(id) = id else {
            report_unreviewed(to, &mut review.report);
            review.report.findings.extend(review.concerns.iter().map(|concern| concerns::finding(concern, &change)));
            review.state_digests(false);
            return Some(review);
        };

        let is_comparable = |old: &&Locked| old.registry_id().as_ref() == Some(&id) || is_same_download(old, to);
        let baseline = from.as_deref().or(change.nearest.as_deref()).filter(is_comparable);
        let is_withheld = may_ask.is_err();
        let outcome = match may_ask {
            Ok(()) => self.review_release(&id, baseline, to, &change, scope, &mut review).await,
            refusal => refusal,
        };
        if let Err(error) = &outcome {
            if error.kind.is_node_fault() {
                review.node_fault = Some(error.clone());
            }
            review.seen.besides.extend(change.claims.iter().map(Claim::fingerprint));
        }
        review.report.findings.splice(..0, review.concerns.iter().map(|concern| concerns::finding(concern, &change)));
        let is_quarantined = outcome.as_ref().is_err_and(|error| error.kind == ErrorKind::Quarantined);
        if is_quarantined {
            let finding =
                Finding::new(Rule::Withdrawn, "the index has quarantined the project, as it does with malware");
            review.report.findings.push(Finding { severity: Severity::High, ..finding });
            review.seen.besides.insert("quarantined".into());
        }
        // A registry takes a malicious release down, and goes on listing its package.
        let is_known = outcome.is_ok() || is_quarantined || !review.compared.is_empty();
        let is_listed = is_known || (!is_withheld && self.is_listed(&id).await);
        let replaced = from.as_deref().filter(is_comparable).map(|old| old.version.clone());
        review.query = Some(Query { package: id.clone(), from: replaced, to: to.version.clone(), is_listed });
        let Review { report, compared, is_skipped, .. } = &mut review;
        match outcome {
            Err(error) => {
                report.retryable = matches!(error.kind, ErrorKind::Registry | ErrorKind::RegistryThrottled(_));
                report.error = Some(error.to_string());
            }
            Ok(()) if !report.findings.is_empty() => {}
            Ok(()) if change.may_be_respelling() && compared.iter().all(is_unchanged) => return None,
            Ok(()) if compared.is_empty() && !report.skipped_artifacts.is_empty() => *is_skipped = true,
            Ok(()) => {}
        }
        if let (None, Some(nearest)) = (from, baseline) {
            report.remarks.push(format!("compared with {}, the nearest version in the old lockfile", nearest.version));
        }
        // The pages know a package only by its name, which means the one in the usual registry.
        if id != *package {
            (report.url, report.command) = (None, None);
            report.findings.iter_mut().for_each(|finding| finding.url = None);
        } else if report.url.is_none() {
            let page = package_page.below(baseline.map_or("none", |old| &old.version)).below(&to.version);
            report.url = Some(self.link(page));
        }
        // Its hash alone may have been accepted unread, when the registry did not vouch for this archive.
        review.seen.besides.extend(to.may_be_mirrored().then(|| "mirrored".to_owned()));
        review.state_digests(true);
        if !scope.with_changes {
            review.compared.clear();
        }
        review.report.is_unpinned = !to.is_pinned() && review.seen.files.iter().any(|file| file.starts_with("input:"));
        Some(review)
    }

    /// Only advisories need to know, so nothing is asked without them.
    async fn is_listed(&self, id: &PackageId) -> bool {
        self.advisories.is_some() && self.resolver.resolve_one(&Target::new(id.clone(), Wanted::latest())).await.is_ok()
    }

    /// An installer may be run beside the lockfile, or where this is.
    pub(super) fn check_not_private(&self, change: &Change, scope: &Scope) -> Result<()> {
        let Some(to) = &change.to else { return Ok(()) };
        let Some(id) = to.registry_id().or_else(|| to.may_be_mirrored().then(|| to.package.clone())) else {
            return Ok(());
        };
        let index = match &to.source {
            Source::Registry(Some(addresses)) => Some(LockedIndex { addresses, is_setting: change.is_index_set }),
            _ => None,
        };
        let mut folders = Vec::new();
        if let Some(root) = &scope.root {
            folders.push(root.join(Path::new(&change.lockfile).parent().unwrap_or(Path::new(""))));
            folders.extend(std::env::current_dir());
        }
        Ok(self.registries.check_not_private(&id, index, &folders)?)
    }

    fn link(&self, page: Address) -> String {
        absolute(self.public_url.as_ref(), page)
    }

    /// Whether a requirements file only names an index that the settings name too.
    fn is_configured_index(&self, entry: &Locked) -> bool {
        matches!(entry.source, Source::Index(_))
            && self.registries.source(&entry.package).is_ok_and(|configured| {
                configured.split(' ').any(|index| files::is_same_address(index, &entry.source.to_string()))
            })
    }

    /// The package whose release this entry is. A download from any address is one if the registry has its hash.
    async fn published_as(&self, entry: &Locked) -> Option<PackageId> {
        if !entry.may_be_mirrored() {
            return entry.registry_id();
        }
        let id = PackageId::new(entry.package.ecosystem, &entry.package.name).ok()?;
        self.locked_release(&id, entry).await.ok()?.lists_every_hash().then_some(id)
    }

    pub(super) async fn locked_release<'a>(&self, id: &PackageId, locked: &'a Locked) -> Result<LockedRelease<'a>> {
        let target = Target::new(id.clone(), Wanted::Version(locked.version.clone()));
        let release = self.resolver.resolve_one(&target).await?.release;
        if !id.is_same_version(&release.version, &locked.version) {
            return Err(Error::not_found(format!("{} has no version {}", id.name, locked.version)));
        }
        Ok(LockedRelease { id: id.clone(), locked, release })
    }
}

fn report_unreviewed(entry: &Locked, report: &mut LockedPackage) {
    let source = &entry.source;
    if source.is_foreign() {
        report
            .findings
            .push(Finding::new(Rule::UrlDependency, format!("it comes from outside the registry: {source}")));
    }
    report.error = Some(source.obstacle());
    let is_range = matches!(source, Source::Unreviewable(text) if text.starts_with(&entry.package.name));
    report.is_unpinned = !entry.is_pinned() && (source.is_foreign() || is_range || matches!(source, Source::Unread(_)));
}

/// Whether both are downloads from one mirror, whose addresses differ only in the version.
fn is_same_download(old: &Locked, new: &Locked) -> bool {
    match (&old.source, &new.source) {
        (Source::Archive(before), Source::Archive(after)) if old.may_be_mirrored() => {
            before.split(&old.version).eq(after.split(&new.version))
        }
        _ => false,
    }
}

pub fn is_unchanged(sides: &Sides<Archive>) -> bool {
    sides.from.as_ref().is_some_and(|from| {
        from.digest == sides.to.digest && from.choice.release.version == sides.to.choice.release.version
    })
}
