//! Decides whether a file is code, by its contents as well as its name, and has it examined.

use std::sync::LazyLock;

use bytes::Bytes;
use regex::bytes::Regex;
use shipdiff_archive::{File, Mode};
use shipdiff_diff::{extension, is_binary};

use crate::{
    behaviour::Behaviour,
    python,
    script::{self, Runner},
    syntax::{Language, is_declarations},
};

pub(super) struct Examined {
    pub behaviour: Behaviour,
    /// The text that its offsets are in.
    pub text: Bytes,
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// A file without a script's name is worth parsing only if it holds one of these.
static MAY_BE_SCRIPT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?-u)require|import|eval|Function|process|fetch|global|_0x"));
static MAY_BE_PYTHON: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)\bimport[\s\\(*]|__import__|\b(exec|eval)\b"));

/// `None` if it is not code. The error says why code could not be examined.
pub(super) fn examine(file: &File, words: &[String], scripts: &dyn Runner) -> Result<Option<Examined>, String> {
    let (path, contents) = (file.path.as_str(), &file.contents);
    if file.mode == Mode::Link || contents.is_empty() || is_binary(path, contents) {
        return Ok(None);
    }
    let as_script = || {
        let text = if str::from_utf8(contents).is_ok() {
            contents.clone()
        } else {
            String::from_utf8_lossy(contents).into_owned().into()
        };
        let behaviour =
            script::examine(scripts, if is_declarations(path) { "d.ts" } else { extension(path) }, &text, words)?;
        Ok(Examined { behaviour, text })
    };
    let as_python = || {
        python::decode(contents)
            .and_then(|text| Ok(Examined { behaviour: python::examine(&text)?, text: text.into_owned().into() }))
    };
    let shebang =
        contents.strip_prefix(b"#!").and_then(|it| it.split(|byte| *byte == b'\n').next()).unwrap_or_default();
    let runs_with = |name: &str| memchr::memmem::find(shebang, name.as_bytes()).is_some();

    match (Language::of(path), extension(path)) {
        (Language::Script, _) if !is_declarations(path) => {
            as_script().map(Some).map_err(|it: script::Failure| it.to_string())
        }
        (_, "py" | "pyw") => as_python().map(Some),
        _ if runs_with("node") => as_script().map(Some).map_err(|it| it.to_string()),
        _ if runs_with("python") => as_python().map(Some),
        // JSON, and so every source map, is neither.
        _ if contents.trim_ascii_start().strip_prefix(b"{").is_some_and(|it| is_json_key(it.trim_ascii_start())) => {
            Ok(None)
        }
        // Anything else can be loaded as code too. If it does not parse, it is not code.
        _ => match MAY_BE_SCRIPT.is_match(contents).then(as_script) {
            Some(Ok(examined)) => Ok(Some(examined)),
            Some(Err(failure @ script::Failure::Died(_))) => Err(failure.to_string()),
            _ => Ok(MAY_BE_PYTHON.is_match(contents).then(as_python).and_then(Result::ok)),
        },
    }
}

/// Whether the text starts with `"key":`, which no statement in a block does.
fn is_json_key(text: &[u8]) -> bool {
    let mut parts = text.splitn(3, |byte| *byte == b'"');
    parts.next() == Some(b"")
        && parts.next().is_some_and(|key| !key.contains(&b'\\'))
        && parts.next().is_some_and(|it| it.trim_ascii_start().starts_with(b":"))
}
