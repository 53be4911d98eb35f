//! Goes through two modules name by name, and on into the members of each.

use std::collections::VecDeque;

use foldhash::HashSet;
use shipdiff_syntax::outline::Kind;

use super::{
    listing::Listing,
    removal::Removal,
    symbols::{Differences, has_plain_construction, is_constructor, name_kind},
};
use crate::{
    names::{Def, Entry, Members, Mode, Outside, Surface, Symbol, python::is_public},
    report::{ApiChange, Breaking, Change},
};

/// How many dots a name may have.
const MAX_DEPTH: usize = 6;
/// As in `export default abstract class Name`.
const WORDS_BEFORE_A_NAME: usize = 5;

type PairKey<'a> = [(&'a str, usize); 2];

pub(super) struct Walk<'r, 'a> {
    pub surfaces: [Surface<'r, 'a>; 2],
    /// The owners whose members have been compared, in any module.
    seen: HashSet<PairKey<'a>>,
    /// The types that signatures name. Those that no module exports are compared last.
    mentioned: VecDeque<Owner<'a>>,
}

/// A name that both releases have, and whose members are to be compared.
struct Owner<'a> {
    module: String,
    /// Empty for the module itself.
    name: String,
    symbols: [Symbol<'a>; 2],
}

impl<'a> Owner<'a> {
    fn key(&self) -> Option<PairKey<'a>> {
        Some([self.symbols[0].key()?, self.symbols[1].key()?])
    }

    /// Whether its definition has another name, as `Bool` in `Bool = Boolean`.
    fn is_an_alias(&self) -> bool {
        let own = self.name.rsplit('.').next().unwrap_or_default().as_bytes();
        let is_named = |def: &Def| {
            let words = def.bytes(def.head).split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
            words.take(WORDS_BEFORE_A_NAME).any(|word| word == own)
        };
        !self.symbols[1].main().is_some_and(is_named)
    }

    fn name_of(&self, member: &str) -> String {
        if self.name.is_empty() { member.to_owned() } else { format!("{}.{member}", self.name) }
    }

    /// A change of `member`, which is described by the later of its symbols.
    fn change(
        &self,
        member: &str,
        [old, new]: [Option<&Symbol>; 2],
        change: Change,
        breaking: Breaking,
        detail: String,
    ) -> ApiChange {
        let symbol = new.or(old);
        let main = symbol.and_then(Symbol::main);
        let is_member = !self.name.is_empty() && !matches!(self.symbols[1].kind(), Kind::Module | Kind::Namespace);
        ApiChange {
            name: Some(self.name_of(member)),
            kind: name_kind(symbol, is_member),
            before: old.and_then(Symbol::signature),
            after: new.and_then(Symbol::signature),
            path: main.map(|def| def.source.path.to_owned()),
            line: main.map(|def| def.line_at(def.head.start)),
            ..ApiChange::of_module(&self.module, change, breaking, detail)
        }
    }
}

impl<'r, 'a> Walk<'r, 'a> {
    pub fn new(surfaces: [Surface<'r, 'a>; 2]) -> Self {
        Self { surfaces, seen: HashSet::default(), mentioned: VecDeque::new() }
    }

