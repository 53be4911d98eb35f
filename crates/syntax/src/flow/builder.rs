//! Collects a [`Flow`] as a syntax tree is walked.

use foldhash::HashMap;

use super::{
    lowered::Flow,
    nodes::{
        Call, Definition, EXPORTS, Field, Function, FunctionId, IMPORT, Item, Items, Key, Node, NodeId, Role, Span,
        Spelling, Spot, Store, TOP, TextId, VariableId,
    },
};
use crate::module::obfuscation::escaped_letters;

/// Longer texts hardly ever recur.
const MAX_SHARED_TEXT: usize = 64;
/// A shorter list of numbers stays a list.
const MIN_CODES: usize = 8;
/// One escaped letter may be a tool's doing.
const MIN_ESCAPED_LETTERS: usize = 3;
/// How far `a.b.c.d` is followed to find `a`.
const MAX_MEMBER_DEPTH: usize = 8;
/// Methods that put their arguments into their object.
const INSERTERS: [&str; 9] = ["push", "append", "unshift", "add", "set", "update", "extend", "insert", "write"];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    Block,
    Function,
}

/// A name can be used before it is declared, so each scope gives a variable to every name that it meets. At the scope's
/// end, those that it has not declared become aliases of its parent's.
pub(super) struct OpenScope {
    kind: Scope,
    pub names: HashMap<TextId, Binding>,
}

#[derive(Clone, Copy)]
pub(super) struct Binding {
    pub variable: VariableId,
    pub is_declared: bool,
}

#[derive(Default)]
struct OpenFunction {
    id: FunctionId,
    parameters: Vec<Item>,
    returns: Vec<Item>,
    loops: Vec<OpenLoop>,
    /// How many statements so far leave a loop or let other code run.
    exits: usize,
}

struct OpenLoop {
    element: Option<NodeId>,
    exits_before: usize,
    is_broken: bool,
}

pub(crate) struct Builder {
    pub(super) flow: Flow,
    pub(super) text: Vec<u8>,
    /// For each variable, itself or the one that it turned out to be.
    pub(super) aliases: Vec<VariableId>,
    pub(super) scopes: Vec<OpenScope>,
    texts: HashMap<Box<[u8]>, TextId>,
    functions: Vec<OpenFunction>,
    /// The definitions whose branch has not ended, and where each open branch starts among them.
    certain: Vec<usize>,
    branches: Vec<usize>,
}

impl Builder {
    pub fn new() -> Self {
        Self {
            flow: Flow { functions: vec![Function::default()], ..Flow::default() },
            text: Vec::new(),
            aliases: vec![EXPORTS],
            scopes: vec![OpenScope { kind: Scope::Function, names: HashMap::default() }],
            texts: HashMap::default(),
            functions: vec![OpenFunction::default()],
            certain: Vec::new(),
            branches: Vec::new(),
        }
    }

    pub fn add(&mut self, node: Node) -> NodeId {
        self.flow.nodes.push(node);
        self.flow.nodes.len() as NodeId - 1
    }

    pub fn node(&self, id: NodeId) -> Node {
        self.flow.node(id)
    }

    pub fn unknown(&mut self) -> NodeId {
        self.add(Node::Unknown)
    }

    pub fn intern(&mut self, text: impl AsRef<[u8]>) -> TextId {
        let text = text.as_ref();
        let is_shared = text.len() <= MAX_SHARED_TEXT;
        if is_shared && let Some(id) = self.texts.get(text) {
            return *id;
        }
        let id = self.flow.text_ends.len() as TextId;
        self.text.extend_from_slice(text);
        self.flow.text_ends.push(self.text.len() as u32);
        if is_shared {
            self.texts.insert(text.into(), id);
        }
        id
    }

    pub(super) fn spelled(&self, id: TextId) -> &[u8] {
        &self.text[self.flow.text_range(id)]
    }

    pub fn items(&mut self, items: impl IntoIterator<Item = impl Into<Item>>) -> Items {
        let start = self.flow.items.len() as u32;
        self.flow.items.extend(items.into_iter().map(Into::into));
        Items { start, end: self.flow.items.len() as u32 }
    }

    /// A node such as [`Node::Either`], of these operands.
    pub fn group(&mut self, kind: fn(Items) -> Node, items: impl IntoIterator<Item = impl Into<Item>>) -> NodeId {
        let items = self.items(items);
        self.add(kind(items))
    }

    pub fn named(&mut self, name: &str, value: NodeId) -> Item {
        Item { key: Key::Name(self.intern(name)), value }
    }

    pub fn text(&mut self, value: impl AsRef<[u8]>, at: u32, spelling: Spelling) -> NodeId {
        let text = self.intern(value);
        self.add(Node::Text { text, at, spelling })
    }

