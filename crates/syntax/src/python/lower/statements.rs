//! Lowers a module's statements.

use foldhash::HashSet;
use ruff_python_ast::{
    self as ast, ExceptHandler, Expr, ModModule, Parameters, Stmt,
    visitor::source_order::{self, SourceOrderVisitor},
};
use ruff_text_size::Ranged;

use super::annotations::{asks_what_there_is, expects_a_gap, suppresses_a_gap};
use super::guards::{Guards, Meaning};
use crate::{
    flow::{
        builder::{Builder, Scope},
        lowered::Flow,
        nodes::{EXPORTS, Item, Key, Node, NodeId, Role, Span, Spelling, VariableId},
    },
    python::names::last_name,
};

/// The tree must have been found shallow enough to walk.
pub fn lower(source: &str, module: &ModModule, flow: Builder) -> Flow {
    let mut lowering = Lowering {
        flow,
        source,
        class: None,
        base: None,
        outer_names: HashSet::default(),
        guards: Guards::new(source),
    };
    lowering.visit_body(&module.body);
    lowering.flow.finish(true)
}

pub(super) struct Lowering<'a> {
    pub(super) flow: Builder,
    pub(super) source: &'a str,
    /// Set directly in the body of a class, which with its instances is one variable.
    pub(super) class: Option<OpenClass>,
    /// What `super()` stands for.
    pub(super) base: Option<NodeId>,
    /// The names that the function declares `global` or `nonlocal`.
    outer_names: HashSet<&'a str>,
    guards: Guards<'a>,
}

#[derive(Clone, Copy)]
pub(super) struct OpenClass {
    variable: VariableId,
    constructor: Option<NodeId>,
}

pub(super) fn span(node: &impl Ranged) -> Span {
    Span { start: node.start().to_u32(), end: node.end().to_u32() }
}

impl<'a> Lowering<'a> {
    fn branch(&mut self, body: &'a [Stmt]) {
        self.flow.enter_branch();
        self.visit_body(body);
        self.flow.leave_branch();
    }

    fn assign_name(&mut self, name: &'a str, value: NodeId) {
        self.assign_name_as(name, value, Meaning::Other);
    }

    fn assign_name_as(&mut self, name: &'a str, value: NodeId, meaning: Meaning) {
        self.guards.note_assignment(name, if self.flow.is_top_level() { meaning } else { Meaning::Other });
        if let Some(class) = self.class {
            let item = self.flow.named(name, value);
            self.flow.field(class.variable, item);
        }
        let variable = match self.outer_names.contains(name) {
            true => self.flow.variable(name),
            false => self.flow.declare(name, Scope::Function),
        };
        self.flow.define(variable, value);
    }

