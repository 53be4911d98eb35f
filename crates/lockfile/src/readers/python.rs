//! The Python lockfiles that are TOML: `uv.lock`, `poetry.lock`, `pdm.lock` and `pylock.toml`.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use serde_json::Value;
use shipdiff_model::{Checksum, Ecosystem, python::normalize_name};

use super::{
    python_source::{self, Origin},
    uv_markers,
};
use crate::{
    Locked, Source,
    lockfile::Tool,
    value::{fields, is_among, items, unknown_field},
};

const MAX_FILES: usize = 500_000;
const MAX_GROUPS: usize = 64;

/// The formats look alike, but a field that means "the project's own folder" in one is ignored in another.
struct Format {
    tool: Tool,
    sections: &'static str,
    list: &'static str,
    fields: &'static str,
    /// Those of one wheel or sdist.
    file_fields: &'static str,
    origin: fn(&Value) -> Origin,
}

const UV: Format = Format {
    tool: Tool::Uv,
    sections: "version revision requires-python resolution-markers supported-markers required-markers conflicts \
               options manifest package",
    list: "package",
    fields: "name version source dependencies sdist wheels optional-dependencies dev-dependencies dependency-groups \
             resolution-markers metadata",
    file_fields: "url path filename hash size upload-time upload_time",
    origin: python_source::of_uv,
};
const POETRY: Format = Format {
    tool: Tool::Poetry,
    sections: "package metadata extras",
    list: "package",
    fields: "name version description optional python-versions groups files dependencies extras markers marker \
             category source develop",
    file_fields: "file hash",
    origin: python_source::of_poetry,
};
const PDM: Format = Format {
    tool: Tool::Pdm,
    sections: "package metadata",
    list: "package",
    fields: "name version requires_python summary groups files dependencies marker extras editable path url git hg svn \
             bzr ref revision subdirectory",
    file_fields: "file url hash",
    origin: python_source::of_own_fields,
};
const PYLOCK: Format = Format {
    tool: Tool::Pylock,
    sections: "lock-version environments requires-python extras dependency-groups default-groups created-by packages \
               tool",
    list: "packages",
    fields: "name version marker requires-python dependencies index sdist wheels vcs directory archive \
             attestation-identities tool",
    file_fields: "name url path size upload-time hashes subdirectory",
    origin: python_source::of_pylock,
};

pub fn parse(lock: &Value) -> Result<(Tool, Vec<Locked>), String> {
    let format = recognise(lock)?;
    if lock.get(format.list).is_some_and(|list| !list.is_array()) {
        return Err(format!("its `{}` is not a list", format.list));
    }
    let mut found = Locked::unknown_sections(Ecosystem::Pypi, lock, format.sections);
    let listed_files = files_by_package(lock);
    let mut file_count = 0;
    for (package, marker) in items(&lock[format.list]).zip(markers(lock, format)) {
        let name = package["name"].as_str().ok_or("a package has no name")?;
        let version = package["version"].as_str().unwrap_or_default();
        let key = normalize_name(name);
        let listed = listed_files.get(&(key.clone(), version)).or_else(|| listed_files.get(&(key, "")));
        let lists = [&package["wheels"], &package["files"]].into_iter().chain(listed.copied());
        let files: Vec<_> = lists.flat_map(items).chain(package.get("sdist")).chain(package.get("archive")).collect();
        // Entries of one name share a list of files, so a small text could ask for any amount of memory.
        file_count += files.len();
        if file_count > MAX_FILES {
            return Err(format!("it lists over {MAX_FILES} files"));
        }
        let in_files = || files.iter().find_map(|file| unknown_field(file, format.file_fields));
        found.push(match unknown_field(package, format.fields).or_else(in_files) {
            Some(field) => {
                let unknown = Locked::with_unknown_field(Ecosystem::Pypi, name, field, package);
                unknown.identified_by(&format!("{package} {}", listed.copied().unwrap_or(&Value::Null)))
            }
            None => Locked { marker, ..locked(name, version, (format.origin)(package), &files)? },
        });
    }
    Ok((format.tool, found))
}

/// A marker for the machines that the whole lockfile is for.
pub fn environments(lock: &Value) -> String {
    let range = lock["requires-python"].as_str().or(lock["metadata"]["python-versions"].as_str()).unwrap_or_default();
    let stated = items(&lock["supported-markers"]).chain(items(&lock["environments"])).filter_map(Value::as_str);
    let targets = items(&lock["metadata"]["targets"]).map(pdm_target);
    let alternatives: Vec<_> = stated.map(str::to_owned).chain(targets).collect();
    let any = if alternatives.contains(&String::new()) { String::new() } else { joined(alternatives, " or ") };
    joined(vec![pythons(range), any], " and ")
}

