//! Finds one file's sites, and what each of its functions sets running.
//!
//! A call of the package's own function is a site too, where its arguments tell more than that function does alone:
//!
//! ```text
//! function run(c) { execSync(c) }     process   child_process.execSync
//! run("git pull")                     process   child_process.execSync   "git pull"
//! ```

use std::rc::Rc;

use foldhash::HashMap;
use shipdiff_syntax::flow::{CallId, Flow, FunctionId, IMPORT, Node, NodeId, Span, Spelling, Spot, Store};

use super::{
    describe::{patch_site, variable_site},
    edges::{Calls, add_edges, add_implied_edges, add_started_files, runs_later},
    literals::{address_site, addresses_in, hidden_address, offset_of},
    scanned::{Scan, ScanLimits},
    site::{Site, context},
};
use crate::{
    addresses,
    apis::{
        names::Api,
        signature::Action,
        table::{is_known, may_lead_to_effect},
    },
    id::{LATER, ModuleId, Target},
    kinds::EffectKind,
    reader::Reader,
    values::{
        classify::{classify, may_be_request},
        evaluator::{Evaluator, Scope},
        invocation::Invocation,
        taint::Marks,
        text::Text,
        value::{Closure, Shape, Value},
    },
};

/// A file with more than these is not examined to its end.
const MAX_SITES: usize = 20_000;
/// Further addresses of a file are only counted, unless they are hidden.
const MAX_ADDRESSES: usize = 5_000;
/// How many of the package's own functions may stand between a call and its effect.
const MAX_WRAPPERS: usize = 4;
/// How many effects one such call can stand for.
const MAX_WRAPPED_CALLS: usize = 16;
/// How many properties of an argument are looked at for an API.
const MAX_PROPERTIES: usize = 8;
const MAX_LOOKS: usize = 24;

/// The calls in a function whose effects depend on its arguments.
#[derive(Default)]
struct OpenCalls {
    /// Those of an API, or of a function that has such calls itself.
    of_apis: Vec<CallId>,
    /// Those of what it is given, which matter only if that is an API.
    of_arguments: Vec<CallId>,
}

struct Scanner<'p> {
    evaluator: Evaluator<'p>,
    scope: Scope<'p>,
    open_calls: HashMap<(ModuleId, FunctionId), Rc<OpenCalls>>,
    sites_alone: HashMap<(ModuleId, CallId), Rc<[Site]>>,
    /// How many more calls within functions may be looked at for the file's call in hand.
    looks_left: usize,
    sites: Vec<Site>,
    edges: Calls,
    limits: ScanLimits,
}

pub fn scan_code(reader: Reader, module: ModuleId) -> Scan {
    let Some(mut scanner) = Scanner::new(Evaluator::for_whole_file(&reader, module), module) else {
        return Scan::default();
    };
    let flow = scanner.scope.flow;
    (0..flow.calls.len() as CallId).for_each(|call| scanner.step(|scanner| scanner.call(call)));
    flow.stores.iter().for_each(|store| scanner.step(|scanner| scanner.store(*store)));
    flow.lookups.iter().for_each(|spot| scanner.step(|scanner| scanner.lookup(*spot)));
    for spot in &flow.endless_loops {
        scanner.add(Site::new(EffectKind::EndlessLoop, "loop", &[]), *spot);
    }
    scanner.literals();
    let Scanner { sites, mut edges, limits, evaluator, .. } = scanner;
    drop(evaluator);
    add_implied_edges(module, flow, &mut edges);
    let files = reader.snapshot();
    Scan::new(sites, edges.found, limits, reader.into_reads(), files)
}

/// Works out the call at `span` by itself, so that the reader learns what that one call depends on.
pub fn work_out_one_call(reader: &Reader, module: ModuleId, span: Span) {
    let Some(mut scanner) = Scanner::new(Evaluator::new(reader), module) else { return };
    let mut calls = scanner.scope.flow.calls.iter();
    if let Some(call) = calls.position(|call| call.span == span) {
        scanner.step(|scanner| scanner.call(call as CallId));
    }
}

impl<'p> Scanner<'p> {
    fn new(evaluator: Evaluator<'p>, module: ModuleId) -> Option<Self> {
        Some(Self {
            scope: evaluator.scope(module, None)?,
            evaluator,
            open_calls: HashMap::default(),
            sites_alone: HashMap::default(),
            looks_left: 0,
            sites: Vec::new(),
            edges: Calls::default(),
            limits: ScanLimits::default(),
        })
    }

