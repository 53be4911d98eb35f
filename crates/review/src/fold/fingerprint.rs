//! Reduces each edit to fingerprints: its changed words with two more on each side, in a form that can be looked up.
//!
//! ```text
//! - if (user) v = "1.0";        `if (`  []  →  [`!`]  `user )`
//! + if (!user) v = "1.1";       and the version, which needs no fingerprint where it is the package's own
//! ```

use std::{ops::Range, sync::OnceLock};

use rayon::prelude::*;
use sha2::{Digest, Sha256};
use shipdiff_diff::{Edit, Lines, align, extension};
use shipdiff_syntax::module::Class;

use super::{
    names::{Names, Renaming},
    reason::FoldReason,
    references,
    reinterpretation::reinterpreted_lines,
    versions::{self, JsonStamps},
    words::{Blanks, Side, Word},
};
use crate::{
    pretty::reprint::Locals,
    reading::{Grammar, Reading},
    view::Section,
};

/// With less, an inserted `not` would match one inserted anywhere else.
const CONTEXT_WORDS: usize = 2;
/// How far beyond an edit's lines its context is looked for, at first and at the most.
const CONTEXT_BYTES: [usize; 2] = [100, 2500];
/// A section with a larger edit is only ever the same as one that is equal byte for byte.
const MAX_EDIT_BYTES: usize = 4 << 20;

/// What the folds know of one edit.
#[derive(Default)]
pub(crate) struct EditFingerprints {
    pub(super) fingerprints: Vec<Fingerprint>,
    /// Set if some of it is the version, a reference or moved code, which count as shown.
    pub(super) renaming: Option<FoldReason>,
    /// Set if no other edit can stand for it, as for one that moves a shebang.
    pub(super) is_unique: bool,
    /// Lines of the new side whose unchanged text it moves into or out of a literal or a comment.
    pub(super) reinterprets: Option<Range<usize>>,
}

impl EditFingerprints {
    /// For an edit that has been proved in another way to add nothing.
    pub fn fold_as(&mut self, reason: FoldReason) {
        *self = Self { renaming: Some(reason), reinterprets: self.reinterprets.take(), ..Self::default() };
    }
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Fingerprint {
    /// The words themselves, so that no two can be made to collide.
    pub key: Vec<u8>,
    /// `None` in prose, which any edit with the same words explains, and which explains only prose.
    pub meaning: Option<Meaning>,
    /// The local names that `key` leaves out.
    pub locals: Vec<Local>,
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Meaning {
    /// `None` for a whole file, whose key has its extension.
    grammar: Option<Grammar>,
    /// One for each word of the key.
    classes: Vec<Class>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Local {
    pub is_new: bool,
    pub symbol: u32,
}

impl Fingerprint {
    /// Whether showing this one shows `other`, which has the same key.
    pub fn explains(&self, other: &Self) -> bool {
        other.meaning.is_none() || self.meaning == other.meaning
    }
}

/// A section to take the fingerprints of.
pub(crate) struct Input<'a> {
    pub section: &'a Section,
    pub old_path: &'a str,
    pub new_path: &'a str,
    pub reading: Option<&'a Reading>,
    pub locals: Option<&'a [Locals; 2]>,
}

/// One for each edit of the section.
pub(crate) fn fingerprints(input: &Input, names: &Names) -> Vec<EditFingerprints> {
    let section = input.section;
    if section.edits.is_empty() {
        return Vec::new();
    }
    let edits = section.edits_in_bytes();
    let Some(reading) = input.reading else { return of_whole_change(input) };
    let side = |path, text, tokens, index: usize| Side {
        path,
        text,
        tokens,
        grammar: reading.grammar,
        locals: input.locals.map(|locals| &locals[index]),
    };
    let old = side(input.old_path, &section.old, &reading.old, 0);
    let new = side(input.new_path, &section.new, &reading.new, 1);
    let sides = Sides { old, new, names, held_new_version: Default::default(), json_stamps: Default::default() };
    let mut found = match edits.iter().any(|edit| edit.old.len().max(edit.new.len()) > MAX_EDIT_BYTES) {
        true => of_whole_change(input),
        false => edits.par_iter().with_min_len(32).map(|edit| sides.of_edit(edit)).collect(),
    };
    if reading.is_parsed() {
        let new_lines = Lines::new(&section.new);
        for (edit, bytes) in reinterpreted_lines(&sides.old, &sides.new, &edits) {
            found[edit].reinterprets = Some(new_lines.index_at(bytes.start)..new_lines.index_at(bytes.end - 1) + 1);
        }
    }
    found
}

/// Fingerprints that only a file with the same extension and the same two texts has too.
fn of_whole_change(input: &Input) -> Vec<EditFingerprints> {
    let Section { old, new, edits, .. } = input.section;
    let mut hasher = Sha256::new();
    for part in [extension(input.new_path).as_bytes(), old, new] {
        hasher.update(part.len().to_le_bytes());
        hasher.update(part);
    }
    let digest = hasher.finalize();
    let is_prose = input.reading.is_some_and(|reading| !reading.is_parsed());
    let of_edit = |index: usize| {
        let key = [&digest[..], &index.to_le_bytes()].concat();
        let meaning = (!is_prose).then(|| Meaning { grammar: None, classes: Vec::new() });
        EditFingerprints { fingerprints: vec![Fingerprint { key, meaning, locals: Vec::new() }], ..Default::default() }
    };
    (0..edits.len()).map(of_edit).collect()
}

struct Sides<'a> {
    old: Side<'a>,
    new: Side<'a>,
    names: &'a Names<'a>,
    /// Whether the old text has the new version in it.
    held_new_version: OnceLock<bool>,
    /// Those of the old side, and those of the new.
    json_stamps: [JsonStamps; 2],
}

impl Sides<'_> {
    fn of_edit(&self, bytes: &Edit) -> EditFingerprints {
        // An edit that shares nothing with another file must have no unexplained blank either.
        let lenient = self.compare(bytes, Blanks::Meaningful);
        if lenient.fingerprints.is_empty() && !lenient.is_unique { self.compare(bytes, Blanks::All) } else { lenient }
    }

