//! Works out, backwards from a node, which things of a package it may hold.
//!
//! It goes through the same flow as the search for effects. That one wants the single value that tells most, and imitates
//! decoders; this one wants every route, and reads types.

use std::rc::Rc;

use foldhash::HashMap;
use shipdiff_analysis::Way;
use shipdiff_archive::Snapshot;
use shipdiff_syntax::flow::{
    Call, Definition, EXPORTS, Flow, FunctionId, IMPORT, INSTANCE, Item, Key, Node, NodeId, Role, TOP, VariableId,
};

use crate::{
    imports::{Imported, Imports},
    model::{RouteId, Step},
    routes::Routes,
    sources::Source,
};

/// How many things one node is taken to hold, and how many assignments, returns or callers are looked at for it.
const MAX_CHOICES: usize = 12;
const MAX_DEPTH: usize = 300;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Value {
    Package {
        route: RouteId,
        is_guarded: bool,
    },
    Module(usize),
    Folder(Rc<str>),
    Function(usize, FunctionId),
    /// An object or a list that is written out.
    Literal(usize, NodeId),
    /// A variable into which something is put. A class and its instances are one.
    Holder(usize, VariableId),
}

pub(crate) type Values = Vec<Value>;

/// What a call is, by its callee.
pub(crate) enum Purpose {
    Import(Way),
    Instance,
    Plain,
}

pub(crate) struct Tracer<'a> {
    pub files: &'a Snapshot,
    pub sources: &'a [Option<Source>],
    pub imports: &'a Imports<'a>,
    pub routes: Routes,
    /// By file and node. One that is being worked out is here as nothing, which ends any cycle.
    known: Vec<Vec<Option<Values>>>,
    members: HashMap<(Value, &'a str), Option<Values>>,
    /// By file, whether each node's value is put to any use.
    pub used: HashMap<usize, Vec<bool>>,
    /// By file and call, the routes that end in it.
    pub called: HashMap<(usize, NodeId), Values>,
    /// By file and function, the first few calls of it.
    callers: HashMap<(usize, FunctionId), Vec<(usize, Call)>>,
    barrels: HashMap<(usize, VariableId), Rc<Bases<'a>>>,
    depth: usize,
}

/// What a holder takes further members from. A module may re-export thousands of others.
#[derive(Default)]
struct Bases<'a> {
    /// The modules whose names are all spelled out, by those names.
    by_name: HashMap<&'a [u8], Values>,
    others: Values,
}

impl<'a> Tracer<'a> {
    pub fn new(files: &'a Snapshot, sources: &'a [Option<Source>], imports: &'a Imports<'a>) -> Self {
        let (routes, members, used, called, callers, barrels, depth) = Default::default();
        Self {
            files,
            sources,
            imports,
            routes,
            known: vec![Vec::new(); sources.len()],
            members,
            used,
            called,
            callers,
            barrels,
            depth,
        }
    }

    /// Learns who calls each function, and forgets what was worked out without knowing that.
    pub fn find_callers(&mut self) {
        let mut callers = HashMap::<_, Vec<_>>::default();
        for (file, source) in self.sources.iter().enumerate() {
            let calls = source.iter().flat_map(|source| {
                source.flow.calls.iter().filter(|call| !source.flow.items(call.arguments).is_empty())
            });
            for call in calls {
                let mut callees = self.values(file, call.callee);
                if let [Value::Module(module)] = callees[..] {
                    callees = self.read(module, EXPORTS, NodeId::MAX - 1);
                }
                for callee in callees {
                    let Value::Function(at, function) = callee else { continue };
                    let known = callers.entry((at, function)).or_default();
                    known.extend((known.len() < MAX_CHOICES).then_some((file, *call)));
                }
            }
        }
        *self = Self { callers, ..Self::new(self.files, self.sources, self.imports) };
    }

