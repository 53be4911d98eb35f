//! The calls with which scripts and compilers import, copy and define names.

use oxc::ast::ast::*;
use oxc::span::GetSpan;

use super::{Outliner, span, values::Owner};
use crate::outline::model::{COMPUTED, Definition, DefinitionId, Kind, ROOT, Reference, Root};

impl<'t, 'a> Outliner<'t, 'a> {
    /// What the call gives, if that is known. One that `is_statement` is made for what it does to its arguments.
    pub(super) fn call(&mut self, call: &'t CallExpression<'a>, is_statement: bool) -> Option<DefinitionId> {
        let arguments: Vec<_> = call.arguments.iter().filter_map(Argument::as_expression).collect();
        let name = last_name(&call.callee).trim_start_matches('_');
        match (name, &arguments[..]) {
            ("require", [Expression::StringLiteral(specifier)]) => {
                Some(self.outline.add_alias(Reference::to(Root::Module(specifier.value.to_string())), span(call)))
            }
            ("freeze" | "seal" | "toESM" | "toCommonJS" | "importStar" | "importDefault", [value, ..])
            | ("interopRequireDefault" | "interopRequireWildcard", [value, ..]) => Some(self.value(value)),
            ("create", [prototype, ..]) if call.callee.is_specific_member_access("Object", "create") => {
                let id = self.outline.add(Definition::new(Kind::Object, span(call)));
                self.inherit(id, &arguments[..usize::from(!prototype.is_null())]);
                Some(id)
            }
            ("exportStar", [module, target]) | ("reExport", [target, module, ..]) => self.copy(target, &[module]),
            ("assign" | "inherits" | "extends" | "setPrototypeOf", [target, sources @ ..]) => {
                self.copy(target, sources)
            }
            ("defineProperty", [target, key, descriptor]) => self.define_property(target, key, descriptor),
            ("export", [target, Expression::ObjectExpression(getters)]) => self.define_getters(target, getters),
            ("createClass", [class, lists @ ..]) => self.define_methods(class, lists),
            (_, [function, reason, ..]) if is_deprecation(name) && !function.is_literal() => {
                let target = Reference::to(Root::Definition(self.value(function)));
                let id = self.outline.add_alias(target, span(call));
                self.outline.definitions[id].deprecated = Some(text_of(reason).unwrap_or_default());
                Some(id)
            }
            ("forEach", [callback]) => self.for_each(call, callback),
            _ => self.own_call(call, &arguments, is_statement),
        }
    }

    fn own_call(
        &mut self,
        call: &'t CallExpression<'a>,
        arguments: &[&'t Expression<'a>],
        is_statement: bool,
    ) -> Option<DefinitionId> {
        let (callee, arguments) = match call.callee.get_inner_expression() {
            Expression::StaticMemberExpression(member) if member.property.name == "call" => {
                (&member.object, arguments.get(1..)?)
            }
            callee => (callee, arguments),
        };
        let is_inline = callee.get_inner_expression().is_function();
        let function = self.value(callee);
        let values: Vec<_> = arguments.iter().map(|argument| self.value(argument)).collect();
        // What a helper does with one argument it may do with the next, and its body is gone through only once.
        let is_factory = is_inline || values.is_empty() || values == [ROOT] || arguments[0].is_specific_id("exports");
        if is_factory && self.uncalled.contains_key(&function) {
            return self.run(function, &values);
        }
        let is_changed = |id: &&DefinitionId| **id == ROOT || (is_statement && **id == values[0]);
        for id in values.iter().filter(is_changed) {
            self.outline.definitions[*id].open_because = Some(COMPUTED);
        }
        None
    }

    fn copy(&mut self, target: &'t Expression<'a>, sources: &[&'t Expression<'a>]) -> Option<DefinitionId> {
        let id = self.owner(target).map_or_else(|| self.value(target), |owner| owner.id);
        self.inherit(id, sources);
        Some(id)
    }

    fn inherit(&mut self, id: DefinitionId, sources: &[&'t Expression<'a>]) {
        for source in sources {
            let base = Reference::to(Root::Definition(self.value(source)));
            self.outline.definitions[id].bases.push(base);
        }
    }

    /// Babel's `export *` is a loop over the other module's keys.
    fn for_each(&mut self, call: &'t CallExpression<'a>, callback: &'t Expression<'a>) -> Option<DefinitionId> {
        if let Expression::CallExpression(keys) = call.callee.as_member_expression()?.object()
            && keys.callee.is_specific_member_access("Object", "keys")
            && let Some(module @ Expression::Identifier(_)) = keys.arguments.first().and_then(Argument::as_expression)
            && self.source.get(call.span.start as usize..call.span.end as usize)?.contains("defineProperty(exports,")
        {
            self.inherit(ROOT, &[module]);
        } else {
            let function = self.value(callback);
            self.run(function, &[]);
        }
        None
    }

