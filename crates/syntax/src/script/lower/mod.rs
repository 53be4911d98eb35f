//! Lowers a script's statements to a [`Flow`].

mod expressions;
mod modules;
mod patterns;
pub(crate) mod statements;
