//! How one name differs between two releases, apart from its members.

use shipdiff_syntax::outline::{Kind, Type};

use super::signatures::{Problem, Signature, Typed, compare_overloads, compare_types};
use crate::{
    names::{Def, Entry, Members, Outside, Surface, Symbol},
    report::{Breaking, NameKind},
};

const MAX_PROBLEMS: usize = 6;

#[derive(Default)]
pub(crate) struct Differences<'a> {
    problems: Vec<Problem>,
    pub deprecation: Option<String>,
    /// The types that it names on both sides, each with the parameter that it is for.
    pub mentioned: Vec<(String, [Symbol<'a>; 2])>,
}

pub(crate) fn is_constructor(name: &str) -> bool {
    matches!(name, "constructor" | "__init__")
}

/// Whether a class takes just what its constructor says, and without one nothing.
pub(crate) fn has_plain_construction(class: &Symbol, members: &Members) -> bool {
    let is_decorated = class.defs.iter().any(|def| !def.decorators.is_empty());
    members.are_all_in_sight() && !is_decorated && !members.named.contains_key("__new__")
}

pub(crate) fn name_kind(symbol: Option<&Symbol>, is_member: bool) -> NameKind {
    match (symbol.map_or(Kind::Alias, Symbol::kind), is_member) {
        (Kind::Class, _) => NameKind::Class,
        (Kind::Function, false) => NameKind::Function,
        (Kind::Function, true) => NameKind::Method,
        (Kind::Enum, _) => NameKind::Enum,
        (Kind::Object | Kind::Constant | Kind::Variable, false) => NameKind::Variable,
        (Kind::Object | Kind::Constant | Kind::Variable, true) => NameKind::Property,
        (Kind::Module | Kind::Namespace, _) => NameKind::Namespace,
        (Kind::Interface, _) => NameKind::Interface,
        (Kind::Type, _) => NameKind::Type,
        (Kind::Alias, _) => NameKind::ReExport,
    }
}

impl<'a> Differences<'a> {
    pub fn between(surfaces: &[Surface<'_, 'a>; 2], symbols: &[Symbol<'a>; 2], entries: [Option<&Entry>; 2]) -> Self {
        let mut differences = Self { deprecation: deprecation(symbols), ..Self::default() };
        if let [Some(old), Some(new)] = entries {
            differences.compare_entries(old, new, symbols);
        }
        match (&symbols[0].outside, &symbols[1].outside) {
            (None, None) => {
                differences.compare_calls(surfaces, symbols);
                differences.compare_kinds(surfaces, symbols);
            }
            (None, Some(Outside::Foreign(name))) => {
                differences.add(Breaking::Maybe, format!("it is now `{name}`, of another package"))
            }
            _ => {}
        }
        differences
    }

    /// What matters to any use of the name, whether it is called or not.
    pub fn of_access(symbols: &[Symbol; 2], [old, new]: [&Entry; 2]) -> Option<String> {
        let mut differences = Self::default();
        differences.compare_entries(old, new, symbols);
        differences.problems.retain(|problem| problem.breaking == Breaking::Yes);
        Some(differences.summary()?.1)
    }

    pub fn deprecation_of_module(symbols: &[Symbol; 2]) -> Option<String> {
        symbols.iter().all(|symbol| symbol.kind() == Kind::Module).then(|| deprecation(symbols))?
    }

    /// A class without a constructor takes nothing.
    pub fn of_constructors(symbols: [Option<&Symbol>; 2]) -> Option<(Breaking, String)> {
        let [old, new] = symbols.map(|symbol| symbol.map(|symbol| Signature::all_of(&symbol.defs)).unwrap_or_default());
        let is_strict = old.iter().chain(&new).all(|signature| signature.is_strict);
        let [old, new] = [old, new]
            .map(|all| if all.is_empty() { vec![Signature { is_strict, ..Signature::default() }] } else { all });
        Self { problems: compare_overloads(&old, &new), ..Self::default() }.summary()
    }

    /// The worst first.
    pub fn summary(&self) -> Option<(Breaking, String)> {
        let mut problems: Vec<_> = self.problems.iter().collect();
        problems.sort_by_key(|problem| problem.breaking);
        let mut texts: Vec<_> = problems.iter().take(MAX_PROBLEMS).map(|problem| problem.text.clone()).collect();
        texts.extend((problems.len() > MAX_PROBLEMS).then(|| format!("and {} more", problems.len() - MAX_PROBLEMS)));
        Some((problems.first()?.breaking, texts.join("; ")))
    }

    fn add(&mut self, breaking: Breaking, text: impl Into<String>) {
        self.problems.push(Problem { breaking, text: text.into() });
    }

    fn compare_entries(&mut self, old: &Entry, new: &Entry, symbols: &[Symbol; 2]) {
        let is_of_class = |entry: &Entry| entry.defs.iter().all(|def| def.source.outline.is_typescript);
        if old.is_of_instance != new.is_of_instance
            && is_of_class(old)
            && is_of_class(new)
            && old.is_in_class
            && new.is_in_class
        {
            self.add(Breaking::Yes, if new.is_of_instance { "it is no longer static" } else { "it is now static" });
        }
        let [was_hidden, is_hidden] =
            [old, new].map(|entry| !entry.defs.is_empty() && entry.defs.iter().all(|def| def.is_for_types));
        if is_hidden && !was_hidden && !symbols[0].is_only_a_type() {
            self.add(Breaking::Yes, "it now exists only for type checkers");
        }
        let is_protected = |entry: &Entry| {
            entry.is_in_class && entry.defs.iter().any(|def| def.bytes(def.head).starts_with(b"protected "))
        };
        if is_protected(new) && !is_protected(old) {
            self.add(Breaking::Yes, "it is now `protected`");
        }
        if old.is_optional != new.is_optional {
            self.add(Breaking::Maybe, if new.is_optional { "it is now optional" } else { "it is now required" });
        }
        if !new.is_public
            && old.is_public
            && symbols[1].main().is_some()
            && new.defs.iter().any(|def| def.source.outline.has_listed_names)
        {
            self.add(Breaking::Maybe, "it is no longer in `__all__`");
        }
    }

    fn compare_calls(&mut self, surfaces: &[Surface<'_, 'a>; 2], symbols: &[Symbol<'a>; 2]) {
        // Two variables of one named type are compared as that type is.
        if symbols.iter().all(|symbol| symbol.defs.iter().all(|def| def.calls.is_empty() && def.r#type.is_some())) {
            return;
        }
        let defs = [0, 1].map(|side| {
            let own: Vec<_> = symbols[side].defs.iter().filter(|def| !def.calls.is_empty()).cloned().collect();
            if own.is_empty() { surfaces[side].members(&symbols[side]).callable_bases.clone() } else { own }
        });
        let [old, new] = [Signature::all_of(&defs[0]), Signature::all_of(&defs[1])];
        let [was_class, is_class] = [0, 1].map(|side| symbols[side].has(Kind::Class));
        match (old.is_empty(), new.is_empty()) {
            (false, false) => {
                let mut problems = compare_overloads(&old, &new);
                let is_new = |name: &&String| !defs[0].iter().any(|def| def.decorators.contains(name));
                if let Some(decorator) =
                    defs[1].iter().flat_map(|def| &def.decorators).filter(|name| *name != "overload").find(is_new)
                {
                    for problem in problems.iter_mut().filter(|problem| problem.breaking == Breaking::Yes) {
                        *problem = Problem {
                            breaking: Breaking::Maybe,
                            text: format!("{}, unless `@{decorator}` makes up for it", problem.text),
                        };
                    }
                }
                self.problems.extend(problems);
                if let ([old], [new]) = (&old[..], &new[..]) {
                    for (name, old, new) in old.types_beside(new) {
                        self.mention(surfaces, name, [old, new]);
                    }
                }
            }
            (false, true) if is_class => self.add(Breaking::Maybe, "it is now a class"),
            (false, true) if cannot_be_called(&surfaces[1], &symbols[1]) => {
                self.add(Breaking::Yes, "it can no longer be called as a function")
            }
            (false, true) if written_type(&symbols[1]).is_some() => {
                self.add(Breaking::Maybe, "it is no longer declared as a function")
            }
            (true, true) if was_class && !is_class && cannot_be_called(&surfaces[1], &symbols[1]) => {
                self.add(Breaking::Yes, "it is no longer a class")
            }
            (true, false) if was_class && !is_class => self.add(Breaking::Maybe, "it is now a function, and no class"),
            (true, false) if symbols[0].kind() == Kind::Constant => self.add(Breaking::Maybe, "it is now a function"),
            _ => {}
        }
    }

    fn compare_kinds(&mut self, surfaces: &[Surface<'_, 'a>; 2], symbols: &[Symbol<'a>; 2]) {
        let [old, new] = symbols;
        let is_value = [Kind::Function, Kind::Variable, Kind::Enum, Kind::Constant].iter().any(|kind| old.has(*kind));
        if is_value
            && new.is_only_a_type()
            && !surfaces[1].is_python()
            && self.problems.iter().all(|problem| problem.breaking != Breaking::Yes)
        {
            self.add(Breaking::Yes, "it is now only a type");
        }
        if let (Some(before), Some(after)) = (written_type(old), written_type(new)) {
            let is_a_setting =
                [&before, &after].iter().all(|typed| typed.def.kind == Kind::Variable && typed.is_one_literal());
            let what =
                if after.def.kind == Kind::Constant && !surfaces[1].is_python() { "its value" } else { "its type" };
            self.problems.extend(compare_types(what, before, after, None).filter(|_| !is_a_setting));
            self.mention(surfaces, "", [before, after]);
        }
        if symbols.iter().all(|symbol| symbol.has(Kind::Class) || symbol.has(Kind::Interface)) {
            let [before, after] = [0, 1].map(|side| surfaces[side].members(&symbols[side]));
            let last = |name: &str| name.rsplit('.').next().unwrap_or_default().to_owned();
            let kept: Vec<_> = after.foreign.iter().map(|name| last(name)).collect();
            for base in before.foreign.iter().filter(|base| !kept.contains(&last(base)) && after.open_because.is_none())
            {
                self.add(Breaking::Maybe, format!("it no longer has the members of `{base}`"));
            }
        }
    }

    fn mention(&mut self, surfaces: &[Surface<'_, 'a>; 2], name: &str, types: [Typed<'_, 'a>; 2]) {
        let follow = |side: usize| Some(surfaces[side].follow(types[side].def, types[side].written.names.as_ref()?));
        if let (Some(old), Some(new)) = (follow(0), follow(1))
            // A class that nothing exports is the package's own business, and two types of other names need have nothing in common.
            && [&old, &new].iter().all(|symbol| symbol.is_only_a_type())
            && (types[0].written.options == types[1].written.options || types.iter().all(Typed::is_spelled_out))
        {
            self.mentioned.push((name.to_owned(), [old, new]));
        }
    }
}

pub(crate) fn written_type<'s, 'a>(symbol: &'s Symbol<'a>) -> Option<Typed<'s, 'a>> {
    let of = |def: &'s Def<'a>| def.r#type.as_ref().map(|written: &Type| Typed { def, written });
    of(symbol.main()?)
}

pub(crate) fn cannot_be_called<'a>(surface: &Surface<'_, 'a>, symbol: &Symbol<'a>) -> bool {
    let is_inert = |def: &Def| match def.kind {
        Kind::Object | Kind::Enum | Kind::Module | Kind::Namespace => true,
        Kind::Constant => def.decorators.iter().all(|name| name.ends_with("property")),
        Kind::Interface | Kind::Type => def.r#type.is_none() && surface.members(symbol).foreign.is_empty(),
        Kind::Variable => {
            def.r#type.is_none() && def.source.outline.is_typescript && !def.members.is_empty() && def.bases.is_empty()
        }
        Kind::Class | Kind::Function | Kind::Alias => false,
    };
    symbol.defs.iter().all(is_inert) && !surface.members(symbol).named.contains_key("constructor")
}

pub(crate) fn deprecation([old, new]: &[Symbol; 2]) -> Option<String> {
    let with = |start: &str, text: &str| if text.is_empty() { start.to_owned() } else { format!("{start}: {text}") };
    if old.deprecation().is_some() {
        return None;
    }
    let [before, after] = [old, new].map(|symbol| symbol.defs.iter().flat_map(|def| &def.warnings).collect::<Vec<_>>());
    if let Some(reason) = new.deprecation() {
        return Some(with("it is deprecated", reason));
    }
    // A warning that is only reworded is no news.
    let mut fresh: Vec<_> = after
        .iter()
        .filter(|text| after.len() > before.len() && !before.contains(text))
        .map(|text| text.as_str())
        .collect();
    fresh.dedup();
    (!fresh.is_empty()).then(|| with("it gives a deprecation warning", fresh.join(" ").trim()))
}
