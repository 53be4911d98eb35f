//! Lowers a script's expressions.

use oxc::{ast::ast::*, ast_visit::walk};

use super::statements::{Lowering, span};
use crate::{
    flow::nodes::{EXPORTS, Item, Key, Node, NodeId, Operator, Role, Spelling},
    script::names::is_named_as_require,
};

impl<'a> Lowering<'_> {
    pub(super) fn expression(&mut self, expression: &Expression<'a>) -> NodeId {
        let node = self.unplaced(expression.get_inner_expression());
        if self.flow.is_as_written() { self.flow.place(node, span(expression).start) } else { node }
    }

    #[inline]
    fn unplaced(&mut self, expression: &Expression<'a>) -> NodeId {
        if let Some(member) = expression.as_member_expression() {
            let node = self.member(member);
            return self.flow.look_up(node, span(member));
        }
        match expression {
            Expression::Identifier(name) if name.name == "exports" => self.flow.add(Node::Read(EXPORTS)),
            Expression::Identifier(name) => {
                // CommonJS wraps a module in a function, whose source `arguments.callee` gives.
                if self.functions == 0 && name.name == "arguments" {
                    self.flow.note_own_text();
                }
                self.flow.read(&name.name)
            }
            Expression::ImportMeta(_) => self.flow.global("import.meta"),
            Expression::NumericLiteral(number) => self.flow.number(number.value),
            Expression::StringLiteral(string) => {
                self.flow.string(&string.value, string.span.source_text(self.source), string.span.start)
            }
            Expression::TemplateLiteral(template) => self.template(template),
            Expression::TaggedTemplateExpression(call) => {
                let (callee, text) = (self.expression(&call.tag), self.template(&call.quasi));
                self.flow.call(callee, vec![text.into()], false, span(&**call))
            }
            Expression::CallExpression(call) => self.call(&call.callee, &call.arguments, false, expression),
            Expression::NewExpression(call) => self.call(&call.callee, &call.arguments, true, expression),
            Expression::ChainExpression(chain) => match &chain.expression {
                ChainElement::CallExpression(call) => {
                    let node = self.call(&call.callee, &call.arguments, false, expression);
                    if call.optional {
                        self.flow.test_last_callee();
                    }
                    node
                }
                ChainElement::TSNonNullExpression(inner) => self.expression(&inner.expression),
                member => {
                    let node = self.member(member.to_member_expression());
                    self.flow.look_up(node, span(member))
                }
            },
            Expression::ImportExpression(import) => {
                let module = self.expression(&import.source);
                import.options.iter().for_each(|options| _ = self.expression(options));
                self.flow.import(module, span(&**import))
            }
            Expression::FunctionExpression(function) => self.function(function),
            Expression::ArrowFunctionExpression(arrow) => self.arrow(arrow),
            Expression::ClassExpression(class) => self.class(class),
            Expression::ThisExpression(_) => match self.class {
                Some(class) => self.flow.add(Node::Read(class.variable)),
                None => self.flow.read("this"),
            },
            Expression::Super(_) => self.class.and_then(|class| class.base).unwrap_or_else(|| self.flow.unknown()),
            Expression::ArrayExpression(array) => self.array(array),
            Expression::ObjectExpression(object) => self.object(object),
            Expression::AssignmentExpression(assignment) => self.assignment(assignment),
            Expression::BinaryExpression(binary) => self.binary(binary),
            Expression::LogicalExpression(logical) => {
                let (left, right) =
                    (self.expression(&logical.left), self.branch(|this| this.expression(&logical.right)));
                self.flow.test(left);
                if logical.operator.is_and() { right } else { self.flow.group(Node::Either, [left, right]) }
            }
            Expression::ConditionalExpression(choice) => {
                let test = self.expression(&choice.test);
                self.flow.test(test);
                let options =
                    [&choice.consequent, &choice.alternate].map(|side| self.branch(|this| this.expression(side)));
                self.flow.group(Node::Either, options)
            }
            Expression::SequenceExpression(sequence) => {
                let last = sequence.expressions.iter().fold(None, |_, part| Some(self.expression(part)));
                last.unwrap_or_else(|| self.flow.unknown())
            }
            Expression::AwaitExpression(waiting) => {
                self.flow.exit();
                self.expression(&waiting.argument)
            }
            Expression::YieldExpression(yielding) => {
                self.flow.exit();
                // A compiler turns `await` into `yield`.
                yielding.argument.as_ref().map(|value| self.expression(value)).unwrap_or_else(|| self.flow.unknown())
            }
            Expression::UnaryExpression(unary) if unary.operator == UnaryOperator::UnaryNegation => {
                let (left, right) = (self.flow.number(0.0), self.expression(&unary.argument));
                self.flow.add(Node::Binary { operator: Operator::Subtract, left, right })
            }
            Expression::UnaryExpression(unary) if unary.operator.is_not() || unary.operator.is_typeof() => {
                let operand = self.expression(&unary.argument);
                self.flow.test(operand);
                self.flow.unknown()
            }
            other => {
                walk::walk_expression(self, other);
                self.flow.unknown()
            }
        }
    }

