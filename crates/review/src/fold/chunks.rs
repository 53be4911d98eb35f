//! Folds an import that only follows a hashed chunk's new aliases.
//!
//! ```text
//! chunk-{A → B}.js   - export {open as d};                      shown
//!                    + export {open as h};
//! index.js           - import {d as run} from "./chunk-A.js";   folded: `run` is still `open`
//!                    + import {h as run} from "./chunk-B.js";
//! ```
//!
//! It goes by the chunk's texts as they are shown, so whatever happens to `open` itself is in its review.

use std::sync::LazyLock;

use foldhash::HashMap;
use regex::bytes::Regex;
use shipdiff_diff::{Edit, Lines, extension, without_hashes};
use shipdiff_syntax::module::Tokens;

use super::{
    candidate::{Candidate, Part},
    fingerprint::EditFingerprints,
    names::Names,
    reason::FoldReason,
};
use crate::reading::Grammar;

static EXPORT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m-u)^export\s*\{([^{}]*)\}\s*(?:;|\z)").expect("the pattern is valid"));
static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)^import\s*(?:\{([^{}]*)\}\s*from\s*)?["']([\w./~-]+)["'];\s*$"#).expect("the pattern is valid")
});

/// One file of each side, with what it exports under each name.
struct Chunk<'a> {
    old_path: &'a str,
    exports: [HashMap<&'a str, &'a str>; 2],
}

pub(crate) fn follow_chunk_aliases(files: &mut [&mut Candidate], names: &Names) {
    let chunks: HashMap<&str, Chunk> = files.iter().filter_map(|file| Some((&*file.path, Chunk::of(file)?))).collect();
    if chunks.is_empty() {
        return;
    }
    let following = |file: &Candidate| -> Vec<usize> {
        let Some(importer) = Importer::of(file, &chunks, names) else { return Vec::new() };
        let edits = importer.part.section.edits.iter().zip(&importer.part.edits).enumerate();
        let is_open = |found: &EditFingerprints| !found.fingerprints.is_empty() && found.reinterprets.is_none();
        edits.filter(|(_, (edit, found))| is_open(found) && importer.follows(edit)).map(|(index, _)| index).collect()
    };
    let found: Vec<_> = files.iter().map(|file| following(file)).collect();
    drop(chunks);
    for (file, edits) in files.iter_mut().zip(found) {
        edits.into_iter().for_each(|edit| file.parts[0].edits[edit].fold_as(FoldReason::ReferencesOnly));
    }
}

/// The file's own text, and the tokens of its sides, if it is JavaScript.
fn script(file: &Candidate) -> Option<(&Part, [&Tokens; 2])> {
    let part = file.parts.first().filter(|_| matches!(extension(&file.path), "js" | "mjs"))?;
    let reading = part.reading.as_ref().filter(|reading| reading.grammar == Grammar::Script)?;
    Some((part, [&reading.old, &reading.new]))
}

/// The `a` and `b` of each `a as b`, where `a` alone stands for both.
fn specifiers(list: &[u8]) -> Option<Vec<(&str, &str)>> {
    let mut pairs = Vec::new();
    for specifier in str::from_utf8(list).ok()?.split(',') {
        match specifier.split_whitespace().collect::<Vec<_>>()[..] {
            [] => {}
            [name] => pairs.push((name, name)),
            [name, "as", alias] => pairs.push((name, alias)),
            _ => return None,
        }
    }
    Some(pairs)
}

impl<'a> Chunk<'a> {
    fn of(file: &'a Candidate) -> Option<Self> {
        let old_path = file.old_path.as_deref().filter(|_| file.set_aside.is_none())?;
        without_hashes(old_path).filter(|mask| Some(mask) == without_hashes(&file.path).as_ref())?;
        let (part, [old, new]) = script(file)?;
        let exports = [(&part.section.old, old), (&part.section.new, new)].map(|(text, tokens)| {
            let lists =
                EXPORT.captures_iter(text).filter(|found| tokens.within(found.get_match().range()).next().is_none());
            let pairs = lists.filter_map(|found| specifiers(found.get(1)?.as_bytes())).flatten();
            pairs.map(|(local, alias)| (alias, local)).collect()
        });
        Some(Self { old_path, exports })
    }
}

struct Importer<'a> {
    part: &'a Part,
    paths: [&'a str; 2],
    lines: [Lines<'a>; 2],
    tokens: [&'a Tokens; 2],
    chunks: &'a HashMap<&'a str, Chunk<'a>>,
    names: &'a Names<'a>,
}

/// A whole statement on one line.
struct Import<'a> {
    target: &'a str,
    /// Each imported name and the local one, in the order of the local ones.
    names: Vec<(&'a str, &'a str)>,
}

impl<'a> Importer<'a> {
    fn of(file: &'a Candidate, chunks: &'a HashMap<&'a str, Chunk<'a>>, names: &'a Names<'a>) -> Option<Self> {
        let (part, tokens) = script(file)?;
        let paths = [file.old_path.as_deref().unwrap_or(&file.path), &file.path];
        let lines = [Lines::new(&part.section.old), Lines::new(&part.section.new)];
        Some(Self { part, paths, lines, tokens, chunks, names })
    }

    fn follows(&self, edit: &Edit) -> bool {
        let follows = |(old, new)| {
            self.import(0, old).zip(self.import(1, new)).is_some_and(|(old, new)| self.is_same(&old, &new))
        };
        edit.old.len() == edit.new.len() && edit.old.clone().zip(edit.new.clone()).all(follows)
    }

    fn import(&self, side: usize, line: usize) -> Option<Import<'a>> {
        let found = IMPORT.captures(self.lines[side].get(line))?;
        let specifier = found.get(2)?;
        // The line could also lie within a template or a comment.
        let literals = self.tokens[side].within(self.lines[side].bytes(line..line + 1));
        literals.map(|(range, _)| range).eq([specifier.range()]).then_some(())?;
        let package = [self.names.old, self.names.new][side];
        let target = package.modules.resolve_relative(self.paths[side], str::from_utf8(specifier.as_bytes()).ok()?)?;
        let mut names = specifiers(found.get(1).map_or(&[], |list| list.as_bytes()))?;
        names.sort_unstable_by_key(|(_, local)| *local);
        Some(Import { target: &target.path, names })
    }

    fn is_same(&self, old: &Import, new: &Import) -> bool {
        let Some(chunk) = self.chunks.get(new.target).filter(|chunk| chunk.old_path == old.target) else {
            return false;
        };
        let is_same = |((before, old_local), (after, new_local)): (&(&str, &str), &(&str, &str))| {
            let exported = chunk.exports[0].get(before);
            old_local == new_local && exported.is_some() && exported == chunk.exports[1].get(after)
        };
        old.names.len() == new.names.len() && old.names.iter().zip(&new.names).all(is_same)
    }
}
