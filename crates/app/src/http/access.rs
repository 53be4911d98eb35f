//! Who may do what.

use std::{net::IpAddr, sync::Arc};

use axum::{
    extract::{Request, State},
    http::{header, uri::Authority},
    middleware::Next,
    response::Response,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use subtle::ConstantTimeEq;

use crate::error::{Error, ErrorKind, Result};

/// With neither `is_public` nor a read token, whoever is on this machine may read.
pub struct Access {
    pub is_public: bool,
    pub read_token: Option<String>,
    pub admin_token: String,
    /// The host of the public URL.
    pub host: Option<String>,
}

impl Access {
    /// Another site can point its own name at 127.0.0.1, but the browser then sends that name as `Host`.
    fn is_own_host(&self, request: &Request) -> bool {
        let named = request.headers().get(header::HOST).and_then(|it| Authority::try_from(it.as_bytes()).ok());
        named.as_ref().or(request.uri().authority()).is_some_and(|authority| {
            let host = authority.host().to_ascii_lowercase();
            let is_loopback = host.trim_matches(['[', ']']).parse().is_ok_and(|it: IpAddr| it.is_loopback());
            is_loopback || host == "localhost" || Some(&host) == self.host.as_ref()
        })
    }

    fn check_reader(&self, request: &Request) -> Result<()> {
        if !self.is_public && self.read_token.is_none() {
            let refusal = || {
                Error::new(ErrorKind::Forbidden, "this service answers only to localhost")
                    .with_hint("behind a proxy, set SHIPDIFF_PUBLIC_URL")
            };
            return self.is_own_host(request).then_some(()).ok_or_else(refusal);
        }
        let presented = bearer(request).or_else(|| password(request));
        let is_known = self.read_token.iter().chain([&self.admin_token]).any(|token| matches(&presented, token));
        let refusal = || {
            Error::new(ErrorKind::Unauthorized, "this needs the read token")
                .with_hint("send it as a bearer token, or as the password in a browser")
        };
        is_known.then_some(()).ok_or_else(refusal)
    }
}

/// Guards packages and their diffs.
pub(super) async fn packages(State(access): State<Arc<Access>>, request: Request, next: Next) -> Result<Response> {
    if !access.is_public {
        access.check_reader(&request)?;
    }
    Ok(next.run(request).await)
}

/// Guards what is never public: watches and events, which say what a team depends on, and the metrics.
pub(super) async fn private(State(access): State<Arc<Access>>, request: Request, next: Next) -> Result<Response> {
    // A browser resends a password by itself, so only a bearer token may write.
    if !request.method().is_safe() && !matches(&bearer(&request), &access.admin_token) {
        return Err(Error::new(ErrorKind::NotAdmin, "this needs the admin token")
            .with_hint("send `Authorization: Bearer <admin token>`"));
    }
    access.check_reader(&request)?;
    Ok(next.run(request).await)
}

fn matches(presented: &Option<Vec<u8>>, token: &str) -> bool {
    presented.as_ref().is_some_and(|it| it.ct_eq(token.as_bytes()).into())
}

fn credentials<'a>(request: &'a Request, wanted: &str) -> Option<&'a str> {
    let (scheme, value) = request.headers().get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case(wanted).then(|| value.trim())
}

fn bearer(request: &Request) -> Option<Vec<u8>> {
    credentials(request, "bearer").map(Into::into)
}

fn password(request: &Request) -> Option<Vec<u8>> {
    BASE64_STANDARD
        .decode(credentials(request, "basic")?)
        .ok()?
        .splitn(2, |byte| *byte == b':')
        .nth(1)
        .map(<[u8]>::to_vec)
}
