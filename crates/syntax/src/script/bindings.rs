//! Finds a script's names, and which of them are only local spellings.

use crate::module::skeleton::without_suffix;
use std::cell::Cell;

use foldhash::{HashMap, HashSet};
use oxc::{
    ast::{AstKind, ast::*},
    ast_visit::Visit,
    semantic::{ScopeFlags, ScopeId, Scoping, SymbolId},
    span::{GetSpan, Span},
};
use shipdiff_diff::without_hashes;

use super::layout::Cue;
use crate::module::{
    dialect::Dialect,
    skeleton::{Event, Shorthand, Symbol},
};

/// Declaring one of these can change what the name already meant.
const SPECIAL_NAMES: [&str; 8] =
    ["arguments", "eval", "exports", "module", "require", "__dirname", "__filename", "__proto__"];

#[derive(Default)]
pub(super) struct Bindings {
    pub symbols: Vec<Symbol>,
    pub events: Vec<Event>,
    pub cues: Vec<(u32, Cue)>,
    /// Whether the top-level names are surely no globals.
    pub is_own_scope: bool,
}

pub(super) fn collect<'a>(program: &Program<'a>, scoping: &Scoping, dialect: Dialect) -> Bindings {
    let symbol = |id| {
        let (name, scope) = (scoping.symbol_name(id), scoping.symbol_scope_id(id));
        let is_pinned = scoping.scope_flags(scope).contains_direct_eval() || SPECIAL_NAMES.contains(&name);
        Symbol { name: name.to_owned(), scope: scope_number(scope), is_pinned, ..Symbol::default() }
    };
    let found = Bindings { symbols: scoping.symbol_ids().map(symbol).collect(), ..Bindings::default() };
    let mut collector = Collector {
        scoping,
        found,
        globals: HashMap::default(),
        shorthand: None,
        keyed: None,
        fixed_quotes: HashSet::default(),
        private_names: PrivateNames::default(),
        scopes: Vec::new(),
        pinning: 0,
        hoisted: HashSet::default(),
        caught: Vec::new(),
        given_a_function: HashSet::default(),
        asked_for_name: Vec::new(),
    };
    collector.visit_program(program);

    // A script without `import` or `export` may be loaded as a classic one, whatever it asks about `module`. Its
    // top-level names are globals then.
    let is_module = matches!(dialect, Dialect::Module | Dialect::CommonJs)
        || program.body.iter().any(Statement::is_module_declaration);
    let top = scope_number(scoping.root_scope_id());
    for symbol in collector.asked_for_name {
        let flags = scoping.symbol_flags(symbol);
        collector.found.symbols[symbol.index()].is_pinned |=
            flags.is_function() || flags.is_class() || collector.given_a_function.contains(&symbol);
    }
    // One that fails without CommonJS is no classic script, unless it sets that up. So only a tool's names go free.
    let is_common_js = program.body.iter().any(|statement| needs_common_js(statement, scoping));
    let is_made_up = |name: &str| {
        (name.contains('$') && without_suffix(name) != name)
            || (name.len() <= 2 && name.starts_with(char::is_alphabetic))
    };
    for (alias, chunk) in program.body.iter().flat_map(chunk_aliases) {
        collector.found.symbols[alias.index()].chunk = Some(chunk);
    }
    for symbol in &mut collector.found.symbols {
        let is_a_tools = symbol.chunk.is_some() || is_made_up(&symbol.name);
        let is_global = symbol.scope == top && !is_module && !(is_common_js && is_a_tools);
        symbol.is_pinned |= is_global || collector.hoisted.contains(symbol.name.as_str());
    }
    Bindings { is_own_scope: is_module || is_common_js, ..collector.found }
}

/// The variables that a bundler named after a hashed file, as in `var _chunkAC65NKOPjs = require("./chunk-AC65NKOP.js")`.
fn chunk_aliases(statement: &Statement) -> Vec<(SymbolId, String)> {
    let Statement::VariableDeclaration(variables) = statement else { return Vec::new() };
    let letters = |text: &str| text.replace(|c: char| !c.is_ascii_alphanumeric(), "");
    let alias = |VariableDeclarator { id, init, .. }: &VariableDeclarator| {
        let (name, path) = (id.get_binding_identifier()?, required_by(init.as_ref()?)?);
        let file = path.rsplit('/').next().filter(|_| path.starts_with('.'))?;
        let stem = letters(file.rsplit_once('.').map_or(file, |(stem, _)| stem));
        name.symbol_id.get().filter(|_| letters(&name.name).contains(&stem)).zip(without_hashes(file))
    };
    variables.declarations.iter().filter_map(alias).collect()
}

