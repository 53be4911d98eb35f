//! Comments for pull requests.
//!
//! Package text appears only inside code spans and fences that it cannot close. There it renders no markup, makes no
//! link and mentions nobody.

use std::io::{self, Write};

use shipdiff_assess::{
    effects::Effect,
    findings::{Finding, Outcome, Severity},
    spot::Spot,
};
use shipdiff_base::plural::count;
use shipdiff_comparison::summary::Summary;
use shipdiff_domain::address::{Address, absolute, code_anchor, code_in_release};
use url::Url;

use crate::{
    effects::Selection,
    layout::{BestViews, Layout},
    review::{self, MAX_EFFECTS},
    style::{Style, printable},
};

/// GitHub refuses a comment of more than 65,536 characters. This leaves room for the closing lines.
pub const MAX_BYTES: usize = 60_000;
const MAX_SPAN_CHARS: usize = 500;

fn longest_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

pub(super) fn code(text: &str) -> String {
    let text: String = printable(text).chars().take(MAX_SPAN_CHARS).collect();
    let fence = "`".repeat(longest_backticks(&text) + 1);
    format!("{fence} {text} {fence}")
}

pub(super) fn link(text: String, url: Option<String>) -> String {
    url.map_or(text.clone(), |url| format!("[{text}]({})", url.replace('@', "%40")))
}

/// A comment that stops taking lines when it is full, and counts those it left out.
#[derive(Default)]
pub(crate) struct Comment {
    pub text: String,
    left_out: usize,
}

impl Comment {
    pub fn line(&mut self, line: impl AsRef<str>) {
        if self.left_out == 0 && self.text.len() + line.as_ref().len() < MAX_BYTES {
            self.text.extend([line.as_ref(), "\n"]);
        } else {
            self.left_out += 1;
        }
    }

    fn finding(&mut self, finding: &Finding, url: Option<String>) {
        let place = finding.place().map(|it| format!(" in {}", link(code(&it), url))).unwrap_or_default();
        let archive = finding.artifact.as_ref().map(|name| format!(" of {}", code(name))).unwrap_or_default();
        let accepted = finding.accepted.as_ref().map(|it| format!(" (accepted: {})", code(it))).unwrap_or_default();
        self.line(format!(
            "- **{}** {}{place}{archive}: {}{accepted}",
            finding.severity,
            finding.rule,
            code(&finding.message)
        ));
        for line in finding.code.iter().flat_map(|code| code.lines()).filter(|_| finding.severity > Severity::Info) {
            self.line(format!("  - {}", code(line)));
        }
        if let Some(way) = finding.way().filter(|_| finding.severity > Severity::Info) {
            self.line(format!("  - {}", code(&way)));
        }
    }

    fn effects(&mut self, effects: &[Effect], max: usize, link_to: impl Fn(Spot) -> Option<String>) {
        let Selection { listed, rest } = Selection::new(effects, max);
        for effect in listed {
            let url = link_to(effect.spot());
            let quoted = [&*effect.code].into_iter().filter(|code| !code.is_empty()).chain(effect.unseen_detail());
            let quoted: Vec<_> = quoted.map(code).collect();
            self.line(format!(
                "- {} in {} {}",
                code(&effect.title()),
                link(code(&effect.place()), url),
                quoted.join(" = ")
            ));
        }
        rest.iter().for_each(|rest| self.line(format!("- {rest}")));
    }

    /// A collapsed block with as much of what `write` writes as fits. `command` is the one that prints all of it.
    fn details(
        &mut self,
        summary: &str,
        command: &str,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut files = Bounded { bytes: Vec::new(), room: MAX_BYTES.saturating_sub(self.text.len() + 1000) };
        let is_whole = match write(&mut files) {
            Ok(()) => true,
            Err(error) if error.kind() == io::ErrorKind::WriteZero => false,
            Err(error) => return Err(error),
        };
        let text = String::from_utf8_lossy(&files.bytes);
        // Only a line of backticks alone closes a fence. One of a package's has a mark before it, which may be a blank.
        let fence = "`".repeat(longest_backticks(&text).clamp(3, 200) + 1);
        let text: String =
            text.split_inclusive('\n').take_while(|line| line.ends_with('\n') && !line.contains(&fence)).collect();
        self.line(format!(
            "\n<details><summary>{summary}</summary>\n\n{fence}diff\n{}{fence}\n\n</details>",
            text.trim_start()
        ));
        if !is_whole || text.len() != files.bytes.len() {
            self.line(format!(
                "\n**Cut short:** the rest did not fit in a comment. `shipdiff {command} --format review` prints all of it."
            ));
        }
        Ok(())
    }

