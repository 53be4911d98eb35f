//! One package manager's settings, and the credentials and certificates among them.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use globset::Glob;
use url::Url;

use crate::{
    Error,
    environment::Environment,
    http::{Credentials, Identity, Pem, Prefix, basic, registry_url},
};

pub(in crate::npm) struct Entry {
    value: String,
    /// The setting as its user knows it, for messages.
    pub setting: String,
    /// The folder of the file that holds it.
    folder: Option<PathBuf>,
}

impl Entry {
    pub fn url(&self) -> Result<Url, Error> {
        registry_url(&self.value, &self.setting)
    }

    fn is_set(&self) -> bool {
        !matches!(self.value.as_str(), "" | "null")
    }
}

/// The strongest source is read first, and a key keeps the first value that it gets.
#[derive(Default)]
pub(in crate::npm) struct Config(BTreeMap<String, Entry>);

impl Config {
    /// `spelling` is what the file calls this key.
    pub(super) fn set(&mut self, key: &str, value: &str, spelling: &str, file: &Path) {
        let setting = format!("`{spelling}` in {}", file.display());
        self.0.entry(key.into()).or_insert(Entry {
            value: value.into(),
            setting,
            folder: file.parent().map(Into::into),
        });
    }

    pub(super) fn set_from_variable(&mut self, key: &str, value: &str, variable: &str) {
        self.0.entry(key.into()).or_insert(Entry { value: value.into(), setting: variable.into(), folder: None });
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.0.get(key).filter(|entry| entry.is_set())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.entry(key).map(|entry| entry.value.as_str())
    }

    /// pnpm and yarn start a relative path at the file that holds it, and npm at the current folder.
    pub(super) fn path(&self, key: &str, environment: &Environment) -> Option<PathBuf> {
        let entry = self.entry(key)?;
        let path = environment.path(&entry.value);
        let beside = entry.folder.as_ref().map(|folder| folder.join(&path));
        Some(beside.filter(|beside| beside.exists()).unwrap_or(path))
    }

    /// Every valid address of a registry. An invalid one is reported when a package needs it.
    pub fn registries(&self) -> impl Iterator<Item = Url> {
        let is_route = |key: &str| key == "registry" || key.ends_with(":registry") || key.starts_with("named:");
        self.0.iter().filter(move |(key, _)| is_route(key)).filter_map(|(_, entry)| entry.url().ok())
    }

    /// The parts before `:field` of the keys that start with `start` and end in one of these fields.
    fn owners<'a>(&'a self, start: &'a str, fields: &'a [&str]) -> impl Iterator<Item = &'a str> {
        let keys = self.0.keys().filter(move |key| key.starts_with(start));
        keys.filter_map(|key| key.rsplit_once(':')).filter(|(_, field)| fields.contains(field)).map(|(owner, _)| owner)
    }

    /// The `Authorization` value that the keys `owner:_authToken` and so on give.
    pub fn authorization(&self, owner: &str) -> Option<String> {
        let get = |field: &str| self.get(&format!("{owner}:{field}"));
        if let Some(token) = get("_authToken") {
            return Some(format!("Bearer {token}"));
        }
        if let Some(encoded) = get("_auth") {
            return Some(format!("Basic {encoded}"));
        }
        let password = BASE64_STANDARD_NO_PAD.decode(get("_password")?.trim_end_matches('=')).ok()?;
        Some(basic(get("username")?.as_bytes(), &password))
    }

    /// Adds the credentials whose keys name an address: those for every package, then those for `scope` alone.
    pub fn add_credentials(&self, scope: Option<&str>, credentials: &mut Credentials) -> Result<(), Error> {
        let mut scoped = Vec::new();
        for owner in self.owners("//", &super::AUTH_FIELDS) {
            let Some(authorization) = self.authorization(owner) else { continue };
            match owner.rsplit_once(':').filter(|(_, last)| last.starts_with('@')) {
                None => credentials.add(Prefix::from_npm_key(owner), &authorization)?,
                Some((address, only)) if Some(only) == scope => scoped.push((address, authorization)),
                Some(_) => {}
            }
        }
        for (address, authorization) in scoped {
            credentials.add(Prefix::from_npm_key(address), &authorization)?;
        }
        Ok(())
    }

    pub fn authorities(&self, environment: &Environment) -> Vec<Pem> {
        let mut authorities = Vec::new();
        for key in self.0.keys() {
            match key.rsplit(':').next() {
                Some("cafile") => authorities.extend(self.path(key, environment).map(Pem::File)),
                Some("ca") => authorities.extend(self.pem_text(key)),
                _ => {}
            }
        }
        authorities
    }

    /// The client certificates, the weakest first. One that names no address is for the origins of `registries`.
    pub fn identities(&self, registries: &[Url], environment: &Environment) -> Vec<Identity> {
        let mut identities = Vec::new();
        for url in registries {
            identities.extend(self.identity("", Prefix::origin_of(url), environment));
            for owner in self.owners("host:", &["certfile"]) {
                let glob = Glob::new(&owner["host:".len()..]);
                if glob.is_ok_and(|glob| glob.compile_matcher().is_match(url.host_str().unwrap_or_default())) {
                    identities.extend(self.identity(&format!("{owner}:"), Prefix::origin_of(url), environment));
                }
            }
        }
        for owner in self.owners("//", &["cert", "certfile"]) {
            identities.extend(self.identity(&format!("{owner}:"), Prefix::from_npm_key(owner), environment));
        }
        identities
    }

    fn identity(&self, start: &str, prefix: Prefix, environment: &Environment) -> Option<Identity> {
        let pem = |field: &str| {
            let file = self.path(&format!("{start}{field}file"), environment);
            file.map(Pem::File).or_else(|| self.pem_text(&format!("{start}{field}")))
        };
        Some(Identity { prefix, certificate: pem("cert")?, key: pem("key")? })
    }

    fn pem_text(&self, key: &str) -> Option<Pem> {
        Some(Pem::Text(self.get(key)?.replace("\\n", "\n")))
    }
}
