//! Annotations: what they name, and hashes that their spelling does not change.

use std::hash::BuildHasher;

use foldhash::{HashMap, fast::FixedState};
use ruff_python_ast::{Expr, Operator};
use ruff_python_parser::parse_expression;

use super::{Outliner, span};
use crate::outline::model::{ROOT, Type};

/// An annotation in quotes that is longer is taken as its text.
const MAX_QUOTED_BYTES: usize = 300;
/// A name for a larger union is taken as a type of its own.
const MAX_NAMED_OPTIONS: usize = 32;
const RENAMED: [(&str, &str); 7] = [
    ("List", "list"),
    ("Dict", "dict"),
    ("Set", "set"),
    ("FrozenSet", "frozenset"),
    ("Tuple", "tuple"),
    ("Type", "type"),
    ("Text", "str"),
];

/// The options of each union to which the module has given a name so far.
pub(super) type Unions = HashMap<String, Vec<u64>>;

impl Outliner<'_> {
    /// After `Data = str | bytes`, the name and the union are two spellings of one type.
    pub(super) fn name_union(&mut self, name: &str, value: &Expr) {
        if self.owner == ROOT && !self.is_fallback && union_of(value).len() > 1 {
            let options = options(value, &self.unions);
            self.unions.extend((options.len() <= MAX_NAMED_OPTIONS).then(|| (name.to_owned(), options)));
        }
    }

    pub(super) fn r#type(&self, annotation: &Expr) -> Type {
        let quoted = annotation.as_string_literal_expr().and_then(|text| unquoted(text.value.to_str()));
        let mut parts = union_of(quoted.as_ref().unwrap_or(annotation));
        parts.retain(|part| part.is_some_and(|part| !part.is_none_literal_expr()));
        let names = match parts[..] {
            [Some(Expr::Subscript(generic))] => self.reference(&generic.value),
            [Some(only)] => self.reference(only),
            _ => None,
        };
        Type { span: span(annotation), options: options(annotation, &self.unions), names, is_promised: false }
    }
}

/// `c`, of `a.c`, `c[x]` or `c(x)`.
pub(super) fn last_name(value: &Expr) -> &str {
    match value {
        Expr::Name(name) => &name.id,
        Expr::Attribute(member) => &member.attr,
        Expr::Subscript(generic) => last_name(&generic.value),
        Expr::Call(call) => last_name(&call.func),
        _ => "",
    }
}

fn unquoted(text: &str) -> Option<Expr> {
    (text.len() <= MAX_QUOTED_BYTES).then(|| parse_expression(text.trim()).ok())?.map(|parsed| parsed.into_expr())
}

fn arguments(slice: &Expr) -> &[Expr] {
    slice.as_tuple_expr().map_or(std::slice::from_ref(slice), |several| &several.elts)
}

/// The `None` that `Optional` adds has no expression.
fn union_of(annotation: &Expr) -> Vec<Option<&Expr>> {
    let (mut parts, mut pending) = (Vec::new(), vec![annotation]);
    while let Some(part) = pending.pop() {
        match (part, last_name(part)) {
            (Expr::BinOp(either), _) if either.op == Operator::BitOr => pending.extend([&*either.left, &*either.right]),
            (Expr::Subscript(generic), "Union") => pending.extend(arguments(&generic.slice)),
            (Expr::Subscript(generic), name @ ("Optional" | "Annotated" | "Final" | "ClassVar")) => {
                parts.extend((name == "Optional").then_some(None));
                pending.extend(arguments(&generic.slice).first());
            }
            _ => parts.push(Some(part)),
        }
    }
    parts
}

fn options(annotation: &Expr, unions: &Unions) -> Vec<u64> {
    let options = |inner: &Expr| options(inner, unions);
    let (state, mut all) = (FixedState::default(), Vec::new());
    for part in union_of(annotation) {
        let name = part.map_or("None", last_name);
        let name = RENAMED.iter().find(|(old, _)| *old == name).map_or(name, |(_, new)| new);
        match part {
            None | Some(Expr::NoneLiteral(_)) => all.push(state.hash_one("None")),
            Some(Expr::Name(alias)) if let Some(named) = unions.get(alias.id.as_str()) => all.extend(named),
            Some(Expr::StringLiteral(text)) => match unquoted(text.value.to_str()) {
                Some(inner) => all.extend(options(&inner)),
                None => all.push(state.hash_one(text.value.to_str())),
            },
            Some(Expr::Subscript(generic)) if name == "Literal" => {
                let values = arguments(&generic.slice).iter();
                all.extend(
                    values.map(|value| state.hash_one(ruff_python_ast::comparable::ComparableExpr::from(value))),
                );
            }
            Some(Expr::Subscript(generic)) => {
                all.push(state.hash_one((name, arguments(&generic.slice).iter().map(options).collect::<Vec<_>>())));
            }
            Some(Expr::List(list)) => all.push(state.hash_one(list.elts.iter().map(options).collect::<Vec<_>>())),
            Some(_) => all.push(state.hash_one(name)),
        }
    }
    all.sort_unstable();
    all.dedup();
    all
}
