//! Finds the indexes, credentials and certificates as pip and uv would.

mod default_index;
mod pip;
mod uv;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use netrc::Netrc;
use url::Url;

use self::{pip::Pip, uv::Uv};
use crate::{
    Ambient, Error, Settings,
    environment::Environment,
    http::{Credentials, Identity, Network, Pem, Prefix, TrustedHost, basic, registry_url, take_userinfo},
    locations,
};

/// An index, and how it is asked.
#[derive(Clone)]
pub(super) struct Source {
    /// Without credentials.
    pub url: Url,
    /// Why this index is asked, for messages.
    pub reason: String,
    pub is_default: bool,
    /// Whether a package that is found here is looked for nowhere else, as uv has it.
    pub hides_later: bool,
    /// Refusals that only mean that it lacks a package.
    pub ignored_statuses: Vec<u16>,
    /// Whether the installer may have credentials for it in a keyring, which is not read.
    pub may_use_keyring: bool,
    authorization: Option<String>,
}

/// One of uv's indexes that has no page for each project to ask for.
#[derive(Clone)]
pub(super) struct FlatIndex {
    pub place: FlatPlace,
    /// As its user knows it, for messages.
    pub setting: String,
}

#[derive(Clone)]
pub(super) enum FlatPlace {
    Folder(PathBuf),
    Page(Source),
}

impl Source {
    pub fn page_of(&self, name: &str) -> Url {
        let mut url = self.url.clone();
        url.set_path(&format!("{}{name}/", self.url.path()));
        url
    }

    fn new(address: &str, setting: &str) -> Result<Self, Error> {
        let mut url = registry_url(address, setting)?;
        Ok(Self {
            authorization: take_userinfo(&mut url),
            url,
            reason: format!("chosen by {setting}"),
            is_default: false,
            hides_later: false,
            ignored_statuses: Vec::new(),
            may_use_keyring: false,
        })
    }
}

#[derive(Default)]
pub(super) struct Indexes {
    /// In the order in which they are asked.
    general: Vec<Source>,
    /// By package: `tool.uv.sources`.
    pinned: BTreeMap<String, Result<Vec<Source>, Error>>,
    flat: Vec<FlatIndex>,
    /// The setting that keeps the installer away from the default index.
    default_disabled_by: Option<String>,
}

impl Indexes {
    pub fn for_package(&self, name: &str) -> Result<&[Source], Error> {
        match self.pinned.get(name) {
            Some(pinned) => pinned.as_deref().map_err(Clone::clone),
            None if self.general.is_empty()
                && let Some(setting) = &self.default_disabled_by =>
            {
                Err(Error::Settings(format!("{setting} leaves no index to ask for {name}: name one with --pypi-index")))
            }
            None if self.general.is_empty() => Err(Error::Settings(
                "no Python index is known, and neither pip nor uv is installed: pass --pypi-index or set \
                 SHIPDIFF_PYPI_INDEX"
                    .into(),
            )),
            None => Ok(&self.general),
        }
    }

    pub fn is_pinned(&self, name: &str) -> bool {
        self.pinned.contains_key(name)
    }

    /// Those that uv would look in for this package.
    pub fn flat_for(&self, name: &str) -> &[FlatIndex] {
        if self.is_pinned(name) { &[] } else { &self.flat }
    }

    pub fn all(&self) -> impl DoubleEndedIterator<Item = &Source> {
        let pages = self.flat.iter().filter_map(|index| match &index.place {
            FlatPlace::Page(source) => Some(source),
            FlatPlace::Folder(_) => None,
        });
        self.general.iter().chain(self.pinned.values().flatten().flatten()).chain(pages)
    }
}

pub(super) struct Config {
    pub indexes: Indexes,
    pub credentials: Credentials,
    pub network: Network,
}

/// The index that the installers use when nothing is set.
pub(super) fn public_index(settings: &Settings) -> Option<Url> {
    Some(default_index::find(settings.pip_default_file.as_deref())?.url)
}

pub(super) fn load(settings: &Settings, environment: &Environment) -> Result<Config, Error> {
    if settings.ambient == Ambient::Ignore {
        let indexes = indexes(settings, &Pip::default(), &Uv::default())?;
        return Ok(Config { indexes, credentials: Credentials::default(), network: Network::default() });
    }
    let (pip, uv) = (Pip::load(environment)?, Uv::load(environment, settings.ambient == Ambient::All)?);
    let indexes = indexes(settings, &pip, &uv)?;
    let credentials = credentials(&indexes, &uv, environment)?;
    Ok(Config { network: network(&indexes, &pip, &uv, environment), indexes, credentials })
}

