//! Lists the steps that lead to a site, and says which of them are new.

use std::ops::Range;

use bytes::Bytes;
use foldhash::HashMap;
use shipdiff_analysis::{
    id::{ModuleId, Target},
    release::Release,
};
use shipdiff_archive::Ecosystem;
use shipdiff_diff::{LineDiff, Whitespace};
use shipdiff_syntax::{
    flow::Span,
    quote::{is_in_long_line, quote},
};

use super::{
    difference::Releases,
    step::{Step, StepKind},
    timeline::Stage,
    times::Times,
};

/// Of a longer way, the first and the last calls are kept, and the first that is new.
const MAX_CALLS: usize = 12;

/// Where a site stands, and the earliest stage at which it runs.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub stage: Stage,
    pub function: Target,
    pub span: Span,
}

pub struct Witnesses<'w, 'r, 'a> {
    releases: &'w Releases<'r, 'a>,
    times: &'w Times<'r, 'a>,
    old_paths: HashMap<&'a str, &'a str>,
    texts: HashMap<ModuleId, Text>,
    roots: HashMap<(Stage, Target), Step>,
}

/// A module of the new release.
struct Text {
    bytes: Bytes,
    /// Where each line starts.
    starts: Vec<usize>,
    /// The runs of lines that the old release lacks, in order.
    added: Vec<Range<usize>>,
    old: Bytes,
    /// For calls in long lines, whether the old text has their very words.
    known: HashMap<Span, bool>,
}

impl<'w, 'r, 'a> Witnesses<'w, 'r, 'a> {
    pub fn new(releases: &'w Releases<'r, 'a>, times: &'w Times<'r, 'a>) -> Self {
        let old_paths = releases.scope.renames().collect();
        Self { releases, times, old_paths, texts: HashMap::default(), roots: HashMap::default() }
    }

    /// The first step is the hook, entry point or command, and the last is the site.
    pub fn steps_to(&mut self, Arrival { stage, function, span }: Arrival, is_old: bool) -> Vec<Step> {
        let mut functions: Vec<_> = [function].into_iter().chain(self.times.callers(stage, function)).collect();
        functions.reverse();
        let mut calls: Vec<_> = functions
            .windows(2)
            .map(|pair| (pair[0].module, self.releases.new.span_of_call(pair[0], pair[1])))
            .collect();
        calls.retain(|(_, span)| span.start < span.end);
        if calls.len() > MAX_CALLS {
            let middle: Vec<_> = calls.drain(MAX_CALLS / 2..calls.len() - MAX_CALLS / 2).collect();
            let first_new = middle.into_iter().find(|(module, span)| self.text(*module).is_new(*span));
            calls.splice(MAX_CALLS / 2..MAX_CALLS / 2, first_new);
        }

        let (releases, root) = (self.releases, functions[0]);
        let mut steps =
            vec![self.roots.entry((stage, root)).or_insert_with(|| first_step(releases, stage, root)).clone()];
        steps.extend(calls.into_iter().map(|(module, span)| self.step(StepKind::Call, module, span)));
        let site = self.step(StepKind::Site, function.module, span);
        steps.push(Step { new: !is_old, ..site });
        steps
    }

    fn step(&mut self, kind: StepKind, module: ModuleId, span: Span) -> Step {
        let (path, text) = (&self.releases.new.modules.file(module).path, self.text(module));
        let code = quote(path, &text.bytes, span.start as usize..span.end as usize);
        let column = shipdiff_syntax::quote::column_in_long_line(&text.bytes, span.start as usize);
        Step {
            kind,
            path: path.clone(),
            line: Some(text.line_at(span.start) + 1),
            column,
            code,
            new: text.is_new(span),
        }
    }

    fn text(&mut self, module: ModuleId) -> &mut Text {
        let Releases { old, new, .. } = *self.releases;
        self.texts.entry(module).or_insert_with(|| {
            let file = new.modules.file(module);
            let before = old.files.file(self.old_paths.get(file.path.as_str()).copied().unwrap_or(&file.path));
            let bytes = new.modules.code(module).map_or(&file.contents, |code| &code.text).clone();
            Text::new(before.map(|before| before.contents.clone()).unwrap_or_default(), &file.contents, bytes)
        })
    }
}

impl Text {
    /// `bytes` is the decoded form of `shipped`, and has the same lines.
    fn new(old: Bytes, shipped: &Bytes, bytes: Bytes) -> Self {
        let edits = if old == shipped { Vec::new() } else { LineDiff::new(&old, shipped, Whitespace::Ignore).edits };
        let starts = [0].into_iter().chain(memchr::memchr_iter(b'\n', &bytes).map(|end| end + 1)).collect();
        let added = edits.into_iter().map(|edit| edit.new).filter(|lines| !lines.is_empty()).collect();
        Self { bytes, starts, added, old, known: HashMap::default() }
    }

    fn line_at(&self, offset: u32) -> usize {
        self.starts.partition_point(|start| *start <= offset as usize) - 1
    }

    fn is_new(&mut self, span: Span) -> bool {
        let line = self.line_at(span.start);
        let next = self.added.get(self.added.partition_point(|lines| lines.end <= line));
        if next.is_none_or(|lines| !lines.contains(&line)) {
            return false;
        }
        // A minified line changes in every release.
        let words = self.bytes.get(span.start as usize..span.end as usize).unwrap_or_default();
        !is_in_long_line(&self.bytes, span.start as usize)
            || !*self.known.entry(span).or_insert_with(|| memchr::memmem::find(&self.old, words).is_some())
    }
}

fn first_step(Releases { old, new, .. }: &Releases, stage: Stage, root: Target) -> Step {
    let path = &new.modules.file(root.module).path;
    let is_added = old.files.file(path).is_none();
    let (kind, code, is_new) = match stage {
        Stage::Install if new.ecosystem == Ecosystem::Pypi => (StepKind::Build, String::new(), is_added),
        Stage::Install => {
            (StepKind::Hook, hook_that_starts(new, path).unwrap_or_default(), hook_that_starts(old, path).is_none())
        }
        Stage::Name | Stage::ChangedEntry | Stage::Entry => {
            let roots = if stage == Stage::Name { old.roots_of_name() } else { old.roots_of_entry_points() };
            let is_main = new.roots_of_name().contains(&root);
            let code = if is_main { String::new() } else { path.clone() };
            (StepKind::EntryPoint, code, roots.iter().all(|root| old.modules.file(root.module).path != *path))
        }
        Stage::Changed | Stage::Importer => (StepKind::Module, String::new(), is_added),
        Stage::Command => {
            (StepKind::Command, command_in(new, path).unwrap_or_default(), command_in(old, path).is_none())
        }
        Stage::Program => (StepKind::Program, String::new(), is_added),
    };
    Step { kind, path: path.clone(), line: None, column: None, code, new: is_new }
}

fn hook_that_starts(release: &Release, path: &str) -> Option<String> {
    release.folders_with_hooks().into_iter().find_map(|folder| {
        let starts_it =
            |command: &str| release.files_of_hook(command, folder).iter().any(|(file, _)| file.path == path);
        Some(release.hooks(folder).into_iter().find(|hook| starts_it(&hook.command))?.name.to_owned())
    })
}

fn command_in(release: &Release, path: &str) -> Option<String> {
    let mut commands = release.commands().iter();
    Some(format!("{:.80}", commands.find(|command| release.modules.file(command.root.module).path == path)?.name))
}
