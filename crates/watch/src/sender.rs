//! Posts one event to one receiver, and says what its answer means.

use std::time::Duration;

use serde::Serialize;
use shipdiff_archive::Ecosystem;
use shipdiff_base::error::Result;
use shipdiff_domain::{
    event::{Event, EventType},
    receiver::{Receiver, ReceiverKind},
    watch::Watch,
};
use shipdiff_registry::{PackageId, Posted, Poster};
use shipdiff_store::handle::Store;
use url::Url;
use utoipa::ToSchema;

use crate::messages::message;

const TIMEOUT: Duration = Duration::from_secs(15);
/// What Slack says with a 404 when a hook, its channel or its workspace is disabled or deleted.
const SLACK_GONE_REASONS: [&str; 6] =
    ["channel_not_found", "no_active_hooks", "no_service", "no_service_id", "no_team", "team_disabled"];

#[derive(Serialize, ToSchema)]
pub struct TestResult {
    pub receiver: String,
    pub name: String,
    pub kind: ReceiverKind,
    /// If so, its alerts are held even though the test may have arrived.
    pub disabled: bool,
    pub error: Option<String>,
}

/// Posts an event to a receiver, once.
pub struct Sender {
    poster: Poster,
    base_url: Url,
}

pub(super) struct Failure {
    pub cause: String,
    pub retry_after: Option<Duration>,
    pub is_gone: bool,
}

impl Failure {
    fn of_refusal(posted: &Posted, kind: ReceiverKind) -> Self {
        let said = posted.reason.as_deref().map(str::trim);
        let slack_reason = SLACK_GONE_REASONS.into_iter().find(|reason| said == Some(reason));
        let is_gone = match (posted.status, kind) {
            (410, _) => true,
            // Discord answers 404 for a deleted webhook, and bans clients that keep asking.
            (404, ReceiverKind::Discord) => true,
            // A 404 without Slack's reason may come from a proxy on the way, and pass.
            (404, ReceiverKind::Slack) => slack_reason.is_some(),
            _ => false,
        };
        let cause = match slack_reason {
            Some(reason) => format!("it answered {} ({reason})", posted.status),
            None => format!("it answered {}", posted.status),
        };
        Self { cause, retry_after: posted.retry_after, is_gone }
    }
}

impl Sender {
    /// Links in events lead to `base_url`.
    pub fn new(base_url: Url) -> Self {
        Self { poster: Poster::default(), base_url }
    }

    pub(super) async fn send(&self, event: Event, receiver: &Receiver) -> Result<(), Failure> {
        let failed = |cause| Failure { cause, retry_after: None, is_gone: false };
        let message = message(&event.with_base(&self.base_url), receiver).map_err(|error| failed(error.to_string()))?;
        let posted =
            self.poster.post_json(&message.url, &message.headers, message.body, TIMEOUT).await.map_err(failed)?;
        match posted.status {
            200..300 => Ok(()),
            _ => Err(Failure::of_refusal(&posted, receiver.kind)),
        }
    }

    async fn test(&self, package: &PackageId, receiver: &Receiver) -> TestResult {
        let failure = self.send(Event::new(EventType::Test, package, "*"), receiver).await.err();
        TestResult {
            receiver: receiver.id.clone(),
            name: receiver.name.clone(),
            kind: receiver.kind,
            disabled: receiver.disabled,
            error: failure.map(|failure| failure.cause),
        }
    }

    /// Sends a made-up event to each of a watch's receivers.
    pub async fn test_watch(&self, watch: &Watch) -> Vec<TestResult> {
        futures_util::future::join_all(watch.notify.iter().map(|receiver| self.test(&watch.package, receiver))).await
    }

    /// Sends a made-up event to one receiver, as its oldest watch would.
    pub async fn test_receiver(&self, store: &Store, id_or_name: &str) -> Result<TestResult> {
        let receiver = store.receiver(id_or_name).await?;
        let Some(watch) = store.first_watch_with(&receiver.id).await? else {
            return Ok(self.test(&PackageId::new(Ecosystem::Npm, "shipdiff")?, &receiver).await);
        };
        let as_attached = watch.notify.iter().find(|attached| attached.id == receiver.id);
        Ok(self.test(&watch.package, as_attached.unwrap_or(&receiver)).await)
    }
}
