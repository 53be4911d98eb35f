//! Proxies, certificates and the connection pools.

use std::{path::PathBuf, sync::OnceLock};

use reqwest::{Certificate, Proxy, redirect};
use url::Url;

use super::guard::PublicResolver;
use crate::{Error, settings::variable};

/// What npm's or pip's settings say about the network. The proxy variables fill in the rest.
#[derive(Default)]
pub(crate) struct Network {
    pub proxy: Option<String>,
    pub no_proxy: Option<String>,
    /// Trusted in addition to the system's certificates.
    pub ca_files: Vec<PathBuf>,
    pub ca_text: String,
    pub accept_invalid_certificates: bool,
}

#[derive(Clone, Copy)]
enum Route {
    Trusted,
    PublicOnly,
    HttpProxy,
    HttpsProxy,
}

/// Gives rustls its cryptography. Whoever builds an HTTP client of their own must call this first.
pub fn install_tls_provider() {
    // This fails only if a provider is installed already.
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but spares every install a long C build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

pub(super) struct Transport {
    network: Network,
    /// By route. Each is built on first use, because loading the system's certificates takes a while.
    clients: [OnceLock<Result<reqwest::Client, Error>>; 4],
}

impl Transport {
    pub fn new(network: Network) -> Self {
        Self { network, clients: Default::default() }
    }

    pub fn client(&self, url: &Url, is_trusted: bool) -> Result<&reqwest::Client, Error> {
        let proxy = self.proxy_for(url);
        // Behind a proxy, names are resolved there, and so keeping them public is the proxy's job.
        let route = match (&proxy, url.scheme()) {
            (Some(_), "https") => Route::HttpsProxy,
            (Some(_), _) => Route::HttpProxy,
            (None, _) if is_trusted => Route::Trusted,
            (None, _) => Route::PublicOnly,
        };
        self.clients[route as usize].get_or_init(|| self.build(route, proxy)).as_ref().map_err(Clone::clone)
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

    fn build(&self, route: Route, proxy: Option<String>) -> Result<reqwest::Client, Error> {
        install_tls_provider();
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("shipdiff/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .no_proxy()
            .tls_certs_merge(self.certificates()?)
            .tls_danger_accept_invalid_certs(self.network.accept_invalid_certificates);
        if let Some(proxy) = proxy {
            builder = builder
                .proxy(Proxy::all(proxy).map_err(|_| Error::Settings("the proxy's address is not valid".into()))?);
        }
        if let Route::PublicOnly = route {
            builder = builder.dns_resolver(PublicResolver);
        }
        builder.build().map_err(|error| Error::Settings(format!("TLS cannot be set up: {error:?}")))
    }

    fn certificates(&self) -> Result<Vec<Certificate>, Error> {
        let mut pem = self.network.ca_text.clone().into_bytes();
        for path in &self.network.ca_files {
            let unreadable = |error| Error::Settings(format!("the CA file {} cannot be read: {error}", path.display()));
            pem.push(b'\n');
            pem.extend(std::fs::read(path).map_err(unreadable)?);
        }
        Certificate::from_pem_bundle(&pem)
            .map_err(|_| Error::Settings("a configured CA certificate is not valid PEM".into()))
    }
}
