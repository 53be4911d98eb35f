//! The tool that searches the changed lines of a comparison, folded and set aside or not.

use std::{fmt::Write, sync::Arc};

use regex::bytes::{Regex, RegexBuilder};
use rmcp::schemars::JsonSchema;
use serde::Deserialize;
use shipdiff_base::{
    error::{Error, Result},
    plural::count,
};
use shipdiff_comparison::filter::PathFilter;
use shipdiff_diff::{Lines, Whitespace};
use shipdiff_report::style::printable;
use shipdiff_review::view::{View, ViewKind};
use shipdiff_service::service::Service;

use super::{
    paging::{Paging, answer},
    pair::Releases,
};

pub const NAME: &str = "search";
pub const DESCRIPTION: &str = "Find a text, ignoring case, in the added and removed lines of every file between two \
    releases, including those that a review folds away. With `from` as `none`, it searches a whole release.";

const MAX_QUERY_BYTES: usize = 500;
const MAX_LINES_OF_A_FILE: usize = 20;
/// When `path` names that one file.
const MAX_LINES_OF_ONE_FILE: usize = 100_000;
/// The bytes that are shown on each side of a match.
const MARGIN: usize = 100;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(crate = "rmcp::schemars")]
pub struct Arguments {
    #[serde(flatten)]
    releases: Releases,
    /// Plain text, not a pattern.
    query: String,
    /// Only this file, folder or pattern.
    path: Option<String>,
    #[serde(flatten)]
    paging: Paging,
}

pub async fn call(service: &Service, arguments: Arguments) -> Result<String> {
    let Arguments { releases, query, path, paging } = arguments;
    let window = paging.window()?;
    let pattern = Some(&query).filter(|query| (1..=MAX_QUERY_BYTES).contains(&query.len()));
    let pattern =
        pattern.and_then(|query| RegexBuilder::new(&regex::escape(query)).case_insensitive(true).build().ok());
    let pattern = pattern.ok_or_else(|| Error::bad_request(format!("`query` is 1 to {MAX_QUERY_BYTES} bytes long")))?;
    let stored = service.comparisons.get(&releases.request()?).await?;
    let filter = match &path {
        Some(path) => service.releases.path_filter(&stored, path).await?,
        None => PathFilter::default(),
    };
    let comparison = Arc::clone(&stored);
    let search = move |index: usize, view: &View| {
        let file = &comparison.summary.files[index];
        let max_lines = if path.as_ref() == Some(&file.path) { MAX_LINES_OF_ONE_FILE } else { MAX_LINES_OF_A_FILE };
        filter.keeps(file).then(|| matches(&file.path, view, &pattern, max_lines)).flatten().into_iter().collect()
    };
    let files: Vec<String> = service.views.scan(&stored, search).await?;
    let heading = format!("{}: found in the changed lines of {}", stored.summary.title(), count(files.len(), "file"));
    answer(&format!("{}\n{}", printable(&heading), files.concat()), window)
}

/// The lines of one file that match, each with its sign and number, under a heading.
fn matches(path: &str, view: &View, pattern: &Regex, max_lines: usize) -> Option<String> {
    let (mut text, mut found) = (String::new(), 0);
    for unmasked in
        view.sections.iter().filter(|section| pattern.is_match(&section.old) || pattern.is_match(&section.new))
    {
        // The other views are stored masked.
        let masked = (view.kind == ViewKind::Raw).then(|| unmasked.masked(path)).flatten();
        let section = masked.as_ref().unwrap_or(unmasked);
        let (old, new) = (Lines::new(&section.old), Lines::new(&section.new));
        let title = if section.title.is_empty() { String::new() } else { format!(" ({})", printable(&section.title)) };
        for edit in unmasked.diff(Whitespace::Compare).edits.iter() {
            let removed = edit.old.clone().map(|index| ('-', index, old.get(index)));
            for (sign, index, line) in removed.chain(edit.new.clone().map(|index| ('+', index, new.get(index)))) {
                let Some(hit) = pattern.find(line) else { continue };
                found += 1;
                if found <= max_lines {
                    let around = &line[hit.start().saturating_sub(MARGIN)..line.len().min(hit.end() + MARGIN)];
                    let around = String::from_utf8_lossy(around.trim_ascii());
                    let _ = writeln!(text, "{sign}{}{title}: {}", index + 1, printable(&around));
                }
            }
        }
    }
    if found > max_lines {
        let _ = writeln!(text, "# and {}; give this file as `path` for more", count(found - max_lines, "more line"));
    }
    (found > 0).then(|| format!("\n=== {} ({} view)\n{text}", printable(path), view.kind.as_str()))
}
