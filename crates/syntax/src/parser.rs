//! Hands a text to the parser of its dialect.

use crate::{
    flow::Flow,
    module::{
        dialect::Dialect,
        failure::Failure,
        parsed::{Detail, Parsed},
    },
    python::parse::{parse_python, python_as_written},
    script::parse::{parse_script, script_as_written},
};

pub fn parse(text: &[u8], dialect: Dialect, detail: Detail) -> Result<Parsed, Failure> {
    let source = str::from_utf8(text).map_err(|_| Failure::NotUtf8)?;
    if dialect.is_python() {
        parse_python(source, dialect.is_declarations())
    } else {
        parse_script(source, dialect, detail)
    }
}

/// The text's flow as it is written: with its types, and with the place of each node.
pub fn flow_as_written(source: &str, dialect: Dialect) -> Result<Flow, Failure> {
    if dialect.is_python() { python_as_written(source) } else { script_as_written(source, dialect) }
}
