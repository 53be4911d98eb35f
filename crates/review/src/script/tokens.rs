//! Lists a script's literals, comments and types, as the parser found them.

use foldhash::HashMap;
use oxc::{
    ast::{AstKind, ast::*},
    span::{GetSpan, Span},
};

use super::references::loaded_module;
use crate::program::tokens::{Class, Role, Token, Tokens};

#[derive(Default)]
pub(super) struct TokenCollector {
    tokens: Tokens,
    /// By where it starts, the role of each string that has been seen from its parent and not yet visited.
    roles: HashMap<u32, Role>,
    /// Set if a module and a classic script would split the text into different tokens.
    is_ambiguous: bool,
}

impl TokenCollector {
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
            _ => {
                self.give_roles(kind);
                if is_type(kind) {
                    self.push_type(kind.span());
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
        AstKind::TSEnumDeclaration(declaration) => declaration.declare,
        AstKind::TSExternalModuleDeclaration(_) | AstKind::TSGlobalDeclaration(_) => true,
        AstKind::TSNamespaceDeclaration(declaration) => declaration.declare,
        _ => false,
    }
}
