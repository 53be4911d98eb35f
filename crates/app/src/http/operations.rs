//! For whoever runs the service: request ids, the access log, metrics and readiness.

use std::{sync::Arc, time::Instant};

use axum::{
    extract::{MatchedPath, Request, State},
    http::{HeaderName, HeaderValue, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use shipdiff_archive::Ecosystem;
use shipdiff_base::{clock, error::Result, metrics::METRICS};
use shipdiff_service::service::Service;
use tracing::Instrument;

use super::{clients::ClientAddress, problem::Handled};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

/// Names, logs and counts each request.
pub(super) async fn observe(request: Request, next: Next) -> Response {
    let (started, id, method, uri) = (Instant::now(), id_of(&request), request.method().clone(), request.uri().clone());
    let (route, client) = (request.extensions().get::<MatchedPath>().cloned(), request.extensions().get().copied());
    let mut response = next.run(request).instrument(tracing::error_span!("request", request_id = id)).await;

    let (route, status, took) =
        (route.as_ref().map_or("other", MatchedPath::as_str), response.status(), started.elapsed());
    METRICS.requests.with_label_values(&[route, status.as_str()]).inc();
    METRICS.request_seconds.with_label_values(&[route]).observe(took.as_secs_f64());
    // Probes come every few seconds, and would bury all else.
    if !(status.is_success() && matches!(route, "/healthz" | "/readyz" | "/metrics")) {
        let client = client.map(|ClientAddress(it)| tracing::field::display(it));
        let (method, path, status, ms) = (method.as_str(), uri.path(), status.as_u16(), took.as_millis() as u64);
        tracing::info!(request_id = id, client, method, path, status, ms, "answered");
    }
    response.headers_mut().extend(HeaderValue::try_from(id).map(|id| (REQUEST_ID, id)).ok());
    response
}

/// The one that a proxy or the client gave, if it is fit for a log, or else a new one.
fn id_of(request: &Request) -> String {
    let is_plain = |id: &&str| {
        (1..=64).contains(&id.len()) && id.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_.".contains(&it))
    };
    let given = request.headers().get(REQUEST_ID).and_then(|it| it.to_str().ok()).filter(is_plain);
    given.map_or_else(|| format!("{:016x}", fastrand::u64(..)), str::to_owned)
}

pub(super) async fn metrics(State(service): State<Arc<Service>>) -> Response {
    service.budget.update_metrics();
    // The other figures matter most when the database is away. This one then keeps its last value.
    if let Ok(Ok(due)) = tokio::time::timeout(std::time::Duration::from_secs(1), service.store.count_due_jobs()).await {
        METRICS.due_jobs.set(due.values().sum());
    }
    let _ = tokio::time::timeout(std::time::Duration::from_secs(1), measure_feeds(&service)).await;
    ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], METRICS.text()).into_response()
}

async fn measure_feeds(service: &Service) -> Result<()> {
    for ecosystem in Ecosystem::ALL {
        let Some(status) = service.store.feed_status(ecosystem).await? else { continue };
        let label = [ecosystem.as_str()];
        METRICS.feed_lag.with_label_values(&label).set(status.lag().as_secs() as i64);
        METRICS.feed_backlog.with_label_values(&label).set(status.backlog);
        if let Some(time) = status.last_change_at {
            METRICS.feed_silence.with_label_values(&label).set(clock::since(time).as_secs() as i64);
        }
    }
    Ok(())
}

pub(super) async fn ready(State(service): State<Arc<Service>>) -> Handled<&'static str> {
    Ok(service.check().await.map(|()| "ok\n")?)
}
