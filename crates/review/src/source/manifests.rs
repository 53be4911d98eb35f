//! What a repository's Python manifests spell. They may compute their values, so this is a search for words.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use regex::Regex;
use shipdiff_archive::{File, Snapshot};

use super::file_name;

/// A name that starts a line or a string, and is followed as a requirement's is.
static REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?mR)(?:^|["'=;])[ \t]*([A-Za-z0-9][\w.-]*)[ \t]*(?:[\[<>=!~;@(,#"']|$)"#)
        .expect("the pattern is valid")
});
static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"[^\s"'=,\[\]{}()]+"#).expect("the pattern is valid"));
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"[\w+]+:[^\s"']+"#).expect("the pattern is valid"));

#[derive(Default)]
pub(super) struct Manifests {
    requirements: HashSet<String>,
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
                found.requirements.insert(normalised(name.as_str()));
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
        let name = requirement.split(|c: char| !(c.is_ascii_alphanumeric() || "._-".contains(c))).next();
        let address = requirement.split_once('@').map(|(_, address)| address.trim());
        self.requirements.contains(&normalised(name.unwrap_or_default()))
            && address.is_none_or(|address| self.addresses.contains(address))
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
