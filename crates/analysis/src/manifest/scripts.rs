//! Which scripts of a `package.json` run when it is installed.

use foldhash::HashMap;
use serde_json::Value;

use crate::words::command_words;
/// `prepare` runs where the package is installed from its repository.
const INSTALL_HOOKS: [&str; 4] = ["preinstall", "install", "postinstall", "prepare"];

/// The install hooks, and every script that they may run: one whose name is any of their words, however indirectly.
pub fn commands_of_installation(manifest: &serde_json::Value) -> Vec<&str> {
    let scripts = manifest["scripts"].as_object();
    let mut idle: HashMap<&str, &str> =
        scripts.into_iter().flatten().filter_map(|(name, command)| Some((name.as_str(), command.as_str()?))).collect();
    let (mut pending, mut commands) = (INSTALL_HOOKS.map(str::to_owned).to_vec(), Vec::new());
    while let Some(name) = pending.pop() {
        for command in ["", "pre", "post"].into_iter().filter_map(|prefix| idle.remove(&*format!("{prefix}{name}"))) {
            pending.extend(command_words(command).map(|(word, _)| if word == "t" { "test" } else { word }.to_owned()));
            commands.push(command);
        }
    }
    commands
}

/// How many scripts that call one another are followed.
const MAX_CALLED: usize = 16;

/// `npm run setup → node ./setup`.
pub fn with_called_scripts(command: String, json: &Value) -> String {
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
