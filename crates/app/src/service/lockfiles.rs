//! Reviews every package that differs between two lockfiles.

mod facts;
mod files;
mod links;
pub(super) mod merge;
mod release;
mod relevance;
mod scope;
mod several;
mod upload;

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use shipdiff_registry::{
    Digest, PackageId, Registries, Wanted,
    advisories::{Advisories, Query},
    lockfile::{Concern, Difference, LockChange, Locked, Source},
    platform::Machines,
};
use shipdiff_review::findings::{Finding, Outcome, Rule, Severity};
use url::Url;

use self::files::LockedRelease;
pub use self::scope::Scope;
use super::{
    Archive, Sides, Target, archives::Archives, budget::Budget, comparisons::Comparisons, flights::Flights,
    resolve::Resolver, unpack::Unpacker,
};
use crate::{
    address::{Address, absolute},
    domain::{LockReport, LockedPackage, PackageFacts, Skipped},
    error::{Error, Result},
    settings::{Settings, given},
};

/// How many packages are in hand at once. Only a few of those are being compared; the others are downloading.
const CONCURRENT_PACKAGES: usize = 6;

/// What differs in one of an update's lockfiles.
pub struct LockfileChanges {
    pub path: String,
    pub changes: Vec<Difference>,
    pub scope: Scope,
}

/// A report, and the archives that it is about.
pub struct Update {
    pub report: LockReport,
    /// By [`LockedPackage::number`].
    compared: Vec<Vec<Sides<Archive>>>,
}

impl Update {
    /// The pairs of archives that differ, in the report's order.
    pub fn pairs(&self) -> impl Iterator<Item = &Sides<Archive>> {
        let pairs = self.report.packages.iter().flat_map(|package| &self.compared[package.number]);
        pairs.filter(|sides| !is_unchanged(sides))
    }
}

/// The review of one change.
struct Review {
    report: LockedPackage,
    compared: Vec<Sides<Archive>>,
    /// Whether nothing of it is installed on the machines.
    is_skipped: bool,
    /// What to ask of the advisories, if it is a release of a registry.
    query: Option<Query>,
    gaps: facts::Gaps,
}

pub struct LockReviews {
    registries: Arc<Registries>,
    resolver: Arc<Resolver>,
    archives: Arc<Archives>,
    unpacker: Arc<Unpacker>,
    comparisons: Arc<Comparisons>,
    budget: Arc<Budget>,
    public_url: Option<Url>,
    max_release_files: usize,
    advisories: Option<Advisories>,
    flights: Flights<Digest, LockReport>,
}

impl LockReviews {
    pub(super) fn new(
        registries: &Arc<Registries>,
        resolver: &Arc<Resolver>,
        archives: &Arc<Archives>,
        unpacker: &Arc<Unpacker>,
        comparisons: &Arc<Comparisons>,
        budget: &Arc<Budget>,
        settings: &Settings,
    ) -> Result<Self> {
        Ok(Self {
            registries: registries.clone(),
            resolver: resolver.clone(),
            archives: archives.clone(),
            unpacker: unpacker.clone(),
            comparisons: comparisons.clone(),
            budget: budget.clone(),
            public_url: settings.public_url.clone(),
            max_release_files: settings.max_release_files,
            advisories: given(&settings.advisories).map(|source| Advisories::new(source, registries)).transpose()?,
            flights: Flights::default(),
        })
    }

    /// `on_done` is called as each package is finished. One that fails is reported, and the rest go on.
    pub async fn review(&self, changes: Vec<Difference>, scope: &Scope, on_done: &(dyn Fn() + Sync)) -> Update {
        let reviews = self.review_changes(changes, scope, on_done).await;
        self.conclude(reviews, &scope.machines).await
    }

