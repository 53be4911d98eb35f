//! Finds the index as pip would.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use ini::{Ini, ParseOption};
use netrc::Netrc;
use url::Url;

use crate::{
    Ambient, Error, Settings,
    http::{Credentials, Network, basic, registry_url, take_userinfo},
    settings::{read_optional, variable},
};

pub(super) struct Config {
    pub main: Url,
    pub extras: Vec<Url>,
    pub credentials: Credentials,
    pub network: Network,
}

pub(super) fn load(settings: &Settings) -> Result<Config, Error> {
    let is_ambient = settings.ambient != Ambient::Ignore;
    let files = if is_ambient { read_files()? } else { BTreeMap::new() };
    let variable = |name: &str| variable(name).filter(|_| is_ambient);
    let get = |name: &str, key: &str| variable(name).or_else(|| files.get(key).cloned());

    let (mut main, mut extras) = match &settings.pypi_index {
        Some(url) => (registry_url(url.as_str(), "--pypi-index")?, Vec::new()),
        None => {
            // uv lets an index be written `name=address`.
            let unnamed = |it: String| it.split_once("=http").map_or(it.clone(), |(_, rest)| format!("http{rest}"));
            let named = variable("PIP_INDEX_URL").or_else(|| get("UV_DEFAULT_INDEX", "index-url").map(unnamed));
            let main = named.or_else(|| pip_default(settings.pip_default_file.as_deref())).ok_or_else(|| {
                Error::Settings(
                    "no Python index is known, and pip is not installed: pass --pypi-index or set SHIPDIFF_PYPI_INDEX"
                        .into(),
                )
            })?;
            let extras = get("PIP_EXTRA_INDEX_URL", "extra-index-url").unwrap_or_default();
            let extras = extras.split_whitespace().map(|it| registry_url(it, "pip's `extra-index-url`"));
            (registry_url(&main, "pip's `index-url`")?, extras.collect::<Result<_, _>>()?)
        }
    };

    let netrc = is_ambient.then(Netrc::new).and_then(Result::ok).unwrap_or_default();
    let mut credentials = Credentials::default();
    for url in extras.iter_mut().chain([&mut main]) {
        let entry = netrc.hosts.get(url.host_str().unwrap_or_default());
        if let Some(value) =
            take_userinfo(url).or_else(|| entry.map(|it| basic(it.login.as_bytes(), it.password.as_bytes())))
        {
            // Files usually lie beside the index, not below it. Where indexes share an origin, the longer path wins.
            credentials.add_for(&url.join("/").unwrap_or_else(|_| url.clone()), &value)?;
            credentials.add_for(url, &value)?;
        }
    }
    let ca_files =
        get("PIP_CERT", "cert").or_else(|| variable("REQUESTS_CA_BUNDLE")).map(PathBuf::from).into_iter().collect();
    let network = Network { proxy: get("PIP_PROXY", "proxy"), ca_files, ..Network::default() };
    Ok(Config { main, extras, credentials, network })
}

/// pip's files, from the weakest to the strongest.
fn files() -> Vec<PathBuf> {
    let named = variable("PIP_CONFIG_FILE").map(PathBuf::from);
    if named.as_deref() == Some(Path::new("/dev/null")) {
        return Vec::new();
    }
    let system = variable("XDG_CONFIG_DIRS").unwrap_or_else(|| "/etc/xdg".into());
    let mut files: Vec<_> = system.split(':').map(|it| Path::new(it).join("pip/pip.conf")).collect();
    files.push("/etc/pip.conf".into());
    if !named.as_deref().is_some_and(Path::exists) {
        files.extend(dirs::home_dir().map(|it| it.join(".pip/pip.conf")));
        files.extend(dirs::config_dir().map(|it| it.join("pip/pip.conf")));
    }
    files.extend(variable("VIRTUAL_ENV").map(|it| Path::new(&it).join("pip.conf")));
    files.extend(named);
    files
}

fn read_files() -> Result<BTreeMap<String, String>, Error> {
    let mut parsed = Vec::new();
    for path in files() {
        let options = ParseOption {
            enabled_quote: false,
            enabled_escape: false,
            enabled_indented_mutiline_value: true,
            ..ParseOption::default()
        };
        let invalid =
            |error: ini::ParseError| Error::Settings(format!("{} is not valid at line {}", path.display(), error.line));
        parsed.push(Ini::load_from_str_opt(&read_optional(&path)?, options).map_err(invalid)?);
    }
    // `[install]` in any file beats `[global]` in every file.
    let sections =
        ["global", "install"].into_iter().flat_map(|name| parsed.iter().filter_map(move |it| it.section(Some(name))));
    let values = sections.flat_map(|it| it.iter()).filter(|(_, value)| !value.trim().is_empty());
    Ok(values.map(|(key, value)| (key.to_ascii_lowercase().replace('_', "-"), value.trim().to_owned())).collect())
}

/// The default of the installed pip, asked once and then remembered in `memory`.
fn pip_default(memory: Option<&Path>) -> Option<String> {
    const ASK: &str = "from pip._internal.models.index import PyPI; print(PyPI.simple_url)";
    let valid = |text: String| Url::parse(text.trim()).ok().map(String::from);
    memory.and_then(|it| fs::read_to_string(it).ok()).and_then(valid).or_else(|| {
        // `-I` keeps Python from importing anything from the current folder.
        let output = Command::new("python3").args(["-I", "-c", ASK]).stdin(Stdio::null()).output().ok()?;
        let address = valid(String::from_utf8(output.stdout).ok()?)?;
        // Failing to remember only means asking again.
        let _ = memory.map(|it| fs::write(it, &address));
        Some(address)
    })
}
