//! Assignments, imports and `__all__`.

use ruff_python_ast::{self as ast, Expr, Stmt};

use super::{Outliner, span, types::last_name};
use crate::outline::model::{COMPUTED, Definition, DefinitionId, Kind, Member, Outline, ROOT, Reference, Root};

/// The special methods whose loss breaks a use. The others have a default, or are no API.
const PROTOCOLS: &str = "init call iter next len contains getitem setitem delitem enter exit aenter aexit aiter anext await fspath version \
    add sub mul matmul truediv floordiv mod pow lshift rshift and or xor invert neg int float index bytes";

impl<'t> Outliner<'t> {
    pub(super) fn body(&mut self, statements: &'t [Stmt]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn fallback(&mut self, statements: &'t [Stmt]) {
        let outer = std::mem::replace(&mut self.is_fallback, true);
        self.body(statements);
        self.is_fallback = outer;
    }

    fn statement(&mut self, statement: &'t Stmt) {
        match statement {
            Stmt::FunctionDef(function) => self.function(function),
            Stmt::ClassDef(class) => self.class(class),
            Stmt::Assign(assignment) => {
                assignment.targets.iter().for_each(|target| self.assign(target, Some(&assignment.value), statement));
            }
            Stmt::AnnAssign(assignment) => self.annotated(assignment, statement),
            Stmt::AugAssign(addition) if is_all(&addition.target) => self.list(&addition.value),
            Stmt::TypeAlias(alias) => {
                let r#type = Some(self.r#type(&alias.value));
                let id = self.outline.add(Definition { r#type, ..Definition::new(Kind::Type, span(alias)) });
                self.define(last_name(&alias.name), id);
                self.name_union(last_name(&alias.name), &alias.value);
            }
            Stmt::Import(import) => import.names.iter().for_each(|alias| self.import(alias)),
            Stmt::ImportFrom(import) => self.import_from(import),
            Stmt::Delete(deletion) => {
                for name in deletion.targets.iter().filter_map(Expr::as_name_expr) {
                    self.outline.definitions[self.owner].members.remove(name.id.as_str());
                }
            }
            Stmt::If(branches)
                if self.text(&*branches.test).contains("\"__main__\"")
                    || self.text(&*branches.test).contains("'__main__'") => {}
            Stmt::If(branches) if is_for_older_python(self.text(&*branches.test)) => {
                branches.elif_else_clauses.iter().rev().take(1).for_each(|clause| self.body(&clause.body));
                branches.elif_else_clauses.iter().rev().skip(1).for_each(|clause| self.fallback(&clause.body));
                self.fallback(&branches.body);
            }
            Stmt::If(branches) => {
                let first = self.outline.definitions.len();
                let outer = std::mem::replace(&mut self.is_conditional, true);
                self.body(&branches.body);
                self.is_conditional = outer;
                if last_name(&branches.test) == "TYPE_CHECKING"
                    && branches.elif_else_clauses.is_empty()
                    && !self.is_stub
                {
                    let imported = self.outline.definitions[first..].iter_mut().filter(|def| def.kind == Kind::Alias);
                    imported.for_each(|def| def.is_for_types = true);
                }
                branches.elif_else_clauses.iter().for_each(|clause| self.fallback(&clause.body));
            }
            Stmt::Try(attempt) => {
                [&attempt.body, &attempt.orelse, &attempt.finalbody].into_iter().for_each(|body| self.body(body));
                attempt
                    .handlers
                    .iter()
                    .for_each(|ast::ExceptHandler::ExceptHandler(handler)| self.fallback(&handler.body));
            }
            Stmt::With(block) => self.body(&block.body),
            Stmt::Expr(call) if let Expr::Call(call) = &*call.value => self.call(call),
            Stmt::For(_) | Stmt::While(_) if sets_computed_names(self.text(statement)) => self.open(),
            _ => {}
        }
    }

    pub(super) fn text(&self, node: &impl ruff_text_size::Ranged) -> &'t str {
        &self.source[node.range()]
    }

    fn open(&mut self) {
        self.outline.definitions[self.owner].open_because = Some(COMPUTED);
    }

    fn call(&mut self, call: &'t ast::ExprCall) {
        match (&*call.func, call.arguments.args.first()) {
            (Expr::Attribute(method), Some(names)) if is_all(&method.value) && method.attr.as_str() != "remove" => {
                self.list(names)
            }
            _ if sets_computed_names(self.text(call)) => self.open(),
            _ => {}
        }
    }

    fn list(&mut self, names: &Expr) {
        let listed = self.listed.get_or_insert_default();
        match names {
            Expr::StringLiteral(name) => listed.push(name.value.to_str().to_owned()),
            Expr::List(ast::ExprList { elts, .. }) | Expr::Tuple(ast::ExprTuple { elts, .. }) => {
                elts.iter().for_each(|name| self.list(name));
            }
            Expr::BinOp(sum) => [&sum.left, &sum.right].into_iter().for_each(|part| self.list(part)),
            _ => self.is_listed_in_part = true,
        }
    }

    fn annotated(&mut self, assignment: &'t ast::StmtAnnAssign, statement: &'t Stmt) {
        let Expr::Name(name) = &*assignment.target else { return };
        let value = assignment.value.as_deref();
        match (last_name(&assignment.annotation), value) {
            _ if is_all(&assignment.target) => value.into_iter().for_each(|names| self.list(names)),
            ("TypeAlias" | "Final", Some(_)) if !assignment.annotation.is_subscript_expr() => {
                self.assign(&assignment.target, value, statement)
            }
            _ => {
                let r#type = Some(self.r#type(&assignment.annotation));
                let id = self.outline.add(Definition { r#type, ..Definition::new(kind_of(value), span(statement)) });
                self.define(&name.id, id);
            }
        }
    }

    fn assign(&mut self, target: &'t Expr, value: Option<&'t Expr>, statement: &'t Stmt) {
        match target {
            _ if is_all(target) => value.into_iter().for_each(|names| self.list(names)),
            Expr::Name(name) => {
                // `f = wrap(f)` keeps what is known of `f`.
                let is_rewrapped = |call: &ast::ExprCall| {
                    call.arguments.args.first().is_some_and(|first| self.text(first) == name.id.as_str())
                };
                if value.and_then(Expr::as_call_expr).is_some_and(is_rewrapped) {
                    return;
                }
                let id = match value.and_then(|value| self.reference(value)) {
                    Some(target) => self.outline.add_alias(target, span(statement)),
                    None => {
                        let made_by = value.and_then(Expr::as_call_expr).and_then(|call| self.reference(&call.func));
                        self.outline.add(Definition {
                            bases: Vec::from_iter(made_by),
                            ..Definition::new(kind_of(value), span(statement))
                        })
                    }
                };
                self.define(&name.id, id);
                value.into_iter().for_each(|value| self.name_union(&name.id, value));
            }
            Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                elts.iter().for_each(|element| self.assign(element, None, statement));
            }
            Expr::Subscript(_) | Expr::Attribute(_) if sets_computed_names(self.text(target)) => self.open(),
            Expr::Attribute(member) => {
                if let Some(Reference { root: Root::Definition(owner), members }) = self.reference(&member.value)
                    && members.is_empty()
                    && self.outline.definitions[owner].kind == Kind::Class
                {
                    let id = self.outline.add(Definition::new(Kind::Variable, span(statement)));
                    let added = Member { is_public: false, ..Member::public(id) };
                    self.outline.definitions[owner].members.entry(member.attr.to_string()).or_insert(added);
                }
            }
            _ => {}
        }
    }

    /// What a dotted name means here. One that is bound already keeps that meaning, whatever is assigned later.
    pub(super) fn reference(&self, value: &Expr) -> Option<Reference> {
        match value {
            Expr::Name(name) => Some(Reference::to(match self.outline.look_up(self.scope, &name.id) {
                Some([only]) => Root::Definition(*only),
                _ => Root::Name(self.scope, name.id.to_string()),
            })),
            Expr::Attribute(member) => Some(self.reference(&member.value)?.member(&member.attr)),
            _ => None,
        }
    }

    fn import(&mut self, alias: &ast::Alias) {
        let top = alias.name.split('.').next().unwrap_or_default();
        let module = if alias.asname.is_some() { &alias.name } else { top };
        self.define_import(
            alias,
            alias.asname.as_deref().unwrap_or(top),
            Reference::to(Root::Module(module.to_owned())),
        );
    }

    fn import_from(&mut self, import: &ast::StmtImportFrom) {
        let module = Reference::to(Root::Module(
            ".".repeat(import.level as usize) + import.module.as_deref().unwrap_or_default(),
        ));
        for alias in &import.names {
            if alias.name.as_str() == "*" {
                self.outline.definitions[self.owner].bases.insert(0, module.clone());
            } else {
                self.define_import(
                    alias,
                    alias.asname.as_deref().unwrap_or(&alias.name),
                    module.clone().member(&alias.name),
                );
            }
        }
    }

    /// An import is for the module's own use, unless it is written `a as a`.
    fn define_import(&mut self, alias: &ast::Alias, name: &str, target: Reference) {
        let id = self.outline.add_alias(target, span(alias));
        if let Some(member) = self.define(name, id) {
            member.is_public &= alias.asname.as_deref() == Some(&alias.name);
        }
    }

    /// `None` if an earlier branch has defined the name.
    pub(super) fn define(&mut self, name: &str, id: DefinitionId) -> Option<&mut Member> {
        let definitions = &self.outline.definitions;
        let earlier = definitions[self.owner].members.get(name).and_then(|member| member.definitions.first());
        // `if not ssl: Connection = Dummy` is for the odd machine.
        let is_stand_in = |earlier: &DefinitionId| {
            self.is_conditional && definitions[*earlier].kind <= Kind::Function && definitions[id].kind > Kind::Function
        };
        if earlier.is_some_and(|earlier| self.is_fallback || is_stand_in(earlier)) {
            return None;
        }
        let members = &mut self.outline.definitions[self.owner].members;
        self.outline.scopes[self.scope].names.insert(name.to_owned(), vec![id]);
        let is_protocol = || {
            PROTOCOLS
                .split(' ')
                .any(|known| name.strip_prefix("__").and_then(|rest| rest.strip_suffix("__")) == Some(known))
        };
        let member = Member { is_public: !name.starts_with('_') || is_protocol(), ..Member::public(id) };
        members.insert(name.to_owned(), member);
        members.get_mut(name)
    }

    pub(super) fn finish(mut self) -> Outline {
        if self.outline.definitions[ROOT].members.contains_key("__getattr__") {
            self.outline.definitions[ROOT].open_because = Some("it has a `__getattr__`");
        }
        if self.outline.definitions[ROOT].open_because.is_some() {
            self.outline.definitions.iter_mut().for_each(|def| def.is_for_types = false);
        }
        let Some(listed) = self.listed.take() else { return self.outline };
        if !self.is_listed_in_part {
            self.outline.definitions[ROOT].members.values_mut().for_each(|member| member.is_public = false);
            self.outline.has_listed_names = true;
        }
        for name in listed {
            // One without a definition comes from a star, a submodule or `__getattr__`.
            self.outline.definitions[ROOT].members.entry(name).or_default().is_public = true;
        }
        self.outline
    }
}

fn is_for_older_python(test: &str) -> bool {
    let test = test.trim_start_matches("sys.").trim_start_matches("six.");
    test == "PY2" || (test.starts_with("version_info") && test.contains('<') && !test.contains('>'))
}

fn is_all(target: &Expr) -> bool {
    target.as_name_expr().is_some_and(|name| name.id == "__all__")
}

fn kind_of(value: Option<&Expr>) -> Kind {
    match value {
        Some(Expr::StringLiteral(_) | Expr::NumberLiteral(_) | Expr::BooleanLiteral(_))
        | Some(Expr::List(_) | Expr::Tuple(_) | Expr::Dict(_) | Expr::Set(_)) => Kind::Constant,
        _ => Kind::Variable,
    }
}

fn sets_computed_names(code: &str) -> bool {
    [
        "globals()[",
        "locals()[",
        "vars()[",
        "globals().update",
        "locals().update",
        "setattr(sys.modules",
        "setattr(module",
        "sys.modules[",
    ]
    .iter()
    .any(|words| code.contains(words))
}
