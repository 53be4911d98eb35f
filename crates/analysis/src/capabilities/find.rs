//! Finds a module's capabilities by the values of its imports, and of the names that the table of APIs has.

use std::{cell::LazyCell, sync::LazyLock};

use foldhash::{HashMap, HashSet};
use shipdiff_syntax::{
    flow::{Call, Flow, Node, NodeId, TOP},
    module::{Loader, Sighting},
};

use super::kinds::{Capabilities, Capability};
use crate::{
    addresses::starts_as_url,
    apis::{
        names::{canonical_module, last_name, root},
        signature::Role,
        table::{HTTP_VERBS, functions, is_inert, signature_of, single_purpose_modules},
    },
    facts::code::Code,
    id::ModuleId,
    modules::Modules,
    reader::Reader,
    sites::literals::offset_of,
    values::{
        evaluator::{Evaluator, Scope},
        value::Value,
    },
};

/// A wallet's requests go to an extension of the browser.
const WALLETS: [&str; 2] = ["ethereum", "solana"];
const ENVIRONMENT_NAMES: [&str; 3] = ["env", "environ", "environb"];
/// Members of Python's environment that give all of it.
const WHOLE_MEMBERS: [&str; 4] = ["copy", "items", "keys", "values"];

/// The last names that are worth working out, with what each may give. Importing a module of one purpose counts by itself.
pub static TELLING_NAMES: LazyLock<HashMap<String, Capability>> = LazyLock::new(|| {
    let mut names = HashMap::default();
    let is_in_module =
        |path: &str| [Loader::Node, Loader::Python].into_iter().any(|loader| of_module(loader, path).is_some());
    for (path, signature) in functions().filter(|(path, _)| !is_in_module(path) && !WALLETS.contains(&root(path))) {
        names.extend(Capability::of(signature.action).map(|capability| (last_name(&path).to_owned(), capability)));
    }
    for (action, modules) in single_purpose_modules(Loader::Python) {
        let nested = modules.split(' ').filter(|module| module.contains('.'));
        names.extend(nested.filter_map(|module| Some((last_name(module).to_owned(), Capability::of(*action)?))));
    }
    names.extend(ENVIRONMENT_NAMES.map(|name| (name.to_owned(), Capability::Environment)));
    names
});

/// For a module of one purpose, or a name within one.
fn of_module(loader: Loader, path: &str) -> Option<Capability> {
    let is_within =
        |module: &str| path.strip_prefix(module).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    let (action, _) = single_purpose_modules(loader).iter().find(|(_, modules)| modules.split(' ').any(is_within))?;
    Capability::of(*action)
}

/// They depend on no other file.
pub fn capabilities_in(modules: &Modules, module: ModuleId, code: &Code) -> Capabilities {
    let reader = Reader::confined(modules);
    let evaluator = Evaluator::new(&reader);
    let Some(scope) = evaluator.scope(module, None) else { return Capabilities::new() };
    let mut search = Search { evaluator, scope, text: &code.text, found: Capabilities::new(), passed: 0 };
    if let Some(offset) = code.module.exec_statement {
        search.add(Capability::Eval, "exec", offset);
    }
    let consumers = LazyCell::new(|| Consumers::of(scope.flow));
    for (node, id) in scope.flow.nodes.iter().zip(0..) {
        match *node {
            Node::Text { at, .. } => search.passed = at,
            Node::Call(call) => search.call(scope.flow.call(call), &consumers),
            Node::Member { name, .. } => search.name(id, scope.flow.name(name), &consumers),
            Node::Read(variable) => {
                if let Some(name) = scope.flow.global_name(variable) {
                    search.name(id, name, &consumers);
                }
            }
            _ => {}
        }
    }
    search.found
}

/// What is done with each node's value. Most modules never need it.
struct Consumers<'f> {
    members: HashMap<NodeId, Vec<&'f str>>,
    calls: HashMap<NodeId, Call>,
    /// Those that are passed, stored or gone through as a whole.
    whole: HashSet<NodeId>,
    /// For one that is given to a variable, the nodes that read that variable.
    reads: HashMap<NodeId, Vec<NodeId>>,
}

impl<'f> Consumers<'f> {
    fn of(flow: &'f Flow) -> Self {
        let mut members = HashMap::<_, Vec<_>>::default();
        let mut whole: HashSet<_> = flow.passed_nodes().collect();
        let mut by_variable = HashMap::<_, Vec<_>>::default();
        for (node, id) in flow.nodes.iter().zip(0..) {
            match *node {
                Node::Member { object, name } => members.entry(object).or_default().push(flow.name(name)),
                Node::Element(sequence) => _ = whole.insert(sequence),
                Node::Read(variable) => by_variable.entry(variable).or_default().push(id),
                _ => {}
            }
        }
        let defined = by_variable.into_iter().filter_map(|(variable, reads)| match flow.definitions(variable) {
            [only] => Some((only.value, reads)),
            _ => None,
        });
        Self {
            members,
            calls: flow.calls.iter().map(|call| (call.callee, *call)).collect(),
            whole,
            reads: defined.collect(),
        }
    }

    /// Whether all that is taken from an imported module is its tables and tests.
    fn is_only_consulted(&self, module: NodeId, end_of_code: NodeId) -> bool {
        let is_inert = |node: &NodeId| {
            let members = self.members.get(node);
            members.is_some_and(|members| members.iter().all(|member| is_inert(member))) && !self.whole.contains(node)
        };
        match self.reads.get(&module) {
            Some(reads) if reads[0] < end_of_code => reads.iter().filter(|read| **read < end_of_code).all(is_inert),
            _ => is_inert(&module),
        }
    }
}

