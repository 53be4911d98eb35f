use base64::{Engine, prelude::BASE64_STANDARD};
use percent_encoding::percent_decode_str;
use reqwest::header::HeaderValue;
use url::{Position, Url};

use crate::Error;

/// `Authorization` values, each for the addresses below one `//host:port/path/`.
#[derive(Default)]
pub(crate) struct Credentials(Vec<(String, HeaderValue)>);

impl Credentials {
    /// Of two for one prefix, the later wins.
    pub fn add(&mut self, prefix: &str, authorization: &str) -> Result<(), Error> {
        let invalid = |_| Error::Settings(format!("the credentials for {prefix} hold a character that HTTP forbids"));
        let mut value = HeaderValue::from_str(authorization).map_err(invalid)?;
        value.set_sensitive(true);
        self.0.push((format!("{}/", prefix.trim_end_matches('/')), value));
        Ok(())
    }

    pub fn add_for(&mut self, registry: &Url, authorization: &str) -> Result<(), Error> {
        self.add(&prefix_of(registry), authorization)
    }

    /// The longest prefix wins. Failing that, the rest of the registry's origin gets the registry's credentials.
    pub(super) fn for_url(&self, url: &Url, registry: &str) -> Option<&HeaderValue> {
        self.longest(url).or_else(|| self.longest(&Url::parse(registry).ok().filter(|it| it.origin() == url.origin())?))
    }

    fn longest(&self, url: &Url) -> Option<&HeaderValue> {
        let address = format!("{}/", prefix_of(url));
        let matching = self.0.iter().filter(|(prefix, _)| address.starts_with(prefix));
        matching.max_by_key(|(prefix, _)| prefix.len()).map(|(_, value)| value)
    }
}

fn prefix_of(url: &Url) -> String {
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
