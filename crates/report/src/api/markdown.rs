//! `shipdiff api`, as a comment.

use shipdiff_comparison::{api::ApiReport, side::Side};
use shipdiff_domain::address::{Address, absolute};
use shipdiff_surface::report::{ApiOverview, Section};
use url::Url;

use super::{Group, advice, groups};
use crate::{
    markdown::{Comment, code, link},
    notes,
};

/// A later heading's changes are folded away.
const LAST_OPEN: Section = Section::Deprecated;

pub fn report(report: &ApiReport, base: Option<&Url>) -> String {
    let page = base.map(|_| absolute(base, Address::pinned(&report.from, &report.to).below("api")));
    let mut comment = Comment::default();
    comment.line(format!("### {}\n", link(code(&Side::title(&report.from, &report.to)), page)));
    comment.line(format!("**API: {}.** {}\n", report.api.overview().headline(), advice(report).unwrap_or_default()));
    report.unresolved.iter().for_each(|unresolved| comment.line(format!("- {}", code(&unresolved.describe()))));
    let groups = groups(report);
    groups.iter().filter(|group| group.section <= LAST_OPEN).for_each(|group| write_group(group, &mut comment));
    if !report.api.unchecked.is_empty() {
        comment.line("\n#### Not checked\n");
        report.api.unchecked.iter().for_each(|gap| comment.line(format!("- {}", code(gap))));
    }
    comment.line(notes::markdown(&report.notes));
    groups.iter().filter(|group| group.section > LAST_OPEN).for_each(|group| write_group(group, &mut comment));
    comment.finish()
}

pub(crate) fn write_overview(api: &ApiOverview, page: Option<String>, comment: &mut Comment) {
    comment.line(format!("**API:** {}.\n", link(api.headline(), page)));
    api.first.iter().for_each(|change| comment.line(format!("- {}: {}", code(change.title()), code(&change.detail))));
    comment.line("");
}

fn write_group(group: &Group, comment: &mut Comment) {
    let heading = format!("{} ({})", group.section.heading(), group.changes.len());
    let is_open = group.section <= LAST_OPEN;
    comment.line(if is_open {
        format!("\n#### {heading}\n")
    } else {
        format!("\n<details><summary>{heading}</summary>\n")
    });
    for (module, changes) in group.by_module() {
        comment.line(format!("- {}", code(module)));
        for listed in changes {
            comment.line(format!("  - **{}** {}", code(listed.change.title()), code(&listed.change.detail)));
            for (sign, pieces) in listed.signatures().into_iter().filter(|(sign, _)| is_open && *sign != ' ') {
                let signature: String = pieces.into_iter().map(|piece| piece.text).collect();
                comment.line(format!("    - {}", code(&format!("{sign} {signature}"))));
            }
        }
    }
    if !is_open {
        comment.text += "\n</details>\n";
    }
}
