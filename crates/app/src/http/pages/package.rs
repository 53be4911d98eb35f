//! A package's history: its releases, to search and to pick two from. The list takes only the registry's listing.

use std::collections::HashMap;

use askama::Template;
use axum::response::Response;
use futures_util::{StreamExt, TryStreamExt, stream};
use shipdiff_base::{blocking::off_thread, error::Result};
use shipdiff_comparison::filter::PathFilter;
use shipdiff_domain::{address::Address, log::LogEntry};
use shipdiff_model::Version;
use shipdiff_registry::{Package, PackageId};
use shipdiff_service::{
    history::{Range, Span},
    listings::Freshness,
    service::Service,
};

use super::{failure, filters, history, layout::Visit, template::Link};
use crate::http::{api::history::PAGE_RELEASES, query::Query, resource::Resource};

const USUAL_ROWS: usize = 400;
const CONCURRENT_DETAILS: usize = 4;

#[derive(Template)]
#[template(path = "history/page.html")]
struct Page<'a> {
    package: &'a Package,
    here: Address,
    query: &'a Query,
    filter: &'a str,
    is_searching: bool,
    shows_all: bool,
    shows_prereleases: bool,
    /// How many the checkbox is about. It is not offered where there is nothing else to show.
    prereleases: usize,
    /// The picks. They hold even while the filter hides their rows.
    from: Option<&'a str>,
    to: Option<&'a str>,
    rows: Vec<Row<'a>>,
    /// How many versions pass the filter and the checkbox, and how many only the filter.
    matching: usize,
    hidden_prereleases: usize,
}

struct Row<'a> {
    listed: LogEntry,
    /// What its details are asked for by. `None` if it has no files.
    label: Option<String>,
    tags: Vec<&'a str>,
    is_from: bool,
    is_to: bool,
    details: Option<String>,
}

pub(super) async fn page(service: &Service, id: &PackageId, visit: &Visit) -> Result<Response> {
    let query = &visit.query;
    if query.get("part") == Some("details") {
        return history::part(service, id, visit).await;
    }
    PathFilter::new(&history::probe_of(query).paths)?;
    // A script asks again for each letter typed into the filter.
    let is_refinement = query.get("fragment").is_some() && query.get("part").is_none();
    let range = Range { has_prereleases: true, ..history::range_of(query) };
    let span = service.histories.span(id, &range, if is_refinement { Freshness::Any } else { Freshness::Now }).await?;
    // Only a button asks for this, for a browser without scripts.
    let details = if query.get("details").is_some() { first_details(service, &span, query).await? } else { Vec::new() };
    let visit = visit.clone();
    off_thread(move || {
        let mut page = Page::new(&span, &visit.query);
        for (row, details) in page.rows.iter_mut().filter(|row| row.label.is_some()).zip(details) {
            row.details = Some(details);
        }
        visit.page(&span.package.id.name, &page)
    })
    .await
}

async fn first_details(service: &Service, span: &Span, query: &Query) -> Result<Vec<String>> {
    let labels: Vec<_> =
        Page::new(span, query).rows.into_iter().filter_map(|row| row.label).take(PAGE_RELEASES).collect();
    let details = |label: String| async move { history::details(service, &span.package.id, &label, query).await };
    stream::iter(labels).map(details).buffered(CONCURRENT_DETAILS).boxed().try_collect().await
}

impl<'a> Page<'a> {
    fn new(span: &'a Span, query: &'a Query) -> Self {
        let package = &*span.package;
        let picked = |key| query.get(key).and_then(|version| package.release(package.id.split_pick(version).0));
        let latest = package.tags.get("latest").and_then(|version| package.release(version));
        let to = picked("to").or(picked("until")).or(latest).or(package.releases.last());
        let from = picked("from").or(picked("after")).or_else(|| package.previous(to?));
        let prereleases = package.releases.iter().filter(|release| release.prerelease).count();
        let mut page = Self {
            package,
            here: Address::package(package.id.ecosystem, &package.id.name),
            query,
            filter: query.get("filter").unwrap_or_default().trim(),
            is_searching: history::probe_of(query).narrows(),
            shows_all: query.get("all").is_some(),
            shows_prereleases: query.get("prereleases").is_some() || prereleases == package.releases.len(),
            prereleases: if prereleases == package.releases.len() { 0 } else { prereleases },
            from: from.map(|release| release.version.as_str()),
            to: to.map(|release| release.version.as_str()),
            rows: Vec::new(),
            matching: 0,
            hidden_prereleases: 0,
        };
        page.add_rows(span);
        page
    }

    fn add_rows(&mut self, span: &'a Span) {
        let package = self.package;
        let mut tags_by_version: HashMap<&str, Vec<&str>> = HashMap::new();
        for (tag, version) in &package.tags {
            tags_by_version.entry(version).or_default().push(tag);
        }
        let filter = self.filter.to_lowercase();
        let number = filter.trim_start_matches(['v', '^', '~', '=']).trim_end_matches(['x', '*']);
        let is_number = number.starts_with(|c: char| c.is_ascii_digit());
        for (index, version) in span.versions().iter().map(String::as_str).enumerate() {
            let tags = tags_by_version.remove(version).unwrap_or_default();
            let has = |text: &str, part: &str| text.to_lowercase().contains(part);
            let is_match = has(version, if is_number { number } else { &filter });
            if !is_match && !tags.iter().any(|tag| has(tag, &filter)) {
                continue;
            }
            let (is_from, is_to) = (self.from == Some(version), self.to == Some(version));
            if !(self.shows_prereleases || is_from || is_to)
                && Version::parse(package.id.ecosystem, version).is_prerelease()
            {
                self.hidden_prereleases += 1;
                continue;
            }
            self.matching += 1;
            if self.shows_all || self.matching <= USUAL_ROWS || is_from || is_to || !tags.is_empty() {
                let release = span.release(index);
                let label = (!release.artifacts.is_empty()).then(|| span.label(index));
                self.rows.push(Row { listed: LogEntry::listed(&release), label, tags, is_from, is_to, details: None });
            }
        }
    }

    fn field(&self, key: &str) -> &str {
        self.query.get(key).unwrap_or_default()
    }

    fn is_narrowed(&self) -> bool {
        self.is_searching || self.query.get("after").or(self.query.get("until")).is_some()
    }

    fn namesakes(&self) -> Vec<Link> {
        failure::namesakes(&Resource::Package(self.package.id.clone()))
    }

    fn has_row(&self, version: &str) -> bool {
        self.rows.iter().any(|row| row.listed.version == version)
    }
}