/// uv's indexes come first, then the default one, and then pip's extra ones, whose files are its equals.
fn indexes(settings: &Settings, pip: &Pip, uv: &Uv) -> Result<Indexes, Error> {
    let as_default = |source| Source { is_default: true, hides_later: false, ..source };
    if let Some(url) = &settings.pypi_index {
        let source = Source::new(url.as_str(), "--pypi-index or SHIPDIFF_PYPI_INDEX")?;
        return Ok(Indexes { general: vec![as_default(source)], ..Indexes::default() });
    }
    let no_index = if uv.is_projects { uv.no_index.clone() } else { pip.no_index().or_else(|| uv.no_index.clone()) };
    if no_index.is_some() {
        return Ok(Indexes { default_disabled_by: no_index, ..Indexes::default() });
    }
    let uv_default = uv.default_index();
    let is_uv_first = uv.is_projects || (uv.has_default_variable && !pip.has_index_variable);
    let configured = if is_uv_first { uv_default.or_else(|| pip.index()) } else { pip.index().or(uv_default) };
    let mut default = configured.transpose()?;
    if default.is_none() && uv.flat_default.is_none() {
        default = default_index::find(settings.pip_default_file.as_deref());
    }

    let mut general = uv.extra_indexes()?;
    general.extend(default.map(as_default));
    if !(uv.is_projects && uv.has_indexes()) {
        general.extend(pip.extra_indexes()?);
    }
    Ok(Indexes { general, pinned: uv.pinned(), flat: uv.flat.clone(), default_disabled_by: uv.flat_default.clone() })
}

/// An index's own credentials are the strongest, then `.netrc`, then what `uv auth login` has stored.
fn credentials(indexes: &Indexes, uv: &Uv, environment: &Environment) -> Result<Credentials, Error> {
    let netrc = locations::netrc_files(environment).into_iter().find(|path| path.exists());
    // pip and uv too go on without a `.netrc` that they cannot read.
    let netrc = netrc.and_then(|path| Netrc::from_file(&path).ok()).unwrap_or_default();
    let mut credentials = Credentials::default();
    for login in &uv.logins {
        credentials.add(Prefix::of(&login.service), &login.authorization)?;
    }
    for source in indexes.all().rev() {
        let entry = netrc.hosts.get(source.url.host_str().unwrap_or_default());
        let from_netrc = entry.map(|entry| basic(entry.login.as_bytes(), entry.password.as_bytes()));
        if let Some(authorization) = uv.authorization_for(source).or(from_netrc) {
            // Files usually lie beside the index, not below it. Where indexes share an origin, the longer path wins.
            credentials.add(Prefix::origin_of(&source.url), &authorization)?;
            credentials.add(Prefix::of(&source.url), &authorization)?;
        }
    }
    Ok(credentials)
}

fn network(indexes: &Indexes, pip: &Pip, uv: &Uv, environment: &Environment) -> Network {
    let file = |path: &str| Pem::File(environment.path(path));
    let mut authorities: Vec<_> = pip.get("cert").map(file).into_iter().collect();
    for name in ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"] {
        let pem = environment.variable(name).filter(|path| Path::new(path).is_file()).map(file);
        authorities.extend(pem.filter(|pem| !authorities.contains(pem)));
    }
    let (pips, uvs) = (pip.get("client-cert"), environment.variable("SSL_CLIENT_CERT"));
    let mut identities = Vec::new();
    if let Some(pem) = if uv.is_projects { uvs.or(pips) } else { pips.or(uvs) }.map(file) {
        for source in indexes.all() {
            let prefix = Prefix::origin_of(&source.url);
            identities.push(Identity { prefix, certificate: pem.clone(), key: pem.clone() });
        }
    }
    let hosts = pip.get("trusted-host").unwrap_or_default().split_whitespace();
    Network {
        proxy: pip.get("proxy").map(str::to_owned).or_else(|| uv.proxy.clone()),
        no_proxy: uv.no_proxy.clone(),
        authorities,
        identities,
        accept_invalid_certificates: false,
        trusted_hosts: hosts
            .chain(uv.insecure_hosts.iter().map(String::as_str))
            .filter_map(TrustedHost::parse)
            .collect(),
    }
}

/// As pip and uv read a switch.
fn is_true(value: &str) -> bool {
    matches!(value.to_ascii_lowercase().as_str(), "1" | "true" | "t" | "yes" | "y" | "on")
}
