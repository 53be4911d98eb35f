use foldhash::HashSet;
use shipdiff_diff::{Change, words::is_word_byte};

use super::{Case, Code, Finding, Rule};
use crate::{
    source_map::{Link, SourceMap, map_of, resolve},
    syntax::Language,
};

/// A minifier makes up shorter names.
const LEAST_LETTERS: usize = 4;
const MOST_SUSPECTS: usize = 2000;
const MOST_NAMED: usize = 8;

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !is_word_byte(*byte)).filter(|word| word.len() >= LEAST_LETTERS)
}

/// `new` without the whole words that it starts and ends with as `old` does.
fn changed_part<'a>(old: &[u8], new: &'a [u8]) -> &'a [u8] {
    let head = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let start = new[..head].iter().rposition(|byte| !is_word_byte(*byte)).unwrap_or(0);
    let end = new.len() - tail;
    &new[start..end + new[end..].iter().take_while(|byte| is_word_byte(**byte)).count()]
}

/// Reads `known` only for as long as anything is left.
fn strike<'a>(unknown: &mut HashSet<&[u8]>, mut known: impl Iterator<Item = &'a [u8]>) {
    while !unknown.is_empty()
        && let Some(word) = known.next()
    {
        unknown.remove(word);
    }
}

/// The words of a built file that neither its old side nor its map's sources hold. Parsing then tells which matter.
pub(super) fn suspects(case: &Case, change: Change) -> Vec<String> {
    let (path, (old, new)) = (change.path(), change.contents());
    if Language::of(path) != Language::Script || old == new {
        return Vec::new();
    }
    let link = Link::find(path, new);
    let Some((map_path, map)) = map_of(path, link.as_ref(), case.new.files) else { return Vec::new() };
    let code = if let Some(Link::Inline { payload, .. }) = link { &new[..payload.start] } else { new };
    let is_wordy = |word: &&[u8]| word.iter().filter(|it| it.is_ascii_alphabetic()).count() >= LEAST_LETTERS;
    let mut unknown: HashSet<_> = words(changed_part(old, code)).filter(is_wordy).collect();
    strike(&mut unknown, words(old));
    let Some(map) = (!unknown.is_empty()).then(|| SourceMap::parse_fields(&map).ok()).flatten() else {
        return Vec::new();
    };

    let shipped =
        |name: &String| Some(case.new.files.file(&resolve(&map_path, name).filter(|it| it != path)?)?.contents.clone());
    let sources: Vec<_> =
        map.sources.iter().filter_map(|it| it.content().or_else(|| shipped(it.name.as_ref()?))).collect();
    if sources.is_empty() {
        return Vec::new();
    }
    // A bundler writes in the names of chunks and sources, and the version.
    let names = case
        .changes
        .iter()
        .filter(|it| it.old().is_none() || it.old_path().is_some())
        .map(|it| it.path())
        .take(MOST_SUSPECTS);
    let names = names.chain(map.sources.iter().filter_map(|it| it.name.as_deref())).chain([case.subject.versions.1]);
    strike(&mut unknown, sources.iter().map(|it| &it[..]).chain(names.map(str::as_bytes)).flat_map(words));
    let mut unknown: Vec<_> = unknown.into_iter().map(|it| String::from_utf8_lossy(it).into_owned()).collect();
    unknown.sort_unstable();
    unknown.truncate(MOST_SUSPECTS);
    unknown
}

/// What compilers and bundlers write into any module.
const BOILERPLATE: [&str; 22] = [
    "strict",
    "Object",
    "defineProperty",
    "exports",
    "module",
    "require",
    "value",
    "default",
    "enumerable",
    "configurable",
    "writable",
    "prototype",
    "hasOwnProperty",
    "call",
    "apply",
    "self",
    "push",
    "Symbol",
    "toStringTag",
    "Module",
    "arguments",
    "undefined",
];

pub(super) fn check(case: &Case, code: &[Code]) -> Vec<Finding> {
    let finding = |file: &Code| {
        // A new file has no old build, so the old package's other scripts stand in for one.
        let old_scripts = case
            .old
            .files
            .files()
            .iter()
            .filter(|it| file.change.old().is_none() && Language::of(&it.path) == Language::Script);
        let is_known = |word: &str| {
            BOILERPLATE.contains(&word)
                || word.starts_with("__")
                || old_scripts.clone().any(|it| memchr::memmem::find(&it.contents, word.as_bytes()).is_some())
        };
        let unmapped: Vec<_> =
            file.new.behaviour.words.iter().filter(|it| !is_known(&it.text)).take(MOST_NAMED).collect();
        let named = unmapped.iter().map(|it| format!("`{}`", it.text)).collect::<Vec<_>>().join(", ");
        let message = format!("the built file gains {named}, found in neither its map's sources nor the old build");
        Some(file.finding(Rule::UnmappedCode, message, unmapped.first()?.offset))
    };
    // Against the empty package, every helper that a bundler adds would count.
    code.iter().filter(|_| !case.old.files.files().is_empty()).filter_map(finding).collect()
}
