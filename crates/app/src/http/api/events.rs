//! Events, and dealing with them.

use axum::{Json, body::Bytes, extract::State, http::Uri};
use serde::{Deserialize, Serialize};
use shipdiff_base::error::{Error, Result};
use shipdiff_domain::{
    event::Event,
    inbox::{EventFilter, StateChanges},
};
use shipdiff_store::inbox::Order;
use shipdiff_watch::watcher::Watcher;
use utoipa::{IntoParams, ToSchema};

use super::{
    extract::{Body, Id},
    watches::Shared,
};
use crate::http::{
    problem::Handled,
    query::{Query, parsed},
};

const USUAL_EVENTS: u16 = 100;
const MAX_EVENTS: u16 = 1000;

#[derive(Serialize, ToSchema)]
pub(super) struct Events {
    /// The oldest first.
    events: Vec<Event>,
    /// The `after` that continues from here, now or later. An empty page means that there is nothing more yet.
    next: i64,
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

#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Resolution {
    /// Every reader of the event sees it. At most 2,000 characters.
    note: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ResolveMany {
    ids: Vec<i64>,
    note: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ReopenMany {
    ids: Vec<i64>,
}

/// What the watches have seen
#[utoipa::path(get, path = "/api/v1/events", params(EventsQuery, EventFilter), responses((status = 200, description = "A page of events.", body = Events)))]
pub(super) async fn events(State(watcher): Shared, uri: Uri) -> Handled<Json<Events>> {
    let query = Query::of(&uri);
    let EventsQuery { after, limit } = query.parse()?;
    let limit = limit.unwrap_or(USUAL_EVENTS).clamp(1, MAX_EVENTS);
    let events = watcher.service.store.find_events(&query.parse()?, Order::OldestFirst(after), limit.into()).await?;
    let next = events.last().map(|event| event.id).or(after).unwrap_or(0);
    Ok(Json(Events { events: events.into_iter().map(|event| event.with_base(&watcher.base_url)).collect(), next }))
}

async fn find(watcher: &Watcher, id: i64) -> Result<Json<Event>> {
    let event = watcher.service.store.event(id).await?;
    let event = event.ok_or_else(|| Error::not_found(format!("there is no event {id}")))?;
    Ok(Json(event.with_base(&watcher.base_url)))
}

/// One event
#[utoipa::path(get, path = "/api/v1/events/{id}", params(("id" = i64, Path)), responses((status = 200, description = "The event.", body = Event)))]
pub(super) async fn show_event(State(watcher): Shared, Id(id): Id) -> Handled<Json<Event>> {
    Ok(find(&watcher, id).await?)
}

/// Mark an event as dealt with. One that is resolved already keeps its note
#[utoipa::path(post, path = "/api/v1/events/{id}/resolve", params(("id" = i64, Path)), request_body = Resolution, security(("admin" = [])), responses((status = 200, description = "The event.", body = Event)))]
pub(super) async fn resolve(State(watcher): Shared, Id(id): Id, body: Bytes) -> Handled<Json<Event>> {
    let resolution = if body.is_empty() { Ok(Json(Resolution::default())) } else { Json::from_bytes(&body) };
    let Json(Resolution { note }) = resolution.map_err(|refusal| Error::bad_request(refusal.body_text()))?;
    watcher.service.store.resolve_events(&[id], note.as_deref()).await?;
    Ok(find(&watcher, id).await?)
}

/// Open a resolved event again
#[utoipa::path(post, path = "/api/v1/events/{id}/reopen", params(("id" = i64, Path)), security(("admin" = [])), responses((status = 200, description = "The event. One that needs nothing stays resolved.", body = Event)))]
pub(super) async fn reopen(State(watcher): Shared, Id(id): Id) -> Handled<Json<Event>> {
    watcher.service.store.reopen_events(&[id]).await?;
    Ok(find(&watcher, id).await?)
}

/// Mark many events as dealt with
#[utoipa::path(post, path = "/api/v1/events/resolve", request_body = ResolveMany, security(("admin" = [])), responses((status = 200, description = "Which were changed.", body = StateChanges)))]
pub(super) async fn resolve_many(State(watcher): Shared, Body(body): Body<ResolveMany>) -> Handled<Json<StateChanges>> {
    Ok(Json(watcher.service.store.resolve_events(&body.ids, body.note.as_deref()).await?))
}

/// Open many events again
#[utoipa::path(post, path = "/api/v1/events/reopen", request_body = ReopenMany, security(("admin" = [])), responses((status = 200, description = "Which were changed.", body = StateChanges)))]
pub(super) async fn reopen_many(State(watcher): Shared, Body(body): Body<ReopenMany>) -> Handled<Json<StateChanges>> {
    Ok(Json(watcher.service.store.reopen_events(&body.ids).await?))
}
