//! Parses Python, and takes every fact from that one tree.

use std::{borrow::Cow, sync::Arc};

use encoding_rs::UTF_8;
use ruff_python_ast::{ModModule, PySourceType};
use ruff_python_parser::{ParseError, ParseErrorType, parse_unchecked_source};
use shipdiff_diff::{Lines, declared_encoding, encoding_named};

use super::{
    depth::is_deeper_than, legacy, lower::statements::lower, obfuscation::look_alike_names, shape, tokens::tokens_of,
};
use crate::flow::{Flow, builder::Builder};
use crate::module::{
    failure::Failure,
    parsed::{Module, Parsed},
};

type Tree = ruff_python_parser::Parsed<ModModule>;

/// A tree takes some fifty times its source's size.
const MAX_BYTES: usize = 8 << 20;
/// Walks recurse. This many levels fit on any thread's stack, and few modules have more.
const USUAL_DEPTH: usize = 300;
/// Python's own compiler gives up sooner.
const MAX_DEPTH: usize = 10_000;
/// The stack that walking one level of a tree may take, and that dropping one may.
const WALK_BYTES_PER_LEVEL: usize = 4096;
const DROP_BYTES_PER_LEVEL: usize = 512;
/// The soft ones and Python 2's statements too.
const KEYWORDS: &str = "and as assert async await break case class continue def del elif else except exec finally for \
    from global if import in is lambda lazy match nonlocal not or pass print raise return try type while with yield";

/// The source as Python reads it. Under `coding: utf-7` a seeming comment runs, so a codec we lack is an error.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Failure> {
    let Some(name) = declared_encoding(bytes) else { return Ok(UTF_8.decode_without_bom_handling(bytes).0) };
    let Some(encoding) = encoding_named(name) else {
        return Err(Failure::Encoding(name.to_owned()));
    };
    Ok(encoding.decode_without_bom_handling(bytes).0)
}

pub fn parse_python(source: &str, is_stub: bool) -> Result<Parsed, Failure> {
    if source.len() > MAX_BYTES {
        return Err(Failure::TooLarge { max_mebibytes: MAX_BYTES >> 20 });
    }
    let parsed = parse_unchecked_source(source, PySourceType::Python);
    let Some(error) = parsed.errors().first() else { return analyse(source, parsed, is_stub) };
    let failure = Failure::syntax_at(source, error.location.start().to_usize(), &error.error.to_string());
    parse_python_2(source, parsed).unwrap_or(Err(failure))
}

pub(crate) fn python_as_written(source: &str) -> Result<Flow, Failure> {
    with_tree(source, |tree| lower(source, tree, Builder::as_written()))
}

/// Runs `read` on the tree of a module in today's Python that is not unusually deep.
pub(crate) fn with_tree<T>(source: &str, read: impl FnOnce(&ModModule) -> T) -> Result<T, Failure> {
    if source.len() > MAX_BYTES {
        return Err(Failure::TooLarge { max_mebibytes: MAX_BYTES >> 20 });
    }
    let parsed = parse_unchecked_source(source, PySourceType::Python);
    let result = match parsed.errors().first() {
        Some(error) => Err(Failure::syntax_at(source, error.location.start().to_usize(), &error.error.to_string())),
        None if is_deeper_than(parsed.syntax(), USUAL_DEPTH) => Err(Failure::TooDeep),
        None => return Ok(read(parsed.syntax())),
    };
    discard(parsed);
    result
}

/// `None` if it is not Python 2 either.
fn parse_python_2(source: &str, mut recovered: Tree) -> Option<Result<Parsed, Failure>> {
    let expanded = legacy::expand_tabs(source);
    if expanded != source {
        discard(std::mem::replace(&mut recovered, parse_unchecked_source(&expanded, PySourceType::Python)));
    }
    let rewritten = legacy::rewrite(&expanded, recovered.tokens());
    discard(recovered);
    let parsed = parse_unchecked_source(&rewritten.text, PySourceType::Python);
    // `raise Error, "a"` and `True = 1` leave the tree whole.
    let is_harmless = |error: &ParseError| {
        matches!(error.error, ParseErrorType::UnparenthesizedTupleExpression | ParseErrorType::InvalidAssignmentTarget)
    };
    if !parsed.errors().iter().all(is_harmless) {
        discard(parsed);
        return None;
    }
    let restore_offsets = |Parsed { mut module, .. }| {
        let (before, after) = (Lines::new(source.as_bytes()), Lines::new(expanded.as_bytes()));
        let line_start = |offset: usize| {
            let line = after.index_at(offset);
            before.bytes(line..line).start
        };
        module.obfuscation.iter_mut().for_each(|sighting| sighting.offset = line_start(sighting.offset));
        module.flow.offsets_mut().for_each(|offset| *offset = line_start(*offset as usize) as u32);
        Parsed {
            module: Module { tokens: None, exec_statement: rewritten.exec.map(line_start), ..module },
            ..Parsed::default()
        }
    };
    Some(analyse(&rewritten.text, parsed, false).map(restore_offsets))
}

fn analyse(source: &str, parsed: Tree, is_stub: bool) -> Result<Parsed, Failure> {
    let tree = parsed.syntax();
    let walk = |max_depth: usize| {
        if is_deeper_than(tree, max_depth) {
            return None;
        }
        let module = Module {
            flow: lower(source, tree, Builder::new()),
            tokens: Some(Arc::new(tokens_of(source, tree, parsed.tokens()))),
            obfuscation: look_alike_names(source, parsed.tokens()),
            shape: shape::of(tree, is_stub),
            ..Module::default()
        };
        Some(Parsed { module, ..Parsed::default() })
    };
    if let Some(walked) = walk(USUAL_DEPTH) {
        return Ok(walked);
    }
    let walked = stacker::grow(MAX_DEPTH * WALK_BYTES_PER_LEVEL, || walk(MAX_DEPTH));
    discard(parsed);
    walked.ok_or(Failure::TooDeep)
}

/// The parser grows its own stack as it needs, but dropping a tree of unknown depth recurses too.
fn discard(parsed: Tree) {
    let stack_bytes = parsed.tokens().len() * DROP_BYTES_PER_LEVEL;
    stacker::maybe_grow(stack_bytes, stack_bytes + (1 << 20), || drop(parsed));
}

/// Whether two plain names stand side by side before any string could have begun, which no Python allows. Most texts
/// that only mention `import` end here, and that is far cheaper than parsing them.
pub fn starts_as_prose(text: &[u8]) -> bool {
    let is_name = |word: &[u8]| {
        word.iter().all(u8::is_ascii_alphabetic) && KEYWORDS.split(' ').all(|keyword| keyword.as_bytes() != word)
    };
    for line in text.split(|byte| matches!(byte, b'\n' | b'\r')).take(100) {
        let code = line.split(|byte| *byte == b'#').next().unwrap_or_default();
        if code.iter().any(|byte| matches!(byte, b'"' | b'\'')) {
            return false;
        }
        let words = || code.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        if words().zip(words().skip(1)).any(|(first, second)| is_name(first) && is_name(second)) {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_cannot_be_python_is_taken_for_prose() {
        assert!(super::starts_as_prose(b"# Title\n\nA library that you import.\n"));
        for code in ["import os # two names", "x = '''\ntwo names'''", "print x", "async def f(): return a if b else c"]
        {
            assert!(!super::starts_as_prose(code.as_bytes()), "{code}");
        }
    }
}
