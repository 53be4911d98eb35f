//! Who may do what.

use std::{net::IpAddr, sync::Arc};

use axum::{
    extract::{Request, State},
    http::{HeaderMap, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use shipdiff_base::error::{Error, ErrorKind, Result};
use subtle::ConstantTimeEq;
use tower_http::csrf::{CsrfLayer, ProtectionError};
use url::Url;

use super::{
    problem::{Handled, Refusal},
    session::Sessions,
};

/// Our scripts send this header. Another site cannot, since we allow it in no preflight.
pub(super) const FROM_PAGE: &str = "x-shipdiff-page";

/// With neither `is_public` nor a read token, whoever is on this machine may read.
pub struct Access {
    pub is_public: bool,
    pub read_token: Option<String>,
    pub admin_token: String,
    pub public_url: Option<Url>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Reader,
    Admin,
}

/// A request's extension: what its credentials allow.
#[derive(Clone, Copy, Default)]
pub(super) struct Caller {
    pub has_token: bool,
    /// Whether it may be anyone at all: the service is public, and it has no token.
    pub is_stranger: bool,
    pub may_write: bool,
    pub session: Option<Role>,
}

impl Access {
    /// The stronger first, in case both are the same.
    pub(super) fn tokens(&self) -> impl Iterator<Item = (Role, &str)> {
        let reader = self.read_token.as_deref().map(|token| (Role::Reader, token));
        [(Role::Admin, self.admin_token.as_str())].into_iter().chain(reader)
    }

    pub(super) fn role_of(&self, presented: &[u8]) -> Option<Role> {
        self.tokens().find(|(_, token)| presented.ct_eq(token.as_bytes()).into()).map(|(role, _)| role)
    }

    /// Refuses a form that another site has a browser send.
    pub(super) fn own_forms_only(&self) -> CsrfLayer<fn(ProtectionError) -> Response> {
        // A proxy may change `Host`, and then only the public URL matches the browser's `Origin`.
        let origin = self.public_url.as_ref().map(|url| url.origin().ascii_serialization());
        let layer = origin.and_then(|origin| CsrfLayer::new().add_trusted_origin(origin).ok()).unwrap_or_default();
        layer.with_rejection_response(|_| {
            let error = Error::new(ErrorKind::Forbidden, "this form was sent from another site")
                .with_hint("behind a proxy, set SHIPDIFF_PUBLIC_URL");
            Refusal(error).into_response()
        })
    }

    /// Another site can point its own name at 127.0.0.1, but the browser then sends that name as `Host`.
    fn is_own_host(&self, request: &Request) -> bool {
        let named = request.headers().get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
        named.as_ref().or(request.uri().authority()).is_some_and(|authority| {
            let host = authority.host().to_ascii_lowercase();
            let is_loopback = host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
            is_loopback
                || host == "localhost"
                || Some(host.as_str()) == self.public_url.as_ref().and_then(Url::host_str)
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
        let refusal = || {
            Error::new(ErrorKind::Unauthorized, "this needs the read token")
                .with_hint("send it as a bearer token, or as the password of basic authentication")
        };
        caller(request).has_token.then_some(()).ok_or_else(refusal)
    }
}

fn caller(request: &Request) -> Caller {
    request.extensions().get().copied().unwrap_or_default()
}

pub(super) async fn identify(
    State(sessions): State<Arc<Sessions>>,
    mut request: Request,
    next: Next,
) -> Handled<Response> {
    let (access, headers) = (&sessions.access, request.headers());
    let bearer = credentials(headers, "bearer").and_then(|token| access.role_of(token.as_bytes()));
    let basic = password(headers).and_then(|token| access.role_of(&token));
    // A browser sends its cookie whoever makes it ask. Forms are guarded by `own_forms_only`.
    let may_be_forged =
        !request.method().is_safe() && request.uri().path().starts_with("/api/") && !headers.contains_key(FROM_PAGE);
    let session = if may_be_forged { None } else { sessions.role(headers).await? };
    let has_token = bearer.or(basic).or(session).is_some();
    request.extensions_mut().insert(Caller {
        has_token,
        is_stranger: access.is_public && !has_token,
        // A browser resends a password by itself too, so that never writes.
        may_write: [bearer, session].contains(&Some(Role::Admin)),
        session,
    });
    Ok(next.run(request).await)
}

/// Guards packages and their diffs.
pub(super) async fn packages(State(access): State<Arc<Access>>, request: Request, next: Next) -> Handled<Response> {
    if !access.is_public {
        access.check_reader(&request)?;
    }
    Ok(next.run(request).await)
}

/// Guards what is never public: watches and events, which say what a team depends on, and the metrics.
pub(super) async fn private(State(access): State<Arc<Access>>, request: Request, next: Next) -> Handled<Response> {
    if !request.method().is_safe() && !caller(&request).may_write {
        return Err(Error::new(ErrorKind::NotAdmin, "this needs the admin token")
            .with_hint("send `Authorization: Bearer <admin token>`")
            .into());
    }
    access.check_reader(&request)?;
    Ok(next.run(request).await)
}

fn credentials<'a>(headers: &'a HeaderMap, wanted: &str) -> Option<&'a str> {
    let (scheme, value) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case(wanted).then(|| value.trim())
}

fn password(headers: &HeaderMap) -> Option<Vec<u8>> {
    let pair = BASE64_STANDARD.decode(credentials(headers, "basic")?).ok()?;
    pair.splitn(2, |byte| *byte == b':').nth(1).map(<[u8]>::to_vec)
}