/// The `a` of `require("a")`.
pub(super) fn required_by<'a>(expression: &Expression<'a>) -> Option<&'a str> {
    let Expression::CallExpression(call) = expression else { return None };
    match &call.arguments[..] {
        [Argument::StringLiteral(path)] if call.callee.is_specific_id("require") => Some(path.value.as_str()),
        _ => None,
    }
}

/// Whether the statement is `exports.a = …`, `module.exports = …` or `Object.defineProperty(exports, …)`.
fn needs_common_js(statement: &Statement, scoping: &Scoping) -> bool {
    let Statement::ExpressionStatement(statement) = statement else { return false };
    match &statement.expression {
        // A minifier joins statements with commas.
        Expression::SequenceExpression(sequence) => sequence.expressions.iter().any(|part| sets_exports(part, scoping)),
        expression => sets_exports(expression, scoping),
    }
}

fn sets_exports(expression: &Expression, scoping: &Scoping) -> bool {
    let object = match expression {
        Expression::AssignmentExpression(assignment) => {
            assignment.left.as_member_expression().map(MemberExpression::object)
        }
        Expression::CallExpression(call) if call.callee.is_specific_member_access("Object", "defineProperty") => {
            call.arguments.first().and_then(Argument::as_expression)
        }
        _ => None,
    };
    object.and_then(Expression::get_identifier_reference).is_some_and(|name| {
        matches!(name.name.as_str(), "exports" | "module")
            && name.reference_id.get().is_some_and(|id| scoping.get_reference(id).symbol_id().is_none())
    })
}

/// The `#names` of the classes that are open.
#[derive(Default)]
struct PrivateNames<'a> {
    /// For each name, its symbols, the innermost last.
    symbols: HashMap<&'a str, Vec<u32>>,
    declared: Vec<Vec<&'a str>>,
    classes: u32,
}

fn scope_number(scope: ScopeId) -> u32 {
    scope.index() as u32 + 1
}

struct Collector<'a, 's> {
    scoping: &'s Scoping,
    found: Bindings,
    globals: HashMap<&'a str, u32>,
    /// Where the next shorthand starts.
    shorthand: Option<(u32, Shorthand)>,
    /// Where the next name starts that has a key of its own.
    keyed: Option<(u32, Shorthand)>,
    /// Where the strings start whose quotes matter: a directive's, a tagged template's, and what could become either.
    fixed_quotes: HashSet<u32>,
    private_names: PrivateNames<'a>,
    scopes: Vec<ScopeFlags>,
    /// How many `with` statements and JSX names are open. In both, a name's spelling decides what it means.
    pinning: usize,
    /// Names whose hoisting depends on what else is called the same, so that every symbol so called keeps its name.
    hoisted: HashSet<&'a str>,
    /// The parameters of the `catch` clauses that are open.
    caught: Vec<Option<&'a str>>,
    /// The variables from which an anonymous function or class takes its name.
    given_a_function: HashSet<SymbolId>,
    asked_for_name: Vec<SymbolId>,
}

