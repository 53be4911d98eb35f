//! Takes each step of a route in both releases.

use std::rc::Rc;

use shipdiff_syntax::outline::Kind;
use shipdiff_usage::{Import, Route, RouteId, Step};

use super::verdict::{Checked, Gap, UseChange, Verdict};
use crate::{
    changes::{
        removal::Removal,
        signatures::{Flow, Typed, compare_types},
        symbols::{Differences, deprecation, is_constructor, written_type},
    },
    names::{Outside, Surface, Symbol},
    report::Breaking,
};

pub(super) const NO_LONGER_A_FUNCTION: &str =
    "the module is no longer a function or a class itself, and has only named exports";

pub(super) enum State<'a> {
    /// Nothing is known of it in the old release.
    Unknown,
    /// It, or something on the way to it, is not in the new release.
    Gone,
    Both(Box<Thing<'a>>),
}

impl<'a> State<'a> {
    pub fn both(thing: Thing<'a>) -> Self {
        Self::Both(Box::new(thing))
    }
}

/// What a route leads to, before and after.
#[derive(Clone)]
pub(super) struct Thing<'a> {
    pub symbols: [Symbol<'a>; 2],
    pub module: String,
    /// Empty for the module itself.
    pub name: String,
    pub is_instance: bool,
    /// False once the way has led through a type that has another name now, of which the value may be a subtype.
    pub is_sure: bool,
    /// What it is a member of, which is what a result of `this` or `Self` is.
    pub owner: Option<Rc<Self>>,
}

