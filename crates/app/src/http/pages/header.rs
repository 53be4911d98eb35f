//! The top of the diff page: which releases, where to go from here, and what deserves attention.

use askama::Template;
use shipdiff_diff::Whitespace;
use shipdiff_registry::Package;
use shipdiff_review::{
    View,
    effects::{Effect, When},
    findings::{Finding, Severity},
};

use super::{
    Link,
    card::{PageContext, Place},
    filters, render,
};
use crate::{
    address::Address,
    comparison::{Side, Summary},
    report::{
        effects::{Selection, also_in},
        findings::meaning,
    },
};

/// How many versions on each side of the chosen one a picker offers. The package's page has them all.
const PICKER_REACH: usize = 100;
const MAX_CHANGELOG_LINES: usize = 60;
const MAX_EFFECTS: usize = 100;
const MAX_MANIFEST_ROWS: usize = 100;

#[derive(Template)]
#[template(path = "header.html")]
struct Header<'a> {
    summary: &'a Summary,
    package: Address,
    pickers: [Picker; 2],
    moves: Vec<Link>,
    formats: Vec<Link>,
    meaning: &'static str,
    findings: Vec<(&'a Finding, Option<(String, Place)>)>,
    effects: Vec<(&'a Effect, Place)>,
    unlisted_effects: Option<String>,
    remarks: Vec<String>,
    origins: Vec<String>,
    changelog: Option<Changelog>,
}

struct Picker {
    side: &'static str,
    versions: Vec<Link>,
    files: Vec<Link>,
}

struct Changelog {
    lines: Vec<String>,
    is_cut: bool,
    place: Place,
}

/// The index of the changelog among the changed files.
pub(super) fn changelog_of(summary: &Summary) -> Option<usize> {
    let is_changelog = |path: &str| {
        let name = path.split('.').next().unwrap_or_default().to_ascii_lowercase();
        matches!(name.as_str(), "changelog" | "changes" | "history" | "news" | "releases" | "release_notes")
    };
    summary
        .files
        .iter()
        .position(|it| is_changelog(&it.path) && it.kind == shipdiff_review::Kind::Docs && it.additions > 0)
}

/// `package` is missing if the registry was slow to list it, and the page does not wait for that.
pub(super) fn html(ctx: PageContext, package: Option<&Package>, changelog: Option<(usize, &View)>) -> String {
    let Summary { from, to, .. } = ctx.summary;
    let api = Address::pinned(from, to).in_api();
    let place = |finding: &Finding| {
        Some((
            finding.place()?,
            ctx.link_to_code(finding.path.as_ref()?, finding.line, finding.code.as_deref().unwrap_or_default()),
        ))
    };
    let Selection { listed, rest } = Selection::new(&ctx.summary.effects, MAX_EFFECTS);
    render(&Header {
        summary: ctx.summary,
        package: Address::package(to.ecosystem, &to.name),
        pickers: [picker("from", from, package.filter(|_| from.name == to.name)), picker("to", to, package)],
        moves: moves(from, to, package),
        formats: vec![
            Link::new("Browse files", Address::release(to)),
            Link::new("Patch", api.clone().below("patch")),
            Link::new("JSON", api),
        ],
        meaning: meaning(ctx.summary.outcome),
        findings: ctx.summary.findings.iter().map(|it| (it, place(it))).collect(),
        effects: listed
            .into_iter()
            .map(|effect| (effect, ctx.link_to_code(&effect.path, effect.line, &effect.code)))
            .collect(),
        unlisted_effects: rest,
        remarks: [from, to].into_iter().flat_map(Side::remarks).collect(),
        origins: [from, to].into_iter().filter_map(Side::origin).collect(),
        changelog: changelog.map(|(file, raw)| new_entries(ctx.link(&ctx.summary.files[file].path, None), raw)),
    })
}

fn picker(name: &'static str, side: &Side, package: Option<&Package>) -> Picker {
    let releases = package.map_or(&[][..], |it| &it.releases);
    let chosen = releases.iter().position(|it| it.version == side.version);
    let middle = chosen.unwrap_or(releases.len());
    let near = releases[middle.saturating_sub(PICKER_REACH)..releases.len().min(middle + PICKER_REACH)].iter().rev();
    let mut versions: Vec<_> = near.map(|it| it.version.as_str()).chain((name == "from").then_some("none")).collect();
    if !versions.contains(&side.version.as_str()) {
        versions.insert(0, &side.version);
    }
    let picks = chosen.iter().flat_map(|index| &releases[*index].artifacts).filter_map(|it| it.pick.as_ref());
    Picker {
        side: name,
        versions: versions.into_iter().map(|it| Link::new(it, it).current(it == side.version)).collect(),
        files: picks
            .map(|pick| Link::new(pick, format!("{}__{pick}", side.version)).current(Some(pick) == side.pick.as_ref()))
            .collect(),
    }
}

fn moves(from: &Side, to: &Side, package: Option<&Package>) -> Vec<Link> {
    let step = |text: &str, from: &str, version: &str| {
        Link::new(text, Address::package(to.ecosystem, &to.name).below(from).below(version))
    };
    let current = package.and_then(|package| Some((package, package.release(&to.version)?)));
    let previous = current.and_then(|(package, release)| package.previous(release));
    let next = current.and_then(|(package, release)| {
        let mut later = package.releases.iter().skip_while(|it| it.version != release.version).skip(1);
        later.find(|it| (release.prerelease || !it.prerelease) && !it.artifacts.is_empty())
    });
    let links = [
        from.digest.as_ref().map(|_| Link::new("Swap", Address::comparison(to, from))),
        previous.map(|it| step("Previous release", "prev", &it.version)),
        next.map(|it| step("Next release", &to.version, &it.version)),
    ];
    links.into_iter().flatten().collect()
}

fn new_entries(place: Place, raw: &View) -> Changelog {
    let masked = raw.sections[0].masked("");
    let diff = masked.as_ref().unwrap_or(&raw.sections[0]).diff(Whitespace::Compare);
    let added = diff.edits.iter().flat_map(|it| it.new.clone()).take(MAX_CHANGELOG_LINES);
    let lines = added
        .map(|index| String::from_utf8_lossy(diff.new.get(index).trim_ascii_end()).chars().take(400).collect())
        .collect();
    Changelog { lines, is_cut: diff.additions() > MAX_CHANGELOG_LINES, place }
}