    /// As [`Self::review`], with one report for several lockfiles.
    pub async fn review_all(
        &self,
        lockfiles: Vec<LockfileChanges>,
        machines: &Machines,
        on_done: &(dyn Fn() + Sync),
    ) -> Update {
        let mut by_lockfile = Vec::new();
        for LockfileChanges { path, changes, scope } in lockfiles {
            let mut reviews = self.review_changes(changes, &scope, on_done).await;
            reviews.iter_mut().for_each(|review| review.report.lockfiles.push(path.clone()));
            by_lockfile.push(reviews);
        }
        self.conclude(several::join_alike(by_lockfile), machines).await
    }

    async fn review_changes(
        &self,
        changes: Vec<Difference>,
        scope: &Scope,
        on_done: &(dyn Fn() + Sync),
    ) -> Vec<Review> {
        let _pool = self.comparisons.share_workers();
        let reviews =
            stream::iter(changes).map(|change| self.review_change(change, scope)).buffer_unordered(CONCURRENT_PACKAGES);
        let reviews: Vec<_> = reviews.inspect(|_| on_done()).collect().await;
        let mut reviews: Vec<_> = reviews.into_iter().flatten().collect();
        relevance::lower_known_dependencies(&mut reviews, &scope.known);
        reviews
    }

    async fn conclude(&self, mut reviews: Vec<Review>, machines: &Machines) -> Update {
        let mut skipped = Skipped::new(machines);
        reviews.iter().for_each(|review| skipped.add(&review.report, review.is_skipped));
        reviews.retain(|review| !review.is_skipped);
        skipped.names.sort();

        let mut unchecked = Vec::new();
        let advisories = facts::check_advisories(self.advisories.as_ref(), &mut reviews, &mut unchecked).await;
        unchecked.extend(facts::describe_gaps(&reviews));
        let (mut packages, mut compared) = (Vec::new(), Vec::new());
        for review in reviews {
            packages.push(LockedPackage { number: compared.len(), ..review.report });
            compared.push(review.compared);
        }
        let report = LockReport::new(packages, (!machines.is_any()).then_some(skipped));
        Update { report: report.with_checks(advisories, unchecked), compared }
    }

    /// `None` if it turns out to install nothing new.
    async fn review_change(&self, difference: Difference, scope: &Scope) -> Option<Review> {
        let is_skipped = self.is_omitted(&difference, scope).await;
        let mut review = Review {
            report: blank_report(&difference),
            compared: Vec::new(),
            is_skipped,
            query: None,
            gaps: facts::Gaps::default(),
        };
        if is_skipped {
            return Some(review);
        }
        let LockChange { package, from, to, .. } = &difference.change;
        let package_page = Address::package(package.ecosystem, &package.name);
        let Some(to) = to else {
            let removed = from.as_ref().filter(|from| matches!(from.source.origin(), Source::Registry(_)));
            review.report.url = removed.map(|from| self.link(package_page.below("-").below(&from.version)));
            return Some(review);
        };
        if self.is_configured_index(to) {
            return None;
        }
        review.report.facts.set_role(scope.new.role(to));
        let Some(id) = self.published_as(to).await else {
            report_unreviewed(to, &mut review.report);
            return Some(review);
        };
        let is_comparable = |old: &&Locked| registry_id(old).as_ref() == Some(&id) || is_same_download(old, to);
        let baseline = from.as_ref().or(difference.nearest.as_ref()).filter(is_comparable);
        let outcome = self.review_release(&id, baseline, to, scope, &mut review).await;
        // A registry takes a malicious release down, and goes on listing its package.
        let is_listed = outcome.is_ok() || !review.compared.is_empty() || self.is_listed(&id).await;
        let replaced = from.as_ref().filter(is_comparable).map(|old| old.version.clone());
        review.query = Some(Query { package: id.clone(), from: replaced, to: to.version.clone(), is_listed });
        let Review { report, compared, is_skipped, .. } = &mut review;
        match outcome {
            Err(error) => report.error = Some(error.to_string()),
            Ok(()) if !report.findings.is_empty() => {}
            Ok(()) if compared.is_empty() && !report.skipped_artifacts.is_empty() => *is_skipped = true,
            Ok(()) if difference.may_be_respelling() && compared.iter().all(is_unchanged) => return None,
            Ok(()) => {}
        }
        if !scope.with_changes {
            compared.clear();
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
        Some(review)
    }

    /// Only advisories need to know, so nothing is asked without them.
    async fn is_listed(&self, id: &PackageId) -> bool {
        self.advisories.is_some() && self.resolver.resolve_one(&Target::new(id.clone(), Wanted::latest())).await.is_ok()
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
        if let Some(id) = registry_id(entry) {
            return Some(id);
        }
        if !entry.is_held_to_checksums() || entry.version.is_empty() {
            return None;
        }
        let id = PackageId::new(entry.package.ecosystem, &entry.package.name).ok()?;
        self.locked_release(&id, entry).await.ok()?.lists_every_hash().then_some(id)
    }

    async fn locked_release<'a>(&self, id: &PackageId, locked: &'a Locked) -> Result<LockedRelease<'a>> {
        let target = Target::new(id.clone(), Wanted::Version(locked.version.clone()));
        let release = self.resolver.resolve_one(&target).await?.release;
        if !id.is_same_version(&release.version, &locked.version) {
            return Err(Error::not_found(format!("{} has no version {}", id.name, locked.version)));
        }
        Ok(LockedRelease { id: id.clone(), locked, release })
    }
}

