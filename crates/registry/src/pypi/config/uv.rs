//! uv's settings.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde_json::Value;
use shipdiff_model::python;
use url::Url;

use super::{FlatIndex, FlatPlace, Source, is_true};
use crate::{
    Error,
    environment::Environment,
    http::basic,
    locations,
    settings_file::{self, fields, items, names_folder, strings},
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Default,
    Extra,
    /// Only for the packages that are pinned to it.
    Explicit,
}

struct Index {
    name: Option<String>,
    role: Role,
    source: Result<Source, Error>,
}

/// What `uv auth login` has stored for the addresses below `service`.
pub(super) struct Login {
    pub service: Url,
    pub authorization: String,
}

/// A `uv.toml`, or the `tool.uv` table of a `pyproject.toml`.
struct File {
    path: PathBuf,
    table: Value,
}

impl File {
    fn uv_toml(path: PathBuf) -> Result<Self, Error> {
        Ok(Self { table: settings_file::toml(&path)?, path })
    }

    fn pyproject(folder: &Path) -> Result<Option<Self>, Error> {
        let path = folder.join("pyproject.toml");
        let table = match settings_file::toml(&path) {
            Ok(document) => document["tool"]["uv"].clone(),
            Err(error) if settings_file::text(&path)?.contains("tool.uv") => return Err(error),
            // Another tool's broken project says nothing about indexes.
            Err(_) => return Ok(None),
        };
        Ok(table.is_object().then_some(Self { path, table }))
    }

    fn has_member(&self, root: &Path, folder: &Path) -> bool {
        let names = |key| strings(&self.table["workspace"][key]).any(|pattern| names_folder(pattern, root, folder));
        names("members") && !names("exclude")
    }
}

/// The strongest source is read first.
#[derive(Default)]
pub(super) struct Uv {
    /// Whether the current project is known to use uv.
    pub is_projects: bool,
    pub has_default_variable: bool,
    pub insecure_hosts: Vec<String>,
    pub proxy: Option<String>,
    pub no_proxy: Option<String>,
    pub logins: Vec<Login>,
    /// Those that are not only for pinned packages.
    pub flat: Vec<FlatIndex>,
    /// The setting that puts a flat index in the place of the default one.
    pub flat_default: Option<String>,
    /// The setting that turns every index off.
    pub no_index: Option<String>,
    keyring_provider: Option<String>,
    indexes: Vec<Index>,
    strategy: Option<String>,
    /// The names of the indexes that each package is pinned to.
    pins: BTreeMap<String, Vec<String>>,
}

impl Uv {
    pub fn load(environment: &Environment, may_read_project: bool) -> Result<Self, Error> {
        let mut uv = Self { logins: logins(environment)?, ..Self::default() };
        let mut files = Vec::new();
        if let Some(path) = environment.variable("UV_CONFIG_FILE") {
            files.push(File::uv_toml(environment.path(path))?);
        } else if !environment.variable("UV_NO_CONFIG").is_some_and(is_true) {
            if let Some(here) = environment.current_dir.as_deref().filter(|_| may_read_project) {
                files = project_files(here)?;
                uv.is_projects = !files.is_empty() || here.ancestors().any(|folder| folder.join("uv.lock").is_file());
            }
            for path in locations::uv_files(environment, &Path::exists) {
                files.push(File::uv_toml(path)?);
            }
        }
        uv.read_variables(environment, &files);
        for file in &files {
            uv.read_table(&file.table, &file.path, environment)?;
            uv.read_table(&file.table["pip"], &file.path, environment)?;
        }
        Ok(uv)
    }

    fn read_variables(&mut self, environment: &Environment, files: &[File]) {
        let words = |name| environment.variable(name).unwrap_or_default().split_whitespace();
        for (variable, role) in [
            ("UV_DEFAULT_INDEX", Role::Default),
            ("UV_INDEX", Role::Extra),
            ("UV_INDEX_URL", Role::Default),
            ("UV_EXTRA_INDEX_URL", Role::Extra),
        ] {
            for word in words(variable) {
                // An index may be written `name=address`, or as the name that a file gives it.
                let mut defined = files.iter().flat_map(|file| items(&file.table["index"]));
                let selected = defined.find(|index| index["name"] == word).and_then(|index| index["url"].as_str());
                let written = word.split_once('=').filter(|(name, _)| !name.contains([':', '/']));
                let named = written.or(selected.map(|address| (word, address)));
                let (name, address) = named.map_or((None, word), |(name, address)| (Some(name), address));
                self.add(name, role, Source::new(address, variable), environment);
                self.has_default_variable |= role == Role::Default;
            }
        }
        self.insecure_hosts.extend(words("UV_INSECURE_HOST").map(str::to_owned));
        self.keyring_provider = environment.variable("UV_KEYRING_PROVIDER").map(str::to_owned);
        self.strategy = environment.variable("UV_INDEX_STRATEGY").map(str::to_owned);
    }

