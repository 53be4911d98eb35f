//! The settings of yarn 2 and later, which reads `.yarnrc.yml` from the project upwards and no `.npmrc`.

use std::path::Path;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

use super::{Config, Manager, Sources, address_key, scope_key};
use crate::{
    Error,
    environment::Environment,
    settings_file::{self, fields, scalar},
};

/// A setting's name, and the end of the key that it becomes.
type Names = [(&'static str, &'static str)];

const AUTH: &Names = &[("npmAuthToken", "_authToken"), ("npmAuthIdent", "_auth")];
const CERTIFICATES: &Names = &[
    ("httpsCaFilePath", "cafile"),
    ("caFilePath", "cafile"),
    ("httpsCertFilePath", "certfile"),
    ("httpsKeyFilePath", "keyfile"),
];
const GENERAL: &Names = &[
    ("npmRegistryServer", "registry"),
    ("httpsProxy", "https-proxy"),
    ("httpProxy", "proxy"),
    ("enableStrictSsl", "strict-ssl"),
];
/// The settings at the top of a file, which variables can give too, and how their keys start.
const TOP_LEVEL: [(&str, &Names); 3] = [("", GENERAL), ("", CERTIFICATES), ("own:any:", AUTH)];

pub(super) fn load(sources: &Sources) -> Result<Config, Error> {
    let mut environment = sources.environment.clone();
    if let Some(project) = sources.project {
        environment.add_dotenv(&project.root.join(".env.yarn"));
    }
    let mut config = Config::default();
    for (variable, rest, value) in environment.with_prefix("yarn_") {
        let wanted = rest.replace('_', "");
        for (start, names) in TOP_LEVEL {
            if let Some((_, end)) = names.iter().find(|(name, _)| name.eq_ignore_ascii_case(&wanted)) {
                config.set_from_variable(&format!("{start}{end}"), &convert(end, value), variable);
            }
        }
    }
    let name = environment.variable("YARN_RC_FILENAME").unwrap_or(".yarnrc.yml");
    let folders = sources.project.iter().flat_map(|project| project.folders_for(Manager::YarnBerry));
    for path in folders.map(|folder| folder.join(name)).chain(environment.in_home(name)) {
        Reader { config: &mut config, path: &path, environment: &environment }.read(&settings_file::yaml(&path)?);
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
        for (start, names) in TOP_LEVEL {
            self.copy(document, start, names);
        }
        for (scope, table) in fields(&document["npmScopes"]) {
            if let Some(address) = table["npmRegistryServer"].as_str() {
                let spelling = format!("npmScopes.{scope}.npmRegistryServer");
                self.config.set(&scope_key(scope), &self.environment.expand(address), &spelling, self.path);
            }
            self.copy(table, &format!("own:@{}:", scope.trim_start_matches('@')), AUTH);
        }
        for (address, table) in fields(&document["npmRegistries"]) {
            if let Some(address) = address_key(&self.environment.expand(address)) {
                self.copy(table, &format!("{address}:"), AUTH);
            }
        }
        for (host, table) in fields(&document["networkSettings"]) {
            self.copy(table, &format!("host:{host}:"), CERTIFICATES);
        }
    }

    fn copy(&mut self, table: &Value, start: &str, names: &Names) {
        for (name, end) in names {
            if let Some(value) = scalar(&table[*name]) {
                let value = convert(end, &self.environment.expand(&value));
                self.config.set(&format!("{start}{end}"), &value, name, self.path);
            }
        }
    }
}

fn convert(key: &str, value: &str) -> String {
    match key {
        // `npmAuthIdent` is `user:password`, or that in base64.
        "_auth" if value.contains(':') => BASE64_STANDARD.encode(value),
        "strict-ssl" if value == "0" => "false".into(),
        _ => value.into(),
    }
}
