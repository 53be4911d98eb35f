//! `manifest-mismatch`: npm acts on the registry's copy of a manifest and on the archive's, and nothing makes them agree.
//!
//! For example, a `postinstall` hook that only the registry lists.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::Hash,
};

use serde_json::Value;
use shipdiff_analysis::manifest::{install_hooks, parse_json};

use crate::findings::{
    context::{Context, Side},
    evidence::{Evidence, new_since},
    finding::Rule,
    place::Place,
};

const OPTIONAL: &str = "optionalDependencies";

#[derive(PartialEq, Eq, Hash)]
pub(super) struct ManifestMismatch {
    claim: Claim,
    in_registry: Option<String>,
    in_archive: Option<String>,
}

/// Something in a manifest that an install acts on.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Claim {
    Dependency(String),
    Name,
    PeerDependency(String),
    Hook(&'static str),
    Version,
}

impl Evidence for ManifestMismatch {
    const RULE: Rule = Rule::ManifestMismatch;

    fn identity(&self) -> impl Eq + Hash {
        self
    }

    fn place(&self, context: &Context) -> Place {
        context.place_of("package.json", &[])
    }

    fn message(&self) -> String {
        let claim = match &self.claim {
            Claim::Dependency(name) => format!("dependency {name}"),
            Claim::Name => "name".to_owned(),
            Claim::PeerDependency(name) => format!("peer dependency {name}"),
            Claim::Hook(name) => format!("{name} hook"),
            Claim::Version => "version".to_owned(),
        };
        let [in_registry, in_archive] = [&self.in_registry, &self.in_archive]
            .map(|value| value.as_ref().map_or_else(|| "nothing".to_owned(), |value| format!("`{value}`")));
        format!("for the {claim}, the registry has {in_registry} and the archive {in_archive}")
    }
}

/// What the registry drops from every release, and so does not hide.
#[derive(Clone, Copy)]
struct Omitted {
    optional_dependencies: bool,
    hooks: bool,
}

pub(super) fn check(context: &Context) -> Vec<ManifestMismatch> {
    let (old, new) = (&context.old, &context.new);
    let omitted = Omitted {
        optional_dependencies: registry_omits(&[OPTIONAL], old, new),
        hooks: registry_omits(&["scripts", "hasInstallScript"], old, new),
    };
    new_since(&mismatches(old, omitted), mismatches(new, omitted))
}

/// Whether the registry drops these fields from every release, as GitLab's does.
///
/// One that lists a field does not; if any release has it, all are given one. Neither does one that names publishers,
/// since it serves manifests as they were sent, unless the old release lost the field in the same way.
fn registry_omits(fields: &[&str], old: &Side, new: &Side) -> bool {
    let mut listings = old.listed.iter().chain(&new.listed);
    if listings.any(|json| fields.iter().any(|field| json.get(field).is_some())) {
        return false;
    }
    let shipped = own_manifest(old);
    let was_shipped = |field: &&str| shipped[field].as_object().is_some_and(|entries| !entries.is_empty());
    let old_lost_field = old.listed.is_some() && fields.iter().any(was_shipped);
    old_lost_field || (old.published.publisher.is_none() && new.published.publisher.is_none())
}

fn own_manifest(release: &Side) -> Value {
    release.files.file("package.json").and_then(|file| parse_json(&file.contents).ok()).unwrap_or_default()
}

fn mismatches(release: &Side, omitted: Omitted) -> Vec<ManifestMismatch> {
    let Some(listed) = &release.listed else { return Vec::new() };
    let own = own_manifest(release);
    let has_binding_gyp = release.files.file("binding.gyp").is_some() && own["gypfile"] != false;
    let (mut theirs, mut ours) = (claims(listed, has_binding_gyp), claims(&own, has_binding_gyp));
    // The abbreviated form, which some mirrors serve, only says that there are hooks.
    let is_abbreviated = listed.get("scripts").is_none() && listed["hasInstallScript"] == true;
    if is_abbreviated || omitted.hooks {
        for claims in [&mut theirs, &mut ours] {
            claims.retain(|claim, _| !matches!(claim, Claim::Hook(_)));
        }
    }
    theirs.insert(Claim::Version, bare_version(release.version));
    if let Some(name) = ours.get(&Claim::Name) {
        theirs.entry(Claim::Name).or_insert_with(|| name.clone());
    }
    let mut found = Vec::new();
    for claim in theirs.keys().chain(ours.keys()).collect::<BTreeSet<_>>() {
        let (in_registry, in_archive) = (theirs.get(claim).cloned(), ours.get(claim).cloned());
        // Publishing adds each bundled package as a dependency on any version.
        let is_bundled = matches!(claim, Claim::Dependency(name)
            if in_registry.as_deref() == Some("*") && release.files.file(&format!("node_modules/{name}/package.json")).is_some());
        // What such a registry has for an optional dependency is what `dependencies` says of it, usually nothing.
        let is_omitted = matches!(claim, Claim::Dependency(name)
            if omitted.optional_dependencies && own[OPTIONAL].get(name).is_some()
                && in_registry == own["dependencies"][name].as_str().map(normalised_spec));
        if in_registry != in_archive && !is_bundled && !is_omitted {
            found.push(ManifestMismatch { claim: claim.clone(), in_registry, in_archive });
        }
    }
    found
}

fn bare_version(version: &str) -> String {
    version.trim().trim_start_matches(['v', '=']).split('+').next().unwrap_or_default().to_owned()
}

/// What a manifest says, spelled as publishing would normalise it.
fn claims(json: &Value, has_binding_gyp: bool) -> BTreeMap<Claim, String> {
    let mut claims = BTreeMap::new();
    claims.extend(json["name"].as_str().map(|name| (Claim::Name, name.trim().to_owned())));
    claims.extend(json["version"].as_str().map(|version| (Claim::Version, bare_version(version))));
    for (hook, command) in install_hooks(json, has_binding_gyp) {
        let command = command.trim_start_matches("./").trim_start_matches("node_modules/.bin/");
        claims.insert(Claim::Hook(hook), command.to_owned());
    }
    for field in ["dependencies", OPTIONAL, "peerDependencies"] {
        let claim = if field == "peerDependencies" { Claim::PeerDependency } else { Claim::Dependency };
        for (name, spec) in json[field].as_object().into_iter().flatten() {
            claims.insert(claim(name.clone()), normalised_spec(spec.as_str().unwrap_or_default()));
        }
    }
    claims
}

fn normalised_spec(spec: &str) -> String {
    let spec = spec.trim().trim_start_matches("git+").trim_start_matches("github:").replace(".git", "");
    if spec.is_empty() { "*".to_owned() } else { spec }
}