type Lazily<'c, 'f, F> = &'c LazyCell<Consumers<'f>, F>;

struct Search<'p> {
    evaluator: Evaluator<'p>,
    scope: Scope<'p>,
    text: &'p [u8],
    found: Capabilities,
    /// Where the last literal or call starts. A name has no offset of its own, and is looked for from here.
    passed: u32,
}

impl<'p> Search<'p> {
    fn add(&mut self, capability: Capability, name: &str, offset: usize) {
        self.found.entry(capability).or_insert_with(|| Sighting { what: name.to_owned(), offset });
    }

    /// `None` once the file has had all its steps.
    fn value(&mut self, node: NodeId) -> Option<Value> {
        self.evaluator.start();
        (!self.evaluator.is_exhausted(self.scope.flow)).then(|| self.evaluator.value(self.scope, node))
    }

    fn call(&mut self, call: Call, consumers: Lazily<'_, 'p, impl FnOnce() -> Consumers<'p>>) {
        let flow = self.scope.flow;
        self.passed = call.span.start;
        let Some(first) = flow.items(call.arguments).first().map(|item| item.value) else { return };
        // Any HTTP library will do, so it is known by the shape of the call.
        if let Node::Member { name, .. } = flow.node(call.callee)
            && self.scope.module.is_python()
            && (HTTP_VERBS.contains(&flow.name(name)) || flow.name(name) == "urlopen")
            && starts_with_url(flow, first)
        {
            return self.add(Capability::Network, flow.name(name), call.span.start as usize);
        }
        // A call through a variable is worth a look only if it is given a module's name.
        if matches!(flow.node(call.callee), Node::Read(_))
            && !matches!(flow.node(first), Node::Text { .. } | Node::Sum(_))
            && !call.is_named_as_require
        {
            return;
        }
        self.evaluator.start();
        if !self.evaluator.glance_at(self.scope, call).is_some_and(|signature| signature.has(Role::Module)) {
            return;
        }
        let name = self.value(first).unwrap_or_default();
        let Some(name) = name.constant_str() else { return };
        let Some(capability) = of_module(self.scope.module.loader, canonical_module(name)) else { return };
        // Python's names are also read after the code, as the module's exports.
        if !consumers.is_only_consulted(call.node, flow.function(TOP).nodes.end) {
            self.add(capability, name, call.span.start as usize);
        }
    }

    fn name(&mut self, node: NodeId, name: &str, consumers: Lazily<'_, 'p, impl FnOnce() -> Consumers<'p>>) {
        if TELLING_NAMES.get(name).is_none_or(|capability| self.found.contains_key(capability))
            || !self.is_near_its_root(node)
        {
            return;
        }
        let value = self.value(node).unwrap_or_default();
        let Some(api) = value.as_api() else { return };
        let capability = if value.is_environment() {
            let takes_all = |members: &Vec<&str>| members.iter().any(|member| WHOLE_MEMBERS.contains(member));
            let is_whole = consumers.whole.contains(&node) || consumers.members.get(&node).is_some_and(takes_all);
            is_whole.then_some(Capability::Environment)
        } else {
            self.capability_of(&api.path, || consumers.calls.get(&node).copied())
        };
        if let Some(capability) = capability {
            self.add(capability, &api.path, offset_of(name, self.text, self.passed) as usize);
        }
    }

    /// `call` gives the call of which the name is the function, if it is one.
    fn capability_of(&self, path: &str, call: impl FnOnce() -> Option<Call>) -> Option<Capability> {
        let (flow, loader) = (self.scope.flow, self.scope.module.loader);
        let Some(signature) = signature_of(path) else {
            return of_module(loader, path).filter(|_| loader == Loader::Python);
        };
        let capability = Capability::of(signature.action)?;
        let counts = match (path, loader) {
            _ if WALLETS.contains(&root(path)) => false,
            ("eval", Loader::Node) => true,
            ("exec" | "execfile", Loader::Node) | ("fetch" | "Function" | "WebSocket", Loader::Python) => false,
            // These name types too, and `Function("return this")` is how old code finds the global object.
            _ if capability == Capability::Eval => call().is_some_and(|call| match flow.items(call.arguments).first() {
                Some(first) => !matches!(flow.node(first.value), Node::Text { text, .. } if flow.name(text).trim_end_matches(';') == "return this"),
                None => false,
            }),
            _ => true,
        };
        counts.then_some(capability)
    }

    /// Whether it is a name, or a member of a name, of an import or of a global's member. Working out others is costly.
    fn is_near_its_root(&self, node: NodeId) -> bool {
        let flow = self.scope.flow;
        let Node::Member { object, .. } = flow.node(node) else { return true };
        let is_global = |node| matches!(flow.node(node), Node::Read(variable) if flow.global_name(variable).is_some());
        match flow.node(object) {
            Node::Member { object, .. } => is_global(object),
            _ => true,
        }
    }
}

fn starts_with_url(flow: &Flow, node: NodeId) -> bool {
    let text_of = |node| if let Node::Text { text, .. } = flow.node(node) { Some(flow.text(text)) } else { None };
    let start = match flow.node(node) {
        // A template starts with an empty text.
        Node::Sum(terms) => {
            let mut texts = flow.items(terms).iter().map_while(|term| text_of(term.value));
            texts.find(|text| !text.is_empty())
        }
        _ => text_of(node),
    };
    start.is_some_and(starts_as_url)
}
