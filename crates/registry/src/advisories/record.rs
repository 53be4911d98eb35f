//! A record in OSV's schema, and which versions it affects.

use std::cmp::Ordering;

use serde::Deserialize;
use serde_json::Value;
use shipdiff_model::{Ecosystem, Version};

use super::{Advisory, Query, Rating};
use crate::PackageId;

const MAX_SUMMARY_CHARS: usize = 200;
const MAX_ALIASES: usize = 20;
/// The prefix of the records in OpenSSF's database of malicious packages.
const MALWARE_PREFIX: &str = "MAL-";
const EMBEDDED_MALICIOUS_CODE: &str = "CWE-506";
/// As `introduced`, it is below every version.
const LOWEST: &str = "0";

/// The schema lets a list be null.
type List<T> = Option<Vec<T>>;

#[derive(Deserialize)]
pub(super) struct Record {
    pub id: String,
    pub withdrawn: Option<String>,
    aliases: List<String>,
    summary: Option<String>,
    details: Option<String>,
    severity: List<Score>,
    affected: List<Affected>,
    #[serde(default)]
    database_specific: Value,
}

#[derive(Deserialize)]
struct Score {
    score: String,
}

#[derive(Deserialize)]
struct Affected {
    package: Option<Package>,
    severity: List<Score>,
    ranges: List<Range>,
    versions: List<String>,
}

#[derive(Deserialize)]
struct Package {
    ecosystem: String,
    name: String,
}

#[derive(Deserialize)]
struct Range {
    #[serde(rename = "type")]
    kind: String,
    events: Vec<Event>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Event {
    Introduced(String),
    Fixed(String),
    LastAffected(String),
    Limit(String),
}

pub(super) fn ecosystem_name(ecosystem: Ecosystem) -> &'static str {
    match ecosystem {
        Ecosystem::Npm => "npm",
        Ecosystem::Pypi => "PyPI",
    }
}

/// A build such as `1.0+cpu` has the flaws of its release.
pub(super) fn without_build(version: &str) -> &str {
    version.split('+').next().unwrap_or(version)
}

impl Record {
    pub fn packages(&self) -> impl Iterator<Item = PackageId> {
        self.affected.iter().flatten().filter_map(Affected::id)
    }

    pub fn affects(&self, package: &PackageId, version: &str) -> bool {
        let version = without_build(version);
        self.about(package).any(|affected| {
            affected.versions.iter().flatten().any(|listed| package.is_same_version(listed, version))
                || affected.ranges().any(|range| range.includes(package.ecosystem, version))
        })
    }

    pub fn advisory(&self, Query { package, to, .. }: &Query) -> Advisory {
        let aliases: Vec<_> = self.aliases.iter().flatten().take(MAX_ALIASES).cloned().collect();
        let weaknesses = self.database_specific["cwe_ids"].as_array();
        let text = self.summary.as_deref().filter(|text| !text.is_empty()).or(self.details.as_deref());
        let first_line = text.unwrap_or_default().trim().lines().next().unwrap_or_default();
        Advisory {
            id: self.id.clone(),
            summary: first_line.chars().take(MAX_SUMMARY_CHARS).collect(),
            severity: self.rating(package),
            malware: aliases.iter().chain([&self.id]).any(|id| id.starts_with(MALWARE_PREFIX))
                || weaknesses.into_iter().flatten().any(|weakness| weakness == EMBEDDED_MALICIOUS_CODE),
            aliases,
            fixed: self.fix_after(package, to),
            introduced: true,
        }
    }

    fn about(&self, package: &PackageId) -> impl Iterator<Item = &Affected> {
        let is_about = |id: PackageId| id.ecosystem == package.ecosystem && id.name == package.name;
        self.affected.iter().flatten().filter(move |affected| affected.id().is_some_and(is_about))
    }

    /// The database's own word, or else the worst of the CVSS vectors.
    fn rating(&self, package: &PackageId) -> Option<Rating> {
        let stated = self.database_specific["severity"].as_str().and_then(rating_named);
        let scores = self.about(package).map(|affected| &affected.severity).chain([&self.severity]).flatten().flatten();
        let rated = |score: &Score| rating_named(score.score.parse::<cvss::Cvss>().ok()?.severity().as_str());
        stated.or_else(|| scores.filter_map(rated).max())
    }

    fn fix_after(&self, package: &PackageId, version: &str) -> Option<String> {
        let events = self.about(package).flat_map(Affected::ranges).flat_map(|range| &range.events);
        let fixes = events.filter(|event| matches!(event, Event::Fixed(_))).map(Event::version);
        let later = fixes.filter(|fix| order(package.ecosystem, fix, version).is_gt());
        later.min_by(|a, b| order(package.ecosystem, a, b)).map(str::to_owned)
    }
}

fn rating_named(word: &str) -> Option<Rating> {
    match word.to_ascii_lowercase().as_str() {
        "none" | "low" => Some(Rating::Low),
        "medium" | "moderate" => Some(Rating::Moderate),
        "high" => Some(Rating::High),
        "critical" => Some(Rating::Critical),
        _ => None,
    }
}

impl Affected {
    fn id(&self) -> Option<PackageId> {
        let Package { ecosystem, name } = self.package.as_ref()?;
        PackageId::new(Ecosystem::ALL.into_iter().find(|known| ecosystem_name(*known) == ecosystem)?, name).ok()
    }

    /// A range of commits says nothing of versions. The schema has such a record list them.
    fn ranges(&self) -> impl Iterator<Item = &Range> {
        self.ranges.iter().flatten().filter(|range| matches!(range.kind.as_str(), "SEMVER" | "ECOSYSTEM"))
    }
}

impl Event {
    fn version(&self) -> &str {
        let (Self::Introduced(version) | Self::Fixed(version) | Self::LastAffected(version) | Self::Limit(version)) =
            self;
        version
    }
}

impl Range {
    /// Events may come in any order. Of those at or below the version, the highest decides.
    fn includes(&self, ecosystem: Ecosystem, version: &str) -> bool {
        let against = |event: &Event| order(ecosystem, version, event.version());
        let (limits, mut events): (Vec<_>, Vec<_>) =
            self.events.iter().partition(|event| matches!(event, Event::Limit(_)));
        if !limits.is_empty() && !limits.iter().any(|limit| limit.version().contains('*') || against(limit).is_lt()) {
            return false;
        }
        let is_last = |event: &Event| matches!(event, Event::LastAffected(_));
        events.retain(|event| if is_last(event) { against(event).is_gt() } else { against(event).is_ge() });
        let latest = events
            .into_iter()
            .max_by(|a, b| order(ecosystem, a.version(), b.version()).then(is_last(a).cmp(&is_last(b))));
        matches!(latest, Some(Event::Introduced(_)))
    }
}

fn order(ecosystem: Ecosystem, a: &str, b: &str) -> Ordering {
    if a == LOWEST || b == LOWEST {
        return (a != LOWEST).cmp(&(b != LOWEST));
    }
    // Some records of npm packages have bounds such as `2.1`, which are no versions there.
    let padded = |version: &str| {
        let is_short = ecosystem == Ecosystem::Npm && version.chars().all(|c| c.is_ascii_digit() || c == '.');
        let missing = if is_short { 2_usize.saturating_sub(version.matches('.').count()) } else { 0 };
        version.to_owned() + &".0".repeat(missing)
    };
    Version::parse(ecosystem, &padded(a)).cmp(&Version::parse(ecosystem, &padded(b)))
}
