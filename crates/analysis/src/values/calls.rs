//! Calls, and the parameters that they give values to.

use super::value::{Holder, holders};
use bytes::Bytes;
use shipdiff_syntax::flow::{CallId, FunctionId, Key, Node, NodeId, Role};
use std::rc::Rc;

use super::{
    classify::classify,
    evaluator::{Binding, Evaluator, MAX_ELEMENTS, Scope},
    invocation::{Argument, Invocation},
    taint::{Marks, Taint},
    text::Hole,
    value::{Closure, Shape, Value},
};
use crate::apis::table::may_lead_to_effect;

/// How many of the package's own functions are followed, one within another.
const MAX_CALL_DEPTH: usize = 6;
/// A larger function, or one within more others, is followed only for an argument that a rule would care about.
const MAX_HELPER_NODES: usize = 200;
const MAX_HELPER_DEPTH: usize = 3;
/// What following one call may take. A decoder goes through its argument, and so may take more for a longer one.
const STEPS_PER_CALL: usize = 600;
const STEPS_PER_ELEMENT: usize = 24;
const ADDRESS_OPTIONS: [&str; 4] = ["url", "baseURL", "hostname", "host"];
/// How many calls of a function are looked at for what a parameter may be.
const MAX_CALLERS: usize = 3;

impl<'p> Evaluator<'p> {
    pub fn invocation(&mut self, scope: Scope<'p>, id: CallId) -> Invocation {
        let call = scope.flow.call(id);
        // The callee comes first, so that no argument can use up the allowance that finds it.
        let (callee, mut arguments) = (self.callee(scope, id), Vec::new());
        for item in scope.flow.items(call.arguments) {
            let value = self.operand(scope, item.value);
            match item.key {
                Key::Name(name) => arguments.push(Argument { name: Some(scope.flow.shared_text(name)), value }),
                Key::Spread => arguments.extend(self.spread(value)),
                Key::None => arguments.push(value.into()),
            }
        }
        let mut invocation = Invocation { arguments, ..callee };
        // `f.call(a, b)` and `f.apply(a, [b])` are `f(b)`.
        let is_indirect = matches!(invocation.method(), "call" | "apply") && !scope.module.is_python();
        if let Node::Member { object, .. } = scope.flow.node(call.callee)
            && is_indirect
            && invocation
                .receiver
                .as_ref()
                .is_some_and(|callee| callee.holder.is_none() || matches!(callee.shape, Shape::Function(_)))
        {
            let mut arguments: Vec<_> = invocation.arguments.drain(..).skip(1).collect();
            if invocation.method() == "apply" {
                arguments = arguments.into_iter().flat_map(|list| self.spread(list.value)).collect();
            }
            invocation = Invocation { arguments, ..self.callee_at(scope, object, invocation.hole) };
        }
        if invocation.callee.as_api().is_some_and(|api| matches!(&*api.path, "Reflect.apply" | "Reflect.construct"))
            && let [function, .., list] = &invocation.arguments[..]
        {
            let arguments = self.spread(list.value.clone());
            invocation = Invocation { arguments, ..invocation.of_callback(&function.value, []) };
        }
        if let Some(options) = invocation.argument(0).filter(|options| matches!(options.shape, Shape::Object(_))) {
            invocation.address = ADDRESS_OPTIONS.iter().find_map(|name| self.find_member(options, name.as_bytes()));
        }
        invocation
    }

    fn spread(&mut self, list: Value) -> Vec<Argument> {
        self.elements(&list).unwrap_or_else(|| vec![list]).into_iter().map(Argument::from).collect()
    }

    /// A call without its arguments.
    fn callee(&mut self, scope: Scope<'p>, id: CallId) -> Invocation {
        let call = scope.flow.call(id);
        let hole = Hole::of((scope.module, call.node));
        Invocation { is_new: call.is_new, ..self.callee_at(scope, call.callee, hole) }
    }

    fn callee_at(&mut self, scope: Scope<'p>, node: NodeId, hole: Hole) -> Invocation {
        let (mut callee, receiver, method) = match scope.flow.node(node) {
            Node::Member { object, name } => {
                let receiver = self.value(scope, object);
                (self.member(&receiver, scope.flow.text(name)), Some(receiver), scope.flow.shared_text(name))
            }
            Node::Index { object, key } => {
                let (receiver, key) = (self.value(scope, object), self.value(scope, key));
                let name = key.constant().map(|name| name.bytes.clone()).unwrap_or_default();
                (self.index(&receiver, &key), Some(receiver), name)
            }
            _ => (self.value(scope, node), None, Bytes::new()),
        };
        if let Shape::Module(module) = callee.shape {
            callee = self.exports(module);
        }
        Invocation {
            module: scope.module,
            callee,
            receiver,
            method,
            arguments: Vec::new(),
            address: None,
            is_new: false,
            hole,
        }
    }

