//! How many lines a view adds and removes, which is not what the stored summary says if it is not the raw one or if
//! whitespace is ignored.

use std::sync::Arc;

use askama::Template;
use axum::{
    Json,
    response::{IntoResponse, Response},
};
use serde::Serialize;
use shipdiff_base::error::Result;
use shipdiff_diff::Whitespace;
use shipdiff_domain::address::file_anchor;
use shipdiff_review::view::{View, ViewKind};
use shipdiff_service::{comparisons::StoredComparison, service::Service};

#[derive(Clone, Copy, Default, PartialEq, Serialize, Template)]
#[template(
    source = r#"<span class="plus">+{{ added }}</span> <span class="minus">−{{ removed }}</span>"#,
    ext = "html"
)]
pub(super) struct Counts {
    pub added: usize,
    pub removed: usize,
}

impl Counts {
    pub fn of(view: &View, whitespace: Whitespace) -> Self {
        let mut counts = Self::default();
        for section in &view.sections {
            let diff = section.diff(whitespace);
            counts.added += diff.additions();
            counts.removed += diff.deletions();
        }
        counts
    }
}

#[derive(Serialize)]
struct Recount {
    total: Counts,
    /// The files whose counts differ from the summary's, by their anchors.
    files: Vec<(String, Counts)>,
}

/// The raw views' counts without changes of whitespace. Every file is read for it, so the page asks for it afterwards.
pub(super) async fn without_whitespace(service: &Service, stored: &Arc<StoredComparison>) -> Result<Response> {
    let count = |file: usize, view: &View| {
        Vec::from_iter((view.kind == ViewKind::Raw).then(|| (file, Counts::of(view, Whitespace::Ignore))))
    };
    let totals = &stored.summary.totals;
    let mut recount =
        Recount { total: Counts { added: totals.additions, removed: totals.deletions }, files: Vec::new() };
    for (index, counts) in service.views.scan(stored, count).await? {
        let file = &stored.summary.files[index];
        if counts != (Counts { added: file.additions, removed: file.deletions }) {
            recount.total.added = (recount.total.added + counts.added).saturating_sub(file.additions);
            recount.total.removed = (recount.total.removed + counts.removed).saturating_sub(file.deletions);
            recount.files.push((file_anchor(&file.path), counts));
        }
    }
    Ok(Json(recount).into_response())
}
