//! Lists a script's top-level functions and classes, and its imports.

use std::collections::BTreeSet;

use oxc::{
    ast::{AstKind, ast::*},
    ast_visit::Visit,
    semantic::Scoping,
    span::GetSpan,
};

use super::{
    bindings::{self, required_by},
    units::{self, is_constant},
};
use crate::program::{
    Dialect,
    definitions::{Binding, Definition, Definitions, TopLevel},
    references::MAX_NAME_BYTES,
};

/// Each module has its own.
const PLACED_NAMES: [&str; 6] = ["require", "module", "exports", "__dirname", "__filename", "eval"];

pub(super) fn of(program: &Program, scoping: &Scoping, dialect: Dialect) -> Definitions {
    let root = scoping.root_scope_id();
    let mut found = Definitions::default();
    let is_own_scope = bindings::collect(program, scoping, dialect).is_own_scope;
    found.is_complete =
        is_own_scope && !program.source_type.is_typescript() && !scoping.scope_flags(root).contains_direct_eval();
    if !found.is_complete {
        return found;
    }
    found
        .bindings
        .extend(scoping.iter_bindings_in(root).map(|id| (scoping.symbol_name(id).to_owned(), Binding::Other)));
    found.globals.extend(scoping.root_unresolved_references().keys().map(ToString::to_string));
    let is_module = dialect == Dialect::Module || program.body.iter().any(Statement::is_module_declaration);
    found.modes.extend((is_module || program.has_use_strict_directive()).then(|| "strict".to_owned()));
    for (statement, unit) in program.body.iter().zip(units::of(program, scoping, is_own_scope)) {
        add_links(statement, scoping, &mut found);
        let declaration = match statement {
            Statement::ExportDeclaration(export) => Some(&export.declaration),
            _ => statement.as_declaration(),
        };
        let span = declaration.map_or(statement.span(), GetSpan::span);
        let before = &program.source_text[..span.start as usize];
        let before = before.strip_suffix("export ").unwrap_or(before);
        let has_own_lines =
            (before.is_empty() || before.ends_with('\n')) && before.len() == statement.span().start as usize;
        // A variable has no name of its own here, which leaves functions and classes.
        let definition =
            declaration.and_then(Declaration::id).filter(|_| unit.is_movable && has_own_lines).map(|name| {
                let mut outside = Outside { scoping, names: BTreeSet::new(), asks_for_place: false };
                outside.visit_statement(statement);
                Definition { name: name.name.to_string(), outside: outside.names, is_portable: !outside.asks_for_place }
            });
        found.statements.push(TopLevel { bytes: span.start as usize..span.end as usize, definition });
    }
    found
}

/// Notes what the statement imports and exports.
fn add_links(statement: &Statement, scoping: &Scoping, found: &mut Definitions) {
    let mut import = |local: &BindingIdentifier, module: &str, name: &str| {
        // Each name takes a copy of the module's.
        if module.len() <= MAX_NAME_BYTES && local.symbol_id.get().is_some_and(|symbol| is_constant(symbol, scoping)) {
            let binding = Binding::Import { module: module.to_owned(), name: name.to_owned() };
            found.bindings.insert(local.name.to_string(), binding);
        }
    };
    let unrenamed = |specifier: &ExportSpecifier| {
        (specifier.local.name() == specifier.exported.name()).then(|| specifier.exported.name().to_string())
    };
    match statement {
        Statement::ImportDeclaration(it) if it.with_clause.is_none() && it.phase.is_none() => {
            for specifier in it.specifiers.iter().flatten() {
                let name = match specifier {
                    ImportDeclarationSpecifier::ImportSpecifier(named) => format!("import {}", named.imported.name()),
                    ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => "import default".to_owned(),
                    ImportDeclarationSpecifier::ImportNamespaceSpecifier(_) => "namespace".to_owned(),
                };
                import(specifier.local(), &it.source.value, &name);
            }
        }
        Statement::VariableDeclaration(it) if scoping.get_root_binding("require".into()).is_none() => {
            for VariableDeclarator { id, init, .. } in &it.declarations {
                let Some(module) = init.as_ref().and_then(required_by) else { continue };
                id.get_binding_identifier()
                    .filter(|_| id.is_binding_identifier())
                    .inspect(|local| import(local, module, ""));
                let BindingPattern::ObjectPattern(pattern) = id else { continue };
                for property in &pattern.properties {
                    if let (Some(key), BindingPattern::BindingIdentifier(local)) =
                        (property.key.static_name(), &property.value)
                    {
                        import(local, module, &format!("require {key}"));
                    }
                }
            }
        }
        Statement::ExportDeclaration(it) => found.exports.extend(it.declaration.id().map(|id| id.name.to_string())),
        Statement::ExportNamedDeclaration(it) => found.exports.extend(it.specifiers.iter().filter_map(unrenamed)),
        Statement::ExportFromDeclaration(it) => {
            found.exports.extend(it.specifiers.iter().filter_map(unrenamed));
            found.forwards.extend(it.specifiers.iter().filter_map(unrenamed));
        }
        _ => {}
    }
}

/// The top-level and global names that one statement uses.
struct Outside<'s> {
    scoping: &'s Scoping,
    names: BTreeSet<String>,
    asks_for_place: bool,
}

impl<'a> Visit<'a> for Outside<'_> {
    fn enter_node(&mut self, kind: AstKind<'a>) {
        match kind {
            AstKind::IdentifierReference(name) => {
                let symbol = name.reference_id.get().and_then(|id| self.scoping.get_reference(id).symbol_id());
                if symbol.is_none_or(|symbol| self.scoping.symbol_scope_id(symbol) == self.scoping.root_scope_id()) {
                    self.asks_for_place |= PLACED_NAMES.contains(&name.name.as_str());
                    self.names.insert(name.name.to_string());
                }
            }
            // What JSX is compiled to is set by file.
            AstKind::ImportMeta(_)
            | AstKind::ImportExpression(_)
            | AstKind::JSXElement(_)
            | AstKind::JSXFragment(_) => {
                self.asks_for_place = true;
            }
            _ => {}
        }
    }
}
