//! `source-mismatch`: a map and the shipped sources are two claims about one build, and both cannot be true.
//!
//! For example, `dist/a.js.map` holding a `src/a.js` with a line that the shipped `src/a.js` lacks.

use std::hash::Hash;

use foldhash::HashSet;
use rayon::prelude::*;
use shipdiff_analysis::facts::Facts;
use shipdiff_archive::{File, Snapshot};
use shipdiff_syntax::{paths::resolve, script::MIN_WORD_LETTERS};

use crate::effects::listing::NewSite;
use crate::findings::{
    context::Context,
    differences::{SitesByPath, words_in},
    evidence::{Evidence, new_since},
    finding::{Rule, Severity},
    place::Place,
};

pub(super) struct SourceMismatch<'a> {
    source: String,
    /// The first that differs.
    line: usize,
    map: &'a str,
    /// A new effect or address, in the source or in the build, with a word that only one of the two copies has.
    effect: Option<&'a NewSite<'a>>,
    /// How many more sources without such an effect it stands for.
    others: usize,
}

impl Evidence for SourceMismatch<'_> {
    const RULE: Rule = Rule::SourceMismatch;

    fn identity(&self) -> impl Eq + Hash {
        &self.source
    }

    fn severity(&self) -> Severity {
        if self.effect.is_some() { Severity::Medium } else { Severity::Info }
    }

    fn place(&self, _: &Context) -> Place {
        Place { line: Some(self.line), ..Place::file(&self.source) }
    }

    fn message(&self) -> String {
        let ending = match (self.effect, self.others) {
            (Some(NewSite { site, .. }), _) => format!(", and the difference {} (`{}`)", site.kind.verb(), site.api),
            (None, 0) => String::new(),
            (None, others) => format!(", and {others} more sources differ from their maps' copies"),
        };
        format!("{} holds a different copy of this file{ending}", self.map)
    }
}

pub(super) fn check<'a>(context: &'a Context) -> Vec<SourceMismatch<'a>> {
    let changed: HashSet<&str> = context.changes.iter().map(|change| change.path()).collect();
    let sites = SitesByPath::of(context);
    let new_in_map = |map: &'a File| {
        let is_changed = changed.contains(map.path.as_str());
        let matters = |source: &str| is_changed || changed.contains(source);
        let found = mismatches(map, context.new.files, context.facts, &matters, Some(&sites));
        // A build that always embeds some intermediate form of a source is nothing new.
        let (mut with_effect, plain): (Vec<_>, Vec<_>) = found.into_iter().partition(|found| found.effect.is_some());
        let old_map = if plain.is_empty() { None } else { old_side(map, context) };
        let known = old_map.map(|old_map| mismatches(old_map, context.old.files, context.facts, &|_| true, None));
        with_effect.extend(new_since(&known.unwrap_or_default(), plain));
        with_effect
    };
    let maps = context.new.files.files().par_iter().filter(|file| file.path.ends_with(".map"));
    let mut found: Vec<_> = maps.flat_map_iter(new_in_map).collect();
    found.sort_by_key(|found| (found.source.clone(), found.effect.is_none(), found.map));
    found.dedup_by(|a, b| a.source == b.source);
    // Bundlers embed a source as their loaders left it. That is one fact of the release.
    let (mut found, plain): (Vec<_>, Vec<_>) = found.into_iter().partition(|found| found.effect.is_some());
    let others = plain.len().saturating_sub(1);
    found.extend(plain.into_iter().next().map(|first| SourceMismatch { others, ..first }));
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
    sites: Option<&SitesByPath<'a>>,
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
            let paths = [path.as_str(), map.path.trim_end_matches(".map")];
            let effect = sites.and_then(|sites| effect_of_difference(sites, paths, &shipped.contents, &claimed));
            found.push(SourceMismatch { source: path, line, map: &map.path, effect, others: 0 });
        }
    }
    found
}

/// `paths` are those of the source and of the build.
fn effect_of_difference<'a>(
    sites: &SitesByPath<'a>,
    paths: [&str; 2],
    shipped: &[u8],
    claimed: &[u8],
) -> Option<&'a NewSite<'a>> {
    if !paths.iter().any(|path| sites.has(path)) {
        return None;
    }
    let [shipped, claimed] = [shipped, claimed].map(|text| words_in(text).collect::<HashSet<_>>());
    let unshared =
        shipped.symmetric_difference(&claimed).copied().filter(|word| word.len() >= MIN_WORD_LETTERS).collect();
    paths.into_iter().find_map(|path| sites.made_of(path, &unshared))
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
