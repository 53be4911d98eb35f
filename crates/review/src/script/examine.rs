//! Finds what a script does.

use std::{collections::BTreeSet, ops::Range};

use foldhash::HashSet;
use oxc::{
    ast::{AstKind, ast::*},
    ast_visit::Visit,
    semantic::Scoping,
    span::{GetSpan, Span},
};

use crate::program::{
    Dialect,
    behaviour::{Behaviour, CallRole, Capability, Obfuscation, Observer, digest},
};

/// The names by which code reaches the global object.
const GLOBAL_OBJECTS: [&str; 4] = ["globalThis", "global", "window", "self"];
const DECODERS: [&str; 10] = [
    "atob",
    "from",
    "Buffer",
    "fromCharCode",
    "fromCodePoint",
    "unescape",
    "decodeURIComponent",
    "inflateSync",
    "gunzipSync",
    "update",
];
const EVALUATORS: [&str; 7] =
    ["eval", "Function", "runInThisContext", "runInNewContext", "runInContext", "Script", "_compile"];
/// So many names like `_0x3f2a`, or needlessly escaped letters, are no accident.
const MIN_HEX_NAMES: usize = 3;
const MIN_NUMBERED_KEYS: usize = 4;
const MIN_ESCAPED_LETTERS: usize = 40;
/// A list of this many numbers could be character codes.
const MIN_ENCODED_NUMBERS: usize = 16;

fn module_capability(name: &str) -> Option<Capability> {
    match name.trim_start_matches("node:").trim_end_matches("/promises") {
        "child_process" | "cluster" => Some(Capability::Processes),
        "http" | "https" | "http2" | "net" | "tls" | "dgram" | "dns" => Some(Capability::Network),
        "vm" => Some(Capability::Eval),
        _ => None,
    }
}

/// Whether a member of such a module is a table or a test, which reaches nothing.
fn is_inert(member: &str) -> bool {
    matches!(member, "STATUS_CODES" | "METHODS" | "isIP" | "isIPv4" | "isIPv6")
}

fn global_capability(name: &str) -> Option<Capability> {
    match name {
        "eval" => Some(Capability::Eval),
        "fetch" | "XMLHttpRequest" | "WebSocket" | "EventSource" => Some(Capability::Network),
        _ => None,
    }
}

pub(super) struct Examiner<'a, 's> {
    source: &'a str,
    observer: Observer<'a>,
    scoping: Option<&'s Scoping>,
    is_declarations: bool,
    /// The names of capabilities that the script declares somewhere.
    declared: HashSet<&'a str>,
    /// Expressions from which only named members are taken, or which are only tested.
    narrowed: HashSet<Span>,
    hex_names: BTreeSet<&'a str>,
    escaped_strings: Vec<&'a str>,
    escaped_letters: usize,
    first_oddity: Option<usize>,
    /// Where a list is first rotated, and the numbers in keys of the form `name(12)`.
    rotation: Option<usize>,
    numbered_keys: Vec<&'a str>,
}

fn range(span: Span) -> Range<usize> {
    span.start as usize..span.end as usize
}

/// The value of a string that is written out, perhaps in pieces.
fn constant(expression: &Expression, depth: usize) -> Option<String> {
    match expression.without_parentheses() {
        Expression::StringLiteral(it) => Some(it.value.to_string()),
        Expression::TemplateLiteral(it) => it.single_quasi().map(|it| it.to_string()),
        Expression::BinaryExpression(it) if it.operator == BinaryOperator::Addition && depth < 32 => {
            let right = constant(&it.right, depth + 1)?;
            Some(constant(&it.left, depth + 1)? + &right)
        }
        _ => None,
    }
}

