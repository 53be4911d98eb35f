//! Finds a setting that stands beside a table, however the two are laid out in lines.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use shipdiff_diff::Edit;

use super::data::{MIN_VALUES, Value, values};
use crate::{
    Section,
    program::tokens::{Class, Tokens},
    reading::Reading,
};

/// What a text is cut into.
#[derive(Clone, Copy, PartialEq)]
enum Level {
    /// A module's statements.
    Statement = 0,
    /// The members of the outermost lists and objects.
    Member = 1,
}

/// For each edit, which is given in bytes, whether it changes a small statement, or gives an outermost key another
/// value, while few such values change.
pub(super) fn changes_a_setting(section: &Section, reading: &Reading, edits: &[Edit]) -> Vec<bool> {
    let mut found = vec![false; edits.len()];
    for level in [Level::Statement, Level::Member] {
        let mut old = small_members(&section.old, &reading.old, level);
        let mut new = small_members(&section.new, &reading.new, level);
        if level == Level::Member {
            let [old_keys, new_keys] =
                [&old, &new].map(|members| members.iter().filter_map(Member::key).collect::<HashSet<_>>());
            old.retain(|member| member.key().is_some_and(|key| new_keys.contains(key)));
            new.retain(|member| member.key().is_some_and(|key| old_keys.contains(key)));
        }
        let mut balance = HashMap::<&[Value], isize>::default();
        old.iter().for_each(|member| *balance.entry(&member.values).or_default() -= 1);
        new.iter().for_each(|member| *balance.entry(&member.values).or_default() += 1);
        let changed = |members: &[Member], sign: isize| -> Option<Vec<Range<usize>>> {
            let changed = || members.iter().filter(|member| balance[&member.values[..]] * sign > 0);
            let is_few = changed().map(|member| member.values.len()).sum::<usize>() < MIN_VALUES;
            is_few.then(|| changed().map(|member| member.bytes.clone()).collect())
        };
        let Some((gone, added)) = changed(&old, -1).zip(changed(&new, 1)) else { continue };
        for (is_setting, edit) in found.iter_mut().zip(edits) {
            let touches = |members: &[Range<usize>], bytes: &Range<usize>| {
                members.iter().any(|member| member.start < bytes.end && bytes.start < member.end)
            };
            *is_setting |= touches(&gone, &edit.old) || touches(&added, &edit.new);
        }
    }
    found
}

struct Member<'a> {
    bytes: Range<usize>,
    values: Vec<Value<'a>>,
}

impl<'a> Member<'a> {
    /// Its key, if it has that and one value.
    fn key(&self) -> Option<&'a [u8]> {
        match self.values[..] {
            [(key, _)] if !key.is_empty() => Some(key),
            _ => None,
        }
    }
}

fn small_members<'a>(text: &'a [u8], tokens: &Tokens, level: Level) -> Vec<Member<'a>> {
    let mut cutter = Cutter { level, depth: 0, start: None, gives_a_value: false, pieces: Vec::new() };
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
    let member = |bytes: Range<usize>| Member { values: values(text, Some(tokens), bytes.clone()), bytes };
    cutter.pieces.into_iter().map(member).filter(|member| (1..MIN_VALUES).contains(&member.values.len())).collect()
}

struct Cutter {
    level: Level,
    depth: usize,
    start: Option<usize>,
    /// Whether the open statement assigns or exports, unlike an import or a directive.
    gives_a_value: bool,
    pieces: Vec<Range<usize>>,
}

impl Cutter {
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
                self.gives_a_value |= is_at_level && (byte == b'=' || text[at..].starts_with(b"export default"));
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
