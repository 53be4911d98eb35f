//! What a watch is, and what makes one valid.

use serde::{Deserialize, Deserializer, Serialize};
use shipdiff_archive::Ecosystem;
use shipdiff_assess::findings::Severity;
use shipdiff_base::{
    clock,
    error::{Error, Result},
};
use shipdiff_registry::PackageId;
use utoipa::ToSchema;

use crate::{
    name_pattern::NamePattern,
    receiver::{NewReceiver, Receiver, ShownReceiver},
    schedule::Schedule,
};

/// It has no `Debug` and no `Serialize`, because it holds secrets.
#[derive(Clone)]
pub struct Watch {
    pub id: i64,
    /// The package, or the pattern as it is spelled.
    pub package: PackageId,
    pub pattern: Option<NamePattern>,
    pub began_at: i64,
    pub schedule: String,
    pub notify: Vec<Receiver>,
    pub min_severity: Option<Severity>,
    pub paused: bool,
    pub source: bool,
    pub next_poll_at: i64,
    pub last_poll_at: Option<i64>,
    pub last_error: Option<String>,
    /// Polls that have failed in a row.
    pub failures: u32,
}

/// The settings of a watch. One that is left out keeps its value, or its default.
#[derive(Clone, Default, Deserialize, ToSchema)]
pub struct WatchChanges {
    /// A duration of at least `1s`, or a cron line in UTC. The default is `5m`.
    pub schedule: Option<String>,
    /// Replaces all receivers, by address. Watches with one kind and address share a receiver.
    pub notify: Option<Vec<NewReceiver>>,
    /// Replaces all receivers, by id or name. It may be given together with `notify`.
    pub receivers: Option<Vec<String>>,
    /// Receivers to add, by id or name.
    #[serde(default)]
    pub attach: Vec<String>,
    /// A receiver to add, as `POST /api/v1/receivers` would. It is stored only if the rest of the request is.
    pub new_receiver: Option<NewReceiver>,
    /// Receivers to take off, by id or name.
    #[serde(default)]
    pub detach: Vec<String>,
    /// Deliver only events with a finding this severe. Null delivers all.
    #[serde(default, deserialize_with = "even_null")]
    #[schema(value_type = Option<Severity>)]
    pub min_severity: Option<Option<Severity>>,
    pub paused: Option<bool>,
    /// Compare each new release with its repository too, which contacts the forge that it names.
    pub source: Option<bool>,
}

pub fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Option<Severity>>, D::Error> {
    Option::deserialize(deserializer).map(Some)
}

/// A watch as anyone may see it.
#[derive(Serialize, ToSchema)]
#[schema(as = Watch)]
pub struct ShownWatch {
    pub id: i64,
    pub ecosystem: Ecosystem,
    pub name: String,
    pub schedule: String,
    pub notify: Vec<ShownReceiver>,
    pub min_severity: Option<Severity>,
    pub paused: bool,
    pub source: bool,
    pub next_poll_at: Option<String>,
    pub last_poll_at: Option<String>,
    pub last_error: Option<String>,
    /// Only in the answer to the request that had them made.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub generated_secrets: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum BulkAction {
    Pause,
    Resume,
    Remove,
    /// Undoes a removal of the last seven days.
    Restore,
    Attach,
    Detach,
    /// Sets `schedule`, `min_severity` or both.
    Change,
}

#[derive(Default, Serialize, ToSchema)]
pub struct BulkOutcome {
    /// The ids of the watches that it changed. The opposite action on these undoes it.
    pub changed: Vec<i64>,
    /// Those that were like that already.
    pub unchanged: Vec<i64>,
    /// Removed ones whose package has been watched anew since. That watch has gained their receivers and alerts.
    pub merged: Vec<i64>,
    /// Those that do not exist, or were removed.
    pub missing: Vec<i64>,
    /// How many undelivered alerts are now on their way.
    pub resent: usize,
}

impl Watch {
    pub fn new(package: PackageId) -> Self {
        Self {
            id: 0,
            pattern: NamePattern::of(&package),
            package,
            began_at: clock::now(),
            schedule: "5m".into(),
            notify: Vec::new(),
            min_severity: None,
            paused: false,
            source: false,
            next_poll_at: clock::now(),
            last_poll_at: None,
            last_error: None,
            failures: 0,
        }
    }

    /// Checks and makes the changes, but for those to its receivers, which are the store's to make.
    pub fn change(&mut self, changes: &WatchChanges) -> Result<()> {
        if let Some(text) = changes.schedule.as_deref().map(str::trim) {
            let schedule = Schedule::from_input(text).map_err(Error::bad_request)?;
            self.next_poll_at = self.next_poll_at.min(clock::after(schedule.wait(0)));
            self.schedule = text.to_owned();
        }
        self.min_severity = changes.min_severity.unwrap_or(self.min_severity);
        self.paused = changes.paused.unwrap_or(self.paused);
        self.source = changes.source.unwrap_or(self.source);
        Ok(())
    }

    pub fn covers(&self, package: &PackageId) -> bool {
        self.pattern.as_ref().map_or(self.package == *package, |pattern| pattern.matches(package))
    }

    /// Whether adding `other` would only repeat this one.
    pub fn is_like(&self, other: &Self) -> bool {
        let addresses = |watch: &Self| watch.notify.iter().map(Receiver::address_id).collect::<Vec<_>>();
        (&self.package, &self.schedule, self.min_severity, self.source, addresses(self))
            == (&other.package, &other.schedule, other.min_severity, other.source, addresses(other))
    }

    pub fn shown(&self) -> ShownWatch {
        ShownWatch {
            id: self.id,
            ecosystem: self.package.ecosystem,
            name: self.package.name.clone(),
            schedule: self.schedule.clone(),
            notify: self.notify.iter().map(Receiver::shown).collect(),
            min_severity: self.min_severity,
            paused: self.paused,
            source: self.source,
            next_poll_at: (!self.paused).then(|| clock::rfc3339(self.next_poll_at)),
            last_poll_at: self.last_poll_at.map(clock::rfc3339),
            last_error: self.last_error.clone(),
            generated_secrets: Vec::new(),
        }
    }
}
