//! Reviews every package that differs between two lockfiles.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use shipdiff_registry::{
    Artifact, Checksum, Digest, Registries, Release, Wanted, choose_artifacts,
    lockfile::{self, LockChange, Locked, Source},
};
use shipdiff_review::findings::{Finding, Outcome, Rule};
use url::Url;

use super::{
    Choice, Sides, Target, archives::Archives, budget::Budget, comparisons::Comparisons, flights::Flights,
    resolve::Resolver,
};
use crate::{
    address::{Address, absolute},
    domain::{LockReport, LockedPackage},
    error::{Error, Result},
    settings::Settings,
};

/// How many packages are in hand at once. Only a few of those are being compared; the others are downloading.
const CONCURRENT_PACKAGES: usize = 6;
/// The most changed packages in one request to the API.
const MAX_CHANGES: usize = 5000;

/// Two uploaded lockfiles, parsed.
struct Upload {
    /// The same for the same two texts.
    id: Digest,
    changes: Vec<LockChange>,
}

impl Upload {
    fn parse(old: &str, new: &str) -> Result<Self> {
        let parse = |side: &str, text: &str| {
            lockfile::parse(text.as_bytes())
                .map_err(|cause| Error::bad_request(format!("the {side} lockfile cannot be read: {cause}")))
        };
        Ok(Self {
            id: Digest::of(format!("{} {old}{new}", old.len()).as_bytes()),
            changes: lockfile::changes(&parse("old", old)?, &parse("new", new)?),
        })
    }
}

pub struct LockReviews {
    registries: Arc<Registries>,
    resolver: Arc<Resolver>,
    archives: Arc<Archives>,
    comparisons: Arc<Comparisons>,
    budget: Arc<Budget>,
    public_url: Option<Url>,
    max_release_files: usize,
    flights: Flights<Digest, LockReport>,
}

impl LockReviews {
    pub(super) fn new(
        registries: &Arc<Registries>,
        resolver: &Arc<Resolver>,
        archives: &Arc<Archives>,
        comparisons: &Arc<Comparisons>,
        budget: &Arc<Budget>,
        settings: &Settings,
    ) -> Self {
        Self {
            registries: registries.clone(),
            resolver: resolver.clone(),
            archives: archives.clone(),
            comparisons: comparisons.clone(),
            budget: budget.clone(),
            public_url: settings.public_url.clone(),
            max_release_files: settings.max_release_files,
            flights: Flights::default(),
        }
    }

    /// For the API, where the work must go on after the client has been told to come back.
    pub async fn review_texts(self: &Arc<Self>, old: String, new: String) -> Result<LockReport> {
        let size = old.len() + new.len();
        let Upload { id, changes } = self.budget.parse_upload(size, move || Upload::parse(&old, &new)).await??;
        if changes.len() > MAX_CHANGES {
            let message = format!("{} packages differ, which is over the limit of {MAX_CHANGES}", changes.len());
            return Err(Error::bad_request(message).with_hint("use `shipdiff lock`"));
        }
        let this = self.clone();
        let review = async move {
            let _place = this.budget.enqueue()?;
            Ok(this.review(changes, &|| {}).await)
        };
        self.flights.join(id, review).await
    }

    /// `on_done` is called as each package is finished. One that fails is reported, and the rest go on.
    pub async fn review(&self, changes: Vec<LockChange>, on_done: &(dyn Fn() + Sync)) -> LockReport {
        let reviews =
            stream::iter(changes).map(|change| self.review_change(change)).buffer_unordered(CONCURRENT_PACKAGES);
        LockReport::new(reviews.inspect(|_| on_done()).collect().await)
    }

    async fn review_change(&self, LockChange { package, status, from, to, mismatch }: LockChange) -> LockedPackage {
        let package_page = Address::package(package.ecosystem, &package.name);
        let mut report = LockedPackage {
            ecosystem: package.ecosystem,
            name: package.name,
            from: from.as_ref().map(version_label),
            to: to.as_ref().map(version_label),
            status,
            outcome: Outcome::NoFindings,
            findings: mismatch.into_iter().map(lock_mismatch).collect(),
            error: None,
            url: None,
            artifacts: Vec::new(),
        };
        let from = from.filter(|locked| matches!(locked.source, Source::Registry(_)));
        let page = match &to {
            Some(Locked { source: source @ Source::Elsewhere(text), .. }) => {
                if text.contains([':', '/']) {
                    let message = format!("it comes from outside the registry: {source}");
                    report.findings.push(Finding::new(Rule::UrlDependency, message));
                }
                report.error = Some(format!("`{source}` is not one release of a registry, so it was not reviewed"));
                None
            }
            Some(to) => {
                if let Err(error) = self.review_release(from.as_ref(), to, &mut report).await {
                    report.error = Some(error.to_string());
                }
                Some(package_page.below(from.as_ref().map_or("none", |from| &from.version)).below(&to.version))
            }
            None => from.map(|from| package_page.below("-").below(&from.version)),
        };
        report.url = page.map(|page| absolute(self.public_url.as_ref(), page));
        report
    }

