//! Decides which registry a package comes from, and with which credentials.
//!
//! The project's own package manager decides. The others fill in the scopes and credentials that it lacks, and all of
//! them are heard where there is no project, so that nobody needs a second copy of their settings.

use url::Url;

use super::config::{self, Entry, Manager, Profile};
use crate::{
    Error, PackageId, Settings,
    environment::Environment,
    http::{Client, Credentials, Network, Pem, Prefix, registry_url, take_userinfo},
};

/// pnpm never asks the default registry for this scope. The address that it has built in is not ours to know.
const JSR_SCOPE: &str = "@jsr";
/// pnpm's name for the public registry.
const PUBLIC_NAME: &str = "npmjs";

#[derive(Clone)]
pub(super) struct Route {
    /// Without credentials.
    pub url: Url,
    /// Why this registry is asked, for messages.
    pub reason: String,
    /// The `Authorization` value that was written into the address.
    userinfo: Option<String>,
    /// The profile whose proxy and certificate checks apply.
    profile: usize,
}

impl Route {
    fn new(mut url: Url, reason: String, profile: usize) -> Self {
        Self { userinfo: take_userinfo(&mut url), url, reason, profile }
    }

    fn from_entry(entry: &Entry, profile: usize) -> Result<Self, Error> {
        Ok(Self::new(entry.url()?, format!("chosen by {}", entry.setting), profile))
    }
}

pub(super) struct Routing {
    profiles: Vec<Profile>,
    /// One for each profile.
    clients: Vec<Client>,
    pub default: Route,
    pub public: Url,
}

impl Routing {
    pub fn new(settings: &Settings, environment: &Environment) -> Result<Self, Error> {
        let profiles = config::load(settings, environment)?;
        let public = registry_url(deno_npmrc::NPM_DEFAULT_REGISTRY, "the default registry")?;
        let default = default_route(settings, &profiles, &public)?;
        let mut registries: Vec<_> = profiles.iter().flat_map(|profile| profile.config.registries()).collect();
        registries.push(default.url.clone());
        let client = |index| Client::new(settings, registries.iter(), network(&profiles, index, &default, environment));
        Ok(Self { clients: (0..profiles.len()).map(client).collect(), profiles, default, public })
    }

    pub fn named(&self, name: &str) -> Result<Option<Route>, Error> {
        let configured = first_route(&self.profiles, &format!("named:{name}"))?;
        let built_in = || Route::new(self.public.clone(), format!("which pnpm calls `{name}`"), 0);
        Ok(configured.or_else(|| (name == PUBLIC_NAME).then(built_in)))
    }

    pub fn route(&self, id: &PackageId) -> Result<Route, Error> {
        if let Some(name) = &id.named_registry {
            return self.named(name)?.ok_or_else(|| {
                Error::Settings(format!(
                    "{} comes from the registry `{name}`, which has no address: give it one in pnpm's `namedRegistries` \
                     (`lock` reads pnpm-workspace.yaml only with --project-settings)",
                    id.name
                ))
            });
        }
        let Some(scope) = scope_of(id) else { return Ok(self.default.clone()) };
        // A project that sets its default registry expects every scope that it does not route to be there.
        let first = &self.profiles[0];
        let is_decided = first.is_projects && first.config.entry("registry").is_some() && scope != JSR_SCOPE;
        let profiles = if is_decided { &self.profiles[..1] } else { &self.profiles[..] };
        match first_route(profiles, &format!("{scope}:registry"))? {
            Some(route) => Ok(route),
            None if scope == JSR_SCOPE => Err(Error::Settings(format!(
                "{} comes from JSR: set `{scope}:registry` in your .npmrc to the address of JSR's npm registry",
                id.name
            ))),
            None => {
                let reason = format!("{}; no setting gives {scope} a registry of its own", self.default.reason);
                Ok(Route { reason, ..self.default.clone() })
            }
        }
    }

    pub fn client(&self, id: &PackageId, route: &Route) -> Result<Client, Error> {
        let mut credentials = self.credentials(&self.profiles[route.profile], scope_of(id), route)?;
        for profile in &self.profiles {
            if credentials.covers(&route.url) {
                break;
            }
            let borrowed = self.credentials(profile, scope_of(id), route)?;
            if borrowed.covers(&route.url) {
                credentials = borrowed;
            }
        }
        Ok(self.clients[route.profile].with_credentials(credentials))
    }

    /// They are added from the weakest to the strongest.
    fn credentials(&self, profile: &Profile, scope: Option<&str>, route: &Route) -> Result<Credentials, Error> {
        let config = &profile.config;
        // Credentials that name no address go only where their own package manager would send them. Where the project
        // has not been read, it may well choose a private registry, so the public one must not get them.
        let default = match config.entry("registry") {
            Some(entry) => entry.url().ok(),
            None => profile.is_projects.then(|| self.public.clone()),
        };
        let scoped = scope.and_then(|scope| config.entry(&format!("{scope}:registry")));
        let own = scoped.map_or_else(|| default.clone(), |entry| entry.url().ok());
        let add_own = |credentials: &mut Credentials, owner: &str, url: &Option<Url>| match (
            url,
            config.authorization(&format!("own:{owner}")),
        ) {
            (Some(url), Some(authorization)) => credentials.add(Prefix::of(url), &authorization),
            _ => Ok(()),
        };

        let mut credentials = Credentials::default();
        add_own(&mut credentials, "any", &own)?;
        add_own(&mut credentials, "default", &default)?;
        config.add_credentials(scope, &mut credentials)?;
        if let Some(scope) = scope {
            add_own(&mut credentials, scope, &own)?;
        }
        for mut url in config.registries() {
            if let Some(authorization) = take_userinfo(&mut url).filter(|_| !credentials.covers(&url)) {
                credentials.add(Prefix::of(&url), &authorization)?;
            }
        }
        if let Some(authorization) = &route.userinfo {
            credentials.add(Prefix::of(&route.url), authorization)?;
        }
        Ok(credentials)
    }

