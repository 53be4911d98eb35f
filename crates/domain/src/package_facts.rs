//! What the registry and the lockfiles say of a changed package. These names are public.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use shipdiff_assess::findings::{Finding, Profile, Rule};
use shipdiff_base::{clock, plural::count};
use shipdiff_comparison::source_report::SourceReport;
use shipdiff_lockfile::Role;
use shipdiff_model::CheckedProvenance;
use shipdiff_registry::advisories::Advisory;
use utoipa::ToSchema;

const HOUR: u64 = 60 * 60;
const DAY: u64 = 24 * HOUR;
/// An older release's age is no news.
const MAX_LABELLED_AGE: u64 = 14 * DAY;
const MAX_LABELLED_PARENTS: usize = 2;
/// Most attacks through a new package are found within weeks.
const MIN_PACKAGE_AGE: u64 = 90 * DAY;
const MIN_RELEASES: usize = 3;
const YEAR: u64 = 365 * DAY;

/// They are those of the new version. Whatever is not known is null or empty.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct PackageFacts {
    /// When the new version was published.
    pub published: Option<String>,
    /// When the newest file that the lock allows was uploaded. A Python release can gain files later.
    pub last_upload: Option<String>,
    /// For a package that is new to the project, how many releases the registry lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub releases: Option<usize>,
    /// For such a package, when the first of those was published.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_published: Option<String>,
    /// For such a package, what it is and can do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<Profile>,
    /// Whether the registry dates some of those files and not others.
    #[serde(skip)]
    pub has_undated_file: bool,
    /// Whether every file that the lock allows is yanked.
    pub yanked: bool,
    /// The publisher's message, if the new version is deprecated.
    pub deprecated: Option<String>,
    /// Whether only development needs it.
    pub dev: Option<bool>,
    /// Whether the project itself depends on it.
    pub direct: Option<bool>,
    /// The packages that depend on it, twenty at most.
    pub via: Vec<String>,
    /// Null if they were not checked.
    pub advisories: Option<Vec<Advisory>>,
    /// Null unless it changes.
    pub license: Option<LicenseChange>,
    /// That of the reviewed file with the worst status. Null if the registry lists none.
    pub provenance: Option<CheckedProvenance>,
    /// Present only if it was checked against its repository. The counts are those of the archive that `url` leads to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceReport>,
}

/// As the manifests state it. A side that states none is null.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct LicenseChange {
    pub from: Option<String>,
    pub to: Option<String>,
}

impl LicenseChange {
    pub fn describe(&self) -> String {
        let [from, to] = [&self.from, &self.to].map(|side| side.as_deref().unwrap_or("none"));
        format!("licence {from:.40} → {to:.40}")
    }
}

impl PackageFacts {
    pub fn set_role(&mut self, role: Role) {
        (self.dev, self.direct, self.via) = (role.dev, role.direct, role.via.into_iter().collect());
    }

    /// Adds what another lockfile says of the same change.
    pub fn absorb(&mut self, other: &Self) {
        let mut role = self.role();
        role.absorb(other.role());
        self.set_role(role);
    }

    fn role(&self) -> Role {
        let mut role = Role::default();
        (role.dev, role.direct, role.via) = (self.dev, self.direct, self.via.iter().cloned().collect());
        role
    }

    /// That of the newest file, since that is the one that nobody has had time to look at.
    pub fn age(&self) -> Option<Duration> {
        let times = self.published.iter().chain(&self.last_upload).filter_map(|text| clock::parse(text));
        times.max().map(clock::since)
    }

    pub(super) fn is_dated(&self) -> bool {
        self.age().is_some() && !self.has_undated_file
    }

    pub(super) fn too_new(&self, min_age: Duration) -> Option<Finding> {
        let seconds = min_age.as_secs();
        let limit =
            if seconds.is_multiple_of(DAY) { span(seconds) } else { humantime::format_duration(min_age).to_string() };
        let newest = self.published.iter().chain(&self.last_upload).max_by_key(|time| clock::parse(time))?;
        let message = format!("it was published less than {limit} ago, which is the policy's min_age, on {newest:.10}");
        (self.age()? < min_age).then(|| Finding::new(Rule::TooNew, message))
    }

    /// Why a package that is new to the project has not earned trust yet, if it has not.
    pub fn lack_of_history(&self) -> Option<String> {
        let releases = self.releases?;
        match (self.package_age(), self.age().map(|age| age.as_secs())) {
            (Some(age @ ..MIN_PACKAGE_AGE), _) => Some(format!("was first published {} ago", span(age))),
            _ if releases < MIN_RELEASES => Some(format!("has only {}", count(releases, "release"))),
            (_, Some(age @ ..MAX_LABELLED_AGE)) => Some(format!("published this version {} ago", span(age))),
            _ => None,
        }
    }

    /// Whether the package has been there for a year, and this release for more than a few days.
    pub fn has_stood_long(&self) -> bool {
        self.package_age().is_some_and(|age| age >= YEAR)
            && self.age().is_some_and(|age| age.as_secs() >= MAX_LABELLED_AGE)
    }

    fn package_age(&self) -> Option<u64> {
        Some(clock::since(clock::parse(self.first_published.as_ref()?)?).as_secs())
    }

    /// A few words for each fact that a reader of the brief needs.
    pub fn labels(&self) -> Vec<String> {
        let mut labels = Vec::new();
        match self.age().map(|age| age.as_secs()) {
            Some(..HOUR) => labels.push("under an hour old".to_owned()),
            Some(seconds @ ..MAX_LABELLED_AGE) => labels.push(format!("{} old", span(seconds))),
            _ => {}
        }
        labels.extend(self.releases.map(|releases| {
            let since = self.first_published.as_ref().map(|time| format!(" since {time:.7}")).unwrap_or_default();
            count(releases, "release") + &since
        }));
        labels.extend(self.yanked.then(|| "yanked".to_owned()));
        labels.extend(self.deprecated.as_ref().map(|_| "deprecated".to_owned()));
        labels.extend((self.dev == Some(true)).then(|| "development".to_owned()));
        match &self.via[..] {
            _ if self.direct == Some(true) => labels.push("direct".to_owned()),
            [] => {}
            few if few.len() <= MAX_LABELLED_PARENTS => labels.push(format!("via {}", few.join(" and "))),
            [first, ..] => labels.push(format!("via {first} and others")),
        }
        labels.extend(self.provenance.as_ref().map(|provenance| provenance.label().to_owned()));
        labels.extend(self.license.as_ref().map(LicenseChange::describe));
        labels
    }
}

/// `3 days`.
pub fn age_of(published: &str) -> Option<String> {
    let seconds = clock::since(clock::parse(published)?).as_secs();
    Some(match seconds / DAY {
        ..60 => span(seconds),
        days @ ..730 => count((days / 30) as usize, "month"),
        _ => count((seconds / YEAR) as usize, "year"),
    })
}

fn span(seconds: u64) -> String {
    if seconds < DAY { count((seconds / HOUR) as usize, "hour") } else { count((seconds / DAY) as usize, "day") }
}
