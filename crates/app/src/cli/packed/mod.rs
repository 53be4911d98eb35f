//! Reads a folder as `npm pack --ignore-scripts` would pack it, and as npm would then install that.

mod glob;
mod rules;

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value;
use shipdiff_archive::{Ecosystem, Limits, Snapshot};
use shipdiff_base::error::{Error, Result};

use self::{
    glob::Glob,
    rules::{DEFAULTS, Level, PackageRules},
};
use super::disk::{read_at_most, unreadable};

const MAX_SETTINGS_BYTES: u64 = 16 << 20;

pub(super) fn read(folder: &Path, limits: Limits) -> Result<Snapshot> {
    let root = folder.canonicalize().map_err(|error| unreadable(folder, &error))?;
    if !root.join("package.json").is_file() {
        return Err(Error::bad_request(format!("{} has no package.json, so npm cannot pack it", folder.display()))
            .with_hint("name the package's own folder, or leave out --packed"));
    }
    let mut packer = Packer { root: &root, limits, files: BTreeSet::new(), packages: BTreeSet::new() };
    packer.add_package(&root, Role::Root)?;
    let refused = |cause| Error::archive(&folder.to_string_lossy(), &cause);
    let (mut tarball, mut size) = (tar::Builder::new(Vec::new()), 0);
    for name in &packer.files {
        let path = root.join(name);
        size += fs::metadata(&path).map_err(|error| unreadable(&path, &error))?.len();
        limits.check_unpacked(size).map_err(refused)?;
        tarball
            .append_path_with_name(&path, Path::new("package").join(name))
            .map_err(|error| unreadable(&path, &error))?;
    }
    let tarball = tarball.into_inner().map_err(|error| unreadable(folder, &error))?;
    // Nothing is compressed here, so the limit on downloads does not apply.
    let limits = Limits { packed: shipdiff_archive::ByteSize(u64::MAX), ..limits };
    shipdiff_archive::read(Ecosystem::Npm, "package.tar", &tarball, limits).map_err(refused)
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Root,
    Bundled,
}

struct Packer<'a> {
    root: &'a Path,
    limits: Limits,
    /// Below the root.
    files: BTreeSet<PathBuf>,
    /// The real folders of the packages that were added, which ends a cycle of dependencies.
    packages: BTreeSet<PathBuf>,
}

impl Packer<'_> {
    fn add_package(&mut self, folder: &Path, role: Role) -> Result<()> {
        let manifest = manifest_in(folder)?;
        let PackageRules { listed, strict, required } = PackageRules::of(folder, &manifest);
        let own = match listed {
            Some(listed) => Some(listed),
            // What was installed from a registry has been through its ignore files already.
            None if role == Role::Root || folder.is_symlink() => ignore_file(folder)?,
            None => None,
        };
        let defaults = if role == Role::Root || folder.is_symlink() { DEFAULTS } else { "" };
        let inherited = if role == Role::Root { workspace_rules(folder)? } else { String::new() };
        let rules = rules::parse(&[defaults, &inherited, &own.unwrap_or_default(), &strict].join("\n"))?;
        self.add_folder(folder, &Level { parent: None, name: "", rules, is_exact: false }, &required)?;
        if !self.packages.insert(folder.canonicalize().map_err(|error| unreadable(folder, &error))?) {
            return Ok(());
        }
        for name in bundled(&manifest, role) {
            let mut holders = folder.ancestors().take_while(|holder| holder.starts_with(self.root));
            let installed = |holder: &Path| {
                Some(holder.join("node_modules").join(name)).filter(|path| path.join("package.json").is_file())
            };
            if let Some(dependency) = holders.find_map(installed) {
                self.add_package(&dependency, Role::Bundled)?;
            }
        }
        Ok(())
    }

    fn add_folder(&mut self, folder: &Path, level: &Level, required: &[String]) -> Result<()> {
        for entry in fs::read_dir(folder).map_err(|error| unreadable(folder, &error))? {
            let entry = entry.map_err(|error| unreadable(folder, &error))?;
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            let kind = entry.file_type().map_err(|error| unreadable(&path, &error))?;
            if name.contains('*') {
                continue;
            } else if kind.is_file() && level.includes_file(&name) {
                self.files.insert(path.strip_prefix(self.root).unwrap_or(&path).to_owned());
                let within = self.limits.check_files(self.files.len());
                within.map_err(|cause| Error::archive(&self.root.to_string_lossy(), &cause))?;
            } else if kind.is_dir() && level.enters_folder(&name) {
                // npm shields a listed file from a folder's ignore file only one level down.
                let inside = required.iter().filter_map(|file| file.strip_prefix(&name)?.strip_prefix('/'));
                let shields: String =
                    inside.filter(|file| !file.contains('/')).map(|file| format!("!{file}\n")).collect();
                let rules =
                    rules::parse(&[DEFAULTS, &ignore_file(&path)?.unwrap_or_default(), "/.git", &shields].join("\n"))?;
                let is_exact = level.includes_file(&name) || level.includes_file(&format!("{name}/"));
                self.add_folder(&path, &Level { parent: Some(level), name: &name, rules, is_exact }, &[])?;
            }
        }
        Ok(())
    }
}

