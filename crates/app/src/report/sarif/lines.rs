//! Finds the line at which a lockfile pins a package. The readers keep no positions, so this goes by the shape of lines.

use std::{cell::Cell, collections::HashMap, sync::LazyLock};

use regex::{Regex, RegexSet};
use shipdiff_archive::Ecosystem;
use shipdiff_registry::PackageId;

use crate::domain::LockedPackage;

/// How many entries of no known shape are looked for in the whole text, which costs a pass each.
const MAX_SEARCHES: usize = 200;

/// The lines that open an entry. The first shape that fits is taken.
const SHAPES: [&str; 7] = [
    // npm 2 and 3.
    r#"^\s*"(?:[^"]*/)?node_modules/(?<name>[^"]+)"\s*:"#,
    // TOML, and the real name of an alias of npm's.
    r#"^(?:name\s*=|\s*"name"\s*:)\s*["'](?<name>[^"']+)"#,
    // Bun, and an alias of npm 1.
    r#"^\s*"[^"]+"\s*:\s*(?:\[\s*"|"npm:)(?<name>@?[^@"]+)@(?<version>[^"]+)"#,
    // yarn, pnpm from 6, and Deno.
    r#"^\s*["']?/?(?:@?[^@\s"']+@npm:)??(?<name>(?:@[^@\s"':/]+/)?[^@\s"':/]+)@(?:npm:)?(?<version>[^@\s"'(_:,]*)(?:["'(_:,\s].*)?[:{}],?\s*$"#,
    // pnpm 5.
    r#"^\s+["']?/(?<name>(?:@[^/]+/)?[^/]+)/(?<version>[^_:"']+)"#,
    // npm 1 and pipenv.
    r#"^\s*"(?<name>[^"]+)"\s*:\s*\{"#,
    // A requirement.
    r"^\s*(?<name>[A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*(?:===?\s*(?<version>[^\s;,\\]+)|[@<>~!;]|$)",
];
const VERSION: &str = r#"^\s*"?version"?\s*[:=]?\s*["']?(?:==)?(?<version>\d[^"'\s,]*)"#;

struct Patterns {
    any: RegexSet,
    shapes: [Regex; SHAPES.len()],
    version: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let compile = |pattern: &str| Regex::new(pattern).expect("the pattern is a constant");
    let any = RegexSet::new(SHAPES).expect("the patterns are constants");
    Patterns { any, shapes: SHAPES.map(compile), version: compile(VERSION) }
});

struct Entry<'a> {
    line: usize,
    version: Option<&'a str>,
}

pub(super) struct Lines<'a> {
    text: &'a str,
    entries: HashMap<&'a str, Vec<Entry<'a>>>,
    /// The names as they are written, by their normal form in Python.
    spellings: HashMap<String, Vec<&'a str>>,
    searches: Cell<usize>,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut entries: HashMap<_, Vec<Entry>> = HashMap::new();
        let mut open = None;
        for (index, line) in text.lines().enumerate() {
            if let Some(found) = PATTERNS.version.captures(line) {
                if let Some(entry) = open.take().and_then(|name| entries.get_mut(name)?.last_mut()) {
                    entry.version = found.name("version").map(|version| version.as_str());
                }
            } else if let Some(shape) = PATTERNS.any.matches(line).iter().next()
                && let Some(found) = PATTERNS.shapes[shape].captures(line)
                && let Some(name) = found.name("name")
            {
                let version = found.name("version").map(|version| version.as_str());
                entries.entry(name.as_str()).or_default().push(Entry { line: index + 1, version });
                open = Some(name.as_str());
            }
        }
        let mut spellings: HashMap<_, Vec<_>> = HashMap::new();
        for name in entries.keys() {
            if let Ok(id) = PackageId::new(Ecosystem::Pypi, name) {
                spellings.entry(id.name).or_default().push(*name);
            }
        }
        Self { text, entries, spellings, searches: Cell::new(0) }
    }

    /// The first line that pins this very version, from one.
    pub fn of_release(&self, package: &LockedPackage) -> Option<usize> {
        let (id, version) = (PackageId::new(package.ecosystem, &package.name).ok()?, package.to.as_deref()?);
        let is_same = |entry: &&Entry| entry.version.is_some_and(|pinned| id.is_same_version(pinned, version));
        self.named(package).filter(is_same).map(|entry| entry.line).min()
    }

    /// The first line that opens an entry of this name, or else that mentions it.
    pub fn of_name(&self, package: &LockedPackage) -> Option<usize> {
        self.named(package).map(|entry| entry.line).min().or_else(|| {
            self.searches.set(self.searches.get() + 1);
            let text = Some(self.text).filter(|_| self.searches.get() <= MAX_SEARCHES)?;
            let mut mentions = [Some(&package.name), package.to.as_ref()].into_iter().flatten();
            let at = mentions.find_map(|mention| text.find(mention).filter(|_| !mention.is_empty()))?;
            Some(text[..at].matches('\n').count() + 1)
        })
    }

    fn named(&self, package: &LockedPackage) -> impl Iterator<Item = &Entry<'a>> {
        let entries: Vec<_> = match package.ecosystem {
            Ecosystem::Npm => self.entries.get(package.name.as_str()).into_iter().collect(),
            Ecosystem::Pypi => self
                .spellings
                .get(&package.name)
                .into_iter()
                .flatten()
                .filter_map(|name| self.entries.get(name))
                .collect(),
        };
        entries.into_iter().flatten()
    }
}
