//! Lowers declarations, parameters and assignments, with their destructuring.

use oxc::ast::ast::*;

use super::statements::{Lowering, span};
use crate::flow::{
    builder::Scope,
    nodes::{EXPORTS, Node, NodeId, Span},
};

/// Globals that a plain assignment can replace, to some purpose.
const REPLACEABLE: [&str; 3] = ["fetch", "XMLHttpRequest", "WebSocket"];

impl<'a> Lowering<'_> {
    pub(super) fn parameters(&mut self, parameters: &FormalParameters<'a>) {
        for parameter in &parameters.items {
            let name = parameter.pattern.get_binding_identifier().map(|name| name.name.as_str());
            let given = self.flow.parameter(name);
            let value = self.or_default(given, parameter.initializer.as_deref());
            let value = self.annotated(Some(value), parameter.type_annotation.as_deref()).unwrap_or(value);
            self.bind(&parameter.pattern, value, Scope::Function);
            let is_a_field = parameter.has_modifier() && self.flow.is_as_written();
            if let Some((class, name)) = self.class.zip(name).filter(|_| is_a_field) {
                let item = self.flow.named(name, value);
                self.flow.field(class.variable, item);
            }
        }
        if let Some(rest) = &parameters.rest {
            let first = self.flow.parameter(None);
            let value = self.flow.group(Node::List, [first]);
            self.bind(&rest.rest.argument, value, Scope::Function);
        }
    }

    fn or_default(&mut self, value: NodeId, default: Option<&Expression<'a>>) -> NodeId {
        let Some(default) = default else { return value };
        let default = self.expression(default);
        self.flow.group(Node::Either, [value, default])
    }

    fn property_of(&mut self, object: NodeId, key: &PropertyKey<'a>) -> NodeId {
        let member = match (key, key.as_expression()) {
            (PropertyKey::StaticIdentifier(name), _) => self.flow.member(object, &name.name),
            (_, Some(key)) => {
                let key = self.expression(key);
                self.flow.index(object, key)
            }
            (_, None) => self.flow.unknown(),
        };
        self.flow.place(member, span(key).start);
        self.flow.look_up(member, span(key))
    }

    fn element_of(&mut self, object: NodeId, index: usize) -> NodeId {
        let key = self.flow.number(index as f64);
        self.flow.index(object, key)
    }

    pub(super) fn bind(&mut self, pattern: &BindingPattern<'a>, value: NodeId, scope: Scope) {
        let rest = match pattern {
            BindingPattern::BindingIdentifier(name) => {
                let variable = self.flow.declare(&name.name, scope);
                return self.flow.define(variable, value);
            }
            BindingPattern::AssignmentPattern(pattern) => {
                let value = self.or_default(value, Some(&pattern.right));
                return self.bind(&pattern.left, value, scope);
            }
            BindingPattern::ObjectPattern(object) => {
                for property in &object.properties {
                    let member = self.property_of(value, &property.key);
                    self.bind(&property.value, member, scope);
                }
                &object.rest
            }
            BindingPattern::ArrayPattern(array) => {
                for (index, pattern) in array.elements.iter().enumerate() {
                    let Some(pattern) = pattern else { continue };
                    let element = self.element_of(value, index);
                    self.bind(pattern, element, scope);
                }
                &array.rest
            }
        };
        if let Some(rest) = rest {
            self.bind(&rest.argument, value, scope);
        }
    }

    pub(super) fn assignment(&mut self, assignment: &AssignmentExpression<'a>) -> NodeId {
        let mut value = self.expression(&assignment.right);
        if !assignment.operator.is_assign() {
            let before = match assignment.left.get_identifier_name().filter(|_| !assignment.left.is_member_expression())
            {
                Some(name) => self.flow.read(name),
                None => self.flow.unknown(),
            };
            value = match assignment.operator {
                AssignmentOperator::Addition => self.flow.accumulate(before, value),
                operator if operator.is_logical() => self.flow.group(Node::Either, [before, value]),
                _ => self.flow.group(Node::Mix, [before, value]),
            };
        }
        self.assign(&assignment.left, value, span(assignment));
        value
    }

    fn assign_name(&mut self, name: &str, value: NodeId, at: Span) {
        if REPLACEABLE.contains(&name) {
            let target = self.flow.read(name);
            self.flow.store(target, value, at);
        }
        let variable = self.flow.variable(name);
        self.flow.define(variable, value);
    }

    pub(super) fn assign(&mut self, target: &AssignmentTarget<'a>, value: NodeId, at: Span) {
        let rest = match target {
            AssignmentTarget::AssignmentTargetIdentifier(name) => return self.assign_name(&name.name, value, at),
            AssignmentTarget::ArrayAssignmentTarget(array) => {
                for (index, target) in array.elements.iter().enumerate() {
                    let Some(target) = target else { continue };
                    let element = self.element_of(value, index);
                    self.assign_or_default(target, element, at);
                }
                &array.rest
            }
            AssignmentTarget::ObjectAssignmentTarget(object) => {
                object.properties.iter().for_each(|property| self.assign_property(property, value, at));
                &object.rest
            }
            _ => {
                let target = match (target.as_member_expression(), target.get_expression()) {
                    (Some(member), _) if member.is_specific_member_access("module", "exports") => {
                        return self.flow.define(EXPORTS, value);
                    }
                    (Some(member), _) => self.member(member),
                    (None, Some(cast)) => self.expression(cast),
                    (None, None) => return,
                };
                return self.flow.store(target, value, at);
            }
        };
        if let Some(rest) = rest {
            self.assign(&rest.target, value, at);
        }
    }

    fn assign_property(&mut self, property: &AssignmentTargetProperty<'a>, object: NodeId, at: Span) {
        match property {
            AssignmentTargetProperty::AssignmentTargetPropertyIdentifier(property) => {
                let member = self.flow.member(object, &property.binding.name);
                self.flow.place(member, property.span.start);
                let value = self.or_default(member, property.init.as_ref());
                self.assign_name(&property.binding.name, value, at);
            }
            AssignmentTargetProperty::AssignmentTargetPropertyProperty(property) => {
                let member = self.property_of(object, &property.name);
                self.assign_or_default(&property.binding, member, at);
            }
        }
    }

    fn assign_or_default(&mut self, target: &AssignmentTargetMaybeDefault<'a>, value: NodeId, at: Span) {
        match target {
            AssignmentTargetMaybeDefault::AssignmentTargetWithDefault(target) => {
                let value = self.or_default(value, Some(&target.init));
                self.assign(&target.binding, value, at);
            }
            target => self.assign(target.to_assignment_target(), value, at),
        }
    }
}
