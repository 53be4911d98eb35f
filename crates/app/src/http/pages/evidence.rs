//! Findings and effects as rows of a list, and the way from each to its code.

use std::sync::Arc;

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};
use shipdiff_analysis::kinds::When;
use shipdiff_assess::{
    effects::Effect,
    findings::{Finding, Severity},
    spot::Spot,
};
use shipdiff_base::{blocking::off_thread, error::Result};
use shipdiff_domain::address::{Address, code_in_release, fragment_for};
use shipdiff_report::effects::other_files;
use shipdiff_review::view::ViewKind;
use shipdiff_service::{
    comparisons::{StoredComparison, ViewIndex},
    request::Request,
    service::Service,
};

use super::{card::Place, filters, layout::Visit, quotation::find_again, target::Target, update::WAY_BACK};
use crate::http::{query::Query, resource::find_view};

#[derive(Template)]
#[template(path = "finding.html")]
pub(super) struct FindingRow<'a> {
    pub finding: &'a Finding,
    pub place: Option<Place>,
    /// Whether the release has other archives that it might be in.
    pub names_archive: bool,
}

#[derive(Template)]
#[template(path = "effect.html")]
pub(super) struct EffectRow<'a> {
    pub effect: &'a Effect,
    pub place: Option<Place>,
}

/// Leads to a line in the diff if its file changed, and otherwise in the release.
pub(super) async fn lead_to(service: &Service, request: &Request, visit: &Visit) -> Result<Response> {
    let query = &visit.query;
    let (path, target) = (query.required("path")?, Target::of(query)?);
    let summary = &service.comparisons.get(request).await?.summary;
    let spot = Spot {
        column: target.and_then(|target| target.column),
        code: target.and_then(|target| target.text).unwrap_or_default(),
        ..Spot::new(path, target.map(|target| target.line + 1))
    };
    if !summary.shows(spot) {
        return Ok(Redirect::to(&code_in_release(&summary.to, spot)).into_response());
    }
    // The line may be one of the old side.
    let mut page = Address::pinned(&summary.from, &summary.to).at(spot);
    for key in ["line"].into_iter().chain(WAY_BACK) {
        page = page.with_some(key, query.get(key));
    }
    Ok(Redirect::to(&format!("{page}{}", fragment_for(spot))).into_response())
}

/// A `line` without a `view` is one of the file itself. This names the view and the line in which its code is best read.
pub(super) async fn in_best_view(service: &Service, stored: &Arc<StoredComparison>, query: &Query) -> Result<Query> {
    let (Some(path), Some(target), None) = (query.get("path"), Target::of(query)?, query.get("view")) else {
        return Ok(query.clone());
    };
    let (raw, in_raw) = (find_view(&stored.summary, path, "raw")?, query.clone().with("view", "raw"));
    let best = stored.summary.files[raw.file].views[0];
    let has_own_text = matches!(best, ViewKind::Pretty | ViewKind::Aligned | ViewKind::Lines);
    if !(has_own_text && target.is_new && target.text.is_some()) {
        return Ok(in_raw);
    }
    let (raw, laid_out) =
        (service.views.get(stored, raw).await?, service.views.get(stored, ViewIndex::best(raw.file)).await?);
    off_thread(move || {
        let find =
            || find_again(&raw.sections.first()?.new, Target::of(&in_raw).ok()??, &laid_out.sections.first()?.new);
        find().map_or_else(|| in_raw.clone(), |found| found.put_into(in_raw.clone(), "R").with("view", best.as_str()))
    })
    .await
}
