//! Core metadata, entry points and the build system.

use mailparse::MailHeader;
use shipdiff_archive::{File, Snapshot};
use shipdiff_model::python::{Requirement, RequirementError, normalize_name};

use super::entries::{Field, Manifest, Source};
use crate::record::dist_info_file;

/// The `License` field often holds a licence's whole text.
const MAX_LICENSE_BYTES: usize = 80;
/// A section's name is copied into the entry of each of its lines.
const MAX_SECTION_BYTES: usize = 256;

pub(super) fn read(package: &Snapshot) -> Manifest {
    let mut manifest = Manifest::default();
    let wheel_metadata = wheel_metadata(package);
    if let Some(file) = wheel_metadata.or_else(|| package.file("PKG-INFO")) {
        read_metadata(file, &mut manifest);
    }
    // Old sdists list their dependencies only here.
    let has_dependencies = manifest.entries.values().any(|entry| entry.source != Source::None);
    if !has_dependencies && let Some(file) = in_egg_info(package, "requires.txt") {
        read_requires(file, &mut manifest);
    }
    if let Some(file) = in_dist_info(package, "entry_points.txt").or_else(|| in_egg_info(package, "entry_points.txt")) {
        read_entry_points(file, &mut manifest);
    }
    if wheel_metadata.is_none()
        && let Some(file) = package.file("pyproject.toml")
    {
        read_project(file, &mut manifest);
    }
    manifest
}

/// The package's `METADATA`, if it is a wheel.
///
/// A wheel can ship a `PKG-INFO`, and an sdist a `.dist-info` folder, and pip reads neither. Only the files of a wheel
/// have installed paths. Those of an unpacked wheel do not, and there the lack of a `PKG-INFO` decides.
fn wheel_metadata(package: &Snapshot) -> Option<&File> {
    let file = in_dist_info(package, "METADATA")?;
    (file.installed_path.is_some() || package.file("PKG-INFO").is_none()).then_some(file)
}

fn in_dist_info<'a>(package: &'a Snapshot, name: &str) -> Option<&'a File> {
    package.files().iter().find(|file| dist_info_file(&file.path) == Some(name))
}

/// The package's own `.egg-info` folder is at its root or one folder down.
fn in_egg_info<'a>(package: &'a Snapshot, name: &str) -> Option<&'a File> {
    let suffix = format!(".egg-info/{name}");
    package.files().iter().find(|file| file.path.ends_with(&suffix) && file.path.matches('/').count() <= 2)
}

fn read_metadata(file: &File, manifest: &mut Manifest) {
    // Python ends a line at a lone carriage return too, and mailparse does not.
    let text = String::from_utf8_lossy(&file.contents).replace("\r\n", "\n").replace('\r', "\n");
    let (mut rest, mut classified) = (text.as_bytes(), Vec::new());
    while !rest.is_empty() && !rest.starts_with(b"\n") {
        let length = match mailparse::parse_header(rest) {
            Ok((header, length)) => {
                add_header(&header, &file.path, manifest);
                classified.extend(license_in_classifier(&header));
                length
            }
            // The line is indented but continues no header. Python drops it and reads on.
            Err(_) => memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1),
        };
        rest = &rest[length..];
    }
    if !classified.is_empty() && manifest.get(Field::License, "license").is_none() {
        manifest.add(
            Field::License,
            "license",
            truncated(&classified.join(", "), MAX_LICENSE_BYTES),
            &file.path,
            Source::None,
        );
    }
}

/// Many projects state their licence only as `Classifier: License :: OSI Approved :: MIT License`.
fn license_in_classifier(header: &MailHeader) -> Option<String> {
    let value = String::from_utf8_lossy(header.get_value_raw());
    let name = value.trim().strip_prefix("License :: ")?.rsplit(" :: ").next()?;
    header.get_key_ref().eq_ignore_ascii_case("classifier").then(|| name.to_owned())
}