fn text_of(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&read_at_most(path, MAX_SETTINGS_BYTES)?).into_owned())
}

fn manifest_in(folder: &Path) -> Result<Value> {
    let path = folder.join("package.json");
    serde_json::from_str(text_of(&path)?.trim_start_matches('\u{feff}')).map_err(|error| unreadable(&path, &error))
}

fn ignore_file(folder: &Path) -> Result<Option<String>> {
    let found = [".npmignore", ".gitignore"].into_iter().map(|name| folder.join(name)).find(|path| path.is_file());
    found.map(|path| text_of(&path)).transpose()
}

fn keys(value: &Value) -> impl Iterator<Item = &str> {
    value.as_object().into_iter().flatten().map(|(name, _)| name.as_str())
}

/// The names of the packages that are packed along with this one.
fn bundled(manifest: &Value, role: Role) -> Vec<&str> {
    let wanted = manifest.get("bundleDependencies").unwrap_or(&manifest["bundledDependencies"]);
    let is_wanted = |name: &str| match wanted {
        _ if role == Role::Bundled => true,
        _ if manifest["devDependencies"].get(name).is_some() => false,
        Value::Bool(all) => *all && manifest["dependencies"].get(name).is_some(),
        Value::Array(names) => names.iter().any(|listed| listed == name),
        names => names.get(name).is_some(),
    };
    let is_name =
        |name: &str| name.split(['/', '\\']).all(|part| !matches!(part, "" | "." | "..") && !part.contains(':'));
    let dependencies = keys(&manifest["dependencies"]).chain(keys(&manifest["optionalDependencies"]));
    dependencies.filter(|name| is_name(name) && is_wanted(name)).collect()
}

/// For a package of a workspace, the ignore files from the workspace's root down to it.
fn workspace_rules(package: &Path) -> Result<String> {
    let Some(root) = package.ancestors().skip(1).find(|root| is_workspace_of(root, package)) else {
        return Ok(String::new());
    };
    let mut texts = Vec::new();
    for folder in package.ancestors().skip(1).take_while(|folder| folder.starts_with(root)) {
        texts.insert(0, ignore_file(folder)?.unwrap_or_default());
    }
    Ok(texts.join("\n"))
}

fn is_workspace_of(root: &Path, package: &Path) -> bool {
    let (Ok(manifest), Ok(below)) = (manifest_in(root), package.strip_prefix(root)) else { return false };
    let (workspaces, below) = (&manifest["workspaces"], below.to_string_lossy().replace('\\', "/"));
    let patterns = workspaces.get("packages").unwrap_or(workspaces).as_array().into_iter().flatten();
    let matches = |pattern: &&str| {
        let pattern = pattern.trim_start_matches('!').trim_start_matches("./").trim_end_matches('/');
        Glob::new(&format!("/{pattern}")).is_some_and(|glob| glob.matches(&format!("/{below}"), false))
    };
    patterns.filter_map(Value::as_str).rfind(matches).is_some_and(|pattern| !pattern.starts_with('!'))
}
