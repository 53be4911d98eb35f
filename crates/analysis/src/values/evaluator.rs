//! The evaluator, its limits and what it remembers.

use std::{cell::Cell, ops::Range};

use foldhash::{HashMap, HashSet};
use shipdiff_syntax::flow::{
    Definition, EXPORTS, Flow, FunctionId, Item, Key, Node, NodeId, Spelling, TOP, TextId, VariableId,
};

use super::{
    invocation::Argument,
    known::KnownValues,
    taint::{Marks, Taint},
    text::{Hole, Text},
    value::{Closure, FrameId, Holder, Object, Shape, Value},
};
use crate::{
    apis::{names::canonical, table::is_known},
    id::ModuleId,
    reader::Reader,
    secret_paths::is_secret_path,
};

/// How many nodes are looked at for one call of the file.
const MAX_STEPS: usize = 40_000;
/// What is left for each call of a file that has had all its steps. It is enough for one that hides nothing.
const RATIONED_STEPS: usize = 200;
/// How deeply nodes may depend on one another.
const MAX_DEPTH: usize = 600;
const USUAL_VALUES_IN_FRAMES: usize = 200;
const MIN_OWN_STEPS: usize = 50;
/// The stack is looked at once in so many levels, which all fit in the red zone.
const LEVELS_PER_STACK_CHECK: usize = 8;
const STACK_RED_ZONE: usize = 512 << 10;
const STACK_BYTES: usize = 2 << 20;
/// How many assignments on either side of a name are looked at.
const MAX_DEFINITIONS: usize = 12;
/// Copying this many bytes counts as a step.
pub(super) const BYTES_PER_STEP: usize = 256;
/// How many bytes of large values one evaluator keeps. Each line of `s += "…"` makes a longer one than the line before.
const MAX_KEPT_BYTES: usize = 32 << 20;
const LARGE_VALUE_BYTES: usize = 1 << 10;
/// After this many steps a file is no longer examined in depth.
const BASE_STEPS: usize = 2_000_000;
const STEPS_PER_NODE: usize = 100;
/// A literal that is this long could be an encoding, unless it has as many blanks as prose.
const MIN_STORED_BYTES: usize = 16;
/// Decoders skip blanks, so a few do not make prose of an encoding.
const STORED_BYTES_PER_BLANK: usize = 48;

/// A file and the call in which its nodes are meant.
#[derive(Clone, Copy)]
pub struct Scope<'p> {
    pub module: ModuleId,
    pub flow: &'p Flow,
    pub frame: FrameId,
}

pub(super) struct Frame {
    /// The nodes whose values can depend on it.
    pub(super) nodes: Range<NodeId>,
    pub(super) parent: FrameId,
    pub(super) binding: Binding,
}

pub(super) enum Binding {
    Arguments(FunctionId, Vec<Argument>),
    Element(NodeId, Value),
}

/// The calls of the package's own functions that are being followed for one value.
#[derive(Default)]
pub(super) struct Following {
    /// The innermost last.
    pub(super) functions: Vec<(ModuleId, FunctionId)>,
    /// What they may still take together. Past it, what is known of a function for any call has to do.
    pub(super) steps_left: usize,
}

impl Following {
    pub(super) fn is_spent(&self) -> bool {
        !self.functions.is_empty() && self.steps_left == 0
    }
}

pub struct Evaluator<'p> {
    pub package: &'p Reader<'p>,
    /// The scope that was last asked for, whose file is mostly asked for next too.
    last_scope: Cell<Option<Scope<'p>>>,
    frames: Vec<Frame>,
    /// A value that is being worked out is here as unknown, which ends any cycle.
    pub(super) known: KnownValues,
    unknown: Value,
    known_in_frames: HashMap<(NodeId, u32), Value>,
    pub(super) known_contents: HashMap<(Container, FrameId), Taint>,
    /// The variables whose spread fields are being searched.
    pub(super) searching: HashSet<(ModuleId, VariableId)>,
    pub(super) depth: usize,
    pub(super) following: Following,
    pub(super) steps: usize,
    max_steps: usize,
    pub total_steps: usize,
    kept_bytes: usize,
    /// Whether anything was given up for a limit since [`Self::start`].
    pub was_cut: bool,
}

