//! Bun's settings: `bunfig.toml`, and then `.npmrc`.

use std::path::Path;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

use super::{Config, Sources, address_key, npmrc, scope_key};
use crate::{
    Error,
    environment::Environment,
    locations,
    settings_file::{self, fields, scalar},
};

pub(super) fn load(sources: &Sources) -> Result<Config, Error> {
    let mut environment = sources.environment.clone();
    let folders: Vec<_> = sources.project.iter().flat_map(|project| [&project.folder, &project.root]).collect();
    for folder in &folders {
        environment.add_dotenv(&folder.join(".env.local"));
        environment.add_dotenv(&folder.join(".env"));
    }
    let mut config = Config::default();
    for prefix in ["BUN_CONFIG_", "NPM_CONFIG_", "npm_config_"] {
        for (variable, rest, value) in environment.with_prefix(prefix) {
            match rest.to_ascii_lowercase().as_str() {
                "registry" => config.set_from_variable("registry", value, variable),
                "token" => config.set_from_variable("own:default:_authToken", value, variable),
                _ => {}
            }
        }
    }
    if let Some(path) = sources.npmrc {
        npmrc::read_file(&mut config, path, &environment)?;
    }
    let user_file = |name| locations::bun_file(sources.environment, name, &Path::exists);
    for path in folders.iter().map(|folder| folder.join("bunfig.toml")).chain(user_file(".bunfig.toml")) {
        Reader { config: &mut config, path: &path, environment: &environment }.read(&settings_file::toml(&path)?);
    }
    npmrc::read_project_file(&mut config, &Sources { environment: &environment, ..*sources })?;
    if let Some(path) = user_file(".npmrc") {
        npmrc::read_file(&mut config, &path, &environment)?;
    }
    Ok(config)
}

struct Reader<'a> {
    config: &'a mut Config,
    path: &'a Path,
    environment: &'a Environment,
}

impl Reader<'_> {
    fn read(&mut self, document: &Value) {
        let install = &document["install"];
        self.read_registry(&install["registry"], None);
        for (scope, registry) in fields(&install["scopes"]) {
            self.read_registry(registry, Some(scope.trim_start_matches('@')));
        }
        for key in ["cafile", "ca"] {
            if let Some(value) = scalar(&install[key]) {
                self.config.set(key, &value, key, self.path);
            }
        }
    }

    /// A registry is an address, or a table with `url` and credentials.
    fn read_registry(&mut self, registry: &Value, scope: Option<&str>) {
        let (key, spelling) = match scope {
            Some(scope) => (scope_key(scope), format!("install.scopes.{scope}")),
            None => ("registry".into(), "install.registry".into()),
        };
        let url = self.text(registry.get("url").unwrap_or(registry));
        // Credentials stay with the address beside them, even where a stronger setting chooses another.
        let owner = match (url.as_deref().map(address_key), scope) {
            (Some(None), _) => None,
            (Some(Some(address)), Some(scope)) => Some(format!("{address}:@{scope}")),
            (Some(Some(address)), None) => Some(address),
            (None, Some(scope)) => Some(format!("own:@{scope}")),
            (None, None) => Some("own:default".into()),
        };
        if let Some(url) = url {
            self.config.set(&key, &url, &spelling, self.path);
        }
        let Some(owner) = owner else { return };
        if let Some(token) = self.text(&registry["token"]) {
            self.config.set(&format!("{owner}:_authToken"), &token, &spelling, self.path);
        }
        if let (Some(user), Some(password)) = (self.text(&registry["username"]), self.text(&registry["password"])) {
            let encoded = BASE64_STANDARD.encode(format!("{user}:{password}"));
            self.config.set(&format!("{owner}:_auth"), &encoded, &spelling, self.path);
        }
    }

    /// A value may be `$NAME`.
    fn text(&self, value: &Value) -> Option<String> {
        let text = value.as_str()?;
        let named = text.strip_prefix('$').and_then(|name| self.environment.variable(name));
        Some(named.map_or_else(|| self.environment.expand(text), str::to_owned))
    }
}
