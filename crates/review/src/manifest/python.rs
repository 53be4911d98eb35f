//! Core metadata, entry points and the build system.

use shipdiff_archive::{File, Snapshot};

use super::{Field, Manifest, Source};
use crate::record::dist_info_file;

pub(super) fn read(package: &Snapshot) -> Manifest {
    let mut manifest = Manifest::default();
    let in_dist_info = |name| package.files().iter().find(|it| dist_info_file(&it.path) == Some(name));
    let in_egg_info = |name: &str| {
        let is_own = |it: &&File| {
            it.path.matches('/').count() <= 2 && it.path.strip_suffix(name).is_some_and(|it| it.ends_with(".egg-info/"))
        };
        package.files().iter().find(is_own)
    };
    let wheel_metadata = in_dist_info("METADATA");
    if let Some(file) = package.file("PKG-INFO").or(wheel_metadata) {
        read_metadata(file, &mut manifest);
    }
    // Old sdists list their dependencies only here.
    if let Some(file) =
        in_egg_info("requires.txt").filter(|_| manifest.entries.values().all(|it| it.source == Source::None))
    {
        for (section, line) in sections(&String::from_utf8_lossy(&file.contents)) {
            let is_extra = !section.is_empty() && !section.starts_with(':');
            add_requirement(
                &if is_extra { format!("{line}; extra == '{section}'") } else { line.to_owned() },
                &file.path,
                &mut manifest,
            );
        }
    }
    if let Some(file) = in_dist_info("entry_points.txt").or_else(|| in_egg_info("entry_points.txt")) {
        for (group, line) in sections(&String::from_utf8_lossy(&file.contents)) {
            let (name, target) = line.split_once('=').unwrap_or((line, ""));
            manifest.add(
                Field::EntryPoint,
                &format!("{group} {}", name.trim()),
                target.trim(),
                &file.path,
                Source::None,
            );
        }
    }
    if let Some(file) =
        package.file("pyproject.toml").filter(|_| wheel_metadata.is_none() || package.file("PKG-INFO").is_some())
    {
        read_project(file, &mut manifest);
    }
    manifest
}

/// The lines of an INI-like file, each with the section it is in.
fn sections(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut section = "";
    text.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with(['#', ';'])).filter_map(move |line| {
        let heading = line.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
        section = heading.unwrap_or(section);
        heading.is_none().then_some((section, line))
    })
}

fn read_metadata(file: &File, manifest: &mut Manifest) {
    let text = String::from_utf8_lossy(&file.contents).replace("\r\n", "\n").replace('\r', "\n");
    let headers = text.split("\n\n").next().unwrap_or_default().replace("\n ", " ").replace("\n\t", " ");
    for (key, value) in headers.lines().filter_map(|line| line.split_once(':')) {
        let (key, value) = (key.to_ascii_lowercase(), value.trim());
        match key.as_str() {
            "name" => drop(manifest.name.get_or_insert_with(|| value.to_owned())),
            "version" => drop(manifest.version.get_or_insert_with(|| value.to_owned())),
            "requires-dist" => add_requirement(value, &file.path, manifest),
            "requires-python" => manifest.add(Field::Engine, "python", value, &file.path, Source::None),
            // This field often holds a licence's whole text.
            "license" | "license-expression" => manifest.add(
                Field::License,
                "license",
                &value[..value.floor_char_boundary(80)],
                &file.path,
                Source::None,
            ),
            _ => {}
        }
    }
}

/// Adds a PEP 508 requirement.
fn add_requirement(line: &str, path: &str, manifest: &mut Manifest) {
    let (name, rest) =
        line.split_at(line.find(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).unwrap_or(line.len()));
    let name =
        name.to_ascii_lowercase().split(['-', '_', '.']).filter(|it| !it.is_empty()).collect::<Vec<_>>().join("-");
    let (spec, marker) = rest.split_once(';').unwrap_or((rest, ""));
    let lowest = spec
        .split([',', '(', ')', ']'])
        .find_map(|it| ["==", ">=", "~="].iter().find_map(|operator| it.trim().strip_prefix(operator)));
    let version = lowest.map(|it| it.trim().to_owned()).filter(|it| !it.contains('*'));
    let source = if spec.contains('@') { Source::Elsewhere } else { Source::Registry { name: name.clone(), version } };
    // `extra == 'a' or …` can hold without the extra, so only a last `and` term counts.
    let tail = marker.rsplit(')').next().unwrap_or_default();
    let last_term = tail.replace(' ', "");
    let is_extra = last_term.contains("extra==")
        && !tail.contains(" or ")
        && !last_term.contains("==''")
        && !last_term.contains("==\"\"");
    manifest.add(if is_extra { Field::ExtraDependency } else { Field::Dependency }, &name, rest.trim(), path, source);
}

fn read_project(file: &File, manifest: &mut Manifest) {
    let project = match String::from_utf8_lossy(&file.contents).parse::<toml::Table>() {
        Ok(project) => project,
        Err(error) => return manifest.error = Some((file.path.clone(), error.message().to_owned())),
    };
    let field = |table: &str, key: &str| project.get(table)?.get(key);
    for key in ["build-backend", "backend-path", "requires"] {
        if let Some(value) = field("build-system", key) {
            manifest.add(Field::Build, key, &value.to_string(), &file.path, Source::None);
        }
    }
    // A checkout has no metadata yet.
    if manifest.name.is_none() {
        let text = |key| field("project", key)?.as_str().map(str::to_owned);
        (manifest.name, manifest.version) = (text("name"), text("version"));
        let listed = field("project", "dependencies").and_then(toml::Value::as_array).into_iter().flatten();
        listed.filter_map(toml::Value::as_str).for_each(|it| add_requirement(it, &file.path, manifest));
    }
}
