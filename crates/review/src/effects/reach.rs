//! Which functions run when a file is loaded or started.

use foldhash::HashSet;
use rayon::prelude::*;

use super::{
    apis,
    evaluate::{Evaluator, Invocation},
    package::{ModuleId, Package},
    site::{Site, SiteRole},
    value::{Shape, Value},
};
use crate::flow::{Flow, FunctionId, Role, TOP};
use crate::patterns::WordList;
use crate::source_map::resolve;

/// How many files are scanned for one question.
const MAX_MODULES: usize = 5_000;
const MAX_HELPER_NODES: usize = 40;
/// A library function of one of these names calls the function that it is given, at once or soon.
static CALLERS: WordList = WordList::new(
    "then catch finally forEach map flatMap filter find some every reduce on once addEventListener \
    setTimeout setInterval setImmediate nextTick queueMicrotask requestIdleCallback requestAnimationFrame Promise define \
    Thread Timer Process submit start_new_thread run create_task run_until_complete pipeline",
);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Target {
    pub module: ModuleId,
    pub function: FunctionId,
}

impl Target {
    pub fn top(module: ModuleId) -> Self {
        Self { module, function: TOP }
    }
}

/// When `from` runs, so does `to`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Edge {
    from: FunctionId,
    to: Target,
}

pub(super) fn add_edges(evaluator: &mut Evaluator, call: &Invocation, from: FunctionId, edges: &mut Vec<Edge>) {
    let target = |value: &Value| match value.shape {
        Shape::Function(closure) => Some(Target { module: closure.module, function: closure.function }),
        _ => None,
    };
    // In Python a function is mostly handed to a decorator, which does not call it.
    let (package, is_python) = (evaluator.package, evaluator.package.is_python(call.module));
    if let Some(callee) = target(&call.callee) {
        edges.push(Edge { from, to: callee });
        let Some(flow) = package.flow(callee.module) else { return };
        for (callback, variable) in call.values().zip(&flow.function(callee.function).parameter_variables) {
            let Some((to, variable)) = target(callback).zip(*variable) else { continue };
            let Some(first) = flow.calls_of(variable).next() else {
                // It is handed on, as a compiler's helper for `async` does with a generator.
                edges.extend(
                    is_inline(package, to)
                        .then_some(Edge { from, to })
                        .filter(|_| flow.function(callee.function).nodes.len() < MAX_HELPER_NODES && !is_python),
                );
                continue;
            };
            // A wrapper that calls it only from a function that it returns, runs it when that one is called.
            let caller = flow.function_of(flow.call(first).node);
            let is_returned = caller != callee.function && flow.function(caller).written_in.is_none();
            if !is_returned {
                edges.push(Edge { from, to });
            } else if callee.module == call.module {
                edges.push(Edge { from: caller, to });
            }
        }
        return;
    }
    let known = apis::classify(call);
    let name = call.callee.as_api().map_or(call.method(), |api| apis::last_name(&api.path));
    let is_runtime = call.callee.as_api().is_some_and(|api| {
        if is_python { api.path == "atexit.register" } else { api.is_imported && apis::may_lead_to_effect(api) }
    });
    let is_defined = known.as_ref().is_some_and(|known| known.action == apis::Action::Define);
    if (known.is_some() && !is_defined) || is_runtime || CALLERS.has(name) {
        edges.extend(call.values().filter_map(target).map(|to| Edge { from, to }));
    }
    if known.is_some_and(|known| known.action == apis::Action::Load)
        && let Some(name) = call.argument(0).and_then(|name| name.as_text()?.readable())
    {
        // Importing `a.b.c` runs `a` and `a.b` too.
        let parents = name.match_indices('.').map(|(end, _)| &name[..end]).filter(|_| is_python).take(16);
        let modules =
            parents.chain([name]).filter_map(|name| package.resolve(call.module, &apis::beside_own_file(name)));
        edges.extend(modules.map(|module| Edge { from, to: Target::top(module) }));
    }
}

fn is_inline(package: &Package, target: Target) -> bool {
    package.flow(target.module).is_some_and(|flow| flow.function(target.function).written_in.is_some())
}

pub(super) fn submodule(package: &Package, from: FunctionId, parent: &Value, name: &str) -> Option<Edge> {
    let Shape::Module(parent) = parent.shape else { return None };
    Some(Edge { from, to: Target::top(package.submodule(parent, name)?) })
}

pub(super) fn bundled_modules(module: ModuleId, flow: &Flow) -> impl Iterator<Item = Edge> {
    let modules = flow.functions.iter().zip(0..).filter(|(function, _)| function.role == Role::Module);
    modules.map(move |(bundled, function)| Edge { from: bundled.parent, to: Target { module, function } })
}

/// The package's own files that a site's command names.
pub(super) fn named_files(package: &Package, module: ModuleId, site: &Site) -> Vec<ModuleId> {
    let SiteRole::Starts(command) = &site.role else { return Vec::new() };
    let names = command.split(' ').take(8).filter(|word| word.contains('.')).map(apis::beside_own_file);
    let paths = names.flat_map(|name| [resolve(&package.file(module).path, &name), resolve("", &name)]);
    paths.flatten().filter_map(|path| package.id_of(&path)).collect()
}

pub(super) fn started_files(package: &Package, module: ModuleId, from: FunctionId, site: &Site) -> Vec<Edge> {
    let started = named_files(package, module, site).into_iter().flat_map(|module| as_program(package, module));
    started.map(|to| Edge { from, to }).collect()
}

/// What runs when the file is started.
pub(super) fn as_program(package: &Package, module: ModuleId) -> Vec<Target> {
    let functions = package.flow(module).into_iter().flat_map(|flow| flow.functions.iter().zip(0..));
    let started = functions.filter(|(function, id)| *id == TOP || function.role == Role::Main);
    started.map(|(_, function)| Target { module, function }).collect()
}

#[derive(Default)]
pub(super) struct Reached {
    pub functions: HashSet<Target>,
    /// What would have been reached next, in the files that were not to be entered.
    pub frontier: Vec<Target>,
    pub is_cut: bool,
}

pub(super) fn walk(package: &Package, roots: Vec<Target>, may_enter: impl Fn(ModuleId) -> bool) -> Reached {
    let (mut reached, mut scanned, mut waiting) = (Reached::default(), HashSet::default(), roots);
    while !waiting.is_empty() {
        let (mut pending, outside): (Vec<_>, Vec<_>) = waiting.drain(..).partition(|target| may_enter(target.module));
        reached.frontier.extend(outside);
        if scanned.len() > MAX_MODULES {
            reached.is_cut = true;
            break;
        }
        let unscanned: Vec<_> =
            pending.iter().map(|target| target.module).filter(|module| scanned.insert(*module)).collect();
        unscanned.par_iter().with_max_len(1).for_each(|module| _ = package.scan(*module));
        while let Some(target) = pending.pop() {
            if !scanned.contains(&target.module) {
                waiting.push(target);
            } else if reached.functions.insert(target) {
                let edges = &package.scan(target.module).edges;
                let own = edges[edges.partition_point(|edge| edge.from < target.function)..].iter();
                pending.extend(own.take_while(|edge| edge.from == target.function).map(|edge| edge.to));
            }
        }
    }
    reached
}
