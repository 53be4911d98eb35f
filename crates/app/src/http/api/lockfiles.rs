use std::sync::Arc;

use axum::{
    Json,
    extract::{State, rejection::JsonRejection},
    http::StatusCode,
};
use serde::Deserialize;
use shipdiff_archive::ByteSize;
use utoipa::ToSchema;

use crate::{
    error::{Error, Result},
    http::{PATIENCE, within},
    service::{LockReport, Service},
};

pub(in crate::http) const MOST_BODY_BYTES: usize = 32 << 20;

#[derive(Deserialize, ToSchema)]
pub(in crate::http) struct Lockfiles {
    /// The text of the lockfile before. It may be empty.
    old: String,
    /// The text of the lockfile after.
    new: String,
}

/// Review every package that differs between two lockfiles
#[utoipa::path(
    post,
    path = "/api/v1/lockfiles",
    request_body = Lockfiles,
    responses((status = 200, description = "The packages, riskiest first.", body = LockReport))
)]
pub(in crate::http) async fn lockfiles(
    State(service): State<Arc<Service>>,
    body: Result<Json<Lockfiles>, JsonRejection>,
) -> Result<Json<LockReport>> {
    // Requiring the JSON media type is also what keeps another site's form from posting here.
    let Json(Lockfiles { old, new }) = body.map_err(|rejection| match rejection.status() {
        StatusCode::PAYLOAD_TOO_LARGE => {
            Error::bad_request(format!("the body is over the limit of {}", ByteSize(MOST_BODY_BYTES as u64)))
        }
        _ => Error::bad_request(rejection.body_text()),
    })?;
    within(PATIENCE, service.review_lock_texts(old, new)).await.map(Json)
}
