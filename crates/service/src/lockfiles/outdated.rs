//! Reviews the upgrades that a project could make, as if its lockfiles had made them.

use std::{collections::BTreeSet, sync::Arc};

use futures_util::{StreamExt, stream};
use shipdiff_base::error::{Error, Result};
use shipdiff_domain::{
    impact::Compatibility,
    lock_report::LockReport,
    outdated::{Dependency, Outdated},
    policy::Policy,
};
use shipdiff_lockfile::{Change, Direct, Update};
use shipdiff_model::{Ecosystem, Range, Version};
use shipdiff_registry::{Artifact, Package, PackageId, Wanted};

use super::{reviews::LockReviews, scope::Scope};

const CONCURRENT_LISTINGS: usize = 8;

pub struct Inquiry {
    /// Each with the version that the user asks about, if any.
    pub dependencies: Vec<(Direct, Option<Wanted>)>,
    /// All that the lockfiles hold.
    pub known: BTreeSet<PackageId>,
    /// Whether the newest version that breaks nothing is looked for.
    pub is_detailed: bool,
}

impl LockReviews {
    /// `on_progress` is given how many steps have been found to do, and how many have been done, since its last call.
    pub async fn outdated(
        &self,
        inquiry: &Inquiry,
        scope: &Scope,
        on_progress: &(dyn Fn(usize, usize) + Sync),
    ) -> Result<Outdated> {
        on_progress(inquiry.dependencies.len(), 0);
        let listings = stream::iter(&inquiry.dependencies)
            .map(|(direct, _)| self.listing(direct, scope))
            .buffered(CONCURRENT_LISTINGS);
        let listings: Vec<_> = listings.inspect(|_| on_progress(0, 1)).collect().await;
        let (mut dependencies, mut changes) = (Vec::new(), Vec::new());
        for ((direct, asked), listing) in inquiry.dependencies.iter().zip(&listings) {
            let installable = listing.as_ref().ok().map(|listing| installable(listing, direct, scope));
            let mut dependency = describe(direct, listing, installable.as_ref());
            if let (Some(asked), Ok(listing)) = (asked, listing) {
                dependency.asked = Some(listing.find(asked)?.0.version.clone());
            }
            changes.extend(dependency.targets().into_iter().map(|version| direct.change_to(version)));
            if let Some(listing) = installable.as_ref().filter(|_| inquiry.is_detailed) {
                dependency.newest_unbroken =
                    self.newest_unbroken(direct, &dependency, listing, scope, on_progress).await;
            }
            dependencies.push(dependency);
        }
        Ok(Outdated::new(dependencies, self.review_all(changes, inquiry.known.clone(), scope, on_progress).await))
    }

    async fn listing(&self, direct: &Direct, scope: &Scope) -> Result<Arc<Package>> {
        let id = direct
            .locked
            .registry_id()
            .ok_or_else(|| Error::not_found("it is not pinned to a release of a registry"))?;
        self.check_not_private(&direct.as_it_is(), scope)?;
        self.resolver.listing(&id).await
    }

    async fn review_all(
        &self,
        changes: Vec<Change>,
        known: BTreeSet<PackageId>,
        scope: &Scope,
        on_progress: &(dyn Fn(usize, usize) + Sync),
    ) -> LockReport {
        on_progress(changes.len(), 0);
        let gaps = changes.first().map(|_| {
            "The dependencies that these upgrades would add or change. `shipdiff lock` reviews those.".to_owned()
        });
        let update = Update { changes, known, gaps: Vec::from_iter(gaps), ..Update::default() };
        self.review(update, scope, &Policy::default(), &|| on_progress(0, 1)).await.report
    }

    /// It halves the range, and so takes it that what one release breaks stays broken. What it gives has been checked.
    async fn newest_unbroken(
        &self,
        direct: &Direct,
        dependency: &Dependency,
        listing: &Package,
        scope: &Scope,
        on_progress: &(dyn Fn(usize, usize) + Sync),
    ) -> Option<String> {
        let parse = |version: &str| Version::parse(dependency.ecosystem, version);
        let (locked, last) = (parse(&dependency.locked), parse(dependency.targets().last()?));
        let usable =
            listing.releases.iter().filter(|release| !release.artifacts.is_empty() && release.yanked().is_none());
        let is_between = |version: &&String| {
            locked < parse(version)
                && (parse(version) == last || (parse(version) < last && !parse(version).is_prerelease()))
        };
        let candidates: Vec<_> = usable.map(|release| &release.version).filter(is_between).collect();
        let (mut open, mut best) = (&candidates[..], &dependency.locked);
        let mut tried = open.len().checked_sub(1)?;
        while let Some(version) = open.get(tried) {
            let report = self.review_all(vec![direct.change_to(version)], BTreeSet::new(), scope, on_progress).await;
            let is_compared = report.packages.iter().any(|package| package.consequences.api.is_some());
            if is_compared && report.compatibility < Compatibility::MayBreak {
                (open, best) = (&open[tried + 1..], version);
            } else {
                open = &open[..tried];
            }
            tried = open.len() / 2;
        }
        Some(best.clone())
    }
}

/// The releases that the project's lowest Python can install.
fn installable(listing: &Package, direct: &Direct, scope: &Scope) -> Package {
    let named =
        scope.machines.pythons.iter().map(|python| Version::parse(Ecosystem::Pypi, &format!("{python}.99"))).min();
    let lowest = named.or(direct.lowest_python.as_ref().map(|python| Version::parse(Ecosystem::Pypi, python)));
    let fits = |file: &Artifact| {
        let range = file.requires_python.as_ref().and_then(|range| Range::parse(Ecosystem::Pypi, range));
        range.zip(lowest.as_ref()).is_none_or(|(range, python)| range.contains(python))
    };
    let releases = listing.releases.iter().filter(|release| release.artifacts.iter().any(fits)).cloned().collect();
    Package {
        id: listing.id.clone(),
        releases,
        removed: Default::default(),
        tags: listing.tags.clone(),
        edition: listing.edition.clone(),
    }
}

fn describe(direct: &Direct, listing: &Result<Arc<Package>>, installable: Option<&Package>) -> Dependency {
    let (PackageId { ecosystem, name, .. }, locked) = (&direct.locked.package, &direct.locked.version);
    let find = |listing: &Package, wanted: Wanted| {
        let found = listing.find(&wanted).ok().map(|(release, _)| &release.version);
        let newer = found.filter(|version| Version::parse(*ecosystem, version) > Version::parse(*ecosystem, locked));
        newer.unwrap_or(locked).clone()
    };
    Dependency {
        ecosystem: *ecosystem,
        name: name.clone(),
        lockfile: direct.lockfile.clone(),
        range: direct.range.clone(),
        locked: locked.clone(),
        locked_published: listing.as_ref().ok().and_then(|listing| listing.release(locked)?.published.clone()),
        wanted: installable
            .map(|listing| find(listing, Wanted::Version(direct.range.as_ref().unwrap_or(locked).clone()))),
        latest: listing.as_ref().ok().map(|listing| find(listing, Wanted::latest())),
        asked: None,
        upgrades: Vec::new(),
        newest_unbroken: None,
        error: listing.as_ref().err().map(ToString::to_string),
    }
}
