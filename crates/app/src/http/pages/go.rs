//! Turns what was typed, pasted or picked into a page's address, or asks which registry is meant.

use std::{sync::Arc, time::Duration};

use askama::Template;
use axum::{
    extract::State,
    http::header,
    response::{IntoResponse, Redirect, Response},
};
use chrono::DateTime;
use shipdiff_archive::Ecosystem;
use shipdiff_base::{
    error::{Error, ErrorKind, Result},
    plural::count,
};
use shipdiff_domain::{
    address::Address,
    typed::{Clue, Meaning, Typed},
};
use shipdiff_registry::{Package, PackageId, Spec, Wanted};
use shipdiff_service::{listings::Freshness, service::Service};

use super::{filters, layout::Visit, pickers, query_box::QueryBox};
use crate::http::{patience::within, query::Query};

/// How long a registry is given to say whether it has a name.
const LOOKUP_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Template)]
#[template(path = "which.html")]
struct Question<'a> {
    name: &'a str,
    offers: &'a [Offer],
    query_box: QueryBox,
}

/// What one registry has under the name.
struct Offer {
    package: PackageId,
    address: Address,
    answer: Answer,
    /// The typed versions that it lacks.
    missing: Vec<String>,
}

enum Answer {
    Listed(Arc<Package>),
    Quarantined,
    Failed,
    NotAsked,
}

pub(in crate::http) async fn go(State(service): State<Arc<Service>>, visit: Visit) -> Response {
    answer(&service, &visit).await.unwrap_or_else(|error| visit.error(&error, None))
}

async fn answer(service: &Service, visit: &Visit) -> Result<Response> {
    let query = &visit.query;
    let typed = Typed::parse(query.get("q").unwrap_or_default())?;
    // `ecosystem` is the reader's choice, and `on` the registry of the page that the box is on.
    let chosen: Option<Ecosystem> = query.parsed("ecosystem")?;
    let context = chosen.or(query.parsed("on")?);
    let may_guess = || service.listings.may_guess(&typed.name);
    let ecosystem = match (typed.clue, context) {
        (Clue::None, Some(page)) if chosen.is_none() && may_guess() => {
            match only_elsewhere(service, &typed, query, page).await {
                Some(offer) => return Ok(redirect(&offer.address, query)),
                None => page,
            }
        }
        (Clue::Certain(ecosystem), _) | (Clue::Likely(ecosystem), None) | (Clue::None, Some(ecosystem)) => ecosystem,
        (Clue::Likely(likely), Some(context)) if likely == context => context,
        (Clue::Likely(Ecosystem::Pypi), Some(_)) if chosen.is_none() => Ecosystem::Pypi,
        (Clue::Likely(likely), Some(context)) if may_guess() => settle(service, &typed, query, likely, context).await,
        (Clue::Likely(_), Some(context)) => context,
        (Clue::None, None) if may_guess() => return look_on_both(service, &typed, visit).await,
        (Clue::None, None) => return ask_without_looking(&typed, visit),
    };
    Ok(redirect(&destination(typed.on(ecosystem)?, query)?, query))
}

/// What the other registry has, if it has the name and the versions and the page's own does not.
async fn only_elsewhere(service: &Service, typed: &Typed, query: &Query, page: Ecosystem) -> Option<Offer> {
    if Offer::find(service, typed, query, page).await.is_some_and(|offer| offer.missing.is_empty()) {
        return None;
    }
    let other = if page == Ecosystem::Npm { Ecosystem::Pypi } else { Ecosystem::Npm };
    Offer::find(service, typed, query, other).await.filter(Offer::is_match)
}

/// The syntax is one registry's, and the choice or the page the other's. The versions decide.
async fn settle(service: &Service, typed: &Typed, query: &Query, likely: Ecosystem, context: Ecosystem) -> Ecosystem {
    let offer = Offer::find(service, typed, query, context).await;
    if offer.is_some_and(|offer| offer.missing.is_empty()) {
        return context;
    }
    let offer = Offer::find(service, typed, query, likely).await;
    // Nobody writes `==` for npm, but `@` is written for both.
    if offer.is_some_and(|offer| offer.is_match()) { likely } else { Ecosystem::Pypi }
}

async fn look_on_both(service: &Service, typed: &Typed, visit: &Visit) -> Result<Response> {
    let query = &visit.query;
    if let (Err(error), Err(_)) = (typed.on(Ecosystem::Npm), typed.on(Ecosystem::Pypi)) {
        return Err(error);
    }
    let (npm, pypi) = tokio::join!(
        Offer::find(service, typed, query, Ecosystem::Npm),
        Offer::find(service, typed, query, Ecosystem::Pypi)
    );
    let offers: Vec<_> = [npm, pypi].into_iter().flatten().collect();
    match &offers[..] {
        [] => Err(Error::not_found(format!("neither npm nor PyPI has a package named `{}`", typed.name))
            .with_hint("check the spelling")),
        [only] => Ok(redirect(&only.address, query)),
        [one, other] | [other, one] if one.is_match() && !other.missing.is_empty() => Ok(redirect(&one.address, query)),
        _ => Ok(ask(typed, &offers, visit)),
    }
}

