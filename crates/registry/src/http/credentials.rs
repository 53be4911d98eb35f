use base64::{Engine, prelude::BASE64_STANDARD};
use percent_encoding::percent_decode_str;
use reqwest::header::HeaderValue;
use url::{Position, Url};

use crate::{Digest, Error};

/// The addresses below one `//host:port/path/`.
#[derive(Clone)]
pub(crate) struct Prefix {
    /// npm's keys name no scheme.
    scheme: Option<String>,
    start: String,
}

impl Prefix {
    pub fn from_npm_key(key: &str) -> Self {
        Self { scheme: None, start: format!("{}/", key.trim_end_matches('/')) }
    }

    pub fn of(url: &Url) -> Self {
        Self { scheme: Some(url.scheme().to_owned()), ..Self::from_npm_key(&without_scheme(url)) }
    }

    /// The whole origin of this address.
    pub fn origin_of(url: &Url) -> Self {
        let mut root = url.clone();
        root.set_path("/");
        Self::of(&root)
    }

    pub(super) fn len(&self) -> usize {
        self.start.len()
    }

    pub(super) fn covers(&self, url: &Url) -> bool {
        self.has_scheme_of(url) && format!("{}/", without_scheme(url)).starts_with(&self.start)
    }

    pub(super) fn has_origin_of(&self, url: &Url) -> bool {
        self.has_scheme_of(url) && self.start.starts_with(&format!("//{}/", authority(url)))
    }

    fn has_scheme_of(&self, url: &Url) -> bool {
        self.scheme.as_ref().is_none_or(|scheme| scheme == url.scheme())
    }
}

/// `Authorization` values, each for the addresses below one prefix.
#[derive(Default)]
pub(crate) struct Credentials(Vec<(Prefix, HeaderValue)>);

impl Credentials {
    /// Of two for one prefix, the later wins.
    pub fn add(&mut self, prefix: Prefix, authorization: &str) -> Result<(), Error> {
        let Ok(mut value) = HeaderValue::from_str(authorization) else {
            let address = prefix.start.rsplit('@').next().unwrap_or_default();
            return Err(Error::Settings(format!("the credentials for {address} hold a character that HTTP forbids")));
        };
        value.set_sensitive(true);
        self.0.push((prefix, value));
        Ok(())
    }

    pub fn covers(&self, url: &Url) -> bool {
        self.longest(url).is_some()
    }

    pub(super) fn digest(&self) -> Digest {
        let lines = self.0.iter().map(|(prefix, value)| [prefix.start.as_bytes(), value.as_bytes()].join(&b' '));
        Digest::of(&lines.collect::<Vec<_>>().join(&b'\n'))
    }

    /// The longest prefix wins. Failing that, the rest of the registry's origin gets the registry's credentials.
    pub(super) fn for_url(&self, url: &Url, registry: &str) -> Option<&HeaderValue> {
        let Ok(registry) = Url::parse(registry) else { return self.longest(url) };
        // A prefix without a scheme would let an HTTPS registry's token out in the clear.
        if (registry.scheme(), url.scheme()) == ("https", "http") && authority(&registry) == authority(url) {
            return None;
        }
        self.longest(url).or_else(|| self.longest(&registry).filter(|_| registry.origin() == url.origin()))
    }

    fn longest(&self, url: &Url) -> Option<&HeaderValue> {
        let matching = self.0.iter().filter(|(prefix, _)| prefix.covers(url));
        matching.max_by_key(|(prefix, _)| prefix.len()).map(|(_, value)| value)
    }
}

fn authority(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

fn without_scheme(url: &Url) -> String {
    format!("//{}", &url[Position::BeforeHost..Position::AfterPath])
}

pub(crate) fn basic(user: &[u8], password: &[u8]) -> String {
    format!("Basic {}", BASE64_STANDARD.encode([user, password].join(&b':')))
}

/// Removes the user and password from an address, and gives them as an `Authorization` value.
pub(crate) fn take_userinfo(url: &mut Url) -> Option<String> {
    let decode = |text: &str| percent_decode_str(text).collect::<Vec<_>>();
    let (user, password) = (decode(url.username()), decode(url.password().unwrap_or_default()));
    url.set_username("").and_then(|()| url.set_password(None)).ok()?;
    (!user.is_empty() || !password.is_empty()).then(|| basic(&user, &password))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_stay_with_their_origin() {
        let registry = "https://example.com/npm/";
        for prefix in [Prefix::from_npm_key("//example.com/npm"), Prefix::of(&registry.parse().unwrap())] {
            let mut credentials = Credentials::default();
            credentials.add(prefix, "Bearer secret").unwrap();
            let is_sent = |url: &str| credentials.for_url(&url.parse().unwrap(), registry).is_some();
            assert!(is_sent("https://example.com/npm/a") && is_sent("https://example.com/files/a"));
            for other in ["http://example.com/npm/a", "https://example.com:8/npm/a", "https://a.example.com/npm/a"] {
                assert!(!is_sent(other), "{other}");
            }
        }
    }
}
