//! The Python lockfiles that are TOML: `uv.lock`, `poetry.lock`, `pdm.lock` and `pylock.toml`.

use std::collections::HashMap;

use serde_json::Value;
use shipdiff_archive::Ecosystem;
use shipdiff_model::python::normalize_name;

use super::{Locked, Source, fields, folder::is_own_folder, is_among, items, unknown_field};
use crate::Checksum;

const MAX_FILES: usize = 500_000;

/// The formats look alike, but a field that means "the project's own folder" in one is ignored in another.
struct Format {
    sections: &'static str,
    list: &'static str,
    fields: &'static str,
    /// `None` for the project's own packages.
    source: fn(&Value) -> Option<Source>,
}

const UV: Format = Format {
    sections: "version revision requires-python resolution-markers supported-markers required-markers conflicts \
               options manifest package",
    list: "package",
    fields: "name version source dependencies sdist wheels optional-dependencies dev-dependencies dependency-groups \
             resolution-markers metadata",
    source: uv_source,
};
const POETRY: Format = Format {
    sections: "package metadata extras",
    list: "package",
    fields: "name version description optional python-versions groups files dependencies extras markers marker \
             category source develop",
    source: poetry_source,
};
const PDM: Format = Format {
    sections: "package metadata",
    list: "package",
    fields: "name version requires_python summary groups files dependencies marker extras editable path url git hg svn \
             bzr ref revision subdirectory",
    source: pdm_source,
};
const PYLOCK: Format = Format {
    sections: "lock-version environments requires-python extras dependency-groups default-groups created-by packages \
               tool",
    list: "packages",
    fields: "name version marker requires-python dependencies index sdist wheels vcs directory archive \
             attestation-identities tool",
    source: pylock_source,
};

pub(super) fn parse(text: &str) -> Result<Vec<Locked>, String> {
    let lock: Value = super::from_toml(text).map_err(|cause| format!("it is not valid TOML at {cause}"))?;
    let format = recognise(&lock)?;
    if lock.get(format.list).is_some_and(|list| !list.is_array()) {
        return Err(format!("its `{}` is not a list", format.list));
    }
    let mut found = Locked::unknown_sections(Ecosystem::Pypi, &lock, format.sections);
    let listed_files = files_by_package(&lock);
    let mut file_count = 0;
    for package in items(&lock[format.list]) {
        let name = package["name"].as_str().ok_or("a package has no name")?;
        if let Some(field) = unknown_field(package, format.fields) {
            found.push(Locked::with_unknown_field(Ecosystem::Pypi, name, field, package));
        } else if let Some(source) = (format.source)(package) {
            let version = package["version"].as_str().unwrap_or_default();
            let key = normalize_name(name);
            let listed = listed_files.get(&(key.clone(), version)).or_else(|| listed_files.get(&(key, "")));
            let lists = [&package["wheels"], &package["files"]].into_iter().chain(listed.copied());
            let files: Vec<_> =
                lists.flat_map(items).chain(package.get("sdist")).chain(package.get("archive")).collect();
            // Entries of one name share a list of files, so a small text could ask for any amount of memory.
            file_count += files.len();
            if file_count > MAX_FILES {
                return Err(format!("it lists over {MAX_FILES} files"));
            }
            found.push(locked(name, version, source, &files)?);
        }
    }
    Ok(found)
}

fn recognise(lock: &Value) -> Result<&'static Format, String> {
    let has_metadata = |keys: &str| fields(&lock["metadata"]).any(|(key, _)| is_among(key, keys));
    let any_package = |test: fn(&Value) -> bool| items(&lock["package"]).any(test);
    let is_pdm = has_metadata("lock_version content_hash");
    let is_poetry = has_metadata("lock-version content-hash python-versions");
    if lock.get("project").is_some() || lock.get("build-system").is_some() {
        Err("it is a pyproject.toml, which pins nothing; give its lockfile".into())
    } else if is_pdm && is_poetry {
        Err("it has the marks of both a pdm.lock and a poetry.lock".into())
    } else if is_pdm {
        Ok(&PDM)
    } else if is_poetry {
        Ok(&POETRY)
    } else if lock.get("lock-version").is_some() {
        Ok(&PYLOCK)
    } else if lock["version"].is_number()
        && (lock.get("requires-python").is_some() || any_package(|package| package["source"].is_object()))
    {
        Ok(&UV)
    } else if lock["version"].as_u64().is_some_and(|version| version >= 3)
        || any_package(|package| package["source"].is_string() || package.get("checksum").is_some())
    {
        Err("it is a Cargo.lock, and only npm and Python packages can be reviewed".into())
    } else if any_package(|package| package.get("files").is_some() || package.get("python-versions").is_some()) {
        Ok(&POETRY)
    } else {
        Err("it is TOML, but not a uv.lock, poetry.lock, pdm.lock or pylock.toml".into())
    }
}