/// Leaves the choice to the reader, unless only one ecosystem allows such a name.
fn ask_without_looking(typed: &Typed, visit: &Visit) -> Result<Response> {
    let offer = |ecosystem| Offer::unasked(typed.on(ecosystem)?, &visit.query);
    match (offer(Ecosystem::Npm), offer(Ecosystem::Pypi)) {
        (Ok(npm), Ok(pypi)) => Ok(ask(typed, &[npm, pypi], visit)),
        (Ok(only), Err(_)) | (Err(_), Ok(only)) => Ok(redirect(&only.address, &visit.query)),
        (Err(error), Err(_)) => Err(error),
    }
}

fn ask(typed: &Typed, offers: &[Offer], visit: &Visit) -> Response {
    let question = Question { name: &typed.name, offers, query_box: QueryBox::of(visit, None) };
    visit.with_own_box().page(&format!("Which {}?", typed.name), &question)
}

fn redirect(address: &Address, query: &Query) -> Response {
    let mut response = Redirect::to(&address.to_string()).into_response();
    response.headers_mut().extend(QueryBox::remember(address, query).map(|cookie| (header::SET_COOKIE, cookie)));
    response
}

/// The address of what was typed, with the versions that a form has picked.
pub(super) fn destination(Meaning { package, from, to }: Meaning, query: &Query) -> Result<Address> {
    let (old_package, from) = from.map(|Spec { package, version }| (package, version)).unzip();
    let old_package = match query.get("from_name") {
        Some(name) => Some(PackageId::new(package.ecosystem, name)?),
        None => old_package.filter(|old| *old != package),
    };
    let mut versions: Vec<_> = from.iter().chain(&to).map(Wanted::to_string).collect();
    versions.extend(pickers::picked(query, &package).into_iter().flatten().map(str::to_owned));
    let address = Address::package(package.ecosystem, &package.name);
    match &versions[..] {
        [] => Ok(address),
        [to] => Ok(address.below("prev").below(to)),
        [from, to] => Ok(address.below(from).below(to).with_some("from_name", old_package.map(|old| old.name))),
        _ => Err(Error::bad_request("that names more than two versions")),
    }
}

impl Offer {
    fn unasked(meaning: Meaning, query: &Query) -> Result<Self> {
        let package = meaning.package.clone();
        Ok(Self { package, address: destination(meaning, query)?, answer: Answer::NotAsked, missing: Vec::new() })
    }

    /// `None` if the registry has no such package.
    async fn find(service: &Service, typed: &Typed, query: &Query, ecosystem: Ecosystem) -> Option<Self> {
        let list = async |id: &PackageId| within(LOOKUP_PATIENCE, service.listings.get(id, Freshness::Recent)).await;
        let is_unknown = |listing: &Result<_>| listing.as_ref().is_err_and(|error| error.kind == ErrorKind::NotFound);
        let mut meaning = typed.on(ecosystem).ok()?;
        let mut listing = list(&meaning.package).await;
        // PyPI ignores case and npm does not, so a capital alone would otherwise decide for PyPI.
        if is_unknown(&listing) && meaning.package.name.contains(char::is_uppercase) {
            meaning = typed.in_lowercase().on(ecosystem).ok()?;
            listing = list(&meaning.package).await;
        }
        if is_unknown(&listing) {
            return None;
        }
        let package = meaning.package.clone();
        let mut missing = Vec::new();
        let from = meaning.from.iter().filter(|from| from.package == package).map(|from| &from.version);
        for wanted in from.chain(&meaning.to).filter(|wanted| !matches!(wanted, Wanted::Previous | Wanted::Nothing)) {
            if listing.as_ref().is_ok_and(|listing| listing.find(wanted).is_err()) {
                missing.push(wanted.to_string());
            }
        }
        let answer = match listing {
            Ok(listing) => Answer::Listed(listing),
            Err(error) if error.kind == ErrorKind::Quarantined => Answer::Quarantined,
            Err(_) => Answer::Failed,
        };
        Some(Self { package, address: destination(meaning, query).ok()?, answer, missing })
    }

    fn is_match(&self) -> bool {
        matches!(self.answer, Answer::Listed(_)) && self.missing.is_empty()
    }

    /// Enough to tell a living package from a namesake.
    fn summary(&self) -> String {
        let listing = match &self.answer {
            Answer::Listed(listing) => listing,
            Answer::Quarantined => return "It is quarantined.".into(),
            Answer::Failed => return "This registry did not answer, so it may have one too.".into(),
            Answer::NotAsked => return "This registry was not asked, since the name may be private.".into(),
        };
        let latest = listing.find(&Wanted::latest()).ok().map(|(release, _)| release).or(listing.releases.last());
        let Some(latest) = latest else { return "It has no versions.".into() };
        let mut text = format!("{}. The latest is {}", count(listing.releases.len(), "version"), latest.version);
        if let Some(time) = latest.published.as_deref().and_then(|time| DateTime::parse_from_rfc3339(time).ok()) {
            text += &format!(", from {}", time.format("%-d %B %Y"));
        }
        if let Some(publisher) = &latest.publisher {
            text += &format!(", by {publisher}");
        }
        text + if latest.deprecated.is_some() { ", and it is deprecated." } else { "." }
    }
}
