//! Lists a script's literals, comments and types, as the parser found them.

use foldhash::HashMap;
use oxc::{
    ast::{AstKind, ast::*},
    span::{GetSpan, Span},
};

use super::names::loaded_module;
use crate::module::{
    dialect::Dialect,
    tokens::{Class, Role, Token, Tokens},
};

#[derive(Default)]
pub(super) struct TokenCollector {
    tokens: Tokens,
    /// By where it starts, the role of each string that has been seen from its parent and not yet visited.
    roles: HashMap<u32, Role>,
    /// Set if a module and a classic script would split the text into different tokens.
    is_ambiguous: bool,
    /// Whether the file is TypeScript by its name, and has no decorator, for which a compiler can turn types into values.
    erases_types: bool,
}

impl TokenCollector {
    pub fn new(dialect: Dialect) -> Self {
        let erases_types = matches!(dialect, Dialect::TypeScript | Dialect::Tsx | Dialect::Declarations);
        Self { erases_types, ..Self::default() }
    }

    #[inline]
    pub fn enter(&mut self, kind: AstKind) {
        match kind {
            AstKind::StringLiteral(string) => {
                let role = self.role_at(string.span.start);
                self.push(string.span.shrink(1), Class::String, role);
            }
            AstKind::TemplateLiteral(template) => {
                let role =
                    if template.expressions.is_empty() { self.role_at(template.span.start) } else { Role::Piece };
                template.quasis.iter().for_each(|text| self.push(text.span, Class::String, role));
            }
            AstKind::RegExpLiteral(regex) => self.push(regex.span, Class::Regex, Role::Other),
            AstKind::JSXText(text) => self.push(text.span, Class::Markup, Role::Other),
            // In a module, `await / a /` has a regular expression.
            AstKind::IdentifierReference(name) => self.is_ambiguous |= name.name == "await",
            AstKind::Decorator(_) => self.erases_types = false,
            _ => {
                self.give_roles(kind);
                if self.erases_types {
                    self.list_statements(kind);
                    if is_type(kind) {
                        self.push_type(kind.span());
                    }
                }
            }
        }
    }

    #[inline]
    fn give_roles(&mut self, kind: AstKind) {
        match kind {
            AstKind::VariableDeclarator(declarator) => self.give(declarator.init.as_ref(), Role::Value),
            AstKind::AssignmentExpression(assignment) if assignment.operator.is_assign() => {
                self.give(Some(&assignment.right), Role::Value);
            }
            AstKind::ObjectProperty(property) => {
                let is_numbered = matches!(property.key, PropertyKey::NumericLiteral(_));
                self.give(Some(&property.value), if is_numbered { Role::TableEntry } else { Role::Value });
            }
            AstKind::PropertyDefinition(field) => self.give(field.value.as_ref(), Role::Value),
            AstKind::ReturnStatement(statement) => self.give(statement.argument.as_ref(), Role::Value),
            AstKind::ExportDefaultDeclaration(export) => self.give(export.declaration.as_expression(), Role::Value),
            AstKind::ImportDeclaration(import) => self.is_specifier(&import.source),
            AstKind::ExportAllDeclaration(export) => self.is_specifier(&export.source),
            AstKind::ExportFromDeclaration(export) => self.is_specifier(&export.source),
            AstKind::ImportExpression(import) => self.give(Some(&import.source), Role::Specifier),
            AstKind::CallExpression(call) => self.give(loaded_module(call), Role::Specifier),
            _ => {}
        }
    }

    fn list_statements(&mut self, kind: AstKind) {
        let statements = match kind {
            AstKind::Program(program) => &program.body,
            AstKind::BlockStatement(block) => &block.body,
            AstKind::FunctionBody(body) => &body.statements,
            AstKind::StaticBlock(block) => &block.body,
            AstKind::TSModuleBlock(block) => &block.body,
            AstKind::SwitchCase(case) => &case.consequent,
            AstKind::ClassBody(class) => {
                return self.tokens.statements.extend(class.body.iter().map(|member| member.span().start));
            }
            _ => return,
        };
        self.tokens.statements.extend(statements.iter().map(|statement| statement.span().start));
    }

