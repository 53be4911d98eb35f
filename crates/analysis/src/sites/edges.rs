//! What a call sets running.

use shipdiff_syntax::{
    flow::{Flow, FunctionId, Item, Node, Role, Span, TOP, VariableId},
    module::Loader,
    patterns::WordList,
};

use super::site::{Site, SiteRole};
use crate::{
    apis::{
        names::last_name,
        signature::{Action, Role as Operand},
        table::may_lead_to_effect,
    },
    id::{ModuleId, PROGRAM, Target},
    kinds::EffectKind,
    reader::Reader,
    values::{
        classify::classify,
        invocation::Invocation,
        text::beside_own_file,
        value::{Closure, Shape, Value},
    },
};

/// How many words of a command are looked at for the file that it starts, and how many packages an import is within.
const MAX_WORDS: usize = 8;
const MAX_PACKAGES: usize = 16;
const MAX_HELPER_NODES: usize = 40;
/// A library function of one of these names calls the function that it is given, at once or soon.
static CALLERS: WordList = WordList::new(
    "then catch finally forEach map flatMap filter find some every reduce on once addEventListener \
    setTimeout setInterval setImmediate nextTick queueMicrotask requestIdleCallback requestAnimationFrame Promise define \
    Thread Timer Process submit start_new_thread run create_task run_until_complete pipeline",
);

/// When the function runs, so does the target, because of the code at the span.
#[derive(Default)]
pub struct Calls {
    pub found: Vec<(FunctionId, Target, Span)>,
    /// Where the call in hand is written. It is empty for what runs without a call.
    pub at: Span,
}

impl Calls {
    pub fn add(&mut self, from: FunctionId, targets: impl IntoIterator<Item = Target>) {
        self.found.extend(targets.into_iter().map(|to| (from, to, self.at)));
    }
}

fn function_in(value: &Value) -> Option<Target> {
    match value.shape {
        Shape::Function(Closure { module, function, .. }) => Some(Target { module, function }),
        _ => None,
    }
}

/// Adds what `call`, which stands in the function `from`, sets running.
pub fn add_edges(reader: &Reader, call: &Invocation, from: FunctionId, edges: &mut Calls) {
    if let Some(callee) = function_in(&call.callee) {
        edges.add(from, [callee]);
        return add_callbacks(reader, call, from, callee, edges);
    }
    let (known, api) = (classify(call), call.callee.as_api());
    let is_runtime = api.is_some_and(|api| match call.module.is_python() {
        // In Python a function is mostly handed to a decorator, which does not call it.
        true => api.path == "atexit.register",
        false => api.is_imported && may_lead_to_effect(api),
    });
    let acts = known.as_ref().is_some_and(|known| known.action() != Action::Define);
    if acts || is_runtime || CALLERS.has(api.map_or(call.method(), |api| last_name(&api.path))) {
        edges.add(from, call.values().filter_map(function_in));
    }
    let Some(known) = known.filter(|known| known.action().loads_a_module()) else { return };
    let loaded = call.operands(known.signature, &[Operand::Module, Operand::Script]).next();
    let Some(name) = loaded.and_then(|name| name.as_text()?.readable()) else { return };
    let mut names = vec![name];
    if call.module.is_python() {
        // Importing `a.b.c` runs `a` and `a.b` too.
        names.extend(name.match_indices('.').map(|(end, _)| &name[..end]).take(MAX_PACKAGES));
    }
    let resolve = |name| reader.resolve(call.module, known.action() == Action::Require, &beside_own_file(name));
    edges.add(from, names.into_iter().filter_map(resolve).map(Target::top));
}

