//! The page that a person sees while a slow first request goes on.

use super::filters;
use askama::Template;
use axum::{
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use shipdiff_registry::Wanted;
use shipdiff_service::request::Target;

use super::layout::Visit;
use crate::http::resource::Resource;

#[derive(Template)]
#[template(path = "waiting.html")]
struct Waiting<'a> {
    heading: &'a str,
    registry: Option<&'a str>,
    stage: &'a str,
}

impl Visit {
    pub fn waiting(&self, stage: &str) -> Response {
        let heading = Resource::parse(self.uri.path(), &self.query).map_or("Working".into(), |what| heading(&what));
        let page = Waiting { heading: &heading, registry: self.ecosystem().map(|ecosystem| ecosystem.title()), stage };
        (StatusCode::ACCEPTED, [(header::CACHE_CONTROL, "no-store")], self.page(&format!("{heading}…"), &page))
            .into_response()
    }
}

fn heading(resource: &Resource) -> String {
    let request = match resource {
        Resource::Package(id) => return format!("Listing the versions of {}", id.name),
        Resource::Release(target, _) => return format!("Opening {} {}", target.package.name, version(target)),
        Resource::Comparison(request, _) => request,
    };
    let (from, to) = (&request.from, &request.to);
    let (old, new) = (&from.package.name, &to.package.name);
    match from.version {
        Wanted::Previous => format!("Comparing {new} {} with the release before it", version(to)),
        Wanted::Nothing => format!("Reading all of {new} {}", version(to)),
        _ if old == new => format!("Comparing {new} {} → {}", version(from), version(to)),
        _ => format!("Comparing {old} {} → {new} {}", version(from), version(to)),
    }
}

/// Without the tags of a wheel.
fn version(target: &Target) -> String {
    match &target.version {
        Wanted::Version(text) | Wanted::Tag(text) => target.package.split_pick(text).0.to_owned(),
        Wanted::Lowest(range) => range.clone(),
        other => other.to_string(),
    }
}
