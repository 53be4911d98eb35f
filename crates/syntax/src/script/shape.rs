//! Tells files of declarations, and modules that are only a literal, from code.

use oxc::ast::{AstKind, ast::*};

use crate::module::parsed::Shape;

/// Is shown every node of a tree.
#[derive(Default)]
pub(super) struct ShapeFinder {
    computes: bool,
}

impl ShapeFinder {
    #[inline]
    pub fn enter(&mut self, kind: AstKind) {
        // A compiler copies the values of a `const enum` into the code that uses them.
        self.computes |= matches!(kind, AstKind::TSEnumDeclaration(declaration) if declaration.r#const);
        self.computes |= matches!(
            kind,
            AstKind::CallExpression(_)
                | AstKind::NewExpression(_)
                | AstKind::TaggedTemplateExpression(_)
                | AstKind::ImportExpression(_)
                | AstKind::AssignmentExpression(_)
                | AstKind::ExpressionStatement(_)
                | AstKind::FunctionBody(_)
                | AstKind::ArrowFunctionExpression(_)
                | AstKind::StaticBlock(_)
                | AstKind::Decorator(_)
        );
    }

    pub fn finish(self, program: &Program) -> Shape {
        if !self.computes && program.source_type.is_typescript_definition() && program.body.iter().all(declares) {
            Shape::Declarations
        } else if program.body.iter().all(states_literals) {
            Shape::Literal
        } else {
            Shape::Code
        }
    }
}

fn declares(statement: &Statement) -> bool {
    statement.is_declaration() || statement.is_module_declaration() || matches!(statement, Statement::EmptyStatement(_))
}

fn states_literals(statement: &Statement) -> bool {
    let are_literals = |declaration: &VariableDeclaration| {
        declaration
            .declarations
            .iter()
            .all(|it| it.id.is_binding_identifier() && it.init.as_ref().is_none_or(is_literal))
    };
    match statement {
        Statement::EmptyStatement(_) => true,
        Statement::VariableDeclaration(declaration) => are_literals(declaration),
        Statement::ExportDeclaration(export) => {
            matches!(&export.declaration, Declaration::VariableDeclaration(declaration) if are_literals(declaration))
        }
        Statement::ExportNamedDeclaration(_) => true,
        Statement::ExportDefaultDeclaration(export) => {
            export.declaration.as_expression().is_some_and(|value| is_literal(value) || value.is_identifier_reference())
        }
        Statement::ExpressionStatement(statement) => match &statement.expression {
            Expression::AssignmentExpression(assignment) => {
                let is_export = assignment.left.as_member_expression().is_some_and(|member| {
                    member.is_specific_member_access("module", "exports")
                        || (member.object().is_specific_id("exports")
                            && member.static_property_name().is_some_and(|name| name != "__proto__"))
                });
                is_export && assignment.operator.is_assign() && is_literal(&assignment.right)
            }
            _ => false,
        },
        _ => false,
    }
}

pub(super) fn is_literal(expression: &Expression) -> bool {
    let mut pending = vec![expression];
    while let Some(expression) = pending.pop() {
        match expression.get_inner_expression() {
            Expression::StringLiteral(_)
            | Expression::NumericLiteral(_)
            | Expression::BigIntLiteral(_)
            | Expression::BooleanLiteral(_)
            | Expression::NullLiteral(_) => {}
            Expression::TemplateLiteral(template) if template.expressions.is_empty() => {}
            Expression::Identifier(name) if name.name == "undefined" => {}
            Expression::UnaryExpression(unary) => pending.push(&unary.argument),
            Expression::ArrayExpression(array) => {
                for element in array.elements.iter().filter(|element| !element.is_elision()) {
                    let Some(value) = element.as_expression() else { return false };
                    pending.push(value);
                }
            }
            Expression::ObjectExpression(object) => {
                for property in &object.properties {
                    let Some(property) = property.as_property().filter(|property| !property.computed) else {
                        return false;
                    };
                    pending.push(&property.value);
                }
            }
            _ => return false,
        }
    }
    true
}
