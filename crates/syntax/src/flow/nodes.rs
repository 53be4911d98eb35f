//! The parts that a flow is made of.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// What an import is lowered to a call of. No program can spell this name.
pub const IMPORT: &str = "<import>";

/// Gives the keys that `for … in` goes through.
pub const KEYS: &str = "Object.keys";

/// Gives the numbers that a counting loop goes through, as in Python.
pub const RANGE: &str = "range";

/// Nodes are numbered in the order in which they are evaluated, so operands come before what is made of them.
pub type NodeId = u32;

pub type TextId = u32;

pub type VariableId = u32;

pub type CallId = u32;

pub type FunctionId = u32;

/// The function that is the file's top level.
pub const TOP: FunctionId = 0;

/// The variable that holds what the file exports.
pub const EXPORTS: VariableId = 0;

#[derive(Clone, Copy)]
pub enum Node {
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

#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    Plain,
    /// It has plain letters written as escapes.
    Escaped,
    /// Python's `b"…"`.
    Bytes,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Xor,
    And,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Key {
    /// It has a place and no name, or a name that is not constant.
    None,
    Name(TextId),
    /// All that its value holds is taken over.
    Spread,
}

/// An argument, an element or a property.
#[derive(Clone, Copy)]
pub struct Item {
    pub key: Key,
    pub value: NodeId,
}

impl From<NodeId> for Item {
    fn from(value: NodeId) -> Self {
        Self { key: Key::None, value }
    }
}

/// A run of [`Flow::items`].
#[derive(Clone, Copy, Default)]
pub struct Items {
    pub(super) start: u32,
    pub(super) end: u32,
}

/// Byte offsets in the source.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Copy)]
pub struct Call {
    pub node: NodeId,
    pub callee: NodeId,
    pub arguments: Items,
    pub is_new: bool,
    /// Whether its function is called as `require` is, whatever it turns out to be.
    pub is_named_as_require: bool,
    pub span: Span,
}

#[derive(Clone, Default)]
pub struct Function {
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

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    #[default]
    Plain,
    Constructor,
    /// It is a module in a bundler's table, and is taken to run when the table is made.
    Module,
    /// It is the block that runs only if the file is started as a program.
    Main,
    /// It is a block whose test always fails, such as one for type checkers.
    Never,
}

#[derive(Clone, Copy)]
pub struct Definition {
    pub variable: VariableId,
    pub value: NodeId,
    /// Up to `until`, a later node of the same function is sure to come after it.
    pub at: NodeId,
    pub until: NodeId,
    pub function: FunctionId,
}

/// Something that is put into the object that a variable holds.
#[derive(Clone, Copy)]
pub struct Field {
    pub variable: VariableId,
    pub item: Item,
}

/// `object.key = value`.
#[derive(Clone, Copy)]
pub struct Store {
    /// A [`Node::Member`], a [`Node::Index`] or a [`Node::Read`].
    pub target: NodeId,
    pub value: NodeId,
    pub span: Span,
}

/// A node that is worth a look, and where it is written.
#[derive(Clone, Copy)]
pub struct Spot {
    pub node: NodeId,
    pub span: Span,
}
