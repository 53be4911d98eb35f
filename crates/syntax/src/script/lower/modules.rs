//! Lowers `import` and `export`.

use oxc::{ast::ast::*, ast_visit::Visit};

use super::statements::{Lowering, span};
use crate::flow::{
    builder::Scope,
    nodes::{EXPORTS, Item, Key, NodeId, Spelling},
};

impl<'a> Lowering<'_> {
    pub(super) fn import(&mut self, source: &StringLiteral) -> NodeId {
        let name = match &source.raw {
            Some(written) => self.flow.string(&source.value, written, source.span.start),
            None => self.flow.text(source.value.as_str(), source.span.start, Spelling::Plain),
        };
        self.flow.import(name, span(source))
    }

    pub(super) fn module_declaration(&mut self, declaration: &ModuleDeclaration<'a>) {
        let keeps_types = self.flow.is_as_written();
        match declaration {
            ModuleDeclaration::ImportDeclaration(import) if keeps_types || !import.import_kind.is_type() => {
                self.import_names(import)
            }
            ModuleDeclaration::ExportAllDeclaration(export) if keeps_types || !export.export_kind.is_type() => {
                let value = self.import(&export.source);
                match &export.exported {
                    Some(name) => self.export(&name.name(), value),
                    None => self.flow.field(EXPORTS, Item { key: Key::Spread, value }),
                }
            }
            ModuleDeclaration::ExportFromDeclaration(export) if keeps_types || !export.export_kind.is_type() => {
                let module = self.import(&export.source);
                for specifier in &export.specifiers {
                    let value = self.flow.member(module, &specifier.local.name());
                    self.flow.place(value, specifier.span.start);
                    self.export(&specifier.exported.name(), value);
                }
            }
            ModuleDeclaration::ExportNamedDeclaration(export) => {
                for specifier in &export.specifiers {
                    let value = self.flow.read(&specifier.local.name());
                    self.export(&specifier.exported.name(), value);
                }
            }
            ModuleDeclaration::ExportDeclaration(export) => {
                self.visit_declaration(&export.declaration);
                let names = match &export.declaration {
                    Declaration::VariableDeclaration(variables) => {
                        variables.declarations.iter().flat_map(|each| each.id.get_binding_identifiers()).collect()
                    }
                    other => Vec::from_iter(other.id()),
                };
                for name in names {
                    let value = self.flow.read(&name.name);
                    self.export(&name.name, value);
                }
            }
            ModuleDeclaration::ExportDefaultDeclaration(export) => {
                let value = match &export.declaration {
                    ExportDefaultDeclarationKind::FunctionDeclaration(function) => self.declare_function(function),
                    ExportDefaultDeclarationKind::ClassDeclaration(class) => self.declare_class(class),
                    ExportDefaultDeclarationKind::TSInterfaceDeclaration(_) => return,
                    value => self.expression(value.to_expression()),
                };
                self.export("default", value);
            }
            ModuleDeclaration::TSExportAssignment(export) => {
                let value = self.expression(&export.expression);
                self.flow.define(EXPORTS, value);
            }
            _ => {}
        }
    }

    fn import_names(&mut self, import: &ImportDeclaration<'a>) {
        let module = self.import(&import.source);
        for specifier in import.specifiers.iter().flatten() {
            let value = match specifier {
                ImportDeclarationSpecifier::ImportSpecifier(name) => self.flow.member(module, &name.imported.name()),
                ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => self.flow.member(module, "default"),
                ImportDeclarationSpecifier::ImportNamespaceSpecifier(_) => module,
            };
            self.flow.place(value, span(specifier).start);
            let variable = self.flow.declare(&specifier.local().name, Scope::Block);
            self.flow.hoist(variable, value);
        }
    }
}
