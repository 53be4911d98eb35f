use std::num::NonZeroUsize;

use axum::{
    Json,
    http::header,
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use clap::{ValueEnum, builder::PossibleValue};
use serde::{Deserialize, Deserializer, de};
use shipdiff_base::{
    blocking::off_thread,
    error::{Error, Result},
};
use shipdiff_comparison::{
    api::ApiReport,
    depth::Depth,
    hunks::{FileHunks, Paging},
    summary::Summary,
};
use shipdiff_diff::{Options, Whitespace};
use shipdiff_domain::address::Address;
use shipdiff_registry::Digest;
use shipdiff_report::{
    excerpt::{self, Excerpt, Frame, Window},
    markdown, review_part,
};
use shipdiff_review::view::View;
use shipdiff_service::{comparisons::StoredComparison, request::Request, service::Service, texts::Rendering};
use utoipa::IntoParams;

use super::extract::PackagePath;
use crate::http::{
    caching::tag,
    query::{Cursor, parsed, whitespace, whitespace_name},
    resource::{ComparisonPins, find_view},
};

const USUAL_ROWS: usize = 5000;
const MAX_ROWS: usize = 20 * USUAL_ROWS;
const PAGE_BYTES: usize = 2 << 20;
const PLAIN: &str = "text/plain; charset=utf-8";
const MARKDOWN: &str = "text/markdown; charset=utf-8";

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
#[expect(dead_code, reason = "it only describes what `Resource` reads")]
pub(super) struct Sides {
    /// A version, a tag, a range, `prev` or `none`. A PyPI version may pick a file: `1.0__sdist`.
    #[param(example = "1.0.0")]
    from: String,
    /// A version, a tag or a range.
    #[param(example = "1.0.1")]
    to: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct ComparisonQuery {
    /// Files on a page. Without it there is one page.
    #[serde(default, deserialize_with = "parsed")]
    #[param(value_type = Option<u32>, minimum = 1)]
    limit: Option<NonZeroUsize>,
    /// From `next`.
    #[serde(default, deserialize_with = "parsed")]
    #[param(value_type = Option<String>)]
    cursor: Option<Cursor>,
}

/// What changed, and the findings
#[utoipa::path(
    get,
    path = "/api/v1/{ecosystem}/{name}/{from}/{to}",
    params(PackagePath, Sides, ComparisonPins, ComparisonQuery),
    responses((status = 200, description = "The comparison.", body = Summary))
)]
pub(super) async fn comparison(service: &Service, request: &Request, query: ComparisonQuery) -> Result<Response> {
    let Cursor(start) = query.cursor.unwrap_or_default();
    let stored = service.comparisons.get(request).await?;
    if query.limit.is_none() && start == 0 {
        return Ok(tagged_json(stored.id(), stored.json.clone()));
    }
    off_thread(move || Json(page_of_files(&stored.summary, start, query.limit)).into_response()).await
}

fn page_of_files(summary: &Summary, start: usize, limit: Option<NonZeroUsize>) -> Summary {
    let Summary { from, to, files, .. } = summary;
    let end = limit.map_or(files.len(), |limit| start.saturating_add(limit.get()).min(files.len()));
    let next = Address::pinned(from, to).in_api().with_some("limit", limit).with("cursor", end);
    Summary {
        source: summary.source.clone(),
        from: from.clone(),
        to: to.clone(),
        outcome: summary.outcome,
        totals: summary.totals,
        files: files.get(start..end).unwrap_or_default().to_vec(),
        findings: summary.findings.clone(),
        effects: summary.effects.clone(),
        effect_limits: summary.effect_limits.clone(),
        manifest: summary.manifest.clone(),
        profile: summary.profile.clone(),
        api: summary.api.clone(),
        notes: summary.notes.clone(),
        next: (end < files.len()).then(|| next.to_string()),
    }
}

