//! Goes through every node of a project, and notes those that use a package.

use foldhash::HashSet;
use rayon::prelude::*;
use shipdiff_analysis::{Way, facts::Facts};
use shipdiff_archive::Snapshot;
use shipdiff_syntax::flow::{Call, Key, Node, NodeId};

use crate::{
    imports::Imports,
    model::{Place, Route, RouteId, Step, Unread, Usage},
    sources::Source,
    tracer::{Purpose, Tracer, Value},
};

pub fn usage(files: &Snapshot, facts: &Facts) -> Usage {
    let read: Vec<_> = files.files().par_iter().map(|file| Source::read(file, facts)).collect();
    let (mut usage, mut sources) = (Usage::default(), Vec::new());
    for (file, source) in read.into_iter().enumerate() {
        let note = |cause: &String| usage.unread.push(Unread { file, cause: cause.clone() });
        sources.push(source.and_then(|source| source.inspect_err(note).ok()));
    }
    let imports = Imports::new(files, facts);
    let mut finder =
        Finder { tracer: Tracer::new(files, &sources, &imports), usage, file: 0, tested: HashSet::default() };
    finder.tracer.find_callers();
    for (file, source) in sources.iter().enumerate() {
        finder.enter(file);
        (0..source.as_ref().map_or(0, |source| source.flow.nodes.len()))
            .for_each(|node| finder.look_at(node as NodeId));
    }
    finder.usage.computed_imports.dedup();
    Usage { routes: finder.tracer.routes.all, ..finder.usage }
}

struct Finder<'a> {
    tracer: Tracer<'a>,
    usage: Usage,
    file: usize,
    /// The routes of which this file asks whether they are there.
    tested: HashSet<RouteId>,
}