    /// A string that is `written` so in the source.
    pub fn string(&mut self, value: &str, written: &str, at: u32) -> NodeId {
        let is_escaped =
            written.len() >= value.len() + 3 * MIN_ESCAPED_LETTERS && escaped_letters(written) >= MIN_ESCAPED_LETTERS;
        self.text(value, at, if is_escaped { Spelling::Escaped } else { Spelling::Plain })
    }

    /// `a + b + c`. Strings alone become one, so that an address in pieces is seen.
    pub fn sum(&mut self, terms: Vec<NodeId>) -> NodeId {
        let plain = |term: &NodeId| match self.node(*term) {
            Node::Text { text, at, spelling: Spelling::Plain } => Some((text, at)),
            _ => None,
        };
        let Some(pieces) = terms.iter().map(plain).collect::<Option<Vec<_>>>() else {
            return self.group(Node::Sum, terms);
        };
        let joined: Vec<u8> = pieces.iter().flat_map(|(text, _)| self.spelled(*text)).copied().collect();
        self.text(joined, pieces.first().map_or(0, |(_, at)| *at), Spelling::Plain)
    }

    pub fn number(&mut self, value: f64) -> NodeId {
        self.add(if f64::from(value as i32) == value { Node::Number(value as i32) } else { Node::Unknown })
    }

    pub fn list(&mut self, items: Vec<Item>) -> NodeId {
        let byte = |item: &Item| match self.node(item.value) {
            Node::Number(number) => u8::try_from(number).ok(),
            _ => None,
        };
        let codes = (items.len() >= MIN_CODES).then(|| items.iter().map(byte).collect::<Option<Vec<_>>>());
        let Some(codes) = codes.flatten() else { return self.group(Node::List, items) };
        // Tables of data are large, and nothing else refers to their numbers.
        if items[0].value as usize + items.len() == self.flow.nodes.len() {
            self.flow.nodes.truncate(items[0].value as usize);
        }
        let text = self.intern(codes);
        self.add(Node::Codes(text))
    }

    pub fn global(&mut self, name: &str) -> NodeId {
        let name = self.intern(name);
        self.add(Node::Global(name))
    }

    pub fn member(&mut self, object: NodeId, name: &str) -> NodeId {
        let name = self.intern(name);
        self.add(Node::Member { object, name })
    }

    /// `object[key]`.
    pub fn index(&mut self, object: NodeId, key: NodeId) -> NodeId {
        match self.node(key) {
            Node::Text { text, spelling: Spelling::Plain, .. } => self.add(Node::Member { object, name: text }),
            _ => self.add(Node::Index { object, key }),
        }
    }

    /// Notes a member that is read, in case it is a variable of the environment.
    pub fn look_up(&mut self, node: NodeId, span: Span) -> NodeId {
        let Node::Member { object, name } = self.node(node) else { return node };
        let name = self.spelled(name);
        let is_shouted = name.len() > 1 && !name.iter().any(u8::is_ascii_lowercase);
        let is_in_env =
            matches!(self.node(object), Node::Member { name, .. } if self.spelled(name).starts_with(b"env"));
        if is_shouted || is_in_env {
            self.flow.lookups.push(Spot { node, span });
        }
        node
    }

    pub fn call(&mut self, callee: NodeId, arguments: Vec<Item>, is_new: bool, span: Span) -> NodeId {
        if let Node::Member { object, name } = self.node(callee)
            && INSERTERS.iter().any(|inserter| inserter.as_bytes() == self.spelled(name))
        {
            self.insert(object, &arguments);
        }
        // `Object.assign(target, …)`.
        if let (Node::Member { name, .. }, [target, sources @ ..]) = (self.node(callee), &arguments[..])
            && self.spelled(name) == b"assign"
        {
            self.insert(target.value, sources);
        }
        let (arguments, id) = (self.items(arguments), self.flow.calls.len() as u32);
        let node = self.add(Node::Call(id));
        self.flow.calls.push(Call { node, callee, arguments, is_new, is_named_as_require: false, span });
        node
    }

    /// Notes that the last call's function is called as `require` is.
    pub fn name_as_require(&mut self) {
        if let Some(call) = self.flow.calls.last_mut() {
            call.is_named_as_require = true;
        }
    }

    pub fn note_own_text(&mut self) {
        self.flow.sees_own_text = true;
    }

    pub fn call_global(&mut self, name: &str, arguments: Vec<Item>, span: Span) -> NodeId {
        let callee = self.global(name);
        self.call(callee, arguments, false, span)
    }

    pub fn import(&mut self, module: NodeId, span: Span) -> NodeId {
        self.call_global(IMPORT, vec![module.into()], span)
    }

