//! The new lines of a shell script that an install hook runs, as sites.

use foldhash::HashSet;
use shipdiff_archive::File;
use shipdiff_diff::{extension, is_binary};

use super::{
    EffectKind, When, commands,
    listing::NewSite,
    site::{Site, SiteRole, head},
    value::{Marks, Text},
};
use crate::{flow::Span, program::Dialect};

const MAX_LINES: usize = 200;

/// Whether a file that a command names could be run by a shell.
pub(crate) fn is_shell_script(file: &File) -> bool {
    let is_named = matches!(extension(&file.path), "" | "sh" | "bash" | "zsh" | "bat" | "cmd" | "ps1");
    (is_named || file.contents.starts_with(b"#!"))
        && Dialect::of(file).is_none()
        && !is_binary(&file.path, &file.contents)
}

pub(super) fn new_sites<'a>(script: &'a File, old: Option<&File>) -> Vec<NewSite<'a>> {
    let lines = |file: &'_ File| {
        file.contents.split(|byte| *byte == b'\n').map(|line| file.contents.slice_ref(line)).collect::<Vec<_>>()
    };
    let known: HashSet<_> = old.map(lines).unwrap_or_default().into_iter().collect();
    // A download and the line that makes it executable may stand apart.
    let newly_runs =
        commands::runs_a_payload(&script.contents) && old.is_none_or(|old| !commands::runs_a_payload(&old.contents));
    let (mut sites, mut start) = (Vec::new(), 0);
    for line in lines(script) {
        let span = Span { start, end: start + line.len() as u32 };
        start = span.end + 1;
        if known.contains(&line)
            || line.trim_ascii_start().starts_with(b"#")
            || !commands::is_notable(&line)
            || sites.len() == MAX_LINES
        {
            continue;
        }
        let fetches = commands::fetches(&line);
        let mut marks = if fetches { commands::output_marks(&line) & Marks::SECRET } else { Marks::empty() };
        if commands::runs_a_payload(&line) || (newly_runs && fetches) {
            marks |= if fetches { Marks::DOWNLOADED } else { Marks::DECODED };
        }
        let role = SiteRole::Starts(head(&line));
        let site = Site::new(EffectKind::Process, "sh", &[Text::new(line)]);
        let site = Site { span, marks, role, detail: Vec::new(), ..site };
        sites.push(NewSite {
            site,
            when: When::Install,
            path: &script.path,
            text: script.contents.clone(),
            also_in: Vec::new(),
        });
    }
    sites
}
