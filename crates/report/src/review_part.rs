//! One part of a comparison's review, as text or as Markdown, and a review of only some of its files.

use std::borrow::Cow;

use shipdiff_base::error::Result;
use shipdiff_comparison::{filter::PathFilter, summary::Summary};
use shipdiff_review::view::View;
use url::Url;

use crate::{
    excerpt::{Cursor, Excerpt, Frame, Part, Window},
    layout::BestViews,
    markdown, review,
    style::Style,
};

/// `text` is the uncoloured review of `summary`. Its cursors are those of the text.
pub fn markdown(
    summary: &Summary,
    text: &str,
    base: Option<&Url>,
    window: Window,
    how: &dyn Fn(Cursor) -> String,
) -> Result<Part> {
    let room = window.max_bytes.saturating_sub(Excerpt::closing_bytes(how));
    let (lead, head) = (markdown::head(summary, base, room), review::head(summary, Style::Plain));
    let load = summary.reading_load();
    let excerpt = Excerpt::new(text, Frame::Details(&load), how);
    match lead.filter(|_| head.len() <= window.max_bytes) {
        Some(lead) => Excerpt { lead: &lead, skipped: head.len(), ..excerpt }.part(window),
        // The findings alone take more than one part, so they are read as text too.
        None => Excerpt { lead: &markdown::outcome(summary.outcome), ..excerpt }.part(window),
    }
}

/// A comparison with only the files that a filter allows. Its findings are all kept.
pub struct Narrowed<'a> {
    pub summary: Summary,
    /// Each file's index in the whole comparison.
    indices: Vec<usize>,
    views: &'a dyn BestViews,
}

impl<'a> Narrowed<'a> {
    pub fn new(whole: &Summary, views: &'a dyn BestViews, filter: &PathFilter) -> Self {
        let indices: Vec<_> = (0..whole.files.len()).filter(|index| filter.keeps(&whole.files[*index])).collect();
        let mut summary = whole.clone();
        summary.files.retain(|file| filter.keeps(file));
        // The outcome stays that of the whole release.
        summary.findings.retain(|finding| finding.path.as_deref().is_none_or(|path| filter.allows(path)));
        summary.effects.retain(|effect| filter.allows(&effect.path));
        summary.api = None;
        summary.totals.files = summary.files.len();
        summary.totals.additions = summary.files.iter().map(|file| file.additions).sum();
        summary.totals.deletions = summary.files.iter().map(|file| file.deletions).sum();
        Self { summary, indices, views }
    }
}

impl BestViews for Narrowed<'_> {
    fn best_view(&self, file: usize) -> Option<Cow<'_, View>> {
        self.views.best_view(*self.indices.get(file)?)
    }
}