impl Finder<'_> {
    fn enter(&mut self, file: usize) {
        (self.file, self.tested) = (file, HashSet::default());
        for node in self.tracer.sources[file].iter().flat_map(|source| source.flow.tested()) {
            for value in self.tracer.values(file, *node) {
                if let Value::Package { route, .. } = value
                    && self.tracer.routes.is_a_name(route)
                {
                    self.tested.insert(route);
                }
            }
        }
    }

    fn is_tested(&self, route: RouteId) -> bool {
        match &self.tracer.routes.all[route] {
            Route { step: Step::Member(_), .. } => self.tested.contains(&route),
            Route { step: Step::Call(_), parent: Some(callee) } => self.tested.contains(callee),
            _ => false,
        }
    }

    fn look_at(&mut self, node: NodeId) {
        let source = self.tracer.source(self.file);
        let (flow, offset) = (&source.flow, source.flow.offset_of(node));
        match (flow.node(node), offset) {
            (Node::Call(call), _) => self.call(flow.call(call)),
            (Node::Member { name, .. }, Some(offset)) => self.name(node, Some(flow.name(name)), offset),
            (Node::Read(_), Some(offset)) => self.name(node, None, offset),
            (Node::Index { object, .. }, Some(offset)) => self.handed_on(object, offset),
            // What is taken out of these again is mostly picked by a computed key.
            (Node::List(items), Some(offset)) => {
                flow.items(items).iter().for_each(|item| self.handed_on(item.value, offset))
            }
            (Node::Object(items), Some(offset)) if source.dialect.is_python() => {
                flow.items(items).iter().for_each(|item| self.handed_on(item.value, offset));
            }
            _ => {}
        }
    }

    /// `member` is the name that the node picks, if it picks one.
    fn name(&mut self, node: NodeId, member: Option<&str>, offset: u32) {
        let values = self.tracer.values(self.file, node);
        for value in &values {
            let Value::Package { route, .. } = *value else { continue };
            let Step::Member(name) = &self.tracer.routes.all[route].step else { continue };
            let is_mention = member != Some(name);
            if !is_mention || self.tracer.routes.is_a_name(route) {
                let place = self.place(value, &values, offset);
                self.usage.places.extend(place.map(|place| Place { is_mention, ..place }));
            }
        }
    }

    fn call(&mut self, call: Call) {
        let source = self.tracer.source(self.file);
        let (flow, mut arguments) = (&source.flow, source.flow.items(call.arguments));
        self.tracer.values(self.file, call.node);
        match self.tracer.purpose(self.file, call) {
            Purpose::Import(Way::Python) => arguments = &[],
            Purpose::Import(_) => {
                if arguments.first().is_some_and(|first| self.may_name_a_package(first.value)) {
                    self.usage.computed_imports.push(self.file);
                }
            }
            Purpose::Instance => arguments = &arguments[1..],
            Purpose::Plain => {
                self.named_in_text(call);
                // `getattr(module, "name")` and `spyOn(module, "name")` ask for one name, and no more.
                let names_a_member =
                    arguments.get(1).is_some_and(|second| matches!(flow.node(second.value), Node::Text { .. }));
                for argument in
                    arguments.iter().skip(usize::from(names_a_member)).filter(|item| item.key != Key::Spread)
                {
                    self.handed_on(argument.value, flow.offset_of(argument.value).unwrap_or(call.span.start));
                }
            }
        }
        let made = self.tracer.called.remove(&(self.file, call.node)).unwrap_or_default();
        for value in &made {
            let Some(mut place) = self.place(value, &made, flow.offset_of(call.callee).unwrap_or(call.span.start))
            else {
                continue;
            };
            let parts = self.tracer.parts(self.file, arguments).into_iter();
            place.parts = parts.map(|(index, key, offset)| (index, key, source.line_at(offset))).collect();
            if place.parts.iter().all(|part| part.2 == place.line) {
                place.parts.clear();
            }
            self.usage.places.push(place);
        }
    }

    /// `mock.patch("a.b")`, `patch.object(a, "b")` and their like fail if there is no such name.
    fn named_in_text(&mut self, call: Call) {
        let source = self.tracer.source(self.file);
        let (flow, arguments) = (&source.flow, source.flow.items(call.arguments));
        let text = |index: usize| match flow.node(arguments.get(index)?.value) {
            Node::Text { text, at, .. } => Some((flow.name(text), at)),
            _ => None,
        };
        let is_one_of = |names: &[&str]| self.tracer.is_written_as(self.file, call, names);
        let may_create =
            || arguments.iter().any(|item| matches!(flow.key_name(item.key), Some(b"create" | b"raising")));
        let (mut values, names, offset) = match (text(0), text(1)) {
            (Some((dotted, offset)), _)
                if source.dialect.is_python() && is_one_of(&["patch", ".setattr"]) && !may_create() =>
            {
                let Some((top, names)) = dotted.split_once('.') else { return };
                let imported =
                    self.tracer.imports.resolve(&self.tracer.files.files()[self.file].path, Way::Python, top);
                (Vec::from_iter(imported.and_then(|imported| self.tracer.value_of(imported))), names, offset)
            }
            (None, Some((name, offset))) if is_one_of(&["patch.object", ".setattr", "spyOn"]) && !may_create() => {
                (self.tracer.values(self.file, arguments[0].value), name, offset)
            }
            _ => return,
        };
        for name in names.split('.') {
            values = self.tracer.member_of_any(&values, name).unwrap_or_default();
            for value in &values {
                self.usage.places.extend(self.place(value, &values, offset));
            }
        }
    }

    /// Whether a specifier is computed, and does not start as a path does.
    fn may_name_a_package(&self, specifier: NodeId) -> bool {
        let flow = &self.tracer.source(self.file).flow;
        match flow.node(specifier) {
            Node::Text { .. } | Node::Call(_) => false,
            Node::Sum(terms) => {
                !matches!(flow.node(flow.items(terms)[0].value), Node::Text { text, .. } if flow.name(text).starts_with('.'))
            }
            _ => true,
        }
    }

    fn handed_on(&mut self, node: NodeId, offset: u32) {
        let mut names = self.tracer.values(self.file, node);
        names.retain(|value| matches!(value, Value::Package { route, .. } if self.tracer.routes.is_a_name(*route)));
        for value in self.tracer.go_on(&names, |_| Step::HandedOn) {
            self.usage.places.extend(self.place(&value, &[], offset));
        }
    }

    /// `choices` are all that the node may hold.
    fn place(&self, value: &Value, choices: &[Value], offset: u32) -> Option<Place> {
        let Value::Package { route, is_guarded } = *value else { return None };
        let source = self.tracer.source(self.file);
        let has_rival = choices.iter().any(|other| !matches!(other, Value::Holder(..)) && !self.is_alike(value, other));
        // TypeScript refuses a name that is gone, whatever is asked of it.
        let is_allowed_for = if source.dialect.is_python() {
            source.flow.is_guarded(offset)
        } else {
            !source.is_typed() && self.is_tested(route)
        };
        Some(Place {
            route,
            file: self.file,
            line: source.line_at(offset),
            parts: Vec::new(),
            is_mention: false,
            is_unsure: is_guarded || has_rival || is_allowed_for,
            is_typed: source.is_typed(),
        })
    }

    /// Whether both go by the same names, as two instances of one class do however they were made.
    fn is_alike(&self, one: &Value, other: &Value) -> bool {
        let (Value::Package { route: one, .. }, Value::Package { route: other, .. }) = (one, other) else {
            return false;
        };
        let names = |route| {
            self.tracer.routes.steps_back(route).filter(|step| matches!(step, Step::Import(_) | Step::Member(_)))
        };
        names(*one).eq(names(*other))
    }
}
