//! Finds one file's sites, and what each of its functions sets running.
//!
//! A call of the package's own function is a site too, where its arguments tell more than that function does alone:
//!
//! ```text
//! function run(c) { execSync(c) }     process   child_process.execSync
//! run("git pull")                     process   child_process.execSync   "git pull"
//! ```

use std::{hash::BuildHasher, rc::Rc};

use foldhash::{HashMap, fast::FixedState};

use super::{
    EffectKind, addresses, apis,
    describe::{patch_site, variable_site},
    evaluate::{Evaluator, Invocation, Scope},
    package::{ModuleId, Package},
    reach::{self, Edge},
    site::{Site, SiteRole, shown},
    value::{Closure, Marks, Shape, Text, Value},
};
use crate::flow::{CallId, Flow, FunctionId, IMPORT, Node, NodeId, Span, Spelling, Spot, Store};

/// A file with more than these is not examined to its end.
const MAX_SITES: usize = 20_000;
const BASE_STEPS: usize = 2_000_000;
const STEPS_PER_NODE: usize = 100;
/// Further addresses of a file are only counted, unless they are hidden.
const MAX_ADDRESSES: usize = 5_000;
/// How far into a literal an address is looked for, to give its own line.
const MAX_SEARCH_BYTES: usize = 1 << 20;
/// How many of the package's own functions may stand between a call and its effect.
const MAX_WRAPPERS: usize = 4;
/// How many effects one such call can stand for.
const MAX_WRAPPED_CALLS: usize = 16;
const MAX_LOOKS: usize = 24;
/// How many nodes on either side of a site are its context.
const CONTEXT_NODES: NodeId = 40;

#[derive(Default)]
pub(super) struct Scan {
    pub sites: Vec<Site>,
    /// In order.
    pub edges: Vec<Edge>,
    /// For how many calls a limit kept an operand from being followed to its end.
    pub cut_calls: usize,
    pub has_more_addresses: bool,
    /// Whether a limit left some of its calls unexamined.
    pub is_cut: bool,
}

struct Scanner<'p> {
    evaluator: Evaluator<'p>,
    scope: Scope<'p>,
    /// For each function, the calls in it whose effects depend on its arguments.
    open_calls: HashMap<(ModuleId, FunctionId), Rc<[CallId]>>,
    sites_alone: HashMap<(ModuleId, CallId), Rc<[Site]>>,
    /// How many more calls within functions may be looked at for the file's call in hand.
    looks_left: usize,
    scan: Scan,
}

pub(super) fn scan(package: &Package, module: ModuleId) -> Scan {
    let evaluator = Evaluator::for_whole_file(package, module);
    let Some(scope) = evaluator.scope(module, None) else { return Scan::default() };
    let mut scanner = Scanner {
        evaluator,
        scope,
        open_calls: HashMap::default(),
        sites_alone: HashMap::default(),
        looks_left: 0,
        scan: Scan::default(),
    };
    let flow = scope.flow;
    (0..flow.calls.len() as CallId).for_each(|call| scanner.step(|scanner| scanner.call(call)));
    flow.stores.iter().for_each(|store| scanner.step(|scanner| scanner.store(*store)));
    flow.lookups.iter().for_each(|spot| scanner.step(|scanner| scanner.lookup(*spot)));
    for spot in &flow.endless_loops {
        scanner.add(Site::new(EffectKind::EndlessLoop, "loop", &[]), *spot);
    }
    scanner.literals();
    let mut scan = scanner.scan;
    scan.edges.extend(reach::bundled_modules(module, flow));
    scan.edges.sort_unstable();
    scan.edges.dedup();
    scan.sites.sort_by_key(|site| site.span.start);
    scan
}

impl<'p> Scanner<'p> {
    fn step(&mut self, work: impl FnOnce(&mut Self)) {
        self.evaluator.start();
        self.looks_left = MAX_LOOKS;
        let max_steps = BASE_STEPS + STEPS_PER_NODE * self.scope.flow.nodes.len();
        if self.evaluator.total_steps > max_steps || self.scan.sites.len() > MAX_SITES {
            self.scan.is_cut = true;
            return;
        }
        work(self);
        self.scan.cut_calls += usize::from(self.evaluator.was_cut);
    }

