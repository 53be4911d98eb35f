//! The page of the timeline, the watches and their receivers.

use std::sync::Arc;

use askama::Template;
use axum::{extract::State, response::Response};
use shipdiff_base::error::Result;
use shipdiff_domain::{
    address::{Address, encode},
    delivery::{Delivery, DeliveryStatus},
    event::Event,
    receiver::{ReceiverKind, ReceiverStatus},
    schedule::Schedule,
    watch::{ShownWatch, Watch},
};
use shipdiff_store::handle::Store;
use shipdiff_watch::watcher::Watcher;

use super::{filters, layout::Visit, timeline::Entry};

const PAGE_EVENTS: usize = 20;
const PAGE_WATCHES: i64 = 50;
const PAGE_RECEIVERS: i64 = 20;
const PAGE_ALERTS: i64 = 10;
/// The parameters that say which part of each list is shown. A link changes one, and keeps the others.
const VIEW: [&str; 5] = ["filter", "start", "before", "alerts", "receivers"];

#[derive(Template)]
#[template(path = "watches/page.html")]
struct Page<'a> {
    is_admin: bool,
    sign_in: String,
    entries: Vec<Entry>,
    newest_events: Option<String>,
    older_events: Option<String>,
    alerts: Vec<Alert>,
    alert_pages: Pages,
    /// All of them, since any can be chosen for a watch.
    receivers: Vec<ReceiverStatus>,
    receiver_pages: Pages,
    filter: &'a str,
    watches: Vec<ShownWatch>,
    watch_pages: Pages,
}

/// A delivery that has failed or is held.
struct Alert {
    delivery: Delivery,
    event: Event,
    receiver: String,
}

/// Which part of a list is shown.
struct Pages {
    start: i64,
    end: i64,
    total: i64,
    previous: Option<String>,
    next: Option<String>,
}

impl Pages {
    /// A list that has shrunk shows its last page rather than an empty one.
    fn new(visit: &Visit, key: &str, size: i64, total: i64) -> Result<Self> {
        let asked = i64::from(visit.query.parsed::<u32>(key)?.unwrap_or(0));
        let start = if asked < total { asked } else { (total - 1).max(0) / size * size };
        let end = total.min(start + size);
        let previous = (start > 0).then(|| link(visit, key, Some((start - size).max(0))));
        Ok(Self { start, end, total, previous, next: (end < total).then(|| link(visit, key, Some(end))) })
    }
}

fn link(visit: &Visit, key: &str, value: Option<i64>) -> String {
    let mut parameters = Vec::new();
    for kept in VIEW.into_iter().filter(|kept| *kept != key) {
        parameters.extend(visit.query.get(kept).map(|value| format!("{kept}={}", encode(value))));
    }
    parameters.extend(value.map(|value| format!("{key}={value}")));
    format!("/watches?{}", parameters.join("&"))
}

pub(in crate::http) async fn watches(State(watcher): State<Arc<Watcher>>, visit: Visit) -> Response {
    page(&watcher.service.store, &visit).await.unwrap_or_else(|error| visit.error(&error, None))
}

async fn page(store: &Store, visit: &Visit) -> Result<Response> {
    let before = visit.query.parsed("before")?;
    let mut events = store.events_before(before.unwrap_or(i64::MAX), PAGE_EVENTS as i64 + 1).await?;
    let has_older = events.len() > PAGE_EVENTS;
    events.truncate(PAGE_EVENTS);

    let receivers = store.receivers().await?;
    let alert_pages = Pages::new(visit, "alerts", PAGE_ALERTS, store.count_undelivered().await?)?;
    let mut alerts = Vec::new();
    for delivery in store.undelivered(alert_pages.start, PAGE_ALERTS).await? {
        let receiver = receivers.iter().find(|receiver| receiver.id == delivery.receiver);
        let receiver = receiver.map_or("a removed receiver", |receiver| &receiver.name).to_owned();
        alerts.extend(store.event(delivery.event_id).await?.map(|event| Alert { delivery, event, receiver }));
    }

    let filter = visit.query.get("filter").unwrap_or_default();
    let watch_pages = Pages::new(visit, "start", PAGE_WATCHES, store.count_watches(filter).await?)?;
    let page = Page {
        is_admin: visit.is_admin(),
        sign_in: format!("/sign-in?next={}", encode(link(visit, "", None).trim_end_matches('?'))),
        newest_events: before.map(|_| link(visit, "before", None)),
        older_events: events.last().filter(|_| has_older).map(|last| link(visit, "before", Some(last.id))),
        entries: events.into_iter().map(Entry::new).collect(),
        alerts,
        alert_pages,
        receiver_pages: Pages::new(visit, "receivers", PAGE_RECEIVERS, receivers.len() as i64)?,
        receivers,
        filter,
        watches: store.find_watches(filter, watch_pages.start, PAGE_WATCHES).await?.iter().map(Watch::shown).collect(),
        watch_pages,
    };
    Ok(visit.page("Watches", &page))
}

impl Page<'_> {
    fn shown_receivers(&self) -> &[ReceiverStatus] {
        &self.receivers[self.receiver_pages.start as usize..self.receiver_pages.end as usize]
    }
}

fn severity_name(watch: &ShownWatch) -> String {
    watch.min_severity.map(|severity| severity.to_string()).unwrap_or_default()
}

fn schedule_in_words(watch: &ShownWatch) -> String {
    let words = watch.schedule.parse().ok().as_ref().and_then(Schedule::in_words);
    words.unwrap_or_else(|| format!("on the cron line `{}`", watch.schedule))
}

/// Only the message of a failed poll is stored. The commonest names flags and addresses that a reader does not need.
fn failure_in_words(watch: &ShownWatch, error: &str) -> String {
    if error.ends_with(&format!(" has no package {}", watch.name)) {
        return "The registry has no package of this name.".into();
    }
    format!("The last check failed: {error}.")
}

fn watch_count(number: &i64) -> String {
    if *number == 1 { "1 watch".into() } else { format!("{number} watches") }
}
