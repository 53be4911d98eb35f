use std::sync::Arc;

use axum::{Json, extract::State};
use shipdiff_domain::{lock_report::LockReport, update::UpdateRequest};
use shipdiff_service::service::Service;

use super::extract::Body;
use crate::http::{
    patience::{PATIENCE, within},
    problem::Handled,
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
) -> Handled<Json<LockReport>> {
    Ok(Json(within(PATIENCE, service.lock_reviews.review_texts(request)).await?))
}
