//! What an update's brief says of the project's own lines, of APIs and of release notes.

use shipdiff_base::plural::count;
use shipdiff_domain::{
    impact::{Cause, Compatibility, Harm},
    locked_package::LockedPackage,
};

use super::{
    markup::{Line, Medium, Span, text, words},
    parts::Parts,
};
use crate::{notes, style::Colour};

const MAX_DETAIL_CHARS: usize = 220;
const MAX_EDITED_NAMES: usize = 8;
/// One package's notes must leave room for those of others.
const MAX_NOTES_BYTES: usize = 5000;

fn shortened(detail: &str) -> String {
    let ending = if detail.chars().nth(MAX_DETAIL_CHARS).is_some() { "…" } else { "" };
    format!("{detail:.MAX_DETAIL_CHARS$}{ending}")
}

/// A change, and the first `max_uses` lines that meet it.
fn cause(package: &LockedPackage, cause: &Cause, max_uses: usize) -> Vec<Line> {
    let mut head = vec![text(package.title())];
    if cause.name != package.name && cause.name != "default" {
        head.extend([words(", "), Span::Text(Colour::Bold, cause.name.to_owned())]);
    }
    // A deprecation has the publisher's own words, which must not pass for ours.
    let detail = shortened(cause.detail);
    head.extend([words(": "), if detail.contains("deprecat") { text(detail) } else { Span::Prose(detail) }]);
    let mut lines = vec![Line::Item(0, head)];
    for impact in cause.uses.iter().take(max_uses) {
        lines.push(Line::Item(
            1,
            vec![text(impact.place()), words("  "), Span::Text(Colour::Cyan, impact.code.clone())],
        ));
    }
    if cause.uses.len() > max_uses {
        lines.push(Line::Item(1, vec![words(format!("and {} more, in the JSON", cause.uses.len() - max_uses))]));
    }
    lines
}

impl Parts<'_> {
    fn in_table_order(&self) -> impl Iterator<Item = &LockedPackage> {
        self.report.rows().0.into_iter().map(|index| &self.report.packages[index])
    }

    pub fn uses(&self, harm: Harm) -> Vec<Vec<Line>> {
        let blocks = |package: &LockedPackage| -> Vec<_> {
            package.consequences.causes(harm).iter().map(|each| cause(package, each, self.options.max_uses)).collect()
        };
        self.in_table_order().flat_map(blocks).collect()
    }

    pub fn edited(&self) -> Vec<Vec<Line>> {
        let line = |package: &LockedPackage| {
            let causes = package.consequences.causes(Harm::Edited);
            let mut names: Vec<_> = causes.iter().take(MAX_EDITED_NAMES).map(|cause| cause.name).collect();
            names.extend((causes.len() > MAX_EDITED_NAMES).then_some("…"));
            (!names.is_empty())
                .then(|| vec![Line::Item(0, vec![text(package.title()), words(": "), text(names.join(", "))])])
        };
        self.in_table_order().filter_map(line).collect()
    }

    /// Where the project's uses are not known, the changes themselves have to do.
    pub fn api_changes(&self) -> Vec<Vec<Line>> {
        let block = |package: &LockedPackage| {
            let is_open = package.consequences.compatibility == Compatibility::NotChecked;
            let api = package.consequences.api.as_ref().filter(|api| is_open && api.breaking + api.deprecated > 0)?;
            let mut lines = vec![Line::Item(0, vec![text(package.title()), words(format!(": {}", api.headline()))])];
            lines.extend(
                api.first.iter().map(|change| {
                    Line::Item(1, vec![text(format!("{}: {}", change.title(), shortened(&change.detail)))])
                }),
            );
            lines.extend(package.api_command().map(|command| Line::Item(1, vec![Span::Text(Colour::Dim, command)])));
            Some(lines)
        };
        self.in_table_order().filter_map(block).collect()
    }

    pub fn release_notes(&self) -> Vec<Vec<Line>> {
        let block = |package: &LockedPackage| {
            let found = package
                .consequences
                .notes
                .as_ref()
                .filter(|notes| !notes.sections.is_empty() && package.is_direct())?;
            let warning = if found.sections[0].breaking { ", with breaking changes" } else { "" };
            let versions = format!("{}{warning}", count(found.sections.len() + found.omitted, "version"));
            Some(match self.options.medium {
                Medium::Markdown => {
                    let title = format!("{}: {versions}", notes::html_code(&package.title()));
                    vec![Line::Markdown(notes::folded(&title, found, MAX_NOTES_BYTES))]
                }
                Medium::Terminal(_) => {
                    let command = Span::Text(Colour::Dim, package.api_command().unwrap_or_default());
                    vec![Line::Item(0, vec![text(&package.name), words(format!(": {versions}.  ")), command])]
                }
            })
        };
        self.in_table_order().filter_map(block).collect()
    }
}
