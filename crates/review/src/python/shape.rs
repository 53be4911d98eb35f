//! Tells stubs, and modules that are only a literal, from code.

use ruff_python_ast::{
    AnyNodeRef, Expr, ModModule, Stmt,
    visitor::source_order::{SourceOrderVisitor, TraversalSignal},
};

use super::examine::last_name;
use crate::program::Shape;

/// What a stub may call to declare a type.
const TYPE_MAKERS: [&str; 9] = [
    "TypeVar",
    "ParamSpec",
    "TypeVarTuple",
    "NewType",
    "NamedTuple",
    "TypedDict",
    "deprecated",
    "dataclass",
    "dataclass_transform",
];

/// The tree must have been found shallow enough to walk.
pub(super) fn of(module: &ModModule, is_stub: bool) -> Shape {
    let mut finder = CallFinder(false);
    if is_stub {
        finder.visit_body(&module.body);
    }
    if is_stub && !finder.0 {
        Shape::Declarations
    } else if module.body.iter().all(states_a_literal) {
        Shape::Literal
    } else {
        Shape::Code
    }
}

struct CallFinder(bool);

impl<'a> SourceOrderVisitor<'a> for CallFinder {
    fn enter_node(&mut self, node: AnyNodeRef<'a>) -> TraversalSignal {
        self.0 |= matches!(node, AnyNodeRef::ExprCall(call) if !TYPE_MAKERS.contains(&last_name(&call.func)));
        TraversalSignal::Traverse
    }
}

/// Python obeys names such as `__path__` and `__all__`.
fn states_a_literal(statement: &Stmt) -> bool {
    let is_plain = |target: &Expr| {
        target.as_name_expr().is_some_and(|name| !name.id.starts_with("__") || name.id == "__version__")
    };
    match statement {
        Stmt::Assign(assignment) => assignment.targets.iter().all(is_plain) && is_literal(&assignment.value),
        Stmt::Expr(statement) => statement.value.is_string_literal_expr(),
        _ => false,
    }
}

fn is_literal(expression: &Expr) -> bool {
    match expression {
        Expr::List(list) => list.elts.iter().all(is_literal),
        Expr::Tuple(tuple) => tuple.elts.iter().all(is_literal),
        Expr::Set(set) => set.elts.iter().all(is_literal),
        Expr::Dict(dict) => {
            dict.items.iter().all(|item| item.key.as_ref().is_some_and(is_literal) && is_literal(&item.value))
        }
        Expr::UnaryOp(unary) => is_literal(&unary.operand),
        _ => expression.is_literal_expr(),
    }
}