    fn define_property(
        &mut self,
        target: &'t Expression<'a>,
        key: &Expression,
        descriptor: &'t Expression<'a>,
    ) -> Option<DefinitionId> {
        let owner = self.owner(target)?;
        let value = self.described_by(descriptor);
        self.store(owner, text_of(key).filter(|_| key.is_string_literal()).as_deref(), value, descriptor.span());
        Some(owner.id)
    }

    fn described_by(&mut self, descriptor: &'t Expression<'a>) -> DefinitionId {
        match (property(descriptor, "value"), property(descriptor, "get")) {
            (Some(value), _) => self.value(value),
            (None, getter) => self.given_by_getter(getter.unwrap_or(descriptor)),
        }
    }

    fn define_getters(
        &mut self,
        target: &'t Expression<'a>,
        getters: &'t ObjectExpression<'a>,
    ) -> Option<DefinitionId> {
        let owner = self.owner(target)?;
        for getter in getters.properties.iter().filter_map(ObjectPropertyKind::as_property) {
            let value = self.given_by_getter(&getter.value);
            self.store(owner, getter.key.static_name().as_deref(), value, getter.span);
        }
        None
    }

    /// Babel lists the members of instances, and then those of the class.
    fn define_methods(&mut self, class: &'t Expression<'a>, lists: &[&'t Expression<'a>]) -> Option<DefinitionId> {
        let id = self.owner(class)?.id;
        for (list, is_prototype) in lists.iter().zip([true, false]) {
            let Expression::ArrayExpression(list) = list else { continue };
            for descriptor in list.elements.iter().filter_map(ArrayExpressionElement::as_expression) {
                let (name, value) = (property(descriptor, "key").and_then(text_of), self.described_by(descriptor));
                self.store(Owner { id, is_prototype }, name.as_deref(), value, descriptor.span());
            }
        }
        Some(id)
    }
}

fn property<'t, 'a>(object: &'t Expression<'a>, name: &str) -> Option<&'t Expression<'a>> {
    let Expression::ObjectExpression(object) = object else { return None };
    let mut properties = object.properties.iter().filter_map(ObjectPropertyKind::as_property);
    Some(&properties.find(|property| property.key.is_specific_static_name(name))?.value)
}

/// `b`, of `a.b` or `(0, a.b)`. A deprecation's helper keeps its own name, as in `deprecate.function`.
fn last_name<'t>(callee: &'t Expression) -> &'t str {
    match callee.get_inner_expression() {
        Expression::Identifier(name) => name.name.as_str(),
        Expression::StaticMemberExpression(member) if member.object.is_specific_id("deprecate") => "deprecate",
        Expression::StaticMemberExpression(member) => member.property.name.as_str(),
        Expression::SequenceExpression(all) => all.expressions.last().map_or("", last_name),
        _ => "",
    }
}

fn is_deprecation(name: &str) -> bool {
    name.contains("eprecat")
}

fn text_of(value: &Expression) -> Option<String> {
    match value {
        Expression::StringLiteral(text) => Some(text.value.to_string()),
        Expression::TemplateLiteral(template) => {
            Some(template.quasis.iter().map(|piece| piece.value.raw.as_str()).collect::<Vec<_>>().join("…"))
        }
        _ => None,
    }
}

/// The texts of the deprecation warnings that a body gives at its top level or in a branch of it.
pub(super) fn warnings_in(statements: &[Statement]) -> Vec<String> {
    let (mut warnings, mut pending) = (Vec::new(), Vec::from_iter(statements.iter().rev()));
    while let Some(statement) = pending.pop() {
        match statement {
            Statement::BlockStatement(block) => pending.extend(block.body.iter().rev()),
            Statement::IfStatement(branches) => pending.extend(branches.alternate.iter().chain([&branches.consequent])),
            Statement::ExpressionStatement(statement)
                if let Expression::CallExpression(call) = &statement.expression =>
            {
                let (name, mut texts) =
                    (last_name(&call.callee), call.arguments.iter().filter_map(|each| text_of(each.as_expression()?)));
                let Some(text) = texts.next() else { continue };
                let says_so = is_deprecation(&text) || texts.any(|other| is_deprecation(&other));
                if is_deprecation(name) || (matches!(name, "warn" | "emitWarning") && says_so) {
                    warnings.push(text);
                }
            }
            _ => {}
        }
    }
    warnings
}
