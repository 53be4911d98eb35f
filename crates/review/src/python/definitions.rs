//! Lists a module's top-level functions and classes, and tells which of them run nothing when they are made.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use ruff_python_ast::{
    Alias, AnyNodeRef, Expr, ModModule, Operator, Stmt, StmtClassDef, StmtFunctionDef,
    visitor::source_order::{SourceOrderVisitor, TraversalSignal},
};
use ruff_text_size::Ranged;

use crate::program::{
    definitions::{Binding, Definition, Definitions, TopLevel},
    references::MAX_NAME_BYTES,
};

/// With these, code can list or set the module's names without spelling them.
const REFLECTING_NAMES: [&str; 8] = ["globals", "locals", "vars", "exec", "eval", "builtins", "__builtins__", "*"];
const REFLECTING_ATTRIBUTES: [&str; 3] = ["__globals__", "f_globals", "f_locals"];
const BUILTIN_TYPES: [&str; 12] =
    ["bool", "bytes", "dict", "float", "frozenset", "int", "list", "object", "set", "str", "tuple", "type"];
const BUILTIN_DECORATORS: [&str; 3] = ["property", "staticmethod", "classmethod"];

/// The tree must have been found shallow enough to walk.
pub(super) fn of(source: &str, module: &ModModule) -> Definitions {
    let mut names = Names::default();
    let mut uses = Vec::new();
    for statement in &module.body {
        names.visit_stmt(statement);
        uses.push(std::mem::take(&mut names.uses));
    }
    let mut found = Definitions::default();
    found.bindings.extend(names.bound.keys().map(|name| ((*name).to_owned(), Binding::Other)));
    module.body.iter().for_each(|statement| add_imports(statement, &names, &mut found));
    let used = || uses.iter().flat_map(|uses| uses.names.iter().copied());
    found.globals.extend(used().filter(|name| !names.bound.contains_key(name)).map(str::to_owned));
    // A lone carriage return ends a line for Python, and not for a diff.
    let has_odd_lines = source.match_indices('\r').any(|(at, _)| !source[at..].starts_with("\r\n"));
    let reflects = used().chain(names.bound.keys().copied()).any(|name| REFLECTING_NAMES.contains(&name));
    if has_odd_lines || reflects || names.reflects {
        return found;
    }
    let quiet = Quiet { names: &names, found: &found };
    let defined: Vec<_> = module.body.iter().map(|statement| quiet.name_of(statement, source)).collect();
    let first_uses = first_uses(&defined, &uses);
    let is_too_early = |name: &str, index: usize| first_uses.get(name).is_some_and(|first| *first < index);
    for (index, statement) in module.body.iter().enumerate() {
        // Until a late import runs, its name is a builtin or an error.
        for name in imported_by(statement).iter().map(bound_by).filter(|name| is_too_early(name, index)) {
            found.bindings.insert(name.to_owned(), Binding::Other);
        }
    }
    let top_level = |(index, statement): (usize, &Stmt)| {
        // A string after it could become the module's docstring.
        let next = module.body.get(index + 1).and_then(Stmt::as_expr_stmt);
        let is_free = next.is_none_or(|next| !next.value.is_string_literal_expr());
        let definition = defined[index].map(|name| Definition {
            name: name.to_owned(),
            outside: uses[index].names.iter().map(|name| (*name).to_owned()).collect(),
            is_portable: is_free
                && !is_too_early(name, index)
                && !uses[index].asks_for_place
                && !name.starts_with("__"),
        });
        TopLevel { bytes: statement.range().into(), definition }
    };
    Definitions { is_complete: true, statements: module.body.iter().enumerate().map(top_level).collect(), ..found }
}

