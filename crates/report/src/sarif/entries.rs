//! Finds the lines of each package's entry in a lockfile. The readers keep no positions, so this goes by the shape of lines.

use std::{collections::HashMap, ops::Range, sync::LazyLock};

use regex::{Regex, RegexSet};
use shipdiff_archive::Ecosystem;
use shipdiff_registry::PackageId;

/// In `pylock.toml` a package's files have a `name` too, which opens no entry.
const ARCHIVE_ENDINGS: [&str; 3] = [".whl", ".tar.gz", ".zip"];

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

/// Lines are counted from zero.
pub(super) struct Entry<'a> {
    /// From the line that opens it up to the next entry that is not nested in it.
    pub lines: Range<usize>,
    pub version: Option<&'a str>,
    /// The line that states the version, or else the first.
    pub version_line: usize,
    indent: usize,
}

#[derive(Default)]
pub(super) struct Entries<'a> {
    all: Vec<Entry<'a>>,
    /// Places in `all`. A name is listed as it is written for npm, and in its normal form for Python.
    by_name: HashMap<(Ecosystem, String), Vec<usize>>,
}

impl<'a> Entries<'a> {
    pub fn new(lines: &[&'a str]) -> Self {
        let mut entries = Self::default();
        let mut unfinished: Vec<usize> = Vec::new();
        let mut awaits_version = false;
        for (index, line) in lines.iter().enumerate() {
            if let Some(version) = PATTERNS.version.captures(line).and_then(|found| found.name("version")) {
                if awaits_version && let Some(entry) = entries.all.last_mut() {
                    entry.version = Some(version.as_str());
                    entry.version_line = index;
                }
                awaits_version = false;
            } else if let Some((name, version)) = opening(line) {
                let indent = line.len() - line.trim_start().len();
                while let Some(finished) = unfinished.pop_if(|place| entries.all[*place].indent >= indent) {
                    entries.all[finished].lines.end = index;
                }
                unfinished.push(entries.all.len());
                entries.add(name, Entry { lines: index..lines.len(), version, version_line: index, indent });
                awaits_version = true;
            }
        }
        entries
    }

    pub fn named(&self, ecosystem: Ecosystem, name: &str) -> impl Iterator<Item = &Entry<'a>> {
        let places = self.by_name.get(&(ecosystem, name.to_owned()));
        places.into_iter().flatten().map(|place| &self.all[*place])
    }

    fn add(&mut self, name: &str, entry: Entry<'a>) {
        let place = self.all.len();
        self.by_name.entry((Ecosystem::Npm, name.to_owned())).or_default().push(place);
        if let Ok(id) = PackageId::new(Ecosystem::Pypi, name) {
            self.by_name.entry((Ecosystem::Pypi, id.name)).or_default().push(place);
        }
        self.all.push(entry);
    }
}

/// The name, and the version if it is on the same line, of the entry that this line opens.
fn opening(line: &str) -> Option<(&str, Option<&str>)> {
    let shape = PATTERNS.any.matches(line).iter().next()?;
    let found = PATTERNS.shapes[shape].captures(line)?;
    let name = found.name("name")?.as_str();
    if line.starts_with("name") && ARCHIVE_ENDINGS.iter().any(|ending| name.ends_with(ending)) {
        return None;
    }
    Some((name, found.name("version").map(|version| version.as_str())))
}
