//! Hands a text to the parser of its dialect.

use crate::{
    module::{
        dialect::Dialect,
        failure::Failure,
        parsed::{Detail, Parsed},
    },
    python::parse::parse_python,
    script::parse::parse_script,
};

pub fn parse(text: &[u8], dialect: Dialect, detail: Detail) -> Result<Parsed, Failure> {
    let source = str::from_utf8(text).map_err(|_| Failure::NotUtf8)?;
    if dialect.is_python() {
        parse_python(source, dialect.is_declarations())
    } else {
        parse_script(source, dialect, detail)
    }
}
