//! Searches the changed lines of every file, loaded or not.

use super::filters;
use std::sync::Arc;

use askama::Template;
use shipdiff_base::error::{Error, Result};
use shipdiff_diff::Whitespace;
use shipdiff_domain::address::file_anchor;
use shipdiff_review::view::{View, ViewKind};
use shipdiff_service::{comparisons::StoredComparison, service::Service};

use super::{
    card::{PageContext, Place},
    layout::Visit,
    target::MAX_TEXT_BYTES,
    template::render,
};

const MAX_IN_A_FILE: usize = 20;
const MAX_SHOWN: usize = 200;
const MARGIN_BEFORE: usize = 14;
const MARGIN_AFTER: usize = 60;
/// A longer line may fill the screen, so a link names the text in it too.
const MAX_SHORT_LINE: usize = 240;

struct Hit {
    file: usize,
    view: ViewKind,
    section: usize,
    /// `R12` or `L12`.
    line: String,
    /// Before, in and after the match.
    text: [String; 3],
    is_in_long_line: bool,
}

#[derive(Template)]
#[template(path = "search.html")]
struct Results<'a> {
    wanted: &'a str,
    hits: Vec<(&'a str, Place, Hit)>,
    files: usize,
    is_cut: bool,
}

pub(super) async fn results(service: &Service, stored: &Arc<StoredComparison>, visit: &Visit) -> Result<String> {
    let wanted = visit.query.required("search")?;
    let pattern = (wanted.len() <= MAX_TEXT_BYTES)
        .then(|| regex::bytes::RegexBuilder::new(&regex::escape(wanted)).case_insensitive(true).build().ok());
    let pattern = pattern
        .flatten()
        .ok_or_else(|| Error::bad_request(format!("a search is at most {MAX_TEXT_BYTES} bytes long")))?;
    let mut found = service.views.scan(stored, move |file, view| hits(file, view, &pattern)).await?;
    found.sort_by_key(|hit| {
        let file = &stored.summary.files[hit.file];
        (matches!(hit.view, ViewKind::Sources | ViewKind::Mappings) || file.path.ends_with(".map"), file.reading_order)
    });

    let ctx = PageContext { summary: &stored.summary, visit };
    let by_file = found.chunk_by(|a, b| a.file == b.file);
    let (files, is_cut) =
        (by_file.clone().count(), found.len() > MAX_SHOWN || by_file.clone().any(|it| it.len() == MAX_IN_A_FILE));
    let placed = |hit: Hit| {
        let (path, view) = (stored.summary.files[hit.file].path.as_str(), hit.view.as_str());
        let page =
            ctx.here().with("path", path).with("view", view).with("section", hit.section).with("line", &hit.line);
        let anchor = format!("{}:{view}:{}:{}", file_anchor(path), hit.section, hit.line);
        let place = Place { href: format!("{page}#line"), anchor: Some(anchor) };
        (path, if hit.is_in_long_line { place.at_text(wanted) } else { place }, hit)
    };
    Ok(render(&Results { wanted, hits: found.into_iter().take(MAX_SHOWN).map(placed).collect(), files, is_cut }))
}

fn hits(file: usize, view: &View, pattern: &regex::bytes::Regex) -> Vec<Hit> {
    let mut hits = Vec::new();
    for (section, texts) in
        view.sections.iter().enumerate().filter(|(_, it)| pattern.is_match(&it.new) || pattern.is_match(&it.old))
    {
        let diff = texts.diff(Whitespace::Compare);
        let lines = diff.edits.iter().flat_map(|edit| {
            let removed = edit.old.clone().map(|index| ('L', index, diff.old.get(index)));
            removed.chain(edit.new.clone().map(|index| ('R', index, diff.new.get(index))))
        });
        let hit = |(side, index, line): (char, usize, &[u8])| {
            let found = pattern.find(line)?;
            let (before, after) = (
                &line[found.start().saturating_sub(MARGIN_BEFORE)..found.start()],
                &line[found.end()..line.len().min(found.end() + MARGIN_AFTER)],
            );
            let mut text = [before.trim_ascii_start(), found.as_bytes(), after.trim_ascii_end()]
                .map(|it| String::from_utf8_lossy(it).into_owned());
            if found.start() > MARGIN_BEFORE && !line[..found.start() - MARGIN_BEFORE].trim_ascii().is_empty() {
                // The cut may have gone through a character.
                text[0] = format!("…{}", text[0].trim_start_matches(char::REPLACEMENT_CHARACTER));
            }
            Some(Hit {
                file,
                view: view.kind,
                section,
                line: format!("{side}{}", index + 1),
                text,
                is_in_long_line: line.len() > MAX_SHORT_LINE,
            })
        };
        hits.extend(lines.filter_map(hit).take(MAX_IN_A_FILE - hits.len()));
    }
    hits
}