/// Adds the functions that the package's own `callee` is given, and calls.
fn add_callbacks(reader: &Reader, call: &Invocation, from: FunctionId, callee: Target, edges: &mut Calls) {
    if !call.values().any(|value| function_in(value).is_some()) {
        return;
    }
    let Some(flow) = reader.flow(callee.module) else { return };
    let function = flow.function(callee.function);
    for (callback, variable) in call.values().zip(&function.parameter_variables) {
        let Some((to, variable)) = function_in(callback).zip(*variable) else { continue };
        let Some(first) = flow.calls_of(variable).next() else {
            // It is handed on, as a compiler's helper for `async` does with a generator.
            let is_helper = !call.module.is_python() && function.nodes.len() < MAX_HELPER_NODES;
            if is_helper && is_inline(reader, to) && !gives_back(flow, callee.function, variable) {
                edges.add(from, [to]);
            }
            continue;
        };
        // A wrapper that calls it only from a function that it returns, runs it when that one is called.
        let caller = flow.function_of(flow.call(first).node);
        // In Python a named function is an argument too, of its own decorators.
        let wrapper = flow.function(caller);
        let is_decorated = call.module.is_python() && wrapper.variable.is_some();
        let is_returned = caller != callee.function && (wrapper.written_in.is_none() || is_decorated);
        if !is_returned {
            edges.add(from, [to]);
        } else if callee.module == call.module {
            edges.add(caller, [to]);
        }
    }
}

/// Whether the function `inner` is only made when `outer` runs, to be handed back or stored.
pub fn runs_later(flow: &Flow, mut inner: FunctionId, outer: FunctionId) -> bool {
    while inner != outer && inner != TOP {
        let function = flow.function(inner);
        let is_returned = |variable| {
            let is_read = |item: &Item| matches!(flow.node(item.value), Node::Read(read) if read == variable);
            flow.items(flow.function(function.parent).returns).iter().any(|item| match flow.node(item.value) {
                Node::Object(properties) => flow.items(properties).iter().any(is_read),
                _ => is_read(item),
            })
        };
        let is_left_alone = match function.variable {
            Some(variable) => {
                flow.calls_of(variable).all(|call| function.calls.contains(&call)) && is_returned(variable)
            }
            None => function.written_in.is_none() && function.role == Role::Plain,
        };
        if is_left_alone {
            return true;
        }
        inner = function.parent;
    }
    false
}

fn gives_back(flow: &Flow, function: FunctionId, parameter: VariableId) -> bool {
    let mut returns = flow.items(flow.function(function).returns).iter();
    returns.any(|item| matches!(flow.node(item.value), Node::Read(read) if read == parameter))
}

fn is_inline(reader: &Reader, target: Target) -> bool {
    reader.flow(target.module).is_some_and(|flow| flow.function(target.function).written_in.is_some())
}

/// Adds what runs without a call: a bundle's modules with their table, and the blocks that are for a program.
pub fn add_implied_edges(module: ModuleId, flow: &Flow, edges: &mut Calls) {
    edges.at = Span::default();
    edges.add(PROGRAM, [Target::top(module)]);
    for (inner, function) in flow.functions.iter().zip(0..).filter(|(_, function)| *function != TOP) {
        match inner.role {
            Role::Module => edges.add(inner.parent, [Target { module, function }]),
            Role::Main => edges.add(PROGRAM, [Target { module, function }]),
            Role::Plain | Role::Constructor | Role::Never => {}
        }
    }
}

/// Adds the package's own files that a site's command names.
pub fn add_started_files(reader: &Reader, module: ModuleId, site: &Site, edges: &mut Calls) {
    if let SiteRole::Starts(command) = &site.role
        && matches!(site.kind, EffectKind::Process | EffectKind::DynamicLoad)
    {
        // A bare word, as in `npm run build`, is seldom a file.
        let is_telling = |word: &&str| word.contains(['.', '/']) || Loader::of_command(word).is_some();
        let words: Vec<_> = command.split(' ').take(MAX_WORDS).filter(is_telling).collect();
        let started = reader.started_by(&words.join(" "), module);
        edges.add(site.function, started.into_iter().map(Target::program));
    }
}
