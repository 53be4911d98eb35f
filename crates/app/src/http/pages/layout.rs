//! What every page shares: the frame, the reader's settings, and the pages for errors and for waiting.

use std::convert::Infallible;

use askama::Template;
use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, StatusCode, Uri, header, request::Parts},
    response::{Html, IntoResponse, Response},
};
use shipdiff_archive::Ecosystem;
use shipdiff_diff::Whitespace;

use super::{Link, filters, render};
use crate::{
    address::Address,
    error::{Error, ErrorKind},
    http::{access::Caller, assets, problem, query::Query, resource::Resource, session::cookie},
};

/// One request for a page.
#[derive(Clone)]
pub(in crate::http) struct Visit {
    pub uri: Uri,
    pub query: Query,
    /// Whether a person is looking at an empty tab, rather than a program waiting.
    pub is_navigation: bool,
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
    is_start: bool,
    is_signed_in: bool,
}

#[derive(Template)]
#[template(path = "error.html")]
struct Failure<'a> {
    heading: &'a str,
    error: &'a Error,
    steps: Vec<Link>,
}

#[derive(Template)]
#[template(path = "waiting.html")]
struct Waiting<'a> {
    stage: &'a str,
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
            is_navigation: headers.get("sec-fetch-mode").is_some_and(|it| it == "navigate"),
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
            assets: &assets::FOLDER,
            body: &body,
            is_start: self.uri.path() == "/",
            is_signed_in: self.caller.session.is_some(),
        }))
        .into_response()
    }

    pub fn waiting(&self, stage: &str) -> Response {
        (StatusCode::ACCEPTED, [(header::CACHE_CONTROL, "no-store")], self.page("Comparing…", &Waiting { stage }))
            .into_response()
    }

    pub fn error(&self, error: &Error, resource: Option<&Resource>) -> Response {
        let heading = match error.kind {
            ErrorKind::NotFound => "Not found",
            ErrorKind::BadRequest => "That is not something to compare",
            ErrorKind::Unreadable => "An archive cannot be read",
            ErrorKind::Registry | ErrorKind::RegistryDenied => "The registry failed",
            _ => "Not available just now",
        };
        let mut steps = resource.map(|it| next_steps(error, it)).unwrap_or_default();
        if problem::status(error).is_server_error() {
            steps.insert(0, Link::new("Try again", ""));
        }
        steps.push(Link::new("Start again", "/"));
        problem::respond(error, self.page(heading, &Failure { heading, error, steps }))
    }
}

fn next_steps(error: &Error, resource: &Resource) -> Vec<Link> {
    let id = match resource {
        Resource::Package(id) => id,
        Resource::Release(target, _) => &target.package,
        Resource::Comparison(request, _) => &request.to.package,
    };
    let package = Address::package(id.ecosystem, &id.name);
    let instead = |version: &String| match resource {
        Resource::Comparison(request, _) => {
            let (from, to) = (request.from.version.to_string(), request.to.version.to_string());
            let (from, to) = if error.wanted.as_ref().is_some_and(|it| from.ends_with(it)) {
                (version, &to)
            } else {
                (&from, version)
            };
            Link::new(&format!("Compare {from} with {to}"), package.clone().below(from).below(to))
        }
        _ => Link::new(&format!("Browse {version}"), package.clone().below("-").below(version)),
    };
    let mut steps: Vec<_> = error.suggestions.iter().map(instead).collect();
    if error.kind == ErrorKind::NotFound && error.wanted.as_ref() == Some(&id.name) {
        let others = Ecosystem::ALL.into_iter().filter(|it| *it != id.ecosystem);
        steps.extend(
            others.map(|it| {
                Link::new(&format!("Look for {} on {}", id.name, it.title()), Address::package(it, &id.name))
            }),
        );
    } else {
        steps.push(Link::new(&format!("All versions of {}", id.name), package));
    }
    steps
}
