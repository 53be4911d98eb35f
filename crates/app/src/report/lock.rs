use super::{
    Colour, Style,
    effects::{self, Selection},
    file::Page,
    findings,
};
use crate::domain::{LockReport, LockedPackage};

pub fn text(report: &LockReport, style: Style) -> String {
    let mut text = format!("{}\n{}", report.heading(), findings::text(report.outcome, &[], style));
    for package in &report.packages {
        text += &format!("\n{} {}, {}\n", style.paint(Colour::Bold, &title(package)), package.status, package.outcome);
        text.extend(
            package.error.iter().map(|it| format!("  {}\n", style.paint(Colour::Red, &format!("not reviewed: {it}")))),
        );
        for remark in &package.remarks {
            text += &format!("  {}\n", style.paint(Colour::None, remark));
        }
        text += &findings::lines(&package.findings, style);
        let mut page = Page::new(style);
        let Selection { listed, rest } = Selection::new(&package.effects, 30);
        listed.into_iter().for_each(|effect| effects::write_one(effect, &mut page));
        rest.iter().chain(&package.effect_limits).for_each(|rest| page.line(Colour::Dim, &format!("  {rest}")));
        text += &page.text;
        text.extend(package.url.iter().map(|it| format!("  {}\n", style.paint(Colour::Dim, it))));
    }
    if let Some(skipped) = &report.skipped {
        text += &format!("\n{}\n", style.paint(Colour::Bold, &skipped.describe()));
        if !skipped.names.is_empty() {
            text += &format!("  {}\n", style.paint(Colour::Dim, &skipped.names.join(", ")));
        }
    }
    text
}

/// `name 1.0 → 2.0`, or `name 1.0` where there is one version.
pub(super) fn title(package: &LockedPackage) -> String {
    let mut versions: Vec<_> = package.from.iter().chain(&package.to).map(String::as_str).collect();
    versions.dedup();
    format!("{} {}", package.name, versions.join(" → "))
}
