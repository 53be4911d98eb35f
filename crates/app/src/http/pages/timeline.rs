//! The watches and their events, as a page and as a feed.

use std::sync::Arc;

use askama::Template;
use axum::{
    extract::State,
    http::header,
    response::{IntoResponse, Response},
};

use super::{Visit, filters, render};
use crate::{
    address::absolute,
    clock,
    domain::{Delivery, DeliveryStatus, Event, ShownWatch, Watch},
    error::Result,
    watch::Watcher,
};

const PAGE_ROWS: i64 = 50;
const FEED_ENTRIES: i64 = 200;

#[derive(Template)]
#[template(path = "timeline.html")]
struct Timeline<'a> {
    filter: &'a str,
    watches: Vec<ShownWatch>,
    more_watches: Option<i64>,
    failed: Vec<(Delivery, Event)>,
    events: Vec<Event>,
    older_events: Option<i64>,
}

pub(in crate::http) async fn timeline(State(watcher): State<Arc<Watcher>>, visit: Visit) -> Response {
    page(&watcher, &visit).await.unwrap_or_else(|error| visit.error(&error, None))
}

async fn page(watcher: &Watcher, visit: &Visit) -> Result<Response> {
    let (store, query) = (&watcher.service.store, &visit.query);
    let (filter, start) =
        (query.get("filter").unwrap_or_default(), i64::from(query.parsed::<u32>("start")?.unwrap_or(0)));
    let watches: Vec<_> = store.find_watches(filter, start, PAGE_ROWS).await?.iter().map(Watch::shown).collect();
    let events = store.events_before(query.parsed("before")?.unwrap_or(i64::MAX), PAGE_ROWS).await?;
    let mut failed = Vec::new();
    for delivery in store.failed_deliveries(PAGE_ROWS).await? {
        failed.extend(store.event(delivery.event_id).await?.map(|event| (delivery, event)));
    }
    let more_watches = (watches.len() as i64 == PAGE_ROWS).then_some(start + PAGE_ROWS);
    let older_events = events.last().filter(|_| events.len() as i64 == PAGE_ROWS).map(|it| it.id);
    Ok(visit.page("Watches", &Timeline { filter, watches, more_watches, failed, events, older_events }))
}

#[derive(Template)]
#[template(path = "feed.xml")]
struct Feed {
    address: String,
    updated: String,
    events: Vec<Event>,
}

pub(in crate::http) async fn feed(State(watcher): State<Arc<Watcher>>) -> Result<Response> {
    let events = watcher.service.store.events_before(i64::MAX, FEED_ENTRIES).await?;
    let feed = Feed {
        address: absolute(Some(&watcher.base_url), "/feed.atom"),
        updated: events.iter().map(|it| it.timestamp.clone()).max().unwrap_or_else(|| clock::rfc3339(0)),
        events: events.into_iter().map(|it| it.with_base(&watcher.base_url)).collect(),
    };
    // XML forbids these two even when escaped. Control characters have been drawn already.
    let xml = render(&feed).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    Ok(([(header::CONTENT_TYPE, "application/atom+xml; charset=utf-8")], xml).into_response())
}

fn severity_name(watch: &ShownWatch) -> String {
    watch.min_severity.map(|it| it.to_string()).unwrap_or_default()
}
