//! The outline of a Python module or stub.

mod classes;
mod functions;
mod statements;
mod types;

use ruff_text_size::Ranged;

use self::types::Unions;
use super::model::{DefinitionId, Outline, ROOT, ScopeId};
use crate::{
    flow::Span,
    module::{Dialect, Failure},
    python::parse::with_tree,
};

pub(super) fn outline(source: &str, dialect: Dialect) -> Result<Outline, Failure> {
    with_tree(source, |tree| {
        let mut outliner = Outliner {
            outline: Outline::new(source),
            source,
            is_stub: dialect.is_declarations(),
            owner: ROOT,
            scope: ROOT,
            listed: None,
            is_listed_in_part: false,
            is_fallback: false,
            is_conditional: false,
            unions: Unions::default(),
        };
        outliner.body(&tree.body);
        outliner.outline.definitions[ROOT].warnings = functions::warnings_in(&tree.body, true);
        outliner.finish()
    })
}

struct Outliner<'t> {
    outline: Outline,
    source: &'t str,
    is_stub: bool,
    /// The module or class whose body is in hand.
    owner: DefinitionId,
    scope: ScopeId,
    /// `__all__`.
    listed: Option<Vec<String>>,
    /// Whether `__all__` has more than is spelled out.
    is_listed_in_part: bool,
    /// Whether the branch in hand stands in for an earlier one, whose names it then leaves as they are.
    is_fallback: bool,
    is_conditional: bool,
    unions: Unions,
}

fn span(node: &impl Ranged) -> Span {
    Span { start: node.start().to_u32(), end: node.end().to_u32() }
}
