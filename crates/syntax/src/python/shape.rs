//! Tells stubs, and modules that are only a literal, from code.

use foldhash::HashSet;
use ruff_python_ast::{
    AnyNodeRef, Expr, ModModule, Operator, Stmt,
    visitor::source_order::{SourceOrderVisitor, TraversalSignal},
};

use super::names::last_name;
use crate::module::parsed::Shape;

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

/// A table may import from these, which do nothing but declare.
const DECLARING_MODULES: [&str; 3] = ["__future__", "typing", "enum"];

/// The tree must have been found shallow enough to walk.
pub(super) fn of(module: &ModModule, is_stub: bool) -> Shape {
    let mut finder = CallFinder(false);
    if is_stub {
        finder.visit_body(&module.body);
    }
    if is_stub && !finder.0 {
        Shape::Declarations
    } else if Table::default().states_literals(&module.body) {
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

/// The names that a module of literals has given so far.
#[derive(Default)]
struct Table<'a> {
    values: HashSet<&'a str>,
    imported: HashSet<&'a str>,
}

impl<'a> Table<'a> {
    fn states_literals(&mut self, body: &'a [Stmt]) -> bool {
        body.iter().all(|statement| self.states_a_literal(statement))
    }

    fn states_a_literal(&mut self, statement: &'a Stmt) -> bool {
        match statement {
            Stmt::Assign(assignment) => {
                self.is_literal(&assignment.value) && assignment.targets.iter().all(|target| self.give(target))
            }
            Stmt::AnnAssign(assignment) => {
                is_type(&assignment.annotation)
                    && assignment.value.as_ref().is_some_and(|value| self.is_literal(value))
                    && self.give(&assignment.target)
            }
            Stmt::ImportFrom(import) => {
                self.imported.extend(import.names.iter().map(|alias| alias.name.as_str()));
                import.level == 0
                    && import.module.as_ref().is_some_and(|module| DECLARING_MODULES.contains(&module.as_str()))
                    && import.names.iter().all(|alias| alias.asname.is_none() && alias.name.as_str() != "*")
            }
            // An enumeration, whose members are no names of the module.
            Stmt::ClassDef(class) => {
                let is_enum = |base: &Expr| {
                    base.as_name_expr()
                        .is_some_and(|name| name.id.ends_with("Enum") && self.imported.contains(&*name.id))
                };
                let is_plain = matches!(class.bases(), [base] if is_enum(base))
                    && class.keywords().is_empty()
                    && class.decorator_list.is_empty()
                    && !class.name.starts_with("__")
                    && Table::default().states_literals(&class.body);
                self.values.insert(class.name.as_str());
                is_plain
            }
            Stmt::Expr(statement) => statement.value.is_string_literal_expr(),
            _ => false,
        }
    }

    /// Python obeys names such as `__path__` and `__all__`.
    fn give(&mut self, target: &'a Expr) -> bool {
        let name = target.as_name_expr().filter(|name| !name.id.starts_with("__") || name.id == "__version__");
        self.values.extend(name.map(|name| name.id.as_str()));
        name.is_some()
    }

    fn is_literal(&self, expression: &Expr) -> bool {
        let are_literals = |items: &[Expr]| items.iter().all(|item| self.is_literal(item));
        match expression {
            Expr::List(list) => are_literals(&list.elts),
            Expr::Tuple(tuple) => are_literals(&tuple.elts),
            Expr::Set(set) => are_literals(&set.elts),
            Expr::Dict(dict) => dict
                .items
                .iter()
                .all(|item| item.key.as_ref().is_some_and(|key| self.is_literal(key)) && self.is_literal(&item.value)),
            Expr::UnaryOp(unary) => self.is_literal(&unary.operand),
            Expr::Name(name) => self.values.contains(name.id.as_str()),
            Expr::Attribute(member) => {
                member.value.is_name_expr()
                    && self.is_literal(&member.value)
                    && member.attr.starts_with(|c: char| c.is_ascii_uppercase())
            }
            _ => expression.is_literal_expr(),
        }
    }
}

/// Whether an annotation only puts names together.
fn is_type(expression: &Expr) -> bool {
    match expression {
        Expr::Subscript(generic) => is_type(&generic.value) && is_type(&generic.slice),
        Expr::Tuple(tuple) => tuple.elts.iter().all(is_type),
        Expr::BinOp(union) => union.op == Operator::BitOr && is_type(&union.left) && is_type(&union.right),
        _ => expression.is_name_expr() || expression.is_none_literal_expr() || expression.is_ellipsis_literal_expr(),
    }
}