impl<'a> Thing<'a> {
    pub fn module(module: &str, symbols: [Symbol<'a>; 2]) -> Self {
        Self { symbols, module: module.to_owned(), name: String::new(), is_instance: false, is_sure: true, owner: None }
    }

    fn member(&self, name: &str, symbols: [Symbol<'a>; 2]) -> Self {
        if let Some(module) = &symbols[0].package {
            return Self::module(&module.clone(), symbols);
        }
        let name = if self.name.is_empty() || self.name == "default" {
            name.to_owned()
        } else {
            format!("{}.{name}", self.name)
        };
        Self {
            symbols,
            module: self.module.clone(),
            name,
            is_instance: false,
            is_sure: self.is_sure,
            owner: Some(Rc::new(self.clone())),
        }
    }
}

pub(super) struct Follower<'r, 'a> {
    pub surfaces: [Surface<'r, 'a>; 2],
    /// By route, as far as they have been followed.
    pub states: Vec<State<'a>>,
    pub checked: Checked,
}

impl<'r, 'a> Follower<'r, 'a> {
    pub fn new(surfaces: [Surface<'r, 'a>; 2]) -> Self {
        Self { surfaces, states: Vec::new(), checked: Checked::default() }
    }

    pub fn follow(&mut self, routes: &[Route], start: impl Fn(&mut Self, &Import) -> State<'a>) {
        for route in routes {
            let state = match (&route.step, route.parent.map(|parent| &self.states[parent])) {
                (Step::Import(import), _) => start(self, import),
                (step, Some(State::Both(owner))) => self.step(&owner.clone(), step),
                (_, Some(State::Gone)) => State::Gone,
                (_, _) => State::Unknown,
            };
            let is_reached = match &state {
                State::Unknown => false,
                State::Gone => true,
                State::Both(thing) => {
                    !thing.symbols[0].defs.is_empty()
                        || self.surfaces[0].members(&thing.symbols[0]).open_because.is_some()
                }
            };
            if is_reached {
                self.checked.reached.push(self.route());
            }
            self.states.push(state);
            self.blame_the_import(route, routes);
        }
    }

    /// Where a whole module can no longer be called, it is the line that imports it that has to change.
    fn blame_the_import(&mut self, route: &Route, routes: &[Route]) {
        let is_new = |last: &&Verdict| last.route + 1 == self.states.len() && last.detail == NO_LONGER_A_FUNCTION;
        if let Some((last, import)) = self.checked.verdicts.last().filter(is_new).zip(route.parent)
            && routes[import].parent.is_none()
        {
            self.checked.verdicts.push(Verdict {
                route: import,
                breaking: Breaking::Maybe,
                untyped: Breaking::Maybe,
                ..last.clone()
            });
        }
    }

    /// The one in hand.
    fn route(&self) -> RouteId {
        self.states.len()
    }

    pub fn has_noted(&self) -> bool {
        self.checked.verdicts.last().is_some_and(|last| last.route == self.route())
    }

    pub fn note(
        &mut self,
        thing: &Thing,
        change: UseChange,
        breaking: Breaking,
        detail: impl Into<String>,
    ) -> &mut Verdict {
        let breaking = if thing.is_sure { breaking } else { breaking.max(Breaking::Maybe) };
        let verdict = Verdict {
            route: self.route(),
            argument: None,
            key: None,
            module: thing.module.clone(),
            name: Some(thing.name.clone()).filter(|name| !name.is_empty()),
            change,
            breaking,
            untyped: breaking,
            detail: detail.into(),
        };
        self.checked.verdicts.push_mut(verdict)
    }

    pub fn note_gap(&mut self, reason: String, is_blind: bool) {
        self.checked.gaps.push(Gap { route: self.route(), reason, is_blind, elsewhere: Vec::new() });
    }

    fn note_elsewhere(&mut self, name: &str, elsewhere: Vec<String>) {
        let reason = format!("`{name}` comes from another package");
        self.checked.gaps.push(Gap { route: self.route(), reason, is_blind: false, elsewhere });
    }

    fn step(&mut self, owner: &Thing<'a>, step: &Step) -> State<'a> {
        match step {
            Step::Member(name) => self.member(owner, name),
            Step::Call(arguments) => self.call(owner, arguments),
            Step::Instance(given) => {
                given.list.iter().for_each(|value| self.check_keys(owner, &owner.symbols, 0, value));
                State::both(Thing { is_instance: true, ..owner.clone() })
            }
            Step::HandedOn => {
                self.handed_on(owner);
                State::Unknown
            }
            Step::Import(_) => State::Unknown,
        }
    }

    fn member(&mut self, owner: &Thing<'a>, name: &str) -> State<'a> {
        let [old, new] = [0, 1].map(|side| self.surfaces[side].member(&owner.symbols[side], name));
        let Some(old) = old else { return self.unseen_member(owner, name, new.is_some()) };
        // A folder that other packages fill too, or the constructor that every class has.
        let is_always_there = (old.package.is_some() && old.defs.is_empty()) || is_constructor(name);
        let thing = match new {
            Some(new) if old.outside.is_some() || !matches!(new.outside, Some(Outside::Missing(_))) => {
                owner.member(name, [old, new])
            }
            None if is_always_there => return State::both(owner.member(name, [old, Symbol::default()])),
            new => {
                let [before, after] = [0, 1].map(|side| self.surfaces[side].members(&owner.symbols[side]));
                let added: Vec<_> =
                    after.named.keys().filter(|name| !before.named.contains_key(*name)).map(String::as_str).collect();
                let removal =
                    Removal { surfaces: &self.surfaces, owners: &owner.symbols, name, old: &old, new: new.as_ref() };
                let (breaking, mut detail) = removal.judge(&added);
                if name == "default" {
                    detail = detail.replacen("it is", "the default export is", 1);
                }
                self.note(&owner.member(name, [old, Symbol::default()]), UseChange::Removed, breaking, detail);
                return State::Gone;
            }
        };
        self.compare_names(owner, name, &thing);
        State::both(self.of_its_type(thing))
    }

    /// A name that the old release does not define where it can be seen.
    fn unseen_member(&mut self, owner: &Thing<'a>, name: &str, is_defined_now: bool) -> State<'a> {
        let [before, after] = [0, 1].map(|side| self.surfaces[side].members(&owner.symbols[side]));
        if is_defined_now || name.starts_with("__") {
            return State::Unknown;
        }
        let is_module = !owner.is_instance && (owner.name.is_empty() || owner.name == "default");
        if is_module && before.open_because.is_none() && !before.foreign.is_empty() && before.foreign == after.foreign {
            self.note_elsewhere(name, before.foreign.iter().map(|module| format!("{module}.{name}")).collect());
        } else if is_module {
            let foreign =
                before.foreign.first().map(|other| format!("`{name}` may come from `{other}`, of another package"));
            let open = before.open_because.map(|reason| format!("`{name}` is not in sight: {reason}"));
            let is_blind = before.named.is_empty() && foreign.is_none();
            foreign.or(open).into_iter().for_each(|reason| self.note_gap(reason, is_blind));
        } else if let Some(base) = before.foreign.first()
            && after.are_all_in_sight()
            && owner.symbols.iter().all(|symbol| symbol.has(Kind::Class))
        {
            let detail = format!("it came from `{base}`, which is no longer a base of the class");
            // An instance may be given any attribute.
            let breaking =
                if self.surfaces[1].is_python() && !owner.is_instance { Breaking::Yes } else { Breaking::Maybe };
            self.note(&owner.member(name, Default::default()), UseChange::Removed, breaking, detail);
            return State::Gone;
        }
        State::Unknown
    }

    fn compare_names(&mut self, owner: &Thing<'a>, name: &str, thing: &Thing<'a>) {
        let [before, after] = [0, 1].map(|side| self.surfaces[side].members(&owner.symbols[side]));
        let entries = before.named.get(name).zip(after.named.get(name));
        // Whether this line is a type, or within a subclass, is not known.
        if let Some(detail) = entries.and_then(|(old, new)| Differences::of_access(&thing.symbols, [old, new])) {
            self.note(thing, UseChange::Changed, Breaking::Maybe, detail);
        }
        // A function's warnings are for its calls to judge.
        let is_marked = thing.symbols[1].deprecation().is_some() || !thing.symbols[1].has(Kind::Function);
        if let Some(detail) = deprecation(&thing.symbols).filter(|_| is_marked) {
            self.note(thing, UseChange::Deprecated, Breaking::No, detail);
        }
        match thing.symbols.each_ref().map(|symbol| &symbol.outside) {
            [Some(Outside::Foreign(old)), Some(Outside::Foreign(new))] if old == new => {
                self.note_elsewhere(name, vec![old.clone()])
            }
            [None, Some(Outside::Foreign(other))] => {
                self.note_gap(format!("`{name}` is now `{other}`, of another package"), false)
            }
            [Some(Outside::Foreign(other)), _] => {
                self.note_gap(format!("`{name}` is `{other}`, of another package"), false)
            }
            [_, Some(Outside::Unread)] => self.note_gap(format!("the definition of `{name}` was not read"), false),
            _ => {}
        }
        let is_a_value = |symbol: &Symbol| matches!(symbol.kind(), Kind::Variable | Kind::Constant);
        if let [Some(old), Some(new)] =
            thing.symbols.each_ref().map(|symbol| written_type(symbol).filter(|_| is_a_value(symbol)))
            && !self.are_both_followed([old, new])
            && !old.is_one_literal()
            && let Some(problem) =
                compare_types("its type", old, new, Some(Flow::Out)).filter(|problem| problem.breaking != Breaking::No)
        {
            self.note(thing, UseChange::Changed, problem.breaking, problem.text);
        }
    }

    /// A property of another type than before may hold a subtype of it.
    fn of_its_type(&self, thing: Thing<'a>) -> Thing<'a> {
        let [old, new] = thing.symbols.each_ref().map(|symbol| written_type(symbol).and_then(|typed| typed.name()));
        let is_sure = thing.is_sure && (old == new || old.is_none() || new.is_none());
        Thing { is_sure, ..thing }
    }

    /// What the two types name, if both are in the package.
    pub fn named_by(&self, types: [Typed<'_, 'a>; 2]) -> Option<[Symbol<'a>; 2]> {
        let named = |side: usize| {
            let symbol = self.surfaces[side].follow(types[side].def, types[side].written.names.as_ref()?);
            (symbol.outside.is_none() && !symbol.defs.is_empty()).then_some(symbol)
        };
        Some([named(0)?, named(1)?])
    }

    /// Whether what is done with a value of these types is checked in its turn, or they differ only in their arguments.
    pub fn are_both_followed(&self, types: [Typed<'_, 'a>; 2]) -> bool {
        let has_one_name = types[0].name().is_some() && types[0].name() == types[1].name();
        let is_no_wider = types[0].written.options.len() >= types[1].written.options.len();
        (is_no_wider && (has_one_name || self.named_by(types).is_some())) || self.may_be_respelled(types)
    }

    /// Whether one of them only stands for another type, as an alias, a type variable or `this` does.
    pub fn may_be_respelled(&self, types: [Typed<'_, 'a>; 2]) -> bool {
        let stands_for_another = |side: usize| {
            let named =
                types[side].written.names.as_ref().map(|name| self.surfaces[side].follow(types[side].def, name));
            let is_alias = named.is_some_and(|named| {
                named.outside.is_none() && named.defs.iter().all(|def| matches!(def.kind, Kind::Type | Kind::Variable))
            });
            is_alias || is_own_type(types[side])
        };
        stands_for_another(0) || stands_for_another(1)
    }
}

pub(super) fn is_own_type(typed: Typed) -> bool {
    typed.def.bytes(typed.written.span) == b"this" || typed.name().is_some_and(|name| name == "Self")
}