impl<'p> Evaluator<'p> {
    pub fn new(package: &'p Reader<'p>) -> Self {
        Self {
            package,
            last_scope: Cell::default(),
            frames: Vec::new(),
            known: KnownValues::default(),
            unknown: Value::default(),
            known_in_frames: HashMap::default(),
            known_contents: HashMap::default(),
            searching: HashSet::default(),
            depth: 0,
            following: Following::default(),
            steps: 0,
            max_steps: MAX_STEPS,
            total_steps: 0,
            kept_bytes: 0,
            was_cut: false,
        }
    }

    /// For one that will be asked about most nodes of a file.
    pub fn for_whole_file(package: &'p Reader<'p>, module: ModuleId) -> Self {
        let nodes = package.flow(module).map_or(0, |flow| flow.nodes.len());
        Self { known: KnownValues::mostly_of(module, nodes), ..Self::new(package) }
    }

    /// Starts on another question, with a new allowance.
    pub fn start(&mut self) {
        self.renew();
        self.was_cut = false;
        // Clearing takes time by the table's capacity.
        if !self.known_in_frames.is_empty() {
            self.known_in_frames.clear();
            self.known_in_frames.shrink_to(USUAL_VALUES_IN_FRAMES);
        }
    }

    /// Whether it has taken all the steps that a file of this size is allowed.
    pub fn is_exhausted(&self, flow: &Flow) -> bool {
        self.total_steps > BASE_STEPS + STEPS_PER_NODE * flow.nodes.len()
    }

    /// Allows each further question only a few steps.
    pub fn ration(&mut self) {
        self.max_steps = RATIONED_STEPS;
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
        if let Some(last) = self.last_scope.get().filter(|last| last.module == module) {
            return Some(Scope { frame, ..last });
        }
        self.last_scope.set(Some(Scope { module, flow: self.package.flow(module)?, frame }));
        self.last_scope.get()
    }

