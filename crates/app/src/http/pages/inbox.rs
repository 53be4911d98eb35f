//! The inbox: the events that are open, the worst first, and whatever could be keeping others from it.

use std::{sync::Arc, time::Duration};

use askama::Template;
use axum::{extract::State, response::Response};
use shipdiff_archive::Ecosystem;
use shipdiff_assess::findings::Severity;
use shipdiff_base::{clock, error::Result, plural::count};
use shipdiff_domain::{
    event::Event,
    feed::{FeedStatus, needs_feed},
    inbox::{EventFilter, EventState},
    known::Observation,
};
use shipdiff_service::service::Service;
use shipdiff_store::{
    handle::Store,
    inbox::{MAX_COUNT, Order},
};
use shipdiff_watch::watcher::Watcher;

use super::{
    filters,
    layout::Visit,
    template::{Link, render},
    timeline::{Entry, filter_in},
    watch_frame::{framed, link},
};
use crate::http::query::Query;

const PAGE_EVENTS: usize = 50;
const SIDE_ROWS: i64 = 8;

/// A feed that is overdue by this much has no reader.
const ABANDONED_AFTER: Duration = Duration::from_secs(600);

#[derive(Template)]
#[template(path = "watches/inbox.html")]
struct Page<'a> {
    is_admin: bool,
    query: &'a Query,
    views: Vec<Link>,
    /// The open events of each severity.
    counts: Vec<(Severity, Link)>,
    warnings: Vec<String>,
    is_filtered: bool,
    shows_open: bool,
    entries: Vec<Entry>,
    first_page: Option<String>,
    next_page: Option<String>,
    atom: String,
    pending: Vec<Observation>,
    pending_count: i64,
    latest: Vec<Event>,
    feeds: Vec<FeedStatus>,
}

impl Page<'_> {
    fn open_on_page(&self) -> usize {
        self.entries.iter().filter(|entry| entry.is_open()).count()
    }
}

pub(in crate::http) async fn inbox(State(watcher): State<Arc<Watcher>>, visit: Visit) -> Response {
    page(&watcher.service, &visit).await.unwrap_or_else(|error| visit.error(&error, None))
}

async fn page(service: &Service, visit: &Visit) -> Result<Response> {
    let (store, query) = (&service.store, &visit.query);
    let state = query.get("state").unwrap_or("open");
    let mut filter = filter_in(query)?;
    if query.get("state").is_none() {
        filter.state = Some(EventState::Open);
    }
    // Most events never needed anything, and would bury those that somebody has dealt with.
    if filter.state == Some(EventState::Resolved) {
        filter.min_severity = filter.min_severity.max(Some(Severity::Medium));
    }
    let before = query.parsed("before")?;
    let mut events =
        store.find_events(&filter, order_of(store, &filter, before).await?, PAGE_EVENTS as i64 + 1).await?;
    let has_more = events.len() > PAGE_EVENTS;
    events.truncate(PAGE_EVENTS);

    let view =
        |(text, value)| Link::new(text, link(visit, &[("state", value), ("before", "")])).current(state == value);
    let (feeds, mut warnings) = feeds_and_warnings(service).await?;
    let failing = store.count_failing_watches().await?;
    if failing > 0 {
        let packages = count(failing as usize, "watched package");
        warnings.push(format!(
            "{packages} could not be checked, so releases may be missing here. The list of packages says why"
        ));
    }
    let page = Page {
        is_admin: visit.is_admin(),
        query,
        views: [("Open", "open"), ("Resolved", "resolved"), ("All events", "all")].map(view).into(),
        counts: open_counts(store).await?,
        warnings,
        is_filtered: ["min_severity", "ecosystem", "name", "search", "since"]
            .iter()
            .any(|key| query.get(key).is_some()),
        shows_open: state == "open",
        first_page: before.map(|_| link(visit, &[("before", "")])),
        next_page: events.last().filter(|_| has_more).map(|last| link(visit, &[("before", &last.id.to_string())])),
        entries: events.into_iter().map(Entry::new).collect(),
        atom: link(visit, &[("before", "")]).replacen("/watches", "/feed.atom", 1),
        pending: store.pending_reviews(SIDE_ROWS).await?,
        pending_count: store.count_pending_reviews().await?,
        latest: store.find_events(&EventFilter::default(), Order::NewestFirst(None), SIDE_ROWS).await?,
        feeds,
    };
    framed(store, visit, "Inbox", render(&page)).await
}

async fn order_of(store: &Store, filter: &EventFilter, before: Option<i64>) -> Result<Order> {
    if filter.state != Some(EventState::Open) {
        return Ok(Order::NewestFirst(before));
    }
    let Some(id) = before else { return Ok(Order::WorstFirst(None)) };
    Ok(Order::WorstFirst(Some((store.event(id).await?.map_or(Severity::High, |event| event.severity), id))))
}

async fn open_counts(store: &Store) -> Result<Vec<(Severity, Link)>> {
    let mut counts = Vec::new();
    for severity in [Severity::High, Severity::Medium] {
        let text = match store.count_open_events(severity).await? {
            0 => continue,
            number if number > MAX_COUNT => format!("over {MAX_COUNT} {severity}"),
            number => format!("{number} {severity}"),
        };
        counts.push((severity, Link::new(&text, format!("/watches?min_severity={severity}"))));
    }
    Ok(counts)
}

async fn feeds_and_warnings(service: &Service) -> Result<(Vec<FeedStatus>, Vec<String>)> {
    let patterns = service.store.patterns().await?;
    let (mut feeds, mut warnings) = (Vec::new(), Vec::new());
    for ecosystem in Ecosystem::ALL {
        let has_pattern = patterns.iter().any(|watch| watch.package.ecosystem == ecosystem && !watch.paused);
        let is_read_here = service.settings.feed(ecosystem).is_some();
        if !has_pattern && !is_read_here {
            continue;
        }
        match service.store.feed_status(ecosystem).await? {
            Some(status) => {
                warnings.extend(warnings_of(&status));
                feeds.push(status);
            }
            None if !is_read_here => warnings.push(needs_feed(ecosystem)),
            None => {}
        }
    }
    Ok((feeds, warnings))
}

fn warnings_of(status: &FeedStatus) -> Vec<String> {
    let registry = status.ecosystem.title();
    let mut warnings = Vec::new();
    if let Some(error) = &status.last_error {
        warnings.push(format!("the feed of {registry} cannot be read, so releases may be missing here: {error}"));
    } else if clock::since(status.next_read_at) > ABANDONED_AFTER {
        warnings.push(format!("no node is reading the feed of {registry}, so releases are missing here"));
    }
    if let Some(failure) = &status.failure {
        let packages = count(status.failing as usize, "package");
        warnings.push(format!("{packages} from the feed of {registry} could not be checked yet, such as {failure}"));
    }
    warnings
}

fn lag_of(status: &FeedStatus) -> String {
    match status.lag().as_secs() {
        seconds @ ..120 => count(seconds as usize, "second"),
        seconds @ ..7200 => count(seconds as usize / 60, "minute"),
        seconds => count(seconds as usize / 3600, "hour"),
    }
}
