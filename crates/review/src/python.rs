//! Finds what Python code does. tree-sitter does not recurse, so this is safe to run in any process.

use std::{borrow::Cow, ops::ControlFlow};

use foldhash::HashMap;
use shipdiff_diff::{declared_encoding, encoding_named};
use tree_sitter::{Node, ParseOptions, ParseState, Parser};

use crate::behaviour::{Behaviour, Capability, Observer, Role, is_url};

/// A tree takes some fifty times its source's size.
const MOST_BYTES: usize = 8 << 20;
const SYNTAX_ERROR: &str = "it has a syntax error";
/// The soft ones and Python 2's statements too.
const KEYWORDS: &str = "and as assert async await break case class continue def del elif else except exec finally for \
    from global if import in is lambda lazy match nonlocal not or pass print raise return try type while with yield";
const DECODERS: [&str; 12] = [
    "b64decode",
    "urlsafe_b64decode",
    "b85decode",
    "a85decode",
    "b32decode",
    "b16decode",
    "unhexlify",
    "fromhex",
    "decompress",
    "loads",
    "decode",
    "bytes",
];
const NETWORK_MODULES: [&str; 11] = [
    "socket",
    "urllib.request",
    "urllib.urlopen",
    "urllib2",
    "http.client",
    "httplib",
    "ftplib",
    "smtplib",
    "telnetlib",
    "xmlrpc.client",
    "asyncio.open_connection",
];
const PROCESS_PREFIXES: [&str; 9] = [
    "subprocess.",
    "pty.",
    "os.system.",
    "os.popen",
    "os.exec",
    "os.spawn",
    "os.posix_spawn",
    "os.startfile.",
    "asyncio.create_subprocess",
];

/// The source as Python reads it. Under `coding: utf-7` a seeming comment runs, so a codec we lack is an error.
pub(crate) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, String> {
    let Some(name) = declared_encoding(bytes) else { return Ok(String::from_utf8_lossy(bytes)) };
    let encoding =
        encoding_named(name).ok_or_else(|| format!("it declares the encoding `{name}`, which is not supported"))?;
    Ok(encoding.decode_without_bom_handling(bytes).0)
}

pub(crate) fn examine(source: &str) -> Result<Behaviour, String> {
    if source.len() > MOST_BYTES {
        return Err(format!("it is over the limit of {} MiB for Python code", MOST_BYTES >> 20));
    }
    // Python ends a line, and so a comment, at a lone CR too.
    let text = source.replace("\r\n", " \n").replace('\r', "\n").replace("\\ \n", " \\\n");
    if starts_as_prose(&text) {
        return Err(SYNTAX_ERROR.into());
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_python::LANGUAGE.into()).map_err(|error| error.to_string())?;
    // Recovering from an error can take quadratic time, and the result would not be used.
    let mut progress =
        |state: &ParseState| if state.has_error() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    let mut read = |offset: usize, _| text.as_bytes().get(offset..).unwrap_or_default();
    let tree = parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut progress)));
    let tree = tree.filter(|it| !it.root_node().has_error()).ok_or(SYNTAX_ERROR)?;

    let mut examiner = Examiner { text: &text, observer: Observer::default(), aliases: HashMap::default() };
    let (mut cursor, mut parents) = (tree.walk(), Vec::new());
    loop {
        examiner.enter(cursor.node(), &parents);
        parents.push(cursor.node());
        if cursor.goto_first_child() {
            continue;
        }
        loop {
            parents.pop().into_iter().for_each(|node| examiner.leave(node));
            if cursor.goto_next_sibling() {
                break;
            } else if !cursor.goto_parent() {
                return Ok(examiner.observer.found);
            }
        }
    }
}

/// Whether two plain names stand side by side before any string could have begun, which no Python allows. Most texts
/// that only mention `import` end here, and that is far cheaper than the parser's first error.
fn starts_as_prose(text: &str) -> bool {
    let is_name = |word: &&str| {
        word.bytes().all(|byte| byte.is_ascii_alphabetic()) && KEYWORDS.split(' ').all(|keyword| keyword != *word)
    };
    let code = text.lines().take(100).map(|line| line.split('#').next().unwrap_or_default());
    code.take_while(|line| !line.contains(['"', '\''])).any(|line| {
        let words = || line.split_ascii_whitespace();
        words().zip(words().skip(1)).any(|(first, second)| [first, second].iter().all(is_name))
    })
}

struct Examiner<'a> {
    text: &'a str,
    observer: Observer,
    /// What each imported or defined name stands for.
    aliases: HashMap<&'a str, String>,
}

impl<'a> Examiner<'a> {
    fn source(&self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn field(&self, node: Node, name: &str) -> Option<&'a str> {
        node.child_by_field_name(name).map(|it| self.source(it))
    }

