//! Which calls that worked a new signature refuses.

use shipdiff_syntax::outline::{Parameter, Passing, Type};

use super::successor::successor;
use crate::{names::Def, report::Breaking};

/// Each old overload is held against each new one.
const MAX_OVERLOADS: usize = 40;
const MAX_PARAMETERS: usize = 300;
const MAX_QUOTED_BYTES: usize = 60;

#[derive(Clone, PartialEq)]
pub(crate) struct Problem {
    pub breaking: Breaking,
    pub text: String,
}

#[derive(Default)]
pub(crate) struct Signature<'s, 'a> {
    pub parameters: Vec<Placed<'s, 'a>>,
    pub returns: Option<Typed<'s, 'a>>,
    pub is_async: bool,
    pub is_strict: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Placed<'s, 'a> {
    pub def: &'s Def<'a>,
    pub written: &'s Parameter,
}

#[derive(Clone, Copy)]
pub(crate) struct Typed<'s, 'a> {
    pub def: &'s Def<'a>,
    pub written: &'s Type,
}

/// Which way a value goes, and so whether a wider or a narrower type is harmless.
#[derive(Clone, Copy)]
pub(crate) enum Flow {
    In,
    Out,
}

impl Typed<'_, '_> {
    fn first_byte(&self) -> u8 {
        self.def.bytes(self.written.span).first().copied().unwrap_or_default()
    }

    pub fn is_spelled_out(&self) -> bool {
        self.first_byte() == b'{' && self.written.names.is_some()
    }

    /// `Map`, of `collections.Map<K, V> | null`.
    pub fn name(&self) -> Option<String> {
        let text = self.def.shown(self.written.span);
        let text = text.trim_start_matches("Promise<").trim_start_matches("Optional[").trim_start_matches(['"', '\'']);
        let dotted = text.split(|letter: char| !letter.is_alphanumeric() && !"_$.".contains(letter)).next()?;
        self.written.names.as_ref().and(dotted.rsplit('.').next()).filter(|name| !name.is_empty()).map(str::to_owned)
    }

    pub fn is_one_literal(&self) -> bool {
        self.written.options.len() == 1 && matches!(self.first_byte(), b'"' | b'\'' | b'0'..=b'9')
    }
}

impl<'s, 'a> Placed<'s, 'a> {
    pub fn typed(self) -> Option<Typed<'s, 'a>> {
        self.written.r#type.as_ref().map(|written| Typed { def: self.def, written })
    }

    pub fn label(self, position: usize) -> String {
        match (self.written.name.as_str(), self.written.passing) {
            ("", _) => format!("parameter {}", position + 1),
            (name, Passing::KeywordRest) => format!("the parameter `**{name}`"),
            (name, _) => format!("the parameter `{name}`"),
        }
    }
}

impl<'s, 'a> Signature<'s, 'a> {
    pub fn all_of(defs: &'s [Def<'a>]) -> Vec<Self> {
        let mut all = Vec::new();
        for (def, call) in defs.iter().flat_map(|def| def.calls.iter().map(move |call| (def, call))) {
            let parameters = call.parameters.iter().take(MAX_PARAMETERS).map(|written| Placed { def, written });
            match all.last_mut() {
                Some(Self { parameters: inherited, .. }) if def.is_record => {
                    for own in parameters {
                        match inherited.iter_mut().find(|field: &&mut Placed| field.written.name == own.written.name) {
                            Some(field) => *field = own,
                            None => inherited.push(own),
                        }
                    }
                }
                _ => all.push(Self {
                    parameters: parameters.collect(),
                    returns: call.returns.as_ref().map(|written| Typed { def, written }),
                    is_async: call.is_async,
                    is_strict: call.is_strict,
                }),
            }
        }
        all
    }

    pub fn positional(&self) -> Vec<Placed<'s, 'a>> {
        self.parameters
            .iter()
            .copied()
            .filter(|each| matches!(each.written.passing, Passing::Position | Passing::Either))
            .collect()
    }

