use std::sync::Arc;

use axum::{
    Json,
    extract::State,
    http::{StatusCode, Uri},
};
use serde::{Deserialize, Serialize};
use shipdiff_archive::Ecosystem;
use shipdiff_registry::PackageId;
use utoipa::{IntoParams, ToSchema};

use super::{Body, Id, Query};
use crate::{
    domain::{Delivery, Event, ShownWatch, Watch, WatchChanges},
    error::{Error, Result},
    http::query::parsed,
    store::Imported,
    watch::{TestResult, Watcher, packages_in},
};

const USUAL_EVENTS: u16 = 100;
const MAX_EVENTS: u16 = 1000;
const MAX_FAILED_DELIVERIES: i64 = 1000;

type Shared = State<Arc<Watcher>>;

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

#[derive(Serialize, ToSchema)]
pub(super) struct Deliveries {
    deliveries: Vec<Delivery>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct TestResults {
    results: Vec<TestResult>,
}

/// Every watch, without its secrets and addresses
#[utoipa::path(get, path = "/api/v1/watches", responses((status = 200, description = "The watches.", body = Watches)))]
pub(super) async fn list(State(watcher): Shared) -> Result<Json<Watches>> {
    Ok(Json(Watches { watches: watcher.service.store.watches().await?.iter().map(Watch::shown).collect() }))
}

/// Watch a package
#[utoipa::path(
    post,
    path = "/api/v1/watches",
    request_body = NewWatch,
    security(("admin" = [])),
    responses((status = 201, description = "The new watch.", body = ShownWatch), (status = 200, description = "One just like it.", body = ShownWatch))
)]
pub(super) async fn add(State(watcher): Shared, Body(body): Body<NewWatch>) -> Result<(StatusCode, Json<ShownWatch>)> {
    let mut watch = Watch::new(PackageId::new(body.ecosystem, &body.name)?);
    let generated_secrets = watch.change(body.settings)?;
    Ok(match watcher.service.store.add_watch(watch).await? {
        (watch, true) => (StatusCode::CREATED, Json(ShownWatch { generated_secrets, ..watch.shown() })),
        (twin, false) => (StatusCode::OK, Json(twin.shown())),
    })
}

/// Watch each package of a file that is not watched yet
#[utoipa::path(post, path = "/api/v1/watches/import", request_body = Import, security(("admin" = [])), responses((status = 200, description = "How many were added.", body = Imported)))]
pub(super) async fn import(
    State(watcher): Shared,
    Body(Import { text, ecosystem, settings }): Body<Import>,
) -> Result<Json<Imported>> {
    let packages =
        watcher.service.budget.parse_upload(text.len(), move || packages_in(text.as_bytes(), ecosystem)).await?;
    let packages = packages.map_err(|cause| Error::bad_request(format!("the text cannot be imported: {cause}")))?;
    watcher.service.store.import_watches(packages, settings).await.map(Json)
}

async fn find(watcher: &Watcher, id: i64) -> Result<Watch> {
    watcher.service.store.watch(id).await?.ok_or_else(|| Error::not_found(format!("there is no watch {id}")))
}

/// One watch
#[utoipa::path(get, path = "/api/v1/watches/{id}", params(("id" = i64, Path)), responses((status = 200, description = "The watch.", body = ShownWatch)))]
pub(super) async fn show(State(watcher): Shared, Id(id): Id) -> Result<Json<ShownWatch>> {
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
) -> Result<Json<ShownWatch>> {
    watcher.service.store.change_watch(id, |it| it.change(changes)).await.map(Json)
}

/// Remove a watch
#[utoipa::path(delete, path = "/api/v1/watches/{id}", params(("id" = i64, Path)), security(("admin" = [])), responses((status = 204, description = "Its events stay.")))]
pub(super) async fn remove(State(watcher): Shared, Id(id): Id) -> Result<StatusCode> {
    watcher.service.store.remove_watch(id).await.map(|()| StatusCode::NO_CONTENT)
}

/// Send a test event to a watch's receivers
#[utoipa::path(post, path = "/api/v1/watches/{id}/test", params(("id" = i64, Path)), security(("admin" = [])), responses((status = 200, description = "How each answered.", body = TestResults)))]
pub(super) async fn test(State(watcher): Shared, Id(id): Id) -> Result<Json<TestResults>> {
    Ok(Json(TestResults { results: watcher.test(&find(&watcher, id).await?).await }))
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
pub(super) async fn events(State(watcher): Shared, uri: Uri) -> Result<Json<Events>> {
    let query: EventsQuery = Query::of(&uri).parse()?;
    let after = query.after.unwrap_or(0);
    let limit = query.limit.unwrap_or(USUAL_EVENTS).clamp(1, MAX_EVENTS);
    let events = watcher.service.store.events_after(after, limit.into()).await?;
    let next = events.last().map_or(after, |it| it.id);
    Ok(Json(Events { events: events.into_iter().map(|it| it.with_base(&watcher.base_url)).collect(), next }))
}

/// The latest deliveries whose last attempt failed
#[utoipa::path(get, path = "/api/v1/deliveries", responses((status = 200, description = "At most 1000, the newest first.", body = Deliveries)))]
pub(super) async fn deliveries(State(watcher): Shared) -> Result<Json<Deliveries>> {
    Ok(Json(Deliveries { deliveries: watcher.service.store.failed_deliveries(MAX_FAILED_DELIVERIES).await? }))
}

/// Deliver an event again
#[utoipa::path(post, path = "/api/v1/deliveries/{id}/redeliver", params(("id" = i64, Path)), security(("admin" = [])), responses((status = 200, description = "It is pending.", body = Delivery)))]
pub(super) async fn redeliver(State(watcher): Shared, Id(id): Id) -> Result<Json<Delivery>> {
    watcher.redeliver(id).await.map(Json)
}