    pub(super) fn member(&mut self, member: &MemberExpression<'a>) -> NodeId {
        if member.is_specific_member_access("module", "exports") {
            return self.flow.add(Node::Read(EXPORTS));
        }
        let object = self.expression(member.object());
        match member {
            MemberExpression::StaticMemberExpression(member) => {
                let node = self.flow.member(object, &member.property.name);
                self.flow.place(node, member.property.span.start)
            }
            MemberExpression::PrivateFieldExpression(member) => self.flow.member(object, &private(&member.field)),
            MemberExpression::ComputedMemberExpression(member) => {
                let key = self.expression(&member.expression);
                self.flow.index(object, key)
            }
        }
    }

    pub(super) fn key(&mut self, key: &PropertyKey<'a>) -> Key {
        match key {
            PropertyKey::StaticIdentifier(name) => Key::Name(self.flow.intern(name.name.as_str())),
            PropertyKey::PrivateIdentifier(name) => Key::Name(self.flow.intern(private(name))),
            computed => {
                let node = self.expression(computed.to_expression());
                if let Node::Text { text, .. } = self.flow.node(node) { Key::Name(text) } else { Key::None }
            }
        }
    }

    fn call(
        &mut self,
        callee: &Expression<'a>,
        arguments: &[Argument<'a>],
        is_new: bool,
        whole: &Expression,
    ) -> NodeId {
        let is_require = !arguments.is_empty() && is_named_as_require(callee);
        let copy_target = copy_target(callee);
        let callee = self.expression(callee);
        let mut items: Vec<Item> = Vec::with_capacity(arguments.len());
        for argument in arguments {
            items.push(match argument {
                Argument::SpreadElement(spread) => self.spread(spread),
                value => self.expression(value.to_expression()).into(),
            });
        }
        if let Some(position) = copy_target.filter(|position| *position < items.len()) {
            let mut sources = items.clone();
            let target = sources.remove(position).value;
            sources.iter().for_each(|source| self.flow.copy_members(source.value, target));
        }
        let call = self.flow.call(callee, items, is_new, span(whole));
        if is_require {
            self.flow.name_as_require();
        }
        call
    }

    fn spread(&mut self, spread: &SpreadElement<'a>) -> Item {
        Item { key: Key::Spread, value: self.expression(&spread.argument) }
    }

    fn array(&mut self, array: &ArrayExpression<'a>) -> NodeId {
        let mut items = Vec::with_capacity(array.elements.len());
        for element in &array.elements {
            let item = match element {
                ArrayExpressionElement::SpreadElement(spread) => self.spread(spread),
                ArrayExpressionElement::Elision(_) => self.flow.unknown().into(),
                value => self.expression(value.to_expression()).into(),
            };
            if element.as_expression().is_some_and(may_be_a_module) {
                self.flow.set_role(item.value, Role::Module);
            }
            items.push(item);
        }
        self.flow.list(items)
    }

    fn object(&mut self, object: &ObjectExpression<'a>) -> NodeId {
        let mut items = Vec::with_capacity(object.properties.len());
        for property in &object.properties {
            items.push(match property {
                ObjectPropertyKind::SpreadProperty(spread) => self.spread(spread),
                ObjectPropertyKind::ObjectProperty(property) => {
                    let (key, value) = (self.key(&property.key), self.expression(&property.value));
                    if names_a_module(&property.key) {
                        self.flow.set_role(value, Role::Module);
                    }
                    Item { key, value }
                }
            });
        }
        self.flow.group(Node::Object, items)
    }

    fn template(&mut self, template: &TemplateLiteral<'a>) -> NodeId {
        let (mut pieces, mut values) = (Vec::new(), template.expressions.iter());
        for quasi in &template.quasis {
            let text = quasi.value.cooked.as_ref().unwrap_or(&quasi.value.raw);
            pieces.push(match template.expressions.is_empty() {
                true => return self.flow.string(text, &quasi.value.raw, quasi.span.start),
                false => self.flow.text(text.as_str(), quasi.span.start, Spelling::Plain),
            });
            pieces.extend(values.next().map(|value| self.expression(value)));
        }
        self.flow.group(Node::Sum, pieces)
    }

    fn binary(&mut self, binary: &BinaryExpression<'a>) -> NodeId {
        if binary.operator == BinaryOperator::Addition {
            // `a + b + c` leans to the left, and may have thousands of terms.
            let (mut terms, mut left) = (vec![&binary.right], &binary.left);
            while let Expression::BinaryExpression(inner) = left
                && inner.operator == BinaryOperator::Addition
            {
                terms.push(&inner.right);
                left = &inner.left;
            }
            let terms: Vec<_> =
                [left].into_iter().chain(terms.into_iter().rev()).map(|term| self.expression(term)).collect();
            return self.flow.sum(terms);
        }
        let (left, right) = (self.expression(&binary.left), self.expression(&binary.right));
        let operator = match binary.operator {
            BinaryOperator::Subtraction => Operator::Subtract,
            BinaryOperator::Multiplication => Operator::Multiply,
            BinaryOperator::Division => Operator::Divide,
            BinaryOperator::Remainder => Operator::Remainder,
            BinaryOperator::BitwiseXOR => Operator::Xor,
            BinaryOperator::BitwiseAnd => Operator::And,
            operator if operator.is_bitwise() => return self.flow.group(Node::Mix, [left, right]),
            _ => return self.flow.unknown(),
        };
        self.flow.add(Node::Binary { operator, left, right })
    }
}

fn private(name: &PrivateIdentifier) -> String {
    format!("#{}", name.name)
}

/// A bundler's table has numbers or paths for keys.
fn names_a_module(key: &PropertyKey) -> bool {
    match key {
        PropertyKey::NumericLiteral(_) => true,
        PropertyKey::StringLiteral(path) => {
            [".js", ".mjs", ".cjs", ".ts", ".jsx", ".tsx"].iter().any(|end| path.value.ends_with(end))
        }
        _ => false,
    }
}

/// Older bundlers list their modules, as functions of `module`, `exports` and `require`.
fn may_be_a_module(element: &Expression) -> bool {
    matches!(element.without_parentheses(), Expression::FunctionExpression(function)
        if function.id.is_none() && (2..=3).contains(&function.params.items.len()))
}

/// For a function that copies the members of its other arguments into one, the position of that one.
fn copy_target(callee: &Expression) -> Option<usize> {
    if callee.is_specific_member_access("Object", "assign") {
        return Some(0);
    }
    let name = match callee {
        Expression::StaticMemberExpression(member) => member.property.name.as_str(),
        Expression::Identifier(name) => name.name.as_str(),
        _ => return None,
    };
    // TypeScript's form of `export *`.
    (name == "__exportStar").then_some(1)
}
