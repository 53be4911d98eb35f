//! One call, with what is known of its function and its arguments.

use bytes::Bytes;

use super::{text::Hole, value::Value};
use crate::{
    apis::signature::{Role, Signature},
    id::ModuleId,
};
#[derive(Clone)]
pub struct Argument {
    /// For one of Python's keywords.
    pub name: Option<Bytes>,
    pub value: Value,
}

impl From<Value> for Argument {
    fn from(value: Value) -> Self {
        Self { name: None, value }
    }
}

#[derive(Clone)]
pub struct Invocation {
    /// The file in which it is written.
    pub module: ModuleId,
    pub callee: Value,
    /// For `a.b()`, `a` and `b`.
    pub receiver: Option<Value>,
    pub method: Bytes,
    pub arguments: Vec<Argument>,
    /// The `url` or host among the options that are its first argument.
    pub address: Option<Value>,
    pub is_new: bool,
    /// Stands for its result.
    pub hole: Hole,
}

impl Invocation {
    pub fn of(module: ModuleId, callee: Value, argument: Value) -> Self {
        let (arguments, hole) = (vec![argument.into()], Hole::default());
        Self { module, callee, receiver: None, method: Bytes::new(), arguments, address: None, is_new: false, hole }
    }

    pub fn method(&self) -> &str {
        str::from_utf8(&self.method).unwrap_or_default()
    }

    pub fn argument(&self, index: usize) -> Option<&Value> {
        self.arguments.get(index).map(|argument| &argument.value)
    }

    pub fn keyword(&self, name: &str) -> Option<&Value> {
        let is_named = |argument: &&Argument| argument.name.as_deref() == Some(name.as_bytes());
        self.arguments.iter().find(is_named).map(|argument| &argument.value)
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.arguments.iter().map(|argument| &argument.value)
    }

    /// The receiver and the arguments that have one of these roles, in order.
    pub fn operands<'c>(&'c self, signature: Signature, roles: &'c [Role]) -> impl Iterator<Item = &'c Value> {
        let receiver = self.receiver.iter().filter(move |_| roles.contains(&signature.receiver));
        let has_role = move |(index, argument): &(usize, &Argument)| {
            roles.contains(&signature.role(*index, argument.name.as_deref()))
        };
        receiver.chain(self.arguments.iter().enumerate().filter(has_role).map(|(_, argument)| &argument.value))
    }

    /// A call of `callee` that this one leads to.
    pub fn of_callback(&self, callee: &Value, values: impl IntoIterator<Item = Value>) -> Self {
        let arguments = values.into_iter().map(Argument::from).collect();
        Self {
            callee: callee.clone(),
            receiver: None,
            method: Bytes::new(),
            arguments,
            address: None,
            is_new: false,
            ..*self
        }
    }
}