    fn step(&mut self, work: impl FnOnce(&mut Self)) {
        self.evaluator.start();
        self.looks_left = MAX_LOOKS;
        if self.evaluator.is_exhausted(self.scope.flow) {
            self.limits.is_cut = true;
            self.evaluator.ration();
        }
        if self.sites.len() > MAX_SITES {
            self.limits.is_cut = true;
            return;
        }
        work(self);
        self.limits.cut_calls += usize::from(self.evaluator.was_cut);
    }

    fn add(&mut self, site: Site, Spot { node, span }: Spot) {
        let function = self.scope.flow.function_of(node);
        let context = context(self.scope.flow, function, node);
        let function = if site.function == LATER { LATER } else { function };
        let site = Site { function, span, context, ..site };
        self.edges.at = span;
        add_started_files(self.evaluator.package, self.scope.module, &site, &mut self.edges);
        self.sites.push(site);
    }

    fn call(&mut self, id: CallId) {
        let (scope, call) = (self.scope, self.scope.flow.call(id));
        let (spot, from) = (Spot { node: call.node, span: call.span }, scope.flow.function_of(call.node));
        self.edges.at = call.span;
        if let Some((package, name)) = self.imported_name(id) {
            if let Shape::Module(package) = package.shape {
                self.edges.add(from, self.evaluator.package.submodule(package, name).map(Target::top));
            }
            return;
        }
        let invocation = self.evaluator.invocation(scope, id);
        self.evaluator.renew();
        add_edges(self.evaluator.package, &invocation, from, &mut self.edges);
        let mut sites = self.sites_of(&invocation, 0);
        sites.extend(self.handed_on(&invocation));
        if sites.is_empty() && invocation.values().chain(&invocation.receiver).any(could_be_encoded) {
            let result = self.evaluator.value(scope, call.node);
            sites.extend(
                result
                    .constant()
                    .filter(|text| {
                        text.decoded > 0 && !invocation.values().chain(&invocation.receiver).any(hides_address)
                    })
                    .and_then(hidden_address),
            );
        }
        sites.into_iter().for_each(|site| self.add(site, spot));
    }

    /// For Python's `from a import b`, `a` and `b`. Working out `b` itself would parse every module that is named.
    fn imported_name(&mut self, id: CallId) -> Option<(Value, &'p str)> {
        let (flow, call) = (self.scope.flow, self.scope.flow.call(id));
        let is_import = matches!(flow.node(call.callee), Node::Global(name) if flow.name(name) == IMPORT);
        match flow.node(flow.items(call.arguments).first()?.value) {
            Node::Member { object, name } if is_import && self.scope.module.is_python() => {
                Some((self.evaluator.value(self.scope, object), flow.name(name)))
            }
            _ => None,
        }
    }

    /// `.then(eval)` and `.then(save)`, where the function is not written in the call.
    fn handed_on(&mut self, call: &Invocation) -> Vec<Site> {
        let mut sites = Vec::new();
        for (position, callback) in call.values().enumerate() {
            let is_named = match callback.shape {
                Shape::Function(closure) => self
                    .evaluator
                    .package
                    .flow(closure.module)
                    .is_some_and(|flow| flow.function(closure.function).written_in.is_none()),
                _ => callback.as_api().is_some_and(|api| is_known(&api.path)) && !callback.is_environment(),
            };
            if is_named && !matches!(call.callee.shape, Shape::Function(_)) {
                let given = self.evaluator.given_to_callback(call, position, 0);
                if given.taint.matters() || given.as_text().is_some() {
                    sites.extend(self.sites_of(&call.of_callback(callback, [given]), 0));
                }
            }
        }
        sites
    }

