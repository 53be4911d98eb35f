//! Chooses the line that a result points at.
//!
//! GitHub shows an alert in a pull request only if the request adds or edits its line. An upgrade leaves the line with the
//! package's name as it was, so a result points at the line that did change.

use std::{cell::Cell, collections::HashSet, sync::LazyLock};

use regex::Regex;
use shipdiff_archive::Ecosystem;
use shipdiff_diff::{LineDiff, Whitespace};
use shipdiff_registry::PackageId;

use super::entries::{Entries, Entry};

/// How many packages without an entry of a known shape are looked for in one file's changes, which costs a pass each.
const MAX_SEARCHES: usize = 200;

/// A line that says which bytes are installed: a hash, a commit or a patch.
static CONTENTS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"integrity|checksum|hash|sha\d+[-:= ]|commit|patch|resolved_reference|#[0-9a-f]{7}")
        .expect("the pattern is a constant")
});

/// What a result is about.
pub(super) struct Subject<'a> {
    pub ecosystem: Ecosystem,
    /// A package's name, or the path of a file that could not be read.
    pub name: &'a str,
    /// The new version, or the source of a package that has none.
    pub version: Option<&'a str>,
    pub lockfiles: &'a [String],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place<'a> {
    pub path: &'a str,
    /// From one.
    pub line: usize,
}

pub(super) struct Files<'a> {
    files: Vec<File<'a>>,
}

impl<'a> Files<'a> {
    /// `lockfiles` are the paths that the report names. The other files were included by one of them.
    pub fn new(texts: &'a [FileTexts], lockfiles: &HashSet<&str>) -> Self {
        let mut files: Vec<_> = texts.iter().map(File::new).collect();
        // A lockfile answers for its own packages, so a pin that may be included is first looked for in the others.
        files.sort_by_key(|file| lockfiles.contains(file.path));
        Self { files }
    }

    /// One place for each lockfile that changes the package, or fewer where they include the same file.
    pub fn places(&self, subject: &Subject<'a>) -> Vec<Place<'a>> {
        let mut places: Vec<_> = subject.lockfiles.iter().map(|path| self.place_for(path, subject)).collect();
        if places.is_empty() {
            places.push(self.place_for(subject.name, subject));
        }
        places.sort();
        places.dedup();
        places
    }

    fn place_for(&self, path: &'a str, subject: &Subject) -> Place<'a> {
        let Some(lockfile) = self.files.iter().find(|file| file.path == path) else {
            return Place { path, line: 1 };
        };
        if subject.name == path {
            return lockfile.place(lockfile.changed_line_nearest(0));
        }
        if let Some(line) = lockfile.changed_line_of(subject) {
            return lockfile.place(line);
        }
        if let Some(entry) = lockfile.pins_of(subject).first() {
            return lockfile.place(lockfile.changed_line_nearest(entry.version_line));
        }
        // What is left is the change that brought the package in, such as a new `-r` line.
        self.included_place(lockfile, subject).unwrap_or_else(|| lockfile.place(lockfile.changed_line_nearest(0)))
    }

    fn included_place(&self, lockfile: &File, subject: &Subject) -> Option<Place<'a>> {
        if subject.ecosystem != Ecosystem::Pypi {
            return None;
        }
        let others = self.files.iter().filter(|file| file.path != lockfile.path);
        let (own, foreign): (Vec<_>, Vec<_>) =
            others.partition(|file| subject.lockfiles.iter().any(|path| path == file.path));
        own.into_iter().chain(foreign).find_map(|file| Some(file.place(file.changed_line_of(subject)?)))
    }
}

/// Lines are counted from zero.
struct File<'a> {
    path: &'a str,
    lines: Vec<&'a str>,
    /// The lines that were added or edited, in order.
    changed: Vec<usize>,
    entries: Entries<'a>,
    searches: Cell<usize>,
}

impl<'a> File<'a> {
    fn new(texts: &'a FileTexts) -> Self {
        let lines: Vec<_> = texts.new.lines().collect();
        let diff = LineDiff::new(texts.old.as_bytes(), texts.new.as_bytes(), Whitespace::Compare);
        let changed = diff.edits.into_iter().flat_map(|edit| edit.new).collect();
        Self { path: &texts.path, entries: Entries::new(&lines), lines, changed, searches: Cell::new(0) }
    }

