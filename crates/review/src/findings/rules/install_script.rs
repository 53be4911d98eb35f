//! `install-script`: an install hook runs on every machine that installs the package, before anyone has imported it.
//!
//! For example, `"postinstall": "node setup.js"` being added, or `setup.js` changing under it.

use std::hash::Hash;

use serde_json::Value;

use crate::{
    findings::{
        Context, Rule, Severity,
        context::Release,
        evidence::{Evidence, Place},
    },
    manifest::{install_hooks, parse_json},
    source_map::resolve,
};

/// How many scripts that call one another are followed.
const MAX_CALLED: usize = 16;

pub(super) struct InstallScript<'a> {
    /// Empty for the package itself, or that of a bundled package.
    folder: &'a str,
    hook: Hook,
    change: HookChange,
}

#[derive(PartialEq, Eq, Hash)]
enum HookChange {
    Added,
    Command,
    FileThatItRuns { path: String },
}

struct Hook {
    name: &'static str,
    /// With the scripts that it runs through `npm run`.
    command: String,
    is_listed_only: bool,
    /// Whether no script declares it, and npm adds it for a `binding.gyp`.
    is_implied: bool,
}

impl Hook {
    fn is_same(&self, other: &Self) -> bool {
        self.name == other.name && self.command == other.command
    }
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
        let Self { folder, hook, change } = self;
        match change {
            HookChange::FileThatItRuns { path } => Place::file(path),
            _ if hook.is_implied => Place::file(&format!("{folder}binding.gyp")),
            _ => context.place_of(&format!("{folder}package.json"), &["\"scripts\"", &format!("\"{}\"", hook.name)]),
        }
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
    let folders = context.new.files.files().iter().filter_map(|file| file.path.strip_suffix("package.json"));
    let mut found = Vec::new();
    for folder in [""].into_iter().chain(folders.filter(|folder| is_bundled_package(folder))) {
        let new = hooks(&context.new, folder);
        let old = if new.is_empty() { Vec::new() } else { hooks(&context.old, folder) };
        for hook in new {
            let change = if old.iter().any(|known| known.is_same(&hook)) {
                let Some(path) = changed_file(&hook.command, folder, context) else { continue };
                HookChange::FileThatItRuns { path }
            } else if old.iter().any(|known| known.name == hook.name) {
                HookChange::Command
            } else {
                HookChange::Added
            };
            found.push(InstallScript { folder, hook, change });
        }
    }
    found
}

fn is_bundled_package(folder: &str) -> bool {
    let Some((_, name)) = folder.rsplit_once("node_modules/") else { return false };
    let slashes = if name.starts_with('@') { 2 } else { 1 };
    folder.starts_with("node_modules/") && name.ends_with('/') && name.matches('/').count() == slashes
}

/// The first file that `command` names and that the release changes.
fn changed_file(command: &str, folder: &str, context: &Context) -> Option<String> {
    let manifest = format!("{folder}package.json");
    let words = command.split(|c: char| c.is_whitespace() || "\"'`;&|()=,".contains(c));
    for word in words.chain(command.contains("gyp").then_some("binding.gyp")).filter(|word| !word.is_empty()) {
        let Some(named) = resolve(&manifest, word) else { continue };
        for path in ["", ".js", "/index.js"].map(|ending| format!("{named}{ending}")) {
            if path != manifest && context.is_changed(&path) {
                return Some(path);
            }
        }
    }
    None
}

/// The hooks of the archive's manifest and of the registry's, since either may run.
fn hooks(release: &Release, folder: &str) -> Vec<Hook> {
    let own = release.files.file(&format!("{folder}package.json")).and_then(|file| parse_json(&file.contents).ok());
    let listed = release.listed.as_ref().filter(|_| folder.is_empty());
    let has_binding_gyp = release.files.file(&format!("{folder}binding.gyp")).is_some();
    let mut hooks: Vec<Hook> = Vec::new();
    for (json, is_listed_only) in [(own.as_ref(), false), (listed, true)] {
        let Some(json) = json else { continue };
        for (name, command) in install_hooks(json, has_binding_gyp && !is_listed_only) {
            let is_implied = json["scripts"][name].as_str().is_none_or(str::is_empty);
            let hook = Hook { name, command: with_called_scripts(command, json), is_listed_only, is_implied };
            if !hooks.iter().any(|known| known.is_same(&hook)) {
                hooks.push(hook);
            }
        }
    }
    hooks
}

/// `npm run setup → node ./setup`.
fn with_called_scripts(command: String, json: &Value) -> String {
    let (mut commands, mut called, mut next) = (vec![command], Vec::new(), 0);
    while let Some(command) = commands.get(next) {
        for name in scripts_called_by(command) {
            if let Some(body) = json["scripts"][&name].as_str()
                && called.len() < MAX_CALLED
                && !called.contains(&name)
            {
                commands.push(body.to_owned());
                called.push(name);
            }
        }
        next += 1;
    }
    commands.join(" → ")
}

fn scripts_called_by(command: &str) -> Vec<String> {
    let words = command.split(|c: char| c.is_whitespace() || ";&|()".contains(c));
    let words: Vec<_> = words.filter(|word| !word.is_empty() && !word.starts_with('-')).collect();
    let calls = words.windows(2).filter(|pair| matches!(pair[0], "run" | "run-script" | "npm" | "yarn" | "pnpm"));
    calls.flat_map(|pair| ["pre", "", "post"].map(|prefix| format!("{prefix}{}", pair[1]))).collect()
}