    pub fn with(&self, passing: Passing) -> Option<Placed<'s, 'a>> {
        self.parameters.iter().copied().find(|each| each.written.passing == passing)
    }

    /// The parameter of `self` that takes what `old`, at that position, took.
    pub fn counterpart(&self, old: Placed, position: Option<usize>) -> Option<Placed<'s, 'a>> {
        let is_namesake = |new: &Placed| {
            new.written.name == old.written.name && !matches!(new.written.passing, Passing::Rest | Passing::KeywordRest)
        };
        match old.written.passing {
            Passing::Position => self.positional().get(position?).copied(),
            Passing::Either | Passing::Keyword => self.parameters.iter().copied().find(is_namesake),
            rest @ (Passing::Rest | Passing::KeywordRest) => self.with(rest),
        }
    }

    pub fn position_of(&self, parameter: Placed) -> Option<usize> {
        self.positional().iter().position(|each| std::ptr::eq(each.written, parameter.written))
    }

    /// The types that both give for one parameter, with its name.
    pub fn types_beside(&self, new: &Self) -> Vec<(&'s str, Typed<'s, 'a>, Typed<'s, 'a>)> {
        let pair = |old: &Placed<'s, 'a>| {
            let new = new.counterpart(*old, self.position_of(*old))?;
            Some((
                if new.written.name.is_empty() { "options" } else { new.written.name.as_str() },
                old.typed()?,
                new.typed()?,
            ))
        };
        let returns = self.returns.zip(new.returns).map(|(old, new)| ("return", old, new));
        self.parameters.iter().filter_map(pair).chain(returns).collect()
    }
}

pub(crate) fn compare_overloads(old: &[Signature], new: &[Signature]) -> Vec<Problem> {
    let worst = |problems: &Vec<Problem>| problems.iter().map(|problem| problem.breaking).min();
    let mut all = Vec::new();
    for (index, old) in old.iter().enumerate().take(MAX_OVERLOADS) {
        if new.get(index).is_some_and(|new| Comparison::of(old, new).is_empty()) {
            continue;
        }
        let candidates: Vec<_> = new.iter().take(MAX_OVERLOADS).map(|new| Comparison::of(old, new)).collect();
        let best = candidates
            .iter()
            .max_by_key(|problems| (problems.is_empty(), worst(problems), std::cmp::Reverse(problems.len())));
        for problem in best.into_iter().flatten() {
            // One signature may have been split into several, which take its calls between them.
            let is_certain = candidates.iter().all(|problems| problems.contains(problem));
            let breaking = if is_certain { problem.breaking } else { problem.breaking.max(Breaking::Maybe) };
            if all.iter().all(|known: &Problem| known.text != problem.text) {
                all.push(Problem { breaking, text: problem.text.clone() });
            }
        }
    }
    if all.is_empty() && new.len() > old.len() {
        all.push(Problem { breaking: Breaking::No, text: "it has a further overload".to_owned() });
    }
    all
}

pub(crate) fn compare_types(what: &str, old: Typed, new: Typed, flow: Option<Flow>) -> Option<Problem> {
    let (before, after) = (&old.written.options, &new.written.options);
    // A name's options are known only in the file that defines it, and the definition may have moved.
    let is_same = before == after || old.def.bytes(old.written.span) == new.def.bytes(new.written.span);
    // The members of two object types are compared one by one.
    if is_same || (old.is_spelled_out() && new.is_spelled_out() && before.len() == after.len()) {
        return None;
    }
    let holds = |wide: &[u64], narrow: &[u64]| narrow.iter().all(|option| wide.binary_search(option).is_ok());
    let [from, to] = [old, new].map(|typed| typed.def.shown(typed.written.span));
    let is_harmless = match flow {
        Some(Flow::In) => {
            holds(after, before) || matches!(to.rsplit('.').next(), Some("any" | "unknown" | "Any" | "object"))
        }
        Some(Flow::Out) => holds(before, after) || matches!(from.as_str(), "void" | "None"),
        None => false,
    };
    let how =
        if from.len().max(to.len()) <= MAX_QUOTED_BYTES { format!(" from `{from}` to `{to}`") } else { String::new() };
    Some(Problem {
        breaking: if is_harmless { Breaking::No } else { Breaking::Maybe },
        text: format!("{what} changes{how}"),
    })
}

