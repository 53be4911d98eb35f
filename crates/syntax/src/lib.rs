//! Reads one text: its tokens, and how values move through it. Nothing here knows of a package.
//!
//! The JavaScript parser has no depth limit, and a stack overflow aborts the process: 10,000 nested brackets do it, and
//! so does a sum of 200,000 terms. Whoever parses untrusted code must do so in a process that it can lose.

pub mod flow;
pub mod invisible;
pub mod json;
pub mod language;
pub mod module;
pub mod outline;
pub mod parser;
pub mod paths;
pub mod patterns;
pub mod printer;
pub mod python;
pub mod quote;
pub mod scanner;
pub mod script;
pub mod secrets;
pub mod source_map;
mod type_stripper;
