//! What the inbox, the watches and the receivers have in common: their tabs, and links that keep the view.

use askama::Template;
use axum::response::Response;
use shipdiff_base::error::Result;
use shipdiff_domain::address::encode;
use shipdiff_store::handle::Store;

use super::{layout::Visit, template::render};

const TABS: [(&str, &str); 3] =
    [("Inbox", "/watches"), ("Packages", "/watches/packages"), ("Receivers", "/watches/receivers")];

/// The parameters that say what a page shows. A link changes some, and keeps the others.
const VIEW: [&str; 12] = [
    "filter",
    "removed",
    "start",
    "alerts",
    "receivers",
    "state",
    "min_severity",
    "ecosystem",
    "name",
    "search",
    "since",
    "before",
];

#[derive(Template)]
#[template(path = "watches/frame.html")]
struct Frame<'a> {
    path: &'a str,
    is_admin: bool,
    sign_in: String,
    undelivered: i64,
    body: String,
}

pub(super) async fn framed(store: &Store, visit: &Visit, title: &str, body: String) -> Result<Response> {
    let frame = Frame {
        path: visit.uri.path(),
        is_admin: visit.is_admin(),
        sign_in: format!("/sign-in?next={}", encode(&link(visit, &[]))),
        undelivered: store.count_undelivered().await?,
        body,
    };
    Ok(visit.html(title, render(&frame)))
}

/// This page's address with other values for some parameters. An empty one is left out.
pub(super) fn link(visit: &Visit, changes: &[(&str, &str)]) -> String {
    let mut parameters = Vec::new();
    for key in VIEW {
        let changed = changes.iter().find(|(changed, _)| *changed == key).map(|(_, value)| *value);
        let value = changed.or(visit.query.get(key)).filter(|value| !value.is_empty());
        parameters.extend(value.map(|value| format!("{key}={}", encode(value))));
    }
    let separator = if parameters.is_empty() { "" } else { "?" };
    format!("{}{separator}{}", visit.uri.path(), parameters.join("&"))
}
