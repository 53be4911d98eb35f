//! Reviews every package that differs between two lockfiles.

use std::{cmp::Reverse, sync::Arc};

use futures_util::{StreamExt, stream};
use serde::Serialize;
use shipdiff_archive::Ecosystem;
use shipdiff_registry::{
    Artifact, Checksum, Digest, Release, Wanted, choose_artifacts,
    lockfile::{self, LockChange, LockStatus, Locked, Source},
};
use shipdiff_review::findings::{Finding, Outcome, Rule, Severity};
use utoipa::ToSchema;

use super::{Choice, Service, Target, off_thread};
use crate::{
    address::{Address, absolute},
    error::{Error, Result},
    policy::Policy,
};

/// How many packages are in hand at once. Only a few of those are being compared; the others are downloading.
const CONCURRENT_PACKAGES: usize = 6;
/// The most changed packages in one request to the API.
const MOST_CHANGES: usize = 5000;
const MEMORY_PER_BYTE: u64 = 8;

#[derive(Clone, Serialize, ToSchema)]
pub struct LockReport {
    pub outcome: Outcome,
    /// The riskiest first.
    pub packages: Vec<LockedPackage>,
}

#[derive(Clone, Serialize, ToSchema)]
pub struct LockedPackage {
    pub ecosystem: Ecosystem,
    pub name: String,
    pub from: Option<String>,
    pub to: Option<String>,
    pub status: LockStatus,
    pub outcome: Outcome,
    pub findings: Vec<Finding>,
    /// Why it, or one of its files, was not reviewed.
    pub error: Option<String>,
    /// The page of its diff.
    pub url: Option<String>,
    /// The archives that were reviewed.
    pub artifacts: Vec<String>,
}

impl LockReport {
    fn new(packages: Vec<LockedPackage>) -> Self {
        let mut report = Self { outcome: Outcome::NoFindings, packages };
        report.apply(&Policy::default());
        report
    }

    /// Accepts what the policy accepts, and works out the outcomes and the order from what is left.
    pub fn apply(&mut self, policy: &Policy) {
        for package in &mut self.packages {
            policy.apply(
                package.ecosystem,
                &package.name,
                package.to.as_deref().unwrap_or_default(),
                &mut package.findings,
            );
            package.findings = Finding::merged(std::mem::take(&mut package.findings));
            package.outcome =
                if package.error.is_some() { Outcome::Incomplete } else { Outcome::of(&package.findings) };
        }
        self.packages.sort_by_cached_key(|it| {
            let count =
                |severity| it.findings.iter().filter(|it| it.severity == severity && it.accepted.is_none()).count();
            (
                Reverse((count(Severity::High), it.outcome, count(Severity::Medium), it.to.is_some())),
                it.name.clone(),
                it.to.clone(),
                it.from.clone(),
            )
        });
        self.outcome = self.packages.iter().map(|it| it.outcome).max().unwrap_or(Outcome::NoFindings);
    }
}

impl LockedPackage {
    fn mismatch(&mut self, message: String) {
        self.findings.push(Finding::new(Rule::LockMismatch, message));
    }
}

