//! Events: as entries of the timeline, on a page of their own, and as a feed.

use std::sync::Arc;

use askama::Template;
use axum::{
    extract::{Path, State},
    http::header,
    response::{IntoResponse, Response},
};
use shipdiff_analysis::kinds::When;
use shipdiff_assess::findings::{Finding, Outcome, Rule, Severity};
use shipdiff_base::{clock, error::Error};
use shipdiff_domain::{
    address::{Address, absolute},
    event::{Event, EventType},
};
use shipdiff_watch::watcher::Watcher;

use super::{filters, layout::Visit, template::render};
use crate::http::problem::Handled;

const FEED_ENTRIES: i64 = 200;
/// The rest of an event's lines are one click away.
const OPEN_LINES: usize = 5;

/// An event as the timeline shows it.
pub(super) struct Entry {
    pub event: Event,
    /// The severity whose colour it has, or nothing.
    pub tone: &'static str,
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
            let text = format!("new {} on {}:", effect.effect.to_string().replace('-', " "), effect.when);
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

        let is_high = raised.iter().any(|finding| finding.severity == Severity::High);
        let tone = match event.r#type {
            _ if is_high || event.outcome == Some(Outcome::Incomplete) => "high",
            _ if !raised.is_empty() => "medium",
            EventType::Removed | EventType::Restored | EventType::Yanked | EventType::ArtifactChanged => "medium",
            _ => "",
        };
        Self { event, tone, lines, more_lines }
    }
}

#[derive(Template)]
#[template(path = "watches/event.html")]
struct EventPage {
    entry: Entry,
    package: Address,
    /// The files of a removed release, if a copy was kept.
    kept: Option<Address>,
}

pub(in crate::http) async fn event(
    State(watcher): State<Arc<Watcher>>,
    Path(uid): Path<String>,
    visit: Visit,
) -> Response {
    let found = watcher.service.store.event_with_uid(&uid).await;
    let event = match found
        .and_then(|event| event.ok_or_else(|| Error::not_found("there is no such event, or it is no longer kept")))
    {
        Ok(event) => event,
        Err(error) => return visit.error(&error, None),
    };
    let package = Address::package(event.ecosystem, &event.name);
    let files = package.clone().below("none").below(&event.version);
    let kept = event.digest.as_ref().map(|digest| files.with("to_digest", digest));
    visit.page(&event.headline(), &EventPage { entry: Entry::new(event), package, kept })
}

#[derive(Template)]
#[template(path = "feed.xml")]
struct Feed {
    address: String,
    updated: String,
    events: Vec<Event>,
}

pub(in crate::http) async fn feed(State(watcher): State<Arc<Watcher>>) -> Handled<Response> {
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
