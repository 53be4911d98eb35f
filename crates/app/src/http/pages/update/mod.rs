//! An update's page: its brief, its packages one at a time, and the policy lines for those that are ticked off.
//!
//! Links and forms do all of it. The ticks are stored with the update, so every browser sees the same.

mod brief;
mod step;
mod walk;
mod your_code;

use crate::http::pages::filters;
use std::sync::Arc;

use askama::Template;
use axum::{
    body::Bytes,
    extract::{Path, State},
    http::header,
    response::{IntoResponse, Redirect, Response},
};
use shipdiff_base::error::{Error, Result};
use shipdiff_domain::{address::encode, decisions::Decisions, policy::Policy, update::StoredUpdate};
use shipdiff_report::style::printable;
use shipdiff_service::updates::Updates;

use self::walk::{Filter, Walk};
use super::layout::Visit;
use crate::http::{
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
    page.unwrap_or_else(|error| visit.error(&error, None))
}

fn draw(update: &StoredUpdate, visit: &Visit) -> Result<Response> {
    let Some(report) = &update.report else { return Ok(visit.page("An update", &Unfinished { update })) };
    let walk = Walk::new(update, report, Filter::of(&visit.query));
    match visit.query.parsed("package")? {
        Some(index) => step::page(&walk, index, visit),
        None => Ok(brief::page(&walk, visit)),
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
        let packages = form.required("packages")?.split(',').map(str::parse).collect::<Result<_, _>>();
        let packages = packages.map_err(|_| Error::bad_request("`packages` is not a list of numbers"))?;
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
    match within(PATIENCE, updates.read(&id, move |update| policy_lines(&update, &query))).await {
        Ok(lines) => (download, lines).into_response(),
        Err(error) => visit.error(&error, None),
    }
}

/// What `shipdiff accept --only` would add for the ticked packages. It can be appended to the policy as it is.
fn policy_lines(update: &StoredUpdate, query: &Query) -> Result<String> {
    let reason = query.get("reason").filter(|reason| !reason.trim().is_empty()).ok_or_else(|| {
        Error::bad_request("no reason was given").with_hint("say why, for whoever reads the policy later")
    })?;
    let report = update.report.as_ref().ok_or_else(|| Error::bad_request("this update has no report"))?;
    // It only spares lines that it has already, and an update may be stored with one that is refused today.
    let policy = Policy::parse(update.policy.as_bytes()).unwrap_or_default();
    let ticked = update.ticked.iter().filter_map(|index| report.packages.get(*index));
    let decisions = Decisions::new(ticked, query.get("standing").is_some(), &policy);
    // The policy may lack its last newline.
    let mut lines = "\n".to_owned();
    for warning in &decisions.warnings {
        lines += &format!("# {}\n", printable(&warning.replace(['\r', '\n'], " ")));
    }
    Ok(lines + &decisions.to_toml(reason, None))
}
