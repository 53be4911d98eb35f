//! Signing in and out, and the pages that a person gets where a program gets a problem document.

use std::{sync::Arc, time::Duration};

use askama::Template;
use axum::{
    body::{Bytes, HttpBody, to_bytes},
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, Method, StatusCode, Uri, header},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use shipdiff_base::error::{Error, ErrorKind};
use tokio::time::timeout;

use super::layout::Visit;
use crate::http::{
    access::{Access, FROM_PAGE, Role},
    problem::Handled,
    query::Query,
    session::Sessions,
};

/// Unlike `Basic`, this makes no browser open its own password dialog.
const CHALLENGE: HeaderValue = HeaderValue::from_static("Bearer");

const TICK_FIELDS: [&str; 2] = ["packages", "ticked"];
const MAX_TICK_BYTES: usize = 8 << 10;
const TICK_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Template)]
#[template(path = "sign_in.html")]
struct Form<'a> {
    next: &'a str,
    has_read_token: bool,
    is_reader: bool,
    refusal: Option<&'a str>,
    /// The fields of a tick that was refused, which is sent again after signing in.
    tick: Vec<(&'static str, &'a str)>,
}

fn form(access: &Access, visit: &Visit, next: &str, refusal: Option<&str>, sent: &Query) -> Response {
    let tick = TICK_FIELDS.into_iter().filter_map(|key| Some((key, sent.get(key)?))).collect();
    let is_reader = visit.caller.session == Some(Role::Reader);
    visit.page("Sign in", &Form { next, has_read_token: access.read_token.is_some(), is_reader, refusal, tick })
}

fn unauthorized(page: Response) -> Response {
    let headers =
        [(header::WWW_AUTHENTICATE, CHALLENGE), (header::CACHE_CONTROL, HeaderValue::from_static("no-store"))];
    (StatusCode::UNAUTHORIZED, headers, page).into_response()
}

/// Where to go afterwards, which is never another site. Browsers read a backslash as a slash, and drop tabs.
fn next_page(query: &Query) -> &str {
    let is_own = |next: &&str| {
        next.starts_with('/')
            && !next[1..].starts_with(['/', '\\'])
            && !next.starts_with("/sign-")
            && next.bytes().all(|byte| byte.is_ascii_graphic())
    };
    query.get("next").filter(is_own).unwrap_or("/")
}

pub(in crate::http) async fn page(State(sessions): State<Arc<Sessions>>, visit: Visit) -> Response {
    form(&sessions.access, &visit, next_page(&visit.query), None, &Query::default())
}

pub(in crate::http) async fn sign_in(
    State(sessions): State<Arc<Sessions>>,
    visit: Visit,
    headers: HeaderMap,
    body: Bytes,
) -> Handled<Response> {
    let fields = Query::from_text(&String::from_utf8_lossy(&body));
    let (token, next) = (fields.get("token").unwrap_or_default().trim(), next_page(&fields));
    let refusal = match sessions.access.role_of(token.as_bytes()) {
        None => Some("That is not a token of this service."),
        // Whoever can read already has come here to make changes.
        Some(Role::Reader) if visit.caller.session == Some(Role::Reader) => {
            Some("That is the read token. Making changes needs the admin token.")
        }
        Some(_) => None,
    };
    if refusal.is_some() {
        return Ok(unauthorized(form(&sessions.access, &visit, next, refusal, &fields)));
    }
    let cookie = sessions.start(token, &headers).await?;
    // A 307 has the browser send this same form on.
    let onward = if fields.get("packages").is_some() { Redirect::temporary(next) } else { Redirect::to(next) };
    Ok(([(header::SET_COOKIE, cookie)], onward).into_response())
}

pub(in crate::http) async fn sign_out(State(sessions): State<Arc<Sessions>>, headers: HeaderMap) -> Handled<Response> {
    let cookie = sessions.end(&headers).await?;
    // The browser may keep files of private packages for a year.
    Ok(([("set-cookie", cookie.as_str()), ("clear-site-data", "\"cache\"")], Redirect::to("/")).into_response())
}

/// Draws as a page any refusal that a person would otherwise see as JSON.
pub(in crate::http) async fn explain_refusals(
    State(access): State<Arc<Access>>,
    visit: Visit,
    request: Request,
    next: Next,
) -> Response {
    let (wants_page, is_read) = (wants_page(request.uri(), request.headers()), request.method().is_safe());
    let is_from_page = request.headers().contains_key(FROM_PAGE) || request.headers().contains_key("sec-fetch-dest");
    let (request, tick) = copy_of_tick(request).await;
    let mut response = next.run(request).await;
    match response.extensions_mut().remove::<Error>() {
        Some(error) if wants_page && error.kind == ErrorKind::Unauthorized => {
            let here = match visit.uri.path_and_query() {
                Some(here) if is_read || tick.is_some() => here.as_str(),
                _ => update_of_form(visit.uri.path()).unwrap_or("/"),
            };
            unauthorized(form(&access, &visit, here, None, &tick.unwrap_or_default()))
        }
        Some(error) if wants_page => visit.error(&error, None),
        Some(error) if is_from_page && error.kind == ErrorKind::Unauthorized => {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, CHALLENGE);
            response
        }
        _ => response,
    }
}

fn update_of_form(path: &str) -> Option<&str> {
    path.rsplit_once('/').map(|(update, _)| update).filter(|update| update.starts_with("/updates/"))
}

/// The fields of a tick from one of our own pages. Nothing has checked who sends it yet, so only a short one is read.
async fn copy_of_tick(request: Request) -> (Request, Option<Query>) {
    let is_own = request.headers().get("sec-fetch-site").is_some_and(|site| site == "same-origin");
    let is_short = request.body().size_hint().exact().is_some_and(|size| size <= MAX_TICK_BYTES as u64);
    if !(is_own && is_short && request.method() == Method::POST && request.uri().path().ends_with("/ticks")) {
        return (request, None);
    }
    let (parts, body) = request.into_parts();
    let bytes =
        timeout(TICK_PATIENCE, to_bytes(body, MAX_TICK_BYTES)).await.ok().and_then(Result::ok).unwrap_or_default();
    let fields = Query::from_text(&String::from_utf8_lossy(&bytes));
    (Request::from_parts(parts, bytes.into()), fields.get("packages").is_some().then_some(fields))
}

/// Some HTTP libraries accept HTML by default, so what is made for programs is a page only in a browser's tab.
fn wants_page(uri: &Uri, headers: &HeaderMap) -> bool {
    let has =
        |name, word| headers.get(name).and_then(|value| value.to_str().ok()).is_some_and(|value| value.contains(word));
    let is_for_programs =
        uri.path().starts_with("/api/") || matches!(uri.path(), "/feed.atom" | "/metrics" | "/readyz");
    has("accept", "text/html") && (!is_for_programs || has("upgrade-insecure-requests", "1"))
}
