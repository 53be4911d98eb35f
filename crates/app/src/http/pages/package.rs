//! A package's versions, to pick two from.

use super::filters;
use std::collections::HashMap;

use askama::Template;
use axum::response::Response;
use shipdiff_base::{blocking::off_thread, error::Result};
use shipdiff_domain::address::Address;
use shipdiff_registry::{Package, PackageId, Release};
use shipdiff_service::{listings::Freshness, service::Service};

use super::{failure, layout::Visit, template::Link};
use crate::http::{query::Query, resource::Resource};

const USUAL_ROWS: usize = 400;

#[derive(Template)]
#[template(path = "package.html")]
struct Page<'a> {
    package: &'a Package,
    here: Address,
    filter: &'a str,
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
    release: &'a Release,
    date: &'a str,
    tags: Vec<&'a str>,
    is_from: bool,
    is_to: bool,
    changes: Address,
    files: Address,
}

pub(super) async fn page(service: &Service, id: &PackageId, visit: &Visit) -> Result<Response> {
    // A script asks again for each letter typed into the filter.
    let is_refinement = visit.query.get("fragment").is_some() && visit.query.get("part").is_none();
    let package = service.listings.get(id, if is_refinement { Freshness::Any } else { Freshness::Now }).await?;
    let visit = visit.clone();
    off_thread(move || visit.page(&package.id.name, &Page::new(&package, &visit.query))).await
}

impl<'a> Page<'a> {
    fn new(package: &'a Package, query: &'a Query) -> Self {
        let picked = |side| query.get(side).and_then(|version| package.release(version));
        let latest = package.tags.get("latest").and_then(|version| package.release(version));
        let to = picked("to").or(latest).or(package.releases.last());
        let from = picked("from").or_else(|| package.previous(to?));
        let prereleases = package.releases.iter().filter(|release| release.prerelease).count();
        let mut page = Self {
            package,
            here: Address::package(package.id.ecosystem, &package.id.name),
            filter: query.get("filter").unwrap_or_default().trim(),
            shows_all: query.get("all").is_some(),
            shows_prereleases: query.get("prereleases").is_some() || prereleases == package.releases.len(),
            prereleases: if prereleases == package.releases.len() { 0 } else { prereleases },
            from: from.map(|release| release.version.as_str()),
            to: to.map(|release| release.version.as_str()),
            rows: Vec::new(),
            matching: 0,
            hidden_prereleases: 0,
        };
        page.add_rows();
        page
    }

    fn add_rows(&mut self) {
        let package = self.package;
        let mut tags_by_version: HashMap<&str, Vec<&str>> = HashMap::new();
        for (tag, version) in &package.tags {
            tags_by_version.entry(version).or_default().push(tag);
        }
        let filter = self.filter.to_lowercase();
        let number = filter.trim_start_matches(['v', '^', '~', '=']).trim_end_matches(['x', '*']);
        let is_number = number.starts_with(|c: char| c.is_ascii_digit());
        for release in package.releases.iter().rev() {
            let version = release.version.as_str();
            let tags = tags_by_version.remove(version).unwrap_or_default();
            let has = |text: &str, part: &str| text.to_lowercase().contains(part);
            let is_match = has(version, if is_number { number } else { &filter });
            if !is_match && !tags.iter().any(|tag| has(tag, &filter)) {
                continue;
            }
            let (is_from, is_to) = (self.from == Some(version), self.to == Some(version));
            if release.prerelease && !(self.shows_prereleases || is_from || is_to) {
                self.hidden_prereleases += 1;
                continue;
            }
            self.matching += 1;
            if self.shows_all || self.matching <= USUAL_ROWS || is_from || is_to || !tags.is_empty() {
                self.rows.push(Row {
                    release,
                    date: release.published.as_deref().and_then(|time| time.split('T').next()).unwrap_or_default(),
                    tags,
                    is_from,
                    is_to,
                    changes: self.here.clone().below("prev").below(version),
                    files: self.here.clone().below("-").below(version),
                });
            }
        }
    }

    fn namesakes(&self) -> Vec<Link> {
        failure::namesakes(&Resource::Package(self.package.id.clone()))
    }

    fn has_row(&self, version: &str) -> bool {
        self.rows.iter().any(|row| row.release.version == version)
    }
}
