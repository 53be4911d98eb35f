//! Turns what was typed, pasted or picked into a page's address.

use axum::response::{IntoResponse, Redirect, Response};
use percent_encoding::percent_decode_str;
use shipdiff_archive::Ecosystem;
use shipdiff_registry::{PackageId, Spec, Wanted};
use url::Url;

use super::Visit;
use crate::{
    address::Address,
    error::{Error, Result},
    http::query::Query,
};

pub(in crate::http) async fn go(visit: Visit) -> Response {
    destination(&visit.query)
        .map_or_else(|error| visit.error(&error, None), |it| Redirect::to(&it.to_string()).into_response())
}

fn destination(query: &Query) -> Result<Address> {
    let ecosystem = query.parsed("ecosystem")?.unwrap_or(Ecosystem::Npm);
    let text = query.required("q").map_err(|_| Error::bad_request("no package was named"))?.trim();
    let text = of_package_page(text).unwrap_or_else(|| join_words(text));
    let mut words = text.split("..").map(|it| it.trim_start_matches('.'));
    let Spec { package, version } = Spec::parse_in(ecosystem, words.next().unwrap_or_default())?;

    let picked = |side: &str| {
        query
            .get(&format!("{side}_file"))
            .filter(|it| Some(package.split_pick(it).0) == query.get(side))
            .or(query.get(side))
    };
    let mut versions: Vec<String> = (version != Wanted::latest()).then(|| version.to_string()).into_iter().collect();
    versions.extend(words.chain(picked("from")).chain(picked("to")).map(str::to_owned));
    let address = Address::package(package.ecosystem, &package.name);
    let other = query.get("from_name").map(|it| PackageId::new(package.ecosystem, it)).transpose()?;
    match &versions[..] {
        [] => Ok(address),
        [to] => Ok(address.below("prev").below(to)),
        [from, to] => Ok(address.below(from).below(to).with_some("from_name", other.map(|it| it.name))),
        _ => Err(Error::bad_request(format!("`{text}` names more than two versions"))),
    }
}

/// Puts `..` between the words that are two versions, and keeps a range such as `>=1 <2` or `^1 || ^2` together.
fn join_words(text: &str) -> String {
    let (mut joined, mut previous) = (String::new(), "");
    for word in text.split_whitespace() {
        let is_open = previous == "-" || previous.ends_with([',', '|', '<', '>', '=']);
        let goes_on = word == "-" || word.starts_with([',', '|']) || (word.starts_with('<') && joined.contains('>'));
        if !previous.is_empty() {
            joined += if is_open || goes_on { " " } else { ".." };
        }
        joined += word;
        previous = word;
    }
    joined
}

/// The spec of a package's page on a registry's site or a mirror of it, known by the shape of its path.
fn of_package_page(text: &str) -> Option<String> {
    let url = Url::parse(text).ok().filter(Url::has_host).or_else(|| {
        let (host, _) = text.split_once('/').filter(|(host, _)| host.contains('.') && !host.contains(['@', ':']))?;
        Url::parse(&format!("https://{host}{}", &text[host.len()..])).ok()
    })?;
    let path = percent_decode_str(url.path()).decode_utf8_lossy();
    let segments: Vec<_> = path.split('/').filter(|it| !it.is_empty()).collect();
    let (ecosystem, rest) = match &segments[..] {
        ["package" | "npm", rest @ ..] => (Ecosystem::Npm, rest),
        ["project" | "p" | "simple" | "pypi", rest @ ..] => (Ecosystem::Pypi, rest),
        _ => return None,
    };
    let (name, rest) = rest.split_at_checked(1 + usize::from(rest.first()?.starts_with('@')))?;
    let versions: Vec<_> = rest.iter().copied().filter(|it| !matches!(*it, "v" | "-")).take(2).collect();
    Some(
        [format!("{ecosystem}:{}", name.join("/")).as_str()].into_iter().chain(versions).collect::<Vec<_>>().join(".."),
    )
}
