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
    lower::statements::lower, obfuscation::ObfuscationFinder, shape::ShapeFinder, skeleton, tokens::TokenCollector,
    words::words,
};
use crate::{
    flow::{builder::Builder, lowered::Flow},
    module::{
        dialect::Dialect,
        failure::Failure,
        parsed::{Detail, Module, Parsed, Shape},
    },
    type_stripper::strip,
};

pub fn parse_script(source: &str, dialect: Dialect, detail: Detail) -> Result<Parsed, Failure> {
    let allocator = Allocator::default();
    let (tree, has_flow_types) = match syntax_tree(&allocator, source, dialect) {
        Ok(tree) => (tree, false),
        Err(failure) => (strip::instead_of(failure, &allocator, source, dialect)?, true),
    };
    // Binding names costs more than parsing, and most files never need it.
    let scoping = LazyCell::new(|| SemanticBuilder::new().build(&tree).semantic.into_scoping());
    let mut walk = Walk {
        obfuscation: ObfuscationFinder::new(tree.source_text),
        tokens: TokenCollector::new(dialect),
        shape: ShapeFinder::default(),
    };
    walk.visit_program(&tree);
    let Walk { obfuscation, tokens, shape } = walk;
    // No fold may rest on a tree that leaves out part of the text.
    let (tokens, shape) =
        if has_flow_types { (None, Shape::Code) } else { (tokens.finish(&tree), shape.finish(&tree)) };
    Ok(Parsed {
        skeleton: detail.skeleton.map(|layout| skeleton::of(&tree, &scoping, dialect, tokens.as_ref(), layout)),
        words: detail.with_words.then(|| words(&tree, &scoping)),
        module: Module {
            flow: if shape == Shape::Declarations { Flow::default() } else { lower(&tree, Builder::new()) },
            tokens: tokens.map(Arc::new),
            obfuscation: obfuscation.finish(),
            shape,
            is_typescript: tree.source_type.is_typescript(),
            exec_statement: None,
        },
    })
}

pub fn script_as_written(source: &str, dialect: Dialect) -> Result<Flow, Failure> {
    let allocator = Allocator::default();
    let tree = syntax_tree(&allocator, source, dialect)
        .or_else(|failure| strip::instead_of(failure, &allocator, source, dialect))?;
    Ok(lower(&tree, Builder::as_written()))
}

/// Serves every collector with one walk of the tree.
struct Walk<'a> {
    obfuscation: ObfuscationFinder<'a>,
    tokens: TokenCollector,
    shape: ShapeFinder,
}

impl<'a> Visit<'a> for Walk<'a> {
    #[inline]
    fn enter_node(&mut self, kind: AstKind<'a>) {
        self.obfuscation.enter(kind);
        self.tokens.enter(kind);
        self.shape.enter(kind);
    }
}

/// Tries each grammar that a file of this dialect may be in. The error is that of the likeliest.
pub(crate) fn syntax_tree<'a>(
    allocator: &'a Allocator,
    source: &'a str,
    dialect: Dialect,
) -> Result<ast::Program<'a>, Failure> {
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
            return Err(Failure::FlowTypes);
        }
        let offset = error.labels.first().map_or(0, |label| label.offset() as usize);
        first_failure.get_or_insert_with(|| Failure::syntax_at(source, offset, &error.message));
    }
    Err(first_failure.expect("every dialect has a grammar"))
}