impl<'a> Collector<'a, '_> {
    fn name(&mut self, span: Span, symbol: u32, is_declaration: bool) {
        self.found.symbols[symbol as usize].is_pinned |= self.pinning > 0;
        self.found.events.push(Event::Use(symbol));
        let shorthand = self.shorthand.take_if(|(start, _)| *start == span.start).map(|(_, it)| it);
        let keyed = self.keyed.take_if(|(start, _)| *start == span.start).map(|(_, form)| form);
        // `export { a }` is visited as two names at one place.
        if self.found.cues.last().is_none_or(|(start, _)| *start != span.start) {
            self.found.cues.push((span.start, Cue::Name { end: span.end, symbol, is_declaration, shorthand, keyed }));
        }
    }

    fn global(&mut self, name: &'a str) -> u32 {
        *self.globals.entry(name).or_insert_with(|| {
            self.found.symbols.push(Symbol { name: name.to_owned(), scope: 0, is_pinned: true, ..Symbol::default() });
            self.found.symbols.len() as u32 - 1
        })
    }

    fn open_class(&mut self, body: &ClassBody<'a>) {
        let PrivateNames { symbols, declared, classes } = &mut self.private_names;
        *classes += 1;
        let scope = self.scoping.scopes_len() as u32 + *classes;
        let is_pinned = self.scoping.scope_flags(self.scoping.root_scope_id()).contains_direct_eval();
        let mut names: Vec<&str> =
            body.body.iter().filter_map(|member| Some(member.property_key()?.private_name()?.as_str())).collect();
        names.sort_unstable();
        names.dedup();
        for name in &names {
            symbols.entry(name).or_default().push(self.found.symbols.len() as u32);
            self.found.symbols.push(Symbol { name: format!("#{name}"), scope, is_pinned, ..Symbol::default() });
        }
        declared.push(names);
        self.found.events.push(Event::Enter(scope));
    }

    fn close_class(&mut self) {
        for name in self.private_names.declared.pop().unwrap_or_default() {
            self.private_names.symbols.entry(name).or_default().pop();
        }
        self.found.events.push(Event::Leave);
    }

    fn string(&mut self, span: Span, text: &str) {
        let is_plain =
            text.len() + 2 == span.size() as usize && !text.contains(['"', '\'', '`', '\\', '$', '\n', '\r']);
        if is_plain && self.pinning == 0 && !self.fixed_quotes.contains(&span.start) {
            self.found.cues.extend([(span.start, Cue::Quote), (span.end - 1, Cue::Quote)]);
        }
    }

    fn asks_for_name(&mut self, object: &Expression) {
        let reference =
            object.get_inner_expression().get_identifier_reference().and_then(|name| name.reference_id.get());
        self.asked_for_name.extend(reference.and_then(|id| self.scoping.get_reference(id).symbol_id()));
    }

    fn give(&mut self, pattern: &BindingPattern, value: &Expression) {
        let name = pattern.get_binding_identifier().filter(|_| value.is_anonymous_function_definition());
        self.given_a_function.extend(name.and_then(|name| name.symbol_id.get()));
    }

    fn pin(&mut self, name: &BindingIdentifier) {
        if let Some(symbol) = name.symbol_id.get() {
            self.found.symbols[symbol.index()].is_pinned = true;
        }
    }
}

impl<'a> Visit<'a> for Collector<'a, '_> {
    fn enter_scope(&mut self, flags: ScopeFlags, scope: &Cell<Option<ScopeId>>) {
        self.scopes.push(flags);
        self.found.events.push(Event::Enter(scope.get().map_or(u32::MAX, scope_number)));
    }

    fn leave_scope(&mut self) {
        self.scopes.pop();
        self.found.events.push(Event::Leave);
    }