/// Early Poetry and PDM keep the files in a table of their own, by `name` or by `name[extras] version`.
fn files_by_package(lock: &Value) -> HashMap<(String, &str), &Value> {
    let mut files = HashMap::new();
    for (key, list) in fields(&lock["metadata"]["files"]).chain(fields(&lock["metadata"]["hashes"])) {
        let (name, version) = key.split_once(' ').unwrap_or((key, ""));
        files.insert((normalize_name(name), version), list);
    }
    files
}

fn locked(name: &str, version: &str, source: Source, files: &[&Value]) -> Result<Locked, String> {
    let hashes: Vec<_> = files.iter().map(|file| strongest_hash(file)).collect();
    let is_hashed = hashes.iter().all(Option::is_some);
    let mut checksums: Vec<_> = hashes.into_iter().flatten().collect();
    let addresses = || files.iter().flat_map(|file| [&file["url"], &file["path"]]).filter_map(Value::as_str);
    let source = match source {
        Source::Registry(_) if version.is_empty() => Source::Unreviewable("no version is pinned".into()),
        // One file without a hash is enough to let anything in, and then only the addresses say what is installed.
        Source::Registry(index) if !is_hashed => {
            checksums.clear();
            let mut addresses: Vec<_> = addresses().collect();
            addresses.sort_unstable();
            Source::Registry(if addresses.is_empty() { index } else { Some(addresses.join(" ")) })
        }
        other => other,
    };
    let locked = Locked { checksums, ..Locked::new(Ecosystem::Pypi, name, version, source)? };
    let is_located = matches!(locked.source, Source::Elsewhere(_)) && !is_hashed;
    Ok(if is_located { locked.identified_by(&addresses().collect::<Vec<_>>().join(" ")) } else { locked })
}

fn strongest_hash(file: &Value) -> Option<Checksum> {
    if let Some(hex) = file.as_str() {
        return Checksum::from_hex("sha256", hex);
    }
    let table = fields(&file["hashes"]).filter_map(|(algorithm, hex)| Checksum::from_hex(algorithm, hex.as_str()?));
    let single = file["hash"].as_str().and_then(Checksum::from_prefixed);
    // No format has both, so a tool would check only one of them, and we cannot tell which.
    if file.get("hashes").is_some() && file.get("hash").is_some() { None } else { table.max().or(single) }
}

/// The texts among some fields, as one description.
pub(super) fn elsewhere<'a>(fields: impl Iterator<Item = (&'a String, &'a Value)>) -> Source {
    let mut fields: Vec<_> = fields.filter_map(|(key, value)| Some((key, value.as_str()?))).collect();
    fields.sort_by_key(|(key, text)| (!text.contains("://"), *key));
    Source::Elsewhere(fields.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join(" "))
}

fn uv_source(package: &Value) -> Option<Source> {
    let source = &package["source"];
    match fields(source).collect::<Vec<_>>()[..] {
        [] if source.is_null() => Some(Source::Registry(None)),
        [(kind, Value::String(path))] if is_among(kind, "virtual editable directory") && is_own_folder(path) => None,
        [(kind, Value::String(index))] if kind == "registry" => Some(Source::Registry(Some(index.clone()))),
        _ => Some(elsewhere(fields(source))),
    }
}

fn poetry_source(package: &Value) -> Option<Source> {
    let source = &package["source"];
    match source["type"].as_str() {
        None if source.is_null() => Some(Source::Registry(None)),
        Some("directory") if source["url"].as_str().is_some_and(is_own_folder) => None,
        Some("legacy") => Some(Source::Registry(source["url"].as_str().map(str::to_owned))),
        _ => Some(elsewhere(fields(source))),
    }
}

fn pdm_source(package: &Value) -> Option<Source> {
    let place =
        || fields(package).filter(|(key, _)| is_among(key, "path url git hg svn bzr ref revision subdirectory"));
    match place().collect::<Vec<_>>()[..] {
        [] => Some(Source::Registry(None)),
        [(key, Value::String(path))] if key == "path" && is_own_folder(path) => None,
        _ => Some(elsewhere(place())),
    }
}

fn pylock_source(package: &Value) -> Option<Source> {
    if let Some(place) = package.get("vcs").or(package.get("archive")) {
        return Some(elsewhere(fields(place)));
    }
    let has_files = package.get("sdist").is_some() || package.get("wheels").is_some();
    match package.get("directory").filter(|_| !has_files) {
        Some(directory) if directory["path"].as_str().is_some_and(is_own_folder) => None,
        Some(directory) => Some(elsewhere(fields(directory))),
        None => Some(Source::Registry(package["index"].as_str().map(str::to_owned))),
    }
}