    fn add(&mut self, site: Site, Spot { node, span }: Spot) {
        let function = self.scope.flow.function_of(node);
        self.scan.sites.push(Site { function, span, context: context(self.scope.flow, function, node), ..site });
    }

    fn call(&mut self, id: CallId) {
        let (scope, call) = (self.scope, self.scope.flow.call(id));
        let (spot, from) = (Spot { node: call.node, span: call.span }, scope.flow.function_of(call.node));
        if let Some((package, name)) = self.imported_name(id) {
            self.scan.edges.extend(reach::submodule(self.evaluator.package, from, &package, name));
            return;
        }
        let invocation = self.evaluator.invocation(scope, id);
        self.evaluator.renew();
        reach::add_edges(&mut self.evaluator, &invocation, from, &mut self.scan.edges);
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
        for site in sites {
            if site.kind == EffectKind::Process || site.kind == EffectKind::DynamicLoad {
                self.scan.edges.extend(reach::started_files(self.evaluator.package, scope.module, from, &site));
            }
            self.add(site, spot);
        }
    }

    /// For Python's `from a import b`, `a` and `b`. Working out `b` itself would parse every module that is named.
    fn imported_name(&mut self, id: CallId) -> Option<(Value, &'p str)> {
        let (flow, call) = (self.scope.flow, self.scope.flow.call(id));
        let is_import = matches!(flow.node(call.callee), Node::Global(name) if flow.name(name) == IMPORT);
        match flow.node(flow.items(call.arguments).first()?.value) {
            Node::Member { object, name } if is_import && self.evaluator.package.is_python(self.scope.module) => {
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
                _ => callback.as_api().is_some_and(|api| apis::is_known(&api.path)) && !callback.is_environment(),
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
        if apis::classify(call).is_some() {
            return self.evaluator.describe(call);
        }
        if wrappers == MAX_WRAPPERS || !call.values().any(|value| self.is_telling(value)) {
            return Vec::new();
        }
        let mut sites = Vec::new();
        for inner in self.open_calls(closure, wrappers).iter().copied() {
            let Some(looks_left) = self.looks_left.checked_sub(1) else { break };
            self.looks_left = looks_left;
            let Some(bound) =
                self.evaluator.within_call(closure, call, |evaluator, scope| evaluator.invocation(scope, inner))
            else {
                continue;
            };
            let found = self.sites_of(&bound, wrappers + 1);
            let known = if found.is_empty() { Rc::default() } else { self.sites_alone(closure.module, inner) };
            for site in found {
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

    fn open_calls(&mut self, closure: Closure, wrappers: usize) -> Rc<[CallId]> {
        let key = (closure.module, closure.function);
        if let Some(calls) = self.open_calls.get(&key) {
            return calls.clone();
        }
        self.open_calls.insert(key, Rc::default());
        let Some(scope) = self.evaluator.scope(closure.module, None) else { return Rc::default() };
        let (function, mut open) = (scope.flow.function(closure.function), Vec::new());
        // The parameters of one that is called where it is written have their values already.
        for id in function.calls.clone().filter(|_| function.written_in.is_none()) {
            // Each call is asked about once, so it has an allowance of its own.
            let spent = self.evaluator.pause();
            let call = self.evaluator.invocation(scope, id);
            let operands = || call.values().chain(&call.receiver);
            let leads_to_effect = match call.callee.shape {
                Shape::Function(inner) => {
                    wrappers < MAX_WRAPPERS
                        && !call.arguments.is_empty()
                        && operands().any(|value| self.is_given(value))
                        && !self.open_calls(inner, wrappers + 1).is_empty()
                }
                _ => {
                    let is_effect = apis::classify(&call).is_some_and(|known| known.action != apis::Action::Define)
                        || apis::may_be_request(&call)
                        || call.method() == "pipe"
                        || operands().any(|value| value.as_api().is_some_and(|api| api.file.is_some()));
                    is_effect && operands().any(|value| self.is_given(value))
                }
            };
            self.evaluator.resume(spent);
            if leads_to_effect && open.len() < MAX_WRAPPED_CALLS {
                open.push(id);
            }
        }
        let open: Rc<[CallId]> = open.into();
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
        let target = self.evaluator.value(scope, target);
        if let Some(site) = patch_site(&target, || self.evaluator.value(scope, value)) {
            self.add(site, spot);
        }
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
        let source = self.evaluator.package.code(self.scope.module).map(|code| code.text.clone()).unwrap_or_default();
        let mut last = None;
        for (node, at, spelling, address) in addresses_in(flow) {
            if seen.len() == MAX_ADDRESSES {
                self.scan.has_more_addresses = true;
                return;
            }
            if seen.insert(address.name) {
                let hidden = (spelling == Spelling::Escaped).then(|| address.whole.to_owned());
                // A literal's addresses come in order, so the search goes on from the one before.
                let from = last.filter(|(literal, _)| *literal == node).map_or(at, |(_, start)| start);
                let start = if hidden.is_some() { at } else { offset_of(address.whole, &source, from) };
                last = Some((node, start));
                let span = Span { start, end: start + address.whole.len() as u32 };
                self.add(Site { hidden, ..address_site(&address) }, Spot { node, span });
            }
        }
    }
}

/// Where a text is written, at or after `from`. If escapes keep it from being found, that is `from`.
fn offset_of(text: &str, source: &[u8], from: u32) -> u32 {
    let rest = source.get(from as usize..).unwrap_or_default();
    let found = memchr::memmem::find(&rest[..rest.len().min(MAX_SEARCH_BYTES)], text.as_bytes());
    from + found.unwrap_or(0) as u32
}

/// Each address in a literal, with its node, the literal's offset and its spelling.
pub(super) fn addresses_in(flow: &Flow) -> impl Iterator<Item = (NodeId, u32, Spelling, addresses::Address<'_>)> {
    flow.nodes.iter().zip(0..).flat_map(move |(node, id)| {
        let literal = if let Node::Text { text, at, spelling } = *node { Some((text, at, spelling)) } else { None };
        literal.into_iter().flat_map(move |(text, at, spelling)| {
            addresses::find(flow.text(text)).map(move |address| (id, at, spelling, address))
        })
    })
}

fn address_site(address: &addresses::Address) -> Site {
    let name = address.name.to_ascii_lowercase();
    let site = Site::new(EffectKind::Address, address.kind.as_str(), &[Text::new(name.clone())]);
    Site { detail: vec![shown(address.whole.as_bytes())], role: SiteRole::Names(address.kind, name), ..site }
}

fn could_be_encoded(value: &Value) -> bool {
    matches!(value.shape, Shape::Text(_) | Shape::Codes(_) | Shape::List(_) | Shape::Number(_))
}

fn hides_address(value: &Value) -> bool {
    value.taint.hidden.as_ref().is_some_and(|hidden| hidden.is_address)
}

fn hidden_address(text: &Text) -> Option<Site> {
    let address = addresses::find(&text.bytes).next()?;
    Some(Site { hidden: Some(address.whole.to_owned()), ..address_site(&address) })
}

/// The names and strings near a node, within its function.
fn context(flow: &Flow, function: FunctionId, node: NodeId) -> Vec<u32> {
    let within = &flow.function(function).nodes;
    let near = node.saturating_sub(CONTEXT_NODES).max(within.start)..(node + CONTEXT_NODES).min(within.end);
    let word = |id: NodeId| match flow.node(id) {
        Node::Member { name: text, .. } | Node::Text { text, .. } => Some(flow.text(text)),
        _ => None,
    };
    // A minifier makes up short names, and private ones.
    let words = near.filter_map(word).filter(|word| word.len() > 2 && word[0] != b'#' && *word != b"default");
    let mut hashes: Vec<_> =
        words.map(|word| FixedState::default().hash_one(&word[..word.len().min(64)]) as u32).collect();
    hashes.sort_unstable();
    hashes.dedup();
    hashes
}