fn tagged_json(id: &str, json: Bytes) -> Response {
    (tag(id), [(header::CONTENT_TYPE, "application/json")], json).into_response()
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct FileQuery {
    #[param(example = "package.json")]
    path: String,
    /// `raw`, which is the default, `best`, or one of the file's views.
    #[serde(default, deserialize_with = "parsed")]
    view: Option<String>,
    /// Lines around each change; 3 by default.
    #[serde(default, deserialize_with = "parsed")]
    #[param(value_type = Option<u32>)]
    context: Option<usize>,
    #[serde(default, deserialize_with = "whitespace")]
    #[param(value_type = Option<String>, pattern = "^(compare|ignore)$")]
    whitespace: Option<Whitespace>,
    /// Lines on a page; 5000 by default. A page also ends past 2 MiB.
    #[serde(default, deserialize_with = "parsed")]
    #[param(value_type = Option<u32>, minimum = 1)]
    limit: Option<NonZeroUsize>,
    /// From `next`.
    #[serde(default, deserialize_with = "parsed")]
    #[param(value_type = Option<String>)]
    cursor: Option<Cursor>,
}

impl FileQuery {
    fn options(&self) -> Options {
        let usual = Options::default();
        Options {
            context: self.context.unwrap_or(usual.context),
            whitespace: self.whitespace.unwrap_or(Whitespace::Compare),
        }
    }

    fn paging(&self) -> Paging {
        Paging {
            start: self.cursor.unwrap_or_default().0,
            rows: self.limit.map_or(USUAL_ROWS, |limit| limit.get().min(MAX_ROWS)),
            bytes: PAGE_BYTES,
        }
    }

    /// The parameters that the address of the next page repeats.
    fn repeated(&self) -> [(&'static str, Option<String>); 3] {
        [
            ("context", self.context.map(|lines| lines.to_string())),
            ("whitespace", self.whitespace.map(|whitespace| whitespace_name(whitespace).to_owned())),
            ("limit", self.limit.map(|rows| rows.to_string())),
        ]
    }
}

/// One file's hunks
#[utoipa::path(
    get,
    path = "/api/v1/{ecosystem}/{name}/{from}/{to}/file",
    params(PackagePath, Sides, ComparisonPins, FileQuery),
    responses((status = 200, description = "A page of hunks.", body = FileHunks))
)]
pub(super) async fn file(service: &Service, request: &Request, query: FileQuery) -> Result<Response> {
    let stored = service.comparisons.get(request).await?;
    let index = find_view(&stored.summary, &query.path, query.view.as_deref().unwrap_or("raw"))?;
    let inputs =
        format!("{} {} {} {} {:?}", stored.id(), index.file, index.view, query.paging().start, query.repeated());
    let id = Digest::of(inputs.as_bytes());
    let draw = move |stored: &StoredComparison, view: &View| page_of_hunks(&stored.summary, index.file, view, &query);
    let json = service.views.hunk_page(&id, &stored, index, draw).await?;
    Ok(tagged_json(id.hex(), json))
}

fn page_of_hunks(summary: &Summary, file: usize, view: &View, query: &FileQuery) -> Result<Bytes> {
    let mut page = FileHunks::new(&summary.files[file].path, view, query.options(), query.paging());
    if let Some(row) = page.next_row {
        let mut next = Address::pinned(&summary.from, &summary.to).in_api().below("file");
        next = next.with("path", &page.path).with("view", page.view.as_str()).with("cursor", row);
        for (key, value) in query.repeated() {
            next = next.with_some(key, value);
        }
        page.next = Some(next.to_string());
    }
    serde_json::to_vec(&page).map(Bytes::from).map_err(|error| Error::internal("the hunks cannot be written", error))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct ApiQuery {
    /// Only these modules or dotted names, with commas between them.
    #[serde(default, deserialize_with = "parsed")]
    name: Option<String>,
}

/// What changed in the API, and the release notes
#[utoipa::path(
    get,
    path = "/api/v1/{ecosystem}/{name}/{from}/{to}/api",
    params(PackagePath, Sides, ComparisonPins, ApiQuery),
    responses((status = 200, description = "The changes.", body = ApiReport))
)]
pub(super) async fn api(service: &Service, request: &Request, query: ApiQuery) -> Result<Response> {
    let names = query.name.iter().flat_map(|names| names.split(',')).map(str::to_owned).collect();
    let report = service.api_reports.get(request, names).await?;
    off_thread(move || Json(report).into_response()).await
}

