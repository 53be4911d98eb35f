//! Lowers a script's statements.

use std::{cell::OnceCell, sync::LazyLock};

use oxc::{
    ast::ast::*,
    ast_visit::{Visit, walk},
    semantic::ScopeFlags,
    span::GetSpan,
};
use regex::bytes::Regex;

use crate::flow::{
    builder::{Builder, Scope},
    lowered::Flow,
    nodes::{EXPORTS, Item, KEYS, Key, Node, NodeId, RANGE, Role, Span, VariableId},
};
use crate::patterns::compile;

pub fn lower(program: &Program, flow: Builder) -> Flow {
    let mut lowering = Lowering {
        flow,
        source: program.source_text,
        class: None,
        switches: 0,
        functions: 0,
        has_real_main: OnceCell::new(),
    };
    lowering.visit_statements(&program.body);
    lowering.flow.finish(false)
}

pub(super) struct Lowering<'s> {
    pub(super) flow: Builder,
    pub(super) source: &'s str,
    pub(super) class: Option<OpenClass>,
    /// How many `switch` statements are open within the innermost loop, and would take its `break`.
    switches: usize,
    /// How many functions with their own `arguments` are open.
    pub(super) functions: usize,
    /// Whether `require.main` and `module` are left as Node made them.
    has_real_main: OnceCell<bool>,
}

static MAY_FAKE_MAIN: LazyLock<Regex> =
    LazyLock::new(|| compile(r"(^|[^.\w$])(module|require\.main|import\.meta\.main)\s*=[^=>]|\bmain\s*:\s*module\b"));

/// A class and its instances are one variable, which `this` reads.
#[derive(Clone, Copy)]
pub(super) struct OpenClass {
    pub(super) variable: VariableId,
    pub(super) base: Option<NodeId>,
}

pub(super) fn span(node: &impl GetSpan) -> Span {
    let span = node.span();
    Span { start: span.start, end: span.end }
}

/// Whether a loop's test is `true`, `1`, `!0` or `i < Infinity`.
fn never_fails(test: &Expression) -> bool {
    match test.without_parentheses() {
        Expression::BooleanLiteral(literal) => literal.value,
        Expression::NumericLiteral(literal) => literal.value != 0.0,
        Expression::UnaryExpression(not) if not.operator.is_not() => match not.argument.without_parentheses() {
            Expression::UnaryExpression(again) if again.operator.is_not() => never_fails(&again.argument),
            operand => operand.is_number_0(),
        },
        Expression::ArrayExpression(_) | Expression::ObjectExpression(_) => true,
        Expression::BinaryExpression(test) if test.operator.is_compare() => match test.right.without_parentheses() {
            Expression::BinaryExpression(ratio) => {
                ratio.operator == BinaryOperator::Division && ratio.right.is_number_0()
            }
            Expression::StaticMemberExpression(member) => member.property.name == "POSITIVE_INFINITY",
            bound => bound.is_specific_id("Infinity"),
        },
        _ => false,
    }
}

/// `require.main === module` in either order, or `import.meta.main`, alone or with further conditions.
fn is_main_test(test: &Expression) -> bool {
    match test.without_parentheses() {
        Expression::LogicalExpression(both) if both.operator.is_and() => {
            is_main_test(&both.right) || is_main_test(&both.left)
        }
        Expression::StaticMemberExpression(member) => {
            member.property.name == "main" && matches!(member.object, Expression::ImportMeta(_))
        }
        Expression::BinaryExpression(test) => {
            let sides = [&test.left, &test.right];
            matches!(test.operator, BinaryOperator::Equality | BinaryOperator::StrictEquality)
                && sides.iter().any(|side| side.is_specific_member_access("require", "main"))
                && sides.iter().any(|side| side.is_specific_id("module"))
        }
        _ => false,
    }
}

