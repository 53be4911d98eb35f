//! TypeScript's types: what they name, and hashes that their spelling does not change.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::{FixedState, FoldHasher};
use oxc::{
    ast::{AstKind, AstType, ast::*},
    ast_visit::{Visit, walk},
};

use super::{Outliner, span};
use crate::{
    flow::Span,
    outline::model::{Definition, DefinitionId, Kind, Member, Reference, Root, Type},
};

const MAX_DEPTH: usize = 64;

impl<'t, 'a> Outliner<'t, 'a> {
    pub(super) fn type_alias(&mut self, alias: &'t TSTypeAliasDeclaration<'a>) -> DefinitionId {
        let outer = self.enter_generics(alias.type_parameters.as_deref());
        let id = self.of_type(Kind::Type, &alias.type_annotation, span(alias));
        self.type_parameters.truncate(outer);
        id
    }

    /// A variable or an alias. What its type spells out becomes its own members and calls.
    pub(super) fn of_type(&mut self, kind: Kind, written: &'t TSType<'a>, span: Span) -> DefinitionId {
        if let TSType::TSTypeQuery(query) = written
            && kind == Kind::Variable
        {
            let target = match &query.expr_name {
                TSTypeQueryExprName::TSImportType(import) => imported(import),
                name => self.type_name(name.to_ts_type_name()),
            };
            return self.outline.add_alias(target, span);
        }
        let id = self.outline.add(Definition::new(kind, span));
        if self.depth == MAX_DEPTH {
            self.outline.is_cut = true;
            return id;
        }
        self.depth += 1;
        if !self.spell_out(id, written) {
            self.outline.definitions[id].r#type = Some(self.r#type(written, false));
        }
        self.depth -= 1;
        id
    }

    /// Whether the type is one that has only members and calls.
    fn spell_out(&mut self, id: DefinitionId, written: &'t TSType<'a>) -> bool {
        match written.without_parenthesized() {
            TSType::TSTypeLiteral(literal) => self.signatures(id, &literal.members),
            TSType::TSFunctionType(function) => {
                let call = self.callable(&function.type_parameters, &function.params, Some(&function.return_type));
                self.outline.definitions[id].calls.push(call);
            }
            TSType::TSConstructorType(new) => {
                let call = self.callable(&new.type_parameters, &new.params, Some(&new.return_type));
                let constructor = Member::public(self.add_function(call, span(written)));
                self.outline.definitions[id].members.insert("constructor".to_owned(), constructor);
            }
            TSType::TSIntersectionType(all) => {
                for part in &all.types {
                    match self.named_by(part) {
                        Some(base) => self.outline.definitions[id].bases.push(base),
                        None if self.spell_out(id, part) => {}
                        None => self.outline.definitions[id].open_because = Some("its type is computed"),
                    }
                }
            }
            _ => return false,
        }
        true
    }

    /// With `is_optional`, `undefined` goes without saying.
    pub(super) fn r#type(&mut self, written: &'t TSType<'a>, is_optional: bool) -> Type {
        let mut parts = union_of(written);
        parts.retain(|part| !(is_optional && matches!(part, TSType::TSUndefinedKeyword(_))));
        let mut hasher = TypeHasher::new(&self.type_parameters);
        let options = hasher.options(&parts);
        self.outline.is_cut |= hasher.is_cut;

        parts.retain(|part| !matches!(part, TSType::TSUndefinedKeyword(_) | TSType::TSNullKeyword(_)));
        let only = parts.first().copied().filter(|_| parts.len() == 1);
        let promised = only.and_then(|only| argument_of(only, &["Promise"]));
        let names = promised.or(only).and_then(|only| match only {
            TSType::TSTypeLiteral(_) | TSType::TSIntersectionType(_) => {
                Some(Reference::to(Root::Definition(self.of_type(Kind::Type, only, span(only)))))
            }
            _ => self.named_by(only),
        });
        Type { span: span(written), options, names, is_promised: promised.is_some() }
    }

    pub(super) fn type_of_constant(&self, value: &Expression<'a>) -> Type {
        let mut hasher = TypeHasher::new(&[]);
        hasher.visit_expression(value);
        Type { span: span(value), options: vec![hasher.state.finish()], names: None, is_promised: false }
    }

    fn named_by(&self, written: &TSType<'a>) -> Option<Reference> {
        match argument_of(written, &["Partial", "Readonly", "Required"]).unwrap_or(written) {
            TSType::TSTypeReference(reference) => {
                let is_parameter = |name: &IdentifierReference| self.type_parameters.contains(&name.name.as_str());
                let is_generic =
                    matches!(&reference.type_name, TSTypeName::IdentifierReference(name) if is_parameter(name));
                (!is_generic).then(|| self.type_name(&reference.type_name))
            }
            TSType::TSImportType(import) => Some(imported(import)),
            _ => None,
        }
    }

    pub(super) fn type_name(&self, name: &TSTypeName<'a>) -> Reference {
        match name {
            TSTypeName::IdentifierReference(name) => self.named(&name.name),
            TSTypeName::QualifiedName(name) => self.type_name(&name.left).member(&name.right.name),
            TSTypeName::ThisExpression(_) => self.named("this"),
        }
    }
}

fn imported(import: &TSImportType) -> Reference {
    let (mut members, mut next) = (Vec::new(), import.qualifier.as_ref());
    while let Some(qualifier) = next {
        let (name, left) = last_of(qualifier);
        members.push(name.to_owned());
        next = left;
    }
    members.reverse();
    Reference { root: Root::Module(import.source.value.to_string()), members }
}