    pub fn module(&mut self, module: &str, symbols: [Symbol<'a>; 2], listing: &mut Listing) {
        let root = Owner { module: module.to_owned(), name: String::new(), symbols };
        self.note_what_is_out_of_sight(&root, listing);
        if let Some(detail) = Differences::deprecation_of_module(&root.symbols) {
            let path = root.symbols[1].main().map(|def| def.source.path.to_owned());
            listing.add(ApiChange { path, ..ApiChange::of_module(module, Change::Deprecated, Breaking::No, detail) });
        }
        // The shortest name of each owner comes first, and its others are passed over.
        let (mut pending, mut seen_here) = (VecDeque::from([root]), HashSet::default());
        while let Some(owner) = pending.pop_front() {
            if owner.key().is_none_or(|key| seen_here.insert(key)) {
                self.seen.extend(owner.key());
                pending.extend(self.members(&owner, listing));
            }
        }
    }

    pub fn finish(mut self, listing: &mut Listing) {
        while let Some(owner) = self.mentioned.pop_front() {
            if owner.key().is_some_and(|key| self.seen.insert(key)) {
                let inner = self.members(&owner, listing);
                self.mentioned.extend(inner);
            }
        }
        listing.gaps.extend(self.surfaces.into_iter().flat_map(|surface| surface.gaps.into_inner()));
    }

    fn note_what_is_out_of_sight(&self, Owner { module, symbols, .. }: &Owner<'a>, listing: &mut Listing) {
        let members = [0, 1].map(|side| self.surfaces[side].members(&symbols[side]));
        let is_blank = |side: usize| {
            let is_hidden = members[side].open_because.is_some() || !members[side].foreign.is_empty();
            members[side].named.is_empty() && is_hidden && !is_default(&symbols[side])
        };
        listing.has_compared |= !is_blank(0) && !is_blank(1) && !symbols[1].defs.is_empty();
        for members in members {
            listing.gaps.extend(members.open_because.map(|reason| format!("`{module}`: {reason}")));
            listing.gaps.extend(
                members.foreign.iter().map(|other| format!("`{module}` re-exports `{other}`, of another package")),
            );
        }
    }

    /// Gives the members that have members in turn.
    fn members(&mut self, owner: &Owner<'a>, listing: &mut Listing) -> Vec<Owner<'a>> {
        let all = [0, 1].map(|side| self.surfaces[side].members(&owner.symbols[side]));
        if listing.is_full() || !self.surfaces[1].spend(all[0].named.len() + all[1].named.len()) {
            return Vec::new();
        }
        let [old_names, new_names] = [0, 1].map(|side| self.public_names(owner, side, &all[side]));
        let added: Vec<_> = new_names
            .iter()
            .copied()
            .filter(|name| self.find(owner, 0, name).is_none() && !is_constructor(name))
            .collect();
        let has_constructor =
            new_names.iter().copied().filter(|name| is_constructor(name) && !old_names.contains(name));
        let mut inner = Vec::new();
        for name in old_names.iter().copied().chain(has_constructor) {
            let entries = all.each_ref().map(|members| members.named.get(name));
            let is_inherited = entries.iter().flatten().all(|entry| entry.is_inherited);
            match (self.find(owner, 0, name), self.find(owner, 1, name)) {
                (old, new) if is_constructor(name) && (old.is_none() || new.is_none()) => {
                    let is_known =
                        [0, 1].into_iter().all(|side| has_plain_construction(&owner.symbols[side], &all[side]));
                    let are_classes = owner.symbols.iter().all(|symbol| symbol.has(Kind::Class));
                    if let Some((breaking, detail)) =
                        Differences::of_constructors([old.as_ref(), new.as_ref()]).filter(|_| is_known && are_classes)
                    {
                        listing.add_member(
                            owner.change(name, [old.as_ref(), new.as_ref()], Change::Changed, breaking, detail),
                            is_inherited,
                        );
                    }
                }
                (Some(old), Some(new))
                    if !matches!(new.outside, Some(Outside::Missing(_))) || old.outside.is_some() =>
                {
                    inner.extend(self.both(owner, name, [old, new], entries, is_inherited, listing));
                }
                (Some(old), new) => {
                    let (breaking, detail) = Removal {
                        surfaces: &self.surfaces,
                        owners: &owner.symbols,
                        name,
                        old: &old,
                        new: new.as_ref(),
                    }
                    .judge(&added);
                    listing.add_member(
                        owner.change(name, [Some(&old), None], Change::Removed, breaking, detail),
                        is_inherited,
                    );
                }
                (None, _) => {}
            }
        }
        for name in added {
            let (new, entry) = (self.find(owner, 1, name), all[1].named.get(name));
            let is_required = owner.symbols[1].is_only_a_type() && entry.is_some_and(|entry| !entry.is_optional);
            let detail =
                if is_required { "it is added, and an object of this type must have it" } else { "it is added" };
            let change = owner.change(name, [None, new.as_ref()], Change::Added, Breaking::No, detail.to_owned());
            listing.add_member(change, entry.is_some_and(|entry| entry.is_inherited));
        }
        inner.sort_by_cached_key(Owner::is_an_alias);
        inner
    }

    fn find(&self, owner: &Owner<'a>, side: usize, name: &str) -> Option<Symbol<'a>> {
        let surface = &self.surfaces[side];
        let is_listed = || {
            let members = surface.members(&owner.symbols[side]);
            members.named.contains_key(name) && !members.are_all_in_sight()
        };
        surface.member(&owner.symbols[side], name).or_else(|| is_listed().then(|| Symbol::outside(Outside::Unread)))
    }

    fn public_names<'m>(&self, owner: &Owner<'a>, side: usize, members: &'m Members<'a>) -> Vec<&'m str> {
        let (surface, symbol) = (&self.surfaces[side], &owner.symbols[side]);
        let is_package = symbol.main().is_some_and(|def| {
            def.kind == Kind::Module && def.source.path.contains("__init__.py") && !def.source.outline.has_listed_names
        });
        // What a module exports as a whole is its default. Its own members are names of the module.
        let (is_whole, is_root) = (is_default(symbol), owner.name.is_empty());
        let is_listed = |(name, entry): &(&String, &Entry<'a>)| {
            if is_whole
                && (is_root || owner.name == "default")
                && (entry.is_of_instance || is_constructor(name)) == is_root
            {
                return false;
            }
            if !surface.is_python() {
                return entry.is_public;
            }
            let found = || surface.member(symbol, name);
            // A package's imports from itself are what it offers. Its modules are compared by themselves.
            let is_offered = entry.is_public
                || (is_package
                    && !name.starts_with('_')
                    && found().is_some_and(|found| is_from_within(symbol, &found)));
            is_offered
                && !(symbol.package.is_some()
                    && found().is_some_and(|found| {
                        found.package.is_some_and(|module| module == format!("{}.{name}", owner.module))
                    }))
        };
        let mut names: Vec<_> = members.named.iter().filter(is_listed).map(|(name, _)| name.as_str()).collect();
        if is_whole && is_root && !members.named.contains_key("default") {
            names.push("default");
        }
        names
    }

    fn both(
        &mut self,
        owner: &Owner<'a>,
        name: &str,
        mut symbols: [Symbol<'a>; 2],
        entries: [Option<&Entry<'a>>; 2],
        is_inherited: bool,
        listing: &mut Listing,
    ) -> Option<Owner<'a>> {
        let differences = Differences::between(&self.surfaces, &symbols, entries);
        let change = |change, breaking, detail| {
            owner.change(name, [Some(&symbols[0]), Some(&symbols[1])], change, breaking, detail)
        };
        if let Some((breaking, detail)) = differences.summary() {
            listing.add_member(change(Change::Changed, breaking, detail), is_inherited);
        }
        if let Some(detail) = differences.deprecation {
            listing.add_member(change(Change::Deprecated, Breaking::No, detail), is_inherited);
        }
        let (module, name) = (owner.module.clone(), owner.name_of(name));
        if name.matches('.').count() >= MAX_DEPTH {
            return None;
        }
        for (parameter, symbols) in differences.mentioned {
            let name = if parameter.is_empty() { name.clone() } else { format!("{name}.{parameter}") };
            self.mentioned.push_back(Owner { module: module.clone(), name, symbols });
        }
        let is_own_module =
            matches!(self.surfaces[1].mode, Mode::Python(_)) && symbols[1].package.as_deref().is_some_and(is_public);
        let has_members = symbols.iter().all(|symbol| has_own_members(symbol, name == "default"));
        if name == "default" && owner.key() == Some([symbols[0].key()?, symbols[1].key()?]) {
            // The module has been seen under this key, but only as the owner of its own names.
            let inner = Owner { module, name, symbols: std::mem::take(&mut symbols) };
            let found = self.members(&inner, listing);
            self.mentioned.extend(found);
            return None;
        }
        (has_members && !is_own_module).then_some(Owner { module, name, symbols })
    }
}

/// Whether a Python package has the name from its own folder or from a private module, and so not just for its own use.
fn is_from_within(package: &Symbol, found: &Symbol) -> bool {
    let folder = package.main().and_then(|def| def.source.path.rsplit_once('/')).map_or("", |(folder, _)| folder);
    let is_within =
        |def: &Def| def.source.path.starts_with(folder) || def.source.path.replace("/__", "").contains("/_");
    found.outside.is_none() && found.main().is_none_or(is_within)
}

/// Whether the module is a function or a class.
fn is_default(module: &Symbol) -> bool {
    module.has(Kind::Module) && (module.has(Kind::Function) || module.has(Kind::Class))
}

/// A variable of a named type has the members of that type, which is compared by itself.
fn has_own_members(symbol: &Symbol, is_default: bool) -> bool {
    let is_owner = |def: &Def| match def.kind {
        Kind::Variable | Kind::Constant | Kind::Alias => {
            !def.members.is_empty() || (is_default && def.r#type.is_some())
        }
        Kind::Type => def.r#type.as_ref().is_none_or(|written| written.names.is_some() && written.options.len() == 1),
        _ => true,
    };
    symbol.defs.iter().any(is_owner)
}
