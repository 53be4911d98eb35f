//! Proxies and the connection pools.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
};

use reqwest::{Proxy, redirect};
use url::Url;

use super::{
    guard::PublicResolver,
    tls::{self, Identity, Pem},
};
use crate::{Error, settings::variable};

/// What a package manager's settings say about the network. The proxy variables fill in the rest.
#[derive(Default)]
pub(crate) struct Network {
    pub proxy: Option<String>,
    pub no_proxy: Option<String>,
    /// Trusted in addition to the system's certificates.
    pub authorities: Vec<Pem>,
    /// Of two for one prefix, the later wins.
    pub identities: Vec<Identity>,
    pub accept_invalid_certificates: bool,
    pub trusted_hosts: Vec<TrustedHost>,
}

/// A host whose certificate is not checked: pip's `trusted-host` and uv's `allow-insecure-host`.
pub(crate) struct TrustedHost {
    scheme: Option<String>,
    host: String,
    port: Option<u16>,
}

impl TrustedHost {
    /// Reads `host`, `host:port` or an address.
    pub fn parse(text: &str) -> Option<Self> {
        let (scheme, rest) = text.split_once("://").map_or((None, text), |(scheme, rest)| (Some(scheme), rest));
        // A scheme without a default port keeps whichever port is written.
        let url = Url::parse(&format!("host://{rest}")).ok()?;
        Some(Self { scheme: scheme.map(str::to_owned), host: url.host_str()?.to_ascii_lowercase(), port: url.port() })
    }

    fn matches(&self, url: &Url) -> bool {
        (self.host == "*" || url.host_str() == Some(&self.host))
            && self.scheme.as_ref().is_none_or(|scheme| scheme == url.scheme())
            && (self.port.is_none() || self.port == url.port_or_known_default())
    }
}

/// What requests must have in common to share connections.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Pool {
    proxy: Option<String>,
    is_public_only: bool,
    checks_certificates: bool,
    /// An index into the network's identities.
    identity: Option<usize>,
}

/// Gives rustls its cryptography. Whoever builds an HTTP client of their own must call this first.
pub fn install_tls_provider() {
    // This fails only if a provider is installed already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
}

pub(super) struct Transport {
    network: Network,
    /// Each is built on first use, because loading the system's certificates takes a while.
    clients: Mutex<HashMap<Pool, Result<reqwest::Client, Error>>>,
}

impl Transport {
    pub fn new(network: Network) -> Self {
        Self { network, clients: Mutex::default() }
    }

    /// Whether the user vouches for this very server. A bare host name does not open the host's other ports.
    pub fn is_trusted_host(&self, url: &Url) -> bool {
        let is_exact = |trusted: &TrustedHost| trusted.host != "*" && (trusted.port.is_some() || url.port().is_none());
        self.network.trusted_hosts.iter().any(|trusted| trusted.matches(url) && is_exact(trusted))
    }

    pub fn client(&self, url: &Url, is_trusted: bool) -> Result<reqwest::Client, Error> {
        let proxy = self.proxy_for(url);
        let is_unchecked = self.network.trusted_hosts.iter().any(|trusted| trusted.matches(url));
        let pool = Pool {
            // Behind a proxy, names are resolved there, and so keeping them public is the proxy's job.
            is_public_only: proxy.is_none() && !is_trusted,
            proxy,
            checks_certificates: !self.network.accept_invalid_certificates && !is_unchecked,
            identity: self.identity_for(url),
        };
        let mut clients = self.clients.lock().unwrap_or_else(PoisonError::into_inner);
        clients.entry(pool).or_insert_with_key(|pool| self.build(pool)).clone()
    }

    /// The longest prefix wins. Failing that, any of the same origin does, since files often lie beside a registry.
    pub fn identity_for(&self, url: &Url) -> Option<usize> {
        let identities = self.network.identities.iter().enumerate();
        let candidates = identities.filter(|(_, identity)| identity.prefix.has_origin_of(url));
        let best = candidates.max_by_key(|(_, identity)| (identity.prefix.covers(url), identity.prefix.len()));
        best.map(|(index, _)| index)
    }

    fn proxy_for(&self, url: &Url) -> Option<String> {
        let either_case = |name: &str| variable(name).or_else(|| variable(&name.to_ascii_uppercase()));
        let host = url.host_str()?;
        let with_port = format!("{host}:{}", url.port_or_known_default()?);
        let exempt = self.network.no_proxy.clone().or_else(|| either_case("no_proxy")).unwrap_or_default();
        let is_exempt =
            exempt.split([',', ' ']).map(|it| it.trim_start_matches("*.").trim_start_matches('.')).any(|domain| {
                ["*", host, &with_port].contains(&domain)
                    || (!domain.is_empty() && host.ends_with(&format!(".{domain}")))
            });
        let configured = self.network.proxy.clone().or_else(|| either_case(&format!("{}_proxy", url.scheme())));
        configured.filter(|_| !is_exempt)
    }

    fn build(&self, pool: &Pool) -> Result<reqwest::Client, Error> {
        let authorities = pool.checks_certificates.then_some(self.network.authorities.as_slice());
        let identity = pool.identity.map(|index| &self.network.identities[index]);
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("shipdiff/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .no_proxy()
            .tls_backend_preconfigured(tls::config(authorities, identity)?);
        if let Some(proxy) = &pool.proxy {
            builder = builder
                .proxy(Proxy::all(proxy).map_err(|_| Error::Settings("the proxy's address is not valid".into()))?);
        }
        if pool.is_public_only {
            builder = builder.dns_resolver(PublicResolver);
        }
        builder.build().map_err(|error| Error::Settings(format!("TLS cannot be set up: {error:?}")))
    }
}
