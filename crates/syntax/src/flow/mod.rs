//! How values move through a piece of code, in terms that JavaScript and Python share.
//!
//! It keeps of a syntax tree only what can carry a value to a call: names, members, calls, literals and functions. Order
//! is kept as far as it tells which assignment a name sees. Tests and types are gone.
//!
//! ```text
//! u = atob("aHR0…")        definition   u ← Call(Global atob, [Text])
//! if (on) fetch(u + "/a")  call         Call(Global fetch, [Sum [Read u, Text]])
//! ```

pub(crate) mod builder;
mod finish;
mod index;
pub(crate) mod lowered;
pub(crate) mod nodes;
mod written;

pub use self::{
    lowered::Flow,
    nodes::{
        Call, CallId, Definition, EXPORTS, FunctionId, IMPORT, Item, Items, Key, Node, NodeId, Operator, RANGE, Role,
        Span, Spelling, Spot, Store, TOP, TextId, VariableId,
    },
    written::INSTANCE,
};
