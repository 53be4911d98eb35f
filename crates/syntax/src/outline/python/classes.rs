//! Classes: their bases, their fields and what their instances are given.

use ruff_python_ast::{
    self as ast, Expr, Stmt,
    statement_visitor::{self, StatementVisitor},
};
use ruff_text_size::Ranged;

use super::{Outliner, span, types::last_name};
use crate::outline::model::{Callable, Definition, Kind, Member, Parameter, Passing};

/// These bases give no member that a subclass would miss.
const EMPTY_BASES: [&str; 6] = ["object", "Generic", "Protocol", "ABC", "NamedTuple", "TypedDict"];
const RECORD_DECORATORS: [&str; 4] = ["dataclass", "define", "frozen", "mutable"];

impl<'t> Outliner<'t> {
    pub(super) fn class(&mut self, class: &'t ast::StmtClassDef) {
        let mut definition = Definition::new(Kind::Class, span(class));
        definition.head.start = self.source[..class.name.start().to_usize()].rfind("class").unwrap_or_default() as u32;
        definition.head.end = class.arguments.as_ref().map_or(class.name.end(), |bases| bases.end()).to_u32();
        self.decorate(&mut definition, &class.decorator_list);
        for base in class.bases().iter().filter(|base| !EMPTY_BASES.contains(&last_name(base))) {
            match self.reference(base.as_subscript_expr().map_or(base, |generic| &generic.value)) {
                Some(base) => definition.bases.push(base),
                None => definition.open_because = Some("a base of it is computed"),
            }
        }
        let record =
            class.decorator_list.iter().find(|decorator| RECORD_DECORATORS.contains(&last_name(&decorator.expression)));
        let options = record.map_or("", |decorator| self.text(decorator));
        let is_named_tuple = class.bases().iter().any(|base| last_name(base) == "NamedTuple");
        let is_record = (record.is_some() && !options.contains("init=False")) || is_named_tuple;
        let id = self.outline.add(definition);

        let outer = (self.owner, self.scope, self.is_fallback);
        (self.owner, self.scope, self.is_fallback) = (id, self.outline.add_scope(self.scope), false);
        self.body(&class.body);
        self.add_attributes(class);
        let members = &self.outline.definitions[id].members;
        let needs_an_initialiser = is_record && !members.contains_key("__init__");
        if members.contains_key("__getattr__") {
            self.outline.definitions[id].open_because = Some("it has a `__getattr__`");
        }
        if needs_an_initialiser {
            self.add_initialiser(class, options.contains("kw_only=True"));
        }
        (self.owner, self.scope, self.is_fallback) = outer;
        self.define(&class.name, id);
    }

    /// What other methods than `__init__` store is mostly their own state.
    fn add_attributes(&mut self, class: &'t ast::StmtClassDef) {
        for method in class.body.iter().filter_map(Stmt::as_function_def_stmt) {
            let mut finder = AttributeFinder::default();
            finder.visit_body(&method.body);
            for (name, annotation, statement) in finder.found {
                let is_public = method.name.as_str() == "__init__" && !name.starts_with('_');
                if let Some(member) = self.outline.definitions[self.owner].members.get_mut(name) {
                    member.is_public |= is_public;
                    continue;
                }
                let r#type = annotation.map(|annotation| self.r#type(annotation));
                let id = self.outline.add(Definition { r#type, ..Definition::new(Kind::Variable, span(statement)) });
                self.outline.definitions[self.owner]
                    .members
                    .insert(name.to_owned(), Member { is_public, ..Member::public(id) });
            }
        }
    }

    fn add_initialiser(&mut self, class: &ast::StmtClassDef, mut is_keyword_only: bool) {
        let mut parameters = Vec::new();
        for field in class.body.iter().filter_map(Stmt::as_ann_assign_stmt) {
            let (annotation, value) = (last_name(&field.annotation), field.value.as_deref());
            is_keyword_only |= annotation == "KW_ONLY";
            let options = value
                .filter(|value| matches!(last_name(value), "field" | "Field" | "ib"))
                .map(|value| self.text(value));
            let says = |words: &str| options.is_some_and(|options| options.contains(words));
            if matches!(annotation, "ClassVar" | "KW_ONLY") || says("init=False") {
                continue;
            }
            parameters.push(Parameter {
                name: last_name(&field.target).to_owned(),
                passing: if is_keyword_only || says("kw_only=True") { Passing::Keyword } else { Passing::Either },
                is_optional: if options.is_some() { says("default") || says("factory") } else { value.is_some() },
                default: value.filter(|_| options.is_none()).map(span),
                // The field itself has that.
                r#type: None,
            });
        }
        let calls = vec![Callable { parameters, is_strict: true, ..Callable::default() }];
        let head = self.outline.definitions[self.owner].head;
        let id = self.outline.add(Definition { calls, is_record: true, ..Definition::new(Kind::Function, head) });
        self.define("__init__", id);
    }
}

/// Each `self.name = …`, with its annotation.
#[derive(Default)]
struct AttributeFinder<'t> {
    found: Vec<(&'t str, Option<&'t Expr>, &'t Stmt)>,
}

impl<'t> AttributeFinder<'t> {
    fn add(&mut self, target: &'t Expr, annotation: Option<&'t Expr>, statement: &'t Stmt) {
        match target {
            Expr::Attribute(member) if member.value.as_name_expr().is_some_and(|name| name.id == "self") => {
                self.found.push((&member.attr, annotation, statement));
            }
            Expr::Tuple(several) => several.elts.iter().for_each(|target| self.add(target, None, statement)),
            _ => {}
        }
    }
}

impl<'t> StatementVisitor<'t> for AttributeFinder<'t> {
    fn visit_stmt(&mut self, statement: &'t Stmt) {
        match statement {
            Stmt::Assign(assignment) => assignment.targets.iter().for_each(|target| self.add(target, None, statement)),
            Stmt::AnnAssign(assignment) => self.add(&assignment.target, Some(&assignment.annotation), statement),
            Stmt::FunctionDef(_) | Stmt::ClassDef(_) => {}
            _ => statement_visitor::walk_stmt(self, statement),
        }
    }
}