    fn give(&mut self, value: Option<&Expression>, role: Role) {
        if let Some(string) = value.map(Expression::get_inner_expression).filter(|value| value.is_string_literal()) {
            self.roles.insert(string.span().start, role);
        }
    }

    fn is_specifier(&mut self, source: &StringLiteral) {
        self.roles.insert(source.span.start, Role::Specifier);
    }

    fn role_at(&mut self, start: u32) -> Role {
        self.roles.remove(&start).unwrap_or_default()
    }

    fn push(&mut self, span: Span, class: Class, role: Role) {
        if !span.is_empty() {
            self.tokens.literals.push(Token { start: span.start, end: span.end, class, role });
        }
    }

    fn push_type(&mut self, span: Span) {
        if self.tokens.types.last().is_none_or(|last| last.end <= span.start) {
            self.tokens.types.push(span.start..span.end);
        }
    }

    /// `None` if the tokens depend on how the file is loaded.
    pub fn finish(mut self, program: &Program) -> Option<Tokens> {
        for comment in &program.comments {
            let text = comment.span.source_text(program.source_text);
            // `<!--` and `-->` start a comment in a classic script only.
            self.is_ambiguous |= !text.starts_with('/');
            self.push(Span::sized(comment.span.start, text.trim_ascii_end().len() as u32), Class::Comment, Role::Other);
        }
        let mut statements = std::mem::take(&mut self.tokens.statements);
        if self.erases_types {
            statements.retain(|start| self.tokens.or_type(Class::Code, *start as usize) == Class::Code);
            statements.sort_unstable();
            self.tokens.statements = statements;
        } else {
            self.tokens.types.clear();
        }
        self.tokens.literals.sort_by_key(|token| token.start);
        // `export { "a" } from "m"` is visited as two names at one place.
        self.tokens.literals.dedup_by_key(|token| token.start);
        (!self.is_ambiguous).then_some(self.tokens)
    }
}

#[inline]
fn is_type(kind: AstKind) -> bool {
    match kind {
        AstKind::TSTypeAnnotation(_)
        | AstKind::TSTypeParameterDeclaration(_)
        | AstKind::TSTypeParameterInstantiation(_)
        | AstKind::TSTypeAliasDeclaration(_)
        | AstKind::TSInterfaceDeclaration(_)
        | AstKind::TSTypeLiteral(_)
        | AstKind::TSTupleType(_)
        | AstKind::TSLiteralType(_)
        | AstKind::TSFunctionType(_)
        | AstKind::TSTypeReference(_) => true,
        AstKind::VariableDeclaration(declaration) => declaration.declare,
        AstKind::Function(function) => function.body.is_none(),
        AstKind::Class(class) => class.declare,
        // A compiler copies the values of a `const enum` into the code that uses them.
        AstKind::TSEnumDeclaration(declaration) => declaration.declare && !declaration.r#const,
        AstKind::ImportDeclaration(import) => import.import_kind.is_type(),
        AstKind::ExportFromDeclaration(export) => export.export_kind.is_type(),
        AstKind::ExportAllDeclaration(export) => export.export_kind.is_type(),
        AstKind::ExportNamedDeclaration(export) => export.export_kind.is_type(),
        AstKind::ExportDeclaration(export) => {
            matches!(
                export.declaration,
                Declaration::TSTypeAliasDeclaration(_) | Declaration::TSInterfaceDeclaration(_)
            ) || (export.declaration.declare() && !matches!(export.declaration, Declaration::TSEnumDeclaration(_)))
        }
        AstKind::TSExternalModuleDeclaration(_) | AstKind::TSGlobalDeclaration(_) => true,
        AstKind::TSNamespaceDeclaration(declaration) => declaration.declare,
        _ => false,
    }
}
