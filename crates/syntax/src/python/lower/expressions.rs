//! Lowers Python's expressions.

use ruff_python_ast::{
    self as ast, Arguments, Comprehension, Expr, FStringPart, InterpolatedStringElement, Number, UnaryOp,
    visitor::source_order,
};
use ruff_text_size::Ranged;

use super::statements::{Lowering, span};
use crate::flow::{
    builder::Scope,
    nodes::{Item, Key, Node, NodeId, Operator, Spelling},
};

impl<'a> Lowering<'a> {
    pub(super) fn expression(&mut self, expression: &'a Expr) -> NodeId {
        let at = expression.start().to_u32();
        let node = self.unplaced(expression, at);
        self.flow.place(node, at)
    }

    #[inline]
    fn unplaced(&mut self, expression: &'a Expr, at: u32) -> NodeId {
        match expression {
            Expr::Name(name) => self.flow.read(&name.id),
            Expr::Attribute(_) => self.member(expression),
            Expr::Subscript(_) => {
                let node = self.member(expression);
                self.flow.look_up(node, span(expression))
            }
            Expr::StringLiteral(string) => self.flow.string(string.value.to_str(), &self.source[string.range], at),
            Expr::BytesLiteral(bytes) => self.flow.text(bytes.value.bytes().collect::<Vec<_>>(), at, Spelling::Bytes),
            Expr::FString(template) => self.template(template),
            Expr::NumberLiteral(ast::ExprNumberLiteral { value: Number::Int(number), .. }) => {
                self.flow.add(number.as_i32().map_or(Node::Unknown, Node::Number))
            }
            Expr::Call(call) => self.call(call),
            Expr::List(ast::ExprList { elts, .. })
            | Expr::Tuple(ast::ExprTuple { elts, .. })
            | Expr::Set(ast::ExprSet { elts, .. }) => {
                let items = elts.iter().map(|element| self.item(element)).collect();
                self.flow.list(items)
            }
            Expr::Dict(dict) => self.dictionary(dict),
            Expr::ListComp(ast::ExprListComp { elt, generators, .. })
            | Expr::SetComp(ast::ExprSetComp { elt, generators, .. })
            | Expr::Generator(ast::ExprGenerator { elt, generators, .. }) => self.comprehension(generators, None, elt),
            Expr::DictComp(dict) => self.comprehension(&dict.generators, dict.key.as_deref(), &dict.value),
            Expr::BinOp(binary) => self.binary(binary),
            Expr::BoolOp(choice) => {
                let options: Vec<_> = choice.values.iter().map(|option| self.expression(option)).collect();
                self.flow.group(Node::Either, options)
            }
            Expr::If(choice) => {
                self.expression(&choice.test);
                let options = [&choice.body, &choice.orelse].map(|option| self.expression(option));
                self.flow.group(Node::Either, options)
            }
            Expr::UnaryOp(unary) if unary.op == UnaryOp::USub => {
                let (left, right) = (self.flow.number(0.0), self.expression(&unary.operand));
                self.flow.add(Node::Binary { operator: Operator::Subtract, left, right })
            }
            Expr::Named(named) => {
                let value = self.expression(&named.value);
                self.assign(&named.target, value, span(named));
                value
            }
            Expr::Lambda(lambda) => self.function(lambda.parameters.as_deref(), None, |this| {
                let value = this.expression(&lambda.body);
                this.flow.give_back(value);
            }),
            Expr::Await(waiting) => {
                self.flow.exit();
                self.expression(&waiting.value)
            }
            Expr::Yield(ast::ExprYield { value: Some(value), .. })
            | Expr::YieldFrom(ast::ExprYieldFrom { value, .. }) => {
                let value = self.expression(value);
                self.flow.give_back(value);
                self.flow.unknown()
            }
            other => {
                if other.is_yield_expr() {
                    self.flow.exit();
                }
                source_order::walk_expr(self, other);
                self.flow.unknown()
            }
        }
    }

    pub(super) fn member(&mut self, expression: &'a Expr) -> NodeId {
        match expression {
            Expr::Attribute(member) => {
                let object = self.expression(&member.value);
                let node = self.flow.member(object, &member.attr);
                self.flow.place(node, member.attr.start().to_u32())
            }
            Expr::Subscript(subscript) => {
                let object = self.expression(&subscript.value);
                let Expr::Slice(slice) = &*subscript.slice else {
                    let key = self.expression(&subscript.slice);
                    return self.flow.index(object, key);
                };
                let bounds =
                    [(&slice.lower, 0), (&slice.upper, i32::MAX), (&slice.step, 1)].map(
                        |(bound, default)| match bound {
                            Some(bound) => self.expression(bound),
                            None => self.flow.add(Node::Number(default)),
                        },
                    );
                self.flow.group(Node::Slice, [object].into_iter().chain(bounds))
            }
            other => self.expression(other),
        }
    }

