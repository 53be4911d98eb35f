//! Functions, classes, interfaces and enums.

use oxc::{ast::ast::*, span::GetSpan};

use super::{Body, Outliner, span};
use crate::{
    flow::Span,
    outline::model::{Callable, Definition, DefinitionId, Kind, Member, Parameter, Passing, Reference, Root},
};

impl<'t, 'a> Outliner<'t, 'a> {
    pub(super) fn function(&mut self, function: &'t Function<'a>) -> DefinitionId {
        let mut call = self.callable(&function.type_parameters, &function.params, function.return_type.as_deref());
        call.is_async = function.r#async;
        let id = self.add_function(call, span(function));
        if let Some(body) = &function.body {
            self.outline.definitions[id].head.end = body.span.start;
            self.note_body(id, &function.params, &body.statements);
        }
        id
    }

    pub(super) fn arrow(&mut self, arrow: &'t ArrowFunctionExpression<'a>) -> DefinitionId {
        let mut call = self.callable(&arrow.type_parameters, &arrow.params, arrow.return_type.as_deref());
        call.is_async = arrow.r#async;
        let id = self.add_function(call, span(arrow));
        self.outline.definitions[id].head.end = arrow.body.span().start;
        if let ArrowFunctionBody::FunctionBody(body) = &arrow.body {
            self.note_body(id, &arrow.params, &body.statements);
        }
        id
    }

    pub(super) fn add_function(&mut self, call: Callable, span: Span) -> DefinitionId {
        self.outline.add(Definition { calls: vec![call], ..Definition::new(Kind::Function, span) })
    }

