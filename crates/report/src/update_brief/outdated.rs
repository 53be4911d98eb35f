//! `shipdiff outdated`, in the form of a brief.

use shipdiff_domain::{
    impact::Harm,
    outdated::{Dependency, Outdated},
    package_facts::age_of,
};

use super::{
    fitting::{Section, details, fit},
    markup::{Line, Span, aligned, text, words},
    overview::judgement,
    parts::{Options, Parts},
};

const COLUMNS: &[&str] = &["Package", "Locked", "Age", "Upgrade", "Age", "It is", "Step", "Your code", "Trust"];

/// With `is_detailed`, all that a brief says of the upgrades follows the table. Otherwise only what they break does.
pub fn write_outdated(outdated: &Outdated, is_detailed: bool, options: Options) -> String {
    let parts = Parts { report: &outdated.review, options };
    let heading = |text: &str| Line::Heading(text.to_owned());
    let mut sections = vec![Section::new(Line::Columns(COLUMNS), "row", 0, table(outdated, &parts))];
    let unbroken = outdated.dependencies.iter().filter_map(|dependency| {
        let newest = dependency.newest_unbroken.as_ref()?;
        let aside = if *newest == dependency.locked { ", which you have" } else { "" };
        Some(vec![Line::Item(0, vec![text(format!("{} {newest}", dependency.name)), words(aside)])])
    });
    sections.push(Section::new(heading("The newest that breaks none of your uses"), "version", 0, unbroken.collect()));
    let unknown = outdated.dependencies.iter().filter_map(|dependency| {
        Some(vec![Line::Item(0, vec![text(&dependency.name), words(": "), text(dependency.error.as_ref()?)])])
    });
    sections.push(Section::new(heading("Not looked up"), "package", 0, unknown.collect()));
    let mut ending = Vec::new();
    if is_detailed {
        sections.extend(details(&parts));
    } else if !outdated.review.packages.is_empty() {
        sections.push(Section::new(heading("Would break your code"), "breaking change", 1, parts.uses(Harm::Breaks)));
        let way_on =
            "`shipdiff outdated NAME` has one package's findings and uses, and its newest version that breaks none.";
        ending = vec![Line::Paragraph(Vec::new()), Line::Paragraph(vec![words(way_on)])];
    }
    fit(&[Line::Title(outdated.heading(), Vec::new())], &sections, &ending, options)
}

fn table(outdated: &Outdated, parts: &Parts) -> Vec<Vec<Line>> {
    let age = |published: &Option<String>| words(published.as_deref().and_then(age_of).unwrap_or_default());
    let row = |dependency: &Dependency, index: usize| -> Vec<Span> {
        let package = &outdated.review.packages[index];
        let versions = [
            parts.name(package),
            text(&dependency.locked),
            age(&dependency.locked_published),
            text(format!("→ {}", package.to.as_deref().unwrap_or_default())),
            age(&package.facts.published),
            words(dependency.names_of(package.to.as_deref())),
        ];
        versions.into_iter().chain(judgement(package)).collect()
    };
    let rows = outdated
        .dependencies
        .iter()
        .flat_map(|dependency| dependency.upgrades.iter().map(|index| row(dependency, *index)));
    aligned(rows.collect()).into_iter().map(|row| vec![row]).collect()
}