    pub fn source(&self, file: usize) -> &'a Source {
        self.sources[file].as_ref().expect("only a file that was read has values")
    }

    fn flow(&self, file: usize) -> &'a Flow {
        &self.source(file).flow
    }

    pub fn values(&mut self, file: usize, node: NodeId) -> Values {
        let count = self.flow(file).nodes.len();
        self.known[file].resize(count, None);
        if let Some(known) = &self.known[file][node as usize] {
            return known.clone();
        }
        if self.depth == MAX_DEPTH {
            return Vec::new();
        }
        self.known[file][node as usize] = Some(Vec::new());
        self.depth += 1;
        let values = distinct(self.work_out(file, node));
        self.depth -= 1;
        self.known[file][node as usize] = Some(values.clone());
        values
    }

    fn any_of(&mut self, file: usize, nodes: impl IntoIterator<Item = NodeId>) -> Values {
        nodes.into_iter().take(MAX_CHOICES).flat_map(|node| self.values(file, node)).collect()
    }

    fn work_out(&mut self, file: usize, node: NodeId) -> Values {
        let flow = self.flow(file);
        match flow.node(node) {
            Node::Read(variable) => self.read(file, variable, node),
            Node::Member { object, name } => {
                let owners = self.values(file, object);
                let found = self.member_of_any(&owners, flow.name(name)).unwrap_or_default();
                let is_guarded =
                    self.source(file).dialect.is_python() && flow.offset_of(node).is_some_and(|at| flow.is_guarded(at));
                if is_guarded { guarded(found) } else { found }
            }
            Node::Call(call) => self.result(file, flow.call(call)),
            Node::Function(function) => vec![Value::Function(file, function)],
            Node::Object(_) | Node::List(_) => vec![Value::Literal(file, node)],
            Node::Either(items) => self.any_of(file, flow.items(items).iter().map(|item| item.value)),
            Node::Parameter { function, index } => self.parameter(file, function, index as usize),
            Node::Element(sequence) => self.elements(file, sequence),
            // `Base[T]` is `Base`.
            Node::Index { object, .. } if self.source(file).dialect.is_python() => {
                let mut generics = self.values(file, object);
                generics.retain(|value| matches!(value, Value::Package { route, .. } if self.routes.is_a_name(*route)));
                generics
            }
            _ => Vec::new(),
        }
    }

    fn elements(&mut self, file: usize, sequence: NodeId) -> Values {
        let mut elements = Vec::new();
        for list in self.values(file, sequence) {
            if let Value::Literal(file, node) = list
                && let Node::List(items) = self.flow(file).node(node)
            {
                elements.extend(self.any_of(file, self.flow(file).items(items).iter().map(|item| item.value)));
            }
        }
        elements
    }

    fn read(&mut self, file: usize, variable: VariableId, at: NodeId) -> Values {
        let flow = self.flow(file);
        let definitions = flow.definitions(variable);
        let (before, after) = definitions.split_at(definitions.partition_point(|definition| definition.at <= at));
        // Another function can assign to it at any time.
        let (reader, is_outside) = (flow.function_of(at), at >= flow.function(TOP).nodes.end);
        let is_foreign = |definition: &&Definition| definition.function != reader || is_outside;
        let (mut found, mut is_settled) = (Vec::new(), false);
        let later = after.iter().take(MAX_CHOICES).filter(is_foreign);
        for definition in before.iter().rev().take(MAX_CHOICES).chain(later) {
            if !is_settled || is_foreign(&definition) {
                is_settled |= !is_foreign(&definition) && at < definition.until;
                found.extend(self.values(file, definition.value));
            }
        }
        if !flow.fields(variable).is_empty() {
            found.push(Value::Holder(file, variable));
        }
        // `from package import *`.
        if let Some(name) = flow.global_name(variable)
            && definitions.is_empty()
            && self.source(file).dialect.is_python()
        {
            found.extend(self.member(&Value::Holder(file, EXPORTS), name).unwrap_or_default());
        }
        found
    }

    /// What its callers give.
    fn parameter(&mut self, file: usize, function: FunctionId, index: usize) -> Values {
        let flow = self.flow(file);
        if let Some(call) = flow.function(function).written_in
            && let Node::Member { object, name } = flow.node(flow.call(call).callee)
            && (flow.name(name), index) == ("then", 0)
        {
            return self.values(file, object);
        }
        let name = flow.key_name(flow.items(flow.function(function).parameters)[index].key);
        let mut given = Vec::new();
        for (file, call) in self.callers.get(&(file, function)).cloned().unwrap_or_default() {
            let (flow, arguments) = (self.flow(file), self.flow(file).items(call.arguments));
            let by_name = arguments.iter().find(|item| name.is_some() && flow.key_name(item.key) == name);
            let argument = by_name.or(arguments.get(index).filter(|item| item.key == Key::None));
            given.extend(argument.map(|item| self.values(file, item.value)).unwrap_or_default());
        }
        given
    }

    /// `None` if none of them is known to have such a member.
    pub fn member_of_any(&mut self, owners: &[Value], name: &'a str) -> Option<Values> {
        let found = owners.iter().filter_map(|owner| self.member(owner, name));
        found.reduce(|all, more| [all, more].concat())
    }

    fn member(&mut self, owner: &Value, name: &'a str) -> Option<Values> {
        if let Value::Package { route, is_guarded } = *owner {
            let route = self.routes.add(Some(route), Step::Member(name.to_owned()))?;
            return Some(vec![Value::Package { route, is_guarded }]);
        }
        let key = (owner.clone(), name);
        if let Some(known) = self.members.get(&key) {
            return known.clone();
        }
        if self.depth == MAX_DEPTH {
            return None;
        }
        self.members.insert(key.clone(), None);
        self.depth += 1;
        let found = self.own_member(owner, name).map(distinct);
        self.depth -= 1;
        self.members.insert(key, found.clone());
        found
    }

    fn own_member(&mut self, owner: &Value, name: &'a str) -> Option<Values> {
        match *owner {
            Value::Module(file) => {
                let exports = self.read(file, EXPORTS, NodeId::MAX - 1);
                let is_common = name == "default" && self.flow(file).fields_named(EXPORTS, Some(b"default")).is_empty();
                if is_common { Some(exports) } else { self.member_of_any(&exports, name) }
            }
            Value::Folder(ref folder) => {
                let module = self.imports.python_at(&format!("{folder}{name}")).and_then(|found| self.value_of(found));
                let initialiser = self.files.position(&format!("{folder}__init__.py"));
                let initialiser = initialiser.and_then(|file| self.value_of(Imported::File(file)));
                let defined = initialiser.and_then(|initialiser| self.member(&initialiser, name));
                Some(module.into_iter().chain(defined.into_iter().flatten()).collect())
                    .filter(|all: &Values| !all.is_empty())
            }
            Value::Literal(file, node) => {
                let Node::Object(items) = self.flow(file).node(node) else { return None };
                let flow = self.flow(file);
                match flow.property(items, name.as_bytes()) {
                    Some(item) => Some(self.values(file, item.value)),
                    None => {
                        let bases = self.any_of(file, flow.spreads(items).map(|item| item.value));
                        self.inherited(bases, name)
                    }
                }
            }
            Value::Holder(file, variable) => match self.flow(file).fields_named(variable, Some(name.as_bytes())) {
                [] => {
                    let bases = self.sorted_bases(file, variable);
                    self.inherited(
                        bases
                            .by_name
                            .get(name.as_bytes())
                            .into_iter()
                            .flatten()
                            .chain(&bases.others)
                            .cloned()
                            .collect(),
                        name,
                    )
                }
                fields => Some(self.any_of(file, fields.iter().map(|field| field.item.value))),
            },
            Value::Function(..) | Value::Package { .. } => None,
        }
    }

    fn bases(&self, file: usize, variable: VariableId) -> impl Iterator<Item = Item> + use<'a> {
        self.flow(file)
            .fields_named(variable, None)
            .iter()
            .map(|field| field.item)
            .filter(|item| item.key == Key::Spread)
    }

    fn sorted_bases(&mut self, file: usize, variable: VariableId) -> Rc<Bases<'a>> {
        if let Some(known) = self.barrels.get(&(file, variable)) {
            return known.clone();
        }
        let mut bases = Bases::default();
        for base in self.bases(file, variable).flat_map(|base| self.values(file, base.value)).collect::<Vec<_>>() {
            match base {
                Value::Module(module)
                    if self.flow(module).definitions(EXPORTS).is_empty()
                        && self.bases(module, EXPORTS).next().is_none() =>
                {
                    let flow = self.flow(module);
                    let names = flow.fields(EXPORTS).iter().filter_map(|field| flow.key_name(field.item.key));
                    names.for_each(|name| bases.by_name.entry(name).or_default().push(base.clone()));
                }
                other => bases.others.push(other),
            }
        }
        self.barrels.entry((file, variable)).or_insert(Rc::new(bases)).clone()
    }

    /// A package is taken to have any name, so the project's own bases are asked first.
    fn inherited(&mut self, bases: Values, name: &'a str) -> Option<Values> {
        let (foreign, own): (Vec<_>, Vec<_>) =
            bases.into_iter().partition(|base| matches!(base, Value::Package { .. }));
        self.member_of_any(&own, name).or_else(|| self.member_of_any(&foreign, name))
    }

    pub fn value_of(&mut self, imported: Imported) -> Option<Value> {
        match imported {
            Imported::File(file) => self.sources[file].as_ref().map(|_| Value::Module(file)),
            Imported::Folder(folder) => Some(Value::Folder(folder.into())),
            Imported::Package(import) => {
                Some(Value::Package { route: self.routes.add(None, Step::Import(import))?, is_guarded: false })
            }
        }
    }

    pub fn purpose(&self, file: usize, call: Call) -> Purpose {
        let (flow, is_python) = (self.flow(file), self.source(file).dialect.is_python());
        match flow.node(call.callee) {
            Node::Global(name) if flow.name(name) == IMPORT => {
                Purpose::Import(if is_python { Way::Python } else { Way::Import })
            }
            Node::Global(name) if flow.name(name) == INSTANCE => Purpose::Instance,
            Node::Read(_) | Node::Member { .. } if is_python && self.is_written_as(file, call, &["import_module"]) => {
                Purpose::Import(Way::Python)
            }
            Node::Member { .. } if !is_python && self.is_written_as(file, call, &["require.resolve"]) => {
                Purpose::Import(Way::Require)
            }
            Node::Read(variable) if !is_python && self.is_require(file, variable) => Purpose::Import(Way::Require),
            _ => Purpose::Plain,
        }
    }

    /// Whether the callee's text ends with one of these.
    pub fn is_written_as(&self, file: usize, call: Call, endings: &[&str]) -> bool {
        let source = self.source(file);
        let Some(start) = source.flow.offset_of(call.callee) else { return false };
        let name =
            source.text[start as usize..].iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_');
        let written = &source.text[..start as usize + name.count()];
        endings.iter().any(|ending| written.ends_with(ending.as_bytes()))
    }

    fn is_require(&self, file: usize, variable: VariableId) -> bool {
        let flow = self.flow(file);
        match flow.definitions(variable) {
            [only] => {
                matches!(flow.node(only.value), Node::Call(call) if self.is_written_as(file, flow.call(call), &["createRequire"]))
            }
            _ => flow.global_name(variable) == Some("require"),
        }
    }

    fn result(&mut self, file: usize, call: Call) -> Values {
        let flow = self.flow(file);
        let arguments = flow.items(call.arguments);
        let (made, own) = match (self.purpose(file, call), arguments) {
            (Purpose::Import(way), [first, ..]) => {
                let Node::Text { text, .. } = flow.node(first.value) else { return Vec::new() };
                let imported = self.imports.resolve(&self.files.files()[file].path, way, flow.name(text));
                let found = Vec::from_iter(imported.and_then(|imported| self.value_of(imported)));
                let found = if flow.is_guarded(call.span.start) { guarded(found) } else { found };
                found.into_iter().partition(|value| matches!(value, Value::Package { .. }))
            }
            (Purpose::Instance, [of, given @ ..]) => {
                let types = self.values(file, of.value);
                let (foreign, own): (Vec<_>, Vec<_>) =
                    types.into_iter().partition(|value| matches!(value, Value::Package { .. }));
                (self.go_on(&foreign, |this| Step::Instance(this.arguments(file, given))), own)
            }
            _ => {
                let (mut foreign, mut own) = (Vec::new(), Vec::new());
                let callees = self.values(file, call.callee);
                self.sort_callees(callees, &mut foreign, &mut own);
                let made = self.go_on(&foreign, |this| Step::Call(this.arguments_of(file, call)));
                // An instance of the project's own class has the members of its bases through that class.
                if own.iter().any(|value| matches!(value, Value::Holder(..))) {
                    self.called.insert((file, call.node), made);
                    return own;
                }
                (made, own)
            }
        };
        if !made.is_empty() {
            self.called.insert((file, call.node), made.clone());
        }
        [made, own].concat()
    }

    /// Puts the callees that are a package's into `foreign`, and what the others give into `own`.
    fn sort_callees(&mut self, mut pending: Values, foreign: &mut Values, own: &mut Values) {
        let mut seen = Vec::new();
        while let Some(callee) = pending.pop() {
            if seen.len() == 4 * MAX_CHOICES || seen.contains(&callee) {
                continue;
            }
            seen.push(callee.clone());
            match callee {
                Value::Package { .. } => foreign.push(callee),
                Value::Module(file) => pending.extend(self.read(file, EXPORTS, NodeId::MAX - 1)),
                Value::Function(file, function) => {
                    let flow = self.flow(file);
                    own.extend(
                        self.any_of(file, flow.items(flow.function(function).returns).iter().map(|item| item.value)),
                    );
                }
                Value::Holder(file, variable) if variable != EXPORTS => {
                    let flow = self.flow(file);
                    let is_constructor = |definition: &Definition| matches!(flow.node(definition.value), Node::Function(id) if flow.function(id).role == Role::Constructor);
                    // A class without a constructor has no definition, and takes what its first base does.
                    let definitions = flow.definitions(variable);
                    if definitions.is_empty() {
                        pending.extend(self.any_of(file, self.bases(file, variable).take(1).map(|base| base.value)));
                    }
                    if definitions.iter().all(is_constructor)
                        && !own.iter().any(|value| matches!(value, Value::Holder(..)))
                    {
                        own.push(callee);
                    }
                }
                Value::Holder(..) | Value::Folder(_) | Value::Literal(..) => {}
            }
        }
    }

    /// Takes one step from each of the package's values.
    pub fn go_on(&mut self, values: &[Value], step: impl FnOnce(&mut Self) -> Step) -> Values {
        if values.is_empty() {
            return Vec::new();
        }
        let step = step(self);
        let next = |value: &Value| {
            let Value::Package { route, is_guarded } = *value else { return None };
            Some(Value::Package { route: self.routes.add(Some(route), step.clone())?, is_guarded })
        };
        values.iter().filter_map(next).collect()
    }
}

fn distinct(values: Values) -> Values {
    let mut kept = Vec::new();
    for value in values {
        if kept.len() < MAX_CHOICES && !kept.contains(&value) {
            kept.push(value);
        }
    }
    kept
}

fn guarded(mut values: Values) -> Values {
    for value in &mut values {
        if let Value::Package { is_guarded, .. } = value {
            *is_guarded = true;
        }
    }
    values
}
