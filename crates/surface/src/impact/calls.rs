//! Holds one call against a callee's old and new signatures.

use std::sync::LazyLock;

use regex::bytes::Regex;
use shipdiff_syntax::outline::{Kind, Passing};
use shipdiff_usage::{Argument, Arguments, Literal};

use super::{
    binding::{Binding, is_rest},
    follow::{Follower, NO_LONGER_A_FUNCTION, State, Thing, is_own_type},
    verdict::UseChange,
};
use crate::{
    changes::{
        signatures::{Flow, Placed, Signature, Typed, compare_overloads, compare_results, compare_types},
        symbols::{cannot_be_called, deprecation, has_plain_construction},
    },
    names::{Def, Symbol},
    report::Breaking,
};

const MAX_OVERLOADS: usize = 40;

static NOT_CODE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)(?s:/\*.*?\*/|""".*?"""|'''.*?''')|(^|\s)(//|# ).*|[\s,;'"]"#).expect("the pattern is valid")
});

/// What is wrong with a call that still fits.
struct Doubt {
    argument: Option<usize>,
    breaking: Breaking,
    text: String,
}

impl<'a> Follower<'_, 'a> {
    pub fn call(&mut self, thing: &Thing<'a>, arguments: &Arguments) -> State<'a> {
        let callees = [0, 1].map(|side| self.callee(side, thing, arguments));
        let is_made = !thing.is_instance && (arguments.is_new || thing.symbols[0].has(Kind::Class));
        let instance = || State::both(Thing { is_instance: true, ..thing.clone() });
        let was_callable = is_made || callees[0].as_ref().is_some_and(|callee| !callee.defs.is_empty());
        let [old, new] = &thing.symbols;
        if was_callable && callees[1].is_none() && self.note_if_uncallable(thing, Breaking::Yes) {
            return State::Gone;
        }
        if new.has(Kind::Class) && old.has(Kind::Function) && !is_made && !self.surfaces[1].is_python() {
            self.note(thing, UseChange::Changed, Breaking::Maybe, "it is now a class, which needs `new`");
        }
        if let [None, Some(new)] = &callees
            && is_made
        {
            self.check_new_fields(thing, new, arguments);
        }
        let [Some(old), Some(new)] = callees else {
            if is_made {
                self.check_fields(thing, arguments);
            }
            return if is_made { instance() } else { State::Unknown };
        };
        let callees = [old, new];
        let is_strict = self.surfaces[1].is_python();
        let signatures = callees.each_ref().map(|callee| match Signature::all_of(&callee.defs) {
            none if none.is_empty() => vec![Signature { is_strict, ..Signature::default() }],
            all => all,
        });
        let result = self.check_call(thing, &callees, &signatures, arguments);
        if let Some(detail) =
            new_warning(&callees, &signatures[1], arguments).filter(|_| is_made || callees[1].deprecation().is_none())
        {
            self.note(thing, UseChange::Deprecated, Breaking::No, detail);
        }
        if !self.has_noted() && is_edited(&callees) {
            self.note(thing, UseChange::Edited, Breaking::No, "its code has changed");
        }
        match result {
            Some(result) => State::both(result),
            None if is_made => instance(),
            None => State::Unknown,
        }
    }

    /// For a class whose constructor was made by another package, and is now its own.
    fn check_new_fields(&mut self, thing: &Thing<'a>, constructor: &Symbol<'a>, arguments: &Arguments) {
        let (signatures, before) = (Signature::all_of(&constructor.defs), self.surfaces[0].members(&thing.symbols[0]));
        let [signature] = &signatures[..] else { return };
        for field in Binding::new(signature, arguments)
            .missing(arguments)
            .filter(|field| !before.named.contains_key(&field.written.name))
        {
            self.note(thing, UseChange::Changed, Breaking::Maybe, format!("{} is now required", field.label(0)));
        }
    }

    /// For something that other code is given, and may call or look into.
    pub fn handed_on(&mut self, thing: &Thing<'a>) {
        let callees = [0, 1].map(|side| self.callee(side, thing, &Arguments::default()));
        if callees[0].is_some() && callees[1].is_none() && self.note_if_uncallable(thing, Breaking::Maybe) {
            return;
        }
        if matches!(thing.symbols[0].kind(), Kind::Module | Kind::Namespace) {
            return self.note_gap("the module is handed to code that is not followed".to_owned(), false);
        }
        if let [Some(old), Some(new)] = &callees
            && compare_overloads(&Signature::all_of(&old.defs), &Signature::all_of(&new.defs))
                .iter()
                .any(|problem| problem.breaking == Breaking::Yes)
        {
            self.note_gap(
                format!("`{}` has another signature, and is handed to code that is not followed", thing.name),
                true,
            );
        }
    }

    fn note_if_uncallable(&mut self, thing: &Thing<'a>, breaking: Breaking) -> bool {
        let new = &thing.symbols[1];
        let is_uncallable = !thing.is_instance && !new.defs.is_empty() && cannot_be_called(&self.surfaces[1], new);
        if is_uncallable {
            let is_module = new.kind() == Kind::Module && !self.surfaces[1].is_python();
            self.note(
                thing,
                UseChange::Changed,
                breaking,
                if is_module { NO_LONGER_A_FUNCTION } else { "it can no longer be called as a function" },
            );
        }
        is_uncallable
    }

    /// What runs when it is called. It has no definitions for a class that takes nothing.
    fn callee(&self, side: usize, thing: &Thing<'a>, arguments: &Arguments) -> Option<Symbol<'a>> {
        let (surface, symbol) = (&self.surfaces[side], &thing.symbols[side]);
        let is_class = symbol.has(Kind::Class);
        let special = match (surface.is_python(), is_class && !thing.is_instance) {
            (true, true) => Some("__init__"),
            (true, false) => (!symbol.has(Kind::Function)).then_some("__call__"),
            (false, is_made) => (is_made || arguments.is_new).then_some("constructor"),
        };
        if let Some(found) = special.and_then(|name| surface.member(symbol, name)) {
            return found.defs.iter().any(|def| !def.calls.is_empty()).then_some(found);
        }
        let members = surface.members(symbol);
        let own: Vec<_> = symbol.defs.iter().filter(|def| !def.calls.is_empty()).cloned().collect();
        let defs = if own.is_empty() { members.callable_bases.clone() } else { own };
        let takes_nothing = is_class && !thing.is_instance && has_plain_construction(symbol, &members);
        (takes_nothing || !defs.is_empty()).then_some(Symbol { defs, ..Symbol::default() })
    }

    /// Gives what the call returns, if both releases say.
    fn check_call(
        &mut self,
        thing: &Thing<'a>,
        callees: &[Symbol<'a>; 2],
        signatures: &[Vec<Signature<'_, 'a>>; 2],
        arguments: &Arguments,
    ) -> Option<Thing<'a>> {
        let [old, new] = signatures.each_ref().map(|all| {
            all.iter().take(MAX_OVERLOADS).map(|signature| Binding::new(signature, arguments)).collect::<Vec<_>>()
        });
        let [old_fits, new_fits] =
            [&old, &new].map(|all| all.iter().filter(|binding| binding.fits(arguments)).collect::<Vec<_>>());
        let was = *old_fits.first()?;
        let is_new =
            |name: &&String| *name != "overload" && !callees[0].defs.iter().any(|def| def.decorators.contains(name));
        let may_be_wrapped = callees[1].defs.iter().flat_map(|def| &def.decorators).any(|name| is_new(&name));
        let surest = if was.signature.is_strict && new[0].signature.is_strict && !may_be_wrapped {
            Breaking::Yes
        } else {
            Breaking::Maybe
        };
        if new_fits.is_empty() {
            let nearest = new
                .iter()
                .map(|binding| (binding, binding.refusals(was, arguments)))
                .min_by_key(|(_, refusals)| refusals.len());
            let (is, refusals) = nearest?;
            for refusal in refusals {
                self.note(thing, UseChange::Changed, surest, refusal.text).argument = refusal.argument;
            }
            return self.result(thing, &[was], &[is]);
        }
        // Which overload is meant takes types to know, so the pair that differs least has to do.
        let pairs = old_fits.iter().flat_map(|was| new_fits.iter().map(move |is| (*was, *is)));
        let (was, is, doubts) = pairs
            .map(|(was, is)| (was, is, self.doubts(was, is, arguments)))
            .min_by_key(|(_, _, doubts)| doubts.len())?;
        for doubt in doubts {
            self.note(thing, UseChange::Changed, doubt.breaking.max(surest), doubt.text).argument = doubt.argument;
        }
        if arguments.has_spread && !self.has_noted() {
            self.check_spread(thing, was, is);
        }
        if old_fits.len() == 1 && new_fits.len() == 1 {
            for (index, argument) in arguments.list.iter().enumerate() {
                if let Some(types) =
                    types_of(was.taken_by[index], is.taken_by[index]).and_then(|types| self.named_by(types))
                {
                    self.check_keys(thing, &types, index, argument);
                }
            }
        }
        self.result(thing, &old_fits, &new_fits)
    }

    /// What `...rest` or `**options` holds may be for any parameter that gets nothing else.
    fn check_spread(&mut self, thing: &Thing<'a>, was: &Binding, is: &Binding) {
        let is_kept = |old: &&Placed| is.signature.counterpart(**old, was.signature.position_of(**old)).is_some();
        let lost: Vec<_> = was.left.iter().filter(|old| !is_kept(old)).map(|old| old.written.name.as_str()).collect();
        if was.signature.is_strict && !lost.is_empty() {
            let detail =
                format!("the call spreads its arguments, and may give what is removed: `{}`", lost.join("`, `"));
            self.note(thing, UseChange::Changed, Breaking::Maybe, detail);
        }
    }

    fn doubts(&self, was: &Binding<'_, 'a>, is: &Binding<'_, 'a>, arguments: &Arguments) -> Vec<Doubt> {
        let mut doubts = Vec::new();
        for (index, argument) in arguments.list.iter().enumerate() {
            let (Some(before), Some(after)) = (was.taken_by[index], is.taken_by[index]) else { continue };
            let found = moved(before, after, is).or_else(|| self.retyped(before, after, argument, index));
            doubts.extend(found.map(|(breaking, text)| Doubt { argument: Some(index), breaking, text }));
        }
        for before in was.left.iter().filter(|_| !arguments.has_spread) {
            let after = is.left.iter().find(|after| after.written.name == before.written.name);
            if let Some((from, to)) =
                plain_default(before).zip(after.and_then(plain_default)).filter(|(from, to)| from != to)
            {
                let text = format!("the default of `{}` changes from `{from}` to `{to}`", before.written.name);
                doubts.push(Doubt { argument: None, breaking: Breaking::Maybe, text });
            }
        }
        let is_followed =
            was.signature.returns.zip(is.signature.returns).is_some_and(|types| self.are_both_followed(types.into()));
        if let Some(problem) =
            compare_results(was.signature, is.signature).filter(|problem| problem.breaking != Breaking::No)
        {
            // A script's caller may await it already, or ignore what it gives.
            let is_async = problem.text.contains("`async`");
            let breaking = if self.surfaces[1].is_python() { problem.breaking } else { Breaking::Maybe };
            if is_async || (arguments.is_result_used && !is_followed) {
                doubts.push(Doubt { argument: None, breaking, text: problem.text });
            }
        }
        doubts
    }

    fn retyped(
        &self,
        before: Placed<'_, 'a>,
        after: Placed<'_, 'a>,
        argument: &Argument,
        index: usize,
    ) -> Option<(Breaking, String)> {
        let [old, new] = types_of(Some(before), Some(after))?;
        let words = new.def.shown(new.written.span);
        let takes =
            |names: &[&str]| words.split(|letter: char| !letter.is_alphanumeric()).any(|word| names.contains(&word));
        let still_fits = match &argument.literal {
            Some(Literal::Text) => takes(&["str", "string", "AnyStr"]),
            Some(Literal::Number) => takes(&["int", "float", "number"]),
            Some(Literal::Boolean) => takes(&["bool", "boolean"]),
            // What a function is given takes types to follow, and an object is checked by its keys.
            Some(Literal::Function) => true,
            Some(Literal::Object { .. }) => self.named_by([old, new]).is_some(),
            None => false,
        };
        let has_one_name = old.name().is_some() && old.name() == new.name();
        if still_fits || has_one_name || self.may_be_respelled([old, new]) || is_rest(before) != is_rest(after) {
            return None;
        }
        let problem = compare_types(&format!("the type of {}", after.label(index)), old, new, Some(Flow::In))?;
        (problem.breaking != Breaking::No).then_some((problem.breaking, problem.text))
    }

    fn result(&self, thing: &Thing<'a>, old: &[&Binding<'_, 'a>], new: &[&Binding<'_, 'a>]) -> Option<Thing<'a>> {
        let types = [old[0].signature.returns?, new[0].signature.returns?];
        if let Some(owner) = thing.owner.as_ref().filter(|_| types.into_iter().any(is_own_type)) {
            return Some(Thing { is_instance: true, ..Thing::clone(owner) });
        }
        let name = types[0].name()?;
        let is_agreed = old
            .iter()
            .chain(new)
            .all(|binding| binding.signature.returns.and_then(|typed| typed.name()).as_ref() == Some(&name));
        Some(Thing {
            symbols: self.named_by(types)?,
            name,
            is_instance: true,
            is_sure: thing.is_sure && is_agreed,
            module: thing.module.clone(),
            owner: None,
        })
    }
}

fn types_of<'s, 'a>(before: Option<Placed<'s, 'a>>, after: Option<Placed<'s, 'a>>) -> Option<[Typed<'s, 'a>; 2]> {
    Some([before?.typed()?, after?.typed()?])
}

/// Whether an argument now goes to another parameter than the one that it was meant for.
fn moved(before: Placed, after: Placed, is: &Binding) -> Option<(Breaking, String)> {
    let name = &before.written.name;
    if is_rest(before) || *name == after.written.name || (name.len() <= 2 && !is.signature.is_strict) {
        return None;
    }
    if after.written.passing == Passing::KeywordRest {
        return Some((
            Breaking::Maybe,
            format!("`{name}` is no longer a parameter, and goes to `**{}`{}", after.written.name, is.hint(name)),
        ));
    }
    let is_elsewhere = !name.is_empty() && is.signature.parameters.iter().any(|each| each.written.name == *name);
    let breaking = if before.written.passing == Passing::Either { Breaking::Yes } else { Breaking::Maybe };
    is_elsewhere.then(|| (breaking, format!("the argument for `{name}` now goes to `{}`", after.written.name)))
}

/// A default that is a literal. One of `None` mostly stands for another that the body picks.
fn plain_default(parameter: &Placed) -> Option<String> {
    let text = parameter.def.shown(parameter.written.default?).replace('\'', "\"");
    let is_plain = text.starts_with(|first: char| first == '"' || first.is_ascii_digit())
        || matches!(&*text, "True" | "False" | "true" | "false");
    (is_plain && text.len() <= 60).then_some(text)
}

/// A warning that names parameters is for the calls that give one of them.
fn new_warning(callees: &[Symbol; 2], signatures: &[Signature], arguments: &Arguments) -> Option<String> {
    let detail = deprecation(callees)?;
    let binding = Binding::new(&signatures[0], arguments);
    let is_named =
        |each: &Placed| ["`", "'", "\""].iter().any(|quote| detail.contains(&format!("{quote}{}", each.written.name)));
    let is_for_others = binding.left.iter().any(is_named) && !binding.taken_by.iter().flatten().any(is_named);
    (!is_for_others).then_some(detail)
}

fn is_edited(callees: &[Symbol; 2]) -> bool {
    let code = |def: &Def| {
        NOT_CODE
            .replace_all(def.bytes(def.span).get((def.head.end - def.span.start) as usize..).unwrap_or_default(), b"")
            .into_owned()
    };
    let [old, new] = callees.each_ref().map(|callee| callee.defs.last().filter(|def| def.head.end >= def.span.start));
    old.zip(new).is_some_and(|(old, new)| old.bytes(old.span) != new.bytes(new.span) && code(old) != code(new))
}