    fn read_table(&mut self, table: &Value, path: &Path, environment: &Environment) -> Result<(), Error> {
        let setting = |key: &str| format!("`{key}` in {}", path.display());
        for index in items(&table["index"]) {
            let address = index["url"].as_str().unwrap_or_default();
            let is_listable = index["format"] != "flat" && address.starts_with("http");
            if !is_listable && index["explicit"] != true {
                self.add_flat(index, flat_place(address, path, &setting("index"))?, setting("index"), environment);
            }
            // A flat list or a folder has no pages to ask for, so only a pin can make it a package's source.
            let role = match (index["explicit"] == true || !is_listable, index["default"] == true) {
                (true, _) => Role::Explicit,
                (false, true) => Role::Default,
                (false, false) => Role::Extra,
            };
            let codes = items(&index["ignore-error-codes"]).iter().filter_map(|code| code.as_u64()?.try_into().ok());
            let source = if is_listable {
                Source::new(address, &setting("index"))
                    .map(|source| Source { ignored_statuses: codes.collect(), ..source })
            } else {
                Err(Error::Settings(format!("{} is a folder or a flat list, which is not supported", setting("index"))))
            };
            self.add(index["name"].as_str(), role, source, environment);
        }
        for (key, role) in [("index-url", Role::Default), ("extra-index-url", Role::Extra)] {
            for address in strings(&table[key]) {
                self.add(None, role, Source::new(address, &setting(key)), environment);
            }
        }
        for (package, sources) in fields(&table["sources"]) {
            let names: Vec<_> =
                items(sources).iter().flat_map(|source| strings(&source["index"])).map(Into::into).collect();
            if let Ok(package) = python::parse_name(package)
                && !names.is_empty()
            {
                self.pins.entry(package).or_insert(names);
            }
        }
        for key in ["allow-insecure-host", "trusted-host"] {
            self.insecure_hosts.extend(strings(&table[key]).map(str::to_owned));
        }
        let text = |key: &str| settings_file::scalar(&table[key]);
        if table["no-index"] == true {
            self.no_index.get_or_insert_with(|| setting("no-index"));
        }
        self.keyring_provider = self.keyring_provider.take().or_else(|| text("keyring-provider"));
        self.strategy = self.strategy.take().or_else(|| text("index-strategy"));
        self.proxy = self.proxy.take().or_else(|| text("https-proxy")).or_else(|| text("http-proxy"));
        self.no_proxy = self.no_proxy.take().or_else(|| Some(text("no-proxy")?.replace('\n', ",")));
        Ok(())
    }

    fn add_flat(&mut self, index: &Value, mut place: FlatPlace, setting: String, environment: &Environment) {
        if let (FlatPlace::Page(source), Some(name)) = (&mut place, index["name"].as_str()) {
            source.authorization = authorization_of(name, environment).or(source.authorization.take());
        }
        if index["default"] == true {
            self.flat_default.get_or_insert_with(|| setting.clone());
        }
        self.flat.push(FlatIndex { place, setting });
    }

    fn add(&mut self, name: Option<&str>, role: Role, mut source: Result<Source, Error>, environment: &Environment) {
        if let Some(name) = name {
            if self.named(name).is_some() {
                return;
            }
            if let (Ok(source), Some(authorization)) = (&mut source, authorization_of(name, environment)) {
                source.authorization = Some(authorization);
            }
        }
        self.indexes.push(Index { name: name.map(str::to_owned), role, source });
    }

    fn named(&self, name: &str) -> Option<&Index> {
        self.indexes.iter().find(|index| index.name.as_deref() == Some(name))
    }

    pub fn has_indexes(&self) -> bool {
        !self.indexes.is_empty()
    }

    pub fn default_index(&self) -> Option<Result<Source, Error>> {
        self.indexes.iter().find(|index| index.role == Role::Default).map(|index| index.source.clone())
    }