fn joined(markers: Vec<String>, operator: &str) -> String {
    let markers = markers.iter().filter(|marker| !marker.is_empty()).map(|marker| format!("({marker})"));
    Vec::from_iter(markers).join(operator)
}

fn pdm_target(target: &Value) -> String {
    let platform = target["platform"].as_str().unwrap_or_default();
    let systems = [("linux", "linux"), ("macos", "darwin"), ("windows", "win32")];
    let system = systems.iter().find(|(word, _)| platform.contains(word));
    let system = system.map(|(_, name)| format!("sys_platform == '{name}'")).unwrap_or_default();
    joined(vec![pythons(target["requires_python"].as_str().unwrap_or_default()), system], " and ")
}

/// A range of versions of Python as a marker.
fn pythons(range: &str) -> String {
    let comparison = |clause: &str| {
        let clause = clause.trim().replace('^', ">=");
        let (operator, version) = clause.split_at(clause.find(|c: char| c.is_ascii_digit())?);
        let is_plain = is_among(operator.trim(), ">= > <= < == != ~=") && !version.contains(['|', ' ', '\'']);
        is_plain.then(|| format!("python_full_version {operator} '{version}'"))
    };
    range.split(',').map(comparison).collect::<Option<Vec<_>>>().unwrap_or_default().join(" and ")
}

/// One for each package. Only some versions of a format give them, and in those a package without one has no condition.
fn markers(lock: &Value, format: &Format) -> Vec<Option<String>> {
    let stated = |package: &Value| match format.tool {
        Tool::Poetry => poetry_marker(package),
        _ => Some(package["marker"].as_str().unwrap_or_default().to_owned()),
    };
    let are_stated = match format.tool {
        Tool::Uv => return uv_markers::markers(lock),
        Tool::Poetry => lock["metadata"]["lock-version"].as_str().is_some_and(|version| version >= "2.1"),
        Tool::Pdm => items(&lock["metadata"]["strategy"]).any(|strategy| strategy == "inherit_metadata"),
        _ => true,
    };
    items(&lock[format.list]).map(|package| stated(package).filter(|_| are_stated)).collect()
}

