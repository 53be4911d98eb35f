use std::sync::Arc;

use axum::{
    Json,
    extract::State,
    http::{StatusCode, Uri},
};
use serde::{Deserialize, Serialize};
use shipdiff_archive::Ecosystem;
use shipdiff_base::error::{Error, Result};
use shipdiff_domain::{
    event::Event,
    watch::{BulkAction, BulkOutcome, ShownWatch, Watch, WatchChanges},
};
use shipdiff_registry::PackageId;
use shipdiff_store::watches::Imported;
use shipdiff_watch::{import::packages_in, lookup::import_checked, sender::TestResult, watcher::Watcher};
use utoipa::{IntoParams, ToSchema};

use super::extract::{Body, Id};
use crate::http::{
    problem::Handled,
    query::{Query, parsed},
};

const USUAL_EVENTS: u16 = 100;
const MAX_EVENTS: u16 = 1000;

pub(super) type Shared = State<Arc<Watcher>>;

#[derive(Deserialize, ToSchema)]
pub(super) struct NewWatch {
    ecosystem: Ecosystem,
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

#[derive(Serialize, ToSchema)]
pub(super) struct Events {
    /// The oldest first.
    events: Vec<Event>,
    /// The `after` that continues from here, now or later. An empty page means that there is nothing more yet.
    next: i64,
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
    let package = PackageId::new(body.ecosystem, &body.name).map_err(Error::from)?;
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
    if check {
        return Ok(Json(import_checked(&watcher.service, packages, &settings).await?));
    }
    Ok(Json(watcher.service.store.import_watches(packages, &settings).await?))
}

/// Pause, resume, remove or restore many watches, or attach or detach a receiver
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

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct EventsQuery {
    /// An event's id, or `next`.
    #[serde(default, deserialize_with = "parsed")]
    after: Option<i64>,
    /// 100 by default, and at most 1000.
    #[serde(default, deserialize_with = "parsed")]
    limit: Option<u16>,
}

/// What the watches have seen
#[utoipa::path(
    get,
    path = "/api/v1/events",
    params(EventsQuery),
    responses((status = 200, description = "A page of events.", body = Events))
)]
pub(super) async fn events(State(watcher): Shared, uri: Uri) -> Handled<Json<Events>> {
    let query: EventsQuery = Query::of(&uri).parse()?;
    let after = query.after.unwrap_or(0);
    let limit = query.limit.unwrap_or(USUAL_EVENTS).clamp(1, MAX_EVENTS);
    let events = watcher.service.store.events_after(after, limit.into()).await?;
    let next = events.last().map_or(after, |it| it.id);
    Ok(Json(Events { events: events.into_iter().map(|it| it.with_base(&watcher.base_url)).collect(), next }))
}
