//! What every page shares: the frame, and the reader's settings.

use super::filters;
use std::convert::Infallible;

use askama::Template;
use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, Uri, header, request::Parts},
    response::{Html, IntoResponse, Response},
};
use shipdiff_archive::Ecosystem;
use shipdiff_diff::Whitespace;

use super::template::render;
use crate::http::{access::Caller, assets::FOLDER, query::Query, session::cookie};

/// One request for a page.
#[derive(Clone)]
pub(in crate::http) struct Visit {
    pub uri: Uri,
    pub query: Query,
    /// Whether a person is looking at an empty tab, rather than a program waiting.
    pub is_navigation: bool,
    /// Whether one of our scripts asks.
    pub is_from_script: bool,
    /// Whether the waiting page has just been told that this page is ready.
    pub has_waited: bool,
    /// The cookie that holds what was last typed into a box.
    pub typed: Option<String>,
    has_own_box: bool,
    pub is_split: bool,
    pub whitespace: Whitespace,
    pub caller: Caller,
    theme: &'static str,
}

#[derive(Template)]
#[template(path = "layout.html")]
struct Layout<'a> {
    title: &'a str,
    theme: &'a str,
    assets: &'a str,
    body: &'a str,
    has_own_box: bool,
    ecosystem: Option<Ecosystem>,
    is_signed_in: bool,
}

impl<S: Sync> FromRequestParts<S> for Visit {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self::new(parts.uri.clone(), &parts.headers, parts.extensions.get().copied().unwrap_or_default()))
    }
}

impl Visit {
    fn new(uri: Uri, headers: &HeaderMap, caller: Caller) -> Self {
        let query = Query::of(&uri);
        // An address overrides what the browser remembers.
        let setting = |key: &str| query.get(key).or_else(|| cookie(headers, key));
        Self {
            is_navigation: is_navigation(headers) && query.get("fragment").is_none(),
            is_from_script: headers.contains_key(crate::http::access::FROM_PAGE),
            has_waited: cookie(headers, "ready") == Some(uri.path()),
            typed: cookie(headers, "typed").map(str::to_owned),
            has_own_box: uri.path() == "/",
            is_split: setting("layout") == Some("split"),
            whitespace: if setting("whitespace") == Some("ignore") { Whitespace::Ignore } else { Whitespace::Compare },
            theme: ["light", "dark"].into_iter().find(|it| setting("theme") == Some(it)).unwrap_or("auto"),
            uri,
            query,
            caller,
        }
    }

    pub fn is_admin(&self) -> bool {
        self.caller.may_write
    }

    pub fn page(&self, title: &str, body: &impl Template) -> Response {
        self.html(title, render(body))
    }

    /// A script asks for a fragment, and gets it without the frame.
    pub fn html(&self, title: &str, body: String) -> Response {
        if self.query.get("fragment").is_some() {
            return Html(body).into_response();
        }
        Html(render(&Layout {
            title,
            theme: self.theme,
            assets: &FOLDER,
            body: &body,
            has_own_box: self.has_own_box,
            ecosystem: self.ecosystem(),
            is_signed_in: self.caller.session.is_some(),
        }))
        .into_response()
    }

    /// For a page that has a box for a package, so that the header needs none.
    pub fn with_own_box(&self) -> Self {
        Self { has_own_box: true, ..self.clone() }
    }

    /// The registry that the page is about.
    pub fn ecosystem(&self) -> Option<Ecosystem> {
        self.uri.path().split('/').nth(1)?.parse().ok()
    }
}

/// Browsers send `Sec-Fetch-Mode` only over HTTPS and to loopback. Elsewhere, a navigation is what asks for HTML.
fn is_navigation(headers: &HeaderMap) -> bool {
    match headers.get("sec-fetch-mode") {
        Some(mode) => mode == "navigate",
        None => headers.get(header::ACCEPT).is_some_and(|types| types.as_bytes().starts_with(b"text/html")),
    }
}
