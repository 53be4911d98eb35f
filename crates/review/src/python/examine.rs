//! Finds what Python code does.

use foldhash::HashMap;
use ruff_python_ast::{
    Alias, AnyNodeRef, Expr, ExprCall, ExprName, FStringPart, ModModule,
    token::TokenKind,
    visitor::source_order::{SourceOrderVisitor, TraversalSignal},
};
use ruff_python_parser::Parsed;
use ruff_text_size::Ranged;

use crate::program::behaviour::{Behaviour, CallRole, Capability, Obfuscation, Observer};

/// A name with more parts than this is none of those that matter here.
const MAX_NAME_PARTS: usize = 8;
const MAX_NAME_BYTES: usize = 200;
/// A list of this many numbers could be character codes.
const MIN_ENCODED_NUMBERS: usize = 16;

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

/// `None` if the tree is deeper than `max_depth`.
pub(super) fn examine(source: &str, parsed: &Parsed<ModModule>, max_depth: usize) -> Option<Behaviour> {
    let mut examiner = Examiner {
        source,
        observer: Observer::new(source),
        aliases: HashMap::default(),
        parents: Vec::new(),
        max_depth,
        is_too_deep: false,
    };
    examiner.visit_body(&parsed.syntax().body);
    for token in parsed.tokens().iter().filter(|token| token.kind() == TokenKind::Name) {
        let spelling = &source[token.range()];
        if spelling.contains(|c| matches!(c, '\u{ff21}'..='\u{ff5a}' | '\u{1d400}'..='\u{1d6a3}')) {
            examiner.observer.suspects(token.start().to_usize(), || Obfuscation::LookAlikeName(spelling.to_owned()));
        }
    }
    (!examiner.is_too_deep).then_some(examiner.observer.behaviour)
}

struct Examiner<'a> {
    source: &'a str,
    observer: Observer<'a>,
    /// What each imported or defined name stands for.
    aliases: HashMap<&'a str, String>,
    parents: Vec<AnyNodeRef<'a>>,
    max_depth: usize,
    is_too_deep: bool,
}

/// The text that a call's first argument starts with, if that is a literal of any kind.
fn first_string(call: &ExprCall) -> Option<&str> {
    match call.arguments.args.first()? {
        Expr::StringLiteral(string) => Some(string.value.to_str()),
        Expr::BytesLiteral(bytes) => str::from_utf8(&bytes.value.iter().next()?.value).ok(),
        Expr::FString(template) => match template.value.iter().next()? {
            FStringPart::Literal(string) => Some(&string.value),
            FStringPart::FString(part) => Some(&part.elements.first()?.as_literal()?.value),
        },
        _ => None,
    }
}

/// No name that matters is longer, and copying one for each use would be quadratic.
fn clipped(name: &str) -> &str {
    &name[..name.floor_char_boundary(MAX_NAME_BYTES)]
}

/// `c` for `a.b.c` and for `c`.
pub(super) fn last_name(expression: &Expr) -> &str {
    match expression {
        Expr::Attribute(attribute) => attribute.attr.as_str(),
        Expr::Name(name) => name.id.as_str(),
        _ => "",
    }
}

impl<'a> Examiner<'a> {
    /// The full dotted name that an expression stands for, if it is a builtin or comes from an import.
    fn resolve(&self, expression: &Expr, depth: usize) -> Option<String> {
        match expression {
            _ if depth > MAX_NAME_PARTS => None,
            Expr::Name(ExprName { id, .. }) => {
                Some(self.aliases.get(id.as_str()).cloned().unwrap_or_else(|| format!("builtins.{}", clipped(id))))
            }
            Expr::Attribute(member) => {
                Some(format!("{}.{}", self.resolve(&member.value, depth + 1)?, clipped(&member.attr)))
            }
            Expr::Call(call) => self.imported_by(call, depth).map(str::to_owned),
            _ => None,
        }
    }