fn last_of<'t, 'a>(qualifier: &'t TSImportTypeQualifier<'a>) -> (&'t str, Option<&'t TSImportTypeQualifier<'a>>) {
    match qualifier {
        TSImportTypeQualifier::Identifier(name) => (name.name.as_str(), None),
        TSImportTypeQualifier::QualifiedName(name) => (name.right.name.as_str(), Some(&name.left)),
    }
}

/// The `T` of `Name<T>`, for one of these names.
fn argument_of<'t, 'a>(written: &'t TSType<'a>, names: &[&str]) -> Option<&'t TSType<'a>> {
    let TSType::TSTypeReference(reference) = written else { return None };
    let TSTypeName::IdentifierReference(name) = &reference.type_name else { return None };
    reference.type_arguments.as_ref().filter(|_| names.contains(&name.name.as_str()))?.params.first()
}

fn union_of<'t, 'a>(written: &'t TSType<'a>) -> Vec<&'t TSType<'a>> {
    let (mut parts, mut pending) = (Vec::new(), vec![written]);
    while let Some(part) = pending.pop() {
        match part.without_parenthesized() {
            TSType::TSUnionType(union) => pending.extend(&union.types),
            part => parts.push(part),
        }
    }
    parts
}

/// Leaves out layout, the order of a union, the names of parameters and how a name is qualified.
struct TypeHasher<'p> {
    state: FoldHasher<'static>,
    type_parameters: &'p [&'p str],
    depth: usize,
    is_cut: bool,
}

fn new_state() -> FoldHasher<'static> {
    const SEED: &FixedState = &FixedState::with_seed(0);
    SEED.build_hasher()
}

impl<'p> TypeHasher<'p> {
    fn new(type_parameters: &'p [&'p str]) -> Self {
        Self { state: new_state(), type_parameters, depth: 0, is_cut: false }
    }

    fn apart(&mut self, visit: impl FnOnce(&mut Self)) -> u64 {
        let outer = std::mem::replace(&mut self.state, new_state());
        visit(self);
        std::mem::replace(&mut self.state, outer).finish()
    }

    fn options(&mut self, parts: &[&TSType]) -> Vec<u64> {
        let mut options: Vec<_> = parts.iter().map(|part| self.apart(|this| this.single(part))).collect();
        options.sort_unstable();
        options.dedup();
        options
    }

    fn single(&mut self, written: &TSType) {
        let array = if let TSType::TSArrayType(array) = written { Some(&array.element_type) } else { None };
        if let Some(element) = array.or_else(|| argument_of(written, &["Array"])) {
            AstType::TSArrayType.hash(&mut self.state);
            return self.visit_ts_type(element);
        }
        let (name, arguments) = match written {
            TSType::TSTypeReference(reference) => match &reference.type_name {
                TSTypeName::IdentifierReference(name) => (name.name.as_str(), &reference.type_arguments),
                TSTypeName::QualifiedName(name) => (name.right.name.as_str(), &reference.type_arguments),
                TSTypeName::ThisExpression(_) => ("this", &reference.type_arguments),
            },
            TSType::TSImportType(import) => {
                (import.qualifier.as_ref().map_or("", |name| last_of(name).0), &import.type_arguments)
            }
            TSType::TSTypeLiteral(literal) => {
                let members = literal.members.iter().map(|member| self.apart(|this| this.visit_ts_signature(member)));
                return members.fold(0, u64::wrapping_add).hash(&mut self.state);
            }
            _ => return walk::walk_ts_type(self, written),
        };
        self.name(name);
        arguments.iter().flat_map(|list| &list.params).for_each(|argument| self.visit_ts_type(argument));
    }

    fn name(&mut self, name: &str) {
        if let Some(position) = self.type_parameters.iter().rposition(|parameter| *parameter == name) {
            return position.hash(&mut self.state);
        }
        // Bundlers of declarations tell two `Options` apart as `Options$1` or `Options_2`.
        let stem = name.trim_end_matches(|last: char| last.is_ascii_digit());
        stem.strip_suffix(['$', '_']).filter(|_| stem != name).unwrap_or(name).hash(&mut self.state);
    }
}

impl<'a> Visit<'a> for TypeHasher<'_> {
    fn enter_node(&mut self, kind: AstKind<'a>) {
        kind.ty().hash(&mut self.state);
        match kind {
            AstKind::IdentifierReference(name) => self.name(&name.name),
            AstKind::IdentifierName(name) => name.name.as_str().hash(&mut self.state),
            AstKind::StringLiteral(text) => text.value.as_str().hash(&mut self.state),
            AstKind::TemplateElement(text) => text.value.raw.as_str().hash(&mut self.state),
            AstKind::NumericLiteral(number) => number.value.to_bits().hash(&mut self.state),
            AstKind::BooleanLiteral(truth) => truth.value.hash(&mut self.state),
            AstKind::FormalParameter(parameter) => parameter.optional.hash(&mut self.state),
            AstKind::TSPropertySignature(property) => property.optional.hash(&mut self.state),
            AstKind::TSTypeOperator(operator) => operator.operator.to_str().hash(&mut self.state),
            _ => {}
        }
    }

    fn visit_ts_type(&mut self, written: &TSType<'a>) {
        if self.depth == MAX_DEPTH {
            self.is_cut = true;
            return;
        }
        self.depth += 1;
        self.options(&union_of(written)).hash(&mut self.state);
        self.depth -= 1;
    }
}