    /// What a call gives.
    pub fn result(&mut self, call: &Invocation) -> Value {
        let result = match call.callee.shape {
            Shape::Function(closure) if classify(call).is_none() => {
                let mut result = self.own_result(closure, call);
                // A function that goes through the environment and returns one variable has looked it up.
                if call.values().all(|value| !value.taint.marks.contains(Marks::VARIABLE)) {
                    result.taint.marks -= Marks::VARIABLE;
                }
                let steps = u8::from(result.constant().is_none());
                result.taint = result.taint.clone().further(steps);
                result
            }
            _ => self.library_result(call),
        };
        // Bundlers wrap each module that they import, in a helper whose name is theirs to choose.
        let is_module = |value: &&Value| match &value.shape {
            Shape::Api(api) => (api.is_imported && !api.path.contains('.')) || api.path == "process",
            shape => matches!(shape, Shape::Module(_)),
        };
        let is_wrapper = call.arguments.len() <= 2 && !call.is_new && !call.module.is_python();
        match call.argument(0).filter(is_module) {
            Some(module) if is_wrapper && !matches!(result.shape, Shape::Text(_)) => module.clone(),
            _ => result,
        }
    }

    fn own_result(&mut self, closure: Closure, call: &Invocation) -> Value {
        let Some(scope) = self.scope(closure.module, closure.frame) else { return Value::default() };
        let function = scope.flow.function(closure.function);
        if function.role == Role::Constructor || (call.is_new && scope.flow.items(function.returns).is_empty()) {
            let holder = self.instance(scope, closure.function, call).or_else(|| call.callee.holder.clone());
            let mut instance = Value::unknown(call.hole, Taint::default());
            instance.holder = holder;
            return instance;
        }
        let given = self.taint_of_all(call.values());
        let is_constant = |value: &Value| match &value.shape {
            Shape::Api(api) => may_lead_to_effect(api),
            shape => matches!(shape, Shape::Text(_) | Shape::Number(_) | Shape::Codes(_) | Shape::List(_)),
        };
        let is_helper = function.nodes.len() <= MAX_HELPER_NODES
            && self.following.functions.len() < MAX_HELPER_DEPTH
            && call.values().any(is_constant);
        let returns = |this: &mut Self, scope: Scope<'p>| {
            let returns = scope.flow.items(function.returns).iter();
            returns.map(|item| this.remembered(scope, item.value)).reduce(Value::or).unwrap_or_default()
        };
        if (is_helper || given.matters())
            && let Some(value) = self.within_call(closure, call, returns)
        {
            return value;
        }
        let mut value = returns(self, scope);
        if !given.marks.is_empty() && self.taint_of(&value).marks.contains(Marks::PARAMETER) {
            value.taint.marks -= Marks::PARAMETER;
            let is_picked = self.is_handed_environment(call);
            value.taint.add(&given.without(if is_picked { Marks::ENVIRONMENT } else { Marks::empty() }).further(2));
        } else {
            value.taint.marks -= Marks::PARAMETER;
        }
        if let Shape::Unknown(hole) = &mut value.shape {
            *hole = call.hole;
        }
        value
    }

    /// The class with this call's arguments bound throughout it, so that a method sees what the constructor has stored.
    /// `None` if the arguments tell nothing.
    fn instance(&mut self, scope: Scope<'p>, constructor: FunctionId, call: &Invocation) -> Option<Rc<Holder>> {
        let is_telling = |value: &Value| value.as_text().is_some() || value.taint.matters();
        if !call.values().any(is_telling) {
            return None;
        }
        let is_class = |holder: &&Holder| {
            let first = scope.flow.definitions(holder.variable).first();
            first.is_some_and(|first| matches!(scope.flow.node(first.value), Node::Function(id) if id == constructor))
        };
        let class = holders(&call.callee).filter(|holder| holder.module == scope.module).find(is_class)?.variable;
        let fields = scope.flow.fields(class);
        if !self.spend(fields.len() / 16) {
            return None;
        }
        let mut nodes = scope.flow.function(constructor).nodes.clone();
        for member in fields.iter().map(|field| field.item.value).chain([scope.flow.definitions(class)[0].value]) {
            let start = match scope.flow.node(member) {
                Node::Function(method) => scope.flow.function(method).nodes.start,
                _ => member,
            };
            nodes = nodes.start.min(start)..nodes.end.max(member + 1);
        }
        let frame = self.enter(nodes, scope.frame, Binding::Arguments(constructor, call.arguments.clone()));
        Some(Holder::before(call.callee.holder.clone(), scope.module, class, frame))
    }

    /// Runs `work` on the function's nodes as they are in this call, unless it is recursive or takes too much.
    pub fn within_call<T>(
        &mut self,
        closure: Closure,
        call: &Invocation,
        work: impl FnOnce(&mut Self, Scope<'p>) -> T,
    ) -> Option<T> {
        let scope = self.scope(closure.module, closure.frame)?;
        let key = (closure.module, closure.function);
        if self.following.functions.len() == MAX_CALL_DEPTH
            || self.following.functions.contains(&key)
            || !self.spend(1 + call.arguments.len())
        {
            return None;
        }
        let nodes = scope.flow.function(closure.function).nodes.clone();
        let frame = self.enter(nodes, closure.frame, Binding::Arguments(closure.function, call.arguments.clone()));
        if self.following.functions.is_empty() {
            let length = |value: &Value| match &value.shape {
                Shape::Text(text) => text.bytes.len(),
                Shape::Codes(codes) => codes.len(),
                Shape::List(items) => items.len(),
                _ => 0,
            };
            self.following.steps_left =
                STEPS_PER_CALL + STEPS_PER_ELEMENT * call.values().map(length).sum::<usize>().min(MAX_ELEMENTS);
        }
        self.following.functions.push(key);
        let result = work(self, Scope { frame, ..scope });
        let is_whole = !self.following.is_spent();
        self.following.functions.pop();
        is_whole.then_some(result)
    }

    pub(super) fn parameter(&mut self, scope: Scope<'p>, id: FunctionId, index: usize, hole: Hole) -> Value {
        let function = scope.flow.function(id);
        let name = scope.flow.key_name(scope.flow.items(function.parameters)[index].key);
        let given = self.bindings(scope).find_map(|binding| match binding {
            Binding::Arguments(function, arguments) if *function == id => Some(pick(arguments, index, name)),
            _ => None,
        });
        if let Some(given) = given {
            return given.unwrap_or_default();
        }
        let any = Value::unknown(hole, Taint::of(Marks::PARAMETER));
        if let Some(call) = function.written_in {
            let call = self.invocation(scope, call);
            let is_this = |value: &Value| matches!(value.shape, Shape::Function(closure) if (closure.module, closure.function) == (scope.module, id));
            let given = match call.values().position(is_this) {
                Some(position) => self.given_to_callback(&call, position, index),
                None => pick(&call.arguments, index, name).unwrap_or_default(),
            };
            return if given.is_unknown() { Value::unknown(hole, given.taint.clone()) } else { given };
        }
        // A function can be handed the very API that it calls.
        for call in function.variable.into_iter().flat_map(|variable| scope.flow.calls_of(variable)).take(MAX_CALLERS) {
            let Some(item) = scope.flow.items(scope.flow.call(call).arguments).get(index) else { continue };
            let given = self.value(Scope { frame: None, ..scope }, item.value);
            if given.as_api().is_some_and(may_lead_to_effect) && !given.is_environment() {
                return given.tainted(&any.taint);
            }
        }
        any
    }

    /// The argument at `index` with which `call` calls the function that is its own argument at `position`.
    pub fn given_to_callback(&mut self, call: &Invocation, position: usize, index: usize) -> Value {
        if let Shape::Function(closure) = call.callee.shape {
            let passed = |this: &mut Self, scope: Scope<'p>| this.passed_to(scope, closure.function, position, index);
            let for_any_call = |this: &mut Self| Some(passed(this, this.scope(closure.module, None)?));
            return self.within_call(closure, call, passed).or_else(|| for_any_call(self)).unwrap_or_default();
        }
        match (&call.receiver, call.method(), index) {
            (_, "finally", _) => Value::default(),
            (Some(promise), "then", 0) => promise.clone(),
            (Some(list), "map" | "flatMap" | "forEach" | "filter" | "find" | "some" | "every", 0)
            | (Some(list), "reduce", 1) => self.any_element(list, call.hole),
            // Python's `map(f, a, b)`.
            (None, _, _)
                if call.callee.as_api().is_some_and(|api| matches!(&*api.path, "map" | "filter"))
                    && let Some(list) = call.argument(position + 1 + index) =>
            {
                self.any_element(list, call.hole)
            }
            _ if call.callee.as_api().is_some_and(|api| api.path == "Promise") => Value::default(),
            _ => {
                let is_data = |argument: &&Argument| !matches!(argument.value.shape, Shape::Function(_));
                let arguments = call.arguments.iter().filter(is_data).cloned().collect();
                self.library_result(&Invocation { arguments, ..call.clone() })
            }
        }
    }

    /// The argument at `index` in a function's calls of its parameter at `position`.
    pub(super) fn passed_to(&mut self, scope: Scope<'p>, function: FunctionId, position: usize, index: usize) -> Value {
        let variable = scope.flow.function(function).parameter_variables.get(position).copied().flatten();
        let calls = variable.into_iter().flat_map(|variable| scope.flow.calls_of(variable)).take(MAX_CALLERS);
        let nodes = calls.filter_map(|call| scope.flow.items(scope.flow.call(call).arguments).get(index));
        nodes.map(|item| self.value(scope, item.value)).reduce(Value::or).unwrap_or_default()
    }
}

fn pick(arguments: &[Argument], index: usize, name: Option<&[u8]>) -> Option<Value> {
    let by_name = arguments.iter().find(|argument| name.is_some() && argument.name.as_deref() == name);
    // A parameter without a name takes whatever is left.
    let by_place = arguments.get(index).filter(|argument| argument.name.is_none() || name.is_none());
    by_name.or(by_place).map(|argument| argument.value.clone())
}