/// A report with what the two lockfiles alone show.
fn blank_report(Difference { change, concerns, .. }: &Difference) -> LockedPackage {
    let finding = |concern: &Concern| {
        let severity = if concern.is_swap() { Severity::High } else { Severity::Medium };
        Finding { severity, ..lock_mismatch(concern.to_string()) }
    };
    LockedPackage {
        ecosystem: change.package.ecosystem,
        name: change.package.name.clone(),
        from: change.from.as_ref().map(version_label),
        to: change.to.as_ref().map(version_label),
        status: change.status,
        outcome: Outcome::NoFindings,
        findings: concerns.iter().map(finding).collect(),
        effects: Vec::new(),
        effect_limits: Vec::new(),
        facts: PackageFacts::default(),
        lockfiles: Vec::new(),
        command: None,
        sizes: None,
        code: None,
        error: None,
        url: None,
        artifacts: Vec::new(),
        skipped_artifacts: Vec::new(),
        remarks: Vec::new(),
        number: 0,
    }
}

fn report_unreviewed(entry: &Locked, report: &mut LockedPackage) {
    let source = entry.source.origin();
    if matches!(source, Source::Elsewhere(_) | Source::Index(_)) {
        report
            .findings
            .push(Finding::new(Rule::UrlDependency, format!("it comes from outside the registry: {source}")));
    }
    report.error = Some(match source {
        Source::Index(_) => format!("`{source}` is not an index that the settings name"),
        Source::Unread(_) => format!("an included file was not read, and may have changed: {source}"),
        _ => format!("`{source}` is not one release of a registry, so it was not reviewed"),
    });
}

/// `None` if the entry does not say that it comes from a registry.
fn registry_id(entry: &Locked) -> Option<PackageId> {
    match entry.source.origin() {
        Source::Registry(_) => Some(entry.package.clone()),
        Source::NamedRegistry(name) => Some(entry.package.in_named_registry(name)),
        _ => None,
    }
}

/// Whether both are downloads from one mirror, whose addresses differ only in the version.
fn is_same_download(old: &Locked, new: &Locked) -> bool {
    match (old.source.origin(), new.source.origin()) {
        (Source::Elsewhere(before), Source::Elsewhere(after)) if old.is_held_to_checksums() => {
            !old.version.is_empty() && before.split(&old.version).eq(after.split(&new.version))
        }
        _ => false,
    }
}

fn is_unchanged(sides: &Sides<Archive>) -> bool {
    sides.from.as_ref().is_some_and(|from| {
        from.digest == sides.to.digest && from.choice.release.version == sides.to.choice.release.version
    })
}

fn version_label(locked: &Locked) -> String {
    if locked.version.is_empty() { locked.source.to_string() } else { locked.version.clone() }
}

fn lock_mismatch(message: String) -> Finding {
    Finding::new(Rule::LockMismatch, message)
}
