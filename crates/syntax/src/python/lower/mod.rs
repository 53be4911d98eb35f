//! Lowers a module's statements to a [`Flow`].

mod expressions;
pub(crate) mod statements;