impl Service {
    /// Runs `parse` on a lockfile of `size` bytes, once there is memory for its tree.
    pub async fn parse_upload<T: Send + 'static>(
        &self,
        size: usize,
        parse: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let reservation = self.budget.comparisons.reserve(MEMORY_PER_BYTE * size as u64).await;
        off_thread(move || (parse(), reservation).0).await
    }

    /// For the API, where the work must go on after the client has been told to come back.
    pub async fn review_lock_texts(self: &Arc<Self>, old: String, new: String) -> Result<LockReport> {
        let parse = |side: &str, text: &str| {
            lockfile::parse(text.as_bytes())
                .map_err(|cause| Error::bad_request(format!("the {side} lockfile cannot be read: {cause}")))
        };
        let size = old.len() + new.len();
        let read = move || {
            Ok::<_, Error>((
                Digest::of(format!("{} {old}{new}", old.len()).as_bytes()),
                lockfile::changes(&parse("old", &old)?, &parse("new", &new)?),
            ))
        };
        let ((key, changes), this) = (self.parse_upload(size, read).await??, self.clone());
        if changes.len() > MOST_CHANGES {
            return Err(Error::bad_request(format!(
                "{} packages differ, which is over the limit of {MOST_CHANGES}",
                changes.len()
            ))
            .with_hint("use `shipdiff lock`"));
        }
        let review = async move {
            let _place = this.budget.enqueue()?;
            Ok(this.review_lock(changes, &|| {}).await)
        };
        self.lock_flights.join(key, review).await
    }

    /// `done` is called as each package is finished. One that fails is reported, and the rest go on.
    pub async fn review_lock(self: &Arc<Self>, changes: Vec<LockChange>, done: &(dyn Fn() + Sync)) -> LockReport {
        let reviews =
            stream::iter(changes).map(|change| self.review_change(change)).buffer_unordered(CONCURRENT_PACKAGES);
        LockReport::new(reviews.inspect(|_| done()).collect().await)
    }

    async fn review_change(
        self: &Arc<Self>,
        LockChange { package, status, from, to, mismatch }: LockChange,
    ) -> LockedPackage {
        let version = |side: &Option<Locked>| {
            side.as_ref().map(|it| if it.version.is_empty() { it.source.to_string() } else { it.version.clone() })
        };
        let page = Address::package(package.ecosystem, &package.name);
        let mut report = LockedPackage {
            ecosystem: package.ecosystem,
            name: package.name,
            from: version(&from),
            to: version(&to),
            status,
            outcome: Outcome::NoFindings,
            findings: Vec::new(),
            error: None,
            url: None,
            artifacts: Vec::new(),
        };
        mismatch.into_iter().for_each(|it| report.mismatch(it));
        let from = from.filter(|it| matches!(it.source, Source::Registry(_)));
        let page = match (&from, &to) {
            (_, Some(Locked { source: source @ Source::Elsewhere(text), .. })) => {
                if text.contains([':', '/']) {
                    report.findings.push(Finding::new(
                        Rule::UrlDependency,
                        format!("it comes from outside the registry: {source}"),
                    ));
                }
                report.error = Some(format!("`{source}` is not one release of a registry, so it was not reviewed"));
                None
            }
            (_, Some(to)) => {
                report.error = self.review_release(from.as_ref(), to, &mut report).await.err().map(|it| it.to_string());
                Some(page.below(from.as_ref().map_or("none", |it| &it.version)).below(&to.version))
            }
            (from, None) => from.as_ref().map(|it| page.below("-").below(&it.version)),
        };
        report.url = page.map(|it| absolute(self.settings.public_url.as_ref(), it));
        report
    }

    async fn locked_release(self: &Arc<Self>, locked: &Locked) -> Result<Release> {
        let release = self
            .resolve_one(&Target::new(locked.package.clone(), Wanted::Version(locked.version.clone())))
            .await?
            .release;
        match locked.package.is_same_version(&release.version, &locked.version) {
            true => Ok(release),
            false => Err(Error::not_found(format!("{} has no version {}", locked.package.name, locked.version))),
        }
    }

    /// Reviews every file that the lock allows, since an installer may pick any of them.
    async fn review_release(
        self: &Arc<Self>,
        from: Option<&Locked>,
        to: &Locked,
        report: &mut LockedPackage,
    ) -> Result<()> {
        let release = self.locked_release(to).await?;
        let allowed = self.allowed_files(to, &release, report)?;
        let old_release = match from {
            Some(from) => Some(self.locked_release(from).await?),
            None => None,
        };
        let (mut matches_lock, mut failure) = (to.checksums.is_empty(), None);
        for artifact in allowed.iter().take(self.settings.max_release_files) {
            let review = async {
                let (old, new) = self
                    .hold_pair(Choice::with_counterpart(&to.package, (old_release.as_ref(), &release), artifact), &None)
                    .await?;
                matches_lock |= self.verify(&new, &to.checksums).await?;
                self.findings(old.as_ref(), &new).await
            };
            match review.await {
                Ok(findings) => {
                    report.findings.extend(findings);
                    report.artifacts.push(artifact.file_name.clone());
                }
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        if !matches_lock && !report.artifacts.is_empty() {
            report.mismatch("the registry's archive does not match the hash in the lockfile".into());
        }
        let too_many = || {
            Error::bad_request(format!("the lock allows {} files, and not all were reviewed", allowed.len()))
                .with_hint("raise --max-release-files")
        };
        failure.or_else(|| (allowed.len() > self.settings.max_release_files).then(too_many)).map_or(Ok(()), Err)
    }

    fn allowed_files<'a>(
        &self,
        locked: &Locked,
        release: &'a Release,
        report: &mut LockedPackage,
    ) -> Result<Vec<&'a Artifact>> {
        let may_be = |artifact: &Artifact, hash: &Checksum| {
            artifact.checksums.contains(hash) || !artifact.checksums.iter().any(|it| it.is_same_algorithm(hash))
        };
        let allowed: Vec<_> = release
            .artifacts
            .iter()
            .filter(|it| locked.checksums.is_empty() || locked.checksums.iter().any(|hash| may_be(it, hash)))
            .collect();
        if allowed.is_empty() {
            // The mismatch is raised once the archive has been read.
            return Ok(vec![choose_artifacts(&locked.package, &[], &release.candidates(&locked.package, None)?).1]);
        }
        if let Some(hash) = locked.checksums.iter().find(|hash| !allowed.iter().any(|it| may_be(it, hash))) {
            report.mismatch(format!("the lockfile allows the hash {hash}, which no file at the registry has"));
        }
        // Without a hash, only the address says that the lock means what was reviewed.
        if let Source::Registry(Some(_)) = &locked.source
            && locked.checksums.is_empty()
        {
            let (address, registry) = (locked.source.to_string(), self.registries.source(&locked.package)?);
            if !registry
                .split(' ')
                .chain(allowed.iter().map(|it| it.url.as_str()))
                .any(|it| it.trim_end_matches('/') == address.trim_end_matches('/'))
            {
                report.mismatch(format!("it has no hash and comes from {address}, not from where it was reviewed"));
            }
        }
        Ok(allowed)
    }
}
