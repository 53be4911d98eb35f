//! Puts what the lockfiles alone show into findings.

use std::collections::BTreeSet;

use shipdiff_assess::findings::{Finding, Rule, Severity};
use shipdiff_base::plural::count;
use shipdiff_diff::{LineDiff, Whitespace};
use shipdiff_lockfile::{Change, Concern, Locked, Patch};

const MAX_HASHES: usize = 3;
const MAX_PATCH_LINES: usize = 60;
const MAX_LINE_CHARS: usize = 200;

pub(super) fn finding(concern: &Concern, change: &Change) -> Finding {
    let severity = if concern.is_swap() { Severity::High } else { Severity::Medium };
    let code = match concern {
        Concern::Patched { old, new } => shown_patch(old.as_deref(), new),
        Concern::Moved(_) | Concern::Claimed(_) | Concern::StandsIn(_) => None,
        _ => {
            let (old, new) = (change.from.as_deref().map(hashes_of), change.to.as_deref().map(hashes_of));
            let (old, new) = (old.unwrap_or_default(), new.unwrap_or_default());
            let only = |these: &BTreeSet<String>, others| these.difference(others).cloned().collect();
            hashes([("only the old lockfile", only(&old, &new)), ("only the new lockfile", only(&new, &old))])
        }
    };
    Finding { severity, code, ..Finding::new(Rule::LockMismatch, concern.to_string()) }
}

fn hashes_of(entry: &Locked) -> BTreeSet<String> {
    entry.checksums.iter().map(ToString::to_string).chain(entry.private_hash.clone()).collect()
}

/// Quotes the hashes that disagree, each after who has it.
pub(super) fn hashes(sides: [(&str, Vec<String>); 2]) -> Option<String> {
    let mut lines = Vec::new();
    for (who, hashes) in sides {
        lines.extend(hashes.iter().take(MAX_HASHES).map(|hash| format!("{who} has {hash:.MAX_LINE_CHARS$}")));
        if hashes.len() > MAX_HASHES {
            lines.push(format!("{who} has {} more", hashes.len() - MAX_HASHES));
        }
    }
    (!lines.is_empty()).then(|| lines.join("\n"))
}

/// The whole patch, or if that is long, the lines in which it differs from the one before.
fn shown_patch(old: Option<&Patch>, new: &Patch) -> Option<String> {
    let text = new.text.as_deref()?;
    let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
    if let Some(old) = old.and_then(|old| old.text.as_deref())
        && lines.len() > MAX_PATCH_LINES
    {
        lines = differing_lines(old, text);
    }
    let rest = lines.split_off(lines.len().min(MAX_PATCH_LINES));
    for line in &mut lines {
        if let Some((end, _)) = line.char_indices().nth(MAX_LINE_CHARS) {
            line.replace_range(end.., "… (the line goes on)");
        }
    }
    if !rest.is_empty() {
        lines.push(format!("… and {} in {new}", count(rest.len(), "more line")));
    }
    Some(lines.join("\n"))
}

fn differing_lines(old: &str, new: &str) -> Vec<String> {
    let (before, after): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let mut lines = Vec::new();
    for edit in LineDiff::new(old.as_bytes(), new.as_bytes(), Whitespace::Compare).edits {
        lines.push(format!("at line {} of the patch:", edit.new.start + 1));
        lines.extend(before[edit.old].iter().map(|line| format!("was  {line}")));
        lines.extend(after[edit.new].iter().map(|line| format!("now  {line}")));
    }
    lines
}
