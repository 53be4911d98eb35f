use std::{num::NonZeroUsize, sync::Arc};

use axum::{
    Json,
    http::header,
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use shipdiff_registry::Digest;
use utoipa::IntoParams;

use super::{PackagePath, Query};
use crate::{
    address::Address,
    comparison::{FileHunks, Paging, Summary},
    error::{Error, Result},
    http::caching::tag,
    service::{Rendering, Request, Service, off_thread},
};

const USUAL_ROWS: usize = 5000;
const PAGE_BYTES: usize = 2 << 20;

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
#[expect(dead_code, reason = "it only describes what `Resource` reads")]
struct Sides {
    /// A version, a tag, `prev` or `none`. A PyPI version may pick a file: `1.0__sdist`.
    #[param(example = "1.0.0")]
    from: String,
    /// A version or a tag.
    #[param(example = "1.0.1")]
    to: String,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
#[expect(dead_code, reason = "it only describes what `Resource` reads")]
struct Pins {
    /// The package of the old side, if it is another.
    from_name: Option<String>,
    /// Pins the old archive.
    #[param(pattern = "^sha256:[0-9a-f]{64}$")]
    from_digest: Option<String>,
    /// Pins the new archive.
    #[param(pattern = "^sha256:[0-9a-f]{64}$")]
    to_digest: Option<String>,
}

/// What changed, and the findings
#[utoipa::path(
    get,
    path = "/api/v1/{ecosystem}/{name}/{from}/{to}",
    params(
        PackagePath,
        Sides,
        Pins,
        ("limit" = Option<u32>, Query, minimum = 1, description = "Files on a page. Without it there is one page."),
        ("cursor" = Option<String>, Query, description = "From `next`."),
    ),
    responses((status = 200, description = "The comparison.", body = Summary))
)]
pub(super) async fn comparison(service: &Arc<Service>, request: &Request, query: &Query) -> Result<Response> {
    let (limit, start) = (query.parsed::<NonZeroUsize>("limit")?, query.cursor()?);
    let stored = service.compare(request).await?;
    if limit.is_none() && start == 0 {
        return Ok(
            (tag(stored.id()), [(header::CONTENT_TYPE, "application/json")], stored.json.clone()).into_response()
        );
    }
    off_thread(move || {
        let Summary { from, to, outcome, totals, files, findings, manifest, .. } = &stored.summary;
        let end = limit.map_or(files.len(), |it| start.saturating_add(it.get()).min(files.len()));
        let next = (end < files.len())
            .then(|| Address::pinned(from, to).in_api().with_some("limit", limit).with("cursor", end).to_string());
        let files = files.get(start..end).unwrap_or_default().to_vec();
        let (from, to, findings, manifest) = (from.clone(), to.clone(), findings.clone(), manifest.clone());
        Json(Summary { from, to, outcome: *outcome, totals: *totals, files, findings, manifest, next }).into_response()
    })
    .await
}

/// One file's hunks
#[utoipa::path(
    get,
    path = "/api/v1/{ecosystem}/{name}/{from}/{to}/file",
    params(
        PackagePath,
        Sides,
        Pins,
        ("path" = String, Query, example = "package.json"),
        ("view" = Option<String>, Query, description = "`raw`, which is the default, `best`, or one of the file's views."),
        ("context" = Option<u32>, Query, description = "Lines around each change; 3 by default."),
        ("whitespace" = Option<String>, Query, pattern = "^(compare|ignore)$"),
        ("limit" = Option<u32>, Query, minimum = 1, description = "Lines on a page; 5000 by default. A page also ends past 2 MiB."),
        ("cursor" = Option<String>, Query, description = "From `next`."),
    ),
    responses((status = 200, description = "A page of hunks.", body = FileHunks))
)]
pub(super) async fn file(service: &Arc<Service>, request: &Request, query: &Query) -> Result<Response> {
    let (options, limit) = (query.options()?, query.parsed::<NonZeroUsize>("limit")?);
    let paging = Paging {
        start: query.cursor()?,
        rows: limit.map_or(USUAL_ROWS, |it| it.get().min(20 * USUAL_ROWS)),
        bytes: PAGE_BYTES,
    };
    query.required("path")?;
    let stored = service.compare(request).await?;
    let (file, view) = query.file_and_view(&stored.summary, "raw")?;
    let asked = ["context", "whitespace", "limit"].map(|key| (key, query.get(key).map(str::to_owned)));
    let id = Digest::of(format!("{} {file} {view} {} {asked:?}", stored.id(), paging.start).as_bytes());
    let respond = |json| (tag(id.hex()), [(header::CONTENT_TYPE, "application/json")], json).into_response();
    if let Some(json) = service.hunk_pages.get(&id) {
        return Ok(respond(json));
    }
    let view = service.view(&stored, file, view).await?;
    let write = move || {
        let summary = &stored.summary;
        let mut page = FileHunks::new(&summary.files[file].path, &view, options, paging);
        page.next = page.next_row.map(|row| {
            let address = Address::pinned(&summary.from, &summary.to).in_api().below("file");
            let address = address.with("path", &page.path).with("view", page.view.as_str()).with("cursor", row);
            asked.into_iter().fold(address, |it, (key, value)| it.with_some(key, value)).to_string()
        });
        serde_json::to_vec(&page)
            .map(Bytes::from)
            .map_err(|error| Error::internal("the hunks cannot be written", error))
    };
    let json = off_thread(write).await??;
    service.hunk_pages.insert(id.clone(), json.clone());
    Ok(respond(json))
}

/// The patch, with binaries, for `git apply`
#[utoipa::path(
    get,
    path = "/api/v1/{ecosystem}/{name}/{from}/{to}/patch",
    params(PackagePath, Sides, Pins),
    responses((status = 200, description = "The patch. It keeps the files' bytes, so it may not be UTF-8.", content_type = "text/plain"))
)]
pub(super) async fn patch(service: &Arc<Service>, request: &Request) -> Result<Response> {
    rendered(service, request, Rendering::Patch, "text/plain; charset=utf-8").await
}

/// The review, as text or Markdown
#[utoipa::path(
    get,
    path = "/api/v1/{ecosystem}/{name}/{from}/{to}/review",
    params(PackagePath, Sides, Pins, ("format" = Option<String>, Query, pattern = "^(text|review|markdown)$")),
    responses((status = 200, description = "The review.", content(("text/plain"), ("text/markdown"))))
)]
pub(super) async fn review(service: &Arc<Service>, request: &Request, query: &Query) -> Result<Response> {
    match query.get("format") {
        None | Some("text" | "review") => {
            rendered(service, request, Rendering::Review, "text/plain; charset=utf-8").await
        }
        Some("markdown") => rendered(service, request, Rendering::Markdown, "text/markdown; charset=utf-8").await,
        Some(_) => Err(Error::bad_request("`format` is `text` or `markdown`")),
    }
}

async fn rendered(
    service: &Arc<Service>,
    request: &Request,
    rendering: Rendering,
    media_type: &'static str,
) -> Result<Response> {
    let text = service.render(&*service.compare(request).await?, rendering).await?;
    Ok(([(header::CONTENT_TYPE, media_type)], text).into_response())
}