    pub(super) fn assign(&mut self, target: &'a Expr, value: NodeId, at: Span) {
        match target {
            Expr::Name(name) => self.assign_name(&name.id, value),
            Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                for (index, target) in elts.iter().enumerate() {
                    let key = self.flow.number(index as f64);
                    let element = self.flow.index(value, key);
                    self.assign(target, element, at);
                }
            }
            Expr::Starred(rest) => self.assign(&rest.value, value, at),
            _ => {
                self.guards.note_store(&self.source[target.range()]);
                let target = self.member(target);
                self.flow.store(target, value, at);
            }
        }
    }

    /// A method's first parameter is `receiver`, and is not counted among those that a call gives.
    pub(super) fn function(
        &mut self,
        parameters: Option<&'a Parameters>,
        receiver: Option<VariableId>,
        body: impl FnOnce(&mut Self),
    ) -> NodeId {
        let named = || parameters.into_iter().flat_map(Parameters::iter_non_variadic_params);
        let defaults: Vec<_> = named().map(|parameter| Some(self.expression(parameter.default.as_ref()?))).collect();
        let types: Vec<_> = named().map(|parameter| self.declared(parameter.annotation(), None)).collect();
        let (class, outer_names) = (self.class.take(), std::mem::take(&mut self.outer_names));
        self.flow.enter_function(Role::Plain);
        for (index, (parameter, default)) in named().zip(defaults).enumerate() {
            let name = parameter.name().as_str();
            if let (Some(receiver), 0) = (receiver, index) {
                self.flow.declare_as(name, receiver);
                continue;
            }
            let given = self.flow.parameter(Some(name));
            let value = default.map_or(given, |default| self.flow.group(Node::Either, [given, default]));
            self.assign_name(name, types[index].unwrap_or(value));
        }
        for rest in parameters.into_iter().flat_map(|all| all.vararg.iter().chain(&all.kwarg)) {
            let first = self.flow.parameter(None);
            let value = self.flow.group(Node::List, [first]);
            self.assign_name(&rest.name, value);
        }
        body(self);
        (self.class, self.outer_names) = (class, outer_names);
        self.flow.leave_function()
    }

    fn decorate(&mut self, decorators: &'a [ast::Decorator], value: NodeId) {
        for decorator in decorators {
            let callee = self.expression(&decorator.expression);
            self.flow.call(callee, vec![value.into()], false, span(decorator));
        }
    }

    fn define_function(&mut self, function: &'a ast::StmtFunctionDef) {
        // Annotations are evaluated as the function is defined.
        for annotation in
            function.parameters.iter().filter_map(|each| each.annotation()).chain(function.returns.as_deref())
        {
            self.annotation(annotation);
        }
        let is_static =
            function.decorator_list.iter().any(|decorator| last_name(&decorator.expression) == "staticmethod");
        let receiver = self.class.map(|class| class.variable).filter(|_| !is_static);
        let returned = self.declared(function.returns.as_deref(), None);
        let value = self.function(Some(&function.parameters), receiver, |this| {
            returned.into_iter().for_each(|value| this.flow.give_back(value));
            this.visit_body(&function.body);
        });
        self.decorate(&function.decorator_list, value);
        // A decorator can give back anything, and so a function that seems to hide one of these may be it.
        let may_be_builtin = !function.decorator_list.is_empty() && matches!(function.name.as_str(), "exec" | "eval");
        if may_be_builtin && self.class.is_none() {
            let builtins = self.load("builtins", span(&function.name));
            let builtin = self.flow.member(builtins, &function.name);
            let either = self.flow.group(Node::Either, vec![value, builtin]);
            return self.assign_name(&function.name, either);
        }
        // A method does not hide a builtin from the other methods.
        let Some(class) = &mut self.class else { return self.assign_name(&function.name, value) };
        if function.name.as_str() == "__init__" {
            class.constructor = Some(value);
            self.flow.set_role(value, Role::Constructor);
        }
        let is_property = |decorator: &ast::Decorator| last_name(&decorator.expression).ends_with("property");
        let is_read_as_a_value = self.flow.is_as_written() && function.decorator_list.iter().any(is_property);
        let value =
            if is_read_as_a_value { self.flow.call(value, Vec::new(), false, span(&function.name)) } else { value };
        let item = self.flow.named(&function.name, value);
        self.flow.field(class.variable, item);
    }

    /// Most annotations are types, and cannot do anything.
    fn annotation(&mut self, annotation: &'a Expr) {
        if !self.flow.is_as_written() && self.source[annotation.range()].contains('(') {
            self.expression(annotation);
        }
    }

    fn define_class(&mut self, class: &'a ast::StmtClassDef) {
        let bases = class.arguments.as_ref().map(|arguments| self.arguments(arguments)).unwrap_or_default();
        let variable = self.flow.new_variable();
        for base in bases.iter().filter(|base| base.key == Key::None) {
            self.flow.field(variable, Item { key: Key::Spread, value: base.value });
        }
        let base = bases.first().map(|base| base.value);
        let outer =
            (self.class.replace(OpenClass { variable, constructor: None }), std::mem::replace(&mut self.base, base));
        self.flow.enter_scope(Scope::Function);
        self.visit_body(&class.body);
        self.flow.leave_scope();
        let mut constructor = self.class.and_then(|class| class.constructor);
        if constructor.is_none() && (base.is_none() || !self.flow.is_as_written()) {
            self.flow.enter_function(Role::Constructor);
            if let Some(base) = base {
                let inherited = self.flow.member(base, "__init__");
                self.flow.call(inherited, Vec::new(), false, span(&class.name));
            }
            constructor = Some(self.flow.leave_function());
        }
        (self.class, self.base) = outer;
        constructor.into_iter().for_each(|constructor| self.flow.hoist(variable, constructor));
        let value = self.flow.add(Node::Read(variable));
        self.decorate(&class.decorator_list, value);
        self.assign_name(&class.name, value);
    }

    fn load(&mut self, module: &str, at: Span) -> NodeId {
        let name = self.flow.text(module, at.start, Spelling::Plain);
        self.flow.import(name, at)
    }

    fn import(&mut self, alias: &'a ast::Alias) {
        let mut value = self.load(&alias.name, span(alias));
        let top = alias.name.split('.').next().unwrap_or_default();
        if alias.asname.is_none() && top.len() < alias.name.len() {
            value = self.load(top, span(alias));
        }
        let name = alias.asname.as_deref().unwrap_or(top);
        self.assign_name_as(name, value, Meaning::of_module(&alias.name));
    }

    fn import_from(&mut self, import: &'a ast::StmtImportFrom) {
        let name = ".".repeat(import.level as usize) + import.module.as_deref().unwrap_or_default();
        let module = self.load(&name, span(import));
        for alias in &import.names {
            if alias.name.as_str() == "*" {
                self.flow.field(EXPORTS, Item { key: Key::Spread, value: module });
                self.guards.note_star(&name);
                continue;
            }
            let value = self.flow.member(module, &alias.name);
            self.flow.place(value, span(alias).start);
            // The name may be that of a module, which this loads.
            self.flow.import(value, span(alias));
            let own_name = alias.asname.as_deref().unwrap_or(&alias.name);
            self.assign_name_as(own_name, value, Meaning::of_member(&name, &alias.name));
        }
    }

    fn conditional(&mut self, statement: &'a ast::StmtIf) {
        if self.flow.is_as_written() && asks_what_there_is(&self.source[statement.test.range()]) {
            self.flow.guard(span(statement));
        }
        self.guarded(&statement.test, &statement.body);
        for clause in &statement.elif_else_clauses {
            match &clause.test {
                Some(test) => self.guarded(test, &clause.body),
                None => self.branch(&clause.body),
            }
        }
    }

    fn guarded(&mut self, test: &'a Expr, body: &'a [Stmt]) {
        self.expression(test);
        match self.guards.role_of(test) {
            Some(role) if self.flow.is_top_level() => {
                self.flow.enter_function(role);
                self.visit_body(body);
                self.flow.leave_function();
            }
            _ => self.branch(body),
        }
    }

    fn for_loop(&mut self, statement: &'a ast::StmtFor) {
        let sequence = self.expression(&statement.iter);
        let is_endless =
            statement.iter.as_call_expr().is_some_and(|call| matches!(last_name(&call.func), "count" | "cycle"));
        if let Some(element) = self.flow.enter_loop(Some(sequence)) {
            self.assign(&statement.target, element, span(&*statement.target));
        }
        self.visit_body(&statement.body);
        self.flow.leave_loop(is_endless.then(|| span(statement)));
        self.branch(&statement.orelse);
    }

    fn while_loop(&mut self, statement: &'a ast::StmtWhile) {
        self.expression(&statement.test);
        self.flow.enter_loop(None);
        self.visit_body(&statement.body);
        let is_endless = matches!(&self.source[statement.test.range()], "True" | "1" | "not False" | "not 0");
        self.flow.leave_loop(is_endless.then(|| span(statement)));
        self.branch(&statement.orelse);
    }

    fn attempt(&mut self, statement: &'a ast::StmtTry) {
        if self.flow.is_as_written()
            && statement.handlers.iter().any(|handler| expects_a_gap(handler, statement, self.source))
        {
            self.flow.guard(span(statement));
        }
        self.branch(&statement.body);
        for ExceptHandler::ExceptHandler(handler) in &statement.handlers {
            handler.type_.iter().for_each(|kind| self.visit_expr(kind));
            self.branch(&handler.body);
        }
        self.branch(&statement.orelse);
        self.visit_body(&statement.finalbody);
    }

    fn augment(&mut self, assignment: &'a ast::StmtAugAssign) {
        let before =
            if assignment.target.is_name_expr() { self.expression(&assignment.target) } else { self.flow.unknown() };
        let operand = self.expression(&assignment.value);
        let value = match assignment.op {
            ast::Operator::Add => self.flow.accumulate(before, operand),
            _ => self.flow.group(Node::Mix, [before, operand]),
        };
        self.assign(&assignment.target, value, span(assignment));
    }
}

