//! All the members of a symbol, inherited ones included.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use shipdiff_syntax::outline::Kind;

use super::{
    source::{Def, DefKey},
    surface::{Mode, Surface},
    symbol::{Outside, Symbol},
};

const MAX_CALLABLE_BASES: usize = 40;
/// Of the definitions that one member hides, the nearest.
const MAX_OVERRIDES: usize = 8;

#[derive(Clone, Default)]
pub struct Members<'a> {
    pub named: BTreeMap<String, Entry<'a>>,
    /// Why there may be more.
    pub open_because: Option<&'static str>,
    /// The bases and re-exported modules that belong to another package, and whose members are therefore not among these.
    pub foreign: BTreeSet<String>,
    /// The signatures of the bases that can be called.
    pub callable_bases: Vec<Def<'a>>,
    is_unfinished: bool,
}

#[derive(Clone, Default)]
pub struct Entry<'a> {
    /// As they are written, aliases too.
    pub defs: Vec<Def<'a>>,
    pub is_public: bool,
    pub is_of_instance: bool,
    pub is_optional: bool,
    pub is_inherited: bool,
    pub is_in_class: bool,
    /// The definitions in its bases that it hides.
    overrides: Vec<DefKey<'a>>,
}

impl<'a> Surface<'_, 'a> {
    pub fn members(&self, symbol: &Symbol<'a>) -> Rc<Members<'a>> {
        let mut members = self.members_in_sight(symbol);
        if let Some(outside) = &symbol.outside {
            Rc::make_mut(&mut members).add_outside(outside);
        }
        if symbol.defs.is_empty() && symbol.package.as_ref().is_some_and(|name| self.is_native(name)) {
            Rc::make_mut(&mut members).open_because = Some("it is a native module");
        }
        members
    }

    fn is_native(&self, name: &str) -> bool {
        matches!(&self.mode, Mode::Python(modules) if modules.native.contains(name))
    }

    fn members_in_sight(&self, symbol: &Symbol<'a>) -> Rc<Members<'a>> {
        let key: Vec<_> = symbol.defs.iter().map(Def::key).collect();
        if let Some(known) = self.members.borrow().get(&key) {
            return known.clone();
        }
        let mut members = self.own_members(symbol);
        let has_bases = symbol.defs.iter().any(|def| !def.bases.is_empty() || def.r#type.is_some());
        if has_bases {
            // A base that leads back here finds these.
            self.members.borrow_mut().insert(key.clone(), Rc::new(Members { is_unfinished: true, ..members.clone() }));
            if self.bounded(|| symbol.defs.iter().for_each(|def| self.inherit(def, &mut members))).is_none() {
                members.open_because = Some("a limit was reached");
            }
        }
        let members = Rc::new(members);
        self.members.borrow_mut().insert(key, members.clone());
        members
    }

    fn own_members(&self, symbol: &Symbol<'a>) -> Members<'a> {
        let mut members = Members::default();
        for def in &symbol.defs {
            members.open_because = members.open_because.or(def.open_because);
            if def.kind == Kind::Variable && def.members.is_empty() && def.calls.is_empty() && def.bases.is_empty() {
                let is_named = def.r#type.as_ref().is_some_and(|written| written.names.is_some());
                members.open_because =
                    members.open_because.or((!is_named).then_some("its names cannot be listed without running it"));
            }
            if !self.spend(def.members.len()) {
                members.open_because = Some("a limit was reached");
                break;
            }
            for (name, member) in &def.members {
                let (is_of_instance, is_optional) = (member.is_of_instance, member.is_optional);
                let entry = members.named.entry(name.clone()).or_insert_with(|| Entry {
                    is_of_instance,
                    is_optional,
                    is_in_class: def.kind == Kind::Class,
                    ..Entry::default()
                });
                entry.is_public |= member.is_public;
                entry.defs.extend(member.definitions.iter().map(|id| def.sibling(*id)));
            }
        }
        members
    }

    fn inherit(&self, def: &Def<'a>, members: &mut Members<'a>) {
        let named_type =
            def.r#type.as_ref().filter(|written| !written.is_promised).and_then(|written| written.names.as_ref());
        for reference in def.bases.iter().chain(named_type) {
            let base = self.follow(def, reference);
            // Calling a function gives nothing that is known.
            if self.is_python() && def.kind == Kind::Variable && !base.has(Kind::Class) {
                members.open_because = Some("its names cannot be listed without running it");
                continue;
            }
            let inherited = self.members(&base);
            if inherited.is_unfinished && def.kind == Kind::Module {
                self.note_gap(format!("{} is re-exported in a circle", def.source.path));
            }
            if !self.spend(inherited.named.len()) {
                members.open_because = Some("a limit was reached");
                return;
            }
            if !self.is_python() && def.kind != Kind::Module && !base.has(Kind::Class) {
                let callable = base.defs.iter().filter(|def| !def.calls.is_empty() && def.kind != Kind::Function);
                members.callable_bases.extend(callable.chain(&inherited.callable_bases).cloned());
                members.callable_bases.truncate(MAX_CALLABLE_BASES);
            }
            members.add_inherited(&inherited, def, &base);
        }
    }
}

impl<'a> Members<'a> {
    pub fn are_all_in_sight(&self) -> bool {
        self.open_because.is_none() && self.foreign.is_empty() && !self.is_unfinished
    }

    fn add_outside(&mut self, outside: &Outside) {
        match outside {
            Outside::Foreign(name) => _ = self.foreign.insert(name.clone()),
            Outside::Unread => self.open_because = Some("a part of it was not read"),
            Outside::Missing(_) => {}
        }
    }

    fn add_inherited(&mut self, inherited: &Self, heir: &Def, base: &Symbol) {
        let is_star = heir.kind == Kind::Module;
        let gives_only_listed = is_star && base.defs.iter().any(|def| def.source.outline.has_listed_names);
        if !gives_only_listed {
            self.open_because = self.open_because.or(inherited.open_because);
            self.foreign.extend(inherited.foreign.iter().cloned());
        }
        for (name, entry) in &inherited.named {
            if is_star && (name == "default" || (!entry.is_public && (gives_only_listed || name.starts_with('_')))) {
                continue;
            }
            match self.named.get_mut(name) {
                // `__all__` lists it, and a star brings it.
                Some(own) if own.defs.is_empty() => own.defs.clone_from(&entry.defs),
                Some(own) if own.defs.iter().chain(&entry.defs).all(|def| def.is_record) => {
                    _ = own.defs.splice(..0, entry.defs.clone())
                }
                // A type hides no value of its name.
                Some(own)
                    if !is_star && own.defs.iter().all(|def| matches!(def.kind, Kind::Type | Kind::Interface)) =>
                {
                    own.defs.extend(entry.defs.iter().filter(|def| def.kind < Kind::Module).cloned());
                }
                // Of two bases, the second may override what both have from a third.
                Some(own) if own.is_inherited && entry.overrides.contains(&own.defs[0].key()) => {
                    *own = Entry { is_inherited: true, ..entry.clone() };
                }
                Some(own) if !own.is_inherited => {
                    own.overrides.extend(entry.defs.first().map(Def::key).iter().chain(&entry.overrides));
                    own.overrides.truncate(MAX_OVERRIDES);
                }
                Some(_) => {}
                None => {
                    let is_public = entry.is_public && !(is_star && heir.source.outline.has_listed_names);
                    self.named.insert(name.clone(), Entry { is_public, is_inherited: !is_star, ..entry.clone() });
                }
            }
        }
    }
}
