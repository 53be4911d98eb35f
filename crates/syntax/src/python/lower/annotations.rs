//! Lowers annotations, which only a flow as written has, and tells the code that allows for several versions of a package.

use ruff_python_ast::{self as ast, ExceptHandler, Expr};
use ruff_text_size::Ranged;

use super::statements::{Lowering, span};
use crate::{
    flow::nodes::{Node, NodeId},
    python::names::last_name,
};

/// For these purposes, a value of one of these is a value of its first argument.
const WRAPPERS: [&str; 7] = ["Optional", "Annotated", "Final", "ClassVar", "Awaitable", "type", "Type"];
const SEQUENCES: [&str; 7] = ["list", "List", "set", "Set", "Sequence", "Iterable", "Iterator"];

impl<'a> Lowering<'a> {
    /// What a name holds that has this annotation, and is perhaps given `value`.
    pub(super) fn declared(&mut self, annotation: Option<&'a Expr>, value: Option<NodeId>) -> Option<NodeId> {
        let annotation = annotation.filter(|_| self.flow.is_as_written())?;
        let instance = self.of_type(annotation);
        Some(self.flow.group(Node::Either, [instance].into_iter().chain(value)))
    }

    fn of_type(&mut self, annotation: &'a Expr) -> NodeId {
        let named = match annotation {
            Expr::BinOp(either) => {
                let options = [&either.left, &either.right].map(|option| self.of_type(option));
                return self.flow.group(Node::Either, options);
            }
            Expr::Subscript(generic) => {
                let several = generic.slice.as_tuple_expr().map(|several| &several.elts[..]);
                let arguments = several.unwrap_or(std::slice::from_ref(&generic.slice));
                let name = last_name(&generic.value);
                let types = arguments.iter().filter(|_| name != "Literal");
                let values: Vec<_> = types.map(|argument| self.of_type(argument)).collect();
                match values.first() {
                    Some(_) if name == "Union" => return self.flow.group(Node::Either, values),
                    Some(first) if WRAPPERS.contains(&name) => return *first,
                    Some(first) if SEQUENCES.contains(&name) => return self.flow.group(Node::List, [*first]),
                    _ => self.expression(&generic.value),
                }
            }
            Expr::StringLiteral(quoted) => self.dotted(quoted.value.to_str(), span(annotation).start),
            _ => self.expression(annotation),
        };
        self.flow.instance(named, None, span(annotation))
    }

    fn dotted(&mut self, text: &str, offset: u32) -> NodeId {
        let mut names = text.split(['[', '|']).next().unwrap_or_default().trim().split('.');
        let first = self.flow.read(names.next().unwrap_or_default());
        let last = names.fold(first, |owner, name| self.flow.member(owner, name));
        self.flow.place(last, offset)
    }
}

pub(super) fn asks_what_there_is(test: &str) -> bool {
    let compares_a_version = test.to_lowercase().contains("version") && test.contains(['<', '>']);
    compares_a_version || test.contains("hasattr(") || test.contains("find_spec(")
}

/// A handler of everything counts only around imports.
pub(super) fn expects_a_gap(
    ExceptHandler::ExceptHandler(handler): &ExceptHandler,
    attempt: &ast::StmtTry,
    source: &str,
) -> bool {
    match handler.type_.as_ref().map(|kinds| &source[kinds.range()]) {
        None | Some("Exception") => attempt.body.iter().all(|line| line.is_import_stmt() || line.is_import_from_stmt()),
        Some("TypeError") => true,
        Some(kinds) => names_a_gap(kinds),
    }
}

pub(super) fn suppresses_a_gap(block: &ast::StmtWith, source: &str) -> bool {
    block
        .items
        .iter()
        .any(|item| last_name_of_callee(&item.context_expr) == Some("suppress") && names_a_gap(&source[item.range()]))
}

fn last_name_of_callee(value: &Expr) -> Option<&str> {
    Some(last_name(&value.as_call_expr()?.func))
}

fn names_a_gap(errors: &str) -> bool {
    ["ImportError", "ModuleNotFoundError", "AttributeError"].iter().any(|kind| errors.contains(kind))
}
