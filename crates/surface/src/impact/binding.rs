//! Gives a call's arguments to a signature's parameters, as the language would.

use shipdiff_syntax::outline::Passing;
use shipdiff_usage::Arguments;

use crate::changes::{
    signatures::{Placed, Signature},
    successor::successor,
};

pub(super) struct Binding<'s, 'a> {
    pub signature: &'s Signature<'s, 'a>,
    /// By argument, the parameter that takes it.
    pub taken_by: Vec<Option<Placed<'s, 'a>>>,
    /// The parameters that get nothing.
    pub left: Vec<Placed<'s, 'a>>,
}

/// Why a call does not fit, and the argument that is to blame.
pub(super) struct Refusal {
    pub argument: Option<usize>,
    pub text: String,
}

pub(super) fn is_rest(parameter: Placed) -> bool {
    matches!(parameter.written.passing, Passing::Rest | Passing::KeywordRest)
}

impl<'s, 'a> Binding<'s, 'a> {
    pub fn new(signature: &'s Signature<'s, 'a>, arguments: &Arguments) -> Self {
        let mut left: Vec<_> = signature.parameters.iter().copied().filter(|each| !is_rest(*each)).collect();
        let mut taken_by = Vec::new();
        for argument in &arguments.list {
            let fits = |each: &Placed| match &argument.keyword {
                Some(keyword) => each.written.name == *keyword && each.written.passing != Passing::Position,
                None => each.written.passing != Passing::Keyword,
            };
            let rest = if argument.keyword.is_some() { Passing::KeywordRest } else { Passing::Rest };
            taken_by.push(left.iter().position(fits).map(|index| left.remove(index)).or_else(|| signature.with(rest)));
        }
        Self { signature, taken_by, left }
    }

    pub fn missing(&self, arguments: &Arguments) -> impl Iterator<Item = Placed<'s, 'a>> {
        let is_known = self.signature.is_strict && !arguments.has_spread;
        self.left.iter().copied().filter(move |each| is_known && !each.written.is_optional)
    }

    pub fn fits(&self, arguments: &Arguments) -> bool {
        self.taken_by.iter().all(Option::is_some) && self.missing(arguments).next().is_none()
    }

    /// `old` is how the same call was bound.
    pub fn refusals(&self, old: &Binding, arguments: &Arguments) -> Vec<Refusal> {
        let mut refusals = Vec::new();
        for (index, argument) in arguments.list.iter().enumerate().filter(|(index, _)| self.taken_by[*index].is_none())
        {
            let old_name = old.taken_by[index].filter(|each| !is_rest(*each)).map(|each| &each.written.name);
            let name = argument.keyword.as_ref().or(old_name).filter(|name| !name.is_empty());
            let namesake = self.signature.parameters.iter().find(|each| Some(&each.written.name) == name);
            let text = match (name, namesake.map(|each| each.written.passing)) {
                (Some(name), Some(Passing::Keyword)) => format!("`{name}` is now keyword-only"),
                (Some(name), Some(Passing::Position)) if argument.keyword.is_some() => {
                    format!("`{name}` is now positional-only")
                }
                (Some(name), Some(_)) => format!("`{name}` has another position"),
                (Some(name), None) => format!("`{name}` is removed{}", self.hint(name)),
                (None, _) => format!("argument {} is no longer taken", index + 1),
            };
            refusals.push(Refusal { argument: Some(index), text });
        }
        for parameter in self.missing(arguments) {
            let label = parameter.label(self.signature.position_of(parameter).unwrap_or(0));
            let is_explained = |refusal: &Refusal| refusal.text.contains(&format!("`{}`", parameter.written.name));
            if !refusals.iter().any(is_explained) {
                refusals.push(Refusal { argument: None, text: format!("{label} is now required") });
            }
        }
        refusals
    }

    pub fn hint(&self, name: &str) -> String {
        let names: Vec<_> = self.left.iter().map(|each| each.written.name.as_str()).collect();
        successor(name, &names).map(|other| format!("; `{other}` may replace it")).unwrap_or_default()
    }
}