    fn sites_of(&mut self, call: &Invocation, wrappers: usize) -> Vec<Site> {
        let Shape::Function(closure) = call.callee.shape else { return self.evaluator.describe(call) };
        if classify(call).is_some() {
            return self.evaluator.describe(call);
        }
        if wrappers == MAX_WRAPPERS {
            return Vec::new();
        }
        let is_handed_an_api = call.values().any(|value| self.holds_an_api(value));
        // A function that another call has made, or a method of an instance, has that call's arguments too.
        let has_bound_values = closure.frame.is_some();
        if !is_handed_an_api && !has_bound_values && !call.values().any(|value| self.is_telling(value)) {
            return Vec::new();
        }
        let (open, mut sites) = (self.open_calls(closure, wrappers), Vec::new());
        let of_arguments = if is_handed_an_api { &open.of_arguments[..] } else { &[] };
        for inner in open.of_apis.iter().chain(of_arguments).copied() {
            let Some(looks_left) = self.looks_left.checked_sub(1) else { break };
            self.looks_left = looks_left;
            let Some(bound) =
                self.evaluator.within_call(closure, call, |evaluator, scope| evaluator.invocation(scope, inner))
            else {
                continue;
            };
            let found = self.sites_of(&bound, wrappers + 1);
            let known = if found.is_empty() { Rc::default() } else { self.sites_alone(closure.module, inner) };
            let is_later = |flow: &Flow| runs_later(flow, flow.function_of(flow.call(inner).node), closure.function);
            let is_later = !found.is_empty() && self.evaluator.package.flow(closure.module).is_some_and(is_later);
            for mut site in found {
                if is_later {
                    site.function = LATER;
                }
                let is_same = |other: &Site| other.key() == site.key();
                // A path that is not constant tells nothing alone, but can be seen to be one that is written or started.
                let is_telling = !known.iter().any(is_same) || site.marks.intersects(Marks::PAYLOAD);
                if is_telling && !sites.iter().any(is_same) && sites.len() < MAX_WRAPPED_CALLS {
                    sites.push(site);
                }
            }
        }
        sites
    }

    /// The sites that a call is whatever its function is given.
    fn sites_alone(&mut self, module: ModuleId, id: CallId) -> Rc<[Site]> {
        if let Some(sites) = self.sites_alone.get(&(module, id)) {
            return sites.clone();
        }
        self.sites_alone.insert((module, id), Rc::default());
        let Some(scope) = self.evaluator.scope(module, None) else { return Rc::default() };
        let call = self.evaluator.invocation(scope, id);
        let sites: Rc<[Site]> = self.sites_of(&call, 1).into();
        self.sites_alone.insert((module, id), sites.clone());
        sites
    }

    fn is_telling(&mut self, value: &Value) -> bool {
        match value.shape {
            Shape::Text(_) | Shape::Codes(_) | Shape::List(_) | Shape::Object(_) => true,
            _ => self.evaluator.taint_of(value).matters(),
        }
    }

    /// Whether it is a function that touches the world, a module of such, or an object that has one as a property.
    fn holds_an_api(&mut self, value: &Value) -> bool {
        let is_api = |value: &Value| {
            let is_effect = |api: &Api| may_lead_to_effect(api) && (api.is_imported || is_known(&api.path));
            value.as_api().is_some_and(is_effect) && !value.is_environment()
        };
        let Shape::Object(object) = value.shape else { return is_api(value) };
        let Some(scope) = self.evaluator.scope(object.module, object.frame) else { return false };
        let properties = scope.flow.items(object.items).iter().take(MAX_PROPERTIES);
        let mut named =
            properties.filter(|item| matches!(scope.flow.node(item.value), Node::Read(_) | Node::Member { .. }));
        named.any(|item| is_api(&self.evaluator.value(scope, item.value)))
    }

    fn open_calls(&mut self, closure: Closure, wrappers: usize) -> Rc<OpenCalls> {
        let key = (closure.module, closure.function);
        if let Some(calls) = self.open_calls.get(&key) {
            return calls.clone();
        }
        self.open_calls.insert(key, Rc::default());
        let Some(scope) = self.evaluator.scope(closure.module, None) else { return Rc::default() };
        let (function, mut open) = (scope.flow.function(closure.function), OpenCalls::default());
        // The parameters of one that is called where it is written have their values already.
        for id in function.calls.clone().filter(|_| function.written_in.is_none()) {
            // Each call is asked about once, so it has an allowance of its own.
            let spent = self.evaluator.pause();
            let call = self.evaluator.invocation(scope, id);
            let operands = || call.values().chain(&call.receiver);
            let (is_of_api, is_of_argument) = match call.callee.shape {
                Shape::Function(inner) => {
                    let hands_on = wrappers < MAX_WRAPPERS
                        && !call.arguments.is_empty()
                        && operands().any(|value| self.is_given(value));
                    let inner = if hands_on { self.open_calls(inner, wrappers + 1) } else { Rc::default() };
                    (!inner.of_apis.is_empty(), !inner.of_arguments.is_empty())
                }
                _ => {
                    let is_effect = classify(&call).is_some_and(|known| known.action() != Action::Define)
                        || may_be_request(&call)
                        || call.method() == "pipe"
                        || operands().any(|value| value.as_api().is_some_and(|api| api.file.is_some()));
                    let is_given_callee = call.callee.taint.marks.contains(Marks::PARAMETER);
                    (is_effect && operands().any(|value| self.is_given(value)), is_given_callee)
                }
            };
            self.evaluator.resume(spent);
            if is_of_api && open.of_apis.len() < MAX_WRAPPED_CALLS {
                open.of_apis.push(id);
            } else if is_of_argument && open.of_arguments.len() < MAX_WRAPPED_CALLS {
                open.of_arguments.push(id);
            }
        }
        let open = Rc::new(open);
        self.open_calls.insert(key, open.clone());
        open
    }

