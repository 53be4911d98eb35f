//! The top of an update's brief: the two answers, and the table of packages.

use shipdiff_assess::findings::{Outcome, Severity};
use shipdiff_base::plural::count;
use shipdiff_domain::{impact::Compatibility, locked_package::LockedPackage};

use super::{
    markup::{Line, Medium, Span, aligned, text, words},
    parts::Parts,
};
use crate::style::Colour;

pub(super) const COLUMNS: &[&str] = &["Package", "Versions", "Bump", "Your code", "Trust"];
/// How much of the other packages a terminal's one line names.
const REST_CHARS: usize = 70;
const MAX_FOLDED_NAMES: usize = 150;

/// Our own words, which stand out unless all is well.
fn stressed(words: String, colour: Option<Colour>) -> Span {
    match colour {
        Some(colour) => Span::Label(colour, words),
        None => Span::Words(words),
    }
}

fn colour_of(compatibility: Compatibility) -> Option<Colour> {
    match compatibility {
        Compatibility::Breaks => Some(Colour::Red),
        Compatibility::MayBreak => Some(Colour::Yellow),
        Compatibility::NoKnownBreak | Compatibility::NotChecked => None,
    }
}

/// The last three cells of a package's row.
pub(super) fn judgement(package: &LockedPackage) -> [Span; 3] {
    let is_high = package.open_findings().any(|finding| finding.severity == Severity::High);
    let trust = (!package.raises_nothing()).then_some(if is_high { Colour::Red } else { Colour::Yellow });
    [
        words(package.step()),
        stressed(package.your_code(), colour_of(package.consequences.compatibility)),
        stressed(package.trust(), trust.filter(|_| package.accepted.is_none())),
    ]
}

impl Parts<'_> {
    pub fn answers(&self) -> Vec<Line> {
        let report = self.report;
        let trust = if report.outcome == Outcome::NoFindings { Colour::Bold } else { Colour::Yellow };
        let answers = vec![
            words("Trust: "),
            Span::Label(trust, report.trust()),
            words(".  Your code: "),
            Span::Label(colour_of(report.compatibility).unwrap_or(Colour::Bold), report.your_code()),
            words("."),
        ];
        vec![Line::Title(report.heading(), answers)]
    }

    pub fn name(&self, package: &LockedPackage) -> Span {
        Span::Link(Colour::Bold, package.name.clone(), self.link(package.url.as_ref()).cloned())
    }

    pub fn table(&self) -> Vec<Vec<Line>> {
        let row = |index: usize| {
            let package = &self.report.packages[index];
            [self.name(package), text(package.versions())].into_iter().chain(judgement(package)).collect()
        };
        aligned(self.report.rows().0.into_iter().map(row).collect()).into_iter().map(|row| vec![row]).collect()
    }

    /// The packages without a row.
    pub fn rest(&self) -> Vec<Vec<Line>> {
        let rest: Vec<_> = self.report.rows().1.into_iter().map(|index| &self.report.packages[index]).collect();
        if rest.is_empty() {
            return Vec::new();
        }
        let heading = format!("{} with no findings", count(rest.len(), "transitive package"));
        if let Medium::Terminal(_) = self.options.medium {
            let mut room = REST_CHARS;
            let fits = |name: &&str| room.checked_sub(name.len()).map(|left| room = left).is_some();
            let mut names: Vec<_> = rest.iter().map(|package| package.name.as_str()).take_while(fits).collect();
            names.extend((names.len() < rest.len()).then_some("…"));
            return vec![vec![Line::Item(
                0,
                vec![Span::Text(Colour::Dim, format!("{heading}: {}", names.join(", ")))],
            )]];
        }
        let mut spans = Vec::new();
        for package in rest.iter().take(MAX_FOLDED_NAMES) {
            let status = if package.from.is_some() && package.to.is_some() {
                String::new()
            } else {
                format!(" ({})", package.status)
            };
            spans.extend([
                Span::Link(Colour::None, package.title(), self.link(package.url.as_ref()).cloned()),
                words(status + " "),
            ]);
        }
        spans.extend((rest.len() > MAX_FOLDED_NAMES).then(|| words("…")));
        vec![vec![Line::Fold(heading), Line::Paragraph(spans), Line::FoldEnd]]
    }

    pub fn outcome(&self) -> Line {
        let is_about_trust = if self.report.compatibility >= Compatibility::MayBreak {
            " This outcome does not count what breaks your code."
        } else {
            ""
        };
        Line::Paragraph(vec![words(format!(
            "Outcome: {}. {}{is_about_trust}",
            self.report.outcome,
            self.report.meaning()
        ))])
    }
}
