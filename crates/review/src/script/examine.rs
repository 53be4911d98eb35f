//! Finds what a script does.

use foldhash::HashSet;
use oxc::{
    ast::{AstKind, ast::*},
    ast_visit::Visit,
    semantic::{Scoping, SemanticBuilder},
    span::{GetSpan, Span},
};

use crate::behaviour::{Behaviour, Capability, Observer, Role};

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
const LEAST_HEX_NAMES: usize = 3;
const LEAST_ESCAPED_LETTERS: usize = 40;

fn module_capability(name: &str) -> Option<Capability> {
    match name.trim_start_matches("node:").trim_end_matches("/promises") {
        "child_process" | "cluster" => Some(Capability::Processes),
        "http" | "https" | "http2" | "net" | "tls" | "dgram" | "dns" => Some(Capability::Network),
        "vm" => Some(Capability::Eval),
        _ => None,
    }
}

fn global_capability(name: &str) -> Option<Capability> {
    match name {
        "eval" => Some(Capability::Eval),
        "fetch" | "XMLHttpRequest" | "WebSocket" | "EventSource" => Some(Capability::Network),
        _ => None,
    }
}

pub(super) fn examine(program: &Program, words: &[String], is_declarations: bool) -> Behaviour {
    let visit = |scoping| {
        let mut examiner = Examiner { scoping, is_declarations, ..Examiner::default() };
        examiner.observer.wanted_words = words.iter().cloned().collect();
        examiner.visit_program(program);
        examiner.finish()
    };
    // Binding names costs more than parsing, and matters only if a name that was reported is also declared.
    match visit(None) {
        (behaviour, false) => behaviour,
        (_, true) => visit(Some(&SemanticBuilder::new().build(program).semantic.into_scoping())).0,
    }
}

#[derive(Default)]
struct Examiner<'a, 's> {
    observer: Observer,
    scoping: Option<&'s Scoping>,
    is_declarations: bool,
    /// The names of interest that the script declares somewhere.
    declared: HashSet<&'a str>,
    /// Expressions from which only named members are taken, or which are only tested.
    narrowed: HashSet<Span>,
    hex_names: HashSet<&'a str>,
    escaped_letters: usize,
    first_oddity: Option<usize>,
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
fn last_name<'e>(expression: &'e Expression) -> Option<std::borrow::Cow<'e, str>> {
    match expression.get_inner_expression() {
        Expression::Identifier(it) => Some(it.name.as_str().into()),
        Expression::StaticMemberExpression(it) => Some(it.property.name.as_str().into()),
        Expression::ComputedMemberExpression(it) => constant(&it.expression, 0).map(Into::into),
        Expression::SequenceExpression(it) => last_name(it.expressions.last()?),
        _ => None,
    }
}

impl<'a> Examiner<'a, '_> {
    fn finish(mut self) -> (Behaviour, bool) {
        let offset = self.first_oddity.unwrap_or(0);
        if self.hex_names.len() >= LEAST_HEX_NAMES {
            self.observer.suspects(
                format!("it has {} names of the form `_0x…`, as an obfuscator writes them", self.hex_names.len()),
                offset,
            );
        } else if self.escaped_letters >= LEAST_ESCAPED_LETTERS {
            self.observer
                .suspects(format!("its strings spell {} plain letters as escapes", self.escaped_letters), offset);
        }
        let found = self.observer.found;
        let needs_scoping = found.capabilities.values().chain(&found.words).any(|it| self.declared.contains(&*it.text));
        (found, needs_scoping)
    }

    fn loads(&mut self, module: &str, span: Span) {
        if let Some(capability) = module_capability(module) {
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
            self.observer.suspects(format!("it evaluates {} bytes of packed code", span.size()), span.start as usize);
        }
        if arguments.len() >= 16 && name.starts_with("fromC") {
            self.observer.encoded(arguments.len());
        }
        let role = match &*name {
            name if EVALUATORS.contains(&name) => Role::Evaluates,
            name if DECODERS.contains(&name) => Role::Decodes,
            _ => Role::Other,
        };
        self.observer.close_call(role, span.start as usize);
    }

    fn string(&mut self, literal: &StringLiteral) {
        let offset = literal.span.start as usize;
        self.observer.string(&literal.value, offset);
        let raw = literal.raw.as_ref().map_or("", |it| it.as_str());
        let is_letter = |escape: &&str| {
            escape.get(..2).and_then(|it| u8::from_str_radix(it, 16).ok()).is_some_and(|it| it.is_ascii_alphabetic())
        };
        // Binary data is escaped throughout, and has letters only by chance.
        if raw.len() > literal.value.len() + 8 && literal.value.bytes().all(|it| it.is_ascii_graphic() || it == b' ') {
            let letters = raw.split("\\x").skip(1).chain(raw.split("\\u00").skip(1)).filter(is_letter).count();
            self.escaped_letters += letters;
            self.first_oddity = self.first_oddity.or((letters > 0).then_some(offset));
        }
    }
}

impl<'a> Visit<'a> for Examiner<'a, '_> {
    fn enter_node(&mut self, kind: AstKind<'a>) {
        match kind {
            AstKind::IdentifierReference(it) => {
                self.observer.variable(&it.name);
                let symbol = self
                    .scoping
                    .zip(it.reference_id.get())
                    .and_then(|(scoping, id)| scoping.get_reference(id).symbol_id());
                if symbol.is_none() {
                    self.observer.word(&it.name, it.span.start as usize);
                    let capability = global_capability(&it.name).filter(|_| !self.is_declarations);
                    capability
                        .into_iter()
                        .for_each(|capability| self.observer.uses(capability, &it.name, it.span.start as usize));
                }
            }
            AstKind::BindingIdentifier(it) => {
                let (name, observer) = (it.name.as_str(), &self.observer);
                if global_capability(name).is_some()
                    || observer.wanted_words.contains(name)
                    || observer.found.words.iter().any(|it| it.text == name)
                {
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
            AstKind::IdentifierName(it) => self.observer.word(&it.name, it.span.start as usize),
            AstKind::StringLiteral(it) => self.string(it),
            AstKind::TemplateElement(it) => {
                self.observer.string(it.value.cooked.as_ref().unwrap_or(&it.value.raw), it.span.start as usize)
            }
            AstKind::ArrayExpression(it)
                if it.elements.len() >= 16
                    && it.elements.iter().all(|it| matches!(it, ArrayExpressionElement::NumericLiteral(_))) =>
            {
                self.observer.encoded(it.elements.len());
            }
            AstKind::StaticMemberExpression(it) => {
                self.narrow(&it.object);
                self.member(&it.object, &it.property.name, it.span);
            }
            AstKind::ComputedMemberExpression(it) => {
                self.narrow(&it.object);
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
                self.loads(&it.source.value, it.span)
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
