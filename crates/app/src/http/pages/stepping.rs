//! The strip of a diff that spans several releases, or that is one step through such a span.

use std::sync::Arc;

use askama::Template;
use shipdiff_comparison::{side::Side, summary::Summary};
use shipdiff_domain::address::Address;
use shipdiff_registry::{Package, Wanted};
use shipdiff_service::history::{Range, Span};

use super::{card::PageContext, filters, template::Link};

#[derive(Template)]
#[template(path = "history/stepping.html")]
pub(super) struct Stepping {
    text: String,
    links: Vec<Link>,
    /// Where a script asks which release brought a line.
    origin: Option<Address>,
}

impl Stepping {
    /// The address of a step names the whole as `span=FROM..TO`.
    pub fn of(ctx: PageContext, package: &Arc<Package>) -> Option<Self> {
        let Summary { from, to, .. } = ctx.summary;
        if from.name != to.name || from.digest.is_none() {
            return None;
        }
        let named = ctx.visit.query.get("span").and_then(|span| span.split_once(".."));
        let (first, last) =
            named.map_or((from.label(), to.label()), |(first, last)| (first.to_owned(), last.to_owned()));
        let [older, newer] = [&first, &last].map(|end| Wanted::from(end.as_str()));
        let has_prereleases =
            [&older, &newer].iter().all(|end| package.find(end).is_ok_and(|(release, _)| release.prerelease));
        let span = Span::new(package.clone(), &Range { from: Some(older), to: Some(newer), has_prereleases }).ok()?;
        let with_files: Vec<_> = (0..span.len).rev().filter(|index| span.has_files(*index)).collect();
        let total = with_files.len();

        let here = Address::package(to.ecosystem, &to.name);
        let step = |text: &str, place: usize| {
            let before = place.checked_sub(1).map_or(first.clone(), |place| span.label(with_files[place]));
            Link::new(
                text,
                here.clone()
                    .below(&before)
                    .below(&span.label(with_files[place]))
                    .with("span", format!("{first}..{last}")),
            )
        };
        let list = Link::new(
            "List them",
            here.clone()
                .with("after", &first)
                .with("until", &last)
                .with_some("prereleases", has_prereleases.then_some("show")),
        );
        if named.is_none() {
            return (total > 1).then(|| Self {
                text: format!("This diff spans {total} releases."),
                links: vec![step("Step through them", 0), list],
                origin: Some(Address::comparison(from, to).below("origin")),
            });
        }
        let place = with_files.iter().position(|index| span.versions()[*index] == to.version)?;
        let mut links = Vec::new();
        links.extend(place.checked_sub(1).map(|place| step("← Earlier", place)));
        links.extend((place + 1 < total).then(|| step("Later →", place + 1)));
        links.extend([Link::new("Back to the whole diff", here.clone().below(&first).below(&last)), list]);
        let [first, last] = [&first, &last].map(|end| package.id.split_pick(end).0);
        Some(Self {
            text: format!("{} is release {} of {total} in {first} → {last}.", to.version, place + 1),
            links,
            origin: None,
        })
    }
}

/// The releases up to this one that changed the file.
pub(super) fn file_history(release: &Side, path: &str) -> Address {
    Address::package(release.ecosystem, &release.name).with("path", path).with("until", release.label())
}
