//! Decides how far a file's text is understood, and so what may be folded in it.

use shipdiff_syntax::scanner;
use std::sync::Arc;

use serde::de::IgnoredAny;
use shipdiff_analysis::{
    facts::{Facts, is_json},
    graph::Edge,
    record::dist_info_file,
};
use shipdiff_archive::{File, Mode};
use shipdiff_diff::{Change, extension};
use shipdiff_syntax::{
    language::Language,
    module::{Class, Detail, Dialect, Loader, Role, Token, Tokens},
    scanner::Regions,
};

use crate::{kind::Kind, view::Section};

/// Tables and maps, which nothing runs unless code names them.
const DATA_EXTENSIONS: [&str; 5] = ["csv", "tsv", "jsonl", "ndjson", "map"];

/// The language that a text is understood in. An edit is only ever explained by one with the same grammar, unless it is
/// in prose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Grammar {
    Script,
    Declarations,
    Python,
    PythonStub,
    Json,
    /// A wheel's or an sdist's core metadata.
    Metadata,
    /// A style sheet that no code names.
    Style,
    /// A document that no code names, or what a source map claims. It cannot run, so a scanner's guesses are harmless.
    Prose(Language),
}

/// A grammar, and the tokens of both sides of a section.
#[derive(Clone)]
pub(crate) struct Reading {
    pub grammar: Grammar,
    pub old: Arc<Tokens>,
    pub new: Arc<Tokens>,
}

impl Reading {
    /// `None` if the file could run and no parser vouches for its tokens, or if code can see its very bytes. Only
    /// identical bytes and identical whole changes fold then.
    pub fn of(change: Change, kind: Kind, raw: &Section, edge: Option<Edge>, facts: &Facts) -> Option<Self> {
        let file = change.new()?;
        if file.mode == Mode::Link || has_foreign_shebang(file) {
            return None;
        }
        if let Some(dialect) = Dialect::of(file) {
            let is_read = edge.is_some_and(|edge| edge.sees_past_tokens(Some(dialect.loader())));
            let reading = if is_read { None } else { Self::parsed(change, dialect, raw, facts) }?;
            let is_named_for_node = !dialect.is_python() && edge.is_some_and(|edge| edge.names_typescript);
            return if is_named_for_node { reading.for_node_loads(change, kind, facts) } else { Some(reading) };
        }
        let language = Language::of(&file.path);
        if language == Language::Json {
            // Code that reads JSON parses it, and so cannot tell what the tokens do not.
            let is_run = edge.is_some_and(|edge| edge.is_run_by(Loader::Shell) || edge.is_run_by(Loader::Python));
            return Self::of_json(raw).filter(|_| !is_run);
        }
        if edge.is_some() {
            return None;
        }
        if file.path == "PKG-INFO" || dist_info_file(&file.path) == Some("METADATA") {
            let [old, new] = [&raw.old, &raw.new].map(|text| Arc::new(metadata_tokens(text)));
            return Some(Self { grammar: Grammar::Metadata, old, new });
        }
        match language {
            _ if kind == Kind::Record => Some(Self::scanned(raw, Language::Prose)),
            _ if kind == Kind::SourceMap => {
                Some(Self { grammar: Grammar::Json, old: Arc::default(), new: Arc::default() })
            }
            Language::Css => Some(Self { grammar: Grammar::Style, ..Self::scanned(raw, language) }),
            Language::Prose if !is_runnable_document(&file.path) => Some(Self::scanned(raw, language)),
            _ => None,
        }
    }

    pub fn of_json(section: &Section) -> Option<Self> {
        Some(Self {
            grammar: Grammar::Json,
            old: json_tokens(&section.old)?.into(),
            new: json_tokens(&section.new)?.into(),
        })
    }

    /// For text that cannot run.
    pub fn scanned(section: &Section, language: Language) -> Self {
        let [old, new] = [&section.old, &section.new].map(|text| Arc::new(scanned_tokens(text, language)));
        Self { grammar: Grammar::Prose(language), old, new }
    }

    fn parsed(change: Change, dialect: Dialect, raw: &Section, facts: &Facts) -> Option<Self> {
        let tokens = |file: Option<&File>, shown: &[u8]| {
            let Some(file) = file.filter(|file| !file.contents.is_empty()) else { return Some(Arc::default()) };
            let code = facts.code_in(dialect, file, Detail::default()).ok()??;
            code.module.tokens.clone().filter(|_| code.text == shown)
        };
        let grammar = match dialect {
            Dialect::Python => Grammar::Python,
            Dialect::PythonStub => Grammar::PythonStub,
            Dialect::Declarations => Grammar::Declarations,
            _ => Grammar::Script,
        };
        Some(Self { grammar, old: tokens(change.old(), &raw.old)?, new: tokens(change.new(), &raw.new)? })
    }

