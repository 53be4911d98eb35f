//! The top of the diff page: which releases, where to go from here, and what deserves attention.
use shipdiff_surface::report::ApiOverview;

use super::filters;
use std::{collections::BTreeMap, sync::Arc};

use askama::Template;
use shipdiff_analysis::kinds::When;
use shipdiff_assess::{
    effects::Effect,
    findings::{Finding, Severity},
    source::{SourceFile, SourceStatus},
};
use shipdiff_base::plural::count;
use shipdiff_comparison::{side::Side, summary::Summary};
use shipdiff_domain::{
    address::Address,
    event::{Event, EventType},
    inbox::EventState,
};
use shipdiff_registry::Package;
use shipdiff_report::{
    effects::{Selection, other_files},
    findings::meaning,
};

use super::{
    card::{PageContext, Place},
    notes::{self, Notes},
    stepping::Stepping,
    template::{Link, render},
};

/// How many versions on each side of the chosen one a picker offers. The package's page has them all.
const PICKER_REACH: usize = 100;
/// How many findings are shown before the reader asks for the rest.
const FIRST_FINDINGS: usize = 3;
const MAX_BUILT_ROWS: usize = 200;
const MAX_EFFECTS: usize = 100;
const MAX_MANIFEST_ROWS: usize = 100;

#[derive(Template)]
#[template(path = "header.html")]
struct Header<'a> {
    summary: &'a Summary,
    heading: String,
    package: Address,
    pickers: [Picker; 2],
    moves: Vec<Link>,
    stepping: Option<Stepping>,
    formats: Vec<Link>,
    meaning: &'static str,
    findings: Vec<PlacedFinding<'a>>,
    more_findings: Vec<PlacedFinding<'a>>,
    more_by_severity: Vec<(Severity, usize)>,
    effects_gist: String,
    manifest_gist: String,
    published_gist: String,
    unexamined: Vec<&'a String>,
    built: Vec<(&'a SourceFile, Address)>,
    effects: Vec<(&'a Effect, Place)>,
    unlisted_effects: Option<String>,
    remarks: Vec<String>,
    events: &'a [Event],
    origins: Vec<String>,
    tabs: Vec<Link>,
    notes: Notes<'a>,
}

type PlacedFinding<'a> = (&'a Finding, Option<(String, Place)>);

struct Picker {
    side: &'static str,
    versions: Vec<Link>,
    files: Vec<Link>,
}

/// `package` is missing if the registry was slow to list it, and the page does not wait for that.
pub(super) fn html(ctx: PageContext, package: Option<&Arc<Package>>, events: &[Event]) -> String {
    let stepping = package.and_then(|package| Stepping::of(ctx, package));
    let package = package.map(Arc::as_ref);
    let Summary { from, to, .. } = ctx.summary;
    let api = Address::pinned(from, to).in_api();
    let place = |finding: &Finding| {
        Some((
            finding.place()?,
            ctx.link_to_code(finding.path.as_ref()?, finding.line, finding.code.as_deref().unwrap_or_default()),
        ))
    };
    let Selection { listed, rest } = Selection::new(&ctx.summary.effects, MAX_EFFECTS);
    let (findings, more) = ctx.summary.findings.split_at(ctx.summary.findings.len().min(FIRST_FINDINGS));
    let mut more_by_severity = BTreeMap::new();
    for finding in more {
        *more_by_severity.entry(finding.severity).or_default() += 1;
    }
    let mut unexamined: Vec<_> = from.unexamined_artifacts.iter().chain(&to.unexamined_artifacts).collect();
    unexamined.sort();
    unexamined.dedup();
    render(&Header {
        summary: ctx.summary,
        heading: heading(from, to),
        package: Address::package(to.ecosystem, &to.name),
        pickers: [picker("from", from, package.filter(|_| from.name == to.name)), picker("to", to, package)],
        moves: moves(from, to, package),
        stepping,
        formats: vec![
            Link::new("Browse files", Address::release(to)),
            Link::new("Patch", api.clone().below("patch")),
            Link::new("JSON", api),
        ],
        meaning: meaning(ctx.summary.outcome),
        findings: findings.iter().map(|finding| (finding, place(finding))).collect(),
        more_findings: more.iter().map(|finding| (finding, place(finding))).collect(),
        more_by_severity: more_by_severity.into_iter().rev().collect(),
        effects_gist: effects_gist(ctx.summary),
        manifest_gist: manifest_gist(ctx.summary),
        published_gist: published_gist(to),
        unexamined,
        built: built_files(ctx.summary),
        effects: listed
            .into_iter()
            .map(|effect| (effect, ctx.link_to_code(&effect.path, effect.line, &effect.code)))
            .collect(),
        unlisted_effects: rest,
        events,
        remarks: [from, to].into_iter().flat_map(Side::warnings).collect(),
        origins: [from, to].into_iter().filter_map(Side::origin).collect(),
        tabs: tabs(&ctx.here(), false, ctx.summary.api.as_ref()),
        notes: notes::of(&ctx.summary.notes, to),
    })
}

