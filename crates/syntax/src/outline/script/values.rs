//! Follows the assignments with which a script builds its exports as it is loaded.
//!
//! ```text
//! var app = exports = module.exports = {};     one definition, under three names
//! app.use = function (fn) { … };               a member of it
//! app[method] = …;                             it may have others
//! ```

use oxc::ast::ast::*;

use super::{Outliner, classes::member_name, span};
use crate::outline::model::{COMPUTED, Definition, DefinitionId, Kind, Member, ROOT, Reference, Root};

const MAX_DEPTH: usize = 48;

/// What a member is stored on.
#[derive(Clone, Copy)]
pub(super) struct Owner {
    pub id: DefinitionId,
    pub is_prototype: bool,
}

impl<'t, 'a> Outliner<'t, 'a> {
    /// An expression that stands as a statement.
    pub(super) fn effect(&mut self, expression: &'t Expression<'a>) {
        match expression.without_parentheses() {
            // esbuild lists its exports for Node in code that never runs.
            Expression::LogicalExpression(test) if test.left.is_number_0() => {}
            Expression::UnaryExpression(unary) => self.effect(&unary.argument),
            Expression::SequenceExpression(all) => all.expressions.iter().for_each(|each| self.effect(each)),
            Expression::CallExpression(call) => _ = self.nested(expression, |this| this.call(call, true)),
            _ => _ = self.value(expression),
        }
    }

    pub(super) fn value(&mut self, expression: &'t Expression<'a>) -> DefinitionId {
        self.nested(expression, |this| this.known_value(expression.get_inner_expression()))
    }

    fn nested(
        &mut self,
        expression: &Expression,
        work: impl FnOnce(&mut Self) -> Option<DefinitionId>,
    ) -> DefinitionId {
        self.depth += 1;
        let known = if self.depth <= MAX_DEPTH { work(self) } else { None };
        self.depth -= 1;
        known.unwrap_or_else(|| self.outline.add(Definition::new(Kind::Variable, span(expression))))
    }

    fn known_value(&mut self, expression: &'t Expression<'a>) -> Option<DefinitionId> {
        Some(match expression {
            Expression::FunctionExpression(function) => self.function(function),
            Expression::ArrowFunctionExpression(arrow) => self.arrow(arrow),
            Expression::ClassExpression(class) => self.class(class),
            Expression::ObjectExpression(object) => self.object(object),
            Expression::Identifier(name) => match self.local(&name.name).filter(|_| !self.is_typed) {
                Some(id) => id,
                None => self.outline.add_alias(self.named(&name.name), span(expression)),
            },
            Expression::StaticMemberExpression(member) if is_module_exports(member) => ROOT,
            Expression::StaticMemberExpression(member) if member.property.name == "prototype" => {
                self.value(&member.object)
            }
            Expression::StaticMemberExpression(member) => {
                let object = self.value(&member.object);
                self.outline
                    .add_alias(Reference::to(Root::Definition(object)).member(&member.property.name), span(expression))
            }
            Expression::AssignmentExpression(assignment) => self.assignment(assignment),
            Expression::SequenceExpression(all) => {
                let (last, others) = all.expressions.split_last()?;
                others.iter().for_each(|other| self.effect(other));
                self.value(last)
            }
            Expression::ConditionalExpression(either) => {
                self.value(&either.alternate);
                self.value(&either.consequent)
            }
            Expression::LogicalExpression(both) => {
                let (left, right) = (self.value(&both.left), self.value(&both.right));
                let is_vague = matches!(self.outline.definitions[left].kind, Kind::Variable | Kind::Constant);
                if both.operator.is_and() || is_vague { right } else { left }
            }
            Expression::CallExpression(call) => self.call(call, false)?,
            Expression::NewExpression(new) => {
                let bases = vec![Reference::to(Root::Definition(self.value(&new.callee)))];
                self.outline.add(Definition { bases, ..Definition::new(Kind::Variable, span(expression)) })
            }
            Expression::StringLiteral(_)
            | Expression::NumericLiteral(_)
            | Expression::BooleanLiteral(_)
            | Expression::ArrayExpression(_) => self.outline.add(Definition::new(Kind::Constant, span(expression))),
            _ => return None,
        })
    }

    fn local(&self, name: &str) -> Option<DefinitionId> {
        let declared = self.outline.look_up(self.scope, name).and_then(|all| all.last().copied());
        // A wrapper for several module systems is handed `exports` in ways that are not followed.
        let is_vague = |id: DefinitionId| matches!(self.outline.definitions[id].kind, Kind::Variable);
        if name == "exports" && declared.is_none_or(is_vague) { Some(ROOT) } else { declared }
    }

    fn object(&mut self, object: &'t ObjectExpression<'a>) -> DefinitionId {
        let id = self.outline.add(Definition::new(Kind::Object, span(object)));
        for property in &object.properties {
            match property {
                ObjectPropertyKind::SpreadProperty(spread) => {
                    let base = Reference::to(Root::Definition(self.value(&spread.argument)));
                    self.outline.definitions[id].bases.push(base);
                }
                ObjectPropertyKind::ObjectProperty(property) => {
                    let name = member_name(&property.key);
                    let value = match property.kind {
                        PropertyKind::Init => self.value(&property.value),
                        PropertyKind::Get | PropertyKind::Set => self.given_by_getter(&property.value),
                    };
                    self.store(Owner { id, is_prototype: false }, name.as_deref(), value, property.span);
                }
            }
        }
        id
    }

