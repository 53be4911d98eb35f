use std::sync::Arc;

use axum::{Json, extract::State};

use super::Body;
use crate::{
    domain::{LockReport, UpdateRequest},
    error::Result,
    http::{PATIENCE, within},
    service::Service,
};

/// Review every package that differs between two lockfiles
#[utoipa::path(
    post,
    path = "/api/v1/lockfiles",
    request_body = UpdateRequest,
    responses((status = 200, description = "The packages, riskiest first.", body = LockReport))
)]
pub(super) async fn lockfiles(
    State(service): State<Arc<Service>>,
    Body(request): Body<UpdateRequest>,
) -> Result<Json<LockReport>> {
    within(PATIENCE, service.lock_reviews.review_texts(request)).await.map(Json)
}
