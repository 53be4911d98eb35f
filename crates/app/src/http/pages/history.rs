//! What a package's page says of a release once it has been analysed.

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};
use shipdiff_archive::ByteSize;
use shipdiff_assess::findings::Outcome;
use shipdiff_base::error::{Error, ErrorKind, Result};
use shipdiff_comparison::probe::{Probe, TouchedFile};
use shipdiff_domain::{address::file_anchor, log::LogEntry};
use shipdiff_registry::{PackageId, Wanted};
use shipdiff_service::{history::Range, listings::Freshness, request::Request, service::Service};

use super::{filters, layout::Visit, template::render};
use crate::http::{api::history::OriginQuery, query::Query};

const MAX_FILES: usize = 5;

/// The cells of a row. Without an entry, the release does not touch what is looked for.
#[derive(Template)]
#[template(path = "history/details.html")]
struct Details<'a> {
    entry: Option<&'a LogEntry>,
    /// A path or a name that is looked for, and that it does not have.
    absent: Option<&'a String>,
}

pub(super) fn probe_of(query: &Query) -> Probe {
    let field = |key| query.get(key).map(str::trim).filter(|value| !value.is_empty()).map(str::to_owned);
    let text = query.get("text").map(str::to_owned);
    Probe { paths: field("path").into_iter().collect(), text, name: field("name"), ..Probe::default() }
}

/// The range that the page is narrowed to. Its `from` and `to` are the picks.
pub(super) fn range_of(query: &Query) -> Range {
    let [from, to] = ["after", "until"].map(|key| query.get(key).map(|version| Wanted::from(version.trim())));
    Range { from, to, has_prereleases: query.get("prereleases").is_some() }
}

pub(super) async fn details(service: &Service, id: &PackageId, version: &str, query: &Query) -> Result<String> {
    let range = Range { from: None, to: Some(Wanted::Version(version.to_owned())), ..range_of(query) };
    let span = service.histories.span(id, &range, Freshness::Any).await?;
    let examined = service.histories.examine(&span, 0, &probe_of(query)).await?;
    Ok(render(&Details { entry: examined.entry.as_ref(), absent: examined.unknown.iter().flatten().next() }))
}

/// No link leads here, and a crawler that guesses the address lacks our scripts' header.
pub(super) async fn part(service: &Service, id: &PackageId, visit: &Visit) -> Result<Response> {
    if !visit.is_from_script {
        return Err(Error::new(ErrorKind::Forbidden, "only the page's own script may ask for this"));
    }
    Ok(visit.html("", details(service, id, visit.query.required("release")?, &visit.query).await?))
}

/// Leads to the line in the diff of the release that added or removed it.
pub(super) async fn origin(service: &Service, request: &Request, visit: &Visit) -> Result<Response> {
    let origin = visit.query.parse::<OriginQuery>()?.answer(service, request, visit.caller).await?;
    let span = shipdiff_domain::address::encode(&format!("{}..{}", request.from.version, request.to.version));
    Ok(Redirect::to(&format!("{}&span={span}#line", origin.url)).into_response())
}

fn link_to(entry: &LogEntry, file: &TouchedFile) -> String {
    format!("{}#{}", entry.url.as_deref().unwrap_or_default(), file_anchor(&file.path))
}

/// Its colour in the chart, and why.
fn mark_of(entry: &LogEntry) -> &'static str {
    if entry.outcome.is_some_and(|outcome| outcome != Outcome::NoFindings) {
        "finding"
    } else if !entry.shifts().is_empty() {
        "shift"
    } else if entry.breaking().is_some() {
        "breaking"
    } else {
        ""
    }
}

fn size_of(entry: &LogEntry) -> ByteSize {
    ByteSize(entry.size.unwrap_or(0))
}
