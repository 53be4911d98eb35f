//! Decides whether a file is code, by its contents as well as its name.

use std::{borrow::Cow, sync::LazyLock};

use bytes::Bytes;
use encoding_rs::UTF_8;
use regex::bytes::Regex;
use shipdiff_archive::{File, Mode};
use shipdiff_diff::is_binary;
use shipdiff_syntax::{
    language::Language,
    module::{Detail, Dialect, Failure},
    python,
};

use super::{code::Code, store::Facts, table::Buffer};

/// A file without a script's name is worth parsing only if it could call, tag a template, import or set anything.
static MAY_BE_SCRIPT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)[(`]|import|export|global|process").expect("the pattern is valid"));
static MAY_BE_PYTHON: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\bimport[\s\\(*]|__\w+__|\b(exec|eval|open)\b").expect("the pattern is valid"));

impl Facts {
    /// `None` if the file is not code. The error says why code could not be parsed.
    pub fn code(&self, file: &File) -> Result<Option<Code>, Failure> {
        self.code_with(file, Detail::default())
    }

    /// As [`Self::code`], for a caller that will go on to ask for these details.
    pub fn code_with(&self, file: &File, ahead: Detail) -> Result<Option<Code>, Failure> {
        self.code.get((file.path.clone(), file.mode, Buffer::of(&file.contents)), || self.classify(file, ahead))
    }

    /// The file in this dialect, whatever it is called.
    pub fn code_in(&self, dialect: Dialect, file: &File, ahead: Detail) -> Result<Option<Code>, Failure> {
        if Dialect::of(file) == Some(dialect) && !dialect.is_declarations() {
            return self.code_with(file, ahead);
        }
        self.parse_as(dialect, &file.contents, ahead).map(Some)
    }

    fn classify(&self, file: &File, detail: Detail) -> Result<Option<Code>, Failure> {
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
        let is_object = starts_as_json(contents);
        let is_data = !is_object && Language::of(&file.path) == Language::Json && is_json(contents);
        if is_data || (is_binary && !may_hide_a_script(contents)) {
            return Ok(None);
        }
        // Anything else can be loaded as code too. If it does not parse, it is not code.
        if !is_object && (is_binary || MAY_BE_SCRIPT.is_match(contents)) {
            match self.parse_as(Dialect::JavaScript, contents, detail) {
                Err(failure) if failure.is_syntax() => {}
                // Only Flow's checker reads such a copy of a source, unless the import graph shows otherwise.
                Ok(code) if file.path.ends_with(".flow") && code.module.tokens.is_none() => {}
                parsed => return parsed.map(Some),
            }
        }
        if !is_binary && may_be_python(contents) {
            match self.parse_as(Dialect::Python, contents, detail) {
                Err(failure) if failure.is_syntax() => {}
                parsed => return parsed.map(Some),
            }
        }
        Ok(None)
    }

    pub(super) fn parse_as(&self, dialect: Dialect, contents: &Bytes, detail: Detail) -> Result<Code, Failure> {
        let text = decoded(dialect, contents)?;
        Ok(Code { dialect, module: self.module(dialect, &text, detail)?, text })
    }
}

pub(super) fn decoded(dialect: Dialect, contents: &Bytes) -> Result<Bytes, Failure> {
    let text =
        if dialect.is_python() { python::decode(contents)? } else { UTF_8.decode_without_bom_handling(contents).0 };
    Ok(match text {
        Cow::Borrowed(_) => contents.clone(),
        Cow::Owned(text) => text.into(),
    })
}

/// Whether bytes that look binary could be a script all the same, with its first NUL in a comment or a literal.
pub fn may_hide_a_script(contents: &[u8]) -> bool {
    let is_stray = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace() && *byte != 0x0b;
    contents.iter().take_while(|byte| !is_stray(byte)).any(|byte| b"/'\"`#<>".contains(byte))
}

/// Whether a text without a module's name is worth parsing as Python, in which `{"a":1}` can start a statement.
pub(super) fn may_be_python(text: &[u8]) -> bool {
    MAY_BE_PYTHON.is_match(text) && !python::starts_as_prose(text) && !is_json(text)
}

/// Whether the text is nothing but JSON: one value, or a run of them as in JSON Lines.
pub fn is_json(text: &[u8]) -> bool {
    serde_json::Deserializer::from_slice(text).into_iter::<serde::de::IgnoredAny>().all(|value| value.is_ok())
}

/// Whether the text starts with `{"key":`, as every source map does and no statement of JavaScript can.
pub fn starts_as_json(text: &[u8]) -> bool {
    let Some(members) = text.trim_ascii_start().strip_prefix(b"{") else { return false };
    let mut parts = members.trim_ascii_start().splitn(3, |byte| *byte == b'"');
    parts.next() == Some(b"")
        && parts.next().is_some_and(|key| !key.contains(&b'\\'))
        && parts.next().is_some_and(|rest| rest.trim_ascii_start().starts_with(b":"))
}
