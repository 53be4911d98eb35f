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
    syntax::Language,
};

/// A file that parses as JavaScript, TypeScript or Python.
#[derive(Clone)]
pub(crate) struct Code {
    pub dialect: Dialect,
    pub program: Arc<Program>,
    /// The text that the program's offsets are in.
    pub text: Bytes,
}

/// A file without a script's name is worth parsing only if it could call, tag a template, import or set anything.
static MAY_BE_SCRIPT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)[(`]|import|export|global|process").expect("the pattern is valid"));
/// What a style sheet or an image that a bundler imports does not hold, and a script that does anything must.
static REACHES_OUT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\b(require|eval|Function|fetch|process|globalThis|constructor|module|exports|arguments)\s*[(.\[=]|\bimport\s*\(|\\u")
        .expect("the pattern is valid")
});
static MAY_BE_PYTHON: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\bimport[\s\\(*]|__\w+__|\b(exec|eval|open)\b").expect("the pattern is valid"));

impl Facts<'_> {
    /// As [`Self::code`] for a changed file of the new package, with the words of one that has a source map.
    pub fn changed_code(&self, file: &File, with_skeleton: bool) -> Result<Option<Code>, Failure> {
        self.code(file, Detail { with_skeleton, with_words: self.has_map(file) })
    }

    /// `None` if the file is not code. The error says why code could not be parsed.
    pub fn code(&self, file: &File, detail: Detail) -> Result<Option<Code>, Failure> {
        let contents = &file.contents;
        if file.mode == Mode::Link || contents.is_empty() {
            return Ok(None);
        }
        let (dialect, is_binary) = (Dialect::of(file), is_binary(&file.path, contents));
        if let Some(dialect) = dialect.filter(|_| !is_binary) {
            return match self.parse_as(dialect, contents, detail) {
                Err(failure) if failure.is_syntax() && dialect.is_declarations() => Ok(None),
                parsed => parsed.map(Some),
            };
        }
        if starts_as_json(contents)
            || Language::of(&file.path) == Language::Json && is_json(contents)
            || is_binary && !may_hide_a_script(contents)
        {
            return Ok(None);
        }
        // Anything else can be loaded as code too. If it does not parse, it is not code.
        if is_binary || MAY_BE_SCRIPT.is_match(contents) {
            match self.parse_as(Dialect::JavaScript, contents, detail) {
                Err(failure) if failure.is_syntax() => {}
                parsed => return parsed.map(Some),
            }
        }
        if !is_binary && MAY_BE_PYTHON.is_match(contents) && !python::starts_as_prose(contents) {
            match self.parse_as(Dialect::Python, contents, detail) {
                Ok(code) if code.program.is_recovered => {}
                Err(failure) if failure.is_syntax() => {}
                parsed => return parsed.map(Some),
            }
        }
        Ok(None)
    }

    /// Why a file that is not named as code does not parse, if it could do harm as a script that some engine accepts.
    pub fn failure_as_script(&self, file: &File) -> Option<Failure> {
        let contents = &file.contents;
        if Dialect::of(file).is_some_and(|dialect| !dialect.is_declarations()) || starts_as_json(contents) {
            return None;
        }
        let is_suspect =
            if is_binary(&file.path, contents) { may_hide_a_script(contents) } else { REACHES_OUT.is_match(contents) };
        if !is_suspect || !matches!(self.changed_code(file, false), Ok(None)) || is_json(contents) {
            return None;
        }
        self.parse_as(Dialect::JavaScript, contents, Detail::default()).err()
    }

    pub fn parse_as(&self, dialect: Dialect, contents: &Bytes, detail: Detail) -> Result<Code, Failure> {
        let decoded = if dialect.is_python() { python::decode(contents)? } else { String::from_utf8_lossy(contents) };
        let text = if decoded.as_bytes() == contents { contents.clone() } else { decoded.into_owned().into() };
        Ok(Code { dialect, program: self.program(dialect, &text, detail)?, text })
    }
}

/// Whether bytes that look binary could be a script all the same, with its first NUL in a comment or a literal.
pub(crate) fn may_hide_a_script(contents: &[u8]) -> bool {
    let is_stray = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace() && *byte != 0x0b;
    contents.iter().take_while(|byte| !is_stray(byte)).any(|byte| b"/'\"`#<>".contains(byte))
}

fn is_json(text: &[u8]) -> bool {
    serde_json::from_slice::<serde::de::IgnoredAny>(text).is_ok()
}

/// Whether the text starts with `{"key":`, as every source map does and no statement can.
pub(super) fn starts_as_json(text: &[u8]) -> bool {
    let Some(members) = text.trim_ascii_start().strip_prefix(b"{") else { return false };
    let mut parts = members.trim_ascii_start().splitn(3, |byte| *byte == b'"');
    parts.next() == Some(b"")
        && parts.next().is_some_and(|key| !key.contains(&b'\\'))
        && parts.next().is_some_and(|rest| rest.trim_ascii_start().starts_with(b":"))
}
