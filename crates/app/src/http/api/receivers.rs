use axum::{Json, extract::State, http::StatusCode};
use serde::Serialize;
use shipdiff_domain::receiver::{NewReceiver, ReceiverChanges, ReceiverStatus, SavedReceiver};
use shipdiff_watch::sender::TestResult;
use utoipa::ToSchema;

use super::{
    extract::{Body, Id},
    watches::Shared,
};
use crate::http::problem::Handled;

#[derive(Serialize, ToSchema)]
pub(super) struct Receivers {
    receivers: Vec<ReceiverStatus>,
}

/// Every receiver, without its secret and address
#[utoipa::path(get, path = "/api/v1/receivers", responses((status = 200, description = "The receivers, by name.", body = Receivers)))]
pub(super) async fn list_receivers(State(watcher): Shared) -> Handled<Json<Receivers>> {
    Ok(Json(Receivers { receivers: watcher.service.store.receivers().await? }))
}

/// Add a receiver
#[utoipa::path(
    post,
    path = "/api/v1/receivers",
    request_body = NewReceiver,
    security(("admin" = [])),
    responses((status = 201, description = "The new receiver.", body = SavedReceiver), (status = 200, description = "One just like it.", body = SavedReceiver))
)]
pub(super) async fn add_receiver(
    State(watcher): Shared,
    Body(new): Body<NewReceiver>,
) -> Handled<(StatusCode, Json<SavedReceiver>)> {
    let saved = watcher.service.store.add_receiver(&new).await?;
    Ok((if saved.changed { StatusCode::CREATED } else { StatusCode::OK }, Json(saved)))
}

/// One receiver
#[utoipa::path(get, path = "/api/v1/receivers/{id}", params(("id" = String, Path, description = "Its id or its name.")), responses((status = 200, description = "The receiver.", body = ReceiverStatus)))]
pub(super) async fn show_receiver(State(watcher): Shared, Id(id): Id<String>) -> Handled<Json<ReceiverStatus>> {
    Ok(Json(watcher.service.store.receiver_status(&id).await?))
}

/// Change, disable or enable a receiver, for all its watches
#[utoipa::path(
    patch,
    path = "/api/v1/receivers/{id}",
    params(("id" = String, Path, description = "Its id or its name.")),
    request_body = ReceiverChanges,
    security(("admin" = [])),
    responses((status = 200, description = "The receiver. A new address, kind or secret, or enabling it, sends its undelivered alerts again.", body = SavedReceiver))
)]
pub(super) async fn change_receiver(
    State(watcher): Shared,
    Id(id): Id<String>,
    Body(changes): Body<ReceiverChanges>,
) -> Handled<Json<SavedReceiver>> {
    Ok(Json(watcher.service.store.change_receiver(&id, &changes).await?))
}

/// Remove a receiver from all its watches, and for good
#[utoipa::path(delete, path = "/api/v1/receivers/{id}", params(("id" = String, Path, description = "Its id or its name.")), security(("admin" = [])), responses((status = 204, description = "Its undelivered alerts stay listed.")))]
pub(super) async fn remove_receiver(State(watcher): Shared, Id(id): Id<String>) -> Handled<StatusCode> {
    watcher.service.store.remove_receiver(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Send a test event to a receiver
#[utoipa::path(post, path = "/api/v1/receivers/{id}/test", params(("id" = String, Path, description = "Its id or its name.")), security(("admin" = [])), responses((status = 200, description = "How it answered.", body = TestResult)))]
pub(super) async fn test_receiver(State(watcher): Shared, Id(id): Id<String>) -> Handled<Json<TestResult>> {
    Ok(Json(watcher.sender.test_receiver(&watcher.service.store, &id).await?))
}
