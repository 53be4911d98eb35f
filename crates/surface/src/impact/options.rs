//! Holds the keys of an object, or the keywords of a record, against the members of its type.

use shipdiff_usage::{Argument, Arguments, Literal};

use super::{
    follow::{Follower, Thing},
    verdict::UseChange,
};
use crate::{
    changes::{
        signatures::{Flow, compare_types},
        successor::successor,
        symbols::{deprecation, written_type},
    },
    names::Symbol,
    report::Breaking,
};

impl<'a> Follower<'_, 'a> {
    pub fn check_keys(&mut self, thing: &Thing<'a>, types: &[Symbol<'a>; 2], index: usize, argument: &Argument) {
        let Some(Literal::Object { keys, has_spread, is_in_place }) = &argument.literal else { return };
        let [before, after] = [0, 1].map(|side| self.surfaces[side].members(&types[side]));
        let is_refused = *is_in_place && after.are_all_in_sight() && !self.surfaces[1].is_python();
        for key in keys {
            if let Some((change, breaking, detail)) = self.judge_key(types, key, is_refused) {
                let verdict = self.note(thing, change, breaking, detail);
                (verdict.argument, verdict.key) = (Some(index), Some(key.clone()));
            }
        }
        if *has_spread || !types[1].is_only_a_type() || !before.are_all_in_sight() {
            return;
        }
        let is_newly_required = |name: &str| before.named.get(name).is_none_or(|old| old.is_optional);
        // A type that is made of others, as by `Partial`, may not require what they do.
        let own = after.named.iter().filter(|(_, entry)| !entry.is_optional && !entry.is_inherited);
        for (name, _) in own.filter(|(name, _)| !keys.contains(name) && is_newly_required(name)) {
            self.note(thing, UseChange::Changed, Breaking::Maybe, format!("the option `{name}` is now required"))
                .argument = Some(index);
        }
    }

    /// For a class whose constructor another package makes of its fields.
    pub fn check_fields(&mut self, thing: &Thing<'a>, arguments: &Arguments) {
        for (index, argument) in arguments.list.iter().enumerate() {
            let judged = argument.keyword.as_ref().and_then(|keyword| self.judge_key(&thing.symbols, keyword, false));
            if let Some((change, breaking, detail)) = judged {
                self.note(thing, change, breaking, detail).argument = Some(index);
            }
        }
    }

    fn judge_key(&self, types: &[Symbol<'a>; 2], key: &str, is_refused: bool) -> Option<(UseChange, Breaking, String)> {
        let old = self.surfaces[0].member(&types[0], key)?;
        let Some(new) = self.surfaces[1].member(&types[1], key) else {
            let [before, after] = [0, 1].map(|side| self.surfaces[side].members(&types[side]));
            // It may only have moved to a type that is not followed.
            if after.named.is_empty() || !after.foreign.is_subset(&before.foreign) {
                return None;
            }
            let added: Vec<_> =
                after.named.keys().filter(|name| !before.named.contains_key(*name)).map(String::as_str).collect();
            let hint = successor(key, &added).map(|other| format!("; `{other}` may replace it")).unwrap_or_default();
            let breaking = if is_refused { Breaking::Yes } else { Breaking::Maybe };
            return Some((UseChange::Changed, breaking, format!("the option `{key}` is removed{hint}")));
        };
        let symbols = [old, new];
        if let Some(detail) = deprecation(&symbols) {
            return Some((
                UseChange::Deprecated,
                Breaking::No,
                detail.replacen("it", &format!("the option `{key}`"), 1),
            ));
        }
        let (old, new) = (written_type(&symbols[0])?, written_type(&symbols[1])?);
        let problem = compare_types(&format!("the type of the option `{key}`"), old, new, Some(Flow::In))?;
        let has_one_name = old.name().is_some() && old.name() == new.name();
        (problem.breaking != Breaking::No && !has_one_name && !self.may_be_respelled([old, new])).then_some((
            UseChange::Changed,
            problem.breaking,
            problem.text,
        ))
    }
}