    fn compare(&self, bytes: &Edit, blanks: Blanks) -> EditFingerprints {
        let removed = self.old.words(bytes.old.clone(), blanks, self.names);
        let added = self.new.words(bytes.new.clone(), blanks, self.names);
        let (stretches, renaming) = self.changed_stretches(&removed, &added);
        if stretches.is_empty() {
            return EditFingerprints { renaming, ..Default::default() };
        }
        let is_at_shebang =
            bytes.new.start == 0 && [&self.old, &self.new].iter().any(|side| side.text.starts_with(b"#!"));
        let end = self.new.text.len();
        let before = self.context(|reach| bytes.new.start.saturating_sub(reach)..bytes.new.start, blanks);
        let after = self.context(|reach| bytes.new.end..end.min(bytes.new.end + reach), blanks);
        let (Some(before), Some(after), false) = (before, after, is_at_shebang) else {
            return EditFingerprints { is_unique: true, ..Default::default() };
        };
        let new = [&before[..], &added, &after].concat();
        let is_prose = self.is_prose(&removed, &added, &before);
        let visible: Vec<_> = (0..new.len()).filter(|index| !new[*index].is_blank()).collect();
        let fingerprint = |stretch: Edit| {
            let place = stretch.new.start + before.len()..stretch.new.end + before.len();
            self.fingerprint(&removed[stretch.old], &new, &visible, place, is_prose)
        };
        EditFingerprints {
            fingerprints: stretches.into_iter().map(fingerprint).collect(),
            renaming,
            ..Default::default()
        }
    }

