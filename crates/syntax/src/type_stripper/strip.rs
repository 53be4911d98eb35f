//! Parses a script that has Flow types.

use oxc::{
    allocator::Allocator,
    ast::{AstKind, ast::Program},
    ast_visit::Visit,
    parser::{ParseOptions, Parser},
    span::{GetSpan, SourceType},
};

use super::cursor::Cursor;
use crate::module::{dialect::Dialect, failure::Failure};

/// Tries a script that is not JavaScript as Flow. If it is not that either, the error is that of the likelier.
pub fn instead_of<'a>(
    failure: Failure,
    allocator: &'a Allocator,
    source: &'a str,
    dialect: Dialect,
) -> Result<Program<'a>, Failure> {
    if !matches!(dialect, Dialect::JavaScript | Dialect::CommonJs | Dialect::Module) {
        return Err(failure);
    }
    syntax_tree(allocator, source).map_err(|as_flow| if source.contains("@flow") { as_flow } else { failure })
}

/// The tree of what runs. Its text is the file's own, types and all.
pub fn syntax_tree<'a>(allocator: &'a Allocator, source: &'a str) -> Result<Program<'a>, Failure> {
    let mut cursor = Cursor::new(source);
    if cursor.program().is_none() {
        return Err(Failure::syntax_at(source, cursor.furthest, "this is not Flow that can be read"));
    }
    let text = allocator.alloc_str(&cursor.rewritten());
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let parsed = Parser::new(allocator, text, SourceType::unambiguous().with_jsx(true)).with_options(options).parse();
    if let Some(error) = parsed.diagnostics.errors().next() {
        let offset = error.labels.first().map_or(0, |label| label.offset() as usize);
        return Err(Failure::syntax_at(source, offset, &error.message));
    }
    let (mut tree, mut literals) = (parsed.program, Literals::default());
    literals.visit_program(&tree);
    // A shorthand's literal is visited under both of its names.
    literals.starts.sort_unstable();
    literals.starts.dedup();
    if literals.starts != cursor.literals || text.len() != source.len() {
        return Err(Failure::AmbiguousFlowTypes);
    }
    tree.source_text = source;
    Ok(tree)
}

/// Where each piece of text that is not code starts.
#[derive(Default)]
struct Literals {
    starts: Vec<usize>,
}

impl<'a> Visit<'a> for Literals {
    fn enter_node(&mut self, kind: AstKind<'a>) {
        use AstKind::*;
        if matches!(kind, StringLiteral(_) | RegExpLiteral(_) | TemplateLiteral(_) | JSXElement(_) | JSXFragment(_)) {
            self.starts.push(kind.span().start as usize);
        }
    }
}
