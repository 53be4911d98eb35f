//! Lists a module's top-level functions and classes, and tells which of them run nothing when they are made.

use foldhash::{HashMap, HashSet};
use ruff_python_ast::{
    Alias, AnyNodeRef, Expr, ModModule, Operator, Stmt, StmtClassDef, StmtFunctionDef,
    visitor::source_order::{SourceOrderVisitor, TraversalSignal},
};
use ruff_text_size::Ranged;

use crate::module::definitions::{Definitions, TopLevel};

/// With these, code can list or set the module's names without spelling them.
const REFLECTING_NAMES: [&str; 8] = ["globals", "locals", "vars", "exec", "eval", "builtins", "__builtins__", "*"];
const REFLECTING_ATTRIBUTES: [&str; 3] = ["__globals__", "f_globals", "f_locals"];
const BUILTIN_TYPES: [&str; 12] =
    ["bool", "bytes", "dict", "float", "frozenset", "int", "list", "object", "set", "str", "tuple", "type"];
const BUILTIN_DECORATORS: [&str; 3] = ["property", "staticmethod", "classmethod"];

/// The tree must have been found shallow enough to walk.
pub(super) fn of(source: &str, module: &ModModule) -> Definitions {
    let mut names = Names::default();
    module.body.iter().for_each(|statement| names.visit_stmt(statement));
    // A lone carriage return ends a line for Python, and not for a diff.
    let has_odd_lines = source.match_indices('\r').any(|(at, _)| !source[at..].starts_with("\r\n"));
    if has_odd_lines || names.reflects || REFLECTING_NAMES.iter().any(|name| names.bound.contains_key(name)) {
        return Definitions::default();
    }
    let quiet = Quiet {
        names: &names,
        from_typing: imported_from("typing", module).map(bound_by).collect(),
        postpones_annotations: imported_from("__future__", module).any(|alias| alias.name.as_str() == "annotations"),
    };
    let top_level = |statement: &Stmt| TopLevel {
        bytes: statement.range().into(),
        definition: quiet.name_of(statement, source).map(str::to_owned),
    };
    Definitions { is_complete: true, statements: module.body.iter().map(top_level).collect() }
}

/// What the module's top level takes from the module called `name`.
fn imported_from<'a>(name: &str, module: &'a ModModule) -> impl Iterator<Item = &'a Alias> {
    let imports = module.body.iter().filter_map(Stmt::as_import_from_stmt);
    let of_name = imports.filter(move |import| import.level == 0 && import.module.as_deref() == Some(name));
    of_name.flat_map(|import| &import.names)
}

/// `import a.b` binds `a`.
fn bound_by(alias: &Alias) -> &str {
    alias.asname.as_deref().unwrap_or(alias.name.split('.').next().unwrap_or_default())
}

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Function,
    Class,
}

#[derive(Default)]
struct Names<'a> {
    /// How many places may bind each name of the module.
    bound: HashMap<&'a str, usize>,
    bound_in_classes: HashSet<&'a str>,
    scopes: Vec<Scope>,
    /// Whether it gets hold of a module's names through a builtin, `sys.modules`, a function, a frame or `dir()`.
    reflects: bool,
}

impl<'a> Names<'a> {
    fn bind(&mut self, name: &'a str) {
        match self.scopes.last() {
            None => self.bind_in_module(name),
            Some(Scope::Class) => _ = self.bound_in_classes.insert(name),
            Some(Scope::Function) => {}
        }
    }

    fn bind_in_module(&mut self, name: &'a str) {
        *self.bound.entry(name).or_default() += 1;
    }
}

impl<'a> SourceOrderVisitor<'a> for Names<'a> {
    fn enter_node(&mut self, node: AnyNodeRef<'a>) -> TraversalSignal {
        match node {
            AnyNodeRef::StmtFunctionDef(function) => {
                self.bind(&function.name);
                self.scopes.push(Scope::Function);
            }
            AnyNodeRef::StmtClassDef(class) => {
                self.bind(&class.name);
                self.scopes.push(Scope::Class);
            }
            AnyNodeRef::ExprName(name) => {
                self.reflects |= REFLECTING_NAMES.contains(&name.id.as_str());
                if !name.ctx.is_load() {
                    self.bind(&name.id);
                }
            }
            // In a default value, it binds outside the function.
            AnyNodeRef::ExprNamed(named) => {
                named.target.as_name_expr().into_iter().for_each(|name| self.bind_in_module(&name.id))
            }
            AnyNodeRef::StmtGlobal(global) => global.names.iter().for_each(|name| self.bind_in_module(name)),
            AnyNodeRef::Alias(alias) => {
                self.reflects |= alias.name.as_str() == "modules";
                self.bind(bound_by(alias));
            }
            AnyNodeRef::ExprAttribute(member) => {
                let is_of_self = member.value.as_name_expr().is_some_and(|name| name.id == "self");
                let name = member.attr.as_str();
                self.reflects |= REFLECTING_ATTRIBUTES.contains(&name) || (name == "modules" && !is_of_self);
            }
            AnyNodeRef::ExprCall(call) if call.arguments.is_empty() => {
                self.reflects |= call.func.as_name_expr().is_some_and(|name| name.id == "dir");
            }
            AnyNodeRef::ExceptHandlerExceptHandler(handler) => handler.name.iter().for_each(|name| self.bind(name)),
            AnyNodeRef::PatternMatchAs(pattern) => pattern.name.iter().for_each(|name| self.bind(name)),
            AnyNodeRef::PatternMatchStar(pattern) => pattern.name.iter().for_each(|name| self.bind(name)),
            AnyNodeRef::PatternMatchMapping(pattern) => pattern.rest.iter().for_each(|name| self.bind(name)),
            _ => {}
        }
        TraversalSignal::Traverse
    }

    fn leave_node(&mut self, node: AnyNodeRef<'a>) {
        if matches!(node, AnyNodeRef::StmtFunctionDef(_) | AnyNodeRef::StmtClassDef(_)) {
            self.scopes.pop();
        }
    }
}

