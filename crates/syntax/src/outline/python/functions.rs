//! Functions: their parameters, their decorators and the warnings that they give.

use foldhash::HashMap;
use ruff_python_ast::{
    self as ast, Expr, Stmt,
    statement_visitor::{self, StatementVisitor},
};
use ruff_text_size::Ranged;

use super::{Outliner, span, types::last_name};
use crate::outline::model::{Callable, Definition, Kind, Parameter, Passing, ROOT};

const MAX_WARNING_CHARS: usize = 300;
/// These leave a signature as it is.
const PLAIN_DECORATORS: &str =
    "staticmethod classmethod abstractmethod overload override final cache lru_cache wraps no_type_check";

impl<'t> Outliner<'t> {
    pub(super) fn function(&mut self, function: &'t ast::StmtFunctionDef) {
        let names: Vec<_> = function.decorator_list.iter().map(|decorator| last_name(&decorator.expression)).collect();
        if names.iter().any(|name| matches!(*name, "setter" | "deleter" | "register")) {
            return;
        }
        let mut definition = Definition::new(Kind::Function, span(function));
        definition.head.start = self.source[..function.name.start().to_usize()].rfind("def").unwrap_or_default() as u32;
        if function.is_async {
            definition.head.start =
                self.source[..definition.head.start as usize].rfind("async").unwrap_or_default() as u32;
        }
        definition.head.end =
            function.returns.as_ref().map_or(function.parameters.end(), |returns| returns.end()).to_u32();
        self.decorate(&mut definition, &function.decorator_list);
        definition.warnings = warnings_in(&function.body, false);
        if names.iter().any(|name| name.ends_with("property") || *name == "reify") {
            (definition.kind, definition.r#type) =
                (Kind::Constant, function.returns.as_ref().map(|returns| self.r#type(returns)));
        } else {
            let mut call = self.callable(function);
            let has_receiver = self.owner != ROOT && !names.contains(&"staticmethod");
            if has_receiver && call.parameters.first().is_some_and(|first| first.passing != Passing::Rest) {
                call.parameters.remove(0);
            }
            // An operator gives its operands by position.
            if function.name.ends_with("__") && !matches!(function.name.as_str(), "__init__" | "__new__" | "__call__") {
                let named = call.parameters.iter_mut().filter(|each| each.passing == Passing::Either);
                named.for_each(|each| each.passing = Passing::Position);
            }
            definition.calls.push(call);
        }
        self.add_function(&function.name, definition, names.contains(&"overload"));
    }

    /// What runs decides what a call needs, unless it takes anything and leaves that to its overloads.
    fn add_function(&mut self, name: &str, definition: Definition, is_overload: bool) {
        let takes_anything = |call: &Callable| {
            !call.parameters.is_empty()
                && call.parameters.iter().all(|each| matches!(each.passing, Passing::Rest | Passing::KeywordRest))
        };
        let earlier = self.outline.definitions[self.owner]
            .members
            .get(name)
            .and_then(|member| member.definitions.first().copied());
        let overloaded =
            earlier.filter(|id| self.outline.definitions[*id].decorators.iter().any(|name| name == "overload"));
        match overloaded {
            Some(id) if is_overload => {
                let first = &mut self.outline.definitions[id];
                first.calls.extend(definition.calls);
                first.span.end = definition.span.end;
                first.deprecated = first.deprecated.take().and(definition.deprecated);
            }
            Some(id) if definition.calls.iter().any(takes_anything) => {
                self.outline.definitions[id].span.end = definition.span.end
            }
            _ => {
                let id = self.outline.add(definition);
                self.outline.definitions[id].decorators.extend(is_overload.then(|| "overload".to_owned()));
                self.define(name, id);
            }
        }
    }

    pub(super) fn decorate(&self, definition: &mut Definition, decorators: &[ast::Decorator]) {
        for decorator in decorators {
            let name = last_name(&decorator.expression);
            let is_about_arguments = ["arg", "param", "keyword", "positional"].iter().any(|word| name.contains(word));
            let arguments = decorator.expression.as_call_expr().map(|call| &call.arguments);
            let mut keywords = arguments.iter().flat_map(|all| &all.keywords).filter_map(|each| each.arg.as_deref());
            let has_an_end = keywords.any(|word| matches!(word, "remove_in" | "removed_in" | "removal_version"));
            if (has_an_end || name.to_lowercase().contains("deprecat")) && !is_about_arguments {
                let values = arguments
                    .into_iter()
                    .flat_map(|all| all.args.iter().chain(all.keywords.iter().map(|each| &each.value)));
                definition.deprecated = Some(
                    values
                        .filter_map(text_of)
                        .filter(|text| text.contains(' '))
                        .max_by_key(String::len)
                        .unwrap_or_default(),
                );
            } else if !PLAIN_DECORATORS.split(' ').any(|plain| plain == name) {
                definition.decorators.push(name.to_owned());
            }
        }
    }

    fn callable(&self, function: &ast::StmtFunctionDef) -> Callable {
        let all = &function.parameters;
        let parameter = |written: &ast::Parameter, default: Option<&Expr>, passing| Parameter {
            name: written.name.to_string(),
            // Two underscores were the way to say so before `/`.
            passing: if passing == Passing::Either && written.name.starts_with("__") {
                Passing::Position
            } else {
                passing
            },
            is_optional: default.is_some() || matches!(passing, Passing::Rest | Passing::KeywordRest),
            default: default.filter(|default| !(self.is_stub && default.is_ellipsis_literal_expr())).map(span),
            r#type: written.annotation.as_ref().map(|annotation| self.r#type(annotation)),
        };
        let mut parameters = Vec::new();
        for (list, passing) in
            [(&all.posonlyargs, Passing::Position), (&all.args, Passing::Either), (&all.kwonlyargs, Passing::Keyword)]
        {
            parameters.extend(list.iter().map(|each| parameter(&each.parameter, each.default.as_deref(), passing)));
        }
        parameters.extend(all.vararg.as_ref().map(|rest| parameter(rest, None, Passing::Rest)));
        parameters.extend(all.kwarg.as_ref().map(|rest| parameter(rest, None, Passing::KeywordRest)));
        let returns = function.returns.as_ref().map(|returns| self.r#type(returns));
        Callable { parameters, returns, is_async: function.is_async, is_strict: true }
    }
}

/// The texts of the deprecation warnings that a body gives, apart from the functions within it.
pub(super) fn warnings_in(body: &[Stmt], is_module: bool) -> Vec<String> {
    let mut finder = WarningFinder { is_module, ..WarningFinder::default() };
    finder.visit_body(body);
    finder.warnings
}

#[derive(Default)]
struct WarningFinder<'t> {
    /// A message is often put in a variable first.
    variables: HashMap<&'t str, &'t Expr>,
    warnings: Vec<String>,
    is_module: bool,
}

impl<'t> StatementVisitor<'t> for WarningFinder<'t> {
    fn visit_stmt(&mut self, statement: &'t Stmt) {
        match statement {
            Stmt::FunctionDef(_) | Stmt::ClassDef(_) => {}
            Stmt::Assign(assignment) if let [Expr::Name(name)] = &assignment.targets[..] => {
                self.variables.insert(&name.id, &assignment.value);
            }
            Stmt::Expr(call) if let Expr::Call(call) = &*call.value => {
                let values =
                    || call.arguments.args.iter().chain(call.arguments.keywords.iter().map(|each| &each.value));
                let says_so =
                    |name: &str| name.contains("eprecat") || name == "FutureWarning" || name.starts_with("RemovedIn");
                let name = last_name(&call.func);
                // At the top level, such a helper marks one of the module's names.
                if (says_so(name) && !self.is_module)
                    || (name == "warn" && values().any(|value| says_so(last_name(value))))
                {
                    let text = values()
                        .find_map(|value| text_of(self.variables.get(last_name(value)).copied().unwrap_or(value)));
                    self.warnings.push(text.unwrap_or_default());
                }
            }
            _ => statement_visitor::walk_stmt(self, statement),
        }
    }
}

fn text_of(value: &Expr) -> Option<String> {
    let text = match value {
        Expr::StringLiteral(text) => text.value.to_str().to_owned(),
        Expr::FString(template) => {
            let piece = |element: &ast::InterpolatedStringElement| {
                element.as_literal().map_or("…", |text| &text.value).to_owned()
            };
            let part = |part: &ast::FStringPart| match part {
                ast::FStringPart::Literal(text) => text.value.to_string(),
                ast::FStringPart::FString(template) => template.elements.iter().map(piece).collect(),
            };
            template.value.iter().map(part).collect()
        }
        Expr::BinOp(filled) => text_of(&filled.left)?,
        Expr::Call(call) => match &*call.func {
            Expr::Attribute(method) if method.attr.as_str() == "format" => text_of(&method.value)?,
            _ => text_of(call.arguments.args.first()?)?,
        },
        _ => return None,
    };
    Some(text.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(MAX_WARNING_CHARS).collect())
}
