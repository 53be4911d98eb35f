//! The outline of a script or a declaration file.

mod classes;
mod comments;
mod helpers;
mod statements;
mod types;
mod values;

use foldhash::HashMap;
use oxc::{allocator::Allocator, ast::ast, span::GetSpan};

use super::model::{DefinitionId, Outline, ROOT, ScopeId};
use crate::{
    flow::Span,
    module::{Dialect, Failure},
    script::parse::syntax_tree,
    type_stripper::strip,
};

pub(super) fn outline(source: &str, dialect: Dialect) -> Result<Outline, Failure> {
    let allocator = Allocator::default();
    let tree = syntax_tree(&allocator, source, dialect)
        .or_else(|failure| strip::instead_of(failure, &allocator, source, dialect))?;
    let mut outliner = Outliner {
        outline: Outline::new(source),
        source,
        comments: &tree.comments,
        is_typed: tree.source_type.is_typescript(),
        is_ambient: dialect.is_declarations(),
        scope: ROOT,
        module: ROOT,
        type_parameters: Vec::new(),
        uncalled: HashMap::default(),
        returned: None,
        depth: 0,
    };
    outliner.note_references();
    outliner.module_body(&tree.body);
    let is_module = tree.body.iter().any(ast::Statement::is_module_declaration);
    Ok(Outline { is_module, is_typescript: outliner.is_typed, ..outliner.outline })
}

struct Outliner<'t, 'a> {
    outline: Outline,
    source: &'t str,
    comments: &'t [ast::Comment],
    is_typed: bool,
    /// Whether declarations are exported without the word.
    is_ambient: bool,
    scope: ScopeId,
    /// What `export` adds to.
    module: DefinitionId,
    type_parameters: Vec<&'t str>,
    /// The functions whose bodies have not been gone through. Loading the module may call one to build its exports.
    uncalled: HashMap<DefinitionId, Body<'t, 'a>>,
    /// What the body in hand returns.
    returned: Option<DefinitionId>,
    /// How many values are open, one within another.
    depth: usize,
}

struct Body<'t, 'a> {
    parameters: &'t ast::FormalParameters<'a>,
    statements: &'t [ast::Statement<'a>],
    scope: ScopeId,
}

fn span(node: &impl GetSpan) -> Span {
    let span = node.span();
    Span { start: span.start, end: span.end }
}
