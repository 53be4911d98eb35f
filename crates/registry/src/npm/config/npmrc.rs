//! npm's settings, which the other package managers read too.
//!
//! `deno_npmrc` drops the proxy and certificate keys, and INI libraries split `//host/:_authToken` at its colon, so the
//! lines are read here.

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
};

use super::{AUTH_FIELDS, Config, Sources, address_key};
use crate::{Error, environment::Environment, locations, settings_file};

pub(super) fn load(sources: &Sources) -> Result<Config, Error> {
    let mut config = Config::default();
    read_variables(&mut config, "npm_config_", sources.environment);
    read_project_file(&mut config, sources)?;
    read_user_files(&mut config, sources.environment)?;
    Ok(config)
}

pub(super) fn read_project_file(config: &mut Config, sources: &Sources) -> Result<(), Error> {
    let usual = sources.project.map(|project| project.root.join(".npmrc"));
    match sources.npmrc.or(usual.as_deref()) {
        Some(path) => read_file(config, path, sources.environment),
        None => Ok(()),
    }
}

/// The user's file, and then the global one.
pub(super) fn read_user_files(config: &mut Config, environment: &Environment) -> Result<(), Error> {
    if let Some(path) = config.path("userconfig", environment).or_else(|| environment.in_home(".npmrc")) {
        read_file(config, &path, environment)?;
    }
    let prefix = config.path("prefix", environment);
    let usual = || locations::npm_global_file(environment, prefix, find_node(environment).as_deref());
    match config.path("globalconfig", environment).or_else(usual) {
        Some(path) => read_file(config, &path, environment),
        None => Ok(()),
    }
}

fn find_node(environment: &Environment) -> Option<PathBuf> {
    let program = format!("node{}", env::consts::EXE_SUFFIX);
    env::split_paths(environment.variable("PATH")?).find_map(|folder| folder.join(&program).canonicalize().ok())
}

pub(super) fn read_variables(config: &mut Config, prefix: &str, environment: &Environment) {
    // Backwards, so that a name in lower case beats the same in capitals.
    for (name, key, value) in environment.with_prefix(prefix).rev() {
        let key = if key.starts_with("//") { key.to_owned() } else { key.to_ascii_lowercase().replace('_', "-") };
        config.set_from_variable(&key, &environment.expand(value), name);
    }
}

pub(super) fn read_file(config: &mut Config, path: &Path, environment: &Environment) -> Result<(), Error> {
    let values = parse(&settings_file::text(path)?, environment);
    for (key, value) in &values {
        config.set(key, value, key, path);
    }
    // Credentials that name no address belong to the registry of the same file, and to no other.
    if let Some(registry) = values.get("registry").and_then(|url| address_key(url)) {
        for field in AUTH_FIELDS {
            if let Some(value) = values.get(field) {
                config.set(&format!("{registry}:{field}"), value, field, path);
            }
        }
    }
    Ok(())
}

/// The keys before the first section. The values of a `key[]` list are joined by line feeds.
fn parse(text: &str, environment: &Environment) -> BTreeMap<String, String> {
    let mut values = BTreeMap::<String, String>::new();
    let lines = text.split(['\r', '\n']).map(str::trim).take_while(|line| !line.starts_with('['));
    for (key, value) in lines.filter(|line| !line.starts_with(['#', ';'])).filter_map(|line| line.split_once('=')) {
        let (key, value) = (environment.expand(&unquote(key)), environment.expand(&unquote(value)));
        match key.strip_suffix("[]") {
            Some(list) => values.entry(list.to_owned()).or_default().push_str(&(value + "\n")),
            None => drop(values.insert(key, value)),
        }
    }
    values
}

/// A quoted value is JSON. A bare one ends at a comment mark that no backslash escapes.
pub(super) fn unquote(text: &str) -> String {
    let text = text.trim();
    if let Some(inner) = ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)) {
        return serde_json::from_str(text).unwrap_or_else(|_| inner.to_owned());
    }
    let (mut value, mut chars) = (String::new(), text.chars().peekable());
    while let Some(c) = chars.next().filter(|c| !matches!(c, ';' | '#')) {
        value.push(chars.next_if(|next| c == '\\' && matches!(next, ';' | '#' | '\\')).unwrap_or(c));
    }
    value.trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use crate::environment::{Environment, Platform};

    #[test]
    fn reads_lines_as_npm_does() {
        let text = "; note\r\na = first\na = b\\;c ; why\n//h:1/:_auth=\"x#y==\"\nu=${NO_SUCH}-${NO_SUCH?}\nl[]=1\nl[]=2\n[s]\nz=1";
        let values = super::parse(text, &Environment::example(Platform::Linux, &[]));
        let found: Vec<_> = values.into_iter().map(|(key, value)| format!("{key} {value}")).collect();
        assert_eq!(found, ["//h:1/:_auth x#y==", "a b;c", "l 1\n2\n", "u ${NO_SUCH}-"]);
    }
}
