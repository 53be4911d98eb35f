//! Lowers a module's statements to a [`Flow`](crate::flow::Flow).

mod annotations;
mod expressions;
mod guards;
pub(crate) mod statements;