    /// Tarball addresses on this host move to the configured registry. It may be `always` or `never`.
    pub fn replaced_host(&self, route: &Route) -> String {
        let setting = self.profiles[route.profile].config.get("replace-registry-host");
        let replaced = setting.filter(|host| *host != PUBLIC_NAME).unwrap_or(self.public.as_str());
        Url::parse(replaced).ok().and_then(|url| url.host_str().map(str::to_owned)).unwrap_or(replaced.into())
    }
}

/// Anyone can publish to JSR, and a named registry is chosen by a lockfile and may be such a one too.
pub(super) fn is_open_to_all(id: &PackageId) -> bool {
    id.named_registry.is_some() || scope_of(id) == Some(JSR_SCOPE)
}

fn scope_of(id: &PackageId) -> Option<&str> {
    id.name.split_once('/').map(|(scope, _)| scope)
}

fn first_route(profiles: &[Profile], key: &str) -> Result<Option<Route>, Error> {
    let mut entries =
        profiles.iter().enumerate().filter_map(|(index, profile)| Some((index, profile.config.entry(key)?)));
    entries.next().map(|(index, entry)| Route::from_entry(entry, index)).transpose()
}

fn default_route(settings: &Settings, profiles: &[Profile], public: &Url) -> Result<Route, Error> {
    if let Some(url) = &settings.npm_registry {
        let reason = "chosen by --npm-registry or SHIPDIFF_NPM_REGISTRY".into();
        return Ok(Route::new(registry_url(url.as_str(), "--npm-registry")?, reason, 0));
    }
    for (index, profile) in profiles.iter().enumerate() {
        let is_heard = profile.is_projects || profile.manager == Manager::Npm || !profiles[0].is_projects;
        if is_heard && let Some(entry) = profile.config.entry("registry") {
            return Route::from_entry(entry, index);
        }
    }
    Ok(Route::new(public.clone(), "the default, since no `registry` setting was read".into(), 0))
}

/// One profile's proxy and checks, with the certificates of all: pnpm, for one, keeps them apart from its scopes.
fn network(profiles: &[Profile], index: usize, default: &Route, environment: &Environment) -> Network {
    let config = &profiles[index].config;
    let proxy = ["https-proxy", "proxy"].into_iter().find_map(|key| config.get(key).filter(|value| *value != "false"));
    let mut network = Network {
        proxy: proxy.map(str::to_owned),
        no_proxy: config.get("noproxy").or(config.get("no-proxy")).map(|hosts| hosts.replace('\n', ",")),
        authorities: config.authorities(environment),
        accept_invalid_certificates: config.get("strict-ssl") == Some("false"),
        ..Network::default()
    };
    let extra = environment.variable("NODE_EXTRA_CA_CERTS").map(|path| Pem::File(path.into()));
    for pem in profiles.iter().flat_map(|profile| profile.config.authorities(environment)).chain(extra) {
        let is_missing = matches!(&pem, Pem::File(path) if !path.is_file());
        if !is_missing && !network.authorities.contains(&pem) {
            network.authorities.push(pem);
        }
    }
    for other in (0..profiles.len()).rev().filter(|other| *other != index).chain([index]) {
        let config = &profiles[other].config;
        let mut registries: Vec<_> = config.registries().collect();
        registries.extend((other == default.profile).then(|| default.url.clone()));
        network.identities.extend(config.identities(&registries, environment));
    }
    network
}

#[cfg(test)]
mod tests {
    use std::{fs, path::Path};

    use shipdiff_archive::Ecosystem;

    use super::*;
    use crate::{Ambient, environment::Platform};

    fn routing(folder: &Path, ambient: Ambient) -> Routing {
        let mut environment = Environment::example(Platform::Linux, &[]);
        (environment.home, environment.current_dir) = (Some(folder.join("home")), Some(folder.into()));
        Routing::new(&Settings { ambient, ..Settings::default() }, &environment).unwrap()
    }

    #[test]
    fn a_named_registry_comes_from_pnpms_settings() {
        let folder = tempfile::tempdir().unwrap();
        let workspace = "namedRegistries:\n  a: https://me:pw@example.com/a\nregistries:\n  https://example.com/b:\n    prefix: b\n";
        fs::write(folder.path().join("pnpm-workspace.yaml"), workspace).unwrap();
        let address = |ambient, name| {
            let id = PackageId::new(Ecosystem::Npm, "@s/n").unwrap().in_named_registry(name);
            routing(folder.path(), ambient).route(&id).map_or_else(|error| error.to_string(), |route| route.url.into())
        };
        assert_eq!(address(Ambient::All, "a"), "https://example.com/a/");
        assert_eq!(address(Ambient::All, "b"), "https://example.com/b/");
        assert!(address(Ambient::UserOnly, "a").contains("`namedRegistries`"));
    }
}
