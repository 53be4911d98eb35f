//! `source-mismatch`: a map and the shipped sources are two claims about one build, and both cannot be true.
//!
//! For example, `dist/a.js.map` holding a `src/a.js` with a line that the shipped `src/a.js` lacks.

use std::hash::Hash;

use foldhash::HashSet;
use rayon::prelude::*;
use shipdiff_analysis::facts::Facts;
use shipdiff_archive::{File, Snapshot};
use shipdiff_syntax::paths::resolve;

use crate::findings::{
    context::Context,
    evidence::{Evidence, new_since},
    finding::Rule,
    place::Place,
};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SourceMismatch<'a> {
    source: String,
    /// The first that differs.
    line: usize,
    map: &'a str,
}

impl Evidence for SourceMismatch<'_> {
    const RULE: Rule = Rule::SourceMismatch;

    fn identity(&self) -> impl Eq + Hash {
        &self.source
    }

    fn place(&self, _: &Context) -> Place {
        Place { line: Some(self.line), ..Place::file(&self.source) }
    }

    fn message(&self) -> String {
        format!("{} holds a different copy of this file", self.map)
    }
}

pub(super) fn check<'a>(context: &'a Context) -> Vec<SourceMismatch<'a>> {
    let changed: HashSet<&str> = context.changes.iter().map(|change| change.path()).collect();
    let new_in_map = |map: &'a File| {
        let is_changed = changed.contains(map.path.as_str());
        let found = mismatches(map, context.new.files, context.facts, &|source| is_changed || changed.contains(source));
        // A build that always embeds some intermediate form of a source is nothing new.
        match old_side(map, context).filter(|_| !found.is_empty()) {
            Some(old_map) => new_since(&mismatches(old_map, context.old.files, context.facts, &|_| true), found),
            None => found,
        }
    };
    let maps = context.new.files.files().par_iter().filter(|file| file.path.ends_with(".map"));
    let mut found: Vec<_> = maps.flat_map_iter(new_in_map).collect();
    found.sort();
    found
}

fn old_side<'a>(file: &File, context: &'a Context) -> Option<&'a File> {
    match context.changes.binary_search_by(|change| change.path().cmp(&file.path)) {
        Ok(index) => context.changes[index].old(),
        Err(_) => context.old.files.file(&file.path),
    }
}

/// The shipped files that the map has another text for.
fn mismatches<'a>(
    map: &'a File,
    package: &Snapshot,
    facts: &Facts,
    matters: &dyn Fn(&str) -> bool,
) -> Vec<SourceMismatch<'a>> {
    let Ok(parsed) = facts.map(&map.contents) else { return Vec::new() };
    let mut found = Vec::new();
    for source in &parsed.fields().sources {
        // A file that was minified in place is its own map's source by name only.
        if let Some(path) = source.name.as_deref().and_then(|name| resolve(&map.path, name))
            && matters(&path)
            && map.path.strip_suffix(".map") != Some(&path)
            && let Some(shipped) = package.file(&path)
            && let Some(claimed) = source.content()
            && let Some(line) = first_difference(&shipped.contents, &claimed)
        {
            found.push(SourceMismatch { source: path, line, map: &map.path });
        }
    }
    found
}

fn first_difference(shipped: &[u8], claimed: &[u8]) -> Option<usize> {
    let (mut shipped, mut claimed, mut line) = (lines(shipped), lines(claimed), 1);
    loop {
        match (shipped.next(), claimed.next()) {
            (None, None) => return None,
            (ours, theirs) if ours != theirs => return Some(line),
            _ => line += 1,
        }
    }
}

/// Tools strip a byte order mark, line endings and the link to an earlier map as they embed a source.
fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii_end();
    let last_line = memchr::memrchr(b'\n', text).unwrap_or(0);
    let text = if text[last_line..].starts_with(b"\n//# sourceMappingURL=") {
        text[..last_line].trim_ascii_end()
    } else {
        text
    };
    text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end)
}
