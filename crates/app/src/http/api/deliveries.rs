use axum::{Json, extract::State, http::StatusCode};
use serde::{Deserialize, Serialize};
use shipdiff_base::error::Error;
use shipdiff_domain::delivery::{Delivery, Redelivered};
use utoipa::ToSchema;

use super::{
    extract::{Body, Id},
    watches::Shared,
};
use crate::http::problem::Handled;

const MAX_DELIVERIES: i64 = 1000;

#[derive(Serialize, ToSchema)]
pub(super) struct Deliveries {
    deliveries: Vec<Delivery>,
    /// How many there are in all.
    total: i64,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Redeliver {
    /// Only those of the receiver with this id or name.
    receiver: Option<String>,
}

/// The latest deliveries that are held, or whose last attempt failed
#[utoipa::path(get, path = "/api/v1/deliveries", responses((status = 200, description = "At most 1000, the newest first.", body = Deliveries)))]
pub(super) async fn deliveries(State(watcher): Shared) -> Handled<Json<Deliveries>> {
    let store = &watcher.service.store;
    Ok(Json(Deliveries {
        deliveries: store.undelivered(0, MAX_DELIVERIES).await?,
        total: store.count_undelivered().await?,
    }))
}

/// One delivery, whatever has become of it
#[utoipa::path(get, path = "/api/v1/deliveries/{id}", params(("id" = i64, Path)), responses((status = 200, description = "The delivery.", body = Delivery)))]
pub(super) async fn show_delivery(State(watcher): Shared, Id(id): Id) -> Handled<Json<Delivery>> {
    let delivery = watcher.service.store.delivery(id).await?;
    Ok(delivery.map(Json).ok_or_else(|| Error::not_found(format!("there is no delivery {id}")))?)
}

/// Give up an undelivered alert
#[utoipa::path(delete, path = "/api/v1/deliveries/{id}", params(("id" = i64, Path)), security(("admin" = [])), responses((status = 204, description = "Its event stays.")))]
pub(super) async fn dismiss_delivery(State(watcher): Shared, Id(id): Id) -> Handled<StatusCode> {
    watcher.service.store.dismiss_delivery(id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Deliver an event again
#[utoipa::path(post, path = "/api/v1/deliveries/{id}/redeliver", params(("id" = i64, Path)), security(("admin" = [])), responses((status = 200, description = "It is pending, or `last_error` says why not.", body = Delivery)))]
pub(super) async fn redeliver(State(watcher): Shared, Id(id): Id) -> Handled<Json<Delivery>> {
    Ok(Json(watcher.service.store.redeliver(id).await?))
}

/// Deliver all the failed and held ones again
#[utoipa::path(post, path = "/api/v1/deliveries/redeliver", request_body = Redeliver, security(("admin" = [])), responses((status = 200, description = "How many are pending.", body = Redelivered)))]
pub(super) async fn redeliver_all(State(watcher): Shared, Body(body): Body<Redeliver>) -> Handled<Json<Redelivered>> {
    Ok(Json(watcher.service.store.redeliver_all(body.receiver.as_deref()).await?))
}