fn add_header(header: &MailHeader, path: &str, manifest: &mut Manifest) {
    // `get_value` would decode `=?utf-8?q?…?=`, which pip leaves as it is.
    let unfolded = String::from_utf8_lossy(header.get_value_raw()).replace("\n ", " ").replace("\n\t", " ");
    let value = unfolded.trim();
    match header.get_key_ref().to_ascii_lowercase().as_str() {
        "name" if manifest.name.is_none() => manifest.name = Some(value.to_owned()),
        "version" if manifest.version.is_none() => manifest.version = Some(value.to_owned()),
        "requires-dist" => add_requirement(value, None, path, manifest),
        "requires-python" => manifest.add(Field::Engine, "python", value, path, Source::None),
        "license" | "license-expression" => {
            manifest.add(Field::License, "license", truncated(value, MAX_LICENSE_BYTES), path, Source::None);
        }
        _ => {}
    }
}

/// Reads `requires.txt`, whose sections are `[extra]`, `[extra:marker]` or `[:marker]`.
fn read_requires(file: &File, manifest: &mut Manifest) {
    for (section, line) in sections(&String::from_utf8_lossy(&file.contents)) {
        let is_extra = !section.is_empty() && !section.starts_with(':');
        add_requirement(line, is_extra.then_some(section), &file.path, manifest);
    }
}

fn read_entry_points(file: &File, manifest: &mut Manifest) {
    for (group, line) in sections(&String::from_utf8_lossy(&file.contents)) {
        let (name, target) = line.split_once('=').unwrap_or((line, ""));
        manifest.add(Field::EntryPoint, &format!("{group} {}", name.trim()), target.trim(), &file.path, Source::None);
    }
}

/// The lines of an INI-like file, each with the section it is in.
fn sections(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut section = "";
    text.lines().map(str::trim).filter_map(move |line| {
        if let Some(heading) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            section = truncated(heading, MAX_SECTION_BYTES);
            return None;
        }
        (!line.is_empty() && !line.starts_with(['#', ';'])).then_some((section, line))
    })
}

fn read_project(file: &File, manifest: &mut Manifest) {
    let project = match String::from_utf8_lossy(&file.contents).parse::<toml::Table>() {
        Ok(project) => project,
        Err(error) => {
            manifest.error = Some((file.path.clone(), error.message().to_owned()));
            return;
        }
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
        for listed in field("project", "dependencies").and_then(toml::Value::as_array).into_iter().flatten() {
            let line = listed.as_str().map_or_else(|| listed.to_string(), str::to_owned);
            add_requirement(&line, None, &file.path, manifest);
        }
    }
}

/// `extra` is the one that the line is listed under, in a file that has a section for each.
fn add_requirement(line: &str, extra: Option<&str>, path: &str, manifest: &mut Manifest) {
    let field = |is_extra| if is_extra { Field::ExtraDependency } else { Field::Dependency };
    let requirement = match Requirement::parse(line) {
        Ok(requirement) => requirement,
        // Only a requirements file can name an archive. In metadata, `a.zip` is a package like any other.
        Err(RequirementError::Archive) if !line.contains(['@', '/']) => {
            let name = normalize_name(line.split(['[', ';', ' ']).next().unwrap_or(line));
            return manifest.add(
                field(extra.is_some()),
                &name,
                "",
                path,
                Source::Registry { name: name.clone(), version: None },
            );
        }
        Err(error) => return add_unreadable(line, &error, field(extra.is_some()), path, manifest),
    };
    let source = if requirement.is_url() {
        Source::Elsewhere
    } else {
        Source::Registry { name: requirement.name.clone(), version: requirement.lowest_version().map(str::to_owned) }
    };
    let value = match extra {
        Some(extra) => format!("{}; extra == '{extra}'", requirement.details),
        None => requirement.details.to_owned(),
    };
    manifest.add(field(extra.is_some() || requirement.needs_extra()), &requirement.name, &value, path, source);
}

/// Some installer may still take the line, and a manifest holds only one error, so each is also listed by its text.
fn add_unreadable(line: &str, error: &RequirementError, field: Field, path: &str, manifest: &mut Manifest) {
    if manifest.error.is_none() {
        manifest.error = Some((path.to_owned(), format!("`{line:.60}` is not a requirement: {error}")));
    }
    if line.contains(['@', '/']) {
        manifest.add(field, line, line, path, Source::Elsewhere);
    } else {
        manifest.add(field, line, "", path, Source::Registry { name: line.to_owned(), version: None });
    }
}

fn truncated(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}
