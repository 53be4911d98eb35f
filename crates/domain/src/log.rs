//! A package's history, as `shipdiff log` and its route give it. These names are public.

use serde::Serialize;
use shipdiff_archive::Ecosystem;
use shipdiff_assess::findings::{Finding, Outcome};
use shipdiff_comparison::{
    probe::{Touch, TouchedFile},
    side::Side,
    step::Step,
    summary::Totals,
};
use shipdiff_registry::Release;
use shipdiff_surface::{bump::Bump, report::ApiOverview};
use utoipa::ToSchema;

use crate::address::Address;

#[derive(Serialize, ToSchema)]
pub struct Log {
    pub ecosystem: Ecosystem,
    pub name: String,
    /// The newest first. One that could not be read is listed whatever was asked for.
    pub releases: Vec<LogEntry>,
    /// The paths and the name that were asked for, and that none of the releases looked at has.
    pub absent: Vec<String>,
    /// How many releases were looked at, listed or not.
    pub examined: usize,
    /// How many older ones the range still holds.
    pub remaining: usize,
    /// What gives those: an address from the API, and the first argument of `log` from the command line.
    pub next: Option<String>,
}

#[derive(Default, Serialize, ToSchema)]
pub struct LogEntry {
    pub version: String,
    pub published: Option<String>,
    pub status: EntryStatus,
    /// Why it is unreadable.
    pub error: Option<String>,
    pub yanked: bool,
    pub yanked_reason: Option<String>,
    pub deprecated: Option<String>,
    /// The release that it is compared with: the nearest earlier one that can be read. Null for the first.
    pub previous: Option<String>,
    /// The page of that comparison.
    pub url: Option<String>,
    pub outcome: Option<Outcome>,
    /// The five most severe above `info`.
    pub findings: Vec<Finding>,
    /// Of the whole release's change.
    pub totals: Option<Totals>,
    /// The bytes that it installs.
    pub size: Option<u64>,
    pub bump: Option<Bump>,
    pub api: Option<ApiOverview>,
    /// What became of the code that runs on install or at start-up, if it changed.
    pub hook: Option<String>,
    /// Set if it changed.
    pub publisher: Option<Shift>,
    /// Set if its status or its repository changed.
    pub provenance: Option<Shift>,
    /// Those that touch what was asked for.
    pub files: Vec<TouchedFile>,
    /// What became of the name that was asked for.
    pub name_changes: Vec<String>,
    /// Of `files`, if it was asked for.
    pub patch: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum EntryStatus {
    Compared,
    #[default]
    Removed,
    Unreadable,
}

#[derive(Serialize, ToSchema)]
pub struct Shift {
    pub from: String,
    pub to: String,
}

/// The release that added or removed a line.
#[derive(Serialize, ToSchema)]
pub struct LineOrigin {
    pub version: String,
    pub previous: String,
    /// The releases between those two that cannot be read. It may have been any of them.
    pub passed_over: Vec<String>,
    /// Where the line is in `version` if it was added, and in `previous` if it was removed.
    pub path: String,
    pub line: usize,
    /// That line on the page of their comparison.
    pub url: String,
}

impl LogEntry {
    /// With what the registry says, as of a release that has no files.
    pub fn listed(release: &Release) -> Self {
        Self {
            version: release.version.clone(),
            published: release.published.clone(),
            yanked: release.yanked().is_some(),
            yanked_reason: release.yanked().filter(|reason| !reason.is_empty()).map(str::to_owned),
            deprecated: release.deprecated.clone(),
            ..Self::default()
        }
    }

    pub fn compared(release: &Release, step: Step, touch: Touch) -> Self {
        let Step { from, to, outcome, totals, findings, api, hook } = step;
        let is_first = from.digest.is_none();
        let (publisher, provenance) = if is_first {
            (None, None)
        } else {
            let publishers = from.publisher.clone().zip(to.publisher.clone());
            (publishers.and_then(|(from, to)| Shift::between(from, to)), Shift::between(built(&from), built(&to)))
        };
        Self {
            status: EntryStatus::Compared,
            previous: (!is_first).then(|| from.version.clone()),
            url: Some(Address::comparison(&from, &to).to_string()),
            outcome: Some(outcome),
            findings,
            totals: Some(totals),
            size: Some(to.size),
            bump: api.as_ref().map(|api| api.bump),
            api,
            hook,
            publisher,
            provenance,
            files: touch.files,
            name_changes: touch.name_changes,
            patch: touch.patch,
            ..Self::listed(release)
        }
    }

    pub fn date(&self) -> &str {
        self.published.as_deref().and_then(|time| time.split('T').next()).unwrap_or_default()
    }

    /// `3 breaking changes in a minor release`, if there are any.
    pub fn breaking(&self) -> Option<String> {
        let api = self.api.as_ref().filter(|api| api.breaking > 0)?;
        Some(format!(
            "{} in a {} release",
            shipdiff_base::plural::count(api.breaking, "breaking change"),
            api.bump.given
        ))
    }

    /// Its changes of hook, publisher and provenance, in words.
    pub fn shifts(&self) -> Vec<String> {
        let shifts = [("publisher", &self.publisher), ("provenance", &self.provenance)].into_iter();
        let shifts = shifts
            .filter_map(|(what, shift)| shift.as_ref().map(|Shift { from, to }| format!("{what}: {from} → {to}")));
        self.hook.iter().cloned().chain(shifts).collect()
    }

    /// The findings that its hook does not say already.
    pub fn other_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| self.hook.as_ref() != Some(&finding.message))
    }
}

impl Shift {
    fn between(from: String, to: String) -> Option<Self> {
        (from != to).then_some(Self { from, to })
    }
}

fn built(side: &Side) -> String {
    let Some(provenance) = &side.provenance else { return "none".to_owned() };
    match &provenance.repository {
        Some(repository) => format!("{}, from {repository}", provenance.label()),
        None => provenance.label().to_owned(),
    }
}