/// The name of a variable or a member: `c` for `a.b.c`, for `a["c"]` and for `(0, c)`.
#[inline]
pub(super) fn last_name<'e>(expression: &'e Expression) -> Option<std::borrow::Cow<'e, str>> {
    match expression.get_inner_expression() {
        Expression::Identifier(it) => Some(it.name.as_str().into()),
        Expression::StaticMemberExpression(it) => Some(it.property.name.as_str().into()),
        Expression::ComputedMemberExpression(it) => constant(&it.expression, 0).map(Into::into),
        Expression::SequenceExpression(it) => last_name(it.expressions.last()?),
        _ => None,
    }
}

impl<'a, 's> Examiner<'a, 's> {
    pub fn new(program: &Program<'a>, dialect: Dialect, scoping: Option<&'s Scoping>) -> Self {
        Self {
            source: program.source_text,
            observer: Observer::new(program.source_text),
            scoping,
            is_declarations: dialect.is_declarations(),
            declared: HashSet::default(),
            narrowed: HashSet::default(),
            hex_names: BTreeSet::new(),
            escaped_strings: Vec::new(),
            escaped_letters: 0,
            first_oddity: None,
            rotation: None,
            numbered_keys: Vec::new(),
        }
    }

    /// Whether a name that was reported, such as `fetch`, is also declared. Only then do scopes matter.
    pub fn needs_scoping(&self) -> bool {
        self.observer.behaviour.capabilities.values().any(|sighting| self.declared.contains(sighting.what.as_str()))
    }

    pub fn finish(mut self) -> Behaviour {
        let offset = self.first_oddity.unwrap_or(0);
        if self.hex_names.len() >= MIN_HEX_NAMES {
            let count = self.hex_names.len();
            self.observer.suspects(offset, || Obfuscation::HexNames { names: digest(self.hex_names), count });
        } else if let Some(offset) = self.rotation.filter(|_| self.numbered_keys.len() >= MIN_NUMBERED_KEYS) {
            let numbers = self.numbered_keys.iter().copied();
            self.observer
                .suspects(offset, || Obfuscation::RotatedTable { count: numbers.len(), lookups: digest(numbers) });
        } else if self.escaped_letters >= MIN_ESCAPED_LETTERS {
            let (strings, count) = (digest(self.escaped_strings), self.escaped_letters);
            self.observer.suspects(offset, || Obfuscation::EscapedLetters { strings, count });
        }
        self.observer.behaviour
    }

    fn loads(&mut self, module: &str, span: Span) {
        if let Some(capability) = module_capability(module).filter(|_| !self.narrowed.contains(&span)) {
            self.observer.uses(capability, module, span.start as usize);
        }
    }

    fn narrow(&mut self, expression: &Expression) {
        let inner = expression.get_inner_expression();
        if inner.is_member_expression() && last_name(inner).is_some_and(|it| it == "env") {
            self.narrowed.insert(inner.span());
        }
    }

    fn member(&mut self, object: &Expression, name: &str, span: Span) {
        let offset = span.start as usize;
        match (last_name(object).as_deref(), name) {
            (Some("process"), "env") if !self.narrowed.remove(&span) => {
                self.observer.uses(Capability::Environment, "process.env", offset)
            }
            (Some("Bun"), "spawn" | "spawnSync" | "$") | (Some("Deno"), "Command" | "run") => {
                self.observer.uses(Capability::Processes, name, offset)
            }
            (Some("navigator"), "sendBeacon") => self.observer.uses(Capability::Network, name, offset),
            (Some(object), _) if GLOBAL_OBJECTS.contains(&object) => {
                global_capability(name).into_iter().for_each(|it| self.observer.uses(it, name, offset));
            }
            _ => {}
        }
    }

