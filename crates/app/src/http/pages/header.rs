//! The top of every tab of a comparison: which releases, the two answers, and where to go from here.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use askama::Template;
use shipdiff_assess::findings::{Finding, Severity};
use shipdiff_base::{blocking::off_thread, error::Result};
use shipdiff_comparison::{side::Side, summary::Summary};
use shipdiff_domain::{
    address::Address,
    event::{Event, EventType},
    inbox::EventState,
};
use shipdiff_registry::Package;
use shipdiff_service::{listings::Freshness, request::Request, service::Service};
use shipdiff_surface::report::Status;

use super::{
    card::PageContext,
    evidence::FindingRow,
    filters,
    layout::Visit,
    pickers::Pickers,
    stepping::Stepping,
    template::{Link, render},
    timeline, update,
};
use crate::http::patience::within;

/// How long the list of versions may hold up a page whose comparison is ready.
const LISTING_PATIENCE: Duration = Duration::from_millis(250);
/// A longer account of a change of API does not fit in the answer's line.
const MAX_DETAIL_BYTES: usize = 60;
/// How many findings are shown before the reader asks for the rest.
const FIRST_FINDINGS: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tab {
    Files,
    Api,
    Notes,
}

/// What the header says besides the comparison itself.
pub(super) struct Surroundings {
    /// Missing if the registry was slow to list it.
    package: Option<Arc<Package>>,
    /// What the watches know of the new release.
    events: Vec<Event>,
    /// What each range was taken to mean.
    ranges: Vec<String>,
}

#[derive(Template)]
#[template(path = "header.html")]
struct Header<'a> {
    summary: &'a Summary,
    heading: String,
    update: Option<Address>,
    pickers: Pickers<'a>,
    moves: Vec<Link>,
    stepping: Option<Stepping>,
    surroundings: &'a Surroundings,
    remarks: Vec<String>,
    findings: Vec<FindingRow<'a>>,
    more_findings: Vec<FindingRow<'a>>,
    more_by_severity: Vec<(Severity, usize)>,
    api_tab: Address,
    tabs: Vec<Link>,
    formats: Vec<Link>,
}

impl Surroundings {
    pub async fn of(service: &Service, request: &Request, summary: &Summary, visit: &Visit) -> Self {
        let id = &request.to.package;
        let listing = within(LISTING_PATIENCE, service.listings.get(id, Freshness::Any));
        let events = async {
            // A stranger must not learn that the package is watched.
            if visit.caller.is_stranger {
                return Ok(Vec::new());
            }
            within(LISTING_PATIENCE, timeline::about_release(&service.store, id, &summary.to.version)).await
        };
        let (package, events) = tokio::join!(listing, events);
        let ranges = [request.from.explain_range(&summary.from.version), request.to.explain_range(&summary.to.version)];
        Self {
            package: package.ok(),
            events: events.unwrap_or_default(),
            ranges: ranges.into_iter().flatten().collect(),
        }
    }
}

/// For a tab that needs the comparison for nothing else.
pub(super) async fn load(service: &Service, request: &Request, visit: &Visit, tab: Tab) -> Result<String> {
    let (stored, visit) = (service.comparisons.get(request).await?, visit.clone());
    let surroundings = Surroundings::of(service, request, &stored.summary, &visit).await;
    off_thread(move || html(PageContext { summary: &stored.summary, visit: &visit }, &surroundings, tab)).await
}

pub(super) fn html<'a>(ctx: PageContext<'a>, surroundings: &'a Surroundings, tab: Tab) -> String {
    let Summary { from, to, .. } = ctx.summary;
    let package = surroundings.package.as_ref();
    let row = |finding: &'a Finding| FindingRow {
        finding,
        place: finding.spot().map(|spot| ctx.link_to_code(spot)),
        names_archive: false,
    };
    let (findings, more) = ctx.summary.findings.split_at(ctx.summary.findings.len().min(FIRST_FINDINGS));
    let mut more_by_severity = BTreeMap::new();
    for finding in more {
        *more_by_severity.entry(finding.severity).or_default() += 1;
    }
    let json = Address::pinned(from, to).in_api();
    render(&Header {
        summary: ctx.summary,
        heading: heading(from, to),
        // Among the files it is in the bar that stays on screen.
        update: if tab == Tab::Files { None } else { update::way_back(&ctx.visit.query) },
        pickers: Pickers::new(from, to, package.map(Arc::as_ref)),
        moves: moves(from, to, package.map(Arc::as_ref)),
        stepping: package.and_then(|package| Stepping::of(ctx, package)),
        surroundings,
        remarks: [from, to].into_iter().flat_map(Side::warnings).collect(),
        findings: findings.iter().map(row).collect(),
        more_findings: more.iter().map(row).collect(),
        more_by_severity: more_by_severity.into_iter().rev().collect(),
        api_tab: ctx.here().below("api"),
        tabs: tabs(ctx, tab),
        formats: vec![
            Link::new("Browse files", Address::release(to)),
            Link::new("Patch", json.clone().below("patch")),
            Link::new("JSON", if tab == Tab::Files { json } else { json.below("api") }),
        ],
    })
}

/// A comparison with nothing, or with the source, has only its files.
fn tabs(ctx: PageContext, current: Tab) -> Vec<Link> {
    let mut tabs = vec![Link::new("Files", ctx.here()).current(current == Tab::Files)];
    if ctx.summary.api.is_some() {
        tabs.push(Link::new("API", ctx.here().below("api")).current(current == Tab::Api));
        tabs.push(Link::new("Release notes", ctx.here().below("notes")).current(current == Tab::Notes));
    }
    tabs
}

/// Without the files' tags, which the pickers show.
fn heading(from: &Side, to: &Side) -> String {
    if from.is_source() {
        return format!("{} {} against its source", to.name, to.version);
    }
    let bare = |side: &Side| Side::new(side.ecosystem, &side.name, &side.version);
    Side::title(&bare(from), &bare(to))
}

/// "Previous" ends where this comparison starts, and "next" starts where it ends. The side that they share keeps its
/// file, so that the other side gets the same kind.
fn moves(from: &Side, to: &Side, package: Option<&Package>) -> Vec<Link> {
    if from.is_source() {
        return vec![Link::new(
            "What changed in it",
            Address::package(to.ecosystem, &to.name).below("prev").below(&to.label()),
        )];
    }
    let mut links = Vec::new();
    links.extend(from.digest.as_ref().map(|_| Link::new("Swap", Address::comparison(to, from))));
    let Some(package) = package else { return links };
    let index = |side: &Side| {
        package.releases.iter().position(|release| side.name == to.name && release.version == side.version)
    };
    let Some(to_index) = index(to) else { return links };
    let (earlier, later, last_index) = match index(from) {
        Some(from_index) if from_index > to_index => (to, from, from_index),
        _ => (from, to, to_index),
    };
    let step = |text, from: &str, version: &str| {
        Link::new(text, Address::package(to.ecosystem, &to.name).below(from).below(version))
    };
    if index(earlier).is_some() {
        links.push(step("Previous release", "prev", &earlier.label()));
    }
    let is_prerelease = package.releases[last_index].prerelease;
    let mut newer = package.releases[last_index + 1..].iter();
    let next = newer.find(|release| (is_prerelease || !release.prerelease) && !release.artifacts.is_empty());
    links.extend(next.map(|release| step("Next release", &later.label(), &release.version)));
    links
}
