//! Lists what a file may import, mostly without parsing it.
//!
//! Any quoted path counts, and so does an import in a comment. Only code that can put a name together is parsed.

use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;
use shipdiff_archive::File;
use shipdiff_syntax::{module::Dialect, paths::MAX_NAME_BYTES, patterns::compile};

use super::reference::{ImportNames, UNKNOWN_START};
use crate::{release::Release, resolve::way::Way, words::Use};

static RELATIVE_PATH: LazyLock<Regex> = LazyLock::new(|| compile(r#"['"`]\.[./][^'"`\n]*|'\.'|"\.""#));
static SPECIFIER: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"(?:equire|import|from)[\s(]*['"`]([^.'"`\s][^'"`\s]*)"#));
static PYTHON_IMPORT: LazyLock<Regex> =
    LazyLock::new(|| compile(r"(from[\w. \t\x80-\xff]+import|import)\s*(\([^)]*|(\\\r?\n|[^\n;])*)"));
/// Ways of writing an import that the patterns above do not see through.
static HIDES_AN_IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r#"import_module|__import__|=\s*require\s*[;,\n]|(from|import)\s*(/[/*]|['"][^'"\n]*\\)|from[\w. \t]*\\\r?\n"#,
    )
});

/// A name that a file may import, read or start.
pub struct Import<'a> {
    pub way: Way,
    pub name: String,
    pub found: Option<&'a File>,
}

impl<'a> Release<'a> {
    /// It is empty for a file that is no code by its name.
    pub fn imports_of(&self, file: &'a File) -> Vec<Import<'a>> {
        let Some(dialect) = Dialect::of(file).filter(|dialect| !dialect.is_declarations()) else { return Vec::new() };
        let find = || Arc::new(self.find_import_names(file, dialect));
        let names = self.facts.import_names.get(self.facts.key_of(file), find);
        let import = |way: Way, name: &String| Import {
            way,
            name: name.clone(),
            found: self.modules.resolve(&file.path, way, name),
        };
        let mut imports = Vec::with_capacity(names.modules.len());
        for name in &names.modules {
            imports.extend(Way::all_of(dialect.loader(), name).iter().map(|way| import(*way, name)));
        }
        imports.extend(names.beside.iter().map(|path| import(Way::Require, path)));
        imports
    }

    fn find_import_names(&self, file: &'a File, dialect: Dialect) -> ImportNames {
        let mut modules = if dialect.is_python() { python_imports(&file.contents) } else { specifiers(&file.contents) };
        let mut beside = Vec::new();
        if (self.may_reach_files(file) || HIDES_AN_IMPORT.is_match(&file.contents))
            && let Some(source) = self.source(file).filter(|source| source.is_parsed)
        {
            for reference in source.references.iter().filter(|reference| reference.how != Use::Mentions) {
                let name = reference.name.trim_start_matches(UNKNOWN_START);
                if reference.how == Use::Imports && !name.starts_with('/') {
                    modules.push(name.to_owned());
                } else {
                    beside.push(format!("./{}", name.trim_start_matches('/')));
                }
            }
        }
        modules.sort_unstable();
        modules.dedup();
        ImportNames { modules, beside }
    }
}

fn specifiers(text: &[u8]) -> Vec<String> {
    let relative = RELATIVE_PATH.find_iter(text).map(|found| &found.as_bytes()[1..]);
    let named = SPECIFIER.find_iter(text).filter_map(|found| found.as_bytes().rsplit(is_quote).next());
    let names = relative.chain(named).filter(|name| name.len() <= MAX_NAME_BYTES);
    names.filter_map(|name| str::from_utf8(name.split(is_quote).next()?).ok()).map(str::to_owned).collect()
}

fn is_quote(byte: &u8) -> bool {
    b"'\"`".contains(byte)
}

fn python_imports(text: &[u8]) -> Vec<String> {
    let mut names = Vec::new();
    for statement in PYTHON_IMPORT.find_iter(text) {
        let statement = String::from_utf8_lossy(statement.as_bytes());
        let (start, list) = split_at_keyword(&statement);
        let module = start.strip_prefix("from").unwrap_or_default().replace([' ', '\t'], "");
        let words = list.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '.').filter(|word| !word.is_empty());
        if module.is_empty() {
            // `import a.b` gives the name `a`.
            names.extend(words.flat_map(|word| [word, word.split('.').next().unwrap_or(word)]).map(str::to_owned));
        } else if module.len() <= MAX_NAME_BYTES {
            let dot = if module.ends_with('.') { "" } else { "." };
            names.extend(words.map(|word| format!("{module}{dot}{word}")));
            names.push(module);
        }
    }
    names
}

/// What precedes and what follows the word `import`.
fn split_at_keyword(statement: &str) -> (&str, &str) {
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    let halves = statement.match_indices("import").map(|(at, word)| (&statement[..at], &statement[at + word.len()..]));
    let mut at_words = halves.filter(|(before, after)| !before.ends_with(is_name) && !after.starts_with(is_name));
    at_words.next().unwrap_or(("", statement))
}
