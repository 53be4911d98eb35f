//! Delivers events, at least once. Each receiver has a lane of its own, so that a slow one delays only itself.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;
use utoipa::ToSchema;

use super::{Watcher, messages::message, workers::AFTER_FAULT};
use crate::{
    domain::{Delivery, DeliveryStatus, Event, EventType, Receiver, ReceiverKind, Watch},
    error::{Error, ErrorKind, Result},
    metrics::{METRICS, count_result},
    store::Job,
};

const TIMEOUT: Duration = Duration::from_secs(15);
/// The waits between attempts, which span about three days.
const RETRY_SECONDS: [u64; 13] = [2, 5, 10, 30, 60, 300, 1800, 7200, 18_000, 36_000, 50_400, 72_000, 86_400];
const LANE_WIDTH: usize = 4;
/// A job that waits longer for its lane gives up its worker, and comes back later.
const LANE_PATIENCE: Duration = Duration::from_millis(250);

#[derive(Serialize, ToSchema)]
pub struct TestResult {
    pub receiver: String,
    pub kind: ReceiverKind,
    pub error: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Deliver {
    delivery: i64,
    turn: i64,
}

impl Job for Deliver {
    const QUEUE: &str = "deliver";

    fn key(&self) -> String {
        format!("{} {}", self.delivery, self.turn)
    }
}

impl Deliver {
    pub fn first(delivery: i64) -> Self {
        Self { delivery, turn: 0 }
    }

    fn after(delivery: &Delivery) -> Self {
        Self { delivery: delivery.id, turn: delivery.turn + 1 }
    }
}

#[derive(Default)]
pub(super) struct Lanes(Mutex<HashMap<String, Arc<Semaphore>>>);

struct Failure {
    cause: String,
    retry_after: Option<Duration>,
    is_gone: bool,
}

impl Watcher {
    pub(super) async fn deliver(&self, job: &Deliver) -> Result<()> {
        let store = &self.service.store;
        let Some(mut delivery) = store.delivery(job.delivery).await?.filter(|it| it.turn == job.turn) else {
            return Ok(());
        };
        let Some((watch, event)) = store.watch(delivery.watch_id).await?.zip(store.event(delivery.event_id).await?)
        else {
            return Ok(());
        };
        let next = Deliver::after(&delivery);
        let Some(receiver) = watch.notify.iter().find(|it| it.id() == delivery.receiver && !it.disabled) else {
            (delivery.status, delivery.last_error) =
                (DeliveryStatus::Failed, Some("its receiver was removed or disabled".into()));
            return store.advance_delivery(&delivery, None::<(&Deliver, _)>).await;
        };
        let lane = self
            .lanes
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(receiver.id())
            .or_insert_with(|| Semaphore::new(LANE_WIDTH).into())
            .clone();
        let Ok(_place) = tokio::time::timeout(LANE_PATIENCE, lane.acquire()).await else {
            return store.advance_delivery(&delivery, Some((&next, Duration::from_secs(fastrand::u64(1..8))))).await;
        };

        let failure = self.send(event, receiver).await.err();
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
            match self.record(&delivery, is_gone, wait.map(|wait| (&next, wait))).await {
                Err(error) if error.kind == ErrorKind::StoreUnavailable => {
                    tracing::warn!(%error, "a delivery cannot be recorded");
                    tokio::time::sleep(AFTER_FAULT).await;
                }
                recorded => return recorded,
            }
        }
    }

    async fn record(&self, delivery: &Delivery, is_gone: bool, next: Option<(&Deliver, Duration)>) -> Result<()> {
        if is_gone {
            let disable = |watch: &mut Watch| {
                watch.notify.iter_mut().filter(|it| it.id() == delivery.receiver).for_each(|it| it.disabled = true);
                Ok(Vec::new())
            };
            self.service.store.change_watch(delivery.watch_id, disable).await?;
        }
        self.service.store.advance_delivery(delivery, next).await
    }

    async fn send(&self, event: Event, receiver: &Receiver) -> Result<(), Failure> {
        let failed = |cause| Failure { cause, retry_after: None, is_gone: false };
        let message = message(&event.with_base(&self.base_url), receiver).map_err(failed)?;
        let posted =
            self.poster.post_json(&message.url, &message.headers, message.body, TIMEOUT).await.map_err(failed)?;
        match posted.status {
            200..300 => Ok(()),
            status => Err(Failure {
                cause: format!("it answered {status}"),
                retry_after: posted.retry_after,
                // Discord answers 404 for a deleted webhook, and bans clients that keep asking.
                is_gone: status == 410 || (status == 404 && matches!(receiver.kind, ReceiverKind::Discord)),
            }),
        }
    }

    /// Sends a made-up event to each of a watch's receivers, once.
    pub async fn test(&self, watch: &Watch) -> Vec<TestResult> {
        let test = async |receiver: &Receiver| {
            let error =
                self.send(Event::new(EventType::Test, &watch.package, "*"), receiver).await.err().map(|it| it.cause);
            TestResult { receiver: receiver.id(), kind: receiver.kind, error }
        };
        futures_util::future::join_all(watch.notify.iter().map(test)).await
    }

    /// Starts a delivery over, under the same `webhook-id`.
    pub async fn redeliver(&self, id: i64) -> Result<Delivery> {
        let store = &self.service.store;
        let delivery =
            store.delivery(id).await?.ok_or_else(|| Error::not_found(format!("there is no delivery {id}")))?;
        let delivery = Delivery { status: DeliveryStatus::Pending, attempts: 0, last_error: None, ..delivery };
        store.advance_delivery(&delivery, Some((&Deliver::after(&delivery), Duration::ZERO))).await?;
        Ok(delivery)
    }
}
