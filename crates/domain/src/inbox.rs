//! Events as things to be dealt with.

use serde::{Deserialize, Serialize};
use shipdiff_archive::Ecosystem;
use shipdiff_assess::findings::{Finding, Severity};
use shipdiff_base::{
    clock,
    error::{Error, Result},
};
use shipdiff_registry::PackageId;
use utoipa::{IntoParams, ToSchema};

use crate::event::Event;

/// What a finding starts with that a later release repeats. The flagged version follows.
pub const STILL_THERE: &str = "still there, as in ";
const MAX_NOTE_CHARS: usize = 2000;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum EventState {
    Open,
    #[default]
    Resolved,
}

/// Which events are meant. What is left out lets all through.
#[derive(Clone, Default, Deserialize, IntoParams, ToSchema)]
#[into_params(parameter_in = Query)]
pub struct EventFilter {
    #[serde(default, deserialize_with = "word")]
    #[param(inline)]
    pub min_severity: Option<Severity>,
    #[serde(default, deserialize_with = "word")]
    #[param(inline)]
    pub state: Option<EventState>,
    #[serde(default, deserialize_with = "word")]
    #[param(inline)]
    pub ecosystem: Option<Ecosystem>,
    /// A package's name, or a pattern with `*`.
    #[serde(default, deserialize_with = "word")]
    pub name: Option<String>,
    /// Text that the package's name holds, in any letter case.
    #[serde(default, deserialize_with = "word")]
    pub search: Option<String>,
    /// An RFC 3339 time, a date in UTC, or an age such as `7d`.
    #[serde(default, deserialize_with = "word")]
    pub since: Option<String>,
}

/// A query string has no null, and so cannot say "some".
fn word<'de, D: serde::Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

impl EventFilter {
    pub fn of_package(package: &PackageId) -> Self {
        Self { ecosystem: Some(package.ecosystem), name: Some(package.name.clone()), ..Self::default() }
    }

    pub fn since_time(&self) -> Result<Option<i64>> {
        let Some(text) = self.since.as_deref().map(str::trim) else { return Ok(None) };
        let age = || i64::try_from(humantime::parse_duration(text).ok()?.as_millis()).ok();
        // In a query string, the `+` of a zone arrives as a blank.
        let time = clock::parse(text).or_else(|| clock::parse(&text.replace(' ', "+")));
        let time = time.or_else(|| clock::parse(&format!("{text}T00:00:00Z"))).or_else(|| Some(clock::now() - age()?));
        let refusal = || {
            format!(
                "`since` is a time, a date or an age, such as 2027-01-31T12:00:00Z, 2027-01-31 or 7d, and not `{text}`"
            )
        };
        time.map(Some).ok_or_else(|| Error::bad_request(refusal()))
    }
}

#[derive(Default, Serialize, ToSchema)]
pub struct StateChanges {
    /// The ids of the events that it changed.
    pub changed: Vec<i64>,
    /// Those that were like that already, or that need nothing.
    pub unchanged: Vec<i64>,
    /// Those that do not exist.
    pub missing: Vec<i64>,
}

/// `None` for an empty one.
pub fn checked_note(note: Option<&str>) -> Result<Option<String>> {
    let note = note.map(str::trim).filter(|note| !note.is_empty());
    if note.is_some_and(|note| note.chars().count() > MAX_NOTE_CHARS) {
        return Err(Error::bad_request(format!("a note has at most {MAX_NOTE_CHARS} characters")));
    }
    Ok(note.map(str::to_owned))
}

/// A finding of an earlier release.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Flagged {
    /// The id of the open event that has it. Null if that release had not been reviewed.
    pub event: Option<i64>,
    /// The release in which it was flagged.
    pub version: String,
    /// The release before that, which lacked it.
    pub previous: Option<String>,
    pub finding: Finding,
}

impl Flagged {
    /// All that an event holds against its release.
    pub fn all_in(event: &Event) -> Vec<Self> {
        let restated: Vec<_> = event.still_flagged.iter().map(Self::restated).collect();
        let own = event.findings.iter().filter(|finding| finding.is_open() && !restated.contains(finding));
        let own = own.map(|finding| Self {
            event: None,
            version: event.version.clone(),
            previous: event.previous.clone(),
            finding: finding.clone(),
        });
        own.chain(event.still_flagged.iter().cloned())
            .map(|flagged| Self { event: Some(event.id), ..flagged })
            .collect()
    }

    /// The finding as a later release has it.
    pub fn restated(&self) -> Finding {
        let message = format!("{STILL_THERE}{}: {}", self.version, self.finding.message);
        Finding { message, ..self.finding.clone() }
    }
}
