//! Events: as entries of the inbox, on a page of their own, and as a feed.

use std::sync::Arc;

use askama::Template;
use axum::{
    extract::{Path, State},
    http::header,
    response::{IntoResponse, Response},
};
use shipdiff_analysis::kinds::When;
use shipdiff_assess::findings::{Finding, Rule, Severity};
use shipdiff_base::{
    clock,
    error::{Error, Result},
};
use shipdiff_domain::{
    address::{Address, absolute},
    event::{Event, EventType},
    inbox::{EventFilter, EventState},
    known::Observation,
};
use shipdiff_registry::PackageId;
use shipdiff_store::{handle::Store, inbox::Order};
use shipdiff_watch::watcher::Watcher;

use super::{
    filters,
    layout::Visit,
    template::render,
    watch_frame::{framed, link},
};
use crate::http::{problem::Handled, query::Query};

const FEED_ENTRIES: i64 = 200;
const RELATED_EVENTS: i64 = 10;
/// The rest of an event's lines are one click away.
const OPEN_LINES: usize = 3;

/// An event as the inbox shows it.
pub(super) struct Entry {
    pub event: Event,
    pub lines: Vec<Line>,
    pub more_lines: Vec<Line>,
}

/// A finding, a new effect or the provenance.
pub(super) struct Line {
    /// A severity, or `effect`.
    pub label: String,
    pub rule: Option<Rule>,
    pub text: String,
    pub code: String,
    pub place: Option<String>,
}

impl Line {
    fn of(finding: &Finding) -> Self {
        Self {
            label: finding.severity.to_string(),
            rule: Some(finding.rule),
            text: finding.message.clone(),
            code: String::new(),
            place: finding.place(),
        }
    }
}

impl Entry {
    pub fn new(event: Event) -> Self {
        let (raised, notes): (Vec<_>, Vec<_>) =
            event.findings.iter().partition(|finding| finding.severity > Severity::Info);
        let mut lines: Vec<_> = raised.iter().copied().map(Line::of).collect();
        for effect in event.effects.iter().filter(|effect| effect.when != When::Test) {
            let text = format!("{}, new code {}:", effect.when.phrase(), effect.effect.verb());
            let code = if effect.code.is_empty() { &effect.api } else { &effect.code }.clone();
            let decoded: String = effect.unseen_detail().map(|detail| format!(" = {detail}")).collect();
            lines.push(Line {
                label: "effect".into(),
                rule: None,
                text,
                code: code + &decoded,
                place: Some(effect.place()),
            });
        }
        if let Some(provenance) = &event.provenance {
            lines.push(Line {
                rule: None,
                label: "info".into(),
                text: provenance.describe(),
                code: String::new(),
                place: None,
            });
        }
        if let Some(source) = &event.source {
            lines.push(Line {
                rule: None,
                label: "info".into(),
                text: source.headline(),
                code: String::new(),
                place: None,
            });
        }
        lines.extend(notes.into_iter().map(Line::of));
        let more_lines = lines.split_off(lines.len().min(OPEN_LINES));

        Self { event, lines, more_lines }
    }

    pub fn is_open(&self) -> bool {
        self.event.state == EventState::Open
    }
}

/// A page has a third state, `all`, since it shows the open events unless it is told otherwise.
pub(super) fn filter_in(query: &Query) -> Result<EventFilter> {
    if query.get("state") == Some("all") { query.without("state").parse() } else { query.parse() }
}

#[derive(Template)]
#[template(path = "watches/event.html")]
struct EventPage {
    is_admin: bool,
    entry: Entry,
    package: Address,
    /// The files of a removed release, if a copy was kept.
    kept: Option<Address>,
    /// What else became of this version.
    others: Vec<Event>,
}

#[derive(Template)]
#[template(path = "watches/pending.html")]
struct PendingPage {
    observation: Observation,
}

pub(in crate::http) async fn event(
    State(watcher): State<Arc<Watcher>>,
    Path(uid): Path<String>,
    visit: Visit,
) -> Response {
    event_page(&watcher.service.store, &uid, &visit).await.unwrap_or_else(|error| visit.error(&error, None))
}

async fn event_page(store: &Store, uid: &str, visit: &Visit) -> Result<Response> {
    // In this order, a review that ends meanwhile is found as its event.
    if let Some(observation) = store.pending_review(uid).await? {
        let title = observation.event.headline();
        return framed(store, visit, &title, render(&PendingPage { observation })).await;
    }
    let event = store.event_with_uid(uid).await?;
    let event = event.ok_or_else(|| Error::not_found("there is no such event, or it is no longer kept"))?;
    let package = Address::package(event.ecosystem, &event.name);
    let files = package.clone().below("none").below(&event.version);
    let kept = event.digest.as_ref().map(|digest| files.with("to_digest", digest));
    let mut others = store.events_of(&event.package(), &event.version, RELATED_EVENTS).await?;
    others.retain(|other| other.id != event.id);
    let title = event.headline();
    let page = EventPage { is_admin: visit.is_admin(), entry: Entry::new(event), package, kept, others };
    framed(store, visit, &title, render(&page)).await
}

/// The events of a release that a reader of its diff should know of: the open ones, and its removal.
pub(super) async fn about_release(store: &Store, package: &PackageId, version: &str) -> Result<Vec<Event>> {
    let mut events = store.events_of(package, version, RELATED_EVENTS).await?;
    let last_move = events.iter().find(|event| matches!(event.r#type, EventType::Removed | EventType::Restored));
    let removal = last_move.filter(|event| event.r#type == EventType::Removed).map(|event| event.id);
    events.retain(|event| event.state == EventState::Open || event.note.is_some() || Some(event.id) == removal);
    Ok(events)
}

#[derive(Template)]
#[template(path = "feed.xml")]
struct Feed {
    address: String,
    updated: String,
    events: Vec<Event>,
}

pub(in crate::http) async fn feed(State(watcher): State<Arc<Watcher>>, visit: Visit) -> Handled<Response> {
    let filter = filter_in(&visit.query)?;
    let events = watcher.service.store.find_events(&filter, Order::NewestFirst(None), FEED_ENTRIES).await?;
    let feed = Feed {
        address: absolute(Some(&watcher.base_url), link(&visit, &[])),
        updated: events.iter().map(updated_at).max().map_or_else(|| clock::rfc3339(0), str::to_owned),
        events: events.into_iter().map(|event| event.with_base(&watcher.base_url)).collect(),
    };
    // XML forbids these two even when escaped. Control characters have been drawn already.
    let xml = render(&feed).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    Ok(([(header::CONTENT_TYPE, "application/atom+xml; charset=utf-8")], xml).into_response())
}

fn updated_at(event: &Event) -> &str {
    event.resolved_at.as_ref().unwrap_or(&event.timestamp)
}