    fn enter_node(&mut self, kind: AstKind<'a>) {
        match kind {
            AstKind::BindingIdentifier(it) => {
                if let Some(symbol) = it.symbol_id.get() {
                    self.name(it.span, symbol.index() as u32, true);
                }
            }
            AstKind::IdentifierReference(it) => {
                let symbol = it.reference_id.get().and_then(|id| self.scoping.get_reference(id).symbol_id());
                let symbol = symbol.map_or_else(|| self.global(it.name.as_str()), |it| it.index() as u32);
                self.name(it.span, symbol, false);
            }
            AstKind::ObjectProperty(it) if it.shorthand => self.shorthand = Some((it.span.start, Shorthand::Property)),
            AstKind::BindingProperty(it) if it.shorthand => self.shorthand = Some((it.span.start, Shorthand::Property)),
            AstKind::AssignmentTargetPropertyIdentifier(it) => {
                self.shorthand = Some((it.span.start, Shorthand::Property))
            }
            AstKind::ImportSpecifier(it) if it.imported.span() == it.local.span => {
                self.shorthand = Some((it.local.span.start, Shorthand::Import))
            }
            AstKind::ExportSpecifier(it) if it.exported.span() == it.local.span() => {
                self.shorthand = Some((it.local.span().start, Shorthand::Export))
            }
            AstKind::ObjectProperty(it) if !it.computed => {
                self.keyed = Some((it.value.span().start, Shorthand::Property))
            }
            AstKind::BindingProperty(it) if !it.computed => {
                self.keyed = Some((it.value.span().start, Shorthand::Property))
            }
            AstKind::ImportSpecifier(it) => self.keyed = Some((it.local.span.start, Shorthand::Import)),
            AstKind::ExportSpecifier(it) => self.keyed = Some((it.local.span().start, Shorthand::Export)),
            AstKind::ClassBody(body) => self.open_class(body),
            AstKind::PrivateIdentifier(it) => {
                if let Some(symbol) =
                    self.private_names.symbols.get(it.name.as_str()).and_then(|symbols| symbols.last())
                {
                    self.name(it.span, *symbol, false);
                }
            }
            AstKind::TaggedTemplateExpression(it) => self.fixed_quotes.extend([it.quasi.span.start]),
            AstKind::ExpressionStatement(it) if it.expression.is_string_literal() => {
                self.fixed_quotes.extend([it.span.start])
            }
            AstKind::StringLiteral(it) => self.string(it.span, &it.value),
            AstKind::TemplateLiteral(it) if it.expressions.is_empty() => {
                it.quasis.iter().for_each(|text| self.string(it.span, &text.value.raw))
            }
            AstKind::ExportDeclaration(it) => match &it.declaration {
                Declaration::VariableDeclaration(it) => {
                    it.declarations.iter().flat_map(|it| it.id.get_binding_identifiers()).for_each(|it| self.pin(it))
                }
                other => other.id().into_iter().for_each(|it| self.pin(it)),
            },
            // Outside strict mode, a function in a block also sets a variable of its name in the enclosing function,
            // unless a `let` of that name is in the way.
            AstKind::Function(it) if it.is_declaration() && !self.scopes.last().is_some_and(|it| it.is_var()) => {
                if !self.scopes.iter().any(|scope| scope.is_strict_mode()) {
                    self.hoisted.extend(it.id.iter().map(|id| id.name.as_str()));
                }
                it.id.iter().for_each(|id| self.pin(id));
            }
            AstKind::CatchClause(clause) => {
                let parameter = clause.param.as_ref().and_then(|param| param.pattern.get_binding_identifier());
                self.caught.push(parameter.map(|parameter| parameter.name.as_str()));
            }
            // In `catch (e) { var e = 1 }` the declaration is hoisted, but the assignment goes to the parameter.
            AstKind::VariableDeclaration(declaration) if declaration.kind.is_var() && !self.caught.is_empty() => {
                let names =
                    declaration.declarations.iter().flat_map(|declarator| declarator.id.get_binding_identifiers());
                self.hoisted.extend(names.map(|id| id.name.as_str()).filter(|name| self.caught.contains(&Some(name))));
            }
            AstKind::VariableDeclarator(VariableDeclarator { id, init: Some(value), .. }) => self.give(id, value),
            AstKind::AssignmentPattern(default) => self.give(&default.left, &default.right),
            AstKind::FormalParameter(FormalParameter { pattern, initializer: Some(value), .. }) => {
                self.give(pattern, value)
            }
            AstKind::AssignmentExpression(AssignmentExpression {
                left: AssignmentTarget::AssignmentTargetIdentifier(name),
                right,
                ..
            }) if right.is_anonymous_function_definition() => {
                self.given_a_function
                    .extend(name.reference_id.get().and_then(|id| self.scoping.get_reference(id).symbol_id()));
            }
            // A function or a class knows what it is called.
            AstKind::StaticMemberExpression(member) if member.property.name == "name" => {
                self.asks_for_name(&member.object)
            }
            AstKind::ComputedMemberExpression(member)
                if member.static_property_name().is_some_and(|name| name == "name") =>
            {
                self.asks_for_name(&member.object)
            }
            AstKind::WithStatement(_) | AstKind::JSXOpeningElement(_) | AstKind::JSXClosingElement(_) => {
                self.pinning += 1
            }
            _ => {}
        }
    }

    fn leave_node(&mut self, kind: AstKind<'a>) {
        if matches!(kind, AstKind::WithStatement(_) | AstKind::JSXOpeningElement(_) | AstKind::JSXClosingElement(_)) {
            self.pinning -= 1;
        } else if matches!(kind, AstKind::CatchClause(_)) {
            self.caught.pop();
        } else if matches!(kind, AstKind::ClassBody(_)) {
            self.close_class();
        }
    }
}
