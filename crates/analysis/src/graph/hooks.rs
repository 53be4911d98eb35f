//! What installing a release runs.

use foldhash::HashSet;
use shipdiff_archive::File;
use shipdiff_syntax::module::Loader;

use crate::{
    manifest::{
        entries::Field,
        npm::{install_hooks, parse_json},
        scripts::with_called_scripts,
    },
    modules::is_shell_script,
    release::Release,
    words::files_in_command,
};

pub struct Hook {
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

impl<'a> Release<'a> {
    /// The folders of the manifests whose hooks run: an empty one for the package itself, and those of bundled packages.
    pub fn folders_with_hooks(&self) -> Vec<&'a str> {
        let mut folders = vec![""];
        if self.modules.has_bundled_packages() {
            let manifests = self.files.files().iter().filter_map(|file| file.path.strip_suffix("package.json"));
            folders.extend(manifests.filter(|folder| is_bundled_package(folder)));
        }
        folders
    }

    /// The hooks of the archive's manifest and of the registry's, since either may run.
    pub fn hooks(&self, folder: &str) -> Vec<Hook> {
        let own = self.files.file(&format!("{folder}package.json")).and_then(|file| parse_json(&file.contents).ok());
        let listed = if folder.is_empty() { self.listed.as_ref() } else { None };
        let has_binding_gyp = self.files.file(&format!("{folder}binding.gyp")).is_some();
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

    /// The files that the command of a hook in `folder` names, and those that the shell scripts among them name in turn.
    pub fn files_of_hook(&self, command: &str, folder: &str) -> Vec<(&'a File, Option<Loader>)> {
        let manifest = format!("{folder}package.json");
        let named_in = |text: &str, beside: &str| {
            let mut named = files_in_command(text, [&manifest, beside], |path| self.files.file(path));
            if text.contains("gyp") {
                named.extend(self.files.file(&format!("{folder}binding.gyp")).map(|file| (file, None)));
            }
            named
        };
        let (mut files, mut seen, mut next) = (Vec::new(), HashSet::from_iter([manifest.as_str()]), 0);
        let mut named = named_in(command, &manifest);
        loop {
            files.extend(named.into_iter().filter(|(file, _)| seen.insert(&file.path)));
            let Some(found) = files[next..].iter().position(|(file, _)| is_shell_script(file)) else { return files };
            let (script, _) = files[next + found];
            next += found + 1;
            named = named_in(&String::from_utf8_lossy(&script.contents), &script.path);
        }
    }

    /// Whether it is `setup.py`, a build hook or part of the package's own back end. Installing a wheel runs nothing.
    pub fn is_build_script(&self, file: &File) -> bool {
        let Some(stem) = file.path.strip_suffix(".py") else { return false };
        if file.installed_path.is_some() {
            return false;
        }
        let setting = |name: &str| self.manifest().get(Field::Build, name);
        let backend = setting("backend-path").and(setting("build-backend"));
        let backend = backend.and_then(|entry| entry.value.trim_matches(['"', '\'']).split([':', '.']).next());
        matches!(stem, "setup" | "hatch_build" | "pdm_build") || stem.split('/').any(|module| Some(module) == backend)
    }
}

fn is_bundled_package(folder: &str) -> bool {
    let Some((_, name)) = folder.rsplit_once("node_modules/") else { return false };
    let slashes = if name.starts_with('@') { 2 } else { 1 };
    folder.starts_with("node_modules/") && name.ends_with('/') && name.matches('/').count() == slashes
}
