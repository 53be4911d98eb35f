//! The `sources` and `mappings` views of a changed map.

use std::{collections::BTreeMap, fmt::Write as _, sync::OnceLock};

use foldhash::HashMap;
use rayon::prelude::*;
use shipdiff_archive::{File, Mode, Snapshot};
use shipdiff_diff::{Change, display_path};
use shipdiff_syntax::{
    language::Language,
    paths::resolve,
    source_map::{Source, SourceMap},
};

use crate::{
    fold::reason::{Fold, FoldReason},
    view::{Section, ViewKind},
};

const MAX_LINKS: usize = 20;
const MAX_NAME_BYTES: usize = 100;
/// How many times its size a map's mappings may take as text.
const MAX_GROWTH: usize = 12;

/// How many shipped files of one size are compared with a source.
const MAX_TWIN_CANDIDATES: usize = 64;

/// The changes of the package itself, which a map's sources may repeat.
pub(crate) struct ShippedChanges<'a> {
    package: &'a Snapshot,
    changes: &'a [Change<'a>],
    /// The changes that leave text, by its length.
    by_size: OnceLock<HashMap<usize, Vec<Change<'a>>>>,
}

impl<'a> ShippedChanges<'a> {
    pub fn new(package: &'a Snapshot, changes: &'a [Change<'a>]) -> Self {
        Self { package, changes, by_size: OnceLock::new() }
    }

    /// A file of the package that has exactly this change.
    fn twin_of(&self, source: Change) -> Option<&'a str> {
        let by_size = self.by_size.get_or_init(|| {
            let mut by_size: HashMap<usize, Vec<_>> = HashMap::default();
            for change in self.changes.iter().filter(|change| !change.is_binary()) {
                by_size.entry(change.contents().1.len()).or_default().push(*change);
            }
            by_size
        });
        let mut candidates = by_size.get(&source.contents().1.len())?.iter().take(MAX_TWIN_CANDIDATES);
        candidates.find(|change| change.contents() == source.contents()).map(|change| change.path())
    }
}

pub(crate) struct MapView {
    pub kind: ViewKind,
    pub sections: Vec<MapSection>,
}

pub(crate) struct MapSection {
    pub section: Section,
    pub language: Language,
}

impl MapView {
    /// Compares two valid maps, the new one at `path`. `old` is missing for a map that was added.
    pub fn new(path: &str, old: Option<&SourceMap>, new: &SourceMap, shipped: &ShippedChanges) -> Self {
        let nothing = SourceMap::default();
        let is_added = old.is_none();
        let old = old.unwrap_or(&nothing);
        let mut sections = Vec::new();
        let fields = Section::new("other fields", fields(old, new, is_added), fields(new, old, is_added));
        if !fields.edits.is_empty() {
            sections.push(MapSection { section: fields, language: Language::Json });
        }
        if new.sources.iter().chain(&old.sources).all(|source| source.content.is_none()) {
            let section = positions(path, old, new, shipped.package);
            sections.push(MapSection { section, language: Language::Unknown });
            return Self { kind: ViewKind::Mappings, sections };
        }
        sections.extend(sources(path, old, new, shipped));
        if sections.is_empty() {
            let note = Some("Its sources are the same. Only positions and names changed.".to_owned());
            sections.push(MapSection { section: Section { note, ..positions_only() }, language: Language::Unknown });
        }
        Self { kind: ViewKind::Sources, sections }
    }
}

fn positions_only() -> Section {
    Section { fold: Some(Fold::new(FoldReason::MapOnly)), ..Section::default() }
}

/// Everything in a map but its positions and the texts of its sources, a line each.
fn fields(map: &SourceMap, other: &SourceMap, is_added: bool) -> String {
    let fields = map.fields.iter().filter(|(key, value)| !(is_added && key == "sourceRoot" && *value == "\"\""));
    let mut text: String = fields.map(|(key, value)| format!("{key}: {value}\n")).collect();
    // A source that joins or leaves with its text has a section of its own.
    let shared: foldhash::HashSet<_> = other.sources.iter().map(|it| &it.name).collect();
    let describe = |source: &Source| match (source.content, source.is_ignored) {
        (None, is_ignored) => {
            Some(format!("{}source: {:?}\n", if is_ignored { "ignored " } else { "" }, source.title()))
        }
        (Some(_), true) if shared.contains(&source.name) => Some(format!("ignored: {:?}\n", source.title())),
        (Some(_), _) => None,
    };
    let mut sources: Vec<_> = map.sources.iter().filter_map(describe).collect();
    sources.sort_unstable();
    text.extend(sources);
    let mut odd_names: Vec<_> = map.names.iter().map(|name| name.get()).filter(|name| !is_plain_name(name)).collect();
    odd_names.sort_unstable();
    text.extend(odd_names.into_iter().map(|name| format!("name: {name}\n")));
    text
}

/// A name is an identifier or a key. Anything else could be a payload for code that reads the map after all.
fn is_plain_name(json: &str) -> bool {
    let is_plain = |name: &str| !name.contains(['(', '`', '=', ';', '|', '>', '&']);
    let is_plain_unescaped = || serde_json::from_str::<String>(json).is_ok_and(|name| is_plain(&name));
    json.len() <= MAX_NAME_BYTES && if json.contains('\\') { is_plain_unescaped() } else { is_plain(json) }
}

