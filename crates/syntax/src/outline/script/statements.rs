//! Declarations, imports and exports.

use oxc::{ast::ast::*, span::GetSpan};

use super::{Outliner, span};
use crate::outline::model::{Definition, DefinitionId, Kind, Member, ROOT, Reference, Root};

impl<'t, 'a> Outliner<'t, 'a> {
    /// The body of a file, a namespace or an ambient module.
    pub(super) fn module_body(&mut self, statements: &'t [Statement<'a>]) {
        let exports_all = self.is_ambient && !statements.iter().any(says_what_is_exported);
        self.hoist_functions(statements, exports_all);
        for statement in statements {
            match statement.as_declaration() {
                Some(Declaration::FunctionDeclaration(_)) => {}
                Some(declaration) => {
                    let is_exported = exports_all && !matches!(declaration, Declaration::TSImportEqualsDeclaration(_));
                    self.declaration(declaration, statement.span().start, is_exported);
                }
                None => self.statement(statement),
            }
        }
    }

    /// The body of a function that runs as the module is loaded.
    pub(super) fn block(&mut self, statements: &'t [Statement<'a>]) {
        self.hoist_functions(statements, false);
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn hoist_functions(&mut self, statements: &'t [Statement<'a>], are_exported: bool) {
        for statement in statements {
            if let Some(declaration @ Declaration::FunctionDeclaration(_)) = statement.as_declaration() {
                self.declaration(declaration, statement.span().start, are_exported);
            }
        }
    }

    fn statement(&mut self, statement: &'t Statement<'a>) {
        match statement {
            Statement::ExpressionStatement(statement) => self.effect(&statement.expression),
            Statement::ReturnStatement(statement) => {
                self.returned = statement.argument.as_ref().map(|value| self.value(value)).or(self.returned);
            }
            Statement::BlockStatement(block) => self.block(&block.body),
            Statement::IfStatement(branches) => {
                // The first branch is mostly the one for Node, so it has the last word.
                branches.alternate.iter().for_each(|branch| self.statement(branch));
                self.statement(&branches.consequent);
            }
            Statement::TryStatement(attempt) => {
                attempt.handler.iter().for_each(|handler| self.block(&handler.body.body));
                self.block(&attempt.block.body);
            }
            Statement::ForStatement(each) => self.statement(&each.body),
            Statement::ForInStatement(each) => self.statement(&each.body),
            Statement::ForOfStatement(each) => self.statement(&each.body),
            Statement::FunctionDeclaration(_) => {}
            _ => {
                statement
                    .as_declaration()
                    .inspect(|declaration| self.declaration(declaration, statement.span().start, false));
                statement.as_module_declaration().inspect(|declaration| self.module_declaration(declaration));
            }
        }
    }

    /// `start` is that of its statement, which its documentation stands before.
    fn declaration(&mut self, declaration: &'t Declaration<'a>, start: u32, is_exported: bool) {
        let id = match declaration {
            Declaration::VariableDeclaration(variables) => {
                for variable in &variables.declarations {
                    let id = self.variable(variable);
                    self.document(id, start);
                    self.bind(&variable.id, id, is_exported);
                }
                return;
            }
            Declaration::FunctionDeclaration(function) => self.function(function),
            Declaration::ClassDeclaration(class) => self.class(class),
            Declaration::TSInterfaceDeclaration(interface) => self.interface(interface),
            Declaration::TSTypeAliasDeclaration(alias) => self.type_alias(alias),
            Declaration::TSEnumDeclaration(enumeration) => self.enumeration(enumeration),
            Declaration::TSNamespaceDeclaration(namespace) => self.namespace(namespace),
            Declaration::TSExternalModuleDeclaration(module) => return self.ambient_module(module),
            Declaration::TSGlobalDeclaration(_) => return,
            Declaration::TSImportEqualsDeclaration(import) => self.import_equals(import),
        };
        self.document(id, start);
        if let Some(name) = declaration.id() {
            self.declare(&name.name, id, is_exported);
        }
    }

    fn variable(&mut self, variable: &'t VariableDeclarator<'a>) -> DefinitionId {
        match (&variable.type_annotation, &variable.init) {
            (Some(annotation), _) => self.of_type(Kind::Variable, &annotation.type_annotation, span(variable)),
            (None, Some(value)) => self.value(value),
            (None, None) => self.outline.add(Definition::new(Kind::Variable, span(variable))),
        }
    }

    pub(super) fn bind(&mut self, pattern: &BindingPattern<'a>, id: DefinitionId, is_exported: bool) {
        match pattern {
            BindingPattern::BindingIdentifier(name) => self.declare(&name.name, id, is_exported),
            BindingPattern::AssignmentPattern(with_default) => self.bind(&with_default.left, id, is_exported),
            BindingPattern::ObjectPattern(object) => {
                for property in &object.properties {
                    let name = property.key.static_name().unwrap_or_default();
                    let member =
                        self.outline.add_alias(Reference::to(Root::Definition(id)).member(&name), span(property));
                    self.bind(&property.value, member, is_exported);
                }
            }
            BindingPattern::ArrayPattern(_) => {
                for name in pattern.get_binding_identifiers() {
                    let element = self.outline.add(Definition::new(Kind::Variable, span(name)));
                    self.declare(&name.name, element, is_exported);
                }
            }
        }
    }

    fn declare(&mut self, name: &str, id: DefinitionId, is_exported: bool) {
        let definitions = self.outline.scopes[self.scope].names.entry(name.to_owned()).or_default();
        if !self.is_typed {
            definitions.clear();
        }
        definitions.push(id);
        if is_exported {
            self.export(name, id);
        }
    }

    fn export(&mut self, name: &str, id: DefinitionId) {
        let member = self.outline.definitions[self.module].members.entry(name.to_owned()).or_default();
        member.is_public = true;
        member.definitions.push(id);
    }

    fn export_alias(&mut self, name: &str, target: Reference, node: &impl GetSpan) {
        let id = self.outline.add_alias(target, span(node));
        self.document(id, node.span().start);
        self.export(name, id);
    }

    fn module_declaration(&mut self, declaration: &'t ModuleDeclaration<'a>) {
        let module = |source: &StringLiteral| Reference::to(Root::Module(source.value.to_string()));
        match declaration {
            ModuleDeclaration::ImportDeclaration(import) if import.specifiers.is_none() => {
                self.outline.includes.push(import.source.value.to_string());
            }
            ModuleDeclaration::ImportDeclaration(import) => {
                for specifier in import.specifiers.iter().flatten() {
                    let target = match specifier {
                        ImportDeclarationSpecifier::ImportSpecifier(name) => {
                            module(&import.source).member(&name.imported.name())
                        }
                        ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => {
                            module(&import.source).member("default")
                        }
                        ImportDeclarationSpecifier::ImportNamespaceSpecifier(_) => module(&import.source),
                    };
                    let id = self.outline.add_alias(target, span(specifier));
                    self.declare(&specifier.local().name, id, false);
                }
            }
            ModuleDeclaration::ExportAllDeclaration(export) => match &export.exported {
                Some(name) => self.export_alias(&name.name(), module(&export.source), &**export),
                None => self.outline.definitions[self.module].bases.push(module(&export.source)),
            },
            ModuleDeclaration::ExportFromDeclaration(export) => {
                for specifier in &export.specifiers {
                    let target = module(&export.source).member(&specifier.local.name());
                    self.export_alias(&specifier.exported.name(), target, specifier);
                    let id = self.outline.definitions.len() - 1;
                    self.outline.definitions[id].is_for_types =
                        export.export_kind.is_type() || specifier.export_kind.is_type();
                    self.document(id, export.span.start);
                }
            }
            ModuleDeclaration::ExportNamedDeclaration(export) => {
                for specifier in &export.specifiers {
                    self.export_alias(&specifier.exported.name(), self.named(&specifier.local.name()), specifier);
                    let id = self.outline.definitions.len() - 1;
                    self.outline.definitions[id].is_for_types =
                        export.export_kind.is_type() || specifier.export_kind.is_type();
                }
            }
            ModuleDeclaration::ExportDeclaration(export) => {
                self.declaration(&export.declaration, export.span.start, true)
            }
            ModuleDeclaration::ExportDefaultDeclaration(export) => self.default_export(export),
            ModuleDeclaration::TSExportAssignment(export) => {
                let id = self.value(&export.expression);
                self.outline.definitions[self.module].refers_to = Some(Reference::to(Root::Definition(id)));
            }
            ModuleDeclaration::TSNamespaceExportDeclaration(_) => {}
        }
    }

    fn default_export(&mut self, export: &'t ExportDefaultDeclaration<'a>) {
        let (id, name) = match &export.declaration {
            ExportDefaultDeclarationKind::FunctionDeclaration(function) => {
                (self.function(function), function.id.as_ref())
            }
            ExportDefaultDeclarationKind::ClassDeclaration(class) => (self.class(class), class.id.as_ref()),
            ExportDefaultDeclarationKind::TSInterfaceDeclaration(interface) => {
                (self.interface(interface), Some(&interface.id))
            }
            value => (self.value(value.to_expression()), None),
        };
        self.document(id, export.span.start);
        name.inspect(|name| self.declare(&name.name, id, false));
        self.export("default", id);
    }

    fn import_equals(&mut self, import: &TSImportEqualsDeclaration<'a>) -> DefinitionId {
        let target = match &import.module_reference {
            TSModuleReference::ExternalModuleReference(module) => {
                Reference::to(Root::Module(module.expression.value.to_string()))
            }
            TSModuleReference::IdentifierReference(name) => self.named(&name.name),
            TSModuleReference::QualifiedName(name) => self.type_name(&name.left).member(&name.right.name),
        };
        self.outline.add_alias(target, span(import))
    }

    fn namespace(&mut self, namespace: &'t TSNamespaceDeclaration<'a>) -> DefinitionId {
        let id = self.outline.add(Definition::new(Kind::Namespace, span(namespace)));
        self.outline.definitions[id].head.end = namespace.id.span.end;
        self.within(id, namespace.declare, |this| match &namespace.body {
            TSNamespaceDeclarationBody::TSModuleBlock(block) => this.module_body(&block.body),
            TSNamespaceDeclarationBody::TSNamespaceDeclaration(inner) => {
                let member = Member::public(this.namespace(inner));
                this.outline.definitions[id].members.insert(inner.id.name.to_string(), member);
            }
        });
        id
    }

    fn ambient_module(&mut self, module: &'t TSExternalModuleDeclaration<'a>) {
        let id = self.outline.add(Definition::new(Kind::Module, span(module)));
        self.outline.definitions[id].head.end = module.id.span.end;
        self.document(id, module.span.start);
        match &module.body {
            Some(block) => self.within(id, true, |this| this.module_body(&block.body)),
            None => self.outline.definitions[id].open_because = Some("it is declared without its names"),
        }
        if module.id.value.starts_with('.') {
            self.outline.definitions[ROOT].open_because = Some("other files add to its declarations");
        } else {
            self.outline.ambient.push((module.id.value.to_string(), id));
        }
    }

    fn within(&mut self, module: DefinitionId, is_declared: bool, work: impl FnOnce(&mut Self)) {
        let outer = (self.scope, self.module, self.is_ambient);
        (self.scope, self.module) = (self.outline.add_scope(self.scope), module);
        self.is_ambient |= is_declared;
        work(self);
        (self.scope, self.module, self.is_ambient) = outer;
    }

    pub(super) fn named(&self, name: &str) -> Reference {
        Reference::to(Root::Name(self.scope, name.to_owned()))
    }
}

/// Without one of these, TypeScript exports every declaration of an ambient module.
fn says_what_is_exported(statement: &Statement) -> bool {
    match statement {
        Statement::ExportDefaultDeclaration(export) => export.declaration.is_expression(),
        Statement::ExportNamedDeclaration(_)
        | Statement::ExportFromDeclaration(_)
        | Statement::ExportAllDeclaration(_)
        | Statement::TSExportAssignment(_) => true,
        _ => false,
    }
}
