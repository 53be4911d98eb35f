//! The page for an error: its cause in plain words, what was typed, and the likely next steps.

use askama::Template;
use axum::response::Response;
use shipdiff_archive::Ecosystem;
use shipdiff_base::error::{Error, ErrorKind, RegistryFault};
use shipdiff_domain::address::{Address, encode};
use shipdiff_registry::{PackageId, Wanted};
use shipdiff_service::request::Request;

use super::{filters, layout::Visit, query_box::QueryBox, template::Link};
use crate::http::{problem, resource::Resource};

#[derive(Template)]
#[template(path = "error.html")]
struct Failure<'a> {
    heading: &'a str,
    cause: String,
    hint: Option<String>,
    /// The error as it is, for whoever runs the service, where the cause is put otherwise.
    details: Option<&'a Error>,
    steps: Vec<Link>,
    query_box: QueryBox,
}

impl Visit {
    pub fn error(&self, error: &Error, resource: Option<&Resource>) -> Response {
        let is_about_source = matches!(resource, Some(Resource::Comparison(request, _)) if request.from.is_source());
        let heading = match error.kind {
            ErrorKind::NotFound => "Not found",
            ErrorKind::Quarantined => "Quarantined",
            ErrorKind::BadRequest => "That is not something to compare",
            ErrorKind::Unreadable => "An archive cannot be read",
            ErrorKind::Registry if is_about_source && error.fault.is_none() => "The repository cannot be read just now",
            ErrorKind::Registry | ErrorKind::RegistryDenied => "The registry failed",
            _ => "Not available just now",
        };
        let mut steps = Vec::new();
        if problem::status(error).is_server_error() {
            steps.push(Link::new("Try again", ""));
        }
        match resource {
            Some(resource) => steps.extend(next_steps(error, resource)),
            None if self.uri.path() == "/go" => steps.extend(error.suggestions.iter().map(|text| link_to_text(text))),
            None => {}
        }
        let plain = plain_cause(error, resource);
        let page = Failure {
            heading,
            hint: spelling_hint(error, resource).or(error.hint.clone().filter(|_| plain.is_none())),
            details: plain.is_some().then_some(error),
            cause: plain.unwrap_or_else(|| with_name_as_code(&error.message, resource)),
            steps,
            query_box: QueryBox::of(self, resource),
        };
        problem::respond(error, self.with_own_box().page(heading, &page))
    }
}

/// A mistyped name often belongs to some other package, which then lacks the version.
fn spelling_hint(error: &Error, resource: Option<&Resource>) -> Option<String> {
    let name = &package_of(resource?).name;
    (error.kind == ErrorKind::NotFound && error.wanted.is_some())
        .then(|| format!("check the spelling of `{name}`: a name that differs by one letter is another package"))
}

/// A name that starts the sentence must not get its capital, since that would be another package on npm.
fn with_name_as_code(message: &str, resource: Option<&Resource>) -> String {
    match (message.split_once(' '), resource.map(package_of)) {
        (Some((first, rest)), Some(id)) if first == id.name => format!("`{first}` {rest}"),
        _ => message.to_owned(),
    }
}

fn link_to_text(text: &str) -> Link {
    Link::new(text, format!("/go?q={}", encode(text)))
}

/// For the errors whose own message is about addresses, statuses and parsers.
fn plain_cause(error: &Error, resource: Option<&Resource>) -> Option<String> {
    let package = resource.map(package_of);
    let registry = package.map_or("registry".into(), |id| format!("{} registry", id.ecosystem.title()));
    Some(match (error.fault, error.kind) {
        (Some(RegistryFault::UnknownPackage), _) => {
            format!("the {registry} has no package named `{}`", error.wanted.as_ref()?)
        }
        (Some(RegistryFault::Unreachable), _) => format!("the {registry} cannot be reached"),
        (Some(RegistryFault::Failed), _) => format!("the {registry} answered with an error"),
        (Some(RegistryFault::BadReply), _) => format!("the {registry} sent an answer that cannot be read"),
        (Some(RegistryFault::WrongChecksum), _) => {
            format!("the download fails its integrity check: it is not the file that the {registry} lists")
        }
        (_, ErrorKind::RegistryDenied) => format!("the {registry} does not let this service in; check its credentials"),
        (_, ErrorKind::RegistryThrottled(wait)) => {
            format!("the {registry} asks for a pause, so try again in {} s", wait.as_secs().max(1))
        }
        (_, ErrorKind::StoreUnavailable) => "the service cannot reach its storage".into(),
        (_, ErrorKind::Internal | ErrorKind::WorkerUnavailable) => "the service failed while it made this page".into(),
        _ => return None,
    })
}