    /// Reviews every file that the lock allows, since an installer may pick any of them.
    async fn review_release(&self, from: Option<&Locked>, to: &Locked, report: &mut LockedPackage) -> Result<()> {
        let release = self.locked_release(to).await?;
        let allowed = self.allowed_files(to, &release, &mut report.findings)?;
        let old_release = match from {
            Some(from) => Some(self.locked_release(from).await?),
            None => None,
        };
        let mut matches_lock = to.checksums.is_empty();
        let mut first_error = None;
        for artifact in allowed.iter().take(self.max_release_files) {
            let new = Choice::new(&to.package, &release, artifact);
            let old = old_release.as_ref().and_then(|old| new.counterpart_in(old));
            let review = async {
                let sides = self.archives.fetch_both(Sides { from: old, to: new }, &None).await?;
                matches_lock |= self.archives.verify(&sides.to, &to.checksums).await?;
                self.comparisons.findings(&sides).await
            };
            match review.await {
                Ok(findings) => {
                    report.findings.extend(findings);
                    report.artifacts.push(artifact.file_name.clone());
                }
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        if !matches_lock && !report.artifacts.is_empty() {
            report
                .findings
                .push(lock_mismatch("the registry's archive does not match the hash in the lockfile".into()));
        }
        if let Some(error) = first_error {
            return Err(error);
        }
        if allowed.len() > self.max_release_files {
            let message = format!("the lock allows {} files, and not all were reviewed", allowed.len());
            return Err(Error::bad_request(message).with_hint("raise --max-release-files"));
        }
        Ok(())
    }

    async fn locked_release(&self, Locked { package, version, .. }: &Locked) -> Result<Release> {
        let target = Target::new(package.clone(), Wanted::Version(version.clone()));
        let release = self.resolver.resolve_one(&target).await?.release;
        if !package.is_same_version(&release.version, version) {
            return Err(Error::not_found(format!("{} has no version {version}", package.name)));
        }
        Ok(release)
    }

    /// The files that the lock lets an installer pick. Where the lock and the registry disagree, it adds a finding.
    fn allowed_files<'a>(
        &self,
        locked: &Locked,
        release: &'a Release,
        findings: &mut Vec<Finding>,
    ) -> Result<Vec<&'a Artifact>> {
        let hashes = &locked.checksums;
        let is_allowed = |file: &&Artifact| hashes.is_empty() || hashes.iter().any(|hash| may_have_hash(file, hash));
        let allowed: Vec<_> = release.artifacts.iter().filter(is_allowed).collect();
        if allowed.is_empty() {
            // The mismatch is raised once the archive has been read.
            return Ok(vec![choose_artifacts(&locked.package, &[], &release.candidates(&locked.package, None)?).1]);
        }
        if let Some(hash) = hashes.iter().find(|hash| !allowed.iter().any(|file| may_have_hash(file, hash))) {
            let message = format!("the lockfile allows the hash {hash}, which no file at the registry has");
            findings.push(lock_mismatch(message));
        }
        // Without a hash, only the address says that the lock means what was reviewed.
        if hashes.is_empty() && matches!(locked.source, Source::Registry(Some(_))) {
            let address = locked.source.to_string();
            let registry = self.registries.source(&locked.package)?;
            let mut reviewed = registry.split(' ').chain(allowed.iter().map(|file| file.url.as_str()));
            if !reviewed.any(|url| url.trim_end_matches('/') == address.trim_end_matches('/')) {
                let message = format!("it has no hash and comes from {address}, not from where it was reviewed");
                findings.push(lock_mismatch(message));
            }
        }
        Ok(allowed)
    }
}

/// A file for which the registry gives no hash of that algorithm cannot be ruled out.
fn may_have_hash(file: &Artifact, hash: &Checksum) -> bool {
    file.checksums.contains(hash) || !file.checksums.iter().any(|known| known.is_same_algorithm(hash))
}

fn version_label(locked: &Locked) -> String {
    if locked.version.is_empty() { locked.source.to_string() } else { locked.version.clone() }
}

fn lock_mismatch(message: String) -> Finding {
    Finding::new(Rule::LockMismatch, message)
}
