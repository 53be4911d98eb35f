//! Lowers a module's statements to a [`Flow`](crate::flow::Flow).

mod expressions;
pub(crate) mod statements;
