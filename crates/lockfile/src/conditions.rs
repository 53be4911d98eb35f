//! What a lockfile says about the platforms on which its installer leaves a package out.
//!
//! A release is left out only if every entry of it is, so no entry can vouch for another.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use shipdiff_model::{
    npm::{Alias, split_name},
    platform::{Machines, Restriction},
    python::{Marker, normalize_name},
};

use crate::{
    Locked,
    document::Document,
    readers::{npm, pnpm},
    value::fields,
};

/// Stands for the version where an entry may be about any.
const ANY_VERSION: &str = "";
const EVERY_PACKAGE: &str = ":all:";

/// When the installer leaves out one entry.
enum Condition {
    /// It is installed, or the install fails.
    Required,
    /// The installer goes by the lockfile alone, even where that says less than the manifest.
    Stated(Restriction),
    /// It is optional, and the lockfile has no place for platforms.
    InManifest,
}

/// Whether an installer leaves a package out on all of the machines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Omission {
    No,
    /// If the package's manifest excludes them.
    ByManifest,
    Yes,
}

/// The default leaves nothing out.
#[derive(Default)]
pub(crate) struct Conditions {
    /// By name, and then by version.
    by_release: BTreeMap<String, BTreeMap<String, Vec<Condition>>>,
    /// The words of the lines that may tell pip to build an sdist although a wheel fits.
    to_build: BTreeSet<String>,
}

impl Conditions {
    /// Adds what a lockfile, or a file that it includes, says.
    pub fn read(&mut self, document: &Document, text: &str) {
        match document {
            Document::Npm(lock) => self.read_npm(lock),
            Document::Bun(lock) => self.read_bun(lock),
            Document::Pnpm(documents) => documents.iter().for_each(|document| self.read_pnpm(document)),
            Document::Berry(documents) => self.read_berry(documents),
            Document::ClassicYarn => self.read_classic_yarn(text),
            Document::Requirements => self.read_requirements(text),
            Document::Deno(_) | Document::Pipenv(_) | Document::Toml(_) => {}
        }
    }

    pub fn may_build(&self, name: &str) -> bool {
        [name, EVERY_PACKAGE].iter().any(|word| self.to_build.contains(*word))
    }

    /// pip takes any abbreviation of `--no-binary`, and lines can be continued within a word.
    fn read_requirements(&mut self, text: &str) {
        let text = text.replace("\r\n", "\n").replace("\\\n", "").replace(['\\', '"', '\''], "");
        for line in text.lines().filter(|line| line.contains("--no-b")) {
            self.to_build.extend(line.split(|c: char| c.is_whitespace() || c == '=' || c == ',').map(normalize_name));
            self.to_build.extend(line.contains("${").then(|| EVERY_PACKAGE.to_owned()));
        }
    }

    pub fn omission(&self, entry: &Locked, machines: &Machines) -> Omission {
        if machines.is_any() || !entry.source.is_registry() {
            return Omission::No;
        }
        if let Some(marker) = &entry.marker {
            return if Marker::parse(marker).may_hold(machines) { Omission::No } else { Omission::Yes };
        }
        let Some(versions) = self.by_release.get(&entry.package.name) else { return Omission::No };
        let conditions = [entry.version.as_str(), ANY_VERSION].into_iter().filter_map(|version| versions.get(version));
        let omission = |condition: &Condition| match condition {
            Condition::Stated(restriction) if restriction.excludes_all(machines) => Omission::Yes,
            Condition::InManifest if !machines.platforms.is_empty() => Omission::ByManifest,
            _ => Omission::No,
        };
        conditions.flatten().map(omission).min().unwrap_or(Omission::No)
    }

    fn add(&mut self, name: &str, version: &str, is_optional: bool, condition: Condition) {
        let conditions = self.by_release.entry(name.to_owned()).or_default().entry(version.to_owned()).or_default();
        conditions.push(if is_optional { condition } else { Condition::Required });
    }

