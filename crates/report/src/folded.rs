//! Names what a review folds: every file, and the line of every hunk, however many there are.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use shipdiff_base::plural::count;
use shipdiff_comparison::{depth::Depth, file::FileSummary};
use shipdiff_diff::{Edit, display_path};
use shipdiff_review::{fold::FoldReason, view::Section};

/// A larger group of folded files is listed by folder.
const MAX_ONE_A_LINE: usize = 50;
/// How many of the files that show a file's folded hunks are named.
const MAX_SHOWN_IN: usize = 3;
/// At `code` depth, more folded hunks than this are given as the stretches that they lie in.
const MAX_SINGLE_LINES: usize = 40;

/// The folded hunks of one open file.
#[derive(Default)]
pub(super) struct FoldedHunks(BTreeMap<FoldReason, Group>);

#[derive(Default)]
struct Group {
    hunks: usize,
    /// In the file's own text. What its source map claims has other line numbers, and cannot run.
    places: Vec<Place>,
    shown_in: BTreeSet<String>,
}

struct Place {
    lines: RangeInclusive<usize>,
    /// Equal for hunks that have no shown hunk between them.
    stretch: usize,
}

impl Group {
    fn describe_places(&self, depth: Depth) -> String {
        if depth == Depth::Code && self.places.len() > MAX_SINGLE_LINES {
            let span = |run: &[Place]| match (run[0].lines.start(), run[run.len() - 1].lines.end()) {
                (first, last) if first == last => first.to_string(),
                (first, last) => format!("{first}-{last}"),
            };
            let spans: Vec<_> = self.places.chunk_by(|a, b| a.stretch == b.stretch).map(span).collect();
            return format!(", within lines {}", spans.join(", "));
        }
        let numbers: Vec<_> = self.places.iter().map(|place| place.lines.start().to_string()).collect();
        match numbers.len() {
            0 => String::new(),
            1 => format!(", at line {}", numbers[0]),
            _ => format!(", at lines {}", numbers.join(", ")),
        }
    }
}

impl FoldedHunks {
    /// Counts the hunk with these edits if it is folded, and tells whether it is.
    pub fn add(&mut self, section: &Section, edits: &[Edit], stretch: usize) -> bool {
        let Some(fold) = section.fold_of(edits).or_else(|| section.fold.clone()) else { return false };
        let group = self.0.entry(fold.reason).or_default();
        group.hunks += 1;
        if let Some((first, last)) = edits.first().zip(edits.last()).filter(|_| section.is_own_text) {
            group.places.push(Place { lines: first.new.start + 1..=last.new.end.max(last.new.start + 1), stretch });
        }
        group.shown_in.extend(fold.of);
        true
    }

    /// `# 2 hunks folded: same-change, at lines 12, 40 (see a.js)`.
    pub fn lines(&self, depth: Depth) -> Vec<String> {
        let mut lines = Vec::new();
        for (reason, group) in &self.0 {
            let places = group.describe_places(depth);
            let mut line = format!("# {} folded: {}{places}", count(group.hunks, "hunk"), reason.as_str());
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

/// The printed hunks of one file that other files of code have folded, by those files.
#[derive(Default)]
pub(super) struct SharedHunks(BTreeMap<String, Vec<usize>>);

impl SharedHunks {
    pub fn add(&mut self, section: &Section, edits: &[Edit], line: usize) {
        let marks = edits.iter().filter_map(|edit| section.mark(edit));
        let Some(mark) = marks.max_by_key(|mark| mark.also_in_code).filter(|mark| mark.also_in_code > 0) else {
            return;
        };
        let named = &mark.also_in[..mark.also_in.len().min(mark.also_in_code)];
        let files = match mark.also_in_code - named.len() {
            0 => named.join(", "),
            more => format!("{} and {more} more", named.join(", ")),
        };
        self.0.entry(files).or_default().push(line);
    }

    /// `# the changes at +12, +40 are also in a.js`.
    pub fn lines(&self) -> Vec<String> {
        let describe = |(files, lines): (&String, &Vec<usize>)| {
            let places: Vec<_> = lines.iter().map(|line| format!("+{line}")).collect();
            let (what, verb) = if lines.len() == 1 { ("change", "is") } else { ("changes", "are") };
            format!("# the {what} at {} {verb} also in {files}", places.join(", "))
        };
        self.0.iter().map(describe).collect()
    }
}

/// A file that is only named.
pub(super) struct Entry<'a> {
    pub file: &'a FileSummary,
    /// The file to read in its place.
    pub shown_in: Option<String>,
}

impl Entry<'_> {
    fn reference(&self) -> String {
        self.shown_in.as_ref().map(|path| format!(" (see {path})")).unwrap_or_default()
    }
}

/// A line for each file, or for each folder where there are many files.
pub(super) fn list_files(files: &[&FileSummary]) -> Vec<String> {
    let shown_in = |file: &FileSummary| file.fold.as_ref()?.of.clone();
    let entries: Vec<_> = files.iter().map(|file| Entry { file, shown_in: shown_in(file) }).collect();
    if entries.len() > MAX_ONE_A_LINE {
        return list_by_folder(&entries);
    }
    entries.iter().map(|entry| format!("  {}{}", entry.file.display_path(), entry.reference())).collect()
}

/// ```text
/// dist/: a.js, {b.js → c.js} (see src/b.js)
/// {old → new}/sub/: a.js, b.js
/// ```
pub(super) fn list_by_folder(entries: &[Entry]) -> Vec<String> {
    let mut folders: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for entry in entries {
        let file = entry.file;
        let (folder, name) = split(&file.path);
        let (old_folder, old_name) = split(file.old_path.as_ref().unwrap_or(&file.path));
        let folder = display_path((old_folder != folder).then_some(old_folder), folder);
        let renamed = if old_name == name { name.to_owned() } else { format!("{{{old_name} → {name}}}") };
        // A build is usually called the same as its source, which then needs no mention.
        let is_obvious = file.fold.is_some() && entry.shown_in.as_deref().is_some_and(|of| split(of).1 == name);
        folders.entry(folder).or_default().push(if is_obvious { renamed } else { renamed + &entry.reference() });
    }
    folders.into_iter().map(|(folder, names)| format!("  {folder}/: {}", names.join(", "))).collect()
}

fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or((".", path))
}