impl<'a> SourceOrderVisitor<'a> for Lowering<'a> {
    fn visit_expr(&mut self, expression: &'a Expr) {
        self.expression(expression);
    }

    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::FunctionDef(function) => self.define_function(function),
            Stmt::ClassDef(class) => self.define_class(class),
            Stmt::Import(import) => import.names.iter().for_each(|alias| self.import(alias)),
            Stmt::ImportFrom(import) => self.import_from(import),
            Stmt::If(statement) => self.conditional(statement),
            Stmt::For(statement) => self.for_loop(statement),
            Stmt::While(statement) => self.while_loop(statement),
            Stmt::Try(statement) => self.attempt(statement),
            Stmt::AugAssign(assignment) => self.augment(assignment),
            Stmt::Assign(assignment) => {
                let value = self.expression(&assignment.value);
                for target in &assignment.targets {
                    match target {
                        Expr::Name(name) => {
                            self.assign_name_as(&name.id, value, Meaning::of_assignment(&name.id, &assignment.value));
                        }
                        _ => self.assign(target, value, span(assignment)),
                    }
                }
            }
            Stmt::AnnAssign(assignment) => {
                self.annotation(&assignment.annotation);
                let value = assignment.value.as_ref().map(|value| self.expression(value));
                if let Some(value) = self.declared(Some(&assignment.annotation), value).or(value) {
                    self.assign(&assignment.target, value, span(assignment));
                }
            }
            Stmt::With(statement) => {
                if self.flow.is_as_written() && suppresses_a_gap(statement, self.source) {
                    self.flow.guard(span(statement));
                }
                for item in &statement.items {
                    let value = self.expression(&item.context_expr);
                    item.optional_vars.iter().for_each(|target| self.assign(target, value, span(item)));
                }
                self.visit_body(&statement.body);
            }
            Stmt::Return(ast::StmtReturn { value: Some(value), .. }) => {
                let value = self.expression(value);
                self.flow.give_back(value);
            }
            Stmt::Return(_) | Stmt::Raise(_) => {
                source_order::walk_stmt(self, statement);
                self.flow.exit();
            }
            Stmt::Break(_) => self.flow.break_loop(),
            Stmt::Global(ast::StmtGlobal { names, .. }) | Stmt::Nonlocal(ast::StmtNonlocal { names, .. }) => {
                self.outer_names.extend(names.iter().map(ast::Identifier::as_str));
            }
            Stmt::Expr(docstring) if docstring.value.is_string_literal_expr() => {}
            _ => source_order::walk_stmt(self, statement),
        }
    }

    fn visit_match_case(&mut self, case: &'a ast::MatchCase) {
        case.guard.iter().for_each(|guard| self.visit_expr(guard));
        self.branch(&case.body);
    }
}