    fn item(&mut self, expression: &'a Expr) -> Item {
        match expression {
            Expr::Starred(spread) => Item { key: Key::Spread, value: self.expression(&spread.value) },
            _ => self.expression(expression).into(),
        }
    }

    pub(super) fn arguments(&mut self, arguments: &'a Arguments) -> Vec<Item> {
        let mut items: Vec<_> = arguments.args.iter().map(|argument| self.item(argument)).collect();
        for keyword in &arguments.keywords {
            let value = self.expression(&keyword.value);
            items.push(self.flow.named(keyword.arg.as_deref().unwrap_or("**"), value));
        }
        items
    }

    fn call(&mut self, call: &'a ast::ExprCall) -> NodeId {
        let (callee, arguments) = (self.expression(&call.func), self.arguments(&call.arguments));
        let is_super = call.func.as_name_expr().is_some_and(|name| name.id == "super");
        match self.base.filter(|_| is_super) {
            Some(base) if self.flow.is_as_written() => self.flow.instance(base, None, span(call)),
            Some(base) => base,
            None => self.flow.call(callee, arguments, false, span(call)),
        }
    }

    fn dictionary(&mut self, dict: &'a ast::ExprDict) -> NodeId {
        let mut items = Vec::with_capacity(dict.items.len());
        for item in &dict.items {
            let key = item.key.as_ref().map(|key| self.expression(key)).map(|key| self.flow.node(key));
            let key = match key {
                Some(Node::Text { text, .. }) => Key::Name(text),
                Some(_) => Key::None,
                None => Key::Spread,
            };
            items.push(Item { key, value: self.expression(&item.value) });
        }
        self.flow.group(Node::Object, items)
    }

    fn comprehension(&mut self, generators: &'a [Comprehension], key: Option<&'a Expr>, value: &'a Expr) -> NodeId {
        let (class, mut element) = (self.class.take(), None);
        for (index, generator) in generators.iter().enumerate() {
            let sequence = self.expression(&generator.iter);
            if index == 0 {
                self.flow.enter_scope(Scope::Function);
            }
            let next = self.flow.add(Node::Element(sequence));
            self.assign(&generator.target, next, span(&generator.target));
            generator.ifs.iter().for_each(|test| _ = self.expression(test));
            element = Some(next);
        }
        let key = key.map(|key| self.expression(key));
        let mut value = self.expression(value);
        if let Some(key) = key {
            value = self.flow.group(Node::Mix, [key, value]);
        }
        self.class = class;
        let Some(element) = element else { return value };
        self.flow.leave_scope();
        self.flow.add(Node::Each { element, value })
    }

    fn template(&mut self, template: &'a ast::ExprFString) -> NodeId {
        let mut pieces = vec![self.flow.text("", template.start().to_u32(), Spelling::Plain)];
        for part in &template.value {
            match part {
                FStringPart::Literal(text) => {
                    pieces.push(self.flow.text(&*text.value, text.start().to_u32(), Spelling::Plain))
                }
                FStringPart::FString(part) => part.elements.iter().for_each(|element| pieces.push(self.piece(element))),
            }
        }
        self.flow.group(Node::Sum, pieces)
    }

    fn piece(&mut self, element: &'a InterpolatedStringElement) -> NodeId {
        match element {
            InterpolatedStringElement::Literal(text) => {
                self.flow.text(&*text.value, text.start().to_u32(), Spelling::Plain)
            }
            InterpolatedStringElement::Interpolation(field) => {
                let value = self.expression(&field.expression);
                field.format_spec.iter().flat_map(|spec| &spec.elements).for_each(|inner| _ = self.piece(inner));
                value
            }
        }
    }

    fn binary(&mut self, binary: &'a ast::ExprBinOp) -> NodeId {
        if binary.op == ast::Operator::Add {
            let (mut terms, mut left) = (vec![&*binary.right], &*binary.left);
            while let Expr::BinOp(inner) = left
                && inner.op == ast::Operator::Add
            {
                terms.push(&inner.right);
                left = &inner.left;
            }
            let terms: Vec<_> =
                [left].into_iter().chain(terms.into_iter().rev()).map(|term| self.expression(term)).collect();
            return self.flow.sum(terms);
        }
        let (left, right) = (self.expression(&binary.left), self.expression(&binary.right));
        let operator = match binary.op {
            ast::Operator::Sub => Operator::Subtract,
            ast::Operator::Mult => Operator::Multiply,
            ast::Operator::Div | ast::Operator::FloorDiv => Operator::Divide,
            ast::Operator::Mod => Operator::Remainder,
            ast::Operator::BitXor => Operator::Xor,
            ast::Operator::BitAnd => Operator::And,
            _ => return self.flow.group(Node::Mix, [left, right]),
        };
        self.flow.add(Node::Binary { operator, left, right })
    }
}
