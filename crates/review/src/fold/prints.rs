//! Reduces each edit to prints: its changed tokens with two more on each side, in a form that can be looked up.

use std::ops::Range;

use rayon::prelude::*;
use shipdiff_diff::{Edit, Lines, align};

use super::{
    FoldReason, Names,
    names::Renaming,
    tokens::{Blanks, Side, Token},
    versions,
};
use crate::{
    Section,
    pretty::Locals,
    syntax::{Class, Language},
};

/// With less, an inserted `not` would match one inserted anywhere else.
const CONTEXT_TOKENS: usize = 2;
/// How far beyond an edit's lines its context is looked for.
const CONTEXT_BYTES: usize = 160;
/// A larger edit is only ever the same as one that is equal byte for byte.
const MAX_BYTES: usize = 4 << 20;

/// Whether an edit can explain one in code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tier {
    Prose,
    Code,
}

/// One for each edit of a section.
#[derive(Default)]
pub(crate) struct Prints(pub(super) Vec<EditPrints>);

#[derive(Default)]
pub(super) struct EditPrints {
    pub prints: Vec<Print>,
    /// Set if some of it is the version or a reference, which count as shown.
    pub renaming: Option<FoldReason>,
}

pub(super) struct Print {
    /// The tokens themselves. A hash could be made to collide.
    pub key: Vec<u8>,
    pub tier: Tier,
    /// The local names that `key` leaves out: whether each is on the new side, and its symbol there.
    pub locals: Vec<(bool, u32)>,
}

impl Print {
    pub fn explains(&self, other: &Self) -> bool {
        self.tier >= other.tier
    }
}

impl Prints {
    pub fn of(
        section: &Section,
        path: &str,
        language: Language,
        tier: Tier,
        locals: Option<&[Locals; 2]>,
        names: &Names,
    ) -> Self {
        if section.edits.is_empty() {
            return Self::default();
        }
        let old = Side::new(&section.old, language, locals.map(|it| &it[0]));
        let new = Side::new(&section.new, language, locals.map(|it| &it[1]));
        let printer = Printer { old, new, path, tier, names };
        let (old_lines, new_lines) = (Lines::new(&section.old), Lines::new(&section.new));
        let print = |edit: &Edit| {
            let bytes = Edit { old: old_lines.bytes(edit.old.clone()), new: new_lines.bytes(edit.new.clone()) };
            if bytes.old.len().max(bytes.new.len()) > MAX_BYTES {
                return printer.whole(&bytes);
            }
            // An edit that shares nothing with another file must have no unexplained blank either.
            let lenient = printer.edit(&bytes, Blanks::Meaningful);
            if lenient.prints.is_empty() { printer.edit(&bytes, Blanks::All) } else { lenient }
        };
        Self(section.edits.par_iter().with_min_len(32).map(print).collect())
    }
}

struct Printer<'a> {
    old: Side<'a>,
    new: Side<'a>,
    path: &'a str,
    tier: Tier,
    names: &'a Names,
}

impl<'a> Printer<'a> {
    fn whole(&self, bytes: &Edit) -> EditPrints {
        let with_context = |text: &'a [u8], range: &Range<usize>| {
            &text[range.start.saturating_sub(CONTEXT_BYTES)..text.len().min(range.end + CONTEXT_BYTES)]
        };
        let (old, new) = (with_context(self.old.text, &bytes.old), with_context(self.new.text, &bytes.new));
        let key = [b"whole", &old.len().to_le_bytes()[..], old, new].concat();
        EditPrints { prints: vec![Print { key, tier: self.tier, locals: Vec::new() }], renaming: None }
    }

    fn edit(&self, bytes: &Edit, blanks: Blanks) -> EditPrints {
        let old = self.old.tokens(bytes.old.clone(), blanks, self.names);
        let inner = self.new.tokens(bytes.new.clone(), blanks, self.names);
        let mut found = EditPrints::default();
        let mut edits = Vec::new();
        let mut next = (0, 0);
        let end = Edit { old: old.len()..old.len(), new: inner.len()..inner.len() };
        for edit in
            align(old.iter().map(Token::identity), inner.iter().map(Token::identity)).into_iter().chain([end.clone()])
        {
            // Tokens that align but differ are an old and a new name.
            for (from, to) in
                (next.0..edit.old.start).zip(next.1..).filter(|(from, to)| old[*from].text != inner[*to].text)
            {
                match self.renaming(&old[from], &inner[to]) {
                    None => edits.push(Edit { old: from..from + 1, new: to..to + 1 }),
                    reason => found.renaming = found.renaming.max(reason),
                }
            }
            next = (edit.old.end, edit.new.end);
            edits.extend((edit != end).then_some(edit));
        }
        if edits.is_empty() {
            return found;
        }

        let around = |range: Range<usize>| self.new.tokens(range, blanks, self.names);
        let before = around(bytes.new.start.saturating_sub(CONTEXT_BYTES)..bytes.new.start);
        let after = around(bytes.new.end..self.new.text.len().min(bytes.new.end + CONTEXT_BYTES));
        let new = [&before[..], &inner, &after].concat();
        let print =
            |edit: Edit| self.print(&old[edit.old], &new, edit.new.start + before.len()..edit.new.end + before.len());
        found.prints = edits.into_iter().map(print).collect();
        found
    }

    fn renaming(&self, old: &Token, new: &Token) -> Option<FoldReason> {
        let is_own = |side: &Side, token: &Token| {
            versions::is_own(self.path, &self.names.package, side.text, token.range(), side.class_at(token.start))
        };
        let is_text = |side: &Side, token: &Token| side.class_at(token.start) != Class::Code;
        match self.names.renaming(old.text, new.text)? {
            Renaming::Version => (is_own(&self.old, old) && is_own(&self.new, new)).then_some(FoldReason::VersionOnly),
            Renaming::Reference => {
                (is_text(&self.old, old) && is_text(&self.new, new)).then_some(FoldReason::ReferencesOnly)
            }
        }
    }

    fn print(&self, removed: &[Token], new: &[Token], added: Range<usize>) -> Print {
        let before: Vec<_> =
            new[..added.start].iter().rev().filter(|it| !it.is_blank()).take(CONTEXT_TOKENS).copied().collect();
        let after: Vec<_> = new[added.end..].iter().filter(|it| !it.is_blank()).take(CONTEXT_TOKENS).copied().collect();
        let mut print = Print { key: Vec::with_capacity(96), tier: self.tier, locals: Vec::new() };
        for (tokens, is_new) in [(&before[..], true), (removed, false), (&new[added.clone()], true), (&after, true)] {
            print.key.extend((tokens.len() as u32).to_le_bytes());
            for token in tokens {
                let symbol = if is_new { &self.new } else { &self.old }.symbol(token);
                let text = if symbol.is_some() { &[] } else { token.text };
                print.key.extend((text.len() as u32).to_le_bytes());
                print.key.extend(text);
                print.locals.extend(symbol.map(|it| (is_new, it)));
            }
        }
        let is_comment = |side: &Side, tokens: &[Token]| {
            tokens.iter().all(|it| side.class_at(it.start) == Class::Comment || (it.is_blank() && tokens.len() > 1))
        };
        if is_comment(&self.old, removed) && is_comment(&self.new, &new[added]) {
            print.tier = Tier::Prose;
        }
        print
    }
}
