//! Decides whether a file is code, by its contents as well as its name.

use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use regex::bytes::Regex;
use shipdiff_archive::{File, Mode};
use shipdiff_diff::is_binary;

use super::Facts;
use crate::{
    program::{Detail, Dialect, Program},
    python,
    script::Failure,
};

/// A file that parses as JavaScript, TypeScript or Python.
#[derive(Clone)]
pub(crate) struct Code {
    pub program: Arc<Program>,
    /// The text that the program's offsets are in.
    pub text: Bytes,
}

/// A file without a script's name is worth parsing only if it holds one of these.
static MAY_BE_SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)require|import|eval|Function|process|fetch|global|_0x").expect("the pattern is valid")
});
static MAY_BE_PYTHON: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\bimport[\s\\(*]|__import__|\b(exec|eval)\b").expect("the pattern is valid"));

impl Facts<'_> {
    /// As [`Self::code`] for a changed file of the new package, with the words of one that has a source map.
    pub fn changed_code(&self, file: &File, with_skeleton: bool) -> Result<Option<Code>, Failure> {
        self.code(file, Detail { with_skeleton, with_words: self.has_map(file) })
    }

    /// `None` if the file is not code. The error says why code could not be parsed.
    pub fn code(&self, file: &File, detail: Detail) -> Result<Option<Code>, Failure> {
        let contents = &file.contents;
        if file.mode == Mode::Link || contents.is_empty() || is_binary(&file.path, contents) {
            return Ok(None);
        }
        let dialect = Dialect::of(file);
        if let Some(dialect) = dialect.filter(|dialect| !dialect.is_declarations()) {
            return self.parse_as(dialect, contents, detail).map(Some);
        }
        if starts_as_json(contents) {
            return Ok(None);
        }
        // Anything else can be loaded as code too. If it does not parse, it is not code.
        if MAY_BE_SCRIPT.is_match(contents) {
            let dialect = dialect.filter(|dialect| !dialect.is_python()).unwrap_or(Dialect::JavaScript);
            match self.parse_as(dialect, contents, detail) {
                Err(failure) if failure.is_syntax() => {}
                parsed => return parsed.map(Some),
            }
        }
        if MAY_BE_PYTHON.is_match(contents) && !python::starts_as_prose(contents) {
            match self.parse_as(Dialect::Python, contents, detail) {
                Ok(code) if code.program.is_recovered => {}
                Err(failure) if failure.is_syntax() => {}
                parsed => return parsed.map(Some),
            }
        }
        Ok(None)
    }

    fn parse_as(&self, dialect: Dialect, contents: &Bytes, detail: Detail) -> Result<Code, Failure> {
        let decoded = if dialect.is_python() { python::decode(contents)? } else { String::from_utf8_lossy(contents) };
        let text = if decoded.as_bytes() == contents { contents.clone() } else { decoded.into_owned().into() };
        Ok(Code { program: self.program(dialect, &text, detail)?, text })
    }
}

/// Whether the text starts with `{"key":`, as every source map does and no statement can.
fn starts_as_json(text: &[u8]) -> bool {
    let Some(members) = text.trim_ascii_start().strip_prefix(b"{") else { return false };
    let mut parts = members.trim_ascii_start().splitn(3, |byte| *byte == b'"');
    parts.next() == Some(b"")
        && parts.next().is_some_and(|key| !key.contains(&b'\\'))
        && parts.next().is_some_and(|rest| rest.trim_ascii_start().starts_with(b":"))
}