    /// `require("./a.ts")` may run the file as JavaScript, where `f<"a">(b)` is two comparisons and holds no type.
    fn for_node_loads(self, change: Change, kind: Kind, facts: &Facts) -> Option<Self> {
        let mut is_script = false;
        for (file, tokens) in [(change.old(), &self.old), (change.new(), &self.new)] {
            let Some(file) = file.filter(|_| !tokens.types.is_empty()) else { continue };
            let code = match facts.code_for(file, Loader::Node) {
                Err(failure) if failure.is_syntax() => continue,
                code => code.ok()?,
            };
            // The parser falls back on TypeScript, and that reading is not a second one.
            let second = code.module.tokens.as_ref().filter(|_| code.text == file.contents)?;
            if !code.module.is_typescript {
                // A reprint would bring the types back.
                let whole = 0..file.contents.len();
                if kind == Kind::Minified || !second.within(whole.clone()).eq(tokens.within(whole)) {
                    return None;
                }
                is_script = true;
            }
        }
        if !is_script {
            return Some(self);
        }
        let untyped = |tokens: &Tokens| Arc::new(Tokens { types: Vec::new(), ..tokens.clone() });
        Some(Self { grammar: Grammar::Script, old: untyped(&self.old), new: untyped(&self.new) })
    }

    /// Whether a parser found its tokens.
    pub fn is_parsed(&self) -> bool {
        !matches!(self.grammar, Grammar::Style | Grammar::Prose(_))
    }
}

/// Whether a file that has no [`Reading`] could be code in some language. Only plain data is known not to be.
pub(crate) fn could_run(file: &File, edge: Option<Edge>) -> bool {
    if file.contents.starts_with(b"#!") || edge.is_some_and(|edge| edge.is_run_by(Loader::Shell)) {
        return true;
    }
    let is_unused_table = edge.is_none() && DATA_EXTENSIONS.contains(&extension(&file.path));
    let may_be_json = matches!(Language::of(&file.path), Language::Json | Language::Prose | Language::Unknown);
    !(is_unused_table || (may_be_json && is_json(&file.contents)))
}

/// `#!/bin/sh` at the top of `a.js` makes a command of what JavaScript takes for a comment.
fn has_foreign_shebang(file: &File) -> bool {
    let Some(rest) = file.contents.strip_prefix(b"#!") else { return false };
    let line = String::from_utf8_lossy(rest.split(|byte| *byte == b'\n').next().unwrap_or_default());
    let mut words = line.split_whitespace().map(|word| word.rsplit('/').next().unwrap_or_default());
    let interpreter = words.find(|word| *word != "env" && !word.starts_with('-')).unwrap_or_default();
    match Dialect::of(file) {
        Some(dialect) if dialect.is_python() => !interpreter.starts_with("python"),
        Some(_) => !matches!(interpreter, "node" | "nodejs" | "bun" | "deno"),
        None => true,
    }
}

fn is_runnable_document(path: &str) -> bool {
    path.ends_with(".mdx") || path.ends_with("CMakeLists.txt")
}

fn scanned_tokens(text: &[u8], language: Language) -> Tokens {
    let mut literals = Vec::new();
    for (range, class) in Regions::of(text, language).0 {
        // The scanner counts quotes as part of a string, and the parsers do not.
        let is_quoted = class == scanner::Class::String
            && range.len() > 1
            && matches!(text[range.start], b'"' | b'\'' | b'`' | b'}');
        let closer = if text[range.clone()].ends_with(b"${") && range.len() > 2 { 2 } else { 1 };
        literals.push(match class {
            scanner::Class::Comment => Token::new(range, Class::Comment),
            _ if is_quoted => Token::new(range.start + 1..range.end - closer, Class::String),
            _ => Token::new(range, Class::String),
        });
    }
    Tokens { literals, ..Tokens::default() }
}

/// `None` unless the text is valid JSON, in which the scanner cannot be wrong.
fn json_tokens(text: &[u8]) -> Option<Tokens> {
    if !text.is_empty() {
        let json = str::from_utf8(text).ok()?.trim_start_matches('\u{feff}');
        serde_json::from_str::<IgnoredAny>(json).ok()?;
    }
    let mut tokens = scanned_tokens(text, Language::Json);
    let mut previous: &[u8] = b"";
    for token in &mut tokens.literals {
        if text[..token.start as usize - 1].trim_ascii_end().ends_with(b":") {
            let is_numbered = previous.iter().all(u8::is_ascii_digit);
            token.role = if is_numbered { Role::TableEntry } else { Role::Value };
        }
        previous = &text[token.range()];
    }
    Some(tokens)
}

/// The headers are what an installer acts on. After the first empty line comes the description.
fn metadata_tokens(text: &[u8]) -> Tokens {
    let (mut literals, mut start) = (Vec::new(), 0);
    for line in text.split_inclusive(|byte| *byte == b'\n') {
        if matches!(line, b"\n" | b"\r\n") {
            literals.push(Token::new(start + line.len()..text.len(), Class::Comment));
            break;
        }
        if let Some(version) = line.strip_prefix(b"Version: ") {
            let value = start + line.len() - version.len();
            let token = Token::new(value..value + version.trim_ascii_end().len(), Class::String);
            literals.push(Token { role: Role::Value, ..token });
        }
        start += line.len();
    }
    Tokens { literals, ..Tokens::default() }
}
