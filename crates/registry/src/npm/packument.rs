//! Reads a packument. Its version objects are written by publishers, so any field may have any type.

use std::collections::BTreeMap;

use nodejs_semver::Version;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use shipdiff_model::{Publishing, platform::Restriction};
use url::Url;

use crate::{
    Artifact, Checksum, Edition, Error, Package, PackageId, Release,
    http::{Reply, shown},
};

const OPTIONAL: &str = "optionalDependencies";

/// The fields of a version that decide what an install does, and the commit that it claims.
const MANIFEST_FIELDS: [&str; 9] = [
    "name",
    "version",
    "scripts",
    "dependencies",
    OPTIONAL,
    "peerDependencies",
    "peerDependenciesMeta",
    "hasInstallScript",
    "gitHead",
];

/// The versions are nearly all of it, so they are taken apart in the first pass over it.
#[derive(Deserialize)]
struct Packument<'a> {
    #[serde(borrow)]
    versions: Option<Object<'a>>,
    time: Option<&'a RawValue>,
    #[serde(rename = "dist-tags")]
    tags: Option<&'a RawValue>,
}

/// An object whose values are parsed only when they are asked for. Most of a packument never is.
#[derive(Default, Deserialize)]
struct Object<'a>(#[serde(borrow)] BTreeMap<String, &'a RawValue>);

impl<'a> Object<'a> {
    /// Anything but an object counts as an empty one.
    fn of(json: Option<&'a RawValue>) -> Self {
        json.and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or_default()
    }

    fn value(&self, key: &str) -> Value {
        self.0.get(key).and_then(|it| serde_json::from_str(it.get()).ok()).unwrap_or_default()
    }

    fn text(&self, key: &str) -> Option<String> {
        serde_json::from_str(self.0.get(key)?.get()).ok().filter(|it: &String| !it.is_empty())
    }
}

pub(super) fn parse(
    id: PackageId,
    reply: &Reply,
    registry: &Url,
    relocate: &dyn Fn(Url) -> Url,
) -> Result<Package, Error> {
    let body = reply.decoded()?;
    let packument: Packument = serde_json::from_slice(&body).map_err(|error| reply.unreadable(error))?;
    let times = Object::of(packument.time);
    let Some(versions) = packument.versions else {
        let gone = Error::UnknownPackage { package: id, registry: shown(registry), is_unpublished: true };
        return Err(if times.0.contains_key("unpublished") { gone } else { reply.unreadable("it lists no versions") });
    };
    // Some registries drop these fields. Where any version has one, its absence from another is a claim of none.
    let any_version_has = |field: &str| {
        versions.0.values().any(|json| json.get().contains(field) && Object::of(Some(json)).0.contains_key(field))
    };
    let mut defaults = Vec::new();
    if any_version_has(OPTIONAL) {
        defaults.push((OPTIONAL, "{}"));
    }
    if any_version_has("scripts") || any_version_has("hasInstallScript") {
        defaults.push(("hasInstallScript", "false"));
    }
    let defaults: Vec<(&str, &RawValue)> =
        defaults.into_iter().filter_map(|(field, json)| Some((field, serde_json::from_str(json).ok()?))).collect();
    let release = |(version, json): (&String, &&RawValue)| {
        let fields = Object::of(Some(json));
        let mut manifest: BTreeMap<_, _> =
            MANIFEST_FIELDS.into_iter().filter_map(|key| Some((key, *fields.0.get(key)?))).collect();
        for &(field, default) in &defaults {
            manifest.entry(field).or_insert(default);
        }
        let artifact = artifact(&id.name, version, &fields.value("dist"), &reply.url, registry, relocate);
        let parsed = Version::parse(version).ok();
        let user = fields.value("_npmUser");
        let release = Release {
            version: version.clone(),
            prerelease: parsed.as_ref().is_some_and(Version::is_prerelease),
            published: times.text(version),
            publisher: user["name"].as_str().map(str::to_owned),
            publishing: Publishing::from_npm_user(&user),
            deprecated: fields.text("deprecated").or_else(|| (fields.value("deprecated") == true).then(String::new)),
            artifacts: artifact.into_iter().collect(),
            manifest: serde_json::to_string(&manifest).ok(),
            platforms: Restriction::of(
                &["os", "cpu", "libc"].map(|key| (key, fields.value(key))).into_iter().collect(),
            ),
            other_checksums: Vec::new(),
        };
        (parsed, release)
    };
    let mut releases: Vec<_> = versions.0.iter().map(release).collect();
    releases.sort_by(|a, b| a.0.cmp(&b.0));
    let tags = Object::of(packument.tags);
    let tags = tags.0.keys().filter_map(|tag| Some((tag.clone(), tags.text(tag)?))).collect();
    let removed = times.0.keys().filter(|key| !versions.0.contains_key(*key) && Version::parse(key).is_ok());
    let removed = removed.filter_map(|version| Some((version.clone(), times.text(version)?))).collect();
    Ok(Package {
        releases: releases.into_iter().map(|(_, it)| it).collect(),
        removed,
        id,
        tags,
        edition: Edition::default(),
    })
}

fn artifact(
    name: &str,
    version: &str,
    dist: &Value,
    base: &Url,
    registry: &Url,
    relocate: &dyn Fn(Url) -> Url,
) -> Option<Artifact> {
    let url = relocate(base.join(dist["tarball"].as_str()?).ok()?);
    let mut checksums = Checksum::from_sri(dist["integrity"].as_str().unwrap_or_default());
    checksums
        .extend(dist["shasum"].as_str().filter(|it| !it.is_empty()).and_then(|hex| Checksum::from_hex("sha1", hex)));
    let last_segment = url.path().rsplit('/').next().filter(|it| it.ends_with(".tgz"));
    let fallback = || format!("{}-{version}.tgz", name.rsplit('/').next().unwrap_or(name));
    // npm takes only the path of the attestations' address, and asks the configured registry for it.
    let attestations = dist["attestations"]["url"].as_str().and_then(|it| base.join(it).ok());
    Some(Artifact {
        file_name: last_segment.map_or_else(fallback, str::to_owned),
        url: url.into(),
        checksums,
        provenance_url: attestations.map(|it| super::relocate(it, "always", registry).into()),
        ..Artifact::default()
    })
}
