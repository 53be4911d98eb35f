//! What a lockfile says about the platforms on which its installer leaves a package out, and why it has each.
//!
//! A name is left out only if every entry with that name is, so no entry can vouch for another.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use shipdiff_model::npm::split_name;

use super::{
    Format, Locked, Source, fields, is_bun, json, npm, pnpm,
    roles::{self, Role, Roles},
    text, yaml, yarn,
};
use crate::platform::{Machines, Restriction};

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
pub struct Conditions {
    by_name: BTreeMap<String, Vec<Condition>>,
    may_build: bool,
    roles: Roles,
}

impl Conditions {
    /// Adds what a lockfile, or a file that it includes, says. What cannot be read says nothing.
    pub fn read(&mut self, bytes: &[u8]) {
        let Ok(text) = text::decode(bytes) else { return };
        match Format::of(&text) {
            Format::Json => {
                let lock = json(&text).unwrap_or_default();
                self.read_json(&lock);
                self.roles.add(roles::read_json(&lock));
            }
            Format::Pnpm => {
                for document in &yaml(&text).unwrap_or_default() {
                    self.read_pnpm(document);
                    self.roles.add(roles::read_pnpm(document));
                }
            }
            Format::Berry => {
                let documents = yaml(&yarn::mark_long_keys(&text)).unwrap_or_default();
                self.read_berry(&documents);
                documents.iter().for_each(|document| self.roles.add(roles::read_berry(document)));
            }
            Format::ClassicYarn => {
                self.read_classic_yarn(&text);
                self.roles.add(roles::read_classic_yarn(&text));
            }
            Format::Requirements => {
                // pip takes any abbreviation of `--no-binary`, and lines can be continued within a word.
                self.may_build |= text.replace(['\\', '\r', '\n', '"', '\''], "").contains("--no-b");
                self.roles.add(roles::read_requirements(&text));
            }
            Format::Toml => self.roles.add(roles::read_toml(&text::from_toml(&text).unwrap_or_default())),
        }
    }

    pub fn role(&self, entry: &Locked) -> Role {
        self.roles.of(entry)
    }

    pub fn omission(&self, entry: &Locked, machines: &Machines) -> Omission {
        let is_published = matches!(entry.source.origin(), Source::Registry(_) | Source::NamedRegistry(_));
        let conditions =
            self.by_name.get(&entry.package.name).filter(|_| is_published && !machines.platforms.is_empty());
        let omission = |condition: &Condition| match condition {
            Condition::Stated(restriction) if restriction.excludes_all(machines) => Omission::Yes,
            Condition::InManifest => Omission::ByManifest,
            _ => Omission::No,
        };
        conditions.into_iter().flatten().map(omission).min().unwrap_or(Omission::No)
    }

    /// Whether pip may be told to build an sdist although a wheel fits.
    pub fn may_build(&self) -> bool {
        self.may_build
    }

    fn add(&mut self, name: &str, is_optional: bool, condition: Condition) {
        self.by_name.entry(name.to_owned()).or_default().push(if is_optional {
            condition
        } else {
            Condition::Required
        });
    }

    fn read_json(&mut self, lock: &Value) {
        if lock.get("lockfileVersion").is_none() {
            return;
        }
        if is_bun(lock) {
            // Bun leaves out what does not fit whether or not it is optional.
            for (_, entry) in fields(&lock["packages"]) {
                let Some((name, _)) = entry[0].as_str().and_then(split_name) else { continue };
                self.add(name, true, Condition::Stated(Restriction::of(&entry[2]).without_libc()));
            }
            return;
        }
        for (path, entry) in fields(&lock["packages"]) {
            let name = entry["name"].as_str().or(npm::folder_name(path)).unwrap_or(path);
            self.add(name, entry["optional"] == true, Condition::Stated(Restriction::of(entry)));
        }
        let mut pending = if lock["packages"].is_null() { vec![lock] } else { Vec::new() };
        while let Some(parent) = pending.pop() {
            for (name, entry) in fields(&parent["dependencies"]) {
                let alias = entry["version"].as_str().and_then(|version| split_name(version.strip_prefix("npm:")?));
                self.add(alias.map_or(name, |(name, _)| name), entry["optional"] == true, Condition::InManifest);
                pending.push(entry);
            }
        }
    }

    /// Since version 9, it is a package's snapshots that say whether it is optional.
    fn read_pnpm(&mut self, document: &Value) {
        let has_snapshots = document.get("snapshots").is_some();
        for (key, entry) in fields(&document["packages"]) {
            let is_optional = has_snapshots || entry["optional"] == true;
            self.add(pnpm::name_of(document, key, entry), is_optional, Condition::Stated(Restriction::of(entry)));
        }
        for (key, snapshot) in fields(&document["snapshots"]) {
            let overrides = ["os", "cpu", "libc", "resolution", "name", "version"]
                .iter()
                .any(|field| snapshot.get(field).is_some());
            let has_package = document["packages"].get(key.split('(').next().unwrap_or(key)).is_some();
            if snapshot["optional"] != true || overrides || !has_package {
                self.add(pnpm::name_of(document, key, snapshot), false, Condition::Required);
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
            let Some((name, _)) = entry["resolution"].as_str().and_then(split_name) else { continue };
            let mut aliases = key.split(", ").map(|descriptor| split_name(descriptor).map(|(alias, _)| alias));
            let is_optional = aliases.all(|alias| alias.is_some_and(|alias| !required.contains(alias)));
            let restriction = entry["conditions"].as_str().and_then(Restriction::of_conditions);
            self.add(name, is_optional, Condition::Stated(restriction.unwrap_or_default()));
        }
    }

    fn read_classic_yarn(&mut self, text: &str) {
        let mut list = "";
        for line in text.lines() {
            if !line.starts_with("    ") {
                list = line.trim();
            } else if let Some(name) = line.split_whitespace().next() {
                self.add(name.trim_matches('"'), list == "optionalDependencies:", Condition::InManifest);
            }
        }
    }
}
