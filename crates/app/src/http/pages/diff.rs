//! The diff page, and the parts of it that are loaded later.

use std::{sync::Arc, time::Duration};

use askama::Template;
use axum::response::{IntoResponse, Response};
use shipdiff_diff::Whitespace;

use super::{
    Link, Visit,
    card::{Card, Reader, Scene},
    header, lists, render, search,
};
use crate::{
    address::Address,
    comparison::Summary,
    error::{Error, ErrorKind, Result},
    http::{PATIENCE, within},
    service::{Freshness, Request, Service, Stored, off_thread},
};

/// After this long, a person is shown how the work is going.
const BLANK_TAB: Duration = Duration::from_millis(1500);
/// How long the pickers may hold up a page whose comparison is ready.
const LISTING_PATIENCE: Duration = Duration::from_millis(250);
/// Files' bodies are part of the first HTML until they add up to this.
const INLINE_BYTES: usize = 120 << 10;
/// Or until their views do, which must be read and scanned to make them.
const INLINE_VIEW_BYTES: u64 = 6 << 20;

#[derive(Template)]
#[template(path = "diff.html")]
struct Page<'a> {
    summary: &'a Summary,
    /// What scripts ask for parts. It is pinned, so that they all come from this very comparison.
    source: Address,
    here: Address,
    header: String,
    tree: String,
    cards: String,
    is_partial: bool,
    layouts: [Link; 2],
    whitespace: Link,
    results: Option<String>,
    query: &'a crate::http::resource::Query,
}

pub(super) async fn page(service: &Arc<Service>, request: &Request, visit: &Visit) -> Result<Response> {
    let part = visit.query.get("part");
    if part == Some("stage") {
        return Ok(service.stage(request).into_response());
    }
    let stored = match within(if visit.is_navigation { BLANK_TAB } else { PATIENCE }, service.compare(request)).await {
        Err(error) if error.kind == ErrorKind::NotReady && visit.is_navigation => {
            return Ok(visit.waiting(&service.stage(request)));
        }
        stored => stored?,
    };
    let diff = Diff { service, stored: &stored, visit };
    let (start, group) = (visit.query.parsed("start")?.unwrap_or(0), visit.query.parsed("group")?.unwrap_or(0));
    let html = match part {
        None => diff.whole(request, start).await?,
        Some("ready") => String::new(),
        Some("cards") => diff.draw(move |scene| Ok(lists::cards(scene, start, Vec::new()))).await?,
        Some("tree") => diff.draw(|scene| Ok(lists::tree(scene, &[]))).await?,
        Some("entries") => diff.draw(move |scene| Ok(lists::more_entries(scene, group, start))).await?,
        Some("search") => search::results(service, &stored, visit).await?,
        Some("card") => diff.named_card().await?,
        Some("body") => diff.read_named(|reader, _| reader.body()).await?,
        Some("sections") => {
            diff.read_named(|reader, scene| Ok(reader.sections(scene.visit.query.cursor()?, None))).await?
        }
        Some("gap") => diff.read_named(|reader, _| reader.gap()).await?,
        Some("line") => diff.read_named(|reader, _| reader.part_of_line()).await?,
        Some(other) => return Err(Error::bad_request(format!("a page has no part `{other}`"))),
    };
    Ok(visit.html(&stored.summary.title(), html))
}

struct Diff<'a> {
    service: &'a Arc<Service>,
    stored: &'a Arc<Stored>,
    visit: &'a Visit,
}

impl Diff<'_> {
    async fn draw(&self, draw: impl FnOnce(Scene) -> Result<String> + Send + 'static) -> Result<String> {
        let (stored, visit) = (self.stored.clone(), self.visit.clone());
        off_thread(move || draw(Scene { summary: &stored.summary, visit: &visit })).await?
    }

    async fn read(&self, (file, view): (usize, usize), read: fn(Reader, Scene) -> Result<String>) -> Result<String> {
        let view = self.service.view(self.stored, file, view).await?;
        self.draw(move |scene| read(Reader::new(scene, file, &view)?, scene)).await
    }

    async fn read_named(&self, read: fn(Reader, Scene) -> Result<String>) -> Result<String> {
        self.read(self.visit.query.file_and_view(&self.stored.summary, "best")?, read).await
    }

    async fn named_card(&self) -> Result<String> {
        let (file, _) = self.visit.query.file_and_view(&self.stored.summary, "best")?;
        let mut card = Card::new(Scene { summary: &self.stored.summary, visit: self.visit }, file);
        (card.is_open, card.body) = (true, Some(self.read_named(|reader, _| reader.body()).await?));
        Ok(render(&card))
    }

    async fn first_bodies(&self, files: &[usize]) -> Result<Vec<String>> {
        let (mut bodies, mut html_bytes, mut view_bytes) = (Vec::new(), 0, 0);
        for index in files {
            view_bytes += self.stored.summary.files[*index].new.as_ref().map_or(0, |it| it.size);
            if html_bytes > INLINE_BYTES || (view_bytes > INLINE_VIEW_BYTES && !bodies.is_empty()) {
                break;
            }
            let body = self.read((*index, 0), |reader, _| reader.body()).await?;
            html_bytes += body.len();
            bodies.push(body);
        }
        Ok(bodies)
    }

    async fn whole(&self, request: &Request, start: usize) -> Result<String> {
        let (summary, query) = (&self.stored.summary, &self.visit.query);
        let (single, on_page) = match query.get("path") {
            Some(_) => (Some(self.named_card().await?), Vec::new()),
            None => (None, lists::batch(summary, start).0),
        };
        let listing = within(LISTING_PATIENCE, self.service.package(&request.to.package, Freshness::Any));
        let (package, bodies) = tokio::join!(listing, self.first_bodies(&on_page));
        let (package, bodies) = (package.ok(), bodies?);
        let changelog = match header::changelog_of(summary) {
            Some(file) => {
                Some((file, self.service.view(self.stored, file, summary.files[file].views.len() - 1).await?))
            }
            None => None,
        };
        let results = if query.get("search").is_some() {
            Some(search::results(self.service, self.stored, self.visit).await?)
        } else {
            None
        };
        self.draw(move |scene| {
            let (Scene { summary, visit }, here) = (scene, scene.here());
            let layout = |text, value| {
                Link::new(text, here.clone().with("layout", value)).current(visit.is_split == (value == "split"))
            };
            let (now, other) =
                if visit.whitespace == Whitespace::Ignore { ("ignore", "compare") } else { ("compare", "ignore") };
            Ok(render(&Page {
                summary,
                source: Address::pinned(&summary.from, &summary.to)
                    .with("layout", if visit.is_split { "split" } else { "unified" })
                    .with("whitespace", now),
                header: header::html(
                    scene,
                    package.as_deref(),
                    changelog.as_ref().map(|(file, view)| (*file, &**view)),
                ),
                tree: lists::tree(scene, &on_page),
                is_partial: single.is_some() || start > 0,
                cards: single.unwrap_or_else(|| lists::cards(scene, start, bodies)),
                layouts: [layout("Unified", "unified"), layout("Split", "split")],
                whitespace: Link::new("Ignore whitespace", here.clone().with("whitespace", other))
                    .current(now == "ignore"),
                here,
                results,
                query: &visit.query,
            }))
        })
        .await
    }
}
