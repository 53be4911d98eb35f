//! `not-analysed`: what could not be parsed was not examined, so the absence of other findings says nothing about it.
//!
//! For example, a script with a syntax error, or a `package.json` that is not JSON.

use std::hash::Hash;

use foldhash::HashSet;
use rayon::prelude::*;
use shipdiff_analysis::members::code_inside;
use shipdiff_archive::Ecosystem;
use shipdiff_diff::Change;
use shipdiff_syntax::module::Failure;

use crate::findings::{
    context::Context,
    evidence::Evidence,
    finding::{Rule, Severity},
    place::Place,
    shrinkwrap::{self, PATH},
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
    Shrinkwrap(serde_json::Error),
    /// A compressed file whose code is new or changes.
    Member {
        files: usize,
        example: String,
        is_idle: bool,
    },
}

impl Evidence for NotAnalysed<'_> {
    const RULE: Rule = Rule::NotAnalysed;

    fn identity(&self) -> impl Eq + Hash {
        self.path
    }

    fn severity(&self) -> Severity {
        match self.cause {
            Cause::IdleCode(_) | Cause::Member { is_idle: true, .. } => Severity::Info,
            _ => Severity::Medium,
        }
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
            Cause::Member { files: 1, example, .. } => format!("it holds code that was not examined: {example}"),
            Cause::Member { files, example, .. } => {
                format!("it holds code that was not examined: {example} and {} more files", files - 1)
            }
        }
    }
}

/// Python's metadata changes with every release, so a line in it that could never be read is no news.
fn is_an_old_requirement(reason: &str, context: &Context) -> bool {
    let was_there =
        context.old.manifest().error.as_ref().is_some_and(|(path, old)| old == reason && !path.ends_with(".toml"));
    context.ecosystem == Ecosystem::Pypi && was_there
}

pub(in crate::findings) fn check<'a>(context: &'a Context) -> Vec<NotAnalysed<'a>> {
    let mut found = Vec::new();
    for (path, failure) in &context.unparsed {
        let cause = if context.idle_unparsed.contains(path) { Cause::IdleCode(failure) } else { Cause::Code(failure) };
        found.push(NotAnalysed { path, cause });
    }
    let unfinished = context.effects.unfinished.iter().filter(|path| !context.is_test(path));
    found.extend(unfinished.map(|path| NotAnalysed { path, cause: Cause::Unfinished }));
    if let Some((path, reason)) = &context.new.manifest().error
        && context.is_changed(path)
        && !is_an_old_requirement(reason, context)
    {
        found.push(NotAnalysed { path, cause: Cause::Manifest(reason) });
    }
    if context.ecosystem == Ecosystem::Npm
        && context.is_changed(PATH)
        && let Err(reason) = shrinkwrap::addresses(context.new.files)
    {
        found.push(NotAnalysed { path: PATH, cause: Cause::Shrinkwrap(reason) });
    }
    found.par_extend(context.changes.par_iter().filter_map(|change| unexamined_member(*change, context)));
    found
}

/// The review shows what a compressed file holds, but no rule looks there.
fn unexamined_member<'a>(change: Change<'a>, context: &Context) -> Option<NotAnalysed<'a>> {
    let (old, new) = change.contents();
    if old == new {
        return None;
    }
    // One that cannot be opened has a view that says so, and is as opaque as any other data.
    let mut code = code_inside(change.new()?).ok()?;
    if code.is_empty() {
        return None;
    }
    let before = change.old().and_then(|old| code_inside(old).ok()).unwrap_or_default();
    let known: HashSet<_> = before.iter().map(|file| &file.contents).collect();
    // A server's ready-made copy of a script stands beside the script.
    let beside = change.path().strip_suffix(".gz").and_then(|path| context.new.files.file(path));
    code.retain(|file| !known.contains(&file.contents) && beside.is_none_or(|beside| beside.contents != file.contents));
    let (example, is_idle) = (code.first()?.path.clone(), context.is_test(change.path()));
    Some(NotAnalysed { path: change.path(), cause: Cause::Member { files: code.len(), example, is_idle } })
}