fn sources(path: &str, old: &SourceMap, new: &SourceMap, shipped: &ShippedChanges) -> Vec<MapSection> {
    let (old, new) = (by_title(old), by_title(new));
    // Sources that are the same are never unescaped.
    let differing = |these: &BTreeMap<String, &Source>, those: &BTreeMap<String, &Source>| {
        let differs = |(title, it): &(&String, &&Source)| {
            those.get(*title).map(|it| it.content.map(|it| it.get())) != Some(it.content.map(|it| it.get()))
        };
        let files = these
            .iter()
            .filter(differs)
            .filter_map(|(title, it)| Some(File::new(title.clone(), Mode::Regular, it.content()?)));
        Snapshot::new(files.collect(), Vec::new())
    };
    let (before, after) = (differing(&old, &new), differing(&new, &old));
    let mut changes = shipdiff_diff::changes(&before, &after);
    changes.sort_by_key(|it| it.path().contains("node_modules/") || new.get(it.path()).is_some_and(|it| it.is_ignored));
    let section = |change: &Change| {
        let language = Language::of(change.path().split(['?', ' ']).next().unwrap_or_default());
        let links = resolve(path, change.path()).filter(|it| shipped.package.file(it).is_some()).into_iter().collect();
        MapSection { section: Section { links, ..source(*change, shipped) }, language }
    };
    changes.par_iter().map(section).collect()
}

/// Sources by name, with a number after a name that is taken.
fn by_title<'m, 'a>(map: &'m SourceMap<'a>) -> BTreeMap<String, &'m Source<'a>> {
    let mut counts: HashMap<&str, usize> = HashMap::default();
    let mut titled = BTreeMap::new();
    for source in map.sources.iter().filter(|it| it.content.is_some()) {
        let mut title = source.title().to_owned();
        while titled.contains_key(&title) {
            title =
                format!("{} ({})", source.title(), counts.entry(source.title()).and_modify(|it| *it += 1).or_insert(2));
        }
        titled.insert(title, source);
    }
    titled
}

fn source(change: Change, shipped: &ShippedChanges) -> Section {
    let title = display_path(change.old_path(), change.path());
    let contents = |file: Option<&File>| file.map(|it| it.contents.clone()).unwrap_or_default();
    let mut section = Section::new(title, contents(change.old()), contents(change.new()));
    section.is_removed = change.new().is_none();
    if let Some(twin) = shipped.twin_of(change) {
        section.fold = Some(Fold { reason: FoldReason::SameChange, of: Some(twin.to_owned()) });
    } else if section.edits.is_empty() {
        section.note = Some(format!("{}, with no change to any text", change.status().as_str()));
    }
    section
}

fn positions(path: &str, old: &SourceMap, new: &SourceMap, package: &Snapshot) -> Section {
    let (Some(before), Some(after)) = (targets(old), targets(new)) else {
        let note = Some("Its positions are too far apart, or its sources' names too long, to be listed.".to_owned());
        return Section { title: "positions".into(), note, ..positions_only() };
    };
    let section = Section::new("positions", before, after);
    let (first, last) = (section.edits.first(), section.edits.last());
    let lines = shipdiff_diff::Lines::new(&section.new);
    let number = |line: usize| line + 1;
    let note = match first.zip(last) {
        _ if old.parts.is_empty() => format!("It maps {} generated lines.", lines.len()),
        Some((first, last)) => format!(
            "Of {} generated lines, those from {} to {} point to other lines.",
            lines.len(),
            number(first.new.start),
            last.new.end.max(number(first.new.start))
        ),
        None => "Every generated line points to the same lines. Only columns and names changed.".to_owned(),
    };
    let shipped =
        new.sources.iter().filter_map(|it| resolve(path, it.name.as_deref()?)).filter(|it| package.file(it).is_some());
    Section { note: Some(note), links: shipped.take(MAX_LINKS).collect(), fold: positions_only().fold, ..section }
}

/// For each generated line, the source that it starts in and the lines of that source it covers.
///
/// A section's offset can name any line, and a source's name can be of any length. So this gives `None` for a text out
/// of proportion to the mappings, which keeps all the maps of a comparison within a multiple of their size.
fn targets(map: &SourceMap) -> Option<String> {
    let mappings: usize = map.parts.iter().map(|part| part.mappings.len()).sum();
    let names: usize = map.sources.iter().map(|source| source.title().len()).sum();
    let max_bytes = MAX_GROWTH * mappings + names + 256;
    let mut lines: BTreeMap<u32, (usize, u32, u32)> = BTreeMap::new();
    // The mappings have been checked already.
    let _ = map.segments(|generated, original| {
        let Some(original) = original else { return };
        let line = original.position.line + 1;
        let (source, first, last) = lines.entry(generated.line).or_insert((original.source, line, line));
        if *source == original.source {
            (*first, *last) = (line.min(*first), line.max(*last));
        }
    });
    let (mut text, mut titles) = (String::new(), HashMap::default());
    for line in 0..lines.last_key_value().map_or(0, |(line, _)| line.saturating_add(1)) {
        if text.len() > max_bytes {
            return None;
        }
        if let Some(&(source, first, last)) = lines.get(&line) {
            let title: &String =
                titles.entry(source).or_insert_with(|| map.sources[source].title().escape_debug().collect());
            let _ =
                if first == last { write!(text, "{title}:{first}") } else { write!(text, "{title}:{first}-{last}") };
        }
        text.push('\n');
    }
    Some(text)
}
