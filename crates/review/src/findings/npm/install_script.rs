use serde_json::Value;

use crate::{
    findings::{Case, Finding, Release, Rule, Severity},
    manifest::{install_hooks, parse_json},
    source_map::resolve,
};

/// How many scripts that call one another are followed.
const MOST_CALLED: usize = 16;

struct Hook {
    name: &'static str,
    /// With the scripts that it runs through `npm run`.
    command: String,
    is_listed_only: bool,
    is_implied: bool,
}

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let bundled = case
        .new
        .files
        .files()
        .iter()
        .filter_map(|it| it.path.strip_suffix("package.json"))
        .filter(|it| is_bundled_package(it));
    [""].into_iter().chain(bundled).flat_map(|folder| check_package(case, folder)).collect()
}

fn is_bundled_package(folder: &str) -> bool {
    let name = folder
        .rsplit_once("node_modules/")
        .filter(|_| folder.starts_with("node_modules/"))
        .map_or("", |(_, name)| name);
    name.ends_with('/') && name.matches('/').count() == 1 + usize::from(name.starts_with('@'))
}

fn check_package(case: &Case, folder: &str) -> Vec<Finding> {
    let (manifest, new) = (format!("{folder}package.json"), hooks(&case.new, folder));
    let old = if new.is_empty() { Vec::new() } else { hooks(&case.old, folder) };
    let finding = |hook: &Hook| {
        let Hook { name, command, .. } = hook;
        if old.iter().all(|it| (it.name, &it.command) != (name, command)) {
            let what = if old.iter().any(|it| it.name == *name) { "changes" } else { "is added" };
            let place = if hook.is_listed_only { " in the registry's manifest" } else { "" };
            let finding = Finding::new(Rule::InstallScript, format!("the {name} hook {what}{place}: {command}"));
            return Some(match hook.is_implied {
                true => finding.in_file(&format!("{folder}binding.gyp")),
                false => case.place(finding, &manifest, &["\"scripts\"", &format!("\"{name}\"")]),
            });
        }
        let words = command
            .split(|c: char| c.is_whitespace() || "\"'`;&|()=,".contains(c))
            .chain(command.contains("gyp").then_some("binding.gyp"));
        let named = words.filter(|it| !it.is_empty()).filter_map(|word| resolve(&manifest, word));
        let path = named
            .flat_map(|it| ["", ".js", "/index.js"].map(|ending| format!("{it}{ending}")))
            .find(|it| *it != manifest && case.is_changed(it))?;
        Some(
            Finding::new(Rule::InstallScript, format!("the {name} hook runs this file, which changes"))
                .at_severity(Severity::Medium)
                .in_file(&path),
        )
    };
    new.iter().filter_map(finding).collect()
}

/// The hooks of the archive's manifest and of the registry's, since either may run.
fn hooks(release: &Release, folder: &str) -> Vec<Hook> {
    let own = release.files.file(&format!("{folder}package.json")).and_then(|it| parse_json(&it.contents).ok());
    let has_binding_gyp = release.files.file(&format!("{folder}binding.gyp")).is_some();
    let mut hooks: Vec<Hook> = Vec::new();
    for (json, is_listed_only) in [(own.as_ref(), false), (release.listed.as_ref().filter(|_| folder.is_empty()), true)]
    {
        let Some(json) = json else { continue };
        for (name, command) in install_hooks(json, has_binding_gyp && !is_listed_only) {
            let command = with_called_scripts(command, json);
            if hooks.iter().all(|it| (it.name, &it.command) != (name, &command)) {
                hooks.push(Hook {
                    name,
                    command,
                    is_listed_only,
                    is_implied: json["scripts"][name].as_str().is_none_or(str::is_empty),
                });
            }
        }
    }
    hooks
}

fn with_called_scripts(command: String, json: &Value) -> String {
    let (mut commands, mut called, mut next) = (vec![command], Vec::new(), 0);
    while let Some(command) = commands.get(next).cloned() {
        let words: Vec<_> = command
            .split(|c: char| c.is_whitespace() || ";&|()".contains(c))
            .filter(|it| !it.is_empty() && !it.starts_with('-'))
            .collect();
        for pair in words.windows(2).filter(|it| matches!(it[0], "run" | "run-script" | "npm" | "yarn" | "pnpm")) {
            for name in ["pre", "", "post"].map(|prefix| format!("{prefix}{}", pair[1])) {
                if let Some(body) =
                    json["scripts"][&name].as_str().filter(|_| !called.contains(&name) && called.len() < MOST_CALLED)
                {
                    commands.push(body.to_owned());
                    called.push(name);
                }
            }
        }
        next += 1;
    }
    commands.join(" → ")
}
