//! `shipdiff api`, on a terminal.

use shipdiff_comparison::{api::ApiReport, side::Side};
use shipdiff_surface::report::{ApiOverview, Section};

use super::{Group, Listed, NOT_FOUND, REMOVED, advice, groups, needs_a_digest};
use crate::{
    notes,
    page::Page,
    style::{Colour, Style},
};

const WIDTH: usize = 116;

pub fn report(report: &ApiReport, style: Style) -> String {
    let (mut page, groups) = (Page::new(style), groups(report));
    page.line(Colour::Bold, &Side::title(&report.from, &report.to));
    page.line(Colour::None, &format!("API: {}.", report.api.overview().headline()));
    advice(report).iter().for_each(|advice| page.line(Colour::Yellow, advice));
    for unresolved in &report.unresolved {
        page.line(Colour::Red, &unresolved.describe());
    }
    for group in groups.iter().filter(|group| group.section <= Section::Deprecated && needs_a_digest(&groups)) {
        page.heading(&format!("{}, in short", group.section.heading()));
        for cause in group.digest() {
            let more = (cause.left > 0).then(|| format!("and {} more", cause.left));
            let names = cause.names.iter().map(|(name, _)| *name).chain(more.as_deref());
            match cause.text {
                "" => wrapped("  ", names, &mut page),
                REMOVED | NOT_FOUND | "other changes" => wrapped(&format!("  {}: ", cause.text), names, &mut page),
                text => page.line(Colour::None, &format!("  {}: {text:.170}", names.collect::<Vec<_>>().join(", "))),
            }
        }
    }
    groups.iter().for_each(|group| write_group(group, style, &mut page));
    if !report.api.unchecked.is_empty() {
        page.heading("Not checked");
        report.api.unchecked.iter().for_each(|gap| page.line(Colour::None, &format!("  {gap}")));
    }
    notes::write(&report.notes, usize::MAX, &mut page);
    page.text
}

/// The lines that a review has on the API.
pub(crate) fn write_overview(api: &ApiOverview, page: &mut Page) {
    let way_on = if api.first.is_empty() { "" } else { " `shipdiff api` lists them." };
    page.line(
        if api.breaking > 0 { Colour::Yellow } else { Colour::None },
        &format!("API: {}.{way_on}", api.headline()),
    );
    for change in &api.first {
        page.line(Colour::None, &format!("  {}: {:.160}", change.title(), change.detail));
    }
}

fn write_group(group: &Group, style: Style, page: &mut Page) {
    page.heading(&format!("{} ({})", group.section.heading(), group.changes.len()));
    for (module, changes) in group.by_module() {
        page.line(Colour::Cyan, &format!("  {module}"));
        let is_only_named =
            |listed: &&Listed| listed.change.detail == "it is added" && changes.len() > super::MIN_FOR_A_DIGEST;
        changes.iter().filter(|listed| !is_only_named(listed)).for_each(|listed| write_change(listed, style, page));
        wrapped("    ", changes.iter().filter(is_only_named).map(|listed| listed.change.title()), page);
    }
}

fn write_change(listed: &Listed, style: Style, page: &mut Page) {
    let change = listed.change;
    let name = change.name.as_ref().map(|name| format!("{}: ", style.paint(Colour::Bold, name))).unwrap_or_default();
    let aside: Vec<_> = change.place().into_iter().chain(listed.elsewhere()).collect();
    let aside = if aside.is_empty() { String::new() } else { format!("  ({})", aside.join("; ")) };
    page.text +=
        &format!("    {name}{}{}\n", style.paint(Colour::None, &change.detail), style.paint(Colour::Dim, &aside));
    for (sign, pieces) in listed.signatures() {
        let (line, word) = match sign {
            '-' => (Colour::Red, Colour::RedWord),
            '+' => (Colour::Green, Colour::GreenWord),
            _ => (Colour::Dim, Colour::Dim),
        };
        page.text += &format!("      {} ", style.paint(line, sign.encode_utf8(&mut [0; 4])));
        page.text
            .extend(pieces.iter().map(|piece| style.paint(if piece.is_changed { word } else { line }, &piece.text)));
        page.text.push('\n');
    }
}

fn wrapped<'n>(start: &str, names: impl Iterator<Item = &'n str>, page: &mut Page) {
    let (mut line, mut is_first) = (start.to_owned(), true);
    for name in names {
        if !is_first && line.len() + name.len() > WIDTH {
            page.line(Colour::None, &format!("{line},"));
            line = "    ".to_owned();
        } else if !is_first {
            line += ", ";
        }
        line += name;
        is_first = false;
    }
    if !is_first {
        page.line(Colour::None, &line);
    }
}