/// Tells what runs nothing when it is made.
struct Quiet<'a> {
    names: &'a Names<'a>,
    from_typing: HashSet<&'a str>,
    postpones_annotations: bool,
}

impl Quiet<'_> {
    fn name_of<'s>(&self, statement: &'s Stmt, source: &str) -> Option<&'s str> {
        let name = match statement {
            Stmt::FunctionDef(function) if function.decorator_list.is_empty() && self.is_function(function) => {
                &function.name
            }
            Stmt::ClassDef(class) if self.is_class(class) => &class.name,
            _ => return None,
        };
        let (before, after) = (&source[..statement.start().to_usize()], &source[statement.end().to_usize()..]);
        let starts_line = before.is_empty() || (before.ends_with('\n') && !before.trim_end().ends_with('\\'));
        let ends_line = after.trim_start_matches([' ', '\t']).starts_with(['\n', '\r', '#']);
        (starts_line && ends_line && self.names.bound.get(name.as_str()) == Some(&1)).then_some(name.as_str())
    }

    fn is_function(&self, function: &StmtFunctionDef) -> bool {
        let parameters = &function.parameters;
        let mut annotations = parameters.iter().filter_map(|it| it.annotation()).chain(function.returns.as_deref());
        function.type_params.is_none()
            && parameters.iter().filter_map(|parameter| parameter.default()).all(is_constant)
            && annotations.all(|annotation| self.is_annotation(annotation))
    }

    /// A base class can run code for each class that extends it.
    fn is_class(&self, class: &StmtClassDef) -> bool {
        let is_quiet = |member: &Stmt| match member {
            Stmt::FunctionDef(method) => {
                self.is_function(method)
                    && method.decorator_list.iter().all(|it| self.is_builtin(&it.expression, &BUILTIN_DECORATORS))
            }
            Stmt::Assign(field) => field.targets.iter().all(Expr::is_name_expr) && is_constant(&field.value),
            Stmt::AnnAssign(field) => {
                field.target.is_name_expr()
                    && self.is_annotation(&field.annotation)
                    && field.value.as_deref().is_none_or(is_constant)
            }
            Stmt::Expr(statement) => statement.value.is_literal_expr(),
            _ => member.is_pass_stmt(),
        };
        class.decorator_list.is_empty()
            && class.type_params.is_none()
            && class.bases().is_empty()
            && class.keywords().is_empty()
            && class.body.iter().all(is_quiet)
    }

    /// Whether it is never worked out, or only by the standard library.
    fn is_annotation(&self, expression: &Expr) -> bool {
        match expression {
            _ if self.postpones_annotations => true,
            Expr::Subscript(generic) => self.is_annotation(&generic.value) && self.is_annotation(&generic.slice),
            Expr::Tuple(tuple) => tuple.elts.iter().all(|item| self.is_annotation(item)),
            Expr::List(list) => list.elts.iter().all(|item| self.is_annotation(item)),
            Expr::BinOp(union) => {
                union.op == Operator::BitOr && self.is_annotation(&union.left) && self.is_annotation(&union.right)
            }
            Expr::Name(name) if !self.names.bound_in_classes.contains(name.id.as_str()) => {
                let name = name.id.as_str();
                let is_of_typing = self.from_typing.contains(name) && self.names.bound.get(name) == Some(&1);
                is_of_typing || self.is_builtin(expression, &BUILTIN_TYPES)
            }
            _ => expression.is_literal_expr(),
        }
    }

    fn is_builtin(&self, expression: &Expr, among: &[&str]) -> bool {
        expression.as_name_expr().map(|name| name.id.as_str()).is_some_and(|name| {
            among.contains(&name) && !self.names.bound.contains_key(name) && !self.names.bound_in_classes.contains(name)
        })
    }
}

fn is_constant(expression: &Expr) -> bool {
    match expression {
        Expr::Tuple(tuple) => tuple.elts.iter().all(is_constant),
        Expr::List(list) => list.elts.iter().all(is_constant),
        Expr::UnaryOp(unary) => unary.operand.is_number_literal_expr(),
        _ => expression.is_literal_expr(),
    }
}
