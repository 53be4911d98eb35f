//! The names by which a script calls things.

use oxc::ast::ast::*;

/// The value of a string that is written out, perhaps in pieces.
fn constant(expression: &Expression, depth: usize) -> Option<String> {
    match expression.without_parentheses() {
        Expression::StringLiteral(it) => Some(it.value.to_string()),
        Expression::TemplateLiteral(it) => it.single_quasi().map(|it| it.to_string()),
        Expression::BinaryExpression(it) if it.operator == BinaryOperator::Addition && depth < 32 => {
            let right = constant(&it.right, depth + 1)?;
            Some(constant(&it.left, depth + 1)? + &right)
        }
        _ => None,
    }
}

/// The name of a variable or a member: `c` for `a.b.c`, for `a["c"]` and for `(0, c)`.
#[inline]
pub(super) fn last_name<'e>(expression: &'e Expression) -> Option<std::borrow::Cow<'e, str>> {
    match expression.get_inner_expression() {
        Expression::Identifier(it) => Some(it.name.as_str().into()),
        Expression::StaticMemberExpression(it) => Some(it.property.name.as_str().into()),
        Expression::ComputedMemberExpression(it) => constant(&it.expression, 0).map(Into::into),
        Expression::SequenceExpression(it) => last_name(it.expressions.last()?),
        _ => None,
    }
}

/// Whether a function is called as `require` is. Bundlers and `createRequire` give it other names.
pub(super) fn is_named_as_require(callee: &Expression) -> bool {
    if let Expression::CallExpression(maker) = callee {
        return last_name(&maker.callee).is_some_and(|name| name == "createRequire");
    }
    last_name(callee).is_some_and(|name| name.contains("equire") || name == "_load")
}

/// The argument of a call that loads a module.
pub(super) fn loaded_module<'c, 'a>(call: &'c CallExpression<'a>) -> Option<&'c Expression<'a>> {
    let argument = call.arguments.first()?.as_expression()?;
    is_named_as_require(&call.callee).then_some(argument)
}
