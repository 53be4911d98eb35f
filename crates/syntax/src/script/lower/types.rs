//! Lowers types and JSX, which only a flow as written has.

use oxc::{ast::ast::*, ast_visit::Visit};

use super::statements::{Lowering, span};
use crate::flow::{
    builder::Scope,
    nodes::{Item, Key, Node, NodeId},
};

/// For these purposes, a value of one of these is a value of its first argument.
const WRAPPERS: [&str; 5] = ["Promise", "Readonly", "Partial", "Required", "NonNullable"];

impl<'a> Lowering<'_> {
    /// What a name holds that is given `value` and has that annotation.
    pub(super) fn annotated(
        &mut self,
        value: Option<NodeId>,
        annotation: Option<&TSTypeAnnotation<'a>>,
    ) -> Option<NodeId> {
        match annotation {
            Some(annotation) if self.flow.is_as_written() => {
                let declared = self.of_type(&annotation.type_annotation, value);
                let is_any = matches!(self.flow.node(declared), Node::Unknown);
                if is_any { value.or(Some(declared)) } else { Some(declared) }
            }
            _ => value,
        }
    }

    pub(super) fn return_type(&mut self, annotation: Option<&TSTypeAnnotation<'a>>) {
        if let Some(value) = self.annotated(None, annotation) {
            self.flow.give_back(value);
        }
    }

    /// A value of the type.
    pub(super) fn of_type(&mut self, written: &TSType<'a>, value: Option<NodeId>) -> NodeId {
        match written {
            TSType::TSTypeReference(reference) => {
                let arguments = reference.type_arguments.iter().flat_map(|all| &all.params);
                let arguments: Vec<_> = arguments.map(|argument| self.of_type(argument, None)).collect();
                match (&reference.type_name, arguments.first()) {
                    (TSTypeName::IdentifierReference(name), Some(inner)) if WRAPPERS.contains(&name.name.as_str()) => {
                        *inner
                    }
                    (name, _) => {
                        let named = self.type_name(name);
                        self.flow.instance(named, value, span(written))
                    }
                }
            }
            TSType::TSUnionType(union) => self.any_of(&union.types),
            TSType::TSIntersectionType(intersection) => self.any_of(&intersection.types),
            TSType::TSParenthesizedType(inner) => self.of_type(&inner.type_annotation, value),
            TSType::TSArrayType(array) => {
                let element = self.of_type(&array.element_type, None);
                self.flow.group(Node::List, [element])
            }
            TSType::TSTypeLiteral(literal) => self.shape(&literal.members, Vec::new()),
            _ => self.flow.unknown(),
        }
    }

    fn any_of(&mut self, types: &[TSType<'a>]) -> NodeId {
        let options: Vec<_> = types.iter().map(|option| self.of_type(option, None)).collect();
        self.flow.group(Node::Either, options)
    }

    fn type_name(&mut self, name: &TSTypeName<'a>) -> NodeId {
        let node = match name {
            TSTypeName::IdentifierReference(name) => self.flow.read(&name.name),
            TSTypeName::QualifiedName(name) => {
                let owner = self.type_name(&name.left);
                self.flow.member(owner, &name.right.name)
            }
            TSTypeName::ThisExpression(_) => self.flow.unknown(),
        };
        self.flow.place(node, span(name).start)
    }

    fn shape(&mut self, members: &[TSSignature<'a>], mut items: Vec<Item>) -> NodeId {
        for member in members {
            if let TSSignature::TSPropertySignature(property) = member
                && let Some(value) = self.annotated(None, property.type_annotation.as_deref())
            {
                items.push(Item { key: self.key(&property.key), value });
            }
        }
        self.flow.group(Node::Object, items)
    }

    pub(super) fn interface(&mut self, interface: &TSInterfaceDeclaration<'a>) {
        let bases =
            interface.extends.iter().map(|base| Item { key: Key::Spread, value: self.type_name(&base.type_name) });
        let bases = bases.collect();
        let value = self.shape(&interface.body.body, bases);
        let variable = self.flow.declare(&interface.id.name, Scope::Block);
        self.flow.hoist(variable, value);
    }

    /// `<Button size="s">` is `Button({ size: "s" })`.
    pub(super) fn component(&mut self, element: &JSXOpeningElement<'a>) {
        let callee = match &element.name {
            JSXElementName::IdentifierReference(name) => self.flow.read(&name.name),
            JSXElementName::MemberExpression(member) => self.tag_member(member),
            _ => self.flow.unknown(),
        };
        self.flow.place(callee, element.span.start);
        // Its children are a property too, and are not among these.
        let mut properties = vec![Item { key: Key::Spread, value: self.flow.unknown() }];
        for attribute in &element.attributes {
            self.visit_jsx_attribute_item(attribute);
            if let JSXAttributeItem::Attribute(attribute) = attribute {
                let value = self.flow.unknown();
                self.flow.place(value, attribute.span.start);
                properties.push(self.flow.named(&attribute.name.get_identifier().name, value));
            }
        }
        let properties = self.flow.group(Node::Object, properties);
        self.flow.call(callee, vec![properties.into()], false, span(element));
    }

    fn tag_member(&mut self, member: &JSXMemberExpression<'a>) -> NodeId {
        let owner = match &member.object {
            JSXMemberExpressionObject::IdentifierReference(name) => self.flow.read(&name.name),
            JSXMemberExpressionObject::MemberExpression(inner) => self.tag_member(inner),
            JSXMemberExpressionObject::ThisExpression(_) => self.flow.unknown(),
        };
        let node = self.flow.member(owner, &member.property.name);
        self.flow.place(node, member.span.start)
    }
}