impl<'a> Lowering<'_> {
    pub(super) fn branch<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.flow.enter_branch();
        let lowered = lower(self);
        self.flow.leave_branch();
        lowered
    }

    fn block(&mut self, lower: impl FnOnce(&mut Self)) {
        self.flow.enter_scope(Scope::Block);
        lower(self);
        self.flow.leave_scope();
    }

    pub(super) fn function(&mut self, function: &Function<'a>) -> NodeId {
        self.flow.enter_function(Role::Plain);
        self.parameters_and_body(function);
        self.flow.leave_function()
    }

    fn parameters_and_body(&mut self, function: &Function<'a>) {
        self.functions += 1;
        self.parameters(&function.params);
        self.return_type(function.return_type.as_deref());
        if let Some(body) = &function.body {
            self.visit_statements(&body.statements);
        }
        self.functions -= 1;
    }

    pub(super) fn arrow(&mut self, arrow: &ArrowFunctionExpression<'a>) -> NodeId {
        self.flow.enter_function(Role::Plain);
        self.parameters(&arrow.params);
        self.return_type(arrow.return_type.as_deref());
        match arrow.body.as_expression() {
            Some(value) => {
                let value = self.expression(value);
                self.flow.give_back(value);
            }
            None => self.visit_arrow_function_body(&arrow.body),
        }
        self.flow.leave_function()
    }

    pub(super) fn class(&mut self, class: &Class<'a>) -> NodeId {
        self.visit_decorators(&class.decorators);
        let base = class.heritage_expression().map(|base| self.expression(base));
        let variable = self.flow.new_variable();
        let outer = self.class.replace(OpenClass { variable, base });
        if let Some(value) = base {
            self.flow.field(variable, Item { key: Key::Spread, value });
        }
        let constructor = self.constructor(class, base);
        let has_constructor = || {
            class
                .body
                .body
                .iter()
                .any(|element| element.method_definition_kind().is_some_and(|kind| kind.is_constructor()))
        };
        if !self.flow.is_as_written() || base.is_none() || has_constructor() {
            self.flow.hoist(variable, constructor);
        }
        for element in &class.body.body {
            match element {
                ClassElement::MethodDefinition(method) if method.kind.is_constructor() => {}
                ClassElement::MethodDefinition(method) => {
                    self.visit_decorators(&method.decorators);
                    let (key, value) = (self.key(&method.key), self.function(&method.value));
                    self.flow.field(variable, Item { key, value });
                }
                ClassElement::PropertyDefinition(field) if field.r#static => self.class_field(field),
                ClassElement::PropertyDefinition(_) => {}
                other => self.block(|this| this.visit_class_element(other)),
            }
        }
        self.class = outer;
        self.flow.add(Node::Read(variable))
    }

    /// All that making an instance runs.
    fn constructor(&mut self, class: &Class<'a>, base: Option<NodeId>) -> NodeId {
        self.flow.enter_function(Role::Constructor);
        let mut is_written = false;
        for element in &class.body.body {
            match element {
                ClassElement::MethodDefinition(method) if method.kind.is_constructor() => {
                    is_written = true;
                    self.parameters_and_body(&method.value);
                }
                ClassElement::PropertyDefinition(field) if !field.r#static => self.class_field(field),
                _ => {}
            }
        }
        if let Some((base, written)) =
            base.zip(class.heritage_expression()).filter(|_| !is_written && !self.flow.is_as_written())
        {
            self.flow.call(base, Vec::new(), false, span(written));
        }
        self.flow.leave_function()
    }

    fn class_field(&mut self, field: &PropertyDefinition<'a>) {
        self.visit_decorators(&field.decorators);
        let key = self.key(&field.key);
        let Some(class) = self.class else { return };
        let value = field.value.as_ref().map(|value| self.expression(value));
        if let Some(value) = self.annotated(value, field.type_annotation.as_deref()) {
            self.flow.field(class.variable, Item { key, value });
        }
    }

    pub(super) fn declare_function(&mut self, function: &Function<'a>) -> NodeId {
        let value = self.function(function);
        if let Some(name) = function.id.as_ref().filter(|_| function.body.is_some()) {
            let variable = self.flow.declare(&name.name, Scope::Block);
            self.flow.hoist(variable, value);
        }
        value
    }

    pub(super) fn declare_class(&mut self, class: &Class<'a>) -> NodeId {
        let value = self.class(class);
        if let Some(name) = class.id.as_ref().filter(|_| !class.declare) {
            let variable = self.flow.declare(&name.name, Scope::Block);
            self.flow.define(variable, value);
        }
        value
    }

    /// `bind` is given the element of each round, if the loop goes through a `sequence`.
    fn loop_body(
        &mut self,
        sequence: Option<NodeId>,
        bind: impl FnOnce(&mut Self, NodeId),
        body: &Statement<'a>,
        endless: Option<Span>,
    ) {
        let switches = std::mem::take(&mut self.switches);
        if let Some(element) = self.flow.enter_loop(sequence) {
            bind(self, element);
        }
        self.visit_statement(body);
        self.flow.leave_loop(endless);
        self.switches = switches;
    }

    fn loop_over(&mut self, left: &ForStatementLeft<'a>, sequence: NodeId, body: &Statement<'a>) {
        let bind = |this: &mut Self, element| match left {
            ForStatementLeft::VariableDeclaration(declaration) => {
                for declarator in &declaration.declarations {
                    this.bind(&declarator.id, element, scope_of(declaration));
                }
            }
            target => this.assign(target.to_assignment_target(), element, span(target)),
        };
        self.block(|this| this.loop_body(Some(sequence), bind, body, None));
    }

    fn for_loop(&mut self, statement: &ForStatement<'a>) {
        if let Some(init) = &statement.init {
            self.visit_for_statement_init(init);
        }
        let counter = self.counter(statement);
        if counter.is_none() {
            statement
                .test
                .iter()
                .chain(&statement.update)
                .for_each(|part| self.branch(|this| this.visit_expression(part)));
        }
        let endless = statement.test.as_ref().is_none_or(never_fails).then(|| span(statement));
        let bind = |this: &mut Self, element| counter.iter().for_each(|(name, _)| this.flow.define(*name, element));
        self.loop_body(counter.map(|(_, numbers)| numbers), bind, &statement.body, endless);
    }

    /// For `i < end; i += step`, the variable and its numbers.
    fn counter(&mut self, statement: &ForStatement<'a>) -> Option<(VariableId, NodeId)> {
        let Some(Expression::BinaryExpression(test)) = &statement.test else { return None };
        let name = test.left.get_identifier_reference().filter(|_| test.operator == BinaryOperator::LessThan)?.name;
        let step = match statement.update.as_ref()? {
            Expression::UpdateExpression(update) if update.argument.get_identifier_name() == Some(&name) => 1.0,
            Expression::AssignmentExpression(update) if update.operator == AssignmentOperator::Addition => {
                let Expression::NumericLiteral(step) = &update.right else { return None };
                (update.left.get_identifier_name() == Some(&name)).then_some(step.value)?
            }
            _ => return None,
        };
        let bounds = [self.flow.read(&name), self.expression(&test.right), self.flow.number(step)];
        Some((self.flow.variable(&name), self.flow.call_global(RANGE, bounds.map(Item::from).into(), span(&**test))))
    }

    pub(super) fn export(&mut self, name: &str, value: NodeId) {
        let item = self.flow.named(name, value);
        self.flow.field(EXPORTS, item);
    }
}