fn add_imports(statement: &Stmt, names: &Names, found: &mut Definitions) {
    let mut import = |local: &str, module: &str, name: &str| {
        if names.bound.get(local) == Some(&1) {
            found
                .bindings
                .insert(local.to_owned(), Binding::Import { module: module.to_owned(), name: name.to_owned() });
        }
    };
    match statement {
        // `import a.b` binds `a`, and `import a.b as a` does not bind the same.
        Stmt::Import(it) => it.names.iter().for_each(|alias| match &alias.asname {
            Some(local) => import(local, &alias.name, ""),
            None => import(first_part(&alias.name), &alias.name, "."),
        }),
        Stmt::ImportFrom(it) if it.level == 0 && it.module.as_deref() == Some("__future__") => {
            found.modes.extend(it.names.iter().map(|alias| alias.name.to_string()));
        }
        Stmt::ImportFrom(it) => {
            let module = ".".repeat(it.level as usize) + it.module.as_deref().unwrap_or_default();
            // Each name takes a copy of it.
            let aliases = it.names.iter().filter(|_| module.len() <= MAX_NAME_BYTES);
            aliases.for_each(|alias| import(alias.asname.as_ref().unwrap_or(&alias.name), &module, &alias.name));
        }
        _ => {}
    }
}

fn first_part(module: &str) -> &str {
    module.split('.').next().unwrap_or(module)
}

fn imported_by(statement: &Stmt) -> &[Alias] {
    match statement {
        Stmt::Import(import) => &import.names,
        Stmt::ImportFrom(import) => &import.names,
        _ => &[],
    }
}

fn bound_by(alias: &Alias) -> &str {
    alias.asname.as_deref().unwrap_or(first_part(&alias.name))
}

/// For each name, the first statement that runs and leads to it, however indirectly.
fn first_uses<'a>(defined: &[Option<&str>], uses: &[Uses<'a>]) -> HashMap<&'a str, usize> {
    let places: HashMap<&str, usize> =
        defined.iter().zip(0..).filter_map(|(name, index)| Some(((*name)?, index))).collect();
    let mut first_uses = HashMap::default();
    for index in (0..defined.len()).filter(|index| defined[*index].is_none()) {
        let mut pending = vec![index];
        while let Some(next) = pending.pop() {
            for name in &uses[next].names {
                first_uses.entry(*name).or_insert_with(|| {
                    pending.extend(places.get(name));
                    index
                });
            }
        }
    }
    first_uses
}

/// The names in one top-level statement, its local ones included.
#[derive(Default)]
struct Uses<'a> {
    names: BTreeSet<&'a str>,
    asks_for_place: bool,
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
    uses: Uses<'a>,
    scopes: Vec<Scope>,
    /// Whether it gets hold of a module's names through `sys.modules`, a function, a frame or `dir()`.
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
                self.uses.names.insert(&name.id);
                self.uses.asks_for_place |= name.id.starts_with("__");
                if !name.ctx.is_load() {
                    self.bind(&name.id);
                }
            }
            // In a default value, it binds outside the function.
            AnyNodeRef::ExprNamed(named) => {
                named.target.as_name_expr().into_iter().for_each(|name| self.bind_in_module(&name.id))
            }
            AnyNodeRef::StmtGlobal(global) => {
                self.uses.asks_for_place = true;
                global.names.iter().for_each(|name| self.bind_in_module(name));
            }
            AnyNodeRef::StmtImportFrom(import) => self.uses.asks_for_place |= import.level > 0,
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
    found: &'a Definitions,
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
            _ if self.found.modes.contains("annotations") => true,
            Expr::Subscript(generic) => self.is_annotation(&generic.value) && self.is_annotation(&generic.slice),
            Expr::Tuple(tuple) => tuple.elts.iter().all(|item| self.is_annotation(item)),
            Expr::List(list) => list.elts.iter().all(|item| self.is_annotation(item)),
            Expr::BinOp(union) => {
                union.op == Operator::BitOr && self.is_annotation(&union.left) && self.is_annotation(&union.right)
            }
            Expr::Name(name) if !self.names.bound_in_classes.contains(name.id.as_str()) => {
                let binding = self.found.bindings.get(name.id.as_str());
                self.is_builtin(expression, &BUILTIN_TYPES)
                    || matches!(binding, Some(Binding::Import { module, .. }) if module == "typing")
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
