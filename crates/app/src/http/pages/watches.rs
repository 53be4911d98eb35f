//! The page of the watches, and that of their receivers.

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

use super::{
    filters,
    layout::Visit,
    template::render,
    watch_frame::{framed, link},
};

const PAGE_WATCHES: i64 = 50;
const PAGE_RECEIVERS: i64 = 20;
const PAGE_ALERTS: i64 = 10;

#[derive(Template)]
#[template(path = "watches/packages.html")]
struct PackagesPage<'a> {
    is_admin: bool,
    /// All of them, since any can be chosen for a watch.
    receivers: Vec<ReceiverStatus>,
    filter: &'a str,
    watches: Vec<ShownWatch>,
    watch_pages: Pages,
    removed: Vec<ShownWatch>,
    removed_pages: Pages,
}

#[derive(Template)]
#[template(path = "watches/receivers.html")]
struct ReceiversPage<'a> {
    is_admin: bool,
    alerts: Vec<Alert>,
    alert_pages: Pages,
    receivers: &'a [ReceiverStatus],
    receiver_pages: Pages,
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
        let starting_at = |start: i64| link(visit, &[(key, &start.to_string())]);
        let previous = (start > 0).then(|| starting_at((start - size).max(0)));
        Ok(Self { start, end, total, previous, next: (end < total).then(|| starting_at(end)) })
    }

    fn of<'a, T>(&self, all: &'a [T]) -> &'a [T] {
        &all[self.start as usize..self.end as usize]
    }
}

pub(in crate::http) async fn packages(State(watcher): State<Arc<Watcher>>, visit: Visit) -> Response {
    packages_page(&watcher.service.store, &visit).await.unwrap_or_else(|error| visit.error(&error, None))
}

async fn packages_page(store: &Store, visit: &Visit) -> Result<Response> {
    let filter = visit.query.get("filter").unwrap_or_default();
    let watch_pages = Pages::new(visit, "start", PAGE_WATCHES, store.count_watches(filter).await?)?;
    let removed = store.removed_watches(filter).await?;
    let removed_pages = Pages::new(visit, "removed", PAGE_WATCHES, removed.len() as i64)?;
    let page = PackagesPage {
        is_admin: visit.is_admin(),
        receivers: store.receivers().await?,
        filter,
        watches: store.find_watches(filter, watch_pages.start, PAGE_WATCHES).await?.iter().map(Watch::shown).collect(),
        watch_pages,
        removed: removed_pages.of(&removed).iter().map(Watch::shown).collect(),
        removed_pages,
    };
    framed(store, visit, "Watched packages", render(&page)).await
}

pub(in crate::http) async fn receivers(State(watcher): State<Arc<Watcher>>, visit: Visit) -> Response {
    receivers_page(&watcher.service.store, &visit).await.unwrap_or_else(|error| visit.error(&error, None))
}

async fn receivers_page(store: &Store, visit: &Visit) -> Result<Response> {
    let receivers = store.receivers().await?;
    let alert_pages = Pages::new(visit, "alerts", PAGE_ALERTS, store.count_undelivered().await?)?;
    let mut alerts = Vec::new();
    for delivery in store.undelivered(alert_pages.start, PAGE_ALERTS).await? {
        let receiver = receivers.iter().find(|receiver| receiver.id == delivery.receiver);
        let receiver = receiver.map_or("a removed receiver", |receiver| &receiver.name).to_owned();
        alerts.extend(store.event(delivery.event_id).await?.map(|event| Alert { delivery, event, receiver }));
    }
    let receiver_pages = Pages::new(visit, "receivers", PAGE_RECEIVERS, receivers.len() as i64)?;
    let receivers = receiver_pages.of(&receivers);
    let page = ReceiversPage { is_admin: visit.is_admin(), alerts, alert_pages, receivers, receiver_pages };
    framed(store, visit, "Receivers", render(&page)).await
}

/// A pattern has no page of its own, but it has events.
fn page_of(watch: &ShownWatch) -> String {
    if watch.name.contains('*') {
        return format!("/watches?state=all&ecosystem={}&name={}", watch.ecosystem, encode(&watch.name));
    }
    Address::package(watch.ecosystem, &watch.name).to_string()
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