    /// What a function that only returns something gives.
    pub(super) fn given_by_getter(&mut self, getter: &'t Expression<'a>) -> DefinitionId {
        let statements = match getter {
            Expression::FunctionExpression(function) => function.body.as_ref().map(|body| &body.statements),
            Expression::ArrowFunctionExpression(arrow) => match &arrow.body {
                ArrowFunctionBody::FunctionBody(body) => Some(&body.statements),
                value => return self.later_value(value.to_expression()),
            },
            _ => None,
        };
        match statements.map(|statements| &statements[..]) {
            Some([Statement::ReturnStatement(only)]) if let Some(value) = &only.argument => self.later_value(value),
            _ => {
                let warnings = statements.map(|statements| super::helpers::warnings_in(statements)).unwrap_or_default();
                self.outline.add(Definition { warnings, ..Definition::new(Kind::Variable, span(getter)) })
            }
        }
    }

    /// A name in a getter means what it comes to hold.
    fn later_value(&mut self, value: &'t Expression<'a>) -> DefinitionId {
        match value {
            Expression::Identifier(name) => self.outline.add_alias(self.named(&name.name), span(value)),
            _ => self.value(value),
        }
    }

    fn assignment(&mut self, assignment: &'t AssignmentExpression<'a>) -> DefinitionId {
        let (value, start) = (self.value(&assignment.right), assignment.span.start);
        if !assignment.operator.is_assign() && !assignment.operator.is_logical() {
            return value;
        }
        match &assignment.left {
            AssignmentTarget::AssignmentTargetIdentifier(name) if name.name != "exports" => {
                let mut scopes = std::iter::successors(Some(self.scope), |scope| self.outline.scopes[*scope].parent);
                let scope = scopes.find(|scope| self.outline.scopes[*scope].names.contains_key(name.name.as_str()));
                self.outline.scopes[scope.unwrap_or(ROOT)].names.insert(name.name.to_string(), vec![value]);
            }
            AssignmentTarget::StaticMemberExpression(member) if is_module_exports(member) && value != ROOT => {
                self.outline.definitions[ROOT].refers_to = Some(Reference::to(Root::Definition(value)));
                self.document(value, start);
            }
            target => {
                if let Some(member) = target.as_member_expression()
                    && let Some(owner) = self.owner(member.object())
                {
                    self.store(owner, member.static_property_name(), value, Span::new(start, assignment.span.end));
                }
            }
        }
        value
    }

    pub(super) fn owner(&mut self, object: &'t Expression<'a>) -> Option<Owner> {
        let plain = |id| Some(Owner { id, is_prototype: false });
        match object.get_inner_expression() {
            Expression::Identifier(name) => plain(self.local(&name.name)?),
            Expression::StaticMemberExpression(member) if is_module_exports(member) => plain(ROOT),
            Expression::StaticMemberExpression(member) => {
                let outer = self.owner(&member.object)?;
                if member.property.name == "prototype" {
                    return Some(Owner { is_prototype: true, ..outer });
                }
                plain(
                    *self.outline.definitions[outer.id]
                        .members
                        .get(member.property.name.as_str())?
                        .definitions
                        .last()?,
                )
            }
            inner @ Expression::AssignmentExpression(_) => plain(self.value(inner)),
            _ => None,
        }
    }

    /// `name` is `None` if it is computed. `written` is the property or the assignment.
    pub(super) fn store(&mut self, owner: Owner, name: Option<&str>, value: DefinitionId, written: Span) {
        let start = written.start;
        let Some(name) = name else { return self.outline.definitions[owner.id].open_because = Some(COMPUTED) };
        if name == "prototype" {
            return self.outline.definitions[owner.id].bases.push(Reference::to(Root::Definition(value)));
        }
        if name == "constructor" || name == "exports" && owner.id == value {
            return;
        }
        // A member that was made in place starts with its name.
        let definition = &mut self.outline.definitions[value];
        if (start..written.end).contains(&definition.head.start) && definition.kind != Kind::Module {
            (definition.head.start, definition.span.start) = (start, start);
        }
        self.outline.definitions[owner.id].members.remove(name);
        self.add_member(owner.id, name, Member { is_of_instance: owner.is_prototype, ..Member::public(value) }, start);
    }

    /// Goes through the body of one of the script's own functions, the first time that it is called.
    pub(super) fn run(&mut self, function: DefinitionId, arguments: &[DefinitionId]) -> Option<DefinitionId> {
        let body = self.uncalled.remove(&function)?;
        let outer = (self.scope, self.returned.take());
        self.scope = self.outline.add_scope(body.scope);
        for (position, parameter) in body.parameters.items.iter().enumerate() {
            let given = arguments.get(position).copied();
            let id = given.unwrap_or_else(|| self.outline.add(Definition::new(Kind::Variable, span(parameter))));
            self.bind(&parameter.pattern, id, false);
        }
        self.block(body.statements);
        let returned = self.returned;
        (self.scope, self.returned) = outer;
        returned
    }
}

/// A wrapper may know `module` by a longer name.
fn is_module_exports(member: &StaticMemberExpression) -> bool {
    let is_module = |name: &str| name == "module" || name.ends_with("Module");
    member.property.name == "exports"
        && member.object.get_identifier_reference().is_some_and(|name| is_module(&name.name))
}
