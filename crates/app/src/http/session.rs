//! A browser's session: a cookie that stands for the token that was given at sign-in.

use std::{sync::Arc, time::Duration};

use axum::http::{HeaderMap, header};
use shipdiff_base::{error::Result, secret::random};
use shipdiff_registry::Digest;
use shipdiff_service::service::Service;

use super::access::{Access, Role};

const LIFETIME: Duration = Duration::from_secs(14 * 86_400);

/// The value of one of our cookies, whose names all start with `shipdiff-`.
pub(super) fn cookie<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let lines = headers.get_all(header::COOKIE).iter().filter_map(|line| str::from_utf8(line.as_bytes()).ok());
    let mut cookies = lines.flat_map(|line| line.split(';'));
    cookies.find_map(|cookie| cookie.trim().strip_prefix("shipdiff-")?.strip_prefix(name)?.strip_prefix('='))
}

pub(super) struct Sessions {
    pub access: Arc<Access>,
    pub service: Arc<Service>,
}

impl Sessions {
    pub async fn role(&self, headers: &HeaderMap) -> Result<Option<Role>> {
        let Some(secret) = cookie(headers, "session") else { return Ok(None) };
        for (role, token) in self.access.tokens() {
            if self.service.store.has_session(&session_id(secret, token)).await? {
                return Ok(Some(role));
            }
        }
        Ok(None)
    }

    /// Replaces the session that the browser has, and gives the value of `Set-Cookie`.
    pub async fn start(&self, token: &str, headers: &HeaderMap) -> Result<String> {
        self.end(headers).await?;
        let secret = hex::encode(random::<32>()?);
        self.service.store.start_session(&session_id(&secret, token), LIFETIME).await?;
        Ok(set_cookie(&secret, LIFETIME, headers))
    }

    /// Gives the value of `Set-Cookie`.
    pub async fn end(&self, headers: &HeaderMap) -> Result<String> {
        if let Some(secret) = cookie(headers, "session") {
            for (_, token) in self.access.tokens() {
                self.service.store.end_session(&session_id(secret, token)).await?;
            }
        }
        Ok(set_cookie("", Duration::ZERO, headers))
    }
}

fn session_id(secret: &str, token: &str) -> String {
    // A cookie cannot hold a semicolon, so no other pair gives the same text.
    Digest::of(format!("{secret};{token}").as_bytes()).hex().to_owned()
}

/// `Lax` rather than `Strict`, so that a link in a chat opens without signing in again.
fn set_cookie(value: &str, lifetime: Duration, headers: &HeaderMap) -> String {
    // TLS ends at a proxy, so only the browser knows whether it is used.
    let is_secure = headers.get(header::ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let secure = if is_secure { "; Secure" } else { "" };
    format!("shipdiff-session={value}; Path=/; Max-Age={}; HttpOnly; SameSite=Lax{secure}", lifetime.as_secs())
}