/// Poetry gives one for all of a package's groups, or one for each group that has a condition.
fn poetry_marker(package: &Value) -> Option<String> {
    let markers = &package["markers"];
    if !markers.is_object() {
        return Some(markers.as_str().unwrap_or_default().to_owned());
    }
    let of_group = |group: &Value| Some(format!("({})", markers[group.as_str()?].as_str()?));
    let groups = package["groups"].as_array().filter(|groups| groups.len() <= MAX_GROUPS)?;
    Some(groups.iter().map(of_group).collect::<Option<Vec<_>>>().unwrap_or_default().join(" or "))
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

fn locked(name: &str, version: &str, origin: Origin, files: &[&Value]) -> Result<Locked, String> {
    let hashes: Vec<_> = files.iter().map(|file| strongest_hash(file)).collect();
    let is_hashed = hashes.iter().all(Option::is_some);
    let named = hashes.iter().zip(files).filter_map(|(hash, file)| Some((hash.clone()?, file_name(file)?)));
    let file_names = if is_hashed { named.collect() } else { Default::default() };
    // One file without a hash is enough to let anything in, and then only the addresses say what is installed.
    let checksums = if is_hashed { hashes.into_iter().flatten().collect() } else { Vec::new() };
    let addresses = || files.iter().flat_map(|file| [&file["url"], &file["path"]]).filter_map(Value::as_str);
    let source = match origin.source {
        Source::Registry(_) if version.is_empty() => Source::Unreviewable("no version is pinned".into()),
        Source::Registry(index) if !is_hashed => {
            let mut addresses: Vec<_> = addresses().collect();
            addresses.sort_unstable();
            Source::Registry(if addresses.is_empty() { index } else { Some(addresses.join(" ")) })
        }
        other => other,
    };
    let locked = Locked::new(Ecosystem::Pypi, name, version, source)?.within(&origin.subdirectory);
    let locked = Locked { checksums, file_names, ..locked };
    let addresses = addresses().collect::<Vec<_>>().join(" ");
    if locked.source.is_registry() || addresses.is_empty() {
        return Ok(locked);
    }
    // uv takes a listed wheel whatever the source is, so a commit or a folder with files is not what it seems to be.
    match locked.source {
        Source::Git(_) | Source::Folder(_) => {
            Ok(Locked { source: Source::Elsewhere(addresses.clone()), ..locked }.identified_by(&addresses))
        }
        _ if is_hashed => Ok(locked),
        _ => Ok(locked.identified_by(&addresses)),
    }
}

/// The name by which the installer picks a file, if it takes that from the lockfile and not from the index.
fn file_name(file: &Value) -> Option<String> {
    let place = ["name", "filename", "url", "path"].iter().find_map(|key| file[key].as_str())?;
    let name = place.split(['#', '?']).next()?.rsplit('/').next()?;
    Some(percent_decode_str(name).decode_utf8_lossy().into_owned())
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

#[cfg(test)]
mod tests {
    use crate::testing::entries;

    #[test]
    fn uv_gives_each_package_the_markers_on_the_way_to_it() {
        let lock = "version = 1\n[[package]]\nname = 'me'\nsource = {virtual = '.'}\ndependencies = [{name = 'a', marker = 'x'}]\n\
        [[package]]\nname = 'a'\nversion = '1'\nwheels = [{url = 'a.whl', hash = 'sha256:ab'}]\ndependencies = [{name = 'b', marker = 'y'}]\n\
        [[package]]\nname = 'b'\nversion = '1'\nsource = {git = 'https://example.com/b?subdirectory=s&rev=main#COMMIT'}\ndependencies = [{name = 'a'}]\n";
        assert_eq!(
            entries(lock),
            ["a 1 from the registry sha256:ab ; (x)", "b 1 from git example.com/b#COMMIT folder s ; (x) and (y)"]
        );
    }

    #[test]
    fn an_unknown_key_of_a_file_is_not_passed_over() {
        let lock = "version = 1\nrequires-python = '>=3'\n[[package]]\nname = 'a'\nversion = '1'\n\
        wheels = [{url = 'a.whl', hash = 'sha256:ab', zstd = {hash = 'sha256:cd'}}]\n";
        assert_eq!(entries(lock), ["a 1 from an entry with the unknown field zstd"]);
    }

    #[test]
    fn reads_poetry() {
        let lock = "[[package]]\nname = 'a'\nversion = '1'\ngroups = ['main', 'dev']\nmarkers = {main = 'x', dev = 'y'}\nfiles = [{file = 'a.whl', hash = 'sha256:ab'}]\n\
        [[package]]\nname = 'b'\nversion = '1'\ngroups = ['main', 'dev']\nmarkers = {main = 'x'}\n\
        source = {type = 'git', url = 'https://example.com/b.git', reference = 'main', resolved_reference = 'COMMIT'}\n\
        [metadata]\nlock-version = '2.1'\n";
        assert_eq!(
            entries(lock),
            ["a 1 from the registry sha256:ab ; (x) or (y)", "b 1 from git example.com/b#COMMIT"]
        );
        let early = "[[package]]\nname = 'a'\nversion = '1'\n[metadata]\nlock-version = '1.1'\nfiles = {A = [{file = 'a.whl', hash = 'sha256:ab'}]}\n";
        assert_eq!(entries(early), ["a 1 from the registry sha256:ab"]);
    }

    #[test]
    fn reads_pdm() {
        let lock = "[metadata]\nlock_version = '4.5'\n[[package]]\nname = 'a'\nversion = '1'\nmarker = 'not relied on'\n\
        [[package]]\nname = 'b'\nversion = '1'\ngit = 'https://example.com/b.git'\nref = 'main'\n[[package]]\nname = 'me'\npath = '.'\n";
        assert_eq!(entries(lock), ["a 1 from the registry", "b 1 from https://example.com/b.git main"]);
    }

    #[test]
    fn reads_pylock() {
        let lock = "lock-version = '1.0'\n[[packages]]\nname = 'a'\nversion = '1'\nmarker = 'x'\nwheels = [{url = 'a.whl', hashes = {md5 = 'ab', sha256 = 'cd'}}]\n\
        [[packages]]\nname = 'b'\narchive = {url = 'https://example.com/b.zip', hashes = {sha256 = 'ab'}, subdirectory = 's'}\n";
        assert_eq!(
            entries(lock),
            ["a 1 from the registry sha256:cd ; x", "b from https://example.com/b.zip sha256:ab folder s"]
        );
    }
}
