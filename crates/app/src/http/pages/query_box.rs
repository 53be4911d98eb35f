//! The box for a package, on the start page and wherever what was typed needs another try.

use askama::Template;
use axum::http::HeaderValue;
use percent_encoding::percent_decode_str;
use shipdiff_archive::Ecosystem;
use shipdiff_domain::{
    address::{Address, encode},
    typed::{Clue, Typed},
};
use shipdiff_registry::Wanted;

use super::layout::Visit;
use crate::http::{query::Query, resource::Resource};

/// Long enough for a first comparison to fail.
const REMEMBER_SECONDS: u32 = 600;
/// Browsers drop a cookie over 4 KiB.
const MAX_COOKIE_BYTES: usize = 3000;

#[derive(Default, Template)]
#[template(path = "query_box.html")]
pub(super) struct QueryBox {
    text: String,
    ecosystem: Option<Ecosystem>,
}

impl QueryBox {
    /// With what was typed to get here, or else with what would have to be.
    pub fn of(visit: &Visit, resource: Option<&Resource>) -> Self {
        let Some(resource) = resource else {
            let text = visit.query.get("q").unwrap_or_default().to_owned();
            let named = visit.query.get("ecosystem").or(visit.query.get("on")).and_then(|name| name.parse().ok());
            let ecosystem = match Typed::parse(&text).map(|typed| typed.clue) {
                Ok(Clue::Certain(ecosystem)) => Some(ecosystem),
                _ => named.or(visit.ecosystem()),
            };
            return Self { text, ecosystem };
        };
        Self { text: recall(visit).unwrap_or_else(|| text_of(resource)), ecosystem: visit.ecosystem() }
    }

    fn is_chosen(&self, name: &str) -> bool {
        self.ecosystem.is_some_and(|ecosystem| ecosystem.as_str() == name)
    }

    /// A cookie that carries the typed text to the page it leads to, in case that fails. The address stays fit to share.
    pub fn remember(address: &Address, query: &Query) -> Option<HeaderValue> {
        let text = query.get("q").filter(|_| query.get("to").is_none())?;
        let value = encode(&format!("{address} {text}"));
        let cookie = format!("shipdiff-typed={value}; Path=/; Max-Age={REMEMBER_SECONDS}; HttpOnly; SameSite=Lax");
        HeaderValue::try_from(cookie).ok().filter(|cookie| cookie.len() <= MAX_COOKIE_BYTES)
    }
}

fn recall(visit: &Visit) -> Option<String> {
    let value = percent_decode_str(visit.typed.as_ref()?).decode_utf8().ok()?;
    let (address, text) = value.split_once(' ')?;
    (address.split('?').next() == Some(visit.uri.path())).then(|| text.to_owned())
}

fn text_of(resource: &Resource) -> String {
    match resource {
        Resource::Package(id) => id.name.clone(),
        Resource::Release(target, _) => format!("{} {}", target.package.name, target.version),
        Resource::Comparison(request, _) => {
            let (from, to) = (&request.from, &request.to);
            if from.package != to.package {
                format!("{}@{} → {}@{}", from.package.name, from.version, to.package.name, to.version)
            } else if from.version == Wanted::Previous {
                format!("{} {}", to.package.name, to.version)
            } else {
                format!("{} {} → {}", to.package.name, from.version, to.version)
            }
        }
    }
}
