//! A package's versions.

use askama::Template;
use axum::response::Response;
use shipdiff_registry::{Package, PackageId, Release};

use super::{Visit, filters};
use crate::{
    address::Address,
    blocking::off_thread,
    error::Result,
    service::{Freshness, Service},
};

const USUAL_ROWS: usize = 400;

#[derive(Template)]
#[template(path = "package.html")]
struct Page<'a> {
    package: &'a Package,
    rows: Vec<Row<'a>>,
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
    let (package, visit) = (service.listings.get(id, Freshness::Now).await?, visit.clone());
    off_thread(move || {
        let address = Address::package(package.id.ecosystem, &package.id.name);
        let latest = package.tags.get("latest").and_then(|it| package.release(it)).or(package.releases.last());
        let previous = latest.and_then(|it| package.previous(it));
        let row = |index: usize| {
            let release = &package.releases[index];
            Row {
                release,
                date: release.published.as_deref().and_then(|it| it.split('T').next()).unwrap_or_default(),
                tags: package
                    .tags
                    .iter()
                    .filter(|(_, version)| **version == release.version)
                    .map(|(tag, _)| tag.as_str())
                    .collect(),
                is_from: previous.is_some_and(|it| it.version == release.version),
                is_to: latest.is_some_and(|it| it.version == release.version),
                changes: address.clone().below("prev").below(&release.version),
                files: address.clone().below("-").below(&release.version),
            }
        };
        let most = if visit.query.get("all").is_some() { usize::MAX } else { USUAL_ROWS };
        let rows = (0..package.releases.len()).rev().map(row).enumerate();
        let rows =
            rows.filter(|(index, it)| *index < most || it.is_from || !it.tags.is_empty()).map(|(_, it)| it).collect();
        visit.page(&package.id.name, &Page { package: &package, rows })
    })
    .await
}
