use foldhash::HashSet;
use rayon::prelude::*;
use shipdiff_archive::{File, Snapshot};

use super::{Case, Finding, Rule};
use crate::source_map::{SourceMap, resolve};

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let changed: HashSet<&str> = case.changes.iter().map(|it| it.path()).collect();
    let old_path = |path: &'_ str| {
        case.changes.binary_search_by(|it| it.path().cmp(path)).ok().and_then(|index| case.changes[index].old_path())
    };
    let check_map = |map: &File| {
        let is_changed = changed.contains(map.path.as_str());
        let found = mismatches(map, case.new.files, &|source| is_changed || changed.contains(source));
        // A build that always embeds some intermediate form of a source is nothing new.
        let old_map = case.old.files.file(old_path(&map.path).unwrap_or(&map.path)).filter(|_| !found.is_empty());
        let known = old_map.map(|it| mismatches(it, case.old.files, &|_| true)).unwrap_or_default();
        found
            .into_iter()
            .filter(|(path, _)| known.iter().all(|it| it.0 != *path))
            .map(|it| (it, map.path.clone()))
            .collect::<Vec<_>>()
    };
    let maps = case.new.files.files().par_iter().filter(|it| it.path.ends_with(".map"));
    let mut found: Vec<_> = maps.flat_map_iter(check_map).collect();
    found.sort();
    found.dedup_by(|a, b| a.0.0 == b.0.0);
    let finding = |((path, line), map): ((String, usize), String)| Finding {
        line: Some(line),
        ..Finding::new(Rule::SourceMismatch, format!("{map} holds a different copy of this file")).in_file(&path)
    };
    found.into_iter().map(finding).collect()
}

/// The shipped files that the map has another text for, each with the first line that differs.
fn mismatches(map: &File, package: &Snapshot, matters: &dyn Fn(&str) -> bool) -> Vec<(String, usize)> {
    let Ok(parsed) = SourceMap::parse_fields(&map.contents) else { return Vec::new() };
    let mismatch = |source: &crate::source_map::Source| {
        // A file that was minified in place is its own map's source by name only.
        let path = resolve(&map.path, source.name.as_deref()?)
            .filter(|it| matters(it) && map.path.strip_suffix(".map") != Some(it))?;
        let (shipped, claimed) = (package.file(&path)?, source.content()?);
        let (mut shipped, mut claimed) = (lines(&shipped.contents), lines(&claimed));
        let first = (1..).map(|line| (line, shipped.next(), claimed.next())).find(|(_, a, b)| a != b || a.is_none())?;
        (first.1 != first.2).then_some((path, first.0))
    };
    parsed.sources.iter().filter_map(mismatch).collect()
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
