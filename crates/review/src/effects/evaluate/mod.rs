//! Works out what a node's value may be, backwards from where it is used and across the files of a package.
//!
//! Nothing is run. A call of the package's own function is followed by working out what it returns for these arguments,
//! and the few library functions that decode or join texts are imitated.

mod calls;
mod contents;
mod decoders;
mod known;
mod library;
mod members;
mod methods;
mod operators;
mod sequences;

use std::{ops::Range, rc::Rc};

pub(super) use calls::{Argument, Invocation};
use foldhash::{HashMap, HashSet};

use self::known::KnownValues;
use super::{
    apis,
    package::{ModuleId, Package},
    value::{Closure, FrameId, Holder, Hole, Marks, Object, Shape, Taint, Text, Value},
};
use crate::flow::{Definition, EXPORTS, Flow, FunctionId, Item, Key, Node, NodeId, Spelling, TOP, TextId, VariableId};

/// How many nodes are looked at for one call of the file, and how deeply they may depend on one another.
const MAX_STEPS: usize = 40_000;
const MAX_DEPTH: usize = 600;
const MIN_OWN_STEPS: usize = 50;
const STACK_RED_ZONE: usize = 256 << 10;
const STACK_BYTES: usize = 2 << 20;
/// How many assignments on either side of a name are looked at.
const MAX_DEFINITIONS: usize = 12;
/// Copying this many bytes counts as a step.
const BYTES_PER_STEP: usize = 256;
/// A literal without blanks that is this long could be an encoding.
const MIN_STORED_BYTES: usize = 16;

/// A file and the call in which its nodes are meant.
#[derive(Clone, Copy)]
pub(super) struct Scope<'p> {
    pub module: ModuleId,
    pub flow: &'p Flow,
    pub frame: FrameId,
}

struct Frame {
    /// The nodes whose values can depend on it.
    nodes: Range<NodeId>,
    parent: FrameId,
    binding: Binding,
}

enum Binding {
    Arguments(FunctionId, Vec<Argument>),
    Element(NodeId, Value),
}

/// The calls of the package's own functions that are being followed for one value.
#[derive(Default)]
struct Following {
    /// The innermost last.
    functions: Vec<(ModuleId, FunctionId)>,
    /// What they may still take together. Past it, what is known of a function for any call has to do.
    steps_left: usize,
}

impl Following {
    fn is_spent(&self) -> bool {
        !self.functions.is_empty() && self.steps_left == 0
    }
}

pub(super) struct Evaluator<'p> {
    pub package: &'p Package<'p>,
    frames: Vec<Frame>,
    /// A value that is being worked out is here as unknown, which ends any cycle.
    known: KnownValues,
    known_in_frames: HashMap<(NodeId, u32), Value>,
    known_contents: HashMap<(contents::Container, FrameId), Taint>,
    /// The variables whose spread fields are being searched.
    searching: HashSet<(ModuleId, VariableId)>,
    depth: usize,
    following: Following,
    steps: usize,
    pub total_steps: usize,
    /// Whether anything was given up for a limit since [`Self::start`].
    pub was_cut: bool,
}

impl<'p> Evaluator<'p> {
    pub fn new(package: &'p Package<'p>) -> Self {
        Self {
            package,
            frames: Vec::new(),
            known: KnownValues::default(),
            known_in_frames: HashMap::default(),
            known_contents: HashMap::default(),
            searching: HashSet::default(),
            depth: 0,
            following: Following::default(),
            steps: 0,
            total_steps: 0,
            was_cut: false,
        }
    }

    /// For one that will be asked about most nodes of a file.
    pub fn for_whole_file(package: &'p Package<'p>, module: ModuleId) -> Self {
        let nodes = package.flow(module).map_or(0, |flow| flow.nodes.len());
        Self { known: KnownValues::mostly_of(module, nodes), ..Self::new(package) }
    }

    /// Starts on another question, with a new allowance.
    pub fn start(&mut self) {
        self.renew();
        self.was_cut = false;
        if !self.known_in_frames.is_empty() {
            self.known_in_frames = HashMap::default();
        }
    }

    pub fn renew(&mut self) {
        self.resume(0);
    }

    /// Puts a question aside for another, and gives what [`Self::resume`] needs to take it up again.
    pub fn pause(&mut self) -> usize {
        std::mem::take(&mut self.steps)
    }

    pub fn resume(&mut self, steps: usize) {
        self.total_steps += std::mem::replace(&mut self.steps, steps);
    }

