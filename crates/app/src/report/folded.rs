//! Names what a review folds: every file, and the line of every hunk, however many there are.

use std::collections::{BTreeMap, BTreeSet};

use shipdiff_diff::{HunkRange, LineDiff, display_path};
use shipdiff_review::{FoldReason, Section};

use super::count;
use crate::comparison::FileSummary;

/// A larger group of folded files is listed by folder.
const MAX_ONE_A_LINE: usize = 50;
/// How many of the files that show a file's folded hunks are named.
const MAX_SHOWN_IN: usize = 3;

/// The folded hunks of one open file.
#[derive(Default)]
pub(super) struct FoldedHunks(BTreeMap<FoldReason, Group>);

#[derive(Default)]
struct Group {
    hunks: usize,
    /// In the file's own text. What its source map claims has other line numbers, and cannot run.
    lines: Vec<usize>,
    shown_in: BTreeSet<String>,
}

impl FoldedHunks {
    /// Counts the hunk if it is folded, and tells whether it is.
    pub fn add(&mut self, section: &Section, diff: &LineDiff, hunk: &HunkRange) -> bool {
        let edits = &diff.edits[hunk.edits.clone()];
        let Some(fold) = section.fold_of(edits).or_else(|| section.fold.clone()) else { return false };
        let group = self.0.entry(fold.reason).or_default();
        group.hunks += 1;
        group.lines.extend(edits.first().filter(|_| section.is_own_text).map(|edit| edit.new.start + 1));
        group.shown_in.extend(fold.of);
        true
    }

    /// `# 2 hunks folded: same-change, at lines 12, 40 (see a.js)`.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (reason, group) in &self.0 {
            let mut line = format!("# {} folded: {}", count(group.hunks, "hunk"), reason.as_str());
            if !group.lines.is_empty() {
                let numbers: Vec<_> = group.lines.iter().map(usize::to_string).collect();
                line += &format!(", at {} {}", if numbers.len() == 1 { "line" } else { "lines" }, numbers.join(", "));
            }
            let named: Vec<_> = group.shown_in.iter().take(MAX_SHOWN_IN).map(String::as_str).collect();
            match group.shown_in.len() - named.len() {
                0 if named.is_empty() => {}
                0 => line += &format!(" (see {})", named.join(", ")),
                more => line += &format!(" (see {} and {more} more)", named.join(", ")),
            }
            lines.push(line);
        }
        lines
    }
}

/// A line for each file, or for each folder where there are many files.
///
/// ```text
/// dist/: a.js, {b.js → c.js} (see src/b.js)
/// {old → new}/sub/: a.js, b.js
/// ```
pub(super) fn list_files(files: &[&FileSummary]) -> Vec<String> {
    if files.len() <= MAX_ONE_A_LINE {
        return files.iter().map(|file| format!("  {}{}", file.display_path(), shown_in(file))).collect();
    }
    let mut folders: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for file in files {
        let (folder, name) = split(&file.path);
        let (old_folder, old_name) = split(file.old_path.as_ref().unwrap_or(&file.path));
        let folder = display_path((old_folder != folder).then_some(old_folder), folder);
        let renamed = if old_name == name { name.to_owned() } else { format!("{{{old_name} → {name}}}") };
        // A build is usually called the same as its source, which then needs no mention.
        let is_obvious = file.fold.as_ref().and_then(|fold| fold.of.as_deref()).is_some_and(|of| split(of).1 == name);
        folders.entry(folder).or_default().push(if is_obvious { renamed } else { renamed + &shown_in(file) });
    }
    folders.into_iter().map(|(folder, names)| format!("  {folder}/: {}", names.join(", "))).collect()
}

fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or((".", path))
}

fn shown_in(file: &FileSummary) -> String {
    file.fold.as_ref().and_then(|fold| fold.of.as_ref()).map(|path| format!(" (see {path})")).unwrap_or_default()
}
