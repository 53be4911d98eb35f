use std::sync::Arc;

use axum::{Json, extract::State};
use serde::Deserialize;
use utoipa::ToSchema;

use super::Body;
use crate::{
    domain::LockReport,
    error::Result,
    http::{PATIENCE, within},
    service::Service,
};

#[derive(Deserialize, ToSchema)]
pub(super) struct Lockfiles {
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
pub(super) async fn lockfiles(
    State(service): State<Arc<Service>>,
    Body(Lockfiles { old, new }): Body<Lockfiles>,
) -> Result<Json<LockReport>> {
    within(PATIENCE, service.lock_reviews.review_texts(old, new)).await.map(Json)
}