/// Whether it has become `async` or ceased to be, or else whether its result has another type.
pub(crate) fn compare_results(old: &Signature, new: &Signature) -> Option<Problem> {
    let mut comparison = Comparison { old, new, problems: Vec::new() };
    comparison.results();
    comparison.problems.into_iter().next()
}

struct Comparison<'c, 's, 'a> {
    old: &'c Signature<'s, 'a>,
    new: &'c Signature<'s, 'a>,
    problems: Vec<Problem>,
}

impl<'c, 's, 'a> Comparison<'c, 's, 'a> {
    fn of(old: &'c Signature<'s, 'a>, new: &'c Signature<'s, 'a>) -> Vec<Problem> {
        let mut comparison = Self { old, new, problems: Vec::new() };
        let mut kept = Vec::new();
        for before in old.parameters.iter().copied() {
            let position = old.position_of(before);
            match new.counterpart(before, position) {
                Some(after) => {
                    kept.push(std::ptr::from_ref(after.written));
                    comparison.kept(before, after, position);
                }
                None => comparison.removed(before, position),
            }
        }
        for after in new.parameters.iter().copied().filter(|after| !kept.contains(&std::ptr::from_ref(after.written))) {
            comparison.added(after);
        }
        comparison.results();
        comparison.problems
    }

    /// Plain JavaScript takes any arguments, so its signature proves nothing.
    fn add(&mut self, breaking: Breaking, text: String) {
        let breaking = if self.old.is_strict && self.new.is_strict { breaking } else { breaking.max(Breaking::Maybe) };
        self.problems.push(Problem { breaking, text });
    }

    fn removed(&mut self, before: Placed, position: Option<usize>) {
        let label = before.label(position.unwrap_or(0));
        let (has_rest, has_keywords) =
            (self.new.with(Passing::Rest).is_some(), self.new.with(Passing::KeywordRest).is_some());
        let is_swallowed = match before.written.passing {
            Passing::Position => has_rest,
            Passing::Either | Passing::Keyword => has_keywords,
            // What it took may now be spelled out.
            Passing::Rest | Passing::KeywordRest => self.new.parameters.len() >= self.old.parameters.len(),
        };
        let is_private = before.written.name.starts_with('_') && before.written.is_optional;
        let names: Vec<_> = self.new.parameters.iter().map(|each| each.written.name.as_str()).collect();
        let hint = successor(&before.written.name, &names).filter(|_| before.written.passing != Passing::Position);
        let hint = hint.map(|name| format!(" (`{name}` may replace it)")).unwrap_or_default();
        self.add(
            if is_swallowed || is_private { Breaking::Maybe } else { Breaking::Yes },
            format!("{label} is removed{hint}"),
        );
    }

    fn added(&mut self, after: Placed) {
        let position = self.new.position_of(after);
        let label = after.label(position.unwrap_or(0));
        let takes_a_place = position.is_some_and(|position| position < self.old.positional().len());
        if after.written.is_optional || !self.new.is_strict || takes_a_place {
            let need = if after.written.is_optional || !self.new.is_strict { "" } else { ", and is required" };
            self.problems.push(Problem { breaking: Breaking::No, text: format!("{label} is added{need}") });
        } else {
            let was_in_rest =
                self.old.with(if position.is_some() { Passing::Rest } else { Passing::KeywordRest }).is_some();
            self.add(
                if was_in_rest { Breaking::Maybe } else { Breaking::Yes },
                format!("{label} is added, and is required"),
            );
        }
    }

