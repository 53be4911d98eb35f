//! How values move through a piece of code, in terms that JavaScript and Python share.
//!
//! It keeps of a syntax tree only what can carry a value to a call: names, members, calls, literals and functions. Order
//! is kept as far as it tells which assignment a name sees. Tests and types are gone.
//!
//! ```text
//! u = atob("aHR0…")        definition   u ← Call(Global atob, [Text])
//! if (on) fetch(u + "/a")  call         Call(Global fetch, [Sum [Read u, Text]])
//! ```

mod builder;
mod finish;
mod index;

use std::{ops::Range, sync::OnceLock};

pub(crate) use builder::{Builder, Scope};
use serde::{Deserialize, Serialize};

use self::index::Index;

/// What an import is lowered to a call of. No program can spell this name.
pub(crate) const IMPORT: &str = "<import>";
/// Gives the keys that `for … in` goes through.
pub(crate) const KEYS: &str = "Object.keys";
/// Gives the numbers that a counting loop goes through, as in Python.
pub(crate) const RANGE: &str = "range";

/// Nodes are numbered in the order in which they are evaluated, so operands come before what is made of them.
pub(crate) type NodeId = u32;
pub(crate) type TextId = u32;
pub(crate) type VariableId = u32;
pub(crate) type CallId = u32;
pub(crate) type FunctionId = u32;

