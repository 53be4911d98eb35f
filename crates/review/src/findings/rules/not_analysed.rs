//! `not-analysed`: what could not be parsed was not examined, so the absence of other findings says nothing about it.
//!
//! For example, a script with a syntax error, or a `package.json` that is not JSON.

use std::hash::Hash;

use shipdiff_archive::Ecosystem;

use crate::{
    facts::idle_among,
    findings::{
        Context, Rule, Severity,
        evidence::{Evidence, Place},
        shrinkwrap,
    },
    script::Failure,
};

pub(in crate::findings) struct NotAnalysed<'a> {
    path: &'a str,
    cause: Cause<'a>,
}

enum Cause<'a> {
    Code(&'a Failure),
    /// A test or a fixture that nothing loads, and that may be broken on purpose.
    IdleCode(&'a Failure),
    Unfinished,
    Manifest(&'a str),
    Shrinkwrap(String),
}

impl Evidence for NotAnalysed<'_> {
    const RULE: Rule = Rule::NotAnalysed;

    fn identity(&self) -> impl Eq + Hash {
        self.path
    }

    fn severity(&self) -> Severity {
        if matches!(self.cause, Cause::IdleCode(_)) { Severity::Info } else { Severity::Medium }
    }

    fn place(&self, _: &Context) -> Place {
        match self.cause {
            Cause::Code(Failure::SyntaxAt { line, .. }) | Cause::IdleCode(Failure::SyntaxAt { line, .. }) => {
                Place { line: Some(*line), ..Place::file(self.path) }
            }
            _ => Place::file(self.path),
        }
    }

    fn message(&self) -> String {
        match &self.cause {
            Cause::Code(failure) => format!("its code was not examined: {failure}"),
            Cause::IdleCode(failure) => {
                format!("this test or fixture, which nothing loads, was not examined: {failure}")
            }
            Cause::Unfinished => "it has more effects, or harder ones to follow, than are examined".to_owned(),
            Cause::Manifest(reason) => format!("the manifest cannot be read: {reason}"),
            Cause::Shrinkwrap(reason) => format!("it cannot be read: {reason}"),
        }
    }
}

/// Python's metadata changes with every release, so a line in it that could never be read is no news.
fn is_an_old_requirement(reason: &str, context: &Context) -> bool {
    let was_there =
        context.old.manifest.error.as_ref().is_some_and(|(path, old)| old == reason && !path.ends_with(".toml"));
    context.subject.ecosystem == Ecosystem::Pypi && was_there
}

pub(in crate::findings) fn check<'a>(context: &'a Context) -> Vec<NotAnalysed<'a>> {
    let mut found = Vec::new();
    let idle = idle_among(&context.unparsed, context.subject, context.changes, context.facts);
    for (path, failure) in &context.unparsed {
        let cause = if idle.contains(path) { Cause::IdleCode(failure) } else { Cause::Code(failure) };
        found.push(NotAnalysed { path, cause });
    }
    let unfinished = context.effects.unfinished.iter().filter(|path| !context.is_test(path));
    found.extend(unfinished.map(|path| NotAnalysed { path, cause: Cause::Unfinished }));
    if let Some((path, reason)) = &context.new.manifest.error
        && context.is_changed(path)
        && !is_an_old_requirement(reason, context)
    {
        found.push(NotAnalysed { path, cause: Cause::Manifest(reason) });
    }
    if context.subject.ecosystem == Ecosystem::Npm
        && context.is_changed(shrinkwrap::PATH)
        && let Err(reason) = shrinkwrap::addresses(context.new.files)
    {
        found.push(NotAnalysed { path: shrinkwrap::PATH, cause: Cause::Shrinkwrap(reason) });
    }
    found
}
