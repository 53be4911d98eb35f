//! A package's history, one release at a time, so that each can be shown as soon as it is ready.

use std::io::{self, Write};

use shipdiff_archive::ByteSize;
use shipdiff_assess::findings::{Outcome, Severity};
use shipdiff_base::plural::count;
use shipdiff_comparison::summary::Totals;
use shipdiff_diff::display_path;
use shipdiff_domain::{
    address::absolute,
    log::{EntryStatus, Log, LogEntry},
};
use url::Url;

use crate::{
    markdown::{self, code},
    patch::OnTerminal,
    style::{Colour, Style},
};

const MAX_FILES: usize = 10;
const MAX_NOTE_CHARS: usize = 200;

/// `3 files +10 −2`.
pub fn change_size(Totals { files, additions, deletions }: Totals) -> String {
    format!("{} +{additions} −{deletions}", count(files, "file"))
}

fn verdict(entry: &LogEntry) -> (Colour, &'static str) {
    match (entry.status, entry.outcome) {
        (EntryStatus::Removed, _) => (Colour::Yellow, "removed"),
        (_, None) => (Colour::Red, "unreadable"),
        (_, Some(Outcome::NoFindings)) => (Colour::None, "no findings"),
        (_, Some(Outcome::NeedsReview)) => (Colour::Yellow, "needs review"),
        (_, Some(Outcome::Incomplete)) => (Colour::Red, "incomplete"),
    }
}

/// What stands under a release's first line. All of it may quote the package.
fn notes(entry: &LogEntry) -> Vec<(Colour, String)> {
    let with_reason = |word: &str, reason: Option<&String>| match reason.filter(|reason| !reason.is_empty()) {
        Some(reason) => (Colour::Yellow, format!("{word}: {reason}")),
        None => (Colour::Yellow, word.to_owned()),
    };
    let mut notes = Vec::new();
    notes.extend(entry.yanked.then(|| with_reason("yanked", entry.yanked_reason.as_ref())));
    notes.extend(entry.deprecated.as_ref().map(|message| with_reason("deprecated", Some(message))));
    notes.extend(entry.breaking().map(|text| (Colour::Yellow, text)));
    notes.extend(entry.shifts().into_iter().map(|text| (Colour::Yellow, text)));
    for finding in entry.other_findings() {
        let colour = if finding.severity == Severity::High { Colour::Red } else { Colour::Yellow };
        notes.push((colour, format!("{} {}: {}", finding.severity, finding.rule, finding.message)));
    }
    notes.extend(entry.name_changes.iter().map(|text| (Colour::None, text.clone())));
    for (_, text) in &mut notes {
        if let Some((end, _)) = text.char_indices().nth(MAX_NOTE_CHARS) {
            text.replace_range(end.., "…");
        }
    }
    notes.extend(entry.error.clone().map(|error| (Colour::None, error)));
    if entry.patch.is_none() {
        for file in entry.files.iter().take(MAX_FILES) {
            let path = display_path(file.old_path.as_deref(), &file.path);
            notes.push((
                Colour::Cyan,
                format!("{} {path} +{} −{}", file.status.as_str(), file.additions, file.deletions),
            ));
        }
        if entry.files.len() > MAX_FILES {
            notes.push((Colour::Dim, format!("and {}", count(entry.files.len() - MAX_FILES, "more file"))));
        }
    }
    notes
}

/// `width` is that of the longest version.
pub fn write_text(entry: &LogEntry, width: usize, style: Style, out: &mut dyn Write) -> io::Result<()> {
    let (colour, word) = verdict(entry);
    let size = entry.size.map(|size| ByteSize(size).to_string()).unwrap_or_default();
    writeln!(
        out,
        "{}  {}  {size:>10}  {:<26}  {}",
        style.paint(Colour::Bold, &format!("{:<width$}", entry.version)),
        style.paint(Colour::Dim, &format!("{:<10}", entry.date())),
        entry.totals.map(change_size).unwrap_or_default(),
        style.paint(colour, word),
    )?;
    for (colour, text) in notes(entry) {
        writeln!(out, "    {}", style.paint(colour, &text))?;
    }
    if let Some(patch) = &entry.patch {
        OnTerminal::new(out, style).write_all(patch.as_bytes())?;
        writeln!(out)?;
    }
    Ok(())
}

pub fn write_markdown(entry: &LogEntry, base: Option<&Url>, out: &mut dyn Write) -> io::Result<()> {
    let page = base.and(entry.url.as_ref()).map(|url| absolute(base, url));
    let mut facts = vec![markdown::link(code(&entry.version), page)];
    facts.extend(entry.published.as_ref().map(|_| code(entry.date())));
    facts.extend(entry.size.map(|size| ByteSize(size).to_string()));
    facts.extend(entry.totals.map(change_size));
    writeln!(out, "- {} · **{}**", facts.join(" · "), verdict(entry).1)?;
    for (_, text) in notes(entry) {
        writeln!(out, "  - {}", code(&text))?;
    }
    if let Some(patch) = &entry.patch {
        let mut escaped = Vec::new();
        OnTerminal::new(&mut escaped, Style::Plain).write_all(patch.as_bytes())?;
        writeln!(out, "{}", markdown::details("Patch", &String::from_utf8_lossy(&escaped)))?;
    }
    Ok(())
}

/// `2 of 15 releases touch it.` It has no text of the package's.
pub fn tally(log: &Log, touching: Option<usize>) -> String {
    let examined = count(log.examined, "release");
    let mut seen = match touching {
        Some(touching) => format!("{touching} of {examined} changed it."),
        None => format!("{examined}."),
    };
    for absent in &log.absent {
        seen += &format!(" None of them has {}.", crate::style::printable(absent));
    }
    match log.remaining {
        0 => seen,
        remaining => format!("{seen} {} left.", count(remaining, "older one")),
    }
}

/// The command that goes on, if there is more.
pub fn way_on(log: &Log, is_markdown: bool) -> Option<String> {
    let next = log.next.as_ref()?;
    Some(format!(
        "To go on, repeat this with {}",
        if is_markdown { code(next) } else { crate::style::printable(next).into_owned() }
    ))
}
