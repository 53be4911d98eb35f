//! The names by which a module calls things.

use ruff_python_ast::Expr;
/// `c` for `a.b.c` and for `c`.
pub fn last_name(expression: &Expr) -> &str {
    match expression {
        Expr::Attribute(attribute) => attribute.attr.as_str(),
        Expr::Name(name) => name.id.as_str(),
        _ => "",
    }
}
