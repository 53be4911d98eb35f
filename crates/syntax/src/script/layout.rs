//! Decides where a script gets line breaks and blanks.

use oxc::{
    ast::{AstKind, ast::*},
    ast_visit::{Visit, walk},
    span::{GetSpan, Span},
};

use crate::module::skeleton::Shorthand;

/// Longer lists of declarations or of comma-joined expressions get a line for each.
const MAX_ON_A_LINE: usize = 8;

/// Something to do at an offset of the source.
#[derive(Clone, Copy)]
pub(super) enum Cue {
    Semicolon,
    Outdent,
    Indent,
    Break,
    Space,
    /// Text whose own line breaks matter.
    Verbatim {
        end: u32,
    },
    /// The start of the literal or comment with this index.
    Token(u32),
    /// A quote that could be any other.
    Quote,
    Name {
        end: u32,
        symbol: u32,
        is_declaration: bool,
        shorthand: Option<Shorthand>,
        /// The shorthand that it would be, were it called as its key.
        keyed: Option<Shorthand>,
    },
}

impl Cue {
    /// The order of cues at one offset.
    pub fn rank(self) -> u8 {
        match self {
            Self::Semicolon => 0,
            Self::Outdent => 1,
            Self::Indent => 2,
            Self::Break => 3,
            Self::Space => 4,
            Self::Token(_) | Self::Quote => 5,
            Self::Name { .. } | Self::Verbatim { .. } => 6,
        }
    }
}

pub(super) fn cues(program: &Program) -> Vec<(u32, Cue)> {
    let mut layout = Layout { source: program.source_text.as_bytes(), cues: Vec::new() };
    layout.visit_program(program);
    for span in program.comments.iter().map(|it| it.span).chain(program.hashbang.as_ref().map(|it| it.span)) {
        // The line break after a comment is what ends it.
        let rest = &layout.source[span.end as usize..];
        layout.verbatim(Span::new(span.start, span.end + (rest.len() - rest.trim_ascii_start().len()) as u32));
    }
    layout.cues
}

struct Layout<'s> {
    source: &'s [u8],
    cues: Vec<(u32, Cue)>,
}

fn spans<T: GetSpan>(nodes: &[T]) -> impl Iterator<Item = Span> {
    nodes.iter().map(GetSpan::span)
}

impl Layout<'_> {
    /// Puts each item on an indented line of its own.
    fn lines(&mut self, items: impl Iterator<Item = Span>, end: u32) {
        let mut items = items.peekable();
        let Some(first) = items.peek() else { return };
        self.cues.extend([(first.start, Cue::Indent), (end, Cue::Outdent)]);
        self.cues.extend(items.map(|it| (it.start, Cue::Break)));
    }

    fn block(&mut self, items: impl Iterator<Item = Span>, whole: Span) {
        let mut items = items.peekable();
        self.cues.extend(items.peek().map(|_| (whole.end - 1, Cue::Break)));
        self.lines(items, whole.end - 1);
    }

    fn verbatim(&mut self, span: Span) {
        if self.source[span.start as usize..span.end as usize].iter().any(|byte| matches!(byte, b'\n' | b'\r')) {
            self.cues.push((span.start, Cue::Verbatim { end: span.end }));
        }
    }

    fn list(&mut self, items: impl Iterator<Item = Span>) {
        self.spaces(items.skip(1).map(|it| it.start));
    }

    fn long_list<T: GetSpan>(&mut self, items: &[T]) {
        match items {
            [_, rest @ ..] if items.len() > MAX_ON_A_LINE => self.lines(spans(rest), rest[rest.len() - 1].span().end),
            _ => self.list(spans(items)),
        }
    }

    fn spaces(&mut self, offsets: impl IntoIterator<Item = u32>) {
        self.cues.extend(offsets.into_iter().map(|at| (at, Cue::Space)));
    }

    /// `statement` starts with `keyword`.
    fn after_keyword(&mut self, statement: Span, keyword: &str) {
        self.spaces([statement.start + keyword.len() as u32]);
    }

    fn clause(&mut self, statement: Span, keyword: &str, body: &Statement) {
        self.after_keyword(statement, keyword);
        self.spaces([body.span().start]);
    }

    fn between(&mut self, left: &impl GetSpan, right: &impl GetSpan) {
        self.spaces([left.span().end, right.span().start]);
    }
}

