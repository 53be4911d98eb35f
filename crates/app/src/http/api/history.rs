//! A package's history, and the release that brought a line.

use std::num::NonZeroUsize;

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use serde::Deserialize;
use shipdiff_base::error::{Error, ErrorKind, Result};
use shipdiff_comparison::probe::{Detail, Probe};
use shipdiff_domain::{
    address::Address,
    log::{LineOrigin, Log},
};
use shipdiff_registry::{PackageId, Wanted};
use shipdiff_service::{
    history::{LineAt, MAX_FOLLOWED, MAX_LIMIT, Range, Span},
    listings::Freshness,
    request::Request,
    service::Service,
};
use tokio::time::Instant;
use utoipa::IntoParams;

use super::{comparisons::Sides, extract::PackagePath};
use crate::http::{
    access::Caller,
    patience::PATIENCE,
    query::{parsed, switch},
    resource::ComparisonPins,
};

/// The usual size of a page, and all that a stranger gets of a public service.
pub(in crate::http) const PAGE_RELEASES: usize = 20;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(in crate::http) struct LogQuery {
    /// The releases after this one are listed.
    #[serde(default, deserialize_with = "parsed")]
    from: Option<String>,
    /// The newest release to list.
    #[serde(default, deserialize_with = "parsed")]
    to: Option<String>,
    /// Only releases that change this file, folder or pattern.
    #[serde(default, deserialize_with = "parsed")]
    path: Option<String>,
    /// Only releases that change how often a file holds this text.
    #[serde(default, deserialize_with = "parsed")]
    text: Option<String>,
    /// Only releases that change this module or dotted name of the API.
    #[serde(default, deserialize_with = "parsed")]
    name: Option<String>,
    #[serde(default, deserialize_with = "switch")]
    #[param(required = false)]
    patch: bool,
    #[serde(default, deserialize_with = "switch")]
    #[param(required = false)]
    prereleases: bool,
    /// How many releases to look at: 20 by default, and at most 100.
    #[serde(default, deserialize_with = "parsed")]
    #[param(value_type = Option<usize>, minimum = 1)]
    limit: Option<NonZeroUsize>,
}

impl LogQuery {
    fn next(&self, id: &PackageId, to: &str) -> Address {
        Address::package(id.ecosystem, &id.name)
            .below("-")
            .below("log")
            .in_api()
            .with_some("from", self.from.as_ref())
            .with("to", to)
            .with_some("path", self.path.as_ref())
            .with_some("text", self.text.as_ref())
            .with_some("name", self.name.as_ref())
            .with_some("patch", self.patch.then_some(true))
            .with_some("prereleases", self.prereleases.then_some(true))
            .with_some("limit", self.limit)
    }
}

/// A package's releases, each against the one before it
#[utoipa::path(
    get,
    path = "/api/v1/{ecosystem}/{name}/-/log",
    params(PackagePath, LogQuery),
    responses((status = 200, description = "As many releases as were ready in time. `next` goes on.", body = Log))
)]
pub(super) async fn log(service: &Service, id: &PackageId, query: LogQuery, caller: Caller) -> Result<Response> {
    let deadline = Instant::now() + PATIENCE / 2;
    let [from, to] = [&query.from, &query.to].map(|end| end.as_deref().map(Wanted::from));
    let range = Range { from, to, has_prereleases: query.prereleases };
    let span = service.histories.span(id, &range, Freshness::Now).await?;
    let mut most = MAX_LIMIT;
    // Otherwise whatever follows `next` would have the whole history analysed.
    if caller.is_stranger {
        most = PAGE_RELEASES;
        if range.to.is_some() && span.len > PAGE_RELEASES {
            let whole = Span::new(span.package.clone(), &Range { to: None, ..range })?;
            most = most.saturating_sub(whole.len.saturating_sub(span.len));
        }
    }
    if most == 0 {
        let message =
            format!("without a token, a range holds at most {PAGE_RELEASES} releases, and this has {}", span.len);
        return Err(Error::new(ErrorKind::Forbidden, message).with_hint("name a later release as `from`"));
    }
    let probe = Probe {
        paths: query.path.iter().cloned().collect(),
        text: query.text.clone(),
        name: query.name.clone(),
        detail: if query.patch { Detail::Patch } else { Detail::Nothing },
    };
    let reader = service.histories.read(&span, &probe, query.limit.map_or(PAGE_RELEASES, NonZeroUsize::get).min(most));
    Ok(Json(reader.page(Some(deadline), |to| query.next(id, to).to_string()).await?).into_response())
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(in crate::http) struct OriginQuery {
    /// The file's path on the side that has the line.
    #[param(example = "package.json")]
    path: String,
    /// `R12` for a line of the new side, and `L12` for one of the old.
    #[param(example = "R3")]
    line: String,
}

impl OriginQuery {
    pub async fn answer(self, service: &Service, request: &Request, caller: Caller) -> Result<LineOrigin> {
        let number = self.line.strip_prefix(['L', 'R']).unwrap_or(&self.line).parse::<NonZeroUsize>();
        let number = number.map_err(|_| Error::bad_request("`line` is written L12 or R12"))?;
        let at = LineAt { path: self.path, line: number.get() - 1, is_new: !self.line.starts_with('L') };
        service.histories.origin(request, at, if caller.is_stranger { PAGE_RELEASES } else { MAX_FOLLOWED }).await
    }
}

/// The release in between that added or removed a line
#[utoipa::path(
    get,
    path = "/api/v1/{ecosystem}/{name}/{from}/{to}/origin",
    params(PackagePath, Sides, ComparisonPins, OriginQuery),
    responses((status = 200, description = "The release.", body = LineOrigin))
)]
pub(super) async fn origin(
    service: &Service,
    request: &Request,
    query: OriginQuery,
    caller: Caller,
) -> Result<Response> {
    Ok(Json(query.answer(service, request, caller).await?).into_response())
}
