//! `unmapped-code`: people read a build's sources, so code that is added after the build is read by nobody.
//!
//! For example, `dist/a.js` gaining `fetch` while no source in `dist/a.js.map` has that word.

use std::{hash::Hash, sync::LazyLock};

use bytes::Bytes;
use foldhash::HashSet;
use rayon::prelude::*;
use shipdiff_analysis::maps::MapFile;
use shipdiff_diff::words::is_word_byte;
use shipdiff_syntax::{
    module::Sighting,
    paths::resolve,
    script::MIN_WORD_LETTERS,
    source_map::{Anchor, Source},
};

use crate::effects::listing::NewSite;
use crate::findings::{
    context::{ChangedCode, Context},
    differences::{SitesByPath, words_in},
    evidence::Evidence,
    finding::{Rule, Severity},
    place::Place,
};

const MAX_NAMED: usize = 8;
const MAX_NAME_BYTES: usize = 100;

/// What compilers and bundlers write into any module.
const BOILERPLATE: &str = "strict Object defineProperty exports module require value default enumerable configurable \
    writable prototype hasOwnProperty call apply self push Symbol toStringTag Module arguments undefined";

/// What the helpers of TypeScript, Babel, swc and esbuild are made of. None of it reaches outside the program.
static HELPER_WORDS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| include_str!("../helper_words.txt").split_ascii_whitespace().collect());

pub(super) struct UnmappedCode<'a> {
    file: &'a ChangedCode<'a>,
    /// There is at least one.
    words: Vec<Sighting<String>>,
    /// Whether the map traces them all to sources whose text it leaves out, as it may for a bundled dependency.
    is_traced: bool,
    /// A new effect or address that has one of the words in it.
    effect: Option<&'a NewSite<'a>>,
    /// How many more files without such an effect it stands for.
    others: usize,
}

impl Evidence for UnmappedCode<'_> {
    const RULE: Rule = Rule::UnmappedCode;

    fn identity(&self) -> impl Eq + Hash {
        self.file.change.path()
    }

    fn severity(&self) -> Severity {
        if self.effect.is_some() { Severity::Medium } else { Severity::Info }
    }

    fn place(&self, _: &Context) -> Place {
        match self.effect {
            Some(new) if new.path == self.file.change.path() => Place::of_site(new),
            _ => self.file.place(self.words[0].offset),
        }
    }

    fn message(&self) -> String {
        let named: Vec<_> = self.words.iter().take(MAX_NAMED).map(|word| format!("`{}`", word.what)).collect();
        let origin = if self.is_traced {
            "from sources that its map names without their text"
        } else {
            "found in neither its map's sources nor the old build"
        };
        let ending = match (self.effect, self.others) {
            (Some(NewSite { site, .. }), _) => format!("; with them it {} (`{}`)", site.kind.verb(), site.api),
            (None, 0) => String::new(),
            (None, others) => format!("; {others} more built files gain such words"),
        };
        format!("the built file gains {}, {origin}{ending}", named.join(", "))
    }
}

pub(super) fn check<'a>(context: &'a Context) -> Vec<UnmappedCode<'a>> {
    // Against the empty package, every helper that a bundler adds would count.
    if context.is_first_release() {
        return Vec::new();
    }
    let suspects = context.code.par_iter().filter_map(|file| gained_words(file, context));
    let by_map = context.new.group_by_map(suspects.map(|suspect| (suspect.file.change.file(), suspect)).collect());
    let mut found: Vec<_> =
        by_map.into_par_iter().flat_map_iter(|(map, suspects)| not_in_sources(suspects, &map, context)).collect();

    // A bundler writes in the version and the names of chunks.
    let new_paths = context.changes.iter().filter(|change| change.old().is_none() || change.old_path().is_some());
    let names = new_paths.map(|change| change.path()).chain([context.new.version]);
    forget(found.iter_mut().collect(), names.map(str::as_bytes));
    // A new file has no old build, so the old package's other scripts stand in for one.
    let added = found.iter_mut().filter(|suspect| suspect.file.change.old().is_none());
    forget_where(added.collect(), |unknown| context.old.remove_words_of_scripts(unknown));

    found.retain(|suspect| !suspect.words.is_empty());
    let by_map =
        context.new.group_by_map(found.iter_mut().map(|suspect| (suspect.file.change.file(), suspect)).collect());
    by_map.into_par_iter().for_each(|(map, mut suspects)| {
        // A map fits one build, and one that stays as it was cannot account for anything new.
        if let [suspect] = &mut suspects[..]
            && context.is_changed(&map.path)
        {
            excuse_by_position(suspect, &map, context);
        }
    });
    found.retain(|suspect| !suspect.words.is_empty());
    found.sort_by_key(|suspect| (suspect.is_traced, suspect.file.change.path()));
    with_effects(found, context)
}

/// Builds rename, shorten and add much. That is one fact of the release, unless an effect is made of it.
fn with_effects<'a>(mut found: Vec<UnmappedCode<'a>>, context: &'a Context) -> Vec<UnmappedCode<'a>> {
    let sites = SitesByPath::of(context);
    for suspect in found.iter_mut().filter(|suspect| !suspect.is_traced) {
        let words = suspect.words.iter().map(|word| word.what.as_bytes()).collect();
        suspect.effect = sites.made_of(suspect.file.change.path(), &words);
    }
    let (mut found, plain): (Vec<_>, Vec<_>) = found.into_iter().partition(|suspect| suspect.effect.is_some());
    let others = plain.len().saturating_sub(1);
    found.extend(plain.into_iter().next().map(|first| UnmappedCode { others, ..first }));
    found
}