impl<'a> Visit<'a> for Lowering<'_> {
    fn visit_expression(&mut self, expression: &Expression<'a>) {
        self.expression(expression);
    }

    fn visit_jsx_attribute_value(&mut self, value: &JSXAttributeValue<'a>) {
        match value {
            JSXAttributeValue::StringLiteral(text) => {
                self.flow.string(&text.value, &text.value, text.span.start);
            }
            other => walk::walk_jsx_attribute_value(self, other),
        }
    }

    fn visit_ts_type(&mut self, _: &TSType<'a>) {}

    fn visit_jsx_opening_element(&mut self, element: &JSXOpeningElement<'a>) {
        if self.flow.is_as_written() { self.component(element) } else { walk::walk_jsx_opening_element(self, element) }
    }

    fn visit_ts_interface_declaration(&mut self, interface: &TSInterfaceDeclaration<'a>) {
        if self.flow.is_as_written() {
            self.interface(interface)
        } else {
            walk::walk_ts_interface_declaration(self, interface)
        }
    }

    fn visit_ts_type_alias_declaration(&mut self, alias: &TSTypeAliasDeclaration<'a>) {
        if self.flow.is_as_written() {
            let value = self.of_type(&alias.type_annotation, None);
            let variable = self.flow.declare(&alias.id.name, Scope::Block);
            self.flow.hoist(variable, value);
        }
    }

    fn visit_function(&mut self, function: &Function<'a>, _: ScopeFlags) {
        self.declare_function(function);
    }

    fn visit_class(&mut self, class: &Class<'a>) {
        self.declare_class(class);
    }

    fn visit_module_declaration(&mut self, declaration: &ModuleDeclaration<'a>) {
        self.module_declaration(declaration);
    }

    fn visit_ts_import_equals_declaration(&mut self, declaration: &TSImportEqualsDeclaration<'a>) {
        if let TSModuleReference::ExternalModuleReference(module) = &declaration.module_reference {
            let value = self.import(&module.expression);
            let variable = self.flow.declare(&declaration.id.name, Scope::Block);
            self.flow.hoist(variable, value);
        }
    }

    fn visit_ts_enum_declaration(&mut self, declaration: &TSEnumDeclaration<'a>) {
        let mut members = Vec::new();
        for member in &declaration.body.members {
            let Some(value) = member.initializer.as_ref().map(|value| self.expression(value)) else { continue };
            members.push(self.flow.named(&member.id.static_name(), value));
        }
        let (variable, value) =
            (self.flow.declare(&declaration.id.name, Scope::Block), self.flow.group(Node::Object, members));
        self.flow.define(variable, value);
    }

    fn visit_variable_declaration(&mut self, declaration: &VariableDeclaration<'a>) {
        let scope = scope_of(declaration);
        for declarator in declaration.declarations.iter().filter(|_| !declaration.declare) {
            let value = declarator.init.as_ref().map(|init| self.expression(init));
            match (self.annotated(value, declarator.type_annotation.as_deref()), declarator.id.get_binding_identifier())
            {
                (Some(value), _) => self.bind(&declarator.id, value, scope),
                (None, Some(name)) => drop(self.flow.declare(&name.name, scope)),
                (None, None) => {}
            }
        }
    }

    fn visit_block_statement(&mut self, block: &BlockStatement<'a>) {
        self.block(|this| this.visit_statements(&block.body));
    }

    fn visit_if_statement(&mut self, statement: &IfStatement<'a>) {
        let test = self.expression(&statement.test);
        self.flow.test(test);
        let has_real_names = || !MAY_FAKE_MAIN.is_match(self.source.as_bytes());
        if is_main_test(&statement.test) && self.flow.is_top_level() && *self.has_real_main.get_or_init(has_real_names)
        {
            self.flow.enter_function(Role::Main);
            self.visit_statement(&statement.consequent);
            self.flow.leave_function();
        } else {
            self.branch(|this| this.visit_statement(&statement.consequent));
        }
        if let Some(alternate) = &statement.alternate {
            self.branch(|this| this.visit_statement(alternate));
        }
    }

    fn visit_switch_statement(&mut self, statement: &SwitchStatement<'a>) {
        self.expression(&statement.discriminant);
        self.switches += 1;
        self.block(|this| statement.cases.iter().for_each(|case| this.branch(|this| this.visit_switch_case(case))));
        self.switches -= 1;
    }

    fn visit_try_statement(&mut self, statement: &TryStatement<'a>) {
        if statement.handler.is_some() {
            self.flow.guard(span(&*statement.block));
        }
        self.branch(|this| this.visit_block_statement(&statement.block));
        if let Some(handler) = &statement.handler {
            self.flow.enter_branch();
            self.block(|this| {
                if let Some(parameter) = &handler.param {
                    let error = this.flow.unknown();
                    this.bind(&parameter.pattern, error, Scope::Block);
                }
                this.visit_block_statement(&handler.body);
            });
            self.flow.leave_branch();
        }
        statement.finalizer.iter().for_each(|block| self.visit_block_statement(block));
    }

    fn visit_for_statement(&mut self, statement: &ForStatement<'a>) {
        self.block(|this| this.for_loop(statement));
    }

    fn visit_for_of_statement(&mut self, statement: &ForOfStatement<'a>) {
        let sequence = self.expression(&statement.right);
        self.loop_over(&statement.left, sequence, &statement.body);
    }

    fn visit_for_in_statement(&mut self, statement: &ForInStatement<'a>) {
        let object = self.expression(&statement.right);
        let keys = self.flow.call_global(KEYS, vec![object.into()], span(&statement.right));
        self.loop_over(&statement.left, keys, &statement.body);
    }

    fn visit_while_statement(&mut self, statement: &WhileStatement<'a>) {
        self.expression(&statement.test);
        self.loop_body(None, |_, _| {}, &statement.body, never_fails(&statement.test).then(|| span(statement)));
    }

    fn visit_do_while_statement(&mut self, statement: &DoWhileStatement<'a>) {
        self.loop_body(None, |_, _| {}, &statement.body, never_fails(&statement.test).then(|| span(statement)));
        self.expression(&statement.test);
    }

    fn visit_return_statement(&mut self, statement: &ReturnStatement<'a>) {
        match &statement.argument {
            Some(value) => {
                let value = self.expression(value);
                self.flow.give_back(value);
            }
            None => self.flow.exit(),
        }
    }

    fn visit_throw_statement(&mut self, statement: &ThrowStatement<'a>) {
        walk::walk_throw_statement(self, statement);
        self.flow.exit();
    }

    fn visit_break_statement(&mut self, statement: &BreakStatement<'a>) {
        if statement.label.is_some() {
            self.flow.exit();
        } else if self.switches == 0 {
            self.flow.break_loop();
        }
    }

    fn visit_continue_statement(&mut self, statement: &ContinueStatement<'a>) {
        if statement.label.is_some() {
            self.flow.exit();
        }
    }
}

pub fn scope_of(declaration: &VariableDeclaration) -> Scope {
    if declaration.kind.is_var() { Scope::Function } else { Scope::Block }
}