/// The patch, with binaries, for `git apply`
#[utoipa::path(
    get,
    path = "/api/v1/{ecosystem}/{name}/{from}/{to}/patch",
    params(PackagePath, Sides, ComparisonPins),
    responses((status = 200, description = "The patch. It keeps the files' bytes, so it may not be UTF-8.", content_type = "text/plain"))
)]
pub(super) async fn patch(service: &Service, request: &Request) -> Result<Response> {
    rendered(service, request, Rendering::Patch).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct ReviewQuery {
    #[serde(default, deserialize_with = "review_format")]
    #[param(value_type = Option<String>, pattern = "^(text|review|markdown)$")]
    format: Option<ReviewFormat>,
    /// `brief` for the findings and effects, or `code` for only the changes to what can run. `full` is the default.
    #[serde(default, deserialize_with = "depth")]
    #[param(value_type = Option<String>, pattern = "^(brief|code|full)$")]
    depth: Option<Depth>,
    /// Only this file, folder or pattern. The findings and effects of other files are left out, and still count towards the outcome.
    #[serde(default, deserialize_with = "parsed")]
    path: Option<String>,
    /// The most bytes in the answer. It is cut at a whole hunk, and its last line gives the address of the next part.
    #[serde(default, deserialize_with = "parsed")]
    #[param(value_type = Option<u32>, minimum = 1000)]
    max_bytes: Option<usize>,
    /// From the address of the next part.
    #[serde(default, deserialize_with = "parsed")]
    #[param(value_type = Option<String>)]
    cursor: Option<excerpt::Cursor>,
}

enum ReviewFormat {
    Text,
    Markdown,
}

fn depth<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Depth>, D::Error> {
    Depth::deserialize(deserializer).map(Some)
}

fn review_format<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<ReviewFormat>, D::Error> {
    match String::deserialize(deserializer)?.as_str() {
        // The command line calls the text `review`.
        "text" | "review" => Ok(Some(ReviewFormat::Text)),
        "markdown" => Ok(Some(ReviewFormat::Markdown)),
        other => Err(de::Error::unknown_variant(other, &["text", "markdown"])),
    }
}

/// The review, as text or Markdown
#[utoipa::path(
    get,
    path = "/api/v1/{ecosystem}/{name}/{from}/{to}/review",
    params(PackagePath, Sides, ComparisonPins, ReviewQuery),
    responses((status = 200, description = "The review.", content(("text/plain"), ("text/markdown"))))
)]
pub async fn review(service: &Service, request: &Request, query: ReviewQuery) -> Result<Response> {
    if query.path.is_some() || query.max_bytes.is_some() || query.cursor.is_some() {
        return part_of_review(service, request, query).await;
    }
    let depth = query.depth.unwrap_or_default();
    let rendering = match query.format {
        None | Some(ReviewFormat::Text) => Rendering::Review(depth),
        Some(ReviewFormat::Markdown) => Rendering::Markdown(depth),
    };
    rendered(service, request, rendering).await
}

async fn part_of_review(service: &Service, request: &Request, query: ReviewQuery) -> Result<Response> {
    let (depth, is_markdown) = (query.depth.unwrap_or_default(), matches!(query.format, Some(ReviewFormat::Markdown)));
    let stored = service.comparisons.get(request).await?;
    let review = service.texts.review(&stored, depth, query.path.as_deref()).await?;
    let base = service.settings.public_url.clone();
    off_thread(move || {
        let summary = review.narrowed.as_ref().unwrap_or(&stored.summary);
        let max_bytes = query.max_bytes.unwrap_or(if is_markdown { markdown::MAX_BYTES } else { usize::MAX });
        let window = Window { max_bytes, cursor: query.cursor };
        let here = Address::pinned(&summary.from, &summary.to).in_api().below("review");
        let here = here.with_some("format", is_markdown.then_some("markdown"));
        let here = here.with_some("depth", depth.to_possible_value().as_ref().map(PossibleValue::get_name));
        let here = here.with_some("path", query.path.as_ref()).with_some("max_bytes", query.max_bytes);
        let next = |cursor| here.clone().with("cursor", cursor);
        let text = String::from_utf8_lossy(&review.text);
        let (media_type, part) = if is_markdown {
            let how = |cursor| format!("GET `{}`", next(cursor));
            (MARKDOWN, review_part::markdown(summary, &text, base.as_ref(), window, &how)?)
        } else {
            (PLAIN, Excerpt::new(&text, Frame::None, &|cursor| format!("GET {}", next(cursor))).part(window)?)
        };
        let link = part.next.map(|cursor| [(header::LINK, format!("<{}>; rel=\"next\"", next(cursor)))]);
        Ok((link, [(header::CONTENT_TYPE, media_type)], part.text).into_response())
    })
    .await?
}

async fn rendered(service: &Service, request: &Request, rendering: Rendering) -> Result<Response> {
    let media_type = if matches!(rendering, Rendering::Markdown(_)) { MARKDOWN } else { PLAIN };
    let stored = service.comparisons.get(request).await?;
    let text = service.texts.get(&stored, rendering).await?;
    // A patch has no place to name the versions that its ranges resolved to.
    let is_ranged = matches!(rendering, Rendering::Patch) && (request.from.is_range() || request.to.is_range());
    let pinned = Address::pinned(&stored.summary.from, &stored.summary.to).in_api().below("patch");
    let location = is_ranged.then(|| [(header::CONTENT_LOCATION, pinned.to_string())]);
    Ok((location, [(header::CONTENT_TYPE, media_type)], text).into_response())
}