fn package_of(resource: &Resource) -> &PackageId {
    match resource {
        Resource::Package(id) => id,
        Resource::Release(target, _) => &target.package,
        Resource::Comparison(request, _) => &request.to.package,
    }
}

/// The same page, for another package.
fn address_for(id: &PackageId, resource: &Resource) -> Address {
    let package = Address::package(id.ecosystem, &id.name);
    match resource {
        Resource::Package(_) => package,
        Resource::Release(target, _) => package.below("-").below(&target.version.to_string()),
        Resource::Comparison(request, _) => {
            package.below(&request.from.version.to_string()).below(&request.to.version.to_string())
        }
    }
}

fn next_steps(error: &Error, resource: &Resource) -> Vec<Link> {
    // Every other page of the package would say the same.
    if error.kind == ErrorKind::Quarantined {
        return Vec::new();
    }
    let id = package_of(resource);
    let package = Address::package(id.ecosystem, &id.name);
    let is_missing = error.kind == ErrorKind::NotFound && error.wanted.is_some();
    // Only npm tells letter cases apart, and there an old package with a capital is hardly ever the one that is meant.
    if let Ok(lowercase) = PackageId::new(id.ecosystem, &id.name.to_lowercase())
        && is_missing
        && lowercase != *id
    {
        let mut steps =
            vec![Link::new(&format!("Try {}, in lower case", lowercase.name), address_for(&lowercase, resource))];
        if error.fault == Some(RegistryFault::UnknownPackage) {
            steps.extend(namesakes(resource));
        } else {
            steps.push(Link::new(&format!("All versions of {}", id.name), package));
        }
        return steps;
    }
    let mut steps = Vec::new();
    for version in &error.suggestions {
        match resource {
            Resource::Comparison(request, _) => steps.extend(compare_instead(request, error, version)),
            _ => steps.push(Link::new(&format!("Browse {version}"), package.clone().below("-").below(version))),
        }
    }
    if error.fault != Some(RegistryFault::UnknownPackage) {
        if let (Resource::Release(target, _), ErrorKind::NotFound, None) = (resource, error.kind, &error.wanted) {
            steps.push(Link::new(&format!("All files of {}", target.version), address_for(id, resource)));
        }
        steps.push(Link::new(&format!("All versions of {}", id.name), package));
    }
    if is_missing {
        steps.extend(namesakes(resource));
    }
    steps
}

/// Links to the same page on each other registry where the name is valid.
pub(super) fn namesakes(resource: &Resource) -> Vec<Link> {
    let id = package_of(resource);
    let mut links = Vec::new();
    for ecosystem in Ecosystem::ALL.into_iter().filter(|other| *other != id.ecosystem) {
        if let Ok(other) = PackageId::new(ecosystem, &id.name) {
            links.push(Link::new(
                &format!("Look for {} on {}", id.name, ecosystem.title()),
                address_for(&other, resource),
            ));
        }
    }
    links
}

/// The comparison with `version` in place of the side that was not found, unless it is the other side.
fn compare_instead(request: &Request, error: &Error, version: &str) -> Option<Link> {
    let (from, to) = (request.from.version.to_string(), request.to.version.to_string());
    let (from_version, from_pick) = request.from.package.split_pick(&from);
    let is_from = error.wanted.as_deref().is_some_and(|wanted| wanted == from_version || Some(wanted) == from_pick);
    let (from, to) = if is_from { (version, to.as_str()) } else { (from.as_str(), version) };
    let text = match Wanted::from(from) {
        Wanted::Previous => format!("Compare {to} with the release before it"),
        Wanted::Nothing => format!("Read all of {to}"),
        _ => format!("Compare {from} with {to}"),
    };
    let (old, new) = (&request.from.package, &request.to.package);
    let address = Address::package(new.ecosystem, &new.name).below(from).below(to);
    let address = address.with_some("from_name", (old != new).then_some(&old.name));
    (old != new || from != to).then(|| Link::new(&text, address))
}
