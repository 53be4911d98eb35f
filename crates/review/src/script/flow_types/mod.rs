//! Rewrites Flow as JavaScript, keeping every offset and everything that runs.
//!
//! ```text
//! function f<T>(a?: ?T): void {}        function f   (a     )       {}
//! type A = {| +b: string => void |};    ;
//! enum E { A = 1 }                      var E= { A : 1 }
//! component C(a: T) renders D {}        function  C(a   )           {}
//! ```
//!
//! Three things keep code from being blanked. The whole file is followed by JavaScript's grammar, so a type is looked for
//! only where Flow has one. What is blanked must fit the grammar of types, which has no calls, assignments or templates.
//! And the result must parse to its end, with its literals exactly where they were seen here.
//!
//! The parsers that know Flow bring a second syntax tree or a JavaScript engine with them, which is too much to build
//! for finding where types are.

mod cursor;
mod declarations;
mod expressions;
mod jsx;
mod statements;
mod types;

use oxc::{
    allocator::Allocator,
    ast::{AstKind, ast::Program},
    ast_visit::Visit,
    parser::{ParseOptions, Parser},
    span::{GetSpan, SourceType},
};

use self::cursor::Cursor;
use super::Failure;
use crate::program::Dialect;

/// Tries a script that is not JavaScript as Flow. If it is not that either, the error is that of the likelier.
pub(super) fn instead_of<'a>(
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
fn syntax_tree<'a>(allocator: &'a Allocator, source: &'a str) -> Result<Program<'a>, Failure> {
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
        return Err(Failure::Syntax("it is written in Flow, and has no one sure reading".into()));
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

#[cfg(test)]
mod tests;
