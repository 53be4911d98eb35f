//! Finds a setting that stands beside a table, however the two are laid out in lines.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use shipdiff_diff::Edit;
use shipdiff_syntax::module::{Class, Tokens};

use super::values::{MIN_VALUES, values};
use crate::{reading::Reading, view::Section};

/// What a text is cut into.
#[derive(Clone, Copy, PartialEq)]
enum Level {
    /// A module's statements.
    Statement = 0,
    /// The members of the outermost lists and objects.
    Member = 1,
}

/// For each edit, which is given in bytes, whether it changes a small statement, or the one value of an outermost key,
/// while few such change.
pub(super) fn changes_a_setting(section: &Section, reading: &Reading, edits: &[Edit]) -> Vec<bool> {
    let members = |level| {
        let is_added = section.old.is_empty();
        [(&section.old, &reading.old), (&section.new, &reading.new)]
            .map(|(text, tokens)| members_of(text, tokens, Cutter::new(level, is_added)))
    };
    let mut found = vec![false; edits.len()];
    mark(&members(Level::Statement), Member::is_small, |member| member.values, edits, &mut found);

    let sides = members(Level::Member);
    let [old_keys, new_keys] = sides.each_ref().map(|side| keys(side, Member::is_small));
    if old_keys.is_empty() || new_keys.is_empty() {
        return found;
    }
    let with_one_value = keys(sides.iter().flatten(), |member| member.values == 1);
    let of_tables = keys(sides.iter().flatten(), |member| !member.is_small());
    let stays = |key: &[u8]| old_keys.contains(key) && new_keys.contains(key);
    let setting = |member: &Member, is_wanted: &dyn Fn(&[u8]) -> bool| {
        member.is_small() && member.key().is_some_and(|key| with_one_value.contains(key) && is_wanted(key))
    };
    // Keys that stay are counted apart from those that come and go, so that neither can drown the other.
    mark(&sides, |member| setting(member, &stays), |_| 1, edits, &mut found);
    // A table that is packed into one string is still that table.
    let comes_or_goes = |key: &[u8]| !stays(key) && !of_tables.contains(key);
    mark(&sides, |member| setting(member, &comes_or_goes), |_| 1, edits, &mut found);
    found
}

fn keys<'m>(members: impl IntoIterator<Item = &'m Member>, is_wanted: fn(&Member) -> bool) -> HashSet<&'m [u8]> {
    members.into_iter().filter(|member| is_wanted(member)).filter_map(Member::key).collect()
}

/// Marks the edits that touch a setting that changes, if those weigh little together.
fn mark(
    [old, new]: &[Vec<Member>; 2],
    is_setting: impl Fn(&Member) -> bool,
    weight: impl Fn(&Member) -> usize,
    edits: &[Edit],
    found: &mut [bool],
) {
    let changed = |own: &[Member], other: &[Member]| -> Option<Vec<Range<usize>>> {
        let kept: HashSet<_> = other.iter().map(Member::identity).collect();
        let changed = || own.iter().filter(|member| is_setting(member) && !kept.contains(&member.identity()));
        (changed().map(&weight).sum::<usize>() < MIN_VALUES)
            .then(|| changed().map(|member| member.bytes.clone()).collect())
    };
    let Some((gone, added)) = changed(old, new).zip(changed(new, old)) else { return };
    let touches = |members: &[Range<usize>], bytes: &Range<usize>| {
        members.iter().any(|member| member.start < bytes.end && bytes.start < member.end)
    };
    for (is_found, edit) in found.iter_mut().zip(edits) {
        *is_found |= touches(&gone, &edit.old) || touches(&added, &edit.new);
    }
}

struct Member {
    bytes: Range<usize>,
    /// Without blanks and comments, and with one kind of quote. A sign or a bracket is part of a value.
    text: Vec<u8>,
    /// Where in `text` its key, or what it assigns to, ends.
    key_end: Option<usize>,
    /// How many earlier members have the same key. Of two, the later one holds.
    repeat: usize,
    values: usize,
}