/// The function that is the file's top level.
pub(crate) const TOP: FunctionId = 0;
/// The variable that holds what the file exports.
pub(crate) const EXPORTS: VariableId = 0;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Node {
    Unknown,
    Number(i32),
    Text {
        text: TextId,
        at: u32,
        spelling: Spelling,
    },
    /// A list of numbers that each fit in a byte.
    Codes(TextId),
    Global(TextId),
    Read(VariableId),
    Parameter {
        function: FunctionId,
        index: u32,
    },
    Member {
        object: NodeId,
        name: TextId,
    },
    Index {
        object: NodeId,
        key: NodeId,
    },
    Call(CallId),
    Function(FunctionId),
    List(Items),
    Object(Items),
    /// Numbers that are added, or texts that are joined.
    Sum(Items),
    Binary {
        operator: Operator,
        left: NodeId,
        right: NodeId,
    },
    /// A sequence, its start, its end and its step.
    Slice(Items),
    /// Any one of these.
    Either(Items),
    /// Something that is made from these, in a way that is not followed.
    Mix(Items),
    /// What a loop takes from this sequence in each round.
    Element(NodeId),
    /// The list of what `value` is in each round of the loop whose [`Node::Element`] is `element`.
    Each {
        element: NodeId,
        value: NodeId,
    },
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Spelling {
    Plain,
    /// It has plain letters written as escapes.
    Escaped,
    /// Python's `b"…"`.
    Bytes,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Operator {
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Xor,
    And,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Key {
    /// It has a place and no name, or a name that is not constant.
    None,
    Name(TextId),
    /// All that its value holds is taken over.
    Spread,
}

/// An argument, an element or a property.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Item {
    pub key: Key,
    pub value: NodeId,
}

impl From<NodeId> for Item {
    fn from(value: NodeId) -> Self {
        Self { key: Key::None, value }
    }
}

/// A run of [`Flow::items`].
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Items {
    start: u32,
    end: u32,
}

/// Byte offsets in the source.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Call {
    pub node: NodeId,
    pub callee: NodeId,
    pub arguments: Items,
    pub is_new: bool,
    pub span: Span,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Function {
    pub parent: FunctionId,
    /// Its own and those of the functions within it.
    pub nodes: Range<NodeId>,
    pub calls: Range<CallId>,
    /// Each is a [`Node::Parameter`], under its name if it has one.
    pub parameters: Items,
    pub returns: Items,
    /// The variable of each parameter that is a plain name.
    pub parameter_variables: Vec<Option<VariableId>>,
    pub role: Role,
    /// The first variable that it is given to.
    pub variable: Option<VariableId>,
    /// The call that it is written in, as the callee or as an argument.
    pub written_in: Option<CallId>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Role {
    #[default]
    Plain,
    Constructor,
    /// It is a module in a bundler's table, and is taken to run when the table is made.
    Module,
    /// It is the block that runs only if the file is started as a program.
    Main,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Definition {
    pub variable: VariableId,
    pub value: NodeId,
    /// Up to `until`, a later node of the same function is sure to come after it.
    pub at: NodeId,
    pub until: NodeId,
    pub function: FunctionId,
}

/// Something that is put into the object that a variable holds.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Field {
    pub variable: VariableId,
    pub item: Item,
}

/// `object.key = value`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Store {
    /// A [`Node::Member`], a [`Node::Index`] or a [`Node::Read`].
    pub target: NodeId,
    pub value: NodeId,
    pub span: Span,
}

/// A node that is worth a look, and where it is written.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Spot {
    pub node: NodeId,
    pub span: Span,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Flow {
    pub nodes: Vec<Node>,
    items: Vec<Item>,
    text: bytes::Bytes,
    text_ends: Vec<u32>,
    pub calls: Vec<Call>,
    /// In the order of their starts.
    pub functions: Vec<Function>,
    /// By variable, and then in order.
    definitions: Vec<Definition>,
    /// By variable, then those without a name, and then by name.
    fields: Vec<Field>,
    /// The calls of each variable, in order.
    uses: Vec<(VariableId, CallId)>,
    /// The name of each variable that means a global until it is assigned to, in order.
    globals: Vec<(VariableId, TextId)>,
    /// Those that may replace a function, or give an element an address.
    pub stores: Vec<Store>,
    /// The members that could be variables of the environment.
    pub lookups: Vec<Spot>,
    pub endless_loops: Vec<Spot>,
    /// It is made when it is first needed, which must be after the flow is finished.
    #[serde(skip)]
    index: OnceLock<Index>,
}

impl Flow {
    pub fn node(&self, id: NodeId) -> Node {
        self.nodes[id as usize]
    }

    pub fn call(&self, id: CallId) -> Call {
        self.calls[id as usize]
    }

    pub fn function(&self, id: FunctionId) -> &Function {
        &self.functions[id as usize]
    }

    pub fn items(&self, items: Items) -> &[Item] {
        &self.items[items.start as usize..items.end as usize]
    }

    pub fn text(&self, id: TextId) -> &[u8] {
        &self.text[self.text_range(id)]
    }

    pub fn shared_text(&self, id: TextId) -> bytes::Bytes {
        self.text.slice(self.text_range(id))
    }

    fn text_range(&self, id: TextId) -> Range<usize> {
        let start = id.checked_sub(1).map_or(0, |previous| self.text_ends[previous as usize]);
        start as usize..self.text_ends[id as usize] as usize
    }

    pub fn name(&self, id: TextId) -> &str {
        str::from_utf8(self.text(id)).unwrap_or_default()
    }

    pub fn definitions(&self, variable: VariableId) -> &[Definition] {
        &self.definitions[self.index().run(variable, |starts| starts.definitions)]
    }

    pub fn fields(&self, variable: VariableId) -> &[Field] {
        &self.fields[self.index().run(variable, |starts| starts.fields)]
    }

    /// The fields with this name, or with none.
    pub fn fields_named(&self, variable: VariableId, name: Option<&[u8]>) -> &[Field] {
        let fields = self.fields(variable);
        if name.is_none() && fields.first().is_none_or(|first| matches!(first.item.key, Key::Name(_))) {
            return &[];
        }
        run_of(fields, name, |field| self.key_name(field.item.key))
    }

    pub fn key_name(&self, key: Key) -> Option<&[u8]> {
        match key {
            Key::Name(name) => Some(self.text(name)),
            Key::None | Key::Spread => None,
        }
    }

    pub fn calls_of(&self, variable: VariableId) -> impl Iterator<Item = CallId> {
        self.uses[self.index().run(variable, |starts| starts.uses)].iter().map(|(_, call)| *call)
    }

    pub fn global_name(&self, variable: VariableId) -> Option<&str> {
        self.globals[self.index().run(variable, |starts| starts.globals)].first().map(|(_, name)| self.name(*name))
    }

    /// Every offset in the source.
    pub fn offsets_mut(&mut self) -> impl Iterator<Item = &mut u32> {
        let spots = self.lookups.iter_mut().chain(&mut self.endless_loops).map(|spot| &mut spot.span);
        let spans =
            self.calls.iter_mut().map(|call| &mut call.span).chain(self.stores.iter_mut().map(|store| &mut store.span));
        let literals =
            self.nodes.iter_mut().filter_map(|node| if let Node::Text { at, .. } = node { Some(at) } else { None });
        spans.chain(spots).flat_map(|span| [&mut span.start, &mut span.end]).chain(literals)
    }

    /// The innermost function that holds the node.
    pub fn function_of(&self, node: NodeId) -> FunctionId {
        self.index().owners.get(node as usize).copied().unwrap_or(TOP)
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::of(self))
    }
}

/// The neighbours in a sorted list that have this key.
fn run_of<T, K: Ord>(sorted: &[T], key: K, key_of: impl Fn(&T) -> K) -> &[T] {
    let rest = &sorted[sorted.partition_point(|entry| key_of(entry) < key)..];
    if rest.first().is_none_or(|first| key_of(first) != key) {
        return &[];
    }
    &rest[..rest.partition_point(|entry| key_of(entry) == key)]
}
