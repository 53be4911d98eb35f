//! Lists a module's literals and comments.

use super::names::last_name;
use crate::module::tokens::{Class, Role, Token, Tokens};
use foldhash::{HashMap, HashSet};
use ruff_python_ast::{
    AnyNodeRef, Decorator, Expr, ModModule, Stmt, StringFlags,
    token::{self, TokenKind},
    visitor::source_order::{SourceOrderVisitor, TraversalSignal, walk_stmt},
};
use ruff_text_size::{Ranged, TextSize};

/// The standard library's decorators that at most copy a docstring. Any other may make a prompt, a help text or a grammar of it.
const PLAIN_DECORATORS: [&str; 22] = [
    "property",
    "setter",
    "getter",
    "deleter",
    "cached_property",
    "staticmethod",
    "classmethod",
    "abstractmethod",
    "overload",
    "override",
    "final",
    "runtime_checkable",
    "no_type_check",
    "deprecated",
    "contextmanager",
    "asynccontextmanager",
    "dataclass",
    "total_ordering",
    "unique",
    "wraps",
    "cache",
    "lru_cache",
];

/// The tree must have been found shallow enough to walk.
pub(super) fn tokens_of(source: &str, module: &ModModule, tokens: &token::Tokens) -> Tokens {
    let mut strings = Strings::default();
    strings.visit_body(&module.body);
    strings.tokens(source, tokens)
}

#[derive(Default)]
struct Strings {
    /// By where it starts, each string that is more than an operand.
    strings: HashMap<TextSize, (Class, Role)>,
    /// Where the docstrings start that a decorator is given.
    handed_over: HashSet<TextSize>,
}

impl<'a> SourceOrderVisitor<'a> for Strings {
    fn enter_node(&mut self, node: AnyNodeRef<'a>) -> TraversalSignal {
        match node {
            AnyNodeRef::StmtFunctionDef(function) => self.decorate(&function.decorator_list, &function.body),
            AnyNodeRef::StmtClassDef(class) => self.decorate(&class.decorator_list, &class.body),
            AnyNodeRef::StmtAssign(assignment) => self.is_value(&assignment.value),
            AnyNodeRef::StmtAnnAssign(assignment) => assignment.value.iter().for_each(|value| self.is_value(value)),
            AnyNodeRef::StmtReturn(statement) => statement.value.iter().for_each(|value| self.is_value(value)),
            AnyNodeRef::ExprDict(dict) => dict.items.iter().for_each(|item| self.is_value(&item.value)),
            AnyNodeRef::Keyword(keyword) if keyword.arg.as_deref() == Some("version") => self.is_value(&keyword.value),
            _ => {}
        }
        TraversalSignal::Traverse
    }

    fn visit_stmt(&mut self, statement: &'a Stmt) {
        // A string that stands alone is documentation, wherever it is.
        match statement.as_expr_stmt().and_then(|statement| statement.value.as_string_literal_expr()) {
            Some(_) if self.handed_over.contains(&statement.start()) => {}
            Some(string) => {
                self.strings.extend(string.value.iter().map(|part| (part.start(), (Class::Docstring, Role::Other))))
            }
            None => walk_stmt(self, statement),
        }
    }
}

impl Strings {
    fn decorate(&mut self, decorators: &[Decorator], body: &[Stmt]) {
        let is_plain = |Decorator { expression, .. }: &Decorator| {
            PLAIN_DECORATORS.contains(&last_name(expression.as_call_expr().map_or(expression, |call| &call.func)))
        };
        if !decorators.iter().all(is_plain) {
            self.handed_over.extend(body.first().map(Ranged::start));
        }
    }

    fn is_value(&mut self, value: &Expr) {
        if value.as_string_literal_expr().is_some_and(|string| !string.value.is_implicit_concatenated()) {
            self.strings.insert(value.start(), (Class::String, Role::Value));
        }
    }

    fn tokens(&self, source: &str, parsed: &token::Tokens) -> Tokens {
        let mut tokens = Tokens::default();
        let second_line_end = source.match_indices('\n').nth(1).map_or(source.len(), |(at, _)| at);
        let (mut brackets, mut templates, mut loose_since) = (0_usize, 0_usize, None);
        for token in parsed.iter() {
            let range: std::ops::Range<usize> = token.range().into();
            match token.kind() {
                // The system obeys a shebang, and Python a coding line.
                TokenKind::Comment if range.start < second_line_end && is_directive(&source[range.clone()]) => {}
                TokenKind::Comment => tokens.literals.push(Token::new(range, Class::Comment)),
                TokenKind::String => {
                    let flags = token.unwrap_string_flags();
                    let text = range.start + flags.opener_len().to_usize()
                        ..range.end.saturating_sub(flags.closer_len().to_usize());
                    let (class, role) =
                        self.strings.get(&token.start()).copied().unwrap_or((Class::String, Role::Other));
                    tokens.literals.push(Token {
                        role,
                        ..Token::new(if class == Class::Docstring { range } else { text }, class)
                    });
                }
                TokenKind::FStringMiddle | TokenKind::TStringMiddle => {
                    tokens.literals.push(Token { role: Role::Piece, ..Token::new(range, Class::String) });
                }
                TokenKind::FStringStart | TokenKind::TStringStart => templates += 1,
                TokenKind::FStringEnd | TokenKind::TStringEnd => templates = templates.saturating_sub(1),
                TokenKind::Lpar | TokenKind::Lsqb | TokenKind::Lbrace => brackets += 1,
                TokenKind::Rpar | TokenKind::Rsqb | TokenKind::Rbrace => brackets = brackets.saturating_sub(1),
                _ => {}
            }
            // `f"{a = }"` prints its own blanks.
            match (brackets > 0 && templates == 0, loose_since) {
                (true, None) => loose_since = Some(token.end().to_u32()),
                (false, Some(start)) => {
                    tokens.brackets.push(start..token.start().to_u32());
                    loose_since = None;
                }
                _ => {}
            }
        }
        tokens
    }
}

fn is_directive(comment: &str) -> bool {
    comment.starts_with("#!") || comment.contains("coding")
}