impl Member {
    fn new(source: &[u8], tokens: &Tokens, bytes: Range<usize>, values: usize) -> Self {
        let (own, mut text, mut key_end, mut done) = (&source[bytes.clone()], Vec::new(), None, 0);
        let mut is_nested = false;
        for (literal, class) in tokens.within(bytes.clone()).chain([(own.len()..own.len(), Class::Comment)]) {
            for byte in own[done..literal.start].iter().filter(|byte| !byte.is_ascii_whitespace()) {
                is_nested |= b"([{".contains(byte);
                if b":=".contains(byte) && !is_nested {
                    key_end.get_or_insert(text.len());
                }
                text.push(if *byte == b'\'' { b'"' } else { *byte });
            }
            done = literal.end;
            if class != Class::Comment {
                text.extend(&own[literal]);
            }
        }
        Self { bytes, text, key_end, repeat: 0, values }
    }

    fn is_small(&self) -> bool {
        self.values < MIN_VALUES
    }

    fn key(&self) -> Option<&[u8]> {
        let key = &self.text[..self.key_end?];
        Some(key.strip_prefix(b"\"").and_then(|key| key.strip_suffix(b"\"")).unwrap_or(key))
    }

    fn identity(&self) -> (Option<&[u8]>, usize, &[u8]) {
        (self.key(), self.repeat, &self.text[self.key_end.unwrap_or(0)..])
    }
}

fn members_of(text: &[u8], tokens: &Tokens, mut cutter: Cutter) -> Vec<Member> {
    let mut done = 0;
    for (literal, class) in tokens.within(0..text.len()).chain([(text.len()..text.len(), Class::Comment)]) {
        (done..literal.start).for_each(|at| cutter.step(text, at));
        if class == Class::String {
            cutter.start.get_or_insert(literal.start);
        }
        done = literal.end;
    }
    cutter.cut(text.len());
    // One statement alone is the table itself, however it is packed.
    if cutter.pieces.len() == 1 {
        return Vec::new();
    }
    let (mut members, mut repeats) = (Vec::new(), HashMap::<Vec<u8>, usize>::default());
    for bytes in cutter.pieces {
        let count = values(text, Some(tokens), bytes.clone()).len();
        let mut member = Member::new(text, tokens, bytes, count.max(1));
        if let Some(key) = member.key() {
            let seen = repeats.entry(key.to_vec()).or_default();
            member.repeat = std::mem::replace(seen, *seen + 1);
        }
        members.push(member);
    }
    members
}

struct Cutter {
    level: Level,
    /// The words that start a statement that counts though it assigns nothing.
    openers: &'static [&'static str],
    depth: usize,
    start: Option<usize>,
    /// Whether the open statement assigns or exports, unlike an import or a directive.
    gives_a_value: bool,
    pieces: Vec<Range<usize>>,
}

impl Cutter {
    /// In a file that is added, a list of exports or the head of an enumeration changes nothing that was there.
    fn new(level: Level, is_added: bool) -> Self {
        let openers: &[&str] = if is_added { &["export default"] } else { &["export", "class "] };
        Self { level, openers, depth: 0, start: None, gives_a_value: false, pieces: Vec::new() }
    }

    /// Takes a byte that is in no literal or comment.
    fn step(&mut self, text: &[u8], at: usize) {
        let is_at_level = self.depth == self.level as usize;
        match text[at] {
            b',' | b';' if is_at_level => self.cut(at),
            b'\n' if is_at_level && self.level == Level::Statement && !awaits_a_value(&text[..at]) => self.cut(at),
            b'(' | b'[' | b'{' => {
                self.extend(at);
                self.depth += 1;
            }
            b')' | b']' | b'}' => {
                if is_at_level {
                    self.cut(at);
                }
                self.depth = self.depth.saturating_sub(1);
            }
            byte if byte.is_ascii_whitespace() => {}
            byte => {
                let opens = |word: &&str| text[at..].starts_with(word.as_bytes());
                self.gives_a_value |= is_at_level && (byte == b'=' || self.openers.iter().any(opens));
                self.extend(at);
            }
        }
    }

    fn extend(&mut self, at: usize) {
        self.start = (self.depth >= self.level as usize).then(|| self.start.unwrap_or(at));
    }

    fn cut(&mut self, at: usize) {
        let counts = std::mem::take(&mut self.gives_a_value) || self.level == Level::Member;
        self.pieces.extend(self.start.take().filter(|_| counts).map(|start| start..at));
    }
}

fn awaits_a_value(before: &[u8]) -> bool {
    before.iter().rev().take(80).find(|byte| !byte.is_ascii_whitespace()).is_some_and(|byte| b"=\\".contains(byte))
}