    /// Runs `work` unless a limit is reached.
    pub(super) fn bounded<T: Default>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        if self.following.is_spent() {
            return T::default();
        }
        self.following.steps_left = self.following.steps_left.saturating_sub(1);
        if self.depth >= MAX_DEPTH || !self.spend(1) {
            self.was_cut = true;
            return T::default();
        }
        self.depth += 1;
        let result = if self.depth.is_multiple_of(LEVELS_PER_STACK_CHECK) { self.with_stack(work) } else { work(self) };
        self.depth -= 1;
        result
    }

    #[cold]
    fn with_stack<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        stacker::maybe_grow(STACK_RED_ZONE, STACK_BYTES, || work(self))
    }

    /// Whether that many more steps are allowed.
    pub fn spend(&mut self, steps: usize) -> bool {
        let is_allowed = self.steps + steps <= self.max_steps;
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

    pub(super) fn remembered(&mut self, mut scope: Scope<'p>, node: NodeId) -> Value {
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
            this.remember(scope, node, Some(this.unknown.clone()));
            let value = this.compute(scope, node);
            let value = this.within_memory(value);
            // What was spoiled only because something else had used up the allowance is worked out again later.
            let is_final = !this.was_cut || this.steps >= steps + MIN_OWN_STEPS;
            this.remember(scope, node, (is_final || scope.frame.is_some()).then(|| value.clone()));
            this.was_cut |= was_cut;
            value
        });
        following.into_iter().for_each(|following| self.following = following);
        value
    }

    /// The value, or only its taint if there is no room left to keep it.
    fn within_memory(&mut self, value: Value) -> Value {
        let bytes = value.own_bytes();
        if bytes < LARGE_VALUE_BYTES {
            return value;
        }
        if self.kept_bytes + bytes <= MAX_KEPT_BYTES {
            self.kept_bytes += bytes;
            return value;
        }
        self.was_cut = true;
        let taint = self.taint_of(&value);
        Value::unknown(Hole::default(), Taint { hidden: None, ..taint })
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
            Node::Text { text, spelling, .. } => literal(scope, text, spelling),
            Node::Codes(id) => {
                let codes = flow.shared_text(id);
                let taint = Taint::of_literal(module, id, codes.len());
                Value::from(Shape::Codes(codes)).tainted(&taint)
            }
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

    pub(super) fn values(&mut self, scope: Scope<'p>, items: &[Item]) -> Vec<Value> {
        self.spend(items.len() / 16);
        items.iter().map(|item| self.operand(scope, item.value)).collect()
    }

    /// The value of a node that is used as a whole. A script that exports nothing but a text is that text.
    pub(super) fn operand(&mut self, scope: Scope<'p>, node: NodeId) -> Value {
        let value = self.value(scope, node);
        match value.shape {
            Shape::Module(module) if !module.is_python() => {
                let exports = self.exports(module);
                if exports.as_text().is_some() { exports } else { value }
            }
            _ => value,
        }
    }

    /// What the variable may hold when the node `at` reads it.
    pub(super) fn read(&mut self, scope: Scope<'p>, variable: VariableId, at: NodeId) -> Value {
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
        value.holder = Some(Holder::before(value.holder.take(), scope.module, variable, frame));
        value
    }

    fn global(&mut self, scope: Scope<'p>, name: &str) -> Value {
        if matches!(name, "undefined" | "arguments" | "this" | "NaN" | "Infinity") {
            return Value::default();
        }
        // `from os import *`.
        let stars = scope.flow.fields_named(EXPORTS, None).iter().filter(|field| field.item.key == Key::Spread);
        for star in stars.take(if scope.module.is_python() { MAX_DEFINITIONS } else { 0 }) {
            let module = self.value(Scope { frame: None, ..scope }, star.item.value);
            let member = self.member(&module, name.as_bytes());
            if member.as_api().map_or(!member.is_unknown(), |api| is_known(&api.path)) {
                return member;
            }
        }
        Value::api(canonical(name), false)
    }

    /// What the file exports, as one object.
    pub(super) fn exports(&mut self, module: ModuleId) -> Value {
        let stored = Taint::of(Marks::STORED);
        let Some(scope) = self.scope(module, None) else { return Value::unknown(Hole::of(module), stored) };
        let exports = self.bounded(|this| this.read(scope, EXPORTS, NodeId::MAX - 1));
        if self.package.is_json(module) { exports.tainted(&stored) } else { exports }
    }

    pub(super) fn enter(&mut self, nodes: Range<NodeId>, parent: FrameId, binding: Binding) -> FrameId {
        self.frames.push(Frame { nodes, parent, binding });
        Some(self.frames.len() as u32 - 1)
    }

    /// What the frames of `scope` bind, from the innermost.
    pub(super) fn bindings(&self, scope: Scope) -> impl Iterator<Item = &Binding> {
        let frame = |id: FrameId| id.map(|id| &self.frames[id as usize]);
        std::iter::successors(frame(scope.frame), move |inner| frame(inner.parent)).map(|frame| &frame.binding)
    }
}

pub(super) fn literal(scope: Scope, text: TextId, spelling: Spelling) -> Value {
    let bytes = scope.flow.shared_text(text);
    let start = &bytes[..bytes.len().min(4 * MIN_STORED_BYTES)];
    let is_prose = || memchr::memchr_iter(b' ', start).count() * STORED_BYTES_PER_BLANK > start.len();
    let is_stored = start.len() >= MIN_STORED_BYTES && (spelling == Spelling::Bytes || !is_prose());
    let taint = if is_stored { Taint::of_literal(scope.module, text, bytes.len()) } else { Taint::default() };
    let text = match spelling {
        Spelling::Plain => Text::new(bytes),
        Spelling::Escaped => Text::decoded(bytes),
        Spelling::Bytes => Text { is_buffer: true, ..Text::new(bytes) },
    };
    with_secret_path(Value::from(text).tainted(&taint))
}

/// Marks a text that names a file of secrets.
pub(super) fn with_secret_path(mut value: Value) -> Value {
    if let Some(text) = value.as_text().filter(|text| is_secret_path(&text.bytes)) {
        value.taint.secret = Some(text.bytes.clone().into());
        value.taint.marks |= Marks::SECRET_PATH;
    }
    value
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Container {
    Object(ModuleId, NodeId),
    Fields(ModuleId, VariableId),
    Elements(ModuleId, VariableId),
}

/// A longer sequence is not gone through, and stands for any one of its elements.
pub const MAX_ELEMENTS: usize = 1024;