    fn is_given(&mut self, value: &Value) -> bool {
        self.evaluator.taint_of(value).marks.contains(Marks::PARAMETER)
    }

    fn store(&mut self, Store { target, value, span }: Store) {
        let (scope, spot) = (self.scope, Spot { node: target, span });
        // An element fetches what its `src` names.
        if matches!(scope.flow.node(target), Node::Member { name, .. } if scope.flow.name(name) == "src") {
            let address = self.evaluator.value(scope, value);
            if hides_address(&address) || address.as_text().is_some_and(|text| addresses::starts_as_url(&text.bytes)) {
                let request = Invocation::of(scope.module, Value::api("fetch", false), address);
                self.evaluator
                    .describe(&request)
                    .into_iter()
                    .for_each(|site| self.add(Site { api: "element.src".into(), ..site }, spot));
            }
            return;
        }
        // What matters is whose member it is, and not what it holds so far.
        let target = match scope.flow.node(target) {
            Node::Member { object, .. } | Node::Index { object, .. } if !self.is_others(object) => return,
            // A module that exports a global function gives it this member, for those who import it.
            Node::Member { object, name } if scope.flow.name(name) == "default" && self.is_global(object) => return,
            _ => self.evaluator.value(scope, target),
        };
        if let Some(site) = patch_site(&target, || self.evaluator.value(scope, value)) {
            self.add(site, spot);
        }
    }

    /// Whether the object is the language's or another package's.
    fn is_others(&mut self, object: NodeId) -> bool {
        self.evaluator.value(self.scope, object).as_api().is_some()
    }

    fn is_global(&mut self, object: NodeId) -> bool {
        self.evaluator.value(self.scope, object).as_api().is_some_and(|api| !api.is_imported)
    }

    fn lookup(&mut self, spot: Spot) {
        let Node::Member { object, name } = self.scope.flow.node(spot.node) else { return };
        let object = self.evaluator.value(self.scope, object);
        if let Some(api) = object.as_api().filter(|_| object.is_environment()) {
            self.add(variable_site(&Text::new(self.scope.flow.shared_text(name)), &api.path), spot);
        }
    }

    fn literals(&mut self) {
        let (flow, mut seen) = (self.scope.flow, foldhash::HashSet::default());
        let source = self.evaluator.package.text(self.scope.module);
        let mut last = None;
        for (node, at, spelling, address) in addresses_in(flow) {
            if seen.len() == MAX_ADDRESSES {
                self.limits.has_more_addresses = true;
                return;
            }
            if seen.insert(address.name) {
                let hidden = (spelling == Spelling::Escaped).then(|| address.whole.to_owned());
                // A literal's addresses come in order, so the search goes on from the one before.
                let from = last.filter(|(literal, _)| *literal == node).map_or(at, |(_, start)| start);
                let start = if hidden.is_some() { at } else { offset_of(address.whole, source, from) };
                last = Some((node, start));
                let span = Span { start, end: start + address.whole.len() as u32 };
                self.add(Site { hidden, ..address_site(&address) }, Spot { node, span });
            }
        }
    }
}

fn could_be_encoded(value: &Value) -> bool {
    matches!(value.shape, Shape::Text(_) | Shape::Codes(_) | Shape::List(_) | Shape::Number(_))
}

fn hides_address(value: &Value) -> bool {
    value.taint.hidden.as_ref().is_some_and(|hidden| hidden.is_address)
}
