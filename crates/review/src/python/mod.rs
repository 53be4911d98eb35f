//! Parses Python with ruff's parser.

mod examine;
mod outline;

use std::{
    borrow::Cow,
    sync::{Arc, LazyLock},
};

use regex::Regex;
use ruff_python_ast::PySourceType;
use shipdiff_diff::{declared_encoding, encoding_named};

use crate::{program::Program, script::Failure};

/// A tree takes some fifty times its source's size.
const MAX_BYTES: usize = 8 << 20;
/// The stack that dropping one level of a tree may take.
const STACK_BYTES_PER_LEVEL: usize = 512;
/// The soft ones and Python 2's statements too.
const KEYWORDS: &str = "and as assert async await break case class continue def del elif else except exec finally for \
    from global if import in is lambda lazy match nonlocal not or pass print raise return try type while with yield";

/// What Python 2 allows on a line and Python 3 does not. The parser recovers from each and keeps the names around it.
static PYTHON_2: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"\b(print|exec)(\s+[^\s=.]|[\x22'{\[]|\(.*\)\s*\S)", // print "a"
        r"\braise\b.*,",                                      // raise Error, "a"
        r"<>|`",
        r"\b0\d+\b|\b(0[xX][[:xdigit:]]+|\d+)[lL]\b", // 0777 and 10L
        r"\b[uU][rR][\x22']|\\[NuU]|\b[bB][\x22'].*[^[:ascii:]]", // ur"a", and escapes that were plain text
        r"\bdef\s+\w+\s*\((.*,)?\s*\(|\blambda\b[^:]*\(", // def f(a, (b, c))
        r"\b(async|await|nonlocal)\s*[=,.):(]|\b(True|False)\s*=[^=]|\.async\b", // words that were names
        r"\bfor\b.*\bin\b.*,",                        // [a for a in 1, 2]
    ];
    Regex::new(&forms.join("|")).expect("the pattern is valid")
});

/// The source as Python reads it. Under `coding: utf-7` a seeming comment runs, so a codec we lack is an error.
pub(crate) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Failure> {
    let Some(name) = declared_encoding(bytes) else { return Ok(String::from_utf8_lossy(bytes)) };
    let Some(encoding) = encoding_named(name) else {
        return Err(Failure::Syntax(format!("it declares the encoding `{name}`, which is not supported")));
    };
    Ok(encoding.decode_without_bom_handling(bytes).0)
}

pub(crate) fn parse(source: &str) -> Result<Program, Failure> {
    if source.len() > MAX_BYTES {
        return Err(Failure::Syntax(format!("it is over the limit of {} MiB for Python code", MAX_BYTES >> 20)));
    }
    let parsed = ruff_python_parser::parse_unchecked_source(source, PySourceType::Python);
    let Ok(behaviour) = examine::examine(source, parsed.syntax()) else {
        // The parser grows its own stack as it needs, but dropping a tree recurses too.
        stacker::grow(parsed.tokens().len() * STACK_BYTES_PER_LEVEL + (1 << 20), || drop(parsed));
        return Err(Failure::Died("it is nested too deeply to be examined".into()));
    };
    if let Some(error) = parsed.errors().first() {
        let offset = error.location.start().to_usize();
        if !is_python_2(source, offset) {
            return Err(Failure::syntax_at(source, offset, &error.error.to_string()));
        }
    }
    let (tokens, references) = outline::outline(source, parsed.syntax(), parsed.tokens());
    let is_recovered = parsed.has_invalid_syntax();
    Ok(Program {
        behaviour,
        tokens: (!is_recovered).then(|| Arc::new(tokens)),
        references,
        is_recovered,
        ..Program::default()
    })
}

/// Whether the line of the first error is one that Python 2 explains.
fn is_python_2(source: &str, error_offset: usize) -> bool {
    let (before, after) = source.split_at(source.floor_char_boundary(error_offset));
    let start = before.rfind('\n').map_or(0, |at| at + 1);
    let line = &source[start..before.len() + after.find('\n').unwrap_or(after.len())];
    let mixes_tabs = || line.starts_with([' ', '\t']) && source.contains("\n\t") && source.contains("\n ");
    // The `for` of a list comprehension may stand on an earlier line.
    let continues_list =
        || after.starts_with(',') && before.rsplit('[').next().is_some_and(|list| list.contains(" in "));
    PYTHON_2.is_match(line) || mixes_tabs() || continues_list()
}

/// Whether two plain names stand side by side before any string could have begun, which no Python allows. Most texts
/// that only mention `import` end here, and that is far cheaper than parsing them.
pub(crate) fn starts_as_prose(text: &[u8]) -> bool {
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