    fn note_body(&mut self, id: DefinitionId, parameters: &'t FormalParameters<'a>, statements: &'t [Statement<'a>]) {
        self.outline.definitions[id].warnings = super::helpers::warnings_in(statements);
        self.uncalled.insert(id, Body { parameters, statements, scope: self.scope });
    }

    pub(super) fn callable(
        &mut self,
        type_parameters: &'t Option<oxc::allocator::Box<'a, TSTypeParameterDeclaration<'a>>>,
        formal: &'t FormalParameters<'a>,
        returns: Option<&'t TSTypeAnnotation<'a>>,
    ) -> Callable {
        let outer = self.enter_generics(type_parameters.as_deref());
        let name_of =
            |pattern: &BindingPattern| pattern.get_identifier_name().map(|name| name.to_string()).unwrap_or_default();
        let mut parameters = Vec::new();
        for parameter in &formal.items {
            let is_optional = parameter.optional || parameter.initializer.is_some();
            parameters.push(Parameter {
                name: name_of(&parameter.pattern),
                passing: Passing::Position,
                is_optional,
                default: parameter.initializer.as_deref().map(span),
                r#type: parameter
                    .type_annotation
                    .as_ref()
                    .map(|written| self.r#type(&written.type_annotation, is_optional)),
            });
        }
        if let Some(rest) = &formal.rest {
            let r#type = rest.type_annotation.as_ref().map(|written| self.r#type(&written.type_annotation, false));
            parameters.push(Parameter {
                name: name_of(&rest.rest.argument),
                passing: Passing::Rest,
                is_optional: true,
                default: None,
                r#type,
            });
        }
        let returns = returns.map(|written| self.r#type(&written.type_annotation, false));
        self.type_parameters.truncate(outer);
        Callable { parameters, returns, is_async: false, is_strict: self.is_typed }
    }

    /// Gives the number of type parameters to go back to.
    pub(super) fn enter_generics(&mut self, declared: Option<&'t TSTypeParameterDeclaration<'a>>) -> usize {
        let outer = self.type_parameters.len();
        self.type_parameters.extend(declared.iter().flat_map(|list| &list.params).map(|each| each.name.name.as_str()));
        outer
    }

    pub(super) fn class(&mut self, class: &'t Class<'a>) -> DefinitionId {
        let id = self.outline.add(Definition::new(Kind::Class, span(class)));
        self.outline.definitions[id].head.end = class.body.span.start;
        if let Some(heritage) = &class.heritage {
            let base = Reference::to(Root::Definition(self.value(&heritage.expression)));
            self.outline.definitions[id].bases.push(base);
        }
        let outer = self.enter_generics(class.type_parameters.as_deref());
        class.body.body.iter().for_each(|element| self.class_element(id, element));
        self.type_parameters.truncate(outer);
        id
    }

    fn class_element(&mut self, class: DefinitionId, element: &'t ClassElement<'a>) {
        let Some(name) = element.property_key().and_then(member_name) else { return };
        let (id, is_optional) = match element {
            ClassElement::MethodDefinition(method) => {
                let (function, returns) = (&method.value, method.value.return_type.as_deref());
                let id = match method.kind {
                    MethodDefinitionKind::Get => self.property(returns, false, span(element)),
                    MethodDefinitionKind::Set => self.setter(&function.params, span(element)),
                    MethodDefinitionKind::Method | MethodDefinitionKind::Constructor => self.function(function),
                };
                let definition = &mut self.outline.definitions[id];
                (definition.span, definition.head.start) = (span(element), method.span.start);
                definition.head.end = function.body.as_ref().map_or(method.span.end, |body| body.span.start);
                (id, method.optional)
            }
            ClassElement::PropertyDefinition(property) => match (&property.type_annotation, &property.value) {
                (None, Some(value)) => (self.value(value), property.optional),
                (written, _) => {
                    (self.property(written.as_deref(), property.optional, span(element)), property.optional)
                }
            },
            ClassElement::AccessorProperty(property) => {
                (self.property(property.type_annotation.as_deref(), false, span(element)), false)
            }
            ClassElement::StaticBlock(_) | ClassElement::TSIndexSignature(_) => return,
        };
        if element.accessibility() != Some(TSAccessibility::Private) {
            let member = Member { is_of_instance: !element.r#static(), is_optional, ..Member::public(id) };
            self.add_member(class, &name, member, element.span().start);
        }
    }

    fn property(&mut self, written: Option<&'t TSTypeAnnotation<'a>>, is_optional: bool, span: Span) -> DefinitionId {
        let Some(written) = written else { return self.outline.add(Definition::new(Kind::Variable, span)) };
        let id = self.of_type(Kind::Variable, &written.type_annotation, span);
        if is_optional && self.outline.definitions[id].r#type.is_some() {
            self.outline.definitions[id].r#type = Some(self.r#type(&written.type_annotation, true));
        }
        id
    }

    fn setter(&mut self, parameters: &'t FormalParameters<'a>, span: Span) -> DefinitionId {
        self.property(parameters.items.first().and_then(|value| value.type_annotation.as_deref()), false, span)
    }

    /// A further definition under one name is an overload, or the other half of an accessor.
    pub(super) fn add_member(&mut self, owner: DefinitionId, name: &str, mut member: Member, start: u32) {
        member.definitions.iter().for_each(|id| self.document(*id, start));
        member.is_public = self.is_meant_for_users(name, start);
        match self.outline.definitions[owner].members.get_mut(name) {
            Some(known) if known.is_of_instance == member.is_of_instance => {
                known.definitions.extend(member.definitions)
            }
            Some(_) if !member.is_of_instance => {}
            _ => _ = self.outline.definitions[owner].members.insert(name.to_owned(), member),
        }
    }

    pub(super) fn interface(&mut self, interface: &'t TSInterfaceDeclaration<'a>) -> DefinitionId {
        let bases = interface.extends.iter().map(|base| self.type_name(&base.type_name)).collect();
        let id = self.outline.add(Definition { bases, ..Definition::new(Kind::Interface, span(interface)) });
        self.outline.definitions[id].head.end = interface.body.span.start;
        let outer = self.enter_generics(interface.type_parameters.as_deref());
        self.signatures(id, &interface.body.body);
        self.type_parameters.truncate(outer);
        id
    }

    pub(super) fn signatures(&mut self, owner: DefinitionId, signatures: &'t [TSSignature<'a>]) {
        for signature in signatures {
            let (key, id, is_optional) = match signature {
                TSSignature::TSPropertySignature(property) => {
                    let id = self.property(property.type_annotation.as_deref(), property.optional, span(signature));
                    (member_name(&property.key), id, property.optional)
                }
                TSSignature::TSMethodSignature(method) => {
                    let id = match method.kind {
                        TSMethodSignatureKind::Get => {
                            self.property(method.return_type.as_deref(), false, span(signature))
                        }
                        TSMethodSignatureKind::Set => self.setter(&method.params, span(signature)),
                        TSMethodSignatureKind::Method => {
                            let call =
                                self.callable(&method.type_parameters, &method.params, method.return_type.as_deref());
                            self.add_function(call, span(signature))
                        }
                    };
                    (member_name(&method.key), id, method.optional)
                }
                TSSignature::TSConstructSignatureDeclaration(new) => {
                    let call = self.callable(&new.type_parameters, &new.params, new.return_type.as_deref());
                    (Some("constructor".to_owned()), self.add_function(call, span(signature)), false)
                }
                TSSignature::TSCallSignatureDeclaration(own) => {
                    let call = self.callable(&own.type_parameters, &own.params, own.return_type.as_deref());
                    self.outline.definitions[owner].calls.push(call);
                    continue;
                }
                TSSignature::TSIndexSignature(_) => {
                    self.outline.definitions[owner].open_because = Some("it takes any key");
                    continue;
                }
            };
            if let Some(name) = key {
                self.add_member(owner, &name, Member { is_optional, ..Member::public(id) }, signature.span().start);
            }
        }
    }

    pub(super) fn enumeration(&mut self, enumeration: &TSEnumDeclaration<'a>) -> DefinitionId {
        let id = self.outline.add(Definition::new(Kind::Enum, span(enumeration)));
        self.outline.definitions[id].head.end = enumeration.id.span.end;
        for member in &enumeration.body.members {
            let r#type = member.initializer.as_ref().map(|value| self.type_of_constant(value));
            let constant = self.outline.add(Definition { r#type, ..Definition::new(Kind::Constant, span(member)) });
            self.add_member(id, &member.id.static_name(), Member::public(constant), member.span.start);
        }
        id
    }
}

/// `None` for a private name, and for one that is computed from anything but a well-known symbol.
pub(super) fn member_name(key: &PropertyKey) -> Option<String> {
    match key {
        PropertyKey::StaticMemberExpression(member) if member.object.is_specific_id("Symbol") => {
            Some(format!("[Symbol.{}]", member.property.name))
        }
        _ => key.static_name().map(|name| name.into_owned()),
    }
}