    fn call(&mut self, callee: &Expression, arguments: &[Argument], span: Span) {
        let name = last_name(callee).unwrap_or_default();
        let first = || constant(arguments.first()?.as_expression()?, 0);
        // Bundlers and `createRequire` give `require` other names.
        let is_loader = || {
            ["require", "Require", "getBuiltinModule", "_load"].iter().any(|it| name.contains(it))
                || matches!(callee, Expression::CallExpression(it) if last_name(&it.callee).is_some_and(|it| it == "createRequire"))
        };
        if let Some(module) = first().filter(|_| is_loader()) {
            self.loads(&module, span);
        }
        // `Function("return this")` is how old code finds the global object.
        if name == "Function"
            && !arguments.is_empty()
            && first().is_none_or(|it| it.trim_end_matches(';') != "return this")
        {
            self.observer.uses(Capability::Eval, "Function", span.start as usize);
        }
        if name == "eval" && matches!(arguments, [Argument::CallExpression(it)] if it.callee.is_function()) {
            let packed = span.source_text(self.source);
            let describe = || Obfuscation::Packed { payload: digest([packed]), length: packed.len() };
            self.observer.suspects(span.start as usize, describe);
        }
        if name == "push"
            && matches!(arguments, [Argument::CallExpression(first)] if last_name(&first.callee).is_some_and(|name| name == "shift"))
        {
            self.rotation.get_or_insert(span.start as usize);
        }
        if arguments.len() >= MIN_ENCODED_NUMBERS && name.starts_with("fromC") {
            self.observer.encoded(arguments.len(), range(span));
        }
        let role = match &*name {
            name if EVALUATORS.contains(&name) => CallRole::Evaluates,
            name if DECODERS.contains(&name) => CallRole::Decodes,
            _ => CallRole::Other,
        };
        self.observer.close_call(role, span.start as usize);
    }

    fn string(&mut self, literal: &StringLiteral<'a>) {
        let offset = literal.span.start as usize;
        self.observer.string(&literal.value, range(literal.span.shrink(1)));
        let raw = literal.raw.as_ref().map_or("", |it| it.as_str());
        let is_letter = |escape: &&str| {
            escape.get(..2).and_then(|it| u8::from_str_radix(it, 16).ok()).is_some_and(|it| it.is_ascii_alphabetic())
        };
        // Binary data is escaped throughout, and has letters only by chance.
        if raw.len() > literal.value.len() + 8 && literal.value.bytes().all(|it| it.is_ascii_graphic() || it == b' ') {
            let letters = raw.split("\\x").skip(1).chain(raw.split("\\u00").skip(1)).filter(is_letter).count();
            if letters > 0 {
                self.escaped_letters += letters;
                self.escaped_strings.push(literal.value.as_str());
                self.first_oddity.get_or_insert(offset);
            }
        }
    }
}