    fn imported_by<'c>(&self, call: &'c ExprCall, depth: usize) -> Option<&'c str> {
        let module = clipped(first_string(call)?);
        let function = self.resolve(&call.func, depth + 1)?;
        matches!(function.as_str(), "builtins.__import__" | "importlib.import_module").then_some(module)
    }

    fn reaches(&mut self, name: &str, offset: usize) {
        let dotted = format!("{name}.");
        let is_within = |module: &&str| dotted.strip_prefix(module).is_some_and(|rest| rest.starts_with('.'));
        if PROCESS_PREFIXES.iter().any(|prefix| dotted.starts_with(prefix)) {
            self.observer.uses(Capability::Processes, name, offset);
        } else if NETWORK_MODULES.iter().any(is_within) {
            self.observer.uses(Capability::Network, name, offset);
        }
    }

    /// `prefix` is empty for `import a`, and `m.` for `from m import a`.
    fn import(&mut self, prefix: &str, names: &'a [Alias]) {
        for alias in names {
            let name = clipped(&alias.name);
            self.reaches(&format!("{prefix}{name}"), alias.start().to_usize());
            let top = name.split('.').next().unwrap_or(name);
            let (bound, target) = alias.asname.as_ref().map_or((top, top), |bound| (bound.as_str(), name));
            self.aliases.insert(bound, format!("{prefix}{target}"));
        }
    }

    fn name(&mut self, name: &ExprName) {
        let offset = name.start().to_usize();
        self.observer.variable(&name.id);
        if let Some(full_name) = self.aliases.get(name.id.as_str()).cloned() {
            self.refers_to(&full_name, offset);
        }
    }

    fn refers_to(&mut self, full_name: &str, offset: usize) {
        self.reaches(full_name, offset);
        let takes_one_variable = match self.parents.last() {
            Some(AnyNodeRef::ExprSubscript(_) | AnyNodeRef::ExprCompare(_)) => true,
            Some(AnyNodeRef::ExprAttribute(method)) => {
                matches!(method.attr.as_str(), "get" | "pop" | "setdefault" | "update")
            }
            _ => false,
        };
        if matches!(full_name, "os.environ" | "os.environb") && !takes_one_variable {
            self.observer.uses(Capability::Environment, full_name, offset);
        }
    }

    fn call(&mut self, call: &ExprCall) {
        let (offset, name) = (call.start().to_usize(), last_name(&call.func));
        if let Some(module) = self.imported_by(call, 0) {
            self.reaches(module, offset);
        }
        // Any HTTP library will do, so it is known by the shape of the call.
        let is_url = |text: &str| text.starts_with("http://") || text.starts_with("https://");
        if matches!(name, "get" | "post" | "put" | "request" | "urlopen") && first_string(call).is_some_and(is_url) {
            self.observer.uses(Capability::Network, name, offset);
        }
        let role = match self.resolve(&call.func, 0).as_deref() {
            Some("builtins.eval" | "builtins.exec") => CallRole::Evaluates,
            _ if DECODERS.contains(&name) => CallRole::Decodes,
            _ => CallRole::Other,
        };
        if role == CallRole::Evaluates {
            self.observer.uses(Capability::Eval, name, offset);
        }
        self.observer.close_call(role, offset);
    }

    fn enter(&mut self, node: AnyNodeRef<'a>) {
        let offset = node.start().to_usize();
        match node {
            AnyNodeRef::StmtImport(import) => self.import("", &import.names),
            AnyNodeRef::StmtImportFrom(import) => {
                let module = ".".repeat(import.level as usize) + import.module.as_deref().unwrap_or_default();
                self.reaches(&module, offset);
                self.import(&format!("{}.", clipped(&module)), &import.names);
            }
            // A method of that name does not hide a builtin, and a decorator can give the builtin back.
            AnyNodeRef::StmtFunctionDef(function) if self.parents.is_empty() && function.decorator_list.is_empty() => {
                self.aliases.insert(function.name.as_str(), String::new());
            }
            AnyNodeRef::StringLiteral(string) => self.observer.string(&string.value, string.content_range().into()),
            AnyNodeRef::InterpolatedStringLiteralElement(text) => self.observer.string(&text.value, text.range.into()),
            AnyNodeRef::BytesLiteral(bytes) => {
                self.observer.string(&self.source[bytes.content_range()], bytes.content_range().into());
            }
            AnyNodeRef::ExprList(list)
                if list.elts.len() >= MIN_ENCODED_NUMBERS && list.elts[0].is_number_literal_expr() =>
            {
                self.observer.encoded(list.elts.len(), list.range.into());
            }
            AnyNodeRef::ExprCall(_) | AnyNodeRef::StmtAssign(_) | AnyNodeRef::StmtAnnAssign(_) => self.observer.open(),
            AnyNodeRef::ExprName(name) => self.name(name),
            AnyNodeRef::ExprAttribute(member) => {
                self.observer.variable(&member.attr);
                if let Some(object) = self.resolve(&member.value, 1) {
                    self.refers_to(&format!("{object}.{}", member.attr), offset);
                }
            }
            _ => {}
        }
    }

    fn assigned(&mut self, targets: &'a [Expr]) {
        self.observer.close_assignment(targets.iter().map(last_name).filter(|name| !name.is_empty()));
    }
}

impl<'a> SourceOrderVisitor<'a> for Examiner<'a> {
    fn enter_node(&mut self, node: AnyNodeRef<'a>) -> TraversalSignal {
        self.enter(node);
        self.parents.push(node);
        self.is_too_deep |= self.parents.len() > self.max_depth;
        if self.is_too_deep { TraversalSignal::Skip } else { TraversalSignal::Traverse }
    }

    fn leave_node(&mut self, node: AnyNodeRef<'a>) {
        self.parents.pop();
        match node {
            AnyNodeRef::StmtAssign(assignment) => self.assigned(&assignment.targets),
            AnyNodeRef::StmtAnnAssign(assignment) => self.assigned(std::slice::from_ref(&assignment.target)),
            AnyNodeRef::ExprCall(call) => self.call(call),
            _ => {}
        }
    }
}
