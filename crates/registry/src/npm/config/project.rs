//! Finds the project around the current folder, and the package manager that it uses.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Manager;
use crate::{environment::Environment, settings_file};

pub(super) struct Project {
    /// The nearest package.
    pub folder: PathBuf,
    /// The root of its workspace, or else the package itself.
    pub root: PathBuf,
    pub manager: Option<Manager>,
}

impl Project {
    pub fn find(environment: &Environment) -> Option<Self> {
        let here = environment.current_dir.as_deref()?;
        let is_package = |folder: &&Path| folder.join("package.json").is_file() || folder.join("node_modules").is_dir();
        let folder = here.ancestors().find(is_package).unwrap_or(here);
        let is_root = |root: &&Path| root.join("pnpm-workspace.yaml").is_file() || has_member(root, folder);
        let root = folder.ancestors().find(is_root).unwrap_or(folder);
        let manager = declared_manager(root).or_else(|| locking_manager(root)).or_else(|| {
            // In the home folder these files are the user's, and say nothing about a project.
            configured_manager(root).filter(|_| environment.home.as_deref() != Some(root))
        });
        Some(Self { folder: folder.into(), root: root.into(), manager })
    }

    /// The folders whose files yarn reads, the nearest first. It climbs past the root, which is heeded only in a
    /// project that is known to be its own.
    pub fn folders_for(&self, yarn: Manager) -> impl Iterator<Item = &Path> {
        self.folder.ancestors().filter(move |folder| self.manager == Some(yarn) || folder.starts_with(&self.root))
    }
}

/// npm too passes over a manifest that it cannot read while it looks for a workspace.
fn manifest(folder: &Path) -> Value {
    serde_json::from_str(&settings_file::text(&folder.join("package.json")).unwrap_or_default()).unwrap_or_default()
}

fn has_member(root: &Path, folder: &Path) -> bool {
    let workspaces = &manifest(root)["workspaces"];
    let mut is_member = false;
    for pattern in settings_file::strings(workspaces.get("packages").unwrap_or(workspaces)) {
        if settings_file::names_folder(pattern.trim_start_matches('!'), root, folder) {
            is_member = !pattern.starts_with('!');
        }
    }
    is_member
}

fn declared_manager(root: &Path) -> Option<Manager> {
    match manifest(root)["packageManager"].as_str()?.split_once('@')? {
        ("npm", _) => Some(Manager::Npm),
        ("pnpm", _) => Some(Manager::Pnpm),
        ("yarn", version) if version.starts_with("1.") => Some(Manager::YarnClassic),
        ("yarn", _) => Some(Manager::YarnBerry),
        ("bun", _) => Some(Manager::Bun),
        _ => None,
    }
}

fn locking_manager(root: &Path) -> Option<Manager> {
    let is_berry = || settings_file::text(&root.join("yarn.lock")).is_ok_and(|text| text.contains("\n__metadata:"));
    let lockfiles = [
        ("pnpm-lock.yaml", Manager::Pnpm),
        ("bun.lock", Manager::Bun),
        ("bun.lockb", Manager::Bun),
        ("yarn.lock", Manager::YarnClassic),
        ("package-lock.json", Manager::Npm),
        ("npm-shrinkwrap.json", Manager::Npm),
    ];
    match first_present(root, &lockfiles)? {
        Manager::YarnClassic if root.join(".yarnrc.yml").is_file() || is_berry() => Some(Manager::YarnBerry),
        manager => Some(manager),
    }
}

fn configured_manager(root: &Path) -> Option<Manager> {
    let files = [
        ("pnpm-workspace.yaml", Manager::Pnpm),
        (".yarnrc.yml", Manager::YarnBerry),
        (".yarnrc", Manager::YarnClassic),
        ("bunfig.toml", Manager::Bun),
    ];
    first_present(root, &files)
}

fn first_present(folder: &Path, files: &[(&str, Manager)]) -> Option<Manager> {
    files.iter().find(|(name, _)| folder.join(name).is_file()).map(|(_, manager)| *manager)
}