    pub fn extra_indexes(&self) -> Result<Vec<Source>, Error> {
        let hides_later = self.strategy.as_deref().is_none_or(|strategy| strategy == "first-index");
        let may_use_keyring = self.keyring_provider.as_deref().is_some_and(|provider| provider != "disabled");
        let extras = self.indexes.iter().filter(|index| index.role == Role::Extra);
        extras.map(|index| Ok(Source { hides_later, may_use_keyring, ..index.source.clone()? })).collect()
    }

    /// Markers may pin a package to an index for each platform. The files of all of them are candidates.
    pub fn pinned(&self) -> BTreeMap<String, Result<Vec<Source>, Error>> {
        let source = |name: &String| {
            let unknown =
                || Error::Settings(format!("`tool.uv.sources` names the index `{name}`, which is not defined"));
            let source = self.named(name).ok_or_else(unknown)?.source.clone()?;
            Ok(Source { reason: format!("{} and `tool.uv.sources`", source.reason), is_default: true, ..source })
        };
        self.pins.iter().map(|(package, names)| (package.clone(), names.iter().map(source).collect())).collect()
    }

    /// The index's own credentials, or else those that uv has for the same address.
    pub fn authorization_for(&self, source: &Source) -> Option<String> {
        let same = self.indexes.iter().flat_map(|index| &index.source).filter(|other| other.url == source.url);
        [source].into_iter().chain(same).find_map(|source| source.authorization.clone())
    }
}

/// `address` is relative to the settings `file`, unless it is a URL.
fn flat_place(address: &str, file: &Path, setting: &str) -> Result<FlatPlace, Error> {
    if address.starts_with("http") {
        let mut source = Source::new(address, setting)?;
        // This is the page itself, and no folder of pages.
        if !address.ends_with('/') {
            let path = source.url.path().trim_end_matches('/').to_owned();
            source.url.set_path(&path);
        }
        return Ok(FlatPlace::Page(source));
    }
    let as_url = Url::parse(address).ok().and_then(|url| url.to_file_path().ok());
    Ok(FlatPlace::Folder(as_url.unwrap_or_else(|| file.with_file_name("").join(address))))
}

/// The credentials that variables give to the index of this name.
fn authorization_of(name: &str, environment: &Environment) -> Option<String> {
    let name = name.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let [user, password] =
        ["USERNAME", "PASSWORD"].map(|part| environment.variable(&format!("UV_INDEX_{name}_{part}")));
    user.or(password)?;
    Some(basic(user.unwrap_or_default().as_bytes(), password.unwrap_or_default().as_bytes()))
}

/// A workspace member's own file, and then the nearest settings from the workspace's root upwards.
fn project_files(here: &Path) -> Result<Vec<File>, Error> {
    let mut files = Vec::new();
    let mut start = here;
    if let Some(project) = here.ancestors().find(|folder| folder.join("pyproject.toml").is_file()) {
        start = project;
        let root = project.ancestors().skip(1).find(|folder| folder.join("pyproject.toml").is_file());
        if let Some(root) = root
            && File::pyproject(root)?.is_some_and(|file| file.has_member(root, project))
        {
            files.extend(File::pyproject(project)?);
            start = root;
        }
    }
    for folder in start.ancestors() {
        let path = folder.join("uv.toml");
        let uv_toml = path.is_file().then(|| File::uv_toml(path)).transpose()?;
        let found: Vec<_> = uv_toml.into_iter().chain(File::pyproject(folder)?).collect();
        if !found.is_empty() {
            files.extend(found);
            break;
        }
    }
    Ok(files)
}

fn logins(environment: &Environment) -> Result<Vec<Login>, Error> {
    let Some(path) = locations::uv_credentials_file(environment) else { return Ok(Vec::new()) };
    let mut logins = Vec::new();
    for stored in items(&settings_file::toml(&path)?["credential"]) {
        let text = |key: &str| stored[key].as_str().unwrap_or_default();
        let service = Url::parse(text("service")).map_err(|_| settings_file::invalid(&path, None))?;
        let authorization = match text("scheme") {
            "bearer" => format!("Bearer {}", text("token")),
            _ => basic(text("username").as_bytes(), text("password").as_bytes()),
        };
        logins.push(Login { service, authorization });
    }
    Ok(logins)
}
