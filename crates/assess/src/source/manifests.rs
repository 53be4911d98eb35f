//! What a repository's Python manifests spell. They may compute their values, so this is a search for words.

use std::{collections::BTreeSet, sync::LazyLock};

use foldhash::{HashMap, HashSet};
use pep440_rs::{VersionSpecifier, VersionSpecifiers};
use regex::Regex;
use shipdiff_archive::{File, Snapshot};
use shipdiff_syntax::paths::file_name;

/// A name that starts a line or a string, and is followed as a requirement's is.
static REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?mR)(?:^|["'=;])[ \t]*([A-Za-z0-9][\w.-]*)[ \t]*(?:[\[<>=!~;@(,#"']|$)"#)
        .expect("the pattern is valid")
});
/// What follows a requirement's name if it is written out to its end: any extras, and then the range, which may be empty.
static WRITTEN_RANGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^[ \t]*(?:\[[\w ,.-]*\])?[ \t]*\(?([<>=!~][<>=!~\w .,*+-]*)?\)?[ \t]*(?:["';#\\\r\n]|$)"#)
        .expect("the pattern is valid")
});
static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"[^\s"'=,\[\]{}()]+"#).expect("the pattern is valid"));
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"[\w+]+:[^\s"']+"#).expect("the pattern is valid"));

/// So that a long line with many names is not read to its end for each.
const MAX_RANGE_BYTES: usize = 300;

type Range = BTreeSet<VersionSpecifier>;

/// The ranges that one name is given.
#[derive(Default)]
struct Ranges {
    written: HashSet<Range>,
    /// Whether one is computed, or is in a tool's own syntax, such as Poetry's.
    has_unreadable: bool,
}

impl Ranges {
    /// `rest` follows the name.
    fn add(&mut self, rest: &str) {
        match written_range(rest) {
            Some(range) => {
                self.written.insert(range);
            }
            None => self.has_unreadable = true,
        }
    }

    /// A build may add a range to a name that has none anywhere.
    fn allow(&self, rest: &str) -> bool {
        self.has_unreadable
            || self.written.iter().all(Range::is_empty)
            || written_range(rest).is_some_and(|range| self.written.contains(&range))
    }
}

fn written_range(rest: &str) -> Option<Range> {
    let captures = WRITTEN_RANGE.captures(&rest[..rest.floor_char_boundary(MAX_RANGE_BYTES)])?;
    let Some(range) = captures.get(1) else { return Some(Range::new()) };
    let specifiers: VersionSpecifiers = range.as_str().trim().parse().ok()?;
    Some(specifiers.iter().cloned().collect())
}

#[derive(Default)]
pub(super) struct Manifests {
    requirements: HashMap<String, Ranges>,
    addresses: HashSet<String>,
    /// For each word, those that follow it on a line, as in `name = "module:function"`.
    followers: HashMap<String, HashSet<String>>,
    compile_python: bool,
}

impl Manifests {
    pub fn new(repository: &Snapshot) -> Self {
        let mut found = Self::default();
        for file in repository.files().iter().filter(|file| is_manifest(&file.path) || is_requirements(file)) {
            let text = String::from_utf8_lossy(&file.contents);
            let mut start = 0;
            // One requirement's last character may be the next one's first.
            while let Some(name) = REQUIREMENT.captures_at(&text, start).and_then(|captures| captures.get(1)) {
                found.requirements.entry(normalised(name.as_str())).or_default().add(&text[name.end()..]);
                start = name.end();
            }
            found.addresses.extend(ADDRESS.find_iter(&text).map(|address| address.as_str().to_owned()));
            for line in text.lines() {
                let words: Vec<_> = WORD.find_iter(line).map(|word| word.as_str()).collect();
                for pair in words.windows(2) {
                    // TOML may put the table before the key, as in `scripts.name = …`.
                    let keys = pair[0].match_indices("scripts.").map(|(at, table)| &pair[0][at + table.len()..]);
                    for key in keys.take(1).chain([pair[0]]) {
                        found.followers.entry(key.to_owned()).or_default().insert(pair[1].to_owned());
                    }
                }
            }
            found.compile_python |= ["Cython", "cython", "mypyc"].iter().any(|tool| text.contains(tool));
        }
        found
    }

    /// `requirement` is as in `Requires-Dist`.
    pub fn declare(&self, requirement: &str) -> bool {
        let requirement = requirement.split(';').next().unwrap_or_default().trim();
        let name =
            requirement.split(|c: char| !(c.is_ascii_alphanumeric() || "._-".contains(c))).next().unwrap_or_default();
        let Some(ranges) = self.requirements.get(&normalised(name)) else { return false };
        match requirement.split_once('@') {
            Some((_, address)) => self.addresses.contains(address.trim()),
            None => ranges.allow(&requirement[name.len()..]),
        }
    }

    /// `line` is one of `entry_points.txt`.
    pub fn declare_entry_point(&self, line: &str) -> bool {
        let mut words = WORD.find_iter(line).map(|word| word.as_str());
        let (Some(name), Some(target)) = (words.next(), words.next()) else { return false };
        self.followers.get(name).is_some_and(|followers| followers.contains(target))
    }

    /// Whether they name a tool that compiles a Python module to a binary.
    pub fn compile_python(&self) -> bool {
        self.compile_python
    }
}

pub(super) fn is_manifest(path: &str) -> bool {
    matches!(file_name(path), "pyproject.toml" | "setup.py" | "setup.cfg")
}

fn is_requirements(file: &File) -> bool {
    file.path.contains("require") && (file.path.ends_with(".txt") || file.path.ends_with(".in"))
}

pub(super) fn normalised(name: &str) -> String {
    name.to_ascii_lowercase().replace(['_', '.'], "-")
}