    fn insert(&mut self, object: NodeId, arguments: &[Item]) {
        if let (Node::Read(variable), [only], Some(element)) = (self.node(object), arguments, self.element()) {
            let each = self.add(Node::Each { element, value: only.value });
            self.define(variable, each);
        }
        let value = self.group(Node::Mix, arguments.iter().copied());
        let target = self.add(Node::Index { object, key: value });
        self.add_field(target, value);
    }

    /// `target = value`, where the target is no plain name.
    pub fn store(&mut self, target: NodeId, value: NodeId, span: Span) {
        let is_telling = match self.node(target) {
            Node::Member { name, .. } => matches!(self.spelled(name), b"src" | b"TYPE_CHECKING"),
            _ => false,
        };
        if is_telling || matches!(self.node(value), Node::Function(_) | Node::Call(_) | Node::Read(_)) {
            self.flow.stores.push(Store { target, value, span });
        }
        self.add_field(target, value);
    }

    /// `a.b.c = v` is kept as "`a.b` holds something that is made from `v`".
    fn add_field(&mut self, mut target: NodeId, value: NodeId) {
        let (mut key, mut depth) = (Key::None, 0);
        for _ in 0..MAX_MEMBER_DEPTH {
            match self.node(target) {
                Node::Member { object, name } if self.spelled(name) == b"prototype" => target = object,
                Node::Member { object, name } => (target, key, depth) = (object, Key::Name(name), depth + 1),
                Node::Index { object, .. } => (target, key, depth) = (object, Key::None, depth + 1),
                Node::Read(variable) if depth > 0 => {
                    let value = if depth == 1 { value } else { self.group(Node::Mix, [value]) };
                    return self.field(variable, Item { key, value });
                }
                _ => return,
            }
        }
    }

    /// As `Object.assign(target, source)`.
    pub fn copy_members(&mut self, source: NodeId, target: NodeId) {
        if let Node::Read(variable) = self.node(target) {
            self.field(variable, Item { key: Key::Spread, value: source });
        }
    }

    pub fn field(&mut self, variable: VariableId, item: Item) {
        self.flow.fields.push(Field { variable, item });
    }

    pub fn new_variable(&mut self) -> VariableId {
        self.aliases.push(self.aliases.len() as VariableId);
        self.aliases.len() as VariableId - 1
    }

    fn binding(&mut self, scope: usize, name: TextId) -> &mut Binding {
        let aliases = &mut self.aliases;
        self.scopes[scope].names.entry(name).or_insert_with(|| {
            aliases.push(aliases.len() as VariableId);
            Binding { variable: aliases.len() as VariableId - 1, is_declared: false }
        })
    }

    pub fn variable(&mut self, name: &str) -> VariableId {
        let name = self.intern(name);
        self.binding(self.scopes.len() - 1, name).variable
    }

    /// Declares a name in the innermost block, or in the innermost function.
    pub fn declare(&mut self, name: &str, within: Scope) -> VariableId {
        let scope = self.scopes.iter().rposition(|scope| within == Scope::Block || scope.kind == Scope::Function);
        let name = self.intern(name);
        let binding = self.binding(scope.unwrap_or_default(), name);
        binding.is_declared = true;
        binding.variable
    }

    /// Makes a name of the innermost scope stand for a variable that exists already.
    pub fn declare_as(&mut self, name: &str, variable: VariableId) {
        let name = self.intern(name);
        *self.binding(self.scopes.len() - 1, name) = Binding { variable, is_declared: true };
    }

    pub fn read(&mut self, name: &str) -> NodeId {
        let variable = self.variable(name);
        self.add(Node::Read(variable))
    }

    pub fn define(&mut self, variable: VariableId, value: NodeId) {
        self.certain.push(self.flow.definitions.len());
        self.define_at(variable, value, self.flow.nodes.len() as NodeId);
    }

    /// For a function declaration, which holds before its own line.
    pub fn hoist(&mut self, variable: VariableId, value: NodeId) {
        self.define_at(variable, value, 0);
    }

    fn define_at(&mut self, variable: VariableId, value: NodeId, at: NodeId) {
        if let Node::Function(function) = self.node(value) {
            self.flow.functions[function as usize].variable.get_or_insert(variable);
        }
        let function = self.current().id;
        self.flow.definitions.push(Definition { variable, value, at, until: NodeId::MAX, function });
    }

    /// What `before += value` gives. In a loop, that is the value of every round.
    pub fn accumulate(&mut self, before: NodeId, value: NodeId) -> NodeId {
        let mut added = Item::from(value);
        if let Some(element) = self.element() {
            added = Item { key: Key::Spread, value: self.add(Node::Each { element, value }) };
        }
        self.group(Node::Sum, [before.into(), added])
    }