/// The words of a built file that its old side does not hold.
fn gained_words<'a>(file: &'a ChangedCode<'a>, context: &Context) -> Option<UnmappedCode<'a>> {
    if !context.new.has_map(file.change.file()) {
        return None;
    }
    let used = context.facts.words(&file.new).ok()?;
    let (old, new) = file.change.contents();
    let mut gained: HashSet<&[u8]> = words(changed_part(old, new)).collect();
    let is_boilerplate = |word: &str| word.starts_with("__") || BOILERPLATE.split(' ').any(|known| known == word);
    let words = used.iter().filter(|word| gained.remove(word.what.as_bytes()) && !is_boilerplate(&word.what));
    let mut suspect = UnmappedCode { file, words: words.cloned().collect(), is_traced: false, effect: None, others: 0 };
    forget(vec![&mut suspect], [old].into_iter());
    (!suspect.words.is_empty()).then_some(suspect)
}

fn not_in_sources<'a>(mut suspects: Vec<UnmappedCode<'a>>, map: &MapFile, context: &Context) -> Vec<UnmappedCode<'a>> {
    let built: HashSet<&str> = suspects.iter().map(|suspect| suspect.file.change.path()).collect();
    let shipped = |name: &str| {
        let path = resolve(&map.path, name).filter(|path| !built.contains(path.as_str()))?;
        Some(context.new.files.file(&path)?.contents.clone())
    };
    let sources = &map.map.fields().sources;
    let mut texts =
        sources.iter().filter_map(|source| source.content().or_else(|| shipped(source.name.as_ref()?))).peekable();
    if texts.peek().is_none() {
        return Vec::new();
    }
    let names = sources.iter().filter_map(|source| source.name.clone().map(Bytes::from));
    forget(suspects.iter_mut().collect(), texts.chain(names));
    suspects
}

/// Takes away the words of a compiler's helpers, and those that come from a source without text.
fn excuse_by_position(suspect: &mut UnmappedCode, map: &MapFile, context: &Context) {
    let (text, fields) = (&suspect.file.new.text, map.map.fields());
    let Some(anchors) = fields.anchors_in(text) else { return };
    // Text that is appended shifts nothing, so the map's fit says nothing about it.
    let end = anchors.last().map_or(0, |anchor| anchor.offset);
    suspect.words.retain(|word| word.offset > end || !HELPER_WORDS.contains(word.what.as_str()));

    let is_shipped =
        |name: &String| resolve(&map.path, name).is_some_and(|path| context.new.files.file(&path).is_some());
    let lacks_text = |source: &Source| !source.has_content() && !source.name.as_ref().is_some_and(is_shipped);
    let lacks_text: Vec<_> = fields.sources.iter().map(lacks_text).collect();
    // A word that the dependency uses anywhere is known, as it would be if the map held the dependency's text.
    let in_dependency = anchors.iter().filter(|anchor| lacks_text[anchor.source]);
    let names: HashSet<_> = in_dependency.flat_map(|anchor| names_at(&text[anchor.offset..])).collect();
    let is_traced = |word: &Sighting<String>| {
        let anchor = anchors[..anchors.partition_point(|anchor| anchor.offset <= word.offset)].last();
        let starts_literal = |anchor: &Anchor| matches!(text[anchor.offset..word.offset], [] | [b'`' | b'}']);
        names.contains(word.what.as_bytes())
            || anchor.is_some_and(|anchor| lacks_text[anchor.source] && starts_literal(anchor))
    };
    suspect.is_traced = suspect.words.iter().all(is_traced);
    if !suspect.is_traced {
        suspect.words.retain(|word| !is_traced(word));
    }
}

/// The name that a segment starts with, and `b` of `a.b`, which some minifiers give no segment of its own.
fn names_at(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let length = text.iter().take(MAX_NAME_BYTES).take_while(|byte| is_word_byte(**byte) || **byte == b'.').count();
    text[..length].split(|byte| *byte == b'.').take(2)
}

/// Takes the words that `texts` hold away from the suspects. It reads only for as long as any are left.
fn forget(suspects: Vec<&mut UnmappedCode>, mut texts: impl Iterator<Item = impl AsRef<[u8]>>) {
    forget_where(suspects, |unknown| {
        while !unknown.is_empty()
            && let Some(text) = texts.next()
        {
            for word in words(text.as_ref()) {
                if let Some(&known) = unknown.get(word) {
                    unknown.remove(known);
                }
            }
        }
    });
}

/// Takes away the words that `remove_known` takes out of the set of all the suspects' words.
fn forget_where(suspects: Vec<&mut UnmappedCode>, remove_known: impl FnOnce(&mut HashSet<&[u8]>)) {
    let all: Vec<_> = suspects.iter().flat_map(|suspect| &suspect.words).map(|word| word.what.clone()).collect();
    let mut unknown: HashSet<_> = all.iter().map(String::as_bytes).collect();
    remove_known(&mut unknown);
    for suspect in suspects {
        suspect.words.retain(|word| unknown.contains(word.what.as_bytes()));
    }
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    words_in(text).filter(|word| word.len() >= MIN_WORD_LETTERS)
}

/// `new` without the whole words that it starts and ends with as `old` does.
fn changed_part<'a>(old: &[u8], new: &'a [u8]) -> &'a [u8] {
    let head = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let start = new[..head].iter().rposition(|byte| !is_word_byte(*byte)).unwrap_or(0);
    let end = new.len() - tail;
    &new[start..end + new[end..].iter().take_while(|byte| is_word_byte(**byte)).count()]
}
