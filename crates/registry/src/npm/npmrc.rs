//! npm's settings, from the places npm reads them.
//!
//! `deno_npmrc` drops the proxy and certificate keys, and INI libraries split `//host/:_authToken` at its colon, so the
//! lines are read here.

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use url::Url;

use crate::{
    Ambient, Error, Settings,
    http::{Credentials, Network, basic, registry_url},
    settings::{read_optional, variable},
};

#[derive(Default)]
pub(super) struct Npmrc(BTreeMap<String, String>);

impl Npmrc {
    /// Reads the strongest source first; a key keeps the first value it gets.
    pub fn load(settings: &Settings) -> Result<Self, Error> {
        let mut npmrc = Self::default();
        if settings.ambient == Ambient::Ignore {
            return Ok(npmrc);
        }
        npmrc.read_variables();
        match &settings.npmrc {
            Some(path) if !path.exists() => return Err(Error::Settings(format!("{} does not exist", path.display()))),
            Some(path) => npmrc.read_file(Some(path.clone()))?,
            None => npmrc.read_file(project_file().filter(|_| settings.ambient == Ambient::All))?,
        }
        npmrc.read_file(npmrc.path("userconfig").or_else(|| Some(dirs::home_dir()?.join(".npmrc"))))?;
        let prefix = npmrc.path("prefix").or_else(|| variable("PREFIX").map(PathBuf::from)).or_else(node_prefix);
        npmrc.read_file(npmrc.path("globalconfig").or_else(|| Some(prefix?.join("etc/npmrc"))))?;
        Ok(npmrc)
    }

    fn read_variables(&mut self) {
        for (name, value) in env::vars_os() {
            let (Some(name), Some(value)) = (name.to_str(), value.to_str().filter(|it| !it.is_empty())) else {
                continue;
            };
            let Some((_, key)) = name.split_at_checked(11).filter(|(it, _)| it.eq_ignore_ascii_case("npm_config_"))
            else {
                continue;
            };
            let key = if key.starts_with("//") { key.to_owned() } else { key.to_ascii_lowercase().replace('_', "-") };
            self.0.insert(key, expand(value));
        }
    }

    fn read_file(&mut self, path: Option<PathBuf>) -> Result<(), Error> {
        for (key, value) in parse(&path.as_deref().map(read_optional).transpose()?.unwrap_or_default()) {
            self.0.entry(key).or_insert(value);
        }
        Ok(())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str).filter(|it| !matches!(*it, "" | "null"))
    }

    fn path(&self, key: &str) -> Option<PathBuf> {
        let path = self.get(key)?;
        path.strip_prefix("~/").map_or_else(|| Some(path.into()), |below| Some(dirs::home_dir()?.join(below)))
    }

    pub fn scopes(&self) -> Result<BTreeMap<String, Url>, Error> {
        let scoped = self.0.keys().filter_map(|key| Some((key.strip_suffix(":registry")?, key, self.get(key)?)));
        scoped
            .map(|(scope, key, url)| Ok((scope.to_owned(), registry_url(url, &format!("npm's `{key}` setting"))?)))
            .collect()
    }

    pub fn credentials(&self) -> Result<Credentials, Error> {
        let mut credentials = Credentials::default();
        for (prefix, _) in self.0.keys().filter(|it| it.starts_with("//")).filter_map(|key| key.rsplit_once(':')) {
            let get = |field: &str| self.get(&format!("{prefix}:{field}"));
            let by_password = || {
                let password = BASE64_STANDARD_NO_PAD.decode(get("_password")?.trim_end_matches('=')).ok()?;
                Some(basic(get("username")?.as_bytes(), &password))
            };
            let by_token = get("_authToken").map(|token| format!("Bearer {token}"));
            if let Some(value) = by_token.or_else(|| get("_auth").map(|it| format!("Basic {it}"))).or_else(by_password)
            {
                credentials.add(prefix, &value)?;
            }
        }
        Ok(credentials)
    }

    pub fn network(&self) -> Network {
        let proxy = ["https-proxy", "proxy"].into_iter().find_map(|key| self.get(key).filter(|it| *it != "false"));
        let extra = variable("NODE_EXTRA_CA_CERTS").map(PathBuf::from).filter(|it| it.is_file());
        Network {
            proxy: proxy.map(str::to_owned),
            no_proxy: self.get("noproxy").map(|it| it.replace('\n', ",")),
            ca_files: self.path("cafile").into_iter().chain(extra).collect(),
            ca_text: self.get("ca").unwrap_or_default().to_owned(),
            accept_invalid_certificates: self.get("strict-ssl") == Some("false"),
        }
    }
}

/// The `.npmrc` of the nearest folder that is a project.
fn project_file() -> Option<PathBuf> {
    let here = env::current_dir().ok()?;
    let is_project = |folder: &&Path| folder.join("package.json").is_file() || folder.join("node_modules").is_dir();
    Some(here.ancestors().find(is_project).unwrap_or(&here).join(".npmrc"))
}

fn node_prefix() -> Option<PathBuf> {
    let node = env::split_paths(&env::var_os("PATH")?).find_map(|folder| folder.join("node").canonicalize().ok())?;
    Some(node.parent()?.parent()?.to_owned())
}

/// The keys before the first section. The values of a `key[]` list are joined by line feeds.
fn parse(text: &str) -> BTreeMap<String, String> {
    let mut values = BTreeMap::<String, String>::new();
    let lines = text.split(['\r', '\n']).map(str::trim).take_while(|line| !line.starts_with('['));
    for (key, value) in lines.filter(|line| !line.starts_with(['#', ';'])).filter_map(|line| line.split_once('=')) {
        let (key, value) = (expand(&unquote(key)), expand(&unquote(value)));
        match key.strip_suffix("[]") {
            Some(list) => values.entry(list.to_owned()).or_default().push_str(&(value + "\n")),
            None => drop(values.insert(key, value)),
        }
    }
    values
}

/// A quoted value is JSON. A bare one ends at a comment mark that no backslash escapes.
fn unquote(text: &str) -> String {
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

/// `${NAME}` stays as it is if the variable is unset, and `${NAME?}` becomes empty.
fn expand(mut text: &str) -> String {
    let mut expanded = String::new();
    while let Some((before, (name, after))) =
        text.split_once("${").and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    {
        let unset = if name.ends_with('?') { String::new() } else { format!("${{{name}}}") };
        expanded = expanded + before + &env::var(name.trim_end_matches('?')).unwrap_or(unset);
        text = after;
    }
    expanded + text
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_lines_as_npm_does() {
        let text = "; note\r\na = first\na = b\\;c ; why\n//h:1/:_auth=\"x#y==\"\nu=${NO_SUCH}-${NO_SUCH?}\nl[]=1\nl[]=2\n[s]\nz=1";
        let found: Vec<_> = super::parse(text).into_iter().map(|(key, value)| format!("{key} {value}")).collect();
        assert_eq!(found, ["//h:1/:_auth x#y==", "a b;c", "l 1\n2\n", "u ${NO_SUCH}-"]);
    }
}