impl<'a> Visit<'a> for Layout<'_> {
    fn visit_statement(&mut self, statement: &Statement<'a>) {
        use Statement::*;
        let end = statement.span().end;
        // A minifier drops the last semicolon of a block, which would make that line differ once another follows it.
        let takes_one = matches!(
            statement,
            ExpressionStatement(_)
                | VariableDeclaration(_)
                | ReturnStatement(_)
                | ThrowStatement(_)
                | BreakStatement(_)
                | ContinueStatement(_)
        );
        if takes_one && !self.source[..end as usize].ends_with(b";") {
            self.cues.push((end, Cue::Semicolon));
        }
        walk::walk_statement(self, statement);
    }

    fn enter_node(&mut self, kind: AstKind<'a>) {
        match kind {
            AstKind::Program(it) => {
                self.cues.extend(spans(&it.directives).chain(spans(&it.body)).map(|it| (it.start, Cue::Break)))
            }
            AstKind::FunctionBody(it) => {
                self.spaces([it.span.start]);
                self.block(spans(&it.directives).chain(spans(&it.statements)), it.span);
            }
            AstKind::BlockStatement(it) => {
                self.spaces([it.span.start]);
                self.block(spans(&it.body), it.span);
            }
            AstKind::StringLiteral(it) => self.verbatim(it.span.shrink(1)),
            AstKind::TemplateElement(it) => self.verbatim(it.span),
            AstKind::JSXText(it) => self.verbatim(it.span),
            AstKind::ClassBody(it) => {
                self.spaces([it.span.start]);
                self.block(spans(&it.body), it.span);
            }
            AstKind::StaticBlock(it) => self.block(spans(&it.body), it.span),
            AstKind::SwitchStatement(it) => {
                self.after_keyword(it.span, "switch");
                let rest = &self.source[it.discriminant.span().end as usize..];
                self.spaces(rest.starts_with(b"){").then(|| it.discriminant.span().end + 1));
                self.block(spans(&it.cases), it.span);
            }
            AstKind::SwitchCase(it) => self.lines(spans(&it.consequent), it.span.end),
            AstKind::ObjectExpression(it) if it.properties.len() > 1 => self.block(spans(&it.properties), it.span),
            AstKind::ExportNamedDeclaration(it) => {
                self.after_keyword(it.span, "export");
                self.long_list(&it.specifiers);
            }
            AstKind::ArrayExpression(it) => {
                let is_number = |it: &ArrayExpressionElement| {
                    matches!(it, ArrayExpressionElement::NumericLiteral(_) | ArrayExpressionElement::Elision(_))
                };
                if it.elements.len() > 2 && !it.elements.iter().all(is_number) {
                    self.block(spans(&it.elements), it.span);
                } else if it.elements.len() == 2 {
                    self.list(spans(&it.elements));
                }
            }
            AstKind::VariableDeclaration(it) => {
                self.spaces(spans(&it.declarations).take(1).map(|first| first.start));
                self.long_list(&it.declarations);
            }
            AstKind::SequenceExpression(it) => self.long_list(&it.expressions),
            AstKind::CallExpression(it) => self.list(spans(&it.arguments)),
            AstKind::NewExpression(it) => self.list(spans(&it.arguments)),
            AstKind::FormalParameters(it) => self.list(spans(&it.items)),
            AstKind::ObjectPattern(it) => self.list(spans(&it.properties)),
            AstKind::ArrayPattern(it) => self.list(it.elements.iter().flatten().map(GetSpan::span)),
            AstKind::ImportDeclaration(it) => {
                it.specifiers
                    .iter()
                    .for_each(|specifiers| self.list(spans(specifiers).filter(|_| specifiers.len() > 1)));
                self.after_keyword(it.span, "import");
                let has_brace = self.source[..it.source.span.start as usize].ends_with(b"}from");
                self.spaces(has_brace.then(|| it.source.span.start - 4).into_iter().chain([it.source.span.start]));
            }
            AstKind::ForStatement(it) => {
                self.clause(it.span, "for", &it.body);
                self.spaces([&it.test, &it.update].into_iter().flatten().map(|part| part.span().start))
            }
            AstKind::ForInStatement(it) => self.clause(it.span, "for", &it.body),
            AstKind::ForOfStatement(it) => self.clause(it.span, "for", &it.body),
            AstKind::WhileStatement(it) => self.clause(it.span, "while", &it.body),
            AstKind::DoWhileStatement(it) => self.spaces([it.body.span().end]),
            AstKind::TryStatement(it) => {
                self.spaces(it.handler.iter().filter(|_| it.finalizer.is_some()).map(|it| it.span.end))
            }
            AstKind::AssignmentPattern(it) => self.between(&it.left, &it.right),
            AstKind::FormalParameter(FormalParameter { pattern, initializer: Some(value), .. }) => {
                self.between(pattern, &**value)
            }
            AstKind::PropertyDefinition(PropertyDefinition { key, value: Some(value), computed: false, .. }) => {
                self.between(key, value)
            }
            AstKind::BinaryExpression(it) => self.between(&it.left, &it.right),
            AstKind::LogicalExpression(it) => self.between(&it.left, &it.right),
            AstKind::AssignmentExpression(it) => self.between(&it.left, &it.right),
            AstKind::ArrowFunctionExpression(it) => self.between(&*it.params, &it.body),
            AstKind::VariableDeclarator(VariableDeclarator { id, init: Some(init), .. }) => self.between(id, init),
            AstKind::ConditionalExpression(it) => {
                self.between(&it.test, &it.consequent);
                self.between(&it.consequent, &it.alternate);
            }
            AstKind::ObjectProperty(it) if !it.shorthand && !it.method => self.spaces([it.value.span().start]),
            AstKind::BindingProperty(it) if !it.shorthand => self.spaces([it.value.span().start]),
            AstKind::ReturnStatement(it) => self.spaces(it.argument.iter().map(|it| it.span().start)),
            AstKind::CatchClause(it) => {
                self.spaces([it.span.start]);
                self.after_keyword(it.span, "catch");
            }
            AstKind::IfStatement(it) => {
                self.clause(it.span, "if", &it.consequent);
                if it.alternate.is_some() {
                    let is_block = matches!(it.consequent, Statement::BlockStatement(_));
                    self.cues.push((it.consequent.span().end, if is_block { Cue::Space } else { Cue::Break }));
                }
            }
            _ => {}
        }
    }
}
