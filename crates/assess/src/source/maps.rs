//! Checks the sources that maps hold against the repository's files.

use std::ops::Range;

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use rayon::prelude::*;
use shipdiff_analysis::graph::is_among_tests;
use shipdiff_archive::File;
use shipdiff_syntax::{
    language::Language,
    paths::resolve,
    source_map::{Link, Source, SourceMap},
};

use super::{
    manifests::is_manifest,
    packing,
    search::Search,
    tree,
    verdict::{SourceStatus, Verdict},
};

/// How many times its own size a map may grow by the repository's texts, with [`MIN_ROOM`] on top.
const MAX_GROWTH: usize = 4;
const MIN_ROOM: usize = 8 << 10;
const MAX_TRAILING_BYTES: usize = 256;

/// What the repository has of one map's sources.
#[derive(Default)]
struct Sources<'a> {
    first: Option<&'a File>,
    /// Those of the package's own that the repository lacks.
    missing: Vec<String>,
    /// Where a source's JSON lies in the map, and the file that has another text for it.
    differing: Vec<(Range<usize>, &'a File)>,
}

/// Gives a status to each map that the repository lacks, and to the file that it describes.
pub(super) fn explain(search: &Search, verdicts: &mut [Verdict]) {
    let files = search.release.files.files();
    files.par_iter().zip(verdicts.par_iter_mut()).for_each(|(file, verdict)| {
        if verdict.status == SourceStatus::Absent
            && let Some(found) = of_own_map(search, file)
        {
            *verdict = found;
        }
    });
    for (index, file) in files.iter().enumerate() {
        if verdicts[index].status != SourceStatus::Absent || !may_have_a_map(&file.path) {
            continue;
        }
        let map = match Link::find(&file.path, &file.contents) {
            Some(Link::File(path)) => path,
            _ => format!("{}.map", file.path),
        };
        if let Ok(map_index) = files.binary_search_by(|file| file.path.cmp(&map))
            && map.ends_with(".map")
            && let Some(source_path) = verdicts[map_index].source_path.clone()
        {
            verdicts[index] = Verdict { source_path: Some(source_path), ..Verdict::built(None, "by its map") };
        }
    }
}

/// A map describes a script or a style sheet, and one of the package's own.
fn may_have_a_map(path: &str) -> bool {
    matches!(Language::of(path), Language::Script | Language::Css) && !path.starts_with("node_modules/")
}

/// For a map, or a file that holds its map in a comment.
fn of_own_map(search: &Search, file: &File) -> Option<Verdict> {
    let inline = match Link::find(&file.path, &file.contents) {
        Some(Link::Inline(inline)) if may_have_a_map(&file.path) => Some(inline),
        _ if file.path.ends_with(".map") => None,
        _ => return None,
    };
    let json = inline.as_ref().map_or(Ok(file.contents.clone()), |inline| inline.decode(&file.contents)).ok()?;
    let sources = check(search, &file.path, &json, &SourceMap::parse_fields(&json).ok()?);
    let Some((_, first)) = sources.differing.first() else {
        let note = match &sources.missing[..] {
            [] => "its sources are in the repository".to_owned(),
            [name, rest @ ..] => format!("the repository lacks {} of its sources, such as {name}", rest.len() + 1),
        };
        return Some(Verdict::built(Some(sources.first?), note));
    };
    let mut original = with_sources(&json, &sources.differing);
    if let Some(inline) = inline {
        let start = memchr::memmem::rfind(&file.contents[..inline.payload.start], b"data:")?;
        let link = format!("data:application/json;base64,{}", BASE64_STANDARD.encode(original));
        original = [&file.contents[..start], link.as_bytes(), &file.contents[inline.payload.end..]].concat();
    }
    let more = sources.differing.len() - 1;
    let others = if more > 0 { format!(" and {more} more") } else { String::new() };
    Some(
        Verdict::differs(first, original.into())
            .noting(format!("its map holds another text of {}{others}", first.path)),
    )
}

fn check<'a>(search: &Search<'a>, map_path: &str, json: &[u8], map: &SourceMap) -> Sources<'a> {
    let mut sources = Sources::default();
    for source in &map.sources {
        let Some(name) = source.name.as_deref().filter(|name| !name.contains("node_modules/")) else { continue };
        let Some(file) = find(search, map_path, name, source) else {
            // Bundlers name their own helpers with a query, a NUL or a bare word.
            let is_file = name.contains('.') && !name.contains(['?', '\0', '<', ' ']);
            sources.missing.extend(is_file.then(|| name.to_owned()));
            continue;
        };
        if !matches!(Language::of(&file.path), Language::Prose | Language::Json | Language::Python)
            && !is_manifest(&file.path)
        {
            sources.first.get_or_insert(file);
        }
        if let Some(range) = source.content_range(json)
            && source.content().is_some_and(|claimed| !is_same(&claimed, file, search))
        {
            sources.differing.push((range, file));
        }
    }
    sources.differing.sort_by_key(|(range, _)| range.start);
    sources
}

/// A name is relative to where the map was built, which need not be where it is shipped. So if it leads nowhere from
/// there, it is taken for the end of a path.
fn find<'a>(search: &Search<'a>, map_path: &str, name: &str, source: &Source) -> Option<&'a File> {
    if name.contains('?') {
        return None;
    }
    let beside = resolve(&search.layout.source_path(map_path), name).and_then(|path| search.tree.file(&path));
    if beside.is_some() {
        return beside;
    }
    let path = name.split_once("://").map_or(name, |(_, rest)| rest);
    let path = path.rsplit_once("./").map_or(path, |(_, rest)| rest).trim_start_matches('/');
    let in_package = search.tree.file(&format!("{}{path}", search.layout.folder));
    let claimed = source.content();
    let is_copy = |file: &&File| claimed.as_ref().is_some_and(|claimed| is_same(claimed, file, search));
    let ends_alike = |file: &&File| {
        let has_ending =
            |whole: &str, end: &str| whole.strip_suffix(end).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'));
        has_ending(&file.path, path) || has_ending(path, &file.path)
    };
    let alike = || search.tree.namesakes(path).filter(ends_alike);
    let own = || alike().find(|file| file.path.starts_with(search.layout.folder) && !is_among_tests(&file.path));
    in_package.filter(is_copy).or_else(|| alike().find(is_copy)).or(in_package).or_else(own)
}

fn is_same(claimed: &Bytes, file: &File, search: &Search) -> bool {
    // A map can name a large file any number of times, so the work must not grow with that file.
    if file.contents.len() > MAX_GROWTH * claimed.len() + MAX_TRAILING_BYTES {
        return false;
    }
    let (claimed, text) = (tree::with_plain_endings(claimed), tree::with_plain_endings(&file.contents));
    packing::is_stamped(claimed.trim_ascii_end(), text.trim_ascii_end(), search.release.version)
}

/// The map as it would be with the repository's texts.
fn with_sources(json: &[u8], differing: &[(Range<usize>, &File)]) -> Vec<u8> {
    let (mut map, mut start) = (Vec::new(), 0);
    let mut room = MAX_GROWTH * json.len() + MIN_ROOM;
    for (range, file) in differing {
        map.extend_from_slice(&json[start..range.start]);
        start = range.end;
        // One large file could be named any number of times. Past the limit, the whole source shows as added.
        let text = if file.contents.len() <= room { &file.contents[..] } else { &[] };
        room -= text.len();
        map.extend(serde_json::Value::from(String::from_utf8_lossy(text)).to_string().bytes());
    }
    map.extend_from_slice(&json[start..]);
    map
}
