//! `install-script`: an install hook runs on every machine that installs the package, before anyone has imported it.
//!
//! For example, `"postinstall": "node setup.js"` being added, or `setup.js` changing under it.

use std::hash::Hash;

use foldhash::HashSet;
use shipdiff_analysis::{graph::Hook, kinds::When, modules::is_shell_script, release::Release};
use shipdiff_archive::File;
use shipdiff_syntax::{module::Dialect, quote::quote};

use crate::findings::{
    context::Context,
    evidence::Evidence,
    finding::{Rule, Severity},
    place::Place,
    topic::Topic,
};

const MAX_QUOTED_BYTES: usize = 3000;

pub(super) struct InstallScript<'a> {
    /// Empty for the package itself, or that of a bundled package.
    folder: &'a str,
    hook: Hook,
    change: HookChange,
    /// What is new in the shell scripts that it runs.
    shell_lines: String,
    /// Whether it runs the files that it ran before, and those do nothing new.
    is_routine: bool,
}

#[derive(PartialEq, Eq, Hash)]
enum HookChange {
    Added,
    Command,
    FileThatItRuns { path: String },
}

impl Evidence for InstallScript<'_> {
    const RULE: Rule = Rule::InstallScript;

    fn identity(&self) -> impl Eq + Hash {
        (self.folder, self.hook.name, &self.hook.command, &self.change)
    }

    fn severity(&self) -> Severity {
        if matches!(self.change, HookChange::FileThatItRuns { .. }) { Severity::Medium } else { Severity::High }
    }

    fn place(&self, context: &Context) -> Place {
        let Self { folder, hook, change, shell_lines, .. } = self;
        let place = match change {
            HookChange::FileThatItRuns { path } => Place::file(path),
            _ if hook.is_implied => Place::file(&format!("{folder}binding.gyp")),
            _ => context.place_of(&format!("{folder}package.json"), &["\"scripts\"", &format!("\"{}\"", hook.name)]),
        };
        Place { code: (!shell_lines.is_empty()).then(|| shell_lines.clone()), ..place }
    }

    fn topic(&self) -> Option<Topic> {
        self.is_routine.then_some(Topic::SameHook)
    }

    fn message(&self) -> String {
        let Hook { name, command, is_listed_only, .. } = &self.hook;
        let place = if *is_listed_only { " in the registry's manifest" } else { "" };
        match self.change {
            HookChange::Added => format!("the {name} hook is added{place}: {command}"),
            HookChange::Command => format!("the {name} hook changes{place}: {command}"),
            HookChange::FileThatItRuns { .. } => format!("the {name} hook runs this file, which changes"),
        }
    }
}

pub(super) fn check<'a>(context: &'a Context) -> Vec<InstallScript<'a>> {
    let mut found = Vec::new();
    for folder in context.new.folders_with_hooks() {
        let new = context.new.hooks(folder);
        let old = if new.is_empty() { Vec::new() } else { context.old.hooks(folder) };
        for hook in new {
            let files_of = |release: &Release<'a>| -> Vec<&File> {
                release.files_of_hook(&hook.command, folder).into_iter().map(|(file, _)| file).collect()
            };
            let files = files_of(&context.new);
            let change = if old.iter().any(|known| known.is_same(&hook)) {
                let Some(file) = files.iter().find(|file| context.is_changed(&file.path)) else { continue };
                HookChange::FileThatItRuns { path: file.path.clone() }
            } else if old.iter().any(|known| known.name == hook.name) {
                HookChange::Command
            } else {
                HookChange::Added
            };
            let shell_lines = new_shell_lines(&files, matches!(change, HookChange::FileThatItRuns { .. }), context);
            let before = files_of(&context.old);
            // What a shell script or a file such as `binding.gyp` does is not known, even if it only loses lines.
            let is_routine = matches!(change, HookChange::FileThatItRuns { .. })
                && files.iter().map(|file| &file.path).eq(before.iter().map(|file| &file.path))
                && files.iter().all(|file| Dialect::of(file).is_some() || !context.is_changed(&file.path))
                && context.effects.sites.iter().all(|new| new.when != When::Install);
            found.push(InstallScript { folder, hook, change, shell_lines, is_routine });
        }
    }
    found
}

/// The lines of the shell scripts among `files` that the hook did not run before.
fn new_shell_lines(files: &[&File], was_run: bool, context: &Context) -> String {
    let mut quoted = String::new();
    for file in files.iter().filter(|file| is_shell_script(file)) {
        let old = context.old.files.file(&file.path).filter(|_| was_run).map(|old| &old.contents[..]);
        let known: HashSet<_> = old.into_iter().flat_map(|old| old.split(|byte| *byte == b'\n')).collect();
        let lines = file.contents.split(|byte| *byte == b'\n').zip(1..);
        for (line, number) in lines.filter(|(line, _)| !line.trim_ascii().is_empty() && !known.contains(line)) {
            if quoted.len() > MAX_QUOTED_BYTES {
                return quoted + "… (the rest is in the diff)";
            }
            quoted += &format!("{}:{number}: {}\n", file.path, quote(&file.path, line, 0..line.len()));
        }
    }
    quoted.trim_end().to_owned()
}