    pub fn scope(&self, module: ModuleId, frame: FrameId) -> Option<Scope<'p>> {
        Some(Scope { module, flow: self.package.flow(module)?, frame })
    }

    /// Runs `work` unless a limit is reached.
    fn bounded<T: Default>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        if self.following.is_spent() {
            return T::default();
        }
        self.following.steps_left = self.following.steps_left.saturating_sub(1);
        if self.depth >= MAX_DEPTH || !self.spend(1) {
            self.was_cut = true;
            return T::default();
        }
        self.depth += 1;
        let result = stacker::maybe_grow(STACK_RED_ZONE, STACK_BYTES, || work(self));
        self.depth -= 1;
        result
    }

    /// Whether that many more steps are allowed.
    pub fn spend(&mut self, steps: usize) -> bool {
        let is_allowed = self.steps + steps <= MAX_STEPS;
        self.steps += if is_allowed { steps } else { 0 };
        self.was_cut |= !is_allowed;
        is_allowed
    }

    pub fn value(&mut self, scope: Scope<'p>, node: NodeId) -> Value {
        match scope.flow.node(node) {
            Node::Unknown => Value::unknown(Hole::of((scope.module, node)), Taint::default()),
            Node::Number(number) => Shape::Number(number.into()).into(),
            Node::Call(_) | Node::Parameter { .. } | Node::Each { .. } | Node::List(_) => self.remembered(scope, node),
            _ => self.bounded(|this| this.compute(scope, node)),
        }
    }

    fn frame_for(&self, mut frame: FrameId, node: NodeId) -> FrameId {
        while let Some(outside) = frame.map(|id| &self.frames[id as usize]).filter(|frame| !frame.nodes.contains(&node))
        {
            frame = outside.parent;
        }
        frame
    }

    fn remembered(&mut self, mut scope: Scope<'p>, node: NodeId) -> Value {
        if matches!(scope.flow.node(node), Node::Unknown | Node::Number(_)) {
            return self.value(scope, node);
        }
        scope.frame = self.frame_for(scope.frame, node);
        let known = match scope.frame {
            Some(frame) => self.known_in_frames.get(&(node, frame)),
            None => self.known.get(scope.module, node),
        };
        if let Some(value) = known {
            return value.clone();
        }
        // What holds for any call must not depend on which one first asked for it.
        let following = scope.frame.is_none().then(|| std::mem::take(&mut self.following));
        let value = self.bounded(|this| {
            let (was_cut, steps) = (std::mem::take(&mut this.was_cut), this.steps);
            this.remember(scope, node, Some(Value::default()));
            let value = this.compute(scope, node);
            // What was spoiled only because something else had used up the allowance is worked out again later.
            let is_final = !this.was_cut || this.steps >= steps + MIN_OWN_STEPS;
            this.remember(scope, node, (is_final || scope.frame.is_some()).then(|| value.clone()));
            this.was_cut |= was_cut;
            value
        });
        following.into_iter().for_each(|following| self.following = following);
        value
    }

    fn remember(&mut self, scope: Scope, node: NodeId, value: Option<Value>) {
        match (scope.frame, value) {
            (Some(frame), value) => drop(self.known_in_frames.insert((node, frame), value.unwrap_or_default())),
            (None, value) => self.known.set(scope.module, node, value),
        }
    }

    fn compute(&mut self, scope: Scope<'p>, node: NodeId) -> Value {
        let (Scope { module, flow, frame }, hole) = (scope, Hole::of((scope.module, node)));
        match flow.node(node) {
            Node::Unknown => Value::unknown(hole, Taint::default()),
            Node::Number(number) => Shape::Number(number.into()).into(),
            Node::Text { text, spelling, .. } => literal(flow, text, spelling),
            Node::Codes(codes) => Value::from(Shape::Codes(flow.shared_text(codes))).tainted(&Taint::of(Marks::STORED)),
            Node::Global(name) => Value::api(flow.name(name), false),
            Node::Read(variable) => self.read(scope, variable, node),
            Node::Parameter { function, index } => self.parameter(scope, function, index as usize, hole),
            Node::Member { object, name } => {
                let object = self.value(scope, object);
                self.member(&object, flow.text(name))
            }
            Node::Index { object, key } => {
                let (object, key) = (self.value(scope, object), self.value(scope, key));
                self.index(&object, &key)
            }
            Node::Call(call) => {
                let invocation = self.invocation(scope, call);
                self.result(&invocation)
            }
            Node::Function(function) => Shape::Function(Closure { module, function, frame }).into(),
            Node::List(items) => self.list(scope, flow.items(items)),
            Node::Object(items) => Shape::Object(Object { module, node, items, frame }).into(),
            Node::Sum(items) => self.sum(scope, flow.items(items), hole),
            Node::Binary { operator, left, right } => {
                let (left, right) = (self.value(scope, left), self.value(scope, right));
                self.binary(operator, &left, &right, hole)
            }
            Node::Slice(items) => {
                let parts = self.values(scope, flow.items(items));
                self.slice(&parts[0], [1, 2, 3].map(|index| parts[index].as_number()), hole)
            }
            Node::Either(items) => {
                self.values(scope, flow.items(items)).into_iter().reduce(Value::or).unwrap_or_default()
            }
            Node::Mix(items) => {
                let parts = self.values(scope, flow.items(items));
                self.mix(&parts, hole)
            }
            Node::Element(sequence) => self.element(scope, node, sequence, hole),
            Node::Each { element, value } => self.each(scope, element..node, value, hole),
        }
    }

    fn values(&mut self, scope: Scope<'p>, items: &[Item]) -> Vec<Value> {
        self.spend(items.len() / 16);
        items.iter().map(|item| self.value(scope, item.value)).collect()
    }

    /// What the variable may hold when the node `at` reads it.
    fn read(&mut self, scope: Scope<'p>, variable: VariableId, at: NodeId) -> Value {
        let definitions = scope.flow.definitions(variable);
        let (before, after) = definitions.split_at(definitions.partition_point(|definition| definition.at <= at));
        let reader = if definitions.is_empty() { TOP } else { scope.flow.function_of(at) };
        let is_outside = at >= scope.flow.function(TOP).nodes.end;
        // Another function can assign to it at any time.
        let is_foreign = |definition: &&Definition| definition.function != reader || is_outside;
        let (mut found, mut is_settled, mut is_defined) = (None::<Value>, false, false);
        let later = after.iter().take(MAX_DEFINITIONS).filter(is_foreign);
        for definition in before.iter().rev().take(MAX_DEFINITIONS).chain(later) {
            if is_settled && !is_foreign(&definition) {
                continue;
            }
            is_settled |= !is_foreign(&definition) && at < definition.until;
            is_defined |= is_settled || (is_foreign(&definition) && definition.function == TOP);
            let value = self.remembered(scope, definition.value);
            found = Some(if let Some(found) = found { found.or(value) } else { value });
        }
        if let Some(name) = scope.flow.global_name(variable).filter(|_| !is_defined) {
            let global = self.global(scope, name);
            found = Some(if let Some(found) = found { found.or(global) } else { global });
        }
        let mut value =
            found.unwrap_or_else(|| Value::unknown(Hole::of((scope.module, variable, 0)), Taint::default()));
        let Some(field) = scope.flow.fields(variable).first() else { return value };
        let frame = self.frame_for(scope.frame, definitions.first().map_or(field.item.value, |first| first.value));
        let holder = Holder { module: scope.module, variable, frame, next: value.holder.take() };
        value.holder = Some(Rc::new(holder));
        value
    }

    fn global(&mut self, scope: Scope<'p>, name: &str) -> Value {
        if matches!(name, "undefined" | "arguments" | "this" | "NaN" | "Infinity") {
            return Value::default();
        }
        // `from os import *`.
        let stars = scope.flow.fields_named(EXPORTS, None).iter().filter(|field| field.item.key == Key::Spread);
        for star in stars.take(if self.package.is_python(scope.module) { MAX_DEFINITIONS } else { 0 }) {
            let module = self.value(Scope { frame: None, ..scope }, star.item.value);
            let member = self.member(&module, name.as_bytes());
            if member.as_api().map_or(!member.is_unknown(), |api| apis::is_known(&api.path)) {
                return member;
            }
        }
        Value::api(apis::canonical(name), false)
    }

    /// What the file exports, as one object.
    fn exports(&mut self, module: ModuleId) -> Value {
        match self.scope(module, None) {
            Some(scope) => self.bounded(|this| this.read(scope, EXPORTS, NodeId::MAX - 1)),
            None => Value::unknown(Hole::of(module), Taint::of(Marks::STORED)),
        }
    }

    fn enter(&mut self, nodes: Range<NodeId>, parent: FrameId, binding: Binding) -> FrameId {
        self.frames.push(Frame { nodes, parent, binding });
        Some(self.frames.len() as u32 - 1)
    }

    /// What the frames of `scope` bind, from the innermost.
    fn bindings(&self, scope: Scope) -> impl Iterator<Item = &Binding> {
        let frame = |id: FrameId| id.map(|id| &self.frames[id as usize]);
        std::iter::successors(frame(scope.frame), move |inner| frame(inner.parent)).map(|frame| &frame.binding)
    }
}

pub(super) fn is_decoder(function: &str) -> bool {
    decoders::Encoding::undone_by(function).is_some()
}

fn literal(flow: &Flow, text: TextId, spelling: Spelling) -> Value {
    let bytes = flow.shared_text(text);
    let start = &bytes[..bytes.len().min(4 * MIN_STORED_BYTES)];
    let is_stored = start.len() >= MIN_STORED_BYTES && (spelling == Spelling::Bytes || !start.contains(&b' '));
    let taint = Taint::of(if is_stored { Marks::STORED } else { Marks::empty() });
    let text = match spelling {
        Spelling::Plain => Text::new(bytes),
        Spelling::Escaped => Text::decoded(bytes),
        Spelling::Bytes => Text { is_buffer: true, ..Text::new(bytes) },
    };
    with_secret_path(Value::from(text).tainted(&taint))
}

/// Marks a text that names a file of secrets.
fn with_secret_path(mut value: Value) -> Value {
    if let Some(text) = value.as_text().filter(|text| apis::is_secret_path(&text.bytes)) {
        value.taint.secret = Some(text.bytes.clone());
        value.taint.marks |= Marks::SECRET_PATH;
    }
    value
}