    fn place(&self, line: usize) -> Place<'a> {
        Place { path: self.path, line: line + 1 }
    }

    /// The entries that pin this very version.
    fn pins_of(&self, subject: &Subject) -> Vec<&Entry<'a>> {
        let (Ok(id), Some(version)) = (PackageId::new(subject.ecosystem, subject.name), subject.version) else {
            return Vec::new();
        };
        let has_version = |entry: &&Entry| entry.version.is_some_and(|pinned| id.is_same_version(pinned, version));
        self.entries.named(subject.ecosystem, subject.name).filter(has_version).collect()
    }

    /// The package's version if that changed, else its hash, commit or patch, else any changed line about it.
    fn changed_line_of(&self, subject: &Subject) -> Option<usize> {
        let mut entries = self.pins_of(subject);
        if entries.is_empty() {
            // A range or a git repository has no version to go by.
            entries.extend(self.entries.named(subject.ecosystem, subject.name));
        }
        let version = entries.iter().map(|entry| entry.version_line).find(|line| self.is_changed(*line));
        let mut changed = entries.iter().flat_map(|entry| self.changed_within(entry)).copied();
        let contents = changed.clone().find(|line| CONTENTS.is_match(self.lines[*line]));
        version.or(contents).or_else(|| changed.next()).or_else(|| self.changed_mention(subject))
    }

    fn is_changed(&self, line: usize) -> bool {
        self.changed.binary_search(&line).is_ok()
    }

    fn changed_within(&self, entry: &Entry) -> &[usize] {
        let start = self.changed.partition_point(|line| *line < entry.lines.start);
        let end = self.changed.partition_point(|line| *line < entry.lines.end);
        &self.changed[start..end]
    }

    /// A changed line outside any entry of the package that names it, as a list of patches or an option does.
    fn changed_mention(&self, subject: &Subject) -> Option<usize> {
        self.searches.set(self.searches.get() + 1);
        if self.searches.get() > MAX_SEARCHES {
            return None;
        }
        // A bare version is also that of other packages.
        let source = subject.version.filter(|version| !version.starts_with(|c: char| c.is_ascii_digit()));
        let mut words = [subject.name].into_iter().chain(source);
        words.find_map(|word| self.changed.iter().copied().find(|line| has_word(self.lines[*line], word)))
    }

    /// For a change that only takes lines away, or whose own lines are not found.
    fn changed_line_nearest(&self, line: usize) -> usize {
        let next = self.changed.partition_point(|changed| *changed < line);
        let neighbours = self.changed.iter().skip(next.saturating_sub(1)).take(2);
        neighbours.copied().min_by_key(|changed| changed.abs_diff(line)).unwrap_or(line)
    }
}

fn has_word(line: &str, word: &str) -> bool {
    let is_in_name = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    let stands_alone =
        |at: usize| !line[..at].ends_with(is_in_name) && !line[at + word.len()..].starts_with(is_in_name);
    !word.is_empty() && line.match_indices(word).any(|(at, _)| stands_alone(at))
}

/// A lockfile, or a file that one includes, before and after the change.
pub struct FileTexts {
    /// From the repository's root.
    pub path: String,
    /// Empty if the file is new.
    pub old: String,
    pub new: String,
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Where `demo` 2.0, which these lockfiles change, is put among files given as path, old text and new text.
    fn places(lockfiles: &[&str], files: &[[&str; 3]]) -> Vec<String> {
        let texts = |[path, old, new]: &[&str; 3]| FileTexts {
            path: path.to_string(),
            old: old.to_string(),
            new: new.to_string(),
        };
        let files: Vec<_> = files.iter().map(texts).collect();
        let named = lockfiles.iter().copied().chain(["other/requirements.txt"]).collect();
        let lockfiles: Vec<_> = lockfiles.iter().map(ToString::to_string).collect();
        let subject = Subject { ecosystem: Ecosystem::Pypi, name: "demo", version: Some("2.0"), lockfiles: &lockfiles };
        let places = Files::new(&files, &named).places(&subject);
        places.iter().map(|place| format!("{}:{}", place.path, place.line)).collect()
    }

    #[test]
    fn an_included_pin_is_put_once_in_its_own_file() {
        let files = [
            ["other/requirements.txt", "", "demo==2.0\n"],
            ["a.txt", "demo>=1\n-r pins.in\n", "demo>=1\n-r pins.in\n"],
            ["b.txt", "-r pins.in\n", "-r pins.in\nmore==2.0\n"],
            ["pins.in", "first==1\nDemo==1.0\n", "first==1\nDemo==2.0\n"],
        ];
        assert_eq!(places(&["a.txt", "b.txt"], &files), ["pins.in:2"]);
    }

    #[test]
    fn a_pin_in_an_unchanged_file_is_put_at_the_line_that_includes_it() {
        let files = [["a.txt", "first==1\n", "first==1\n-r pins.in\n"], ["pins.in", "demo==2.0\n", "demo==2.0\n"]];
        assert_eq!(places(&["a.txt"], &files), ["a.txt:2"]);
    }

    #[test]
    fn a_file_that_cannot_be_read_is_put_at_its_first_change() {
        let files = [FileTexts { path: "yarn.lock".into(), old: "a\nb\n".into(), new: "a\nb\nc\nyarn.lock\n".into() }];
        let subject = Subject { ecosystem: Ecosystem::Npm, name: "yarn.lock", version: None, lockfiles: &[] };
        assert_eq!(Files::new(&files, &HashSet::new()).places(&subject), [Place { path: "yarn.lock", line: 3 }]);
    }
}
