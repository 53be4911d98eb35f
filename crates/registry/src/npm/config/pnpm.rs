//! pnpm's settings: the files of version 11 and later, and those of earlier versions.

use std::path::Path;

use serde_json::Value;

use super::{Config, Sources, address_key, npmrc, scope_key};
use crate::{
    Error,
    environment::Environment,
    locations,
    settings_file::{self, fields, scalar, strings},
};

/// Each YAML setting that has a counterpart in `.npmrc`.
const PLAIN_SETTINGS: [(&str, &str); 13] = [
    ("registry", "registry"),
    ("httpsProxy", "https-proxy"),
    ("httpProxy", "proxy"),
    ("proxy", "proxy"),
    ("noProxy", "noproxy"),
    ("noproxy", "noproxy"),
    ("strictSsl", "strict-ssl"),
    ("cafile", "cafile"),
    ("ca", "ca"),
    ("cert", "cert"),
    ("key", "key"),
    ("npmrcAuthFile", "npmrc-auth-file"),
    ("userconfig", "userconfig"),
];

pub(super) fn load(sources: &Sources) -> Result<Config, Error> {
    let environment = sources.environment;
    let mut config = Config::default();
    read_auth_variable(&mut config, environment)?;
    npmrc::read_variables(&mut config, "pnpm_config_", environment);
    npmrc::read_variables(&mut config, "npm_config_", environment);
    if let Some(project) = sources.project {
        let path = project.root.join("pnpm-workspace.yaml");
        // pnpm fills no variables into the addresses of this file, which is committed and could leak them.
        let literal = |text: &str| (!text.contains("${")).then(|| text.to_owned());
        read_yaml(&mut config, &settings_file::yaml(&path)?, &path, &literal);
    }
    let Some(folder) = locations::pnpm_folder(environment) else {
        read_project_npmrc(&mut config, sources)?;
        return Ok(config);
    };
    // Even the user's YAML beats the project's `.npmrc`.
    let path = folder.join("config.yaml");
    let global = settings_file::yaml(&path)?;
    read_yaml(&mut config, &global, &path, &|text| Some(environment.expand(text)));
    read_project_npmrc(&mut config, sources)?;
    let logins = logins(&global["_auth"], environment);
    for login in &logins {
        config.set(&login.token_key, &login.token, "_auth", &path);
    }
    npmrc::read_file(&mut config, &folder.join("auth.ini"), environment)?;
    npmrc::read_file(&mut config, &folder.join("rc"), environment)?;
    if let Some(named) = config.path("npmrc-auth-file", environment) {
        npmrc::read_file(&mut config, &named, environment)?;
    }
    npmrc::read_user_files(&mut config, environment)?;
    // A stored login routes only a scope that nothing else does, and never makes its registry the default.
    for login in logins.iter().filter(|login| login.registry_key != "registry") {
        config.set(&login.registry_key, &login.registry, "_auth", &path);
    }
    Ok(config)
}

/// Before version 11, a workspace's package could have a file of its own.
fn read_project_npmrc(config: &mut Config, sources: &Sources) -> Result<(), Error> {
    if let (Some(project), None) = (sources.project, sources.npmrc) {
        npmrc::read_file(config, &project.folder.join(".npmrc"), sources.environment)?;
    }
    npmrc::read_project_file(config, sources)
}

fn read_yaml(config: &mut Config, document: &Value, path: &Path, expand: &dyn Fn(&str) -> Option<String>) {
    let mut set = |key: &str, value: &str, spelling: &str| {
        if let Some(value) = expand(value) {
            config.set(key, &value, spelling, path);
        }
    };
    // `registries` maps a scope to an address, or an address to what is known of it.
    for (key, value) in fields(&document["registries"]) {
        if let Some(address) = value.as_str() {
            set(&route_key(key), address, "registries");
        }
        if value["ecosystem"].as_str().is_some_and(|ecosystem| ecosystem != "npm") {
            continue;
        }
        for scope in strings(&value["scopes"]) {
            set(&route_key(scope), key, "registries");
        }
        for name in strings(&value["prefix"]) {
            set(&format!("named:{name}"), key, "registries");
        }
    }
    for (name, address) in fields(&document["namedRegistries"]) {
        set(&format!("named:{name}"), address.as_str().unwrap_or_default(), "namedRegistries");
    }
    for (key, value) in fields(document).filter(|(key, _)| key.starts_with('@') && key.ends_with(":registry")) {
        set(key, value.as_str().unwrap_or_default(), key);
    }
    for (spelling, key) in PLAIN_SETTINGS {
        if let Some(value) = scalar(&document[spelling]) {
            set(key, &value, spelling);
        }
    }
}

fn route_key(scope: &str) -> String {
    if matches!(scope, "@" | "default") { "registry".into() } else { scope_key(scope) }
}

/// One token of the `_auth` setting, which is `{address: {scope: {authToken}}}`.
struct Login {
    registry_key: String,
    registry: String,
    token_key: String,
    token: String,
}

fn logins(auth: &Value, environment: &Environment) -> Vec<Login> {
    let mut logins = Vec::new();
    for (registry, scopes) in fields(auth) {
        for (scope, login) in fields(scopes) {
            let (Some(address), Some(token)) = (address_key(registry), scalar(&login["authToken"])) else { continue };
            let owner = if scope == "@" { address } else { format!("{address}:{scope}") };
            logins.push(Login {
                registry_key: route_key(scope),
                registry: registry.clone(),
                token_key: format!("{owner}:_authToken"),
                token: environment.expand(&token),
            });
        }
    }
    logins
}

fn read_auth_variable(config: &mut Config, environment: &Environment) -> Result<(), Error> {
    for name in ["pnpm_config__auth", "PNPM_CONFIG__AUTH"] {
        let Some(text) = environment.variable(name) else { continue };
        let auth = serde_json::from_str(text).map_err(|_| Error::Settings(format!("{name} is not valid JSON")))?;
        // Of several defaults the last wins.
        for login in logins(&auth, environment).iter().rev() {
            config.set_from_variable(&login.token_key, &login.token, name);
            config.set_from_variable(&login.registry_key, &login.registry, name);
        }
    }
    Ok(())
}