    /// The words in a `window` that is wide enough to hold the context, or that reaches the file's edge.
    fn context(&self, window: impl Fn(usize) -> Range<usize>, blanks: Blanks) -> Option<Vec<Word<'_>>> {
        CONTEXT_BYTES.into_iter().find_map(|reach| {
            let words = self.new.words(window(reach), blanks, self.names);
            let is_enough = words.iter().filter(|word| !word.is_blank()).count() >= CONTEXT_WORDS;
            (is_enough || window(reach).len() < reach).then_some(words)
        })
    }

    /// The stretches of words that differ, but for the names that change throughout the release.
    fn changed_stretches(&self, old: &[Word], new: &[Word]) -> (Vec<Edit>, Option<FoldReason>) {
        let (mut stretches, mut renaming) = (Vec::new(), None);
        let (mut from, mut to) = (0, 0);
        let aligned = align(old.iter().map(Word::identity), new.iter().map(Word::identity));
        for stretch in aligned.into_iter().map(Some).chain([None]) {
            while from < stretch.as_ref().map_or(old.len(), |stretch| stretch.old.start) {
                // Words that align but differ are an old and a new name.
                if old[from].text != new[to].text {
                    match self.renaming(&old[from], &new[to]) {
                        None => stretches.push(Edit { old: from..from + 1, new: to..to + 1 }),
                        reason => renaming = renaming.max(reason),
                    }
                }
                (from, to) = (from + 1, to + 1);
            }
            if let Some(stretch) = stretch {
                (from, to) = (stretch.old.end, stretch.new.end);
                stretches.push(stretch);
            }
        }
        (stretches, renaming)
    }

    fn renaming(&self, old: &Word, new: &Word) -> Option<FoldReason> {
        match self.names.renaming(old.text, new.text)? {
            Renaming::Version => {
                let is_stamp =
                    |side, word, index: usize| versions::is_stamp(side, word, self.names, &self.json_stamps[index]);
                // Code that was already waiting for this version does not merely state it.
                let is_awaited = || {
                    versions::is_in_code(&self.new, new)
                        && *self.held_new_version.get_or_init(|| self.names.is_new_version_in(self.old.text))
                };
                (is_stamp(&self.old, old, 0) && is_stamp(&self.new, new, 1) && !is_awaited())
                    .then_some(FoldReason::VersionOnly)
            }
            renaming => references::follows_a_file((&self.old, old), (&self.new, new), renaming, self.names)
                .then_some(FoldReason::ReferencesOnly),
        }
    }

    /// Whether the edit's whole lines hold nothing that can run. A line break was already there, so none is gained.
    fn is_prose(&self, removed: &[Word], added: &[Word], before: &[Word]) -> bool {
        let is_inert = |side: &Side, words: &[Word]| {
            words.iter().all(|word| match side.exact_class(word) {
                Class::Comment => true,
                Class::Type => side.grammar == Grammar::Declarations,
                Class::Code => word.is_blank(),
                _ => false,
            })
        };
        let is_continued = before.iter().rfind(|word| !word.is_blank()).is_some_and(|word| word.text == b"\\");
        // An empty line ends the headers of metadata, and so turns the rest of them into description.
        let is_text = |word: &Word| self.new.grammar != Grammar::Metadata || word.class == Class::Comment;
        matches!(self.new.grammar, Grammar::Prose(_))
            || (is_inert(&self.old, removed)
                && is_inert(&self.new, added)
                && !is_continued
                && removed.iter().chain(added).all(is_text))
    }

    /// `visible` has the index of each word of `new` that is no blank.
    fn fingerprint(
        &self,
        removed: &[Word],
        new: &[Word],
        visible: &[usize],
        added: Range<usize>,
        is_prose: bool,
    ) -> Fingerprint {
        let [start, end] = [added.start, added.end].map(|edge| visible.partition_point(|index| *index < edge));
        let mut before: Vec<_> = visible[..start].iter().rev().take(CONTEXT_WORDS).map(|index| new[*index]).collect();
        let mut after: Vec<_> = visible[end..].iter().take(CONTEXT_WORDS).map(|index| new[*index]).collect();
        // In `"a": 1` and `a = "1"`, the signs around a value do not tell what it is the value of.
        let is_name = |word: &&Word| word.text.iter().any(u8::is_ascii_alphanumeric);
        if !is_prose && !before.iter().any(|word| is_name(&word)) {
            let earlier = visible[..start].iter().rev().skip(CONTEXT_WORDS).take(1).map(|index| &new[*index]);
            before.extend(earlier.filter(is_name));
        }
        // A line break in a comment can end a statement, and the code around the comment decides whether it does.
        let is_break_in_comment = |word: &Word| word.class == Class::Comment && has_line_break(word);
        if !is_prose && removed.iter().chain(&new[added.clone()]).any(is_break_in_comment) {
            before.extend(code_past_comment(new[..added.start].iter().rev()));
            after.extend(code_past_comment(new[added.end..].iter()));
        }
        let (mut key, mut classes, mut locals) = (Vec::with_capacity(96), Vec::new(), Vec::new());
        for (words, is_new) in [(&before[..], true), (removed, false), (&new[added], true), (&after, true)] {
            let side = if is_new { &self.new } else { &self.old };
            key.extend((words.len() as u32).to_le_bytes());
            for word in words {
                let symbol = side.symbol(word);
                let text = if side.is_only_local(word) { &[] } else { word.text };
                key.extend((text.len() as u32).to_le_bytes());
                key.extend(text);
                locals.extend(symbol.map(|symbol| Local { is_new, symbol }));
                classes.extend((!is_prose).then(|| side.exact_class(word)));
            }
        }
        Fingerprint {
            key,
            meaning: (!is_prose).then_some(Meaning { grammar: Some(self.new.grammar), classes }),
            locals,
        }
    }
}

/// The first words of code among `words`, if those start within a comment and reach code on the same line.
fn code_past_comment<'a, 'w>(words: impl Iterator<Item = &'a Word<'w>>) -> Vec<Word<'w>>
where
    'w: 'a,
{
    let mut on_line = words.take_while(|word| !has_line_break(word)).filter(|word| !word.is_blank()).peekable();
    if on_line.peek().is_none_or(|word| word.class != Class::Comment) {
        return Vec::new();
    }
    on_line.filter(|word| word.class != Class::Comment).take(CONTEXT_WORDS).copied().collect()
}

fn has_line_break(word: &Word) -> bool {
    ["\n", "\r", "\u{2028}", "\u{2029}"]
        .iter()
        .any(|ending| memchr::memmem::find(word.text, ending.as_bytes()).is_some())
}
