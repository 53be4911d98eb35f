//! The diff page, and the parts of it that are loaded later.

use std::{sync::Arc, time::Duration};

use askama::Template;
use axum::response::{IntoResponse, Response};
use shipdiff_base::{
    blocking::off_thread,
    error::{Error, ErrorKind, Result},
    plural::count,
};
use shipdiff_comparison::summary::Summary;
use shipdiff_diff::Whitespace;
use shipdiff_domain::address::Address;
use shipdiff_service::{
    comparisons::{StoredComparison, ViewIndex},
    request::Request,
    service::Service,
};

use super::{
    card::{Card, DrawnBody, PageContext, Reader},
    counts, drawers, evidence,
    header::{self, Surroundings, Tab},
    layout::Visit,
    lists, search,
    template::{Link, render},
    tree::Tree,
};
use crate::http::{
    patience::{PATIENCE, within},
    query::Query,
    resource::find_view,
};

/// After this long, a person is shown how the work is going.
const BLANK_TAB: Duration = Duration::from_millis(1500);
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
    drawers: String,
    tree: String,
    cards: String,
    is_single: bool,
    layouts: [Link; 2],
    whitespace: Link,
    results: Option<String>,
    query: &'a Query,
}

pub(super) async fn page(service: &Service, request: &Request, visit: &Visit) -> Result<Response> {
    let part = visit.query.get("part");
    if part == Some("stage") {
        return Ok(service.comparisons.stage(request).into_response());
    }
    let stored =
        match within(if visit.is_navigation { BLANK_TAB } else { PATIENCE }, service.comparisons.get(request)).await {
            Err(error) if error.kind == ErrorKind::NotReady && visit.is_navigation => {
                return Ok(visit.waiting(&service.comparisons.stage(request)));
            }
            stored => stored?,
        };
    let mut visit = visit.clone();
    visit.query = evidence::in_best_view(service, &stored, &visit.query).await?;
    let visit = &visit;
    let diff = Diff { service, stored: &stored, visit };
    let (start, group) = (visit.query.parsed("start")?.unwrap_or(0), visit.query.parsed("group")?.unwrap_or(0));
    let html = match part {
        None => diff.whole(request, start).await?,
        Some("ready") => String::new(),
        Some("counts") => return counts::without_whitespace(service, &stored).await,
        Some("cards") => diff.draw(move |ctx| Ok(lists::cards(ctx, start, Vec::new()))).await?,
        Some("batch") => {
            let position = stored.summary.files[diff.named_view()?.file].reading_order;
            diff.draw(move |ctx| Ok(lists::cards(ctx, position, Vec::new()))).await?
        }
        Some("tree") => diff.draw(|ctx| Ok(Tree::new(ctx, &[])?.html())).await?,
        Some("entries") => diff.draw(move |ctx| Ok(Tree::new(ctx, &[])?.entries(group, start))).await?,
        Some("search") => search::results(service, &stored, visit).await?,
        Some("card") => diff.named_card().await?,
        Some("body") => diff.read_named(|reader, _| reader.body()).await?.html,
        Some("sections") => diff.read_named(|reader, ctx| Ok(reader.sections(ctx.visit.query.cursor()?, None))).await?,
        Some("gap") => diff.read_named(|reader, _| reader.gap()).await?,
        Some("line") => diff.read_named(|reader, _| reader.part_of_line()).await?,
        Some(other) => return Err(Error::bad_request(format!("a page has no part `{other}`"))),
    };
    Ok(visit.html(&stored.summary.title(), html))
}

struct Diff<'a> {
    service: &'a Service,
    stored: &'a Arc<StoredComparison>,
    visit: &'a Visit,
}

impl Diff<'_> {
    async fn draw<T: Send + 'static>(&self, draw: impl FnOnce(PageContext) -> Result<T> + Send + 'static) -> Result<T> {
        let (stored, visit) = (self.stored.clone(), self.visit.clone());
        off_thread(move || draw(PageContext { summary: &stored.summary, visit: &visit })).await?
    }

    async fn read<T: Send + 'static>(&self, index: ViewIndex, read: fn(Reader, PageContext) -> Result<T>) -> Result<T> {
        let view = self.service.views.get(self.stored, index).await?;
        self.draw(move |ctx| read(Reader::new(ctx, index.file, &view)?, ctx)).await
    }

    /// The view that the address names.
    fn named_view(&self) -> Result<ViewIndex> {
        let query = &self.visit.query;
        find_view(&self.stored.summary, query.required("path")?, query.get("view").unwrap_or("best"))
    }

    async fn read_named<T: Send + 'static>(&self, read: fn(Reader, PageContext) -> Result<T>) -> Result<T> {
        self.read(self.named_view()?, read).await
    }

    async fn named_card(&self) -> Result<String> {
        let file = self.named_view()?.file;
        let body = self.read_named(|reader, _| reader.body()).await?;
        let mut card = Card::new(PageContext { summary: &self.stored.summary, visit: self.visit }, file, Some(body));
        card.is_open = true;
        Ok(render(&card))
    }

    async fn first_bodies(&self, files: &[usize]) -> Result<Vec<DrawnBody>> {
        let (mut bodies, mut html_bytes, mut view_bytes) = (Vec::new(), 0, 0);
        for index in files {
            view_bytes += self.stored.summary.files[*index].new.as_ref().map_or(0, |it| it.size);
            if html_bytes > INLINE_BYTES || (view_bytes > INLINE_VIEW_BYTES && !bodies.is_empty()) {
                break;
            }
            let body = self.read(ViewIndex::best(*index), |reader, _| reader.body()).await?;
            html_bytes += body.html.len();
            bodies.push(body);
        }
        Ok(bodies)
    }

    async fn whole(&self, request: &Request, start: usize) -> Result<String> {
        let (summary, query) = (&self.stored.summary, &self.visit.query);
        let (single, on_page) = match query.get("path") {
            Some(_) => (Some(self.named_card().await?), Vec::new()),
            None => (None, lists::batch(summary, start)),
        };
        let (surroundings, bodies) =
            tokio::join!(Surroundings::of(self.service, request, summary, self.visit), self.first_bodies(&on_page));
        let bodies = bodies?;
        let results = if query.get("search").is_some() {
            Some(search::results(self.service, self.stored, self.visit).await?)
        } else {
            None
        };
        self.draw(move |ctx| {
            let (PageContext { summary, visit }, here) = (ctx, ctx.here());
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
                header: header::html(ctx, &surroundings, Tab::Files),
                drawers: drawers::html(ctx),
                tree: Tree::new(ctx, &on_page)?.html(),
                is_single: single.is_some(),
                cards: single.unwrap_or_else(|| lists::cards(ctx, start, bodies)),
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
