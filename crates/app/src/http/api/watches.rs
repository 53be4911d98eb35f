use std::sync::Arc;

use axum::{
    Json,
    extract::State,
    http::{StatusCode, Uri},
};
use serde::{Deserialize, Serialize};
use shipdiff_archive::Ecosystem;
use shipdiff_assess::findings::Severity;
use shipdiff_base::error::{Error, Result};
use shipdiff_domain::{
    typed,
    watch::{BulkAction, BulkOutcome, ShownWatch, Watch, WatchChanges, even_null},
};
use shipdiff_registry::PackageId;
use shipdiff_store::watches::Imported;
use shipdiff_watch::{
    feeds::check_feeds, import::packages_in, lookup::import_checked, sender::TestResult, watcher::Watcher,
};
use utoipa::{IntoParams, ToSchema};

use super::extract::{Body, Id};
use crate::http::{
    problem::Handled,
    query::{Query, parsed},
};

pub(super) type Shared = State<Arc<Watcher>>;

#[derive(Deserialize, ToSchema)]
pub(super) struct NewWatch {
    ecosystem: Ecosystem,
    /// A package, or a pattern such as `@scope/*`, which needs a feed.
    name: String,
    #[serde(flatten)]
    settings: WatchChanges,
}

#[derive(Deserialize, ToSchema)]
pub(super) struct Import {
    /// A lockfile, a `package.json`, or a list with one name a line.
    text: String,
    /// Whose packages a list's bare names are.
    ecosystem: Option<Ecosystem>,
    /// Asks the registries first, and leaves out the packages that they do not have.
    #[serde(default)]
    check: bool,
    #[serde(flatten)]
    settings: WatchChanges,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Watches {
    watches: Vec<ShownWatch>,
}

/// Name the watches by either `ids` or `filter`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Bulk {
    action: BulkAction,
    ids: Option<Vec<i64>>,
    /// Every watch whose name holds this text. An empty one means all.
    filter: Option<String>,
    /// The id or name of the receiver to attach or detach.
    receiver: Option<String>,
    /// For `change`.
    schedule: Option<String>,
    /// For `change`. Null delivers all.
    #[serde(default, deserialize_with = "even_null")]
    #[schema(value_type = Option<Severity>)]
    min_severity: Option<Option<Severity>>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct WatchesQuery {
    /// Only those whose names hold this text, in any letter case.
    #[serde(default, deserialize_with = "parsed")]
    filter: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct TestResults {
    results: Vec<TestResult>,
}

/// Every watch, without its secrets and addresses
#[utoipa::path(get, path = "/api/v1/watches", params(WatchesQuery), responses((status = 200, description = "The watches.", body = Watches)))]
pub(super) async fn list(State(watcher): Shared, uri: Uri) -> Handled<Json<Watches>> {
    let query: WatchesQuery = Query::of(&uri).parse()?;
    let watches = watcher.service.store.watches(&query.filter.unwrap_or_default()).await?;
    Ok(Json(Watches { watches: watches.iter().map(Watch::shown).collect() }))
}

/// Watch a package
#[utoipa::path(
    post,
    path = "/api/v1/watches",
    request_body = NewWatch,
    security(("admin" = [])),
    responses((status = 201, description = "The new watch.", body = ShownWatch), (status = 200, description = "One just like it.", body = ShownWatch))
)]
pub(super) async fn add(State(watcher): Shared, Body(body): Body<NewWatch>) -> Handled<(StatusCode, Json<ShownWatch>)> {
    let package = match typed::pattern(&body.name, Some(body.ecosystem))? {
        Some(pattern) => pattern,
        None => PackageId::new(body.ecosystem, &body.name).map_err(Error::from)?,
    };
    check_feeds(&watcher.service, [&package]).await?;
    let (watch, is_new) = watcher.service.store.add_watch(package, &body.settings).await?;
    Ok((if is_new { StatusCode::CREATED } else { StatusCode::OK }, Json(watch)))
}

