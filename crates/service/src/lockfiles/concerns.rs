//! Puts what the lockfiles alone show into findings.

use shipdiff_assess::findings::{Finding, Rule, Severity};
use shipdiff_base::plural::count;
use shipdiff_diff::{LineDiff, Whitespace};
use shipdiff_lockfile::{Concern, Patch};

const MAX_PATCH_LINES: usize = 60;
const MAX_LINE_CHARS: usize = 200;

pub(super) fn finding(concern: &Concern) -> Finding {
    let severity = if concern.is_swap() { Severity::High } else { Severity::Medium };
    let code = match concern {
        Concern::Patched { old, new } => shown_patch(old.as_deref(), new),
        _ => None,
    };
    Finding { severity, code, ..Finding::new(Rule::LockMismatch, concern.to_string()) }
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