    pub fn finish(mut self) -> String {
        if self.left_out > 0 {
            self.text += &format!("\n**Cut short:** {} did not fit in a comment.\n", count(self.left_out, "more line"));
        }
        self.text
    }
}

pub fn comparison(summary: &Summary, views: &dyn BestViews, layout: Layout, base: Option<&Url>) -> io::Result<String> {
    let (mut comment, layout) = (start(summary, base), Layout { style: Style::Plain, ..layout });
    comment.details(&summary.reading_load(), "diff", |out| review::write_files(summary, views, layout, out))?;
    Ok(comment.finish())
}

/// All that comes before the files, if it fits in `max_bytes`.
pub(super) fn head(summary: &Summary, base: Option<&Url>, max_bytes: usize) -> Option<String> {
    let Comment { text, left_out } = start(summary, base);
    (left_out == 0 && text.len() <= max_bytes).then_some(text)
}

pub(super) fn outcome(outcome: Outcome) -> String {
    format!("\n**Outcome: {outcome}.** {}\n", outcome.meaning())
}

/// A collapsed block with all of `text`, which ends with a line feed.
pub(super) fn details(summary: &str, text: &str) -> String {
    let fence = "`".repeat(longest_backticks(text).max(3) + 1);
    format!(
        "\n<details><summary>{summary}</summary>\n\n{fence}diff\n{}{fence}\n\n</details>\n",
        text.trim_start_matches('\n')
    )
}

fn start(summary: &Summary, base: Option<&Url>) -> Comment {
    let page = base.map(|_| absolute(base, Address::pinned(&summary.from, &summary.to)));
    let link_to = |spot: Spot| {
        let page = page.as_ref()?;
        Some(if summary.shows(spot) {
            format!("{page}#{}", code_anchor(spot))
        } else {
            absolute(base, code_in_release(&summary.to, spot))
        })
    };
    let mut comment = Comment::default();
    comment.line(format!("### {}", link(code(&summary.title()), page.clone())));
    comment.line(outcome(summary.outcome));
    summary.describe_profile().iter().for_each(|profile| comment.line(format!("{}\n", code(profile))));
    for finding in &summary.findings {
        comment
            .finding(finding, if summary.shows_archive_of(finding) { finding.spot().and_then(link_to) } else { None });
    }
    if let Some(overview) = &summary.api {
        let tab = base.map(|_| absolute(base, Address::pinned(&summary.from, &summary.to).below("api")));
        comment.line("");
        crate::api::markdown::write_overview(overview, tab, &mut comment);
    }
    if !summary.effects.is_empty() || !summary.effect_limits.is_empty() {
        comment.line("\n#### New effects\n");
        comment.effects(&summary.effects, MAX_EFFECTS, link_to);
        summary.effect_limits.iter().for_each(|limit| comment.line(format!("- Stopped early: {}", code(limit))));
    }
    comment.line("\n#### Manifest\n");
    for change in summary.telling_manifest() {
        let url = base.and(change.url.as_ref()).map(|it| absolute(base, it));
        comment.line(format!(
            "- {} {}: {}",
            change.field.label(),
            link(code(&change.name), url),
            code(&change.describe())
        ));
    }
    comment.line(format!("- size: {}", summary.sizes()));
    let of_sides =
        [&summary.from, &summary.to].into_iter().flat_map(|side| side.origin().into_iter().chain(side.remarks()));
    let of_source =
        summary.source.iter().flat_map(|source| [source.headline()].into_iter().chain(source.not_shown.clone()));
    for remark in of_sides.chain(of_source) {
        comment.line(format!("- {}", code(&remark)));
    }
    if summary.api.is_some() {
        comment.line(crate::notes::markdown(&summary.notes));
    }
    comment
}

/// Takes bytes until it has no more room, and then fails, which stops the writer early.
pub(super) struct Bounded {
    pub bytes: Vec<u8>,
    pub room: usize,
}

impl Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let taken = bytes.len().min(self.room - self.bytes.len());
        self.bytes.extend(&bytes[..taken]);
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// An update's brief, and as much of what `changes` writes as fits.
pub fn with_changes(brief: String, changes: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<String> {
    let mut comment = Comment { text: brief, left_out: 0 };
    comment.details("The changes", "lock", changes)?;
    Ok(comment.finish())
}