impl<'a> Visit<'a> for Examiner<'a, '_> {
    fn enter_node(&mut self, kind: AstKind<'a>) {
        match kind {
            AstKind::IdentifierReference(it) => {
                self.observer.variable(&it.name);
                let Some(capability) = global_capability(&it.name).filter(|_| !self.is_declarations) else { return };
                let reference = self.scoping.zip(it.reference_id.get()).map(|(scoping, id)| scoping.get_reference(id));
                if reference.is_none_or(|reference| reference.symbol_id().is_none()) {
                    self.observer.uses(capability, &it.name, it.span.start as usize);
                }
            }
            AstKind::BindingIdentifier(it) => {
                let name = it.name.as_str();
                if global_capability(name).is_some() {
                    self.declared.insert(name);
                }
                if name
                    .strip_prefix("_0x")
                    .is_some_and(|hex| hex.len() >= 3 && hex.bytes().all(|it| it.is_ascii_hexdigit()))
                {
                    self.hex_names.insert(name);
                    self.first_oddity.get_or_insert(it.span.start as usize);
                }
            }
            AstKind::StringLiteral(it) => self.string(it),
            AstKind::TemplateElement(it) => {
                self.observer.string(it.value.cooked.as_ref().unwrap_or(&it.value.raw), range(it.span))
            }
            AstKind::ArrayExpression(it)
                if it.elements.len() >= MIN_ENCODED_NUMBERS
                    && it.elements.iter().all(|it| matches!(it, ArrayExpressionElement::NumericLiteral(_))) =>
            {
                self.observer.encoded(it.elements.len(), range(it.span));
            }
            AstKind::StaticMemberExpression(it) => {
                self.narrow(&it.object);
                self.narrowed
                    .extend((it.object.is_call_expression() && is_inert(&it.property.name)).then(|| it.object.span()));
                self.member(&it.object, &it.property.name, it.span);
            }
            AstKind::ComputedMemberExpression(it) => {
                self.narrow(&it.object);
                if let Expression::CallExpression(key) = &it.expression
                    && let (Expression::Identifier(_), [Argument::NumericLiteral(number)]) =
                        (&key.callee, &key.arguments[..])
                {
                    self.numbered_keys.push(number.span.source_text(self.source));
                }
                constant(&it.expression, 0).iter().for_each(|name| self.member(&it.object, name, it.span));
            }
            AstKind::UnaryExpression(it) => self.narrow(&it.argument),
            AstKind::IfStatement(it) => self.narrow(&it.test),
            AstKind::BinaryExpression(it) => [&it.left, &it.right].into_iter().for_each(|it| self.narrow(it)),
            AstKind::LogicalExpression(it) if it.operator == LogicalOperator::And => {
                self.narrow(&it.left);
                if let Expression::LogicalExpression(left) = &it.left {
                    self.narrow(&left.right);
                }
            }
            AstKind::VariableDeclarator(it) => {
                self.observer.open();
                if let (BindingPattern::ObjectPattern(pattern), Some(init)) = (&it.id, &it.init) {
                    pattern.rest.is_none().then(|| self.narrow(init));
                    let are_inert =
                        pattern.properties.iter().all(|it| it.key.static_name().is_some_and(|name| is_inert(&name)));
                    self.narrowed.extend(
                        (are_inert && pattern.rest.is_none() && init.is_call_expression()).then(|| init.span()),
                    );
                    let takes_env = pattern.properties.iter().any(|it| it.key.is_specific_static_name("env"));
                    takes_env.then(|| self.member(init, "env", it.span));
                }
            }
            // What a function's body computes is not the function's value.
            AstKind::CallExpression(_)
            | AstKind::NewExpression(_)
            | AstKind::AssignmentExpression(_)
            | AstKind::FunctionBody(_) => self.observer.open(),
            AstKind::ImportExpression(it) => {
                constant(&it.source, 0).iter().for_each(|module| self.loads(module, it.span))
            }
            AstKind::ImportDeclaration(it) if !it.import_kind.is_type() && !self.is_declarations => {
                let is_inert = |specifier: &ImportDeclarationSpecifier| matches!(specifier, ImportDeclarationSpecifier::ImportSpecifier(name) if is_inert(&name.imported.name()));
                if it.specifiers.as_ref().is_none_or(|names| !names.iter().all(is_inert)) {
                    self.loads(&it.source.value, it.span)
                }
            }
            AstKind::ExportAllDeclaration(it) if !self.is_declarations => self.loads(&it.source.value, it.span),
            AstKind::ExportFromDeclaration(it) if !it.export_kind.is_type() && !self.is_declarations => {
                self.loads(&it.source.value, it.span)
            }
            AstKind::TSExternalModuleReference(it) if !self.is_declarations => {
                self.loads(&it.expression.value, it.span)
            }
            _ => {}
        }
    }

    fn leave_node(&mut self, kind: AstKind<'a>) {
        match kind {
            AstKind::CallExpression(it) => self.call(&it.callee, &it.arguments, it.span),
            AstKind::NewExpression(it) => self.call(&it.callee, &it.arguments, it.span),
            AstKind::VariableDeclarator(it) => {
                self.observer.close_assignment(it.id.get_binding_identifier().map(|it| it.name.as_str()))
            }
            AstKind::AssignmentExpression(it) => self.observer.close_assignment(it.left.get_identifier_name()),
            AstKind::FunctionBody(_) => self.observer.close_assignment(None),
            _ => {}
        }
    }
}