    fn kept(&mut self, before: Placed, after: Placed, position: Option<usize>) {
        let (old, new, label) = (before.written, after.written, after.label(position.unwrap_or(0)));
        match (old.passing, new.passing, position.zip(self.new.position_of(after))) {
            (Passing::Either, Passing::Keyword, _) => self.add(Breaking::Yes, format!("{label} is now keyword-only")),
            (Passing::Either | Passing::Keyword, Passing::Position, _) => {
                self.add(Breaking::Yes, format!("{label} is now positional-only"))
            }
            (Passing::Position, _, Some((from, _))) => self.moved_by_name(before, after, from),
            (_, _, Some((from, to))) if from != to => {
                self.add(Breaking::Yes, format!("{label} moves from position {} to {}", from + 1, to + 1))
            }
            _ => {}
        }
        if old.is_optional && !new.is_optional && self.new.is_strict {
            self.add(Breaking::Yes, format!("{label} is now required"));
        } else if new.is_optional && !old.is_optional && self.new.is_strict {
            self.add(Breaking::No, format!("{label} is now optional"));
        }
        if let (Some(from), Some(to)) = (old.default, new.default)
            && before.def.bytes(from) != after.def.bytes(to)
        {
            let [from, to] = [before.def.shown(from), after.def.shown(to)];
            // A minifier renames what a default refers to.
            let plain =
                |text: &str| text.replace('\'', "\"").replace(' ', "").replace("!0", "true").replace("!1", "false");
            if plain(&from) != plain(&to) && (self.new.is_strict || old.name.len() > 2) {
                self.add(Breaking::Maybe, format!("the default of {label} changes from `{from:.60}` to `{to:.60}`"));
            }
        }
        if let (Some(from), Some(to)) = (before.typed(), after.typed()) {
            self.problems.extend(compare_types(&format!("the type of {label}"), from, to, Some(Flow::In)));
        }
    }

    /// Where only positions count, a name that turns up at another one shows that its meaning has moved.
    fn moved_by_name(&mut self, before: Placed, after: Placed, from: usize) {
        let name = &before.written.name;
        let Some(to) = self
            .new
            .positional()
            .iter()
            .position(|each| each.written.name == *name)
            .filter(|to| *to != from && name.len() > 2)
        else {
            return;
        };
        let options = |placed: Placed| placed.written.r#type.as_ref().map(|written| written.options.clone());
        let shares_nothing = options(before)
            .zip(options(after))
            .is_some_and(|(old, new)| old.iter().all(|option| !new.contains(option)));
        let text = format!("{} moves from position {} to {}", before.label(from), from + 1, to + 1);
        self.add(if shares_nothing { Breaking::Yes } else { Breaking::Maybe }, text);
    }

    fn results(&mut self) {
        let (old, new) = (self.old, self.new);
        let is_promised = |signature: &Signature| {
            signature.is_async || signature.returns.is_some_and(|typed| typed.written.is_promised)
        };
        let is_python =
            old.parameters.iter().chain(&new.parameters).any(|each| each.written.passing != Passing::Position);
        let returns_a_value = old
            .returns
            .is_some_and(|typed| !matches!(typed.def.bytes(typed.written.span), b"void" | b"any" | b"unknown"));
        match (is_promised(old), is_promised(new)) {
            (false, true) => {
                let may_be_awaited = |typed: Typed| {
                    let text = typed.def.shown(typed.written.span);
                    let is_alias = typed.def.source.outline.is_typescript && typed.written.names.is_some();
                    is_alias || ["Promise", "Awaitable", "Coroutine", "Future"].iter().any(|word| text.contains(word))
                };
                let is_spelled = old.returns.is_some_and(may_be_awaited);
                let is_certain = (new.is_async && new.is_strict || returns_a_value) && !is_spelled;
                let text = "it is now `async`".to_owned();
                return self
                    .problems
                    .push(Problem { breaking: if is_certain { Breaking::Yes } else { Breaking::Maybe }, text });
            }
            (true, false) if old.is_async && (new.is_strict || is_python) => {
                self.add(Breaking::Maybe, "it is no longer `async`".to_owned())
            }
            _ => {}
        }
        if let (Some(from), Some(to)) = (old.returns, new.returns) {
            self.problems.extend(compare_types("its result", from, to, Some(Flow::Out)));
        }
    }
}
