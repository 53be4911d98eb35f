//! Delivers events, at least once. Each receiver has a lane of its own, so that a slow one delays only itself.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use serde::Serialize;
use shipdiff_archive::Ecosystem;
use shipdiff_registry::{PackageId, Posted, Poster};
use tokio::sync::Semaphore;
use url::Url;
use utoipa::ToSchema;

use super::{Watcher, messages::message, workers::AFTER_FAULT};
use crate::{
    domain::{Delivery, DeliveryStatus, Event, EventType, Receiver, ReceiverKind, Watch},
    error::{ErrorKind, Result},
    metrics::{METRICS, count_result},
    store::{Deliver, Store},
};

const TIMEOUT: Duration = Duration::from_secs(15);
/// The waits between attempts, which span about three days.
const RETRY_SECONDS: [u64; 13] = [2, 5, 10, 30, 60, 300, 1800, 7200, 18_000, 36_000, 50_400, 72_000, 86_400];
/// What Slack says with a 404 when a hook, its channel or its workspace is disabled or deleted.
const SLACK_GONE_REASONS: [&str; 6] =
    ["channel_not_found", "no_active_hooks", "no_service", "no_service_id", "no_team", "team_disabled"];
const LANE_WIDTH: usize = 4;
/// A job that waits longer for its lane gives up its worker, and comes back later.
const LANE_PATIENCE: Duration = Duration::from_millis(250);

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

#[derive(Default)]
pub(super) struct Lanes(Mutex<HashMap<String, Arc<Semaphore>>>);

struct Failure {
    cause: String,
    retry_after: Option<Duration>,
    is_gone: bool,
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

impl Watcher {
    pub(super) async fn deliver(&self, job: &Deliver) -> Result<()> {
        let store = &self.service.store;
        let Some(mut delivery) = store.delivery(job.delivery).await?.filter(|it| it.turn == job.turn) else {
            return Ok(());
        };
        let Some(event) = store.event(delivery.event_id).await? else { return Ok(()) };
        let watch = store.watch(delivery.watch_id).await?;
        let receiver = match delivery.receiver_in(watch.as_ref()) {
            Ok(receiver) => receiver,
            Err(obstacle) => {
                delivery.stop(obstacle);
                return store.advance_delivery(&delivery, None).await;
            }
        };
        let lane = self
            .lanes
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(receiver.id.clone())
            .or_insert_with(|| Semaphore::new(LANE_WIDTH).into())
            .clone();
        let Ok(_place) = tokio::time::timeout(LANE_PATIENCE, lane.acquire()).await else {
            return store.advance_delivery(&delivery, Some(Duration::from_secs(fastrand::u64(1..8)))).await;
        };

        let failure = self.sender.send(event, receiver).await.err();
        count_result(&METRICS.deliveries, failure.is_none());
        let usual = RETRY_SECONDS
            .get(delivery.attempts as usize)
            .map(|it| Duration::from_secs(*it).mul_f64(1.0 + 0.2 * fastrand::f64()));
        let wait = failure
            .as_ref()
            .filter(|it| !it.is_gone)
            .and_then(|it| Some(usual?.max(it.retry_after.unwrap_or_default().min(Duration::from_secs(86_400)))));
        delivery.status = match (&failure, wait) {
            (None, _) => DeliveryStatus::Delivered,
            (_, Some(_)) => DeliveryStatus::Pending,
            (_, None) => DeliveryStatus::Failed,
        };
        let is_gone = failure.as_ref().is_some_and(|it| it.is_gone);
        (delivery.attempts, delivery.last_error) = (delivery.attempts + 1, failure.map(|it| it.cause));
        // Only the recording is repeated while the database takes no writes. Failing the job would repeat the post.
        loop {
            match self.record(&delivery, is_gone.then_some(receiver), wait).await {
                Err(error) if error.kind == ErrorKind::StoreUnavailable => {
                    tracing::warn!(%error, "a delivery cannot be recorded");
                    tokio::time::sleep(AFTER_FAULT).await;
                }
                recorded => return recorded,
            }
        }
    }

    async fn record(&self, delivery: &Delivery, gone: Option<&Receiver>, wait: Option<Duration>) -> Result<()> {
        if let Some(receiver) = gone {
            self.service.store.disable_receiver(receiver).await?;
        }
        self.service.store.advance_delivery(delivery, wait).await
    }
}

impl Sender {
    /// Links in events lead to `base_url`.
    pub fn new(base_url: Url) -> Self {
        Self { poster: Poster::default(), base_url }
    }

    async fn send(&self, event: Event, receiver: &Receiver) -> Result<(), Failure> {
        let failed = |cause| Failure { cause, retry_after: None, is_gone: false };
        let message = message(&event.with_base(&self.base_url), receiver).map_err(failed)?;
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
            return Ok(self.test(&PackageId::new(Ecosystem::Npm, env!("CARGO_PKG_NAME"))?, &receiver).await);
        };
        let as_attached = watch.notify.iter().find(|attached| attached.id == receiver.id);
        Ok(self.test(&watch.package, as_attached.unwrap_or(&receiver)).await)
    }
}