    fn first_string(&self, call: Node) -> Option<&'a str> {
        let first = call.child_by_field_name("arguments")?.named_child(0).filter(|it| it.kind() == "string")?;
        first.named_child(1).map(|it| self.source(it))
    }

    /// The full dotted name that an expression stands for, if it is a builtin or comes from an import.
    fn resolve(&self, node: Node, depth: usize) -> Option<String> {
        match node.kind() {
            _ if depth > 8 => None,
            "identifier" => Some(
                self.aliases
                    .get(self.source(node))
                    .cloned()
                    .unwrap_or_else(|| format!("builtins.{}", self.source(node))),
            ),
            "attribute" => Some(format!(
                "{}.{}",
                self.resolve(node.child_by_field_name("object")?, depth + 1)?,
                self.field(node, "attribute")?
            )),
            "call" => match self.resolve(node.child_by_field_name("function")?, depth + 1)?.as_str() {
                "builtins.__import__" | "importlib.import_module" => self.first_string(node).map(str::to_owned),
                _ => None,
            },
            _ => None,
        }
    }

    fn reaches(&mut self, name: &str, offset: usize) {
        let dotted = format!("{name}.");
        if PROCESS_PREFIXES.iter().any(|it| dotted.starts_with(it)) {
            self.observer.uses(Capability::Processes, name, offset);
        } else if NETWORK_MODULES.iter().any(|it| dotted.strip_prefix(it).is_some_and(|rest| rest.starts_with('.'))) {
            self.observer.uses(Capability::Network, name, offset);
        }
    }

    fn import(&mut self, node: Node) {
        let module = self.field(node, "module_name").map_or_else(String::new, |it| format!("{it}."));
        self.reaches(module.trim_end_matches('.'), node.start_byte());
        for item in node.children_by_field_name("name", &mut node.walk()) {
            let name = self.field(item, "name").unwrap_or(self.source(item));
            self.reaches(&format!("{module}{name}"), item.start_byte());
            let top = name.split('.').next().unwrap_or(name);
            let (bound, target) = self.field(item, "alias").map_or((top, top), |alias| (alias, name));
            self.aliases.insert(bound, format!("{module}{target}"));
        }
    }

    fn enter(&mut self, node: Node, parents: &[Node]) {
        let offset = node.start_byte();
        match node.kind() {
            "import_statement" | "import_from_statement" => self.import(node),
            // A method of that name does not hide a builtin.
            "function_definition" if parents.len() == 1 => {
                self.aliases.extend(self.field(node, "name").map(|it| (it, String::new())))
            }
            "string_content" => self.observer.string(self.source(node), offset),
            "list"
                if node.named_child_count() >= 16 && node.named_child(0).is_some_and(|it| it.kind() == "integer") =>
            {
                self.observer.encoded(node.named_child_count());
            }
            "call" | "assignment" => self.observer.open(),
            "identifier" | "attribute" => {
                let Some(parent) = parents.last() else { return };
                if node.kind() == "identifier" {
                    self.identifier(node);
                }
                let is_name_only = parent.kind() == "dotted_name"
                    || parent.child_by_field_name("attribute") == Some(node)
                    || parent.child_by_field_name("name") == Some(node);
                let is_imported = node.kind() == "attribute" || self.aliases.contains_key(self.source(node));
                let Some(name) = (!is_name_only && is_imported).then(|| self.resolve(node, 0)).flatten() else {
                    return;
                };
                self.reaches(&name, offset);
                let takes_one = matches!(parent.kind(), "subscript" | "comparison_operator")
                    || matches!(self.field(*parent, "attribute"), Some("get" | "pop" | "setdefault" | "update"));
                if matches!(name.as_str(), "os.environ" | "os.environb") && !takes_one {
                    self.observer.uses(Capability::Environment, &name, offset);
                }
            }
            _ => {}
        }
    }

    fn identifier(&mut self, node: Node) {
        let name = self.source(node);
        self.observer.variable(name);
        // Python folds these look-alikes to ASCII, so `ｅｖａｌ` is `eval`.
        if name.contains(|c| matches!(c, '\u{ff21}'..='\u{ff5a}' | '\u{1d400}'..='\u{1d6a3}')) {
            self.observer.suspects(format!("the name `{name}` is spelled in look-alike letters"), node.start_byte());
        }
    }

    fn leave(&mut self, node: Node) {
        let offset = node.start_byte();
        match node.kind() {
            "assignment" => self.observer.close_assignment(self.field(node, "left")),
            "call" => {
                let function = node.child_by_field_name("function");
                let last = function.map_or("", |it| self.field(it, "attribute").unwrap_or(self.source(it)));
                self.resolve(node, 0).iter().for_each(|module| self.reaches(module, offset));
                // Any HTTP library will do, so it is known by the shape of the call.
                if matches!(last, "get" | "post" | "put" | "request" | "urlopen")
                    && self.first_string(node).is_some_and(is_url)
                {
                    self.observer.uses(Capability::Network, last, offset);
                }
                let role = match function.and_then(|it| self.resolve(it, 0)).as_deref() {
                    Some("builtins.eval" | "builtins.exec") => Role::Evaluates,
                    _ if DECODERS.contains(&last) => Role::Decodes,
                    _ => Role::Other,
                };
                if role == Role::Evaluates {
                    self.observer.uses(Capability::Eval, last, offset);
                }
                self.observer.close_call(role, offset);
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_cannot_be_python_is_taken_for_prose() {
        assert!(super::starts_as_prose("# Title\n\nA library that you import.\n"));
        for code in ["import os # two names", "x = '''\ntwo names'''", "print x", "async def f(): return a if b else c"]
        {
            assert!(!super::starts_as_prose(code), "{code}");
        }
    }
}