    /// Bun leaves out what does not fit whether or not it is optional.
    fn read_bun(&mut self, lock: &Value) {
        for (_, entry) in fields(&lock["packages"]) {
            let Some((name, version)) = entry[0].as_str().and_then(split_name) else { continue };
            self.add(name, version, true, Condition::Stated(Restriction::of(&entry[2]).without_libc()));
        }
    }

    fn read_npm(&mut self, lock: &Value) {
        for (path, entry) in fields(&lock["packages"]) {
            let name = entry["name"].as_str().or(npm::folder_name(path)).unwrap_or(path);
            let version = entry["version"].as_str().unwrap_or(ANY_VERSION);
            self.add(name, version, entry["optional"] == true, Condition::Stated(Restriction::of(entry)));
        }
        let mut pending = if lock["packages"].is_null() { vec![lock] } else { Vec::new() };
        while let Some(parent) = pending.pop() {
            for (name, entry) in fields(&parent["dependencies"]) {
                let version = entry["version"].as_str().unwrap_or(ANY_VERSION);
                let (name, version) =
                    Alias::parse(version).map_or((name.as_str(), version), |alias| (alias.name, alias.spec));
                self.add(name, version, entry["optional"] == true, Condition::InManifest);
                pending.push(entry);
            }
        }
    }

    /// Since version 9, it is a package's snapshots that say whether it is optional.
    fn read_pnpm(&mut self, document: &Value) {
        let has_snapshots = document.get("snapshots").is_some();
        for (key, entry) in fields(&document["packages"]) {
            let is_optional = has_snapshots || entry["optional"] == true;
            let (name, version) = (pnpm::name_of(document, key, entry), pnpm::version_of(document, key, entry));
            self.add(name, version, is_optional, Condition::Stated(Restriction::of(entry)));
        }
        for (key, snapshot) in fields(&document["snapshots"]) {
            let overrides = ["os", "cpu", "libc", "resolution", "name", "version"]
                .iter()
                .any(|field| snapshot.get(field).is_some());
            let has_package = document["packages"].get(key.split('(').next().unwrap_or(key)).is_some();
            let name = pnpm::name_of(document, key, snapshot);
            if overrides || !has_package {
                self.add(name, ANY_VERSION, false, Condition::Required);
            } else if snapshot["optional"] != true {
                // The package's own entry may give it another name and version than its key does.
                let package = &document["packages"][key.split('(').next().unwrap_or(key)];
                let (name, version) = (pnpm::name_of(document, key, package), pnpm::version_of(document, key, package));
                self.add(name, version, false, Condition::Required);
            }
        }
    }

    fn read_berry(&mut self, documents: &[Value]) {
        let entries = || documents.iter().flat_map(fields);
        let mut required = BTreeSet::new();
        for (_, entry) in entries() {
            for (name, _) in fields(&entry["dependencies"]) {
                if entry["dependenciesMeta"][name]["optional"] != true {
                    required.insert(name.as_str());
                }
            }
        }
        for (key, entry) in entries() {
            let Some((name, reference)) = entry["resolution"].as_str().and_then(split_name) else { continue };
            let version = reference.strip_prefix("npm:").and_then(|rest| rest.split("::").next());
            let mut aliases = key.split(", ").map(|descriptor| split_name(descriptor).map(|(alias, _)| alias));
            let is_optional = aliases.all(|alias| alias.is_some_and(|alias| !required.contains(alias)));
            let restriction = entry["conditions"].as_str().and_then(Restriction::of_conditions);
            self.add(
                name,
                version.unwrap_or(ANY_VERSION),
                is_optional,
                Condition::Stated(restriction.unwrap_or_default()),
            );
        }
    }

    fn read_classic_yarn(&mut self, text: &str) {
        let mut list = "";
        for line in text.lines() {
            if !line.starts_with("    ") {
                list = line.trim();
            } else if let Some((name, range)) = line.trim().split_once(' ') {
                let alias = Alias::parse(range.trim_matches('"'));
                let (name, version) =
                    alias.map_or((name.trim_matches('"'), ANY_VERSION), |alias| (alias.name, alias.spec));
                self.add(name, version, list == "optionalDependencies:", Condition::InManifest);
            }
        }
    }
}
