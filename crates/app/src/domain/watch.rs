//! What a watch is, and what makes one valid.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Deserializer, Serialize};
use shipdiff_archive::Ecosystem;
use shipdiff_registry::{Digest, PackageId};
use shipdiff_review::findings::Severity;
use url::Url;
use utoipa::ToSchema;

use super::Schedule;
use crate::{
    clock,
    error::{Error, Result},
    secret::random,
};

const MAX_RECEIVERS: usize = 20;

/// It has no `Debug` and no `Serialize`, because it holds secrets.
#[derive(Clone)]
pub struct Watch {
    pub id: i64,
    pub package: PackageId,
    pub schedule: String,
    pub notify: Vec<Receiver>,
    pub min_severity: Option<Severity>,
    pub paused: bool,
    pub next_poll_at: i64,
    pub last_poll_at: Option<i64>,
    pub last_error: Option<String>,
    /// Polls that have failed in a row.
    pub failures: u32,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ReceiverKind {
    Webhook,
    Slack,
    Discord,
}

impl std::fmt::Display for ReceiverKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Receiver {
    pub kind: ReceiverKind,
    pub url: Url,
    pub secret: Option<String>,
    /// Set once it has answered that it is gone.
    #[serde(default)]
    pub disabled: bool,
}

impl Receiver {
    /// Tells receivers apart without showing an address.
    pub fn id(&self) -> String {
        Digest::of(self.url.as_str().as_bytes()).hex()[..12].to_owned()
    }
}

#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewReceiver {
    pub kind: ReceiverKind,
    pub url: String,
    /// For a webhook: `whsec_` and the base64 of 24 to 64 bytes. Without it one is made, and shown once.
    pub secret: Option<String>,
}

/// The settings of a watch. One that is left out keeps its value, or its default.
#[derive(Clone, Default, Deserialize, ToSchema)]
pub struct WatchChanges {
    /// A duration of at least `1s`, or a cron line in UTC. The default is `5m`.
    pub schedule: Option<String>,
    /// Replaces all receivers.
    pub notify: Option<Vec<NewReceiver>>,
    /// Deliver only events with a finding this severe. Null delivers all.
    #[serde(default, deserialize_with = "even_null")]
    #[schema(value_type = Option<Severity>)]
    pub min_severity: Option<Option<Severity>>,
    pub paused: Option<bool>,
}

fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Option<Severity>>, D::Error> {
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
    pub next_poll_at: Option<String>,
    pub last_poll_at: Option<String>,
    pub last_error: Option<String>,
    /// Only in the answer to the request that had them made.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub generated_secrets: Vec<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Receiver)]
pub struct ShownReceiver {
    pub id: String,
    pub kind: ReceiverKind,
    pub disabled: bool,
}

impl ShownWatch {
    /// `webhook, slack (disabled)`.
    pub fn receivers(&self) -> String {
        let mut names = Vec::new();
        for ShownReceiver { kind, disabled, .. } in &self.notify {
            names.push(if *disabled { format!("{kind} (disabled)") } else { kind.to_string() });
        }
        names.join(", ")
    }
}

impl Watch {
    pub fn new(package: PackageId) -> Self {
        Self {
            id: 0,
            package,
            schedule: "5m".into(),
            notify: Vec::new(),
            min_severity: None,
            paused: false,
            next_poll_at: clock::now(),
            last_poll_at: None,
            last_error: None,
            failures: 0,
        }
    }

    /// Checks and makes the changes. Gives the secrets that it had to make up.
    pub fn change(&mut self, changes: WatchChanges) -> Result<Vec<String>> {
        let mut generated = Vec::new();
        if let Some(text) = changes.schedule {
            let schedule: Schedule = text.trim().parse().map_err(Error::bad_request)?;
            self.next_poll_at = self.next_poll_at.min(clock::after(schedule.wait(0)));
            self.schedule = text.trim().to_owned();
        }
        if let Some(notify) = changes.notify {
            if notify.len() > MAX_RECEIVERS {
                return Err(Error::bad_request(format!("a watch has at most {MAX_RECEIVERS} receivers")));
            }
            let mut receivers = Vec::new();
            for (index, receiver) in notify.into_iter().enumerate() {
                receivers.push(self.checked(receiver, index + 1, &mut generated)?);
            }
            self.notify = receivers;
        }
        self.min_severity = changes.min_severity.unwrap_or(self.min_severity);
        self.paused = changes.paused.unwrap_or(self.paused);
        Ok(generated)
    }

    fn checked(
        &self,
        NewReceiver { kind, url, secret }: NewReceiver,
        number: usize,
        generated: &mut Vec<String>,
    ) -> Result<Receiver> {
        let refuse = |cause: &str| Error::bad_request(format!("receiver {number}: {cause}"));
        let url = Url::parse(url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| refuse("its `url` is not an http or https address"))?;
        let mut secret = secret.or_else(|| self.notify.iter().find(|known| known.url == url)?.secret.clone());
        if kind == ReceiverKind::Webhook && secret.is_none() {
            secret = Some(format!("whsec_{}", BASE64_STANDARD.encode(random::<32>()?)));
            generated.extend(secret.clone());
        }
        let key = |secret: &String| BASE64_STANDARD.decode(secret.strip_prefix("whsec_")?).ok();
        if secret.as_ref().is_some_and(|secret| key(secret).is_none_or(|key| !(24..=64).contains(&key.len()))) {
            return Err(refuse("its `secret` must be `whsec_` and the base64 of 24 to 64 bytes"));
        }
        Ok(Receiver { kind, url, secret, disabled: false })
    }

    /// Whether adding `other` would only repeat this one.
    pub fn is_like(&self, other: &Self) -> bool {
        let addresses = |watch: &Self| watch.notify.iter().map(Receiver::id).collect::<Vec<_>>();
        (&self.package, &self.schedule, self.min_severity, addresses(self))
            == (&other.package, &other.schedule, other.min_severity, addresses(other))
    }

    pub fn shown(&self) -> ShownWatch {
        ShownWatch {
            id: self.id,
            ecosystem: self.package.ecosystem,
            name: self.package.name.clone(),
            schedule: self.schedule.clone(),
            notify: self
                .notify
                .iter()
                .map(|receiver| ShownReceiver { id: receiver.id(), kind: receiver.kind, disabled: receiver.disabled })
                .collect(),
            min_severity: self.min_severity,
            paused: self.paused,
            next_poll_at: (!self.paused).then(|| clock::rfc3339(self.next_poll_at)),
            last_poll_at: self.last_poll_at.map(clock::rfc3339),
            last_error: self.last_error.clone(),
            generated_secrets: Vec::new(),
        }
    }
}
