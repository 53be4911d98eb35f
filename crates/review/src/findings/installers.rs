//! What installing a release runs.

use serde_json::Value;
use shipdiff_archive::{Ecosystem, File};

use super::context::Release;
use crate::{
    effects::is_shell_script,
    manifest::{Field, install_hooks, parse_json},
    program::Dialect,
    source_map::resolve,
};

/// How many scripts that call one another, and how many files that they name, are followed.
const MAX_CALLED: usize = 16;
const MAX_FILES: usize = 64;

pub(super) struct Hook {
    pub name: &'static str,
    /// With the scripts that it runs through `npm run`.
    pub command: String,
    pub is_listed_only: bool,
    /// Whether no script declares it, and npm adds it for a `binding.gyp`.
    pub is_implied: bool,
}

impl Hook {
    pub fn is_same(&self, other: &Self) -> bool {
        self.name == other.name && self.command == other.command
    }
}

/// The folders of the manifests whose hooks run: an empty one for the package itself, and those of bundled packages.
pub(super) fn folders<'a>(release: &Release<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let folders = release.files.files().iter().filter_map(|file| file.path.strip_suffix("package.json"));
    [""].into_iter().chain(folders.filter(|folder| is_bundled_package(folder)))
}

fn is_bundled_package(folder: &str) -> bool {
    let Some((_, name)) = folder.rsplit_once("node_modules/") else { return false };
    let slashes = if name.starts_with('@') { 2 } else { 1 };
    folder.starts_with("node_modules/") && name.ends_with('/') && name.matches('/').count() == slashes
}

/// The files that the hooks or the build start.
pub(super) fn all_files<'a>(ecosystem: Ecosystem, release: &Release<'a>) -> Vec<&'a File> {
    let mut files = Vec::new();
    if ecosystem == Ecosystem::Pypi {
        let scripts = release.files.files().iter().filter(|file| is_build_script(file, release));
        return scripts.take(MAX_FILES).collect();
    }
    for folder in folders(release) {
        files.extend(hooks(release, folder).iter().flat_map(|hook| files_named(&hook.command, folder, release)));
    }
    files.retain(|file| Dialect::of(file).is_some() || is_shell_script(file));
    files.sort_by_key(|file| &file.path);
    files.dedup_by_key(|file| &file.path);
    files
}

/// Whether it is `setup.py`, a build hook or part of the package's own back end. Installing a wheel runs nothing.
pub(super) fn is_build_script(file: &File, release: &Release) -> bool {
    let Some(stem) = file.path.strip_suffix(".py").filter(|_| file.installed_path.is_none()) else { return false };
    let setting = |name: &str| release.manifest.get(Field::Build, name);
    let backend = setting("backend-path").and(setting("build-backend"));
    let backend = backend.and_then(|entry| entry.value.trim_matches(['"', '\'']).split([':', '.']).next());
    matches!(stem, "setup" | "hatch_build" | "pdm_build") || stem.split('/').any(|module| Some(module) == backend)
}

/// The files that `command` names, and those that the shell scripts among them name in turn.
pub(super) fn files_named<'a>(command: &str, folder: &str, release: &Release<'a>) -> Vec<&'a File> {
    let manifest = format!("{folder}package.json");
    let (mut files, mut next) = (Vec::<&File>::new(), 0);
    let (mut text, mut beside) = (command.to_owned(), manifest.clone());
    loop {
        let words =
            text.split(|c: char| c.is_whitespace() || "\"'`;&|()=,<>".contains(c)).filter(|word| !word.is_empty());
        for word in words.chain(text.contains("gyp").then_some("binding.gyp")) {
            // `$DIR/a.sh` and `"$(dirname "$0")/a.sh"` are beside the script.
            let word = word
                .strip_prefix('$')
                .and_then(|rest| Some(rest.split_once('/')?.1))
                .unwrap_or(word.trim_start_matches('/'));
            let named = [&manifest, &beside].into_iter().filter_map(|base| resolve(base, word));
            let mut paths = named.flat_map(|named| ["", ".js", "/index.js"].map(|ending| format!("{named}{ending}")));
            let file = paths.find_map(|path| release.files.file(&path)).filter(|file| file.path != manifest);
            files.extend(
                file.filter(|file| files.len() < MAX_FILES && files.iter().all(|known| known.path != file.path)),
            );
        }
        let Some(found) = files[next..].iter().position(|file| is_shell_script(file)) else {
            return files;
        };
        next += found + 1;
        (text, beside) =
            (String::from_utf8_lossy(&files[next - 1].contents).into_owned(), files[next - 1].path.clone());
    }
}

/// The hooks of the archive's manifest and of the registry's, since either may run.
pub(super) fn hooks(release: &Release, folder: &str) -> Vec<Hook> {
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
