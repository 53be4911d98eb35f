//! An update's page: its brief, its packages one at a time, and the policy lines for those that are ticked off.
//!
//! Links and forms do all of it. The ticks are stored with the update, so every browser sees the same.

mod brief;
mod policy;
mod step;
mod walk;
mod your_code;

use crate::http::pages::filters;
use std::sync::Arc;

use askama::Template;
use axum::{
    Extension,
    body::Bytes,
    extract::{Path, State},
    http::header,
    response::{IntoResponse, Redirect, Response},
};
use shipdiff_base::error::{Error, Result};
use shipdiff_domain::{
    address::{Address, encode},
    update::StoredUpdate,
};
use shipdiff_service::updates::Updates;

use self::walk::{Filter, Walk};
use super::layout::Visit;
use crate::http::{
    caching::CachePolicy,
    patience::{PATIENCE, within},
    query::Query,
};

#[derive(Template)]
#[template(path = "update/unfinished.html")]
struct Unfinished<'a> {
    update: &'a StoredUpdate,
}

pub(in crate::http) async fn page(
    State(updates): State<Arc<Updates>>,
    Path(id): Path<String>,
    visit: Visit,
) -> Response {
    let same_visit = visit.clone();
    let page = within(PATIENCE, updates.read(&id, move |update| draw(&update, &same_visit))).await;
    // Back would otherwise show the ticks as they were.
    (Extension(CachePolicy::Never), page.unwrap_or_else(|error| visit.error(&error, None))).into_response()
}

fn draw(update: &StoredUpdate, visit: &Visit) -> Result<Response> {
    let Some(report) = &update.report else { return Ok(visit.page("An update", &Unfinished { update })) };
    let walk = Walk::new(update, report, Filter::of(&visit.query));
    match visit.query.parsed("package")? {
        Some(index) => step::page(&walk, index, visit),
        None => Ok(brief::page(&walk, visit)),
    }
}

/// The parameters with which a diff knows the update, and the package of it, that it was opened from.
pub(super) const WAY_BACK: [&str; 2] = ["update", "package"];

pub(super) fn way_back(query: &Query) -> Option<Address> {
    let id = query.get("update").filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
    Some(Address::update(id).with_some("package", query.parsed::<usize>("package").ok()?))
}

fn numbers(list: &str) -> Result<Vec<usize>> {
    let numbers = list.split(',').map(str::parse).collect::<Result<_, _>>();
    numbers.map_err(|_| Error::bad_request("`packages` is not a list of numbers"))
}

pub(in crate::http) async fn retry(
    State(updates): State<Arc<Updates>>,
    Path(id): Path<String>,
    visit: Visit,
) -> Response {
    match within(PATIENCE, updates.retry(&id)).await {
        Ok(created) => Redirect::to(&Address::update(&created.id).to_string()).into_response(),
        Err(error) => visit.error(&error, None),
    }
}

/// The form says which packages, and the query where the reader goes next.
pub(in crate::http) async fn tick(
    State(updates): State<Arc<Updates>>,
    Path(id): Path<String>,
    visit: Visit,
    form: Bytes,
) -> Response {
    let form = Query::from_text(&String::from_utf8_lossy(&form));
    let tick = async {
        let packages = numbers(form.required("packages")?)?;
        let next = Filter::of(&visit.query).page(&id).with_some("package", visit.query.parsed::<usize>("package")?);
        updates.tick(&id, packages, form.parsed("ticked")?.unwrap_or(true)).await?;
        let anchor = visit.query.get("at").map(|anchor| format!("#{}", encode(anchor))).unwrap_or_default();
        Ok(Redirect::to(&format!("{next}{anchor}")).into_response())
    };
    within(PATIENCE, tick).await.unwrap_or_else(|error| visit.error(&error, None))
}

pub(in crate::http) async fn policy(
    State(updates): State<Arc<Updates>>,
    Path(id): Path<String>,
    visit: Visit,
) -> Response {
    let query = visit.query.clone();
    let download = [
        (header::CONTENT_TYPE, "application/toml; charset=utf-8"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"accepted.toml\""),
    ];
    match within(PATIENCE, updates.read(&id, move |update| policy::download(&update, &query))).await {
        Ok(lines) => (download, lines).into_response(),
        Err(error) => visit.error(&error, None),
    }
}
