//! Who may read.

use std::{net::IpAddr, sync::Arc};

use axum::{
    extract::{Request, State},
    http::{header, uri::Authority},
    middleware::Next,
    response::Response,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use subtle::ConstantTimeEq;
use url::Url;

use crate::error::{Error, ErrorKind, Result};

pub enum Access {
    /// Whoever is on this machine.
    Loopback,
    Token(String),
    Public,
}

pub(super) struct Gate {
    access: Access,
    public_host: Option<String>,
}

impl Gate {
    pub fn new(access: Access, public_url: Option<&Url>) -> Self {
        Self { access, public_host: public_url.and_then(Url::host_str).map(str::to_owned) }
    }

    /// Another site can point its own name at 127.0.0.1, but the browser then sends that name as `Host`.
    fn is_own_host(&self, request: &Request) -> bool {
        let named = request.headers().get(header::HOST).and_then(|it| Authority::try_from(it.as_bytes()).ok());
        named.as_ref().or(request.uri().authority()).is_some_and(|authority| {
            let host = authority.host().to_ascii_lowercase();
            let is_loopback = host.trim_matches(['[', ']']).parse().is_ok_and(|it: IpAddr| it.is_loopback());
            is_loopback || host == "localhost" || Some(&host) == self.public_host.as_ref()
        })
    }
}

pub(super) async fn check(State(gate): State<Arc<Gate>>, request: Request, next: Next) -> Result<Response> {
    match &gate.access {
        Access::Loopback if !gate.is_own_host(&request) => {
            Err(Error::new(ErrorKind::Forbidden, "this service answers only to localhost")
                .with_hint("behind a proxy, set SHIPDIFF_PUBLIC_URL"))
        }
        Access::Token(token) if !presented(&request).is_some_and(|it| it.ct_eq(token.as_bytes()).into()) => {
            Err(Error::new(ErrorKind::Unauthorized, "this service needs its read token")
                .with_hint("send it as a bearer token, or as the password in a browser"))
        }
        _ => Ok(next.run(request).await),
    }
}

/// A bearer token, or the password that a browser asked for.
fn presented(request: &Request) -> Option<Vec<u8>> {
    let (scheme, value) = request.headers().get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") {
        return Some(value.trim().into());
    }
    let pair = BASE64_STANDARD.decode(value.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    pair.splitn(2, |byte| *byte == b':').nth(1).map(<[u8]>::to_vec)
}
