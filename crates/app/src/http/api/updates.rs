use std::sync::Arc;

use axum::{
    Json,
    extract::{Path, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Serialize;
use shipdiff_domain::{
    address::{Address, absolute},
    update::{StoredUpdate, UpdateRequest},
};
use shipdiff_service::updates::{Created, Updates};
use url::Url;
use utoipa::ToSchema;

use super::extract::Body;
use crate::http::{
    patience::{PATIENCE, within},
    problem::Handled,
};

#[derive(Serialize, ToSchema)]
pub(super) struct CreatedUpdate {
    id: String,
    /// Its page.
    url: String,
    /// What suggests that the wrong files were given, in words.
    warnings: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct ShownUpdate {
    /// Its page.
    url: String,
    #[serde(flatten)]
    update: StoredUpdate,
}

/// The public URL, or else the address at which this client reached the service.
fn link_base(updates: &Updates, headers: &HeaderMap) -> Option<Url> {
    let reached_at = || Url::parse(&format!("http://{}", headers.get(header::HOST)?.to_str().ok()?)).ok();
    updates.service.settings.public_url.clone().or_else(reached_at)
}

/// Store an update, and start its review
#[utoipa::path(
    post,
    path = "/api/v1/updates",
    request_body = UpdateRequest,
    responses((status = 201, description = "It is stored. Its page opens at once, and fills in.", body = CreatedUpdate))
)]
pub(super) async fn create_update(
    State(updates): State<Arc<Updates>>,
    headers: HeaderMap,
    Body(request): Body<UpdateRequest>,
) -> Handled<Response> {
    let Created { id, warnings } = within(PATIENCE, updates.create(request, None)).await?;
    let (base, page) = (link_base(&updates, &headers), Address::update(&id));
    let location = [(header::LOCATION, absolute(base.as_ref(), page.clone().in_api()))];
    let created = CreatedUpdate { id, url: absolute(base.as_ref(), page), warnings };
    Ok((StatusCode::CREATED, location, Json(created)).into_response())
}

/// Show how far an update's review has come, and then its report
#[utoipa::path(
    get,
    path = "/api/v1/updates/{id}",
    params(("id" = String, Path, example = "0123456789abcdef0123456789abcdef")),
    responses((status = 200, description = "Ask again for as long as `status` is `reviewing`.", body = ShownUpdate))
)]
pub(super) async fn show_update(
    State(updates): State<Arc<Updates>>,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> Handled<Response> {
    let base = link_base(&updates, &headers);
    let show = move |mut update: StoredUpdate| {
        if let Some(report) = &mut update.report {
            report.change_links(|link| {
                if link.starts_with('/') {
                    *link = absolute(base.as_ref(), &link);
                }
            });
        }
        Ok(Json(ShownUpdate { url: absolute(base.as_ref(), Address::update(&update.id)), update }).into_response())
    };
    Ok(within(PATIENCE, updates.read(&id, show)).await?)
}