/// Watch each package of a file. One that is watched already only gains the receivers
#[utoipa::path(post, path = "/api/v1/watches/import", request_body = Import, security(("admin" = [])), responses((status = 200, description = "How many were added.", body = Imported)))]
pub(super) async fn import(
    State(watcher): Shared,
    Body(Import { text, ecosystem, check, settings }): Body<Import>,
) -> Handled<Json<Imported>> {
    let packages =
        watcher.service.budget.parse_upload(text.len(), move || packages_in(text.as_bytes(), ecosystem)).await?;
    let packages = packages.map_err(|cause| Error::bad_request(format!("the text cannot be imported: {cause}")))?;
    check_feeds(&watcher.service, &packages).await?;
    if check {
        return Ok(Json(import_checked(&watcher.service, packages, &settings).await?));
    }
    Ok(Json(watcher.service.store.import_watches(packages, &settings).await?))
}

/// Change, pause, resume, remove or restore many watches, or attach or detach a receiver
#[utoipa::path(post, path = "/api/v1/watches/bulk", request_body = Bulk, security(("admin" = [])), responses((status = 200, description = "Which were changed.", body = BulkOutcome)))]
pub(super) async fn bulk(State(watcher): Shared, Body(body): Body<Bulk>) -> Handled<Json<BulkOutcome>> {
    let store = &watcher.service.store;
    let ids = match (body.ids, body.filter) {
        (Some(ids), None) => ids,
        (None, Some(_)) if body.action == BulkAction::Restore => {
            return Err(Error::bad_request("name the watches to restore by `ids`").into());
        }
        (None, Some(filter)) => store.watches(&filter).await?.iter().map(|watch| watch.id).collect(),
        _ => return Err(Error::bad_request("name the watches by either `ids` or `filter`").into()),
    };
    let is_change = body.action == BulkAction::Change;
    if is_change != (body.schedule.is_some() || body.min_severity.is_some()) {
        return Err(Error::bad_request("`change` takes `schedule` or `min_severity`, and no other action does").into());
    }
    if is_change {
        let changes =
            WatchChanges { schedule: body.schedule, min_severity: body.min_severity, ..WatchChanges::default() };
        return Ok(Json(store.edit_watches(&ids, &changes).await?.0));
    }
    Ok(Json(store.change_watches(&ids, body.action, body.receiver.as_deref()).await?))
}

async fn find(watcher: &Watcher, id: i64) -> Result<Watch> {
    watcher.service.store.watch(id).await?.ok_or_else(|| Error::not_found(format!("there is no watch {id}")))
}

/// One watch
#[utoipa::path(get, path = "/api/v1/watches/{id}", params(("id" = i64, Path)), responses((status = 200, description = "The watch.", body = ShownWatch)))]
pub(super) async fn show(State(watcher): Shared, Id(id): Id) -> Handled<Json<ShownWatch>> {
    Ok(Json(find(&watcher, id).await?.shown()))
}

/// Change, pause or resume a watch
#[utoipa::path(
    patch,
    path = "/api/v1/watches/{id}",
    params(("id" = i64, Path)),
    request_body = WatchChanges,
    security(("admin" = [])),
    responses((status = 200, description = "The watch.", body = ShownWatch))
)]
pub(super) async fn change(
    State(watcher): Shared,
    Id(id): Id,
    Body(changes): Body<WatchChanges>,
) -> Handled<Json<ShownWatch>> {
    Ok(Json(watcher.service.store.change_watch(id, &changes).await?))
}

/// Remove a watch
#[utoipa::path(delete, path = "/api/v1/watches/{id}", params(("id" = i64, Path)), security(("admin" = [])), responses((status = 204, description = "Its events stay, and it can be restored for seven days.")))]
pub(super) async fn remove(State(watcher): Shared, Id(id): Id) -> Handled<StatusCode> {
    watcher.service.store.remove_watch(id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Send a test event to a watch's receivers
#[utoipa::path(post, path = "/api/v1/watches/{id}/test", params(("id" = i64, Path)), security(("admin" = [])), responses((status = 200, description = "How each answered.", body = TestResults)))]
pub(super) async fn test(State(watcher): Shared, Id(id): Id) -> Handled<Json<TestResults>> {
    Ok(Json(TestResults { results: watcher.sender.test_watch(&find(&watcher, id).await?).await }))
}
