//! The pages. All HTML is made here; scripts only ask for more of it, so every page also works without them.

mod card;
mod changelog;
mod code;
mod diff;
mod filters;
mod go;
mod header;
mod layout;
mod lists;
mod package;
mod release;
mod rows;
mod search;
pub(super) mod sign_in;
mod timeline;
pub(super) mod update;
mod watches;

use std::sync::Arc;

use askama::Template;
use axum::{extract::State, response::Response};
pub(super) use card::image_type;
pub(super) use go::go;
pub(super) use timeline::{event, feed};
pub(super) use watches::watches;

use self::layout::Visit;
use super::{
    PATIENCE,
    resource::{Resource, unknown},
    within,
};
use crate::service::Service;

#[derive(Template)]
#[template(path = "start.html")]
struct Start;

pub(super) async fn start(visit: Visit) -> Response {
    visit.page("shipdiff", &Start)
}

pub(super) async fn read(State(service): State<Arc<Service>>, visit: Visit) -> Response {
    let resource = match Resource::parse(visit.uri.path(), &visit.query) {
        Ok(resource) => resource,
        Err(error) => return visit.error(&error, None),
    };
    let page = match &resource {
        Resource::Package(id) => within(PATIENCE, package::page(&service, id, &visit)).await,
        Resource::Release(target, None) => within(PATIENCE, release::page(&service, target, &visit)).await,
        Resource::Comparison(request, None) => diff::page(&service, request, &visit).await,
        _ => Err(unknown()),
    };
    page.unwrap_or_else(|error| visit.error(&error, Some(&resource)))
}

/// A link, or an option to choose.
struct Link {
    text: String,
    href: String,
    is_current: bool,
}

impl Link {
    fn new(text: &str, href: impl ToString) -> Self {
        Self { text: crate::report::printable(text).into_owned(), href: href.to_string(), is_current: false }
    }

    fn current(self, is_current: bool) -> Self {
        Self { is_current, ..self }
    }
}

/// Writing to a string fails only if one of our own `Display` implementations does.
fn render(template: &impl Template) -> String {
    template.render().unwrap_or_else(|error| format!("This part of the page failed: {error}"))
}
