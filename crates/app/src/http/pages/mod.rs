//! The pages. All HTML is made here; scripts only ask for more of it, so every page also works without them.

mod api;
pub(crate) mod card;
mod code;
mod counts;
mod diff;
mod drawers;
mod evidence;
mod failure;
mod filters;
pub(crate) mod go;
mod header;
mod history;
pub(crate) mod inbox;
mod layout;
mod listing;
mod lists;
mod notes;
mod package;
mod pickers;
mod query_box;
mod quotation;
mod release;
mod rows;
mod search;
pub(crate) mod sign_in;
mod spans;
mod stepping;
mod target;
mod template;
pub(crate) mod timeline;
mod tree;
pub(crate) mod update;
mod waiting;
mod watch_frame;
pub(crate) mod watches;

use std::{sync::Arc, time::Duration};

use askama::Template;
use axum::{
    extract::State,
    response::{IntoResponse, Redirect, Response},
};
use shipdiff_base::error::{ErrorKind, Result};
use shipdiff_domain::{address::Address, event::Event, typed};
use shipdiff_registry::Ambient;
use shipdiff_service::service::Service;

use self::{layout::Visit, query_box::QueryBox};
use super::{
    patience::{PATIENCE, within},
    query::Query,
    resource::{Resource, unknown},
};

/// How long a person looks at an empty tab while a listing or a release is fetched.
const BLANK_TAB: Duration = Duration::from_secs(3);

const LATEST_RELEASES: i64 = 15;
const LATEST_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Template)]
#[template(path = "start.html")]
struct Start {
    query_box: QueryBox,
    latest: Vec<Event>,
}

pub(super) async fn start(State(service): State<Arc<Service>>, visit: Visit) -> Response {
    let mut latest = Vec::new();
    if service.ambient == Ambient::Ignore {
        // The box is worth more than the list, and needs no database.
        latest = within(LATEST_PATIENCE, service.store.public_events(LATEST_RELEASES)).await.unwrap_or_default();
    }
    visit.page("shipdiff", &Start { query_box: QueryBox::default(), latest })
}

pub(super) async fn read(State(service): State<Arc<Service>>, visit: Visit) -> Response {
    let resource = match Resource::parse(visit.uri.path(), &visit.query) {
        Ok(resource) => resource,
        Err(error) => match meant_by(visit.uri.path()) {
            Some(address) => return Redirect::to(&address.to_string()).into_response(),
            None => return visit.error(&error, None),
        },
    };
    let stage = || match &resource {
        Resource::Comparison(request, _) => service.comparisons.stage(request),
        Resource::Release(..) => "Downloading and reading the release".to_owned(),
        Resource::Package(_) => "Asking the registry".to_owned(),
    };
    if visit.query.get("part") == Some("stage") {
        return stage().into_response();
    }
    // A slow registry is slow again on the reload, which would otherwise wait anew for ever.
    let mut patient = visit.clone();
    patient.is_navigation &= !visit.has_waited;
    match Box::pin(page_of(&service, &resource, &patient)).await {
        Ok(page) => page,
        Err(error) if error.kind == ErrorKind::NotReady && visit.is_navigation => visit.waiting(&stage()),
        Err(error) => visit.error(&error, Some(&resource)),
    }
}

async fn page_of(service: &Service, resource: &Resource, visit: &Visit) -> Result<Response> {
    let patience = if visit.is_navigation { BLANK_TAB } else { PATIENCE };
    match resource {
        Resource::Package(id) => within(patience, package::page(service, id, visit)).await,
        Resource::Release(target, None) => within(patience, release::page(service, target, visit)).await,
        Resource::Comparison(request, None) => diff::page(service, request, visit).await,
        Resource::Comparison(request, Some(tab)) if tab == "api" => {
            within(patience, api::page(service, request, visit)).await
        }
        Resource::Comparison(request, Some(tab)) if tab == "notes" => {
            within(patience, notes::page(service, request, visit)).await
        }
        Resource::Comparison(request, Some(way)) if way == "line" => {
            within(patience, evidence::lead_to(service, request, visit)).await
        }
        Resource::Comparison(request, Some(way)) if way == "origin" => {
            within(patience, history::origin(service, request, visit)).await
        }
        _ => Err(unknown()),
    }
}

/// The page for a path that was guessed, such as `/npm/name/1.0.0`. A path that is valid itself gets none.
fn meant_by(path: &str) -> Option<Address> {
    let query = Query::from_text("");
    let typed = typed::of_short_path(path).filter(|_| Resource::parse(path, &query).is_err())?;
    go::destination(typed.on(typed.ecosystem_or_npm(None)).ok()?, &query).ok()
}
