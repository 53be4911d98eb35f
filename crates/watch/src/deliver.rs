//! Delivers events, at least once. Each receiver has a lane of its own, so that a slow one delays only itself.

use std::time::Duration;

use shipdiff_base::{
    error::{ErrorKind, Result},
    metrics::{METRICS, count_result},
};
use shipdiff_domain::{
    delivery::{Delivery, DeliveryStatus},
    receiver::Receiver,
};
use shipdiff_store::{deliveries::Deliver, runner::AFTER_FAULT};

use crate::watcher::Watcher;

/// The waits between attempts, which span about three days.
const RETRY_SECONDS: [u64; 13] = [2, 5, 10, 30, 60, 300, 1800, 7200, 18_000, 36_000, 50_400, 72_000, 86_400];
/// A job that waits longer for its lane gives up its worker, and comes back later.
const LANE_PATIENCE: Duration = Duration::from_millis(250);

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
        let lane = self.lanes.of(&receiver.id);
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
