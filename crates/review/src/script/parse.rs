//! Parses JavaScript and TypeScript with oxc, and takes every fact from that one tree.

use std::{cell::LazyCell, sync::Arc};

use oxc::{
    allocator::Allocator,
    ast::{AstKind, ast},
    ast_visit::Visit,
    parser::{ParseOptions, Parser},
    semantic::SemanticBuilder,
    span::SourceType,
};

use super::{
    Failure, examine::Examiner, flow_types, lower::lower, references::ReferenceCollector, shape::ShapeFinder, skeleton,
    tokens::TokenCollector, words::words,
};
use crate::{
    flow::Flow,
    program::{Detail, Dialect, Program, Shape},
};

pub(super) fn parse(source: &str, dialect: Dialect, detail: Detail) -> Result<Program, Failure> {
    let allocator = Allocator::default();
    let (tree, is_flow) = match syntax_tree(&allocator, source, dialect) {
        Ok(tree) => (tree, false),
        Err(failure) => (flow_types::instead_of(failure, &allocator, source, dialect)?, true),
    };
    // Binding names costs more than parsing, and most files never need it.
    let scoping = LazyCell::new(|| SemanticBuilder::new().build(&tree).semantic.into_scoping());
    let mut walk = Walk {
        examiner: Examiner::new(&tree, dialect, None),
        tokens: TokenCollector::new(dialect),
        shape: ShapeFinder::default(),
        references: ReferenceCollector::default(),
    };
    walk.visit_program(&tree);
    let Walk { mut examiner, tokens, references, shape } = walk;
    if examiner.needs_scoping() {
        examiner = Examiner::new(&tree, dialect, Some(&scoping));
        examiner.visit_program(&tree);
    }
    // No fold may rest on a tree that leaves out part of the text.
    let tokens = tokens.finish(&tree).filter(|_| !is_flow);
    let print = |layout| Arc::new(skeleton::of(&tree, &scoping, dialect, tokens.as_ref(), layout));
    let define = || if is_flow { Default::default() } else { super::definitions::of(&tree, &scoping, dialect) };
    let shape = if is_flow { Shape::Code } else { shape.finish(&tree) };
    Ok(Program {
        flow: if shape == Shape::Declarations { Flow::default() } else { lower(&tree) },
        behaviour: examiner.finish(),
        references: references.finish(),
        words: detail.with_words.then(|| words(&tree, &scoping)),
        skeleton: detail.skeleton.map(print),
        tokens: tokens.map(Arc::new),
        definitions: detail.with_definitions.then(|| Arc::new(define())),
        shape,
        is_typescript: tree.source_type.is_typescript(),
    })
}

/// Serves every collector with one walk of the tree.
struct Walk<'a, 's> {
    examiner: Examiner<'a, 's>,
    tokens: TokenCollector,
    shape: ShapeFinder,
    references: ReferenceCollector<'a>,
}

impl<'a> Visit<'a> for Walk<'a, '_> {
    #[inline]
    fn enter_node(&mut self, kind: AstKind<'a>) {
        self.examiner.enter_node(kind);
        self.tokens.enter(kind);
        self.shape.enter(kind);
        self.references.enter(kind);
    }

    #[inline]
    fn leave_node(&mut self, kind: AstKind<'a>) {
        self.examiner.leave_node(kind);
        self.references.leave(kind);
    }
}

/// Tries each grammar that a file of this dialect may be in. The error is that of the likeliest.
fn syntax_tree<'a>(allocator: &'a Allocator, source: &'a str, dialect: Dialect) -> Result<ast::Program<'a>, Failure> {
    let grammars: &[SourceType] = match dialect {
        Dialect::TypeScript => &[SourceType::ts(), SourceType::d_ts()],
        Dialect::Declarations => &[SourceType::d_ts(), SourceType::cjs()],
        Dialect::Tsx => &[SourceType::tsx()],
        Dialect::Module => &[SourceType::mjs(), SourceType::jsx()],
        _ => &[SourceType::unambiguous(), SourceType::cjs(), SourceType::jsx(), SourceType::tsx()],
    };
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let mut first_failure = None;
    for grammar in grammars {
        let parsed = Parser::new(allocator, source, *grammar).with_options(options).parse();
        let Some(error) = parsed.diagnostics.errors().next() else { return Ok(parsed.program) };
        if parsed.is_flow_language {
            return Err(Failure::Syntax("it is written in Flow".into()));
        }
        let offset = error.labels.first().map_or(0, |label| label.offset() as usize);
        first_failure.get_or_insert_with(|| Failure::syntax_at(source, offset, &error.message));
    }
    Err(first_failure.unwrap_or_else(|| Failure::Syntax("it has no grammar".into())))
}