    pub fn enter_scope(&mut self, kind: Scope) {
        self.scopes.push(OpenScope { kind, names: HashMap::default() });
    }

    pub fn leave_scope(&mut self) {
        let Some((scope, parent)) = self.scopes.pop().zip(self.scopes.last_mut()) else { return };
        for (name, binding) in scope.names.into_iter().filter(|(_, binding)| !binding.is_declared) {
            self.aliases[binding.variable as usize] = parent.names.entry(name).or_insert(binding).variable;
        }
    }

    /// Starts code that may be skipped.
    pub fn enter_branch(&mut self) {
        self.branches.push(self.certain.len());
    }

    pub fn leave_branch(&mut self) {
        for index in self.certain.drain(self.branches.pop().unwrap_or_default()..) {
            self.flow.definitions[index].until = self.flow.nodes.len() as NodeId;
        }
    }

    fn current(&mut self) -> &mut OpenFunction {
        self.functions.last_mut().expect("the top level is always open")
    }

    pub fn is_top_level(&self) -> bool {
        self.functions.last().is_some_and(|function| function.id == TOP)
    }

    /// The names of a guarded block are those of the code around it.
    pub fn enter_function(&mut self, role: Role) {
        let (id, parent) = (self.flow.functions.len() as FunctionId, self.current().id);
        let (node, call) = (self.flow.nodes.len() as NodeId, self.flow.calls.len() as u32);
        self.flow.functions.push(Function {
            parent,
            role,
            nodes: node..node,
            calls: call..call,
            ..Function::default()
        });
        self.functions.push(OpenFunction { id, ..OpenFunction::default() });
        self.enter_scope(if matches!(role, Role::Main | Role::Never) { Scope::Block } else { Scope::Function });
        self.enter_branch();
    }

    /// Adds the next parameter. One that has a name is declared too.
    pub fn parameter(&mut self, name: Option<&str>) -> NodeId {
        let (function, index) = (self.current().id, self.current().parameters.len() as u32);
        let value = self.add(Node::Parameter { function, index });
        let key = name.map_or(Key::None, |name| Key::Name(self.intern(name)));
        self.current().parameters.push(Item { key, value });
        let variable = name.map(|name| self.declare(name, Scope::Function));
        self.flow.functions[function as usize].parameter_variables.push(variable);
        value
    }

    pub fn give_back(&mut self, value: NodeId) {
        self.current().returns.push(value.into());
        self.exit();
    }

    pub fn leave_function(&mut self) -> NodeId {
        self.leave_branch();
        self.leave_scope();
        let id = self.close_function();
        self.add(Node::Function(id))
    }

    pub(super) fn close_function(&mut self) -> FunctionId {
        let OpenFunction { id, parameters, returns, .. } = self.functions.pop().unwrap_or_default();
        let (parameters, returns) = (self.items(parameters), self.items(returns));
        let function = &mut self.flow.functions[id as usize];
        (function.parameters, function.returns) = (parameters, returns);
        (function.nodes.end, function.calls.end) = (self.flow.nodes.len() as NodeId, self.flow.calls.len() as u32);
        id
    }

    pub fn set_role(&mut self, node: NodeId, role: Role) {
        if let Node::Function(function) = self.node(node) {
            self.flow.functions[function as usize].role = role;
        }
    }

    /// Starts the body of a loop, and gives its element if it goes through a `sequence`.
    pub fn enter_loop(&mut self, sequence: Option<NodeId>) -> Option<NodeId> {
        self.enter_branch();
        let (element, function) = (sequence.map(|sequence| self.add(Node::Element(sequence))), self.current());
        function.loops.push(OpenLoop { element, exits_before: function.exits, is_broken: false });
        element
    }

    fn element(&mut self) -> Option<NodeId> {
        self.current().loops.last()?.element
    }

    /// `endless` is where the loop stands, if its test never fails.
    pub fn leave_loop(&mut self, endless: Option<Span>) {
        let function = self.current();
        let is_left = function.loops.pop().is_none_or(|open| open.is_broken || open.exits_before != function.exits);
        if let Some(span) = endless.filter(|_| !is_left) {
            let node = self.unknown();
            self.flow.endless_loops.push(Spot { node, span });
        }
        self.leave_branch();
    }

    /// Notes a `break` of the innermost loop.
    pub fn break_loop(&mut self) {
        if let Some(open) = self.current().loops.last_mut() {
            open.is_broken = true;
        }
    }

    /// Notes something that can leave every loop of the function, or that lets other code run.
    pub fn exit(&mut self) {
        self.current().exits += 1;
    }
}