/// There are none where there is no API to compare.
pub(super) fn tabs(diff: &Address, is_api: bool, api: Option<&ApiOverview>) -> Vec<Link> {
    let both = |_| {
        vec![Link::new("Files", diff).current(!is_api), Link::new("API", diff.clone().below("api")).current(is_api)]
    };
    api.map(both).unwrap_or_default()
}

/// Without the files' tags, which the pickers show.
pub(super) fn heading(from: &Side, to: &Side) -> String {
    if from.is_source() {
        return format!("{} {} against its source", to.name, to.version);
    }
    let bare = |side: &Side| Side::new(side.ecosystem, &side.name, &side.version);
    Side::title(&bare(from), &bare(to))
}

fn built_files(summary: &Summary) -> Vec<(&SourceFile, Address)> {
    let files = summary.source.iter().flat_map(|source| &source.files);
    let built = files.filter(|file| file.status == SourceStatus::Built && summary.position(&file.path).is_none());
    built.take(MAX_BUILT_ROWS).map(|file| (file, Address::release_line(&summary.to, &file.path, None))).collect()
}

/// `3 process, 1 network`, the riskiest first.
fn effects_gist(summary: &Summary) -> String {
    let mut counts: Vec<(_, usize)> = Vec::new();
    for effect in &summary.effects {
        match counts.iter_mut().find(|(kind, _)| *kind == effect.effect) {
            Some((_, count)) => *count += 1,
            None => counts.push((effect.effect, 1)),
        }
    }
    let counts = counts.iter().map(|(kind, count)| format!("{count} {}", kind.to_string().replace('-', " ")));
    let limit = (!summary.effect_limits.is_empty()).then(|| "search cut short".to_owned());
    limit.into_iter().chain(counts).collect::<Vec<_>>().join(", ")
}

fn manifest_gist(summary: &Summary) -> String {
    let changes = summary.telling_manifest().take(MAX_MANIFEST_ROWS);
    let changes: Vec<_> =
        changes.map(|change| format!("{} {} {}", change.field.label(), change.name, change.describe())).collect();
    match changes.is_empty() {
        true => format!("no change to dependencies, install hooks or entry points · {}", summary.sizes()),
        false => format!("{}: {}", count(summary.telling_manifest().count(), "change"), changes.join(" · ")),
    }
}

fn published_gist(side: &Side) -> String {
    let date = side.published.as_deref().and_then(|time| time.split('T').next()).map(str::to_owned);
    let publisher = side.publisher.as_ref().map(|name| format!("by {name}"));
    let status = side.provenance.as_ref().map(|provenance| format!("({})", provenance.label()));
    [date, publisher, status].into_iter().flatten().collect::<Vec<_>>().join(" ")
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
    let artifacts = chosen.iter().flat_map(|index| &releases[*index].artifacts);
    let mut picks: Vec<_> = artifacts.filter_map(|artifact| artifact.pick.as_ref()).collect();
    picks.extend(side.pick.as_ref().filter(|pick| !picks.contains(pick)));
    Picker {
        side: name,
        versions: versions.into_iter().map(|it| Link::new(it, it).current(it == side.version)).collect(),
        files: picks
            .into_iter()
            .map(|pick| Link::new(pick, format!("{}__{pick}", side.version)).current(Some(pick) == side.pick.as_ref()))
            .collect(),
    }
}

/// "Previous" ends where this comparison starts, and "next" starts where it ends. The side that they share keeps its
/// file, so that the other side gets the same kind.
fn moves(from: &Side, to: &Side, package: Option<&Package>) -> Vec<Link> {
    if from.is_source() {
        return vec![Link::new(
            "What changed in it",
            Address::package(to.ecosystem, &to.name).below("prev").below(&to.label()),
        )];
    }
    let mut links = Vec::new();
    links.extend(from.digest.as_ref().map(|_| Link::new("Swap", Address::comparison(to, from))));
    let Some(package) = package else { return links };
    let index = |side: &Side| {
        package.releases.iter().position(|release| side.name == to.name && release.version == side.version)
    };
    let Some(to_index) = index(to) else { return links };
    let (earlier, later, last_index) = match index(from) {
        Some(from_index) if from_index > to_index => (to, from, from_index),
        _ => (from, to, to_index),
    };
    let step = |text, from: &str, version: &str| {
        Link::new(text, Address::package(to.ecosystem, &to.name).below(from).below(version))
    };
    if index(earlier).is_some() {
        links.push(step("Previous release", "prev", &earlier.label()));
    }
    let is_prerelease = package.releases[last_index].prerelease;
    let mut newer = package.releases[last_index + 1..].iter();
    let next = newer.find(|release| (is_prerelease || !release.prerelease) && !release.artifacts.is_empty());
    links.extend(next.map(|release| step("Next release", &later.label(), &release.version)));
    links
}
