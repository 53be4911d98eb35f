//! Lowers a script's statements to a [`Flow`](crate::flow::Flow).

mod expressions;
mod modules;
mod patterns;
pub(crate) mod statements;
mod types;
