//! The facts about a comparison that stand above its files, each one line until it is opened.

use askama::Template;
use shipdiff_archive::Ecosystem;
use shipdiff_assess::{
    source::{SourceFile, SourceStatus},
    spot::Spot,
};
use shipdiff_base::plural::count;
use shipdiff_comparison::{side::Side, summary::Summary};
use shipdiff_domain::address::code_in_release;
use shipdiff_report::effects::Selection;

use super::{card::PageContext, evidence::EffectRow, filters, template::render};

const MAX_BUILT_ROWS: usize = 200;
const MAX_EFFECTS: usize = 100;
const MAX_MANIFEST_ROWS: usize = 100;

#[derive(Template)]
#[template(path = "drawers.html")]
struct Drawers<'a> {
    summary: &'a Summary,
    effects: Vec<EffectRow<'a>>,
    unlisted_effects: Option<String>,
    built: Vec<(&'a SourceFile, String)>,
    origins: Vec<String>,
    unexamined: Vec<&'a String>,
}

pub(super) fn html(ctx: PageContext) -> String {
    let Summary { from, to, effects, .. } = ctx.summary;
    let Selection { listed, rest } = Selection::new(effects, MAX_EFFECTS);
    let mut unexamined: Vec<_> = from.unexamined_artifacts.iter().chain(&to.unexamined_artifacts).collect();
    unexamined.sort();
    unexamined.dedup();
    render(&Drawers {
        summary: ctx.summary,
        effects: listed
            .into_iter()
            .map(|effect| EffectRow { effect, place: Some(ctx.link_to_code(effect.spot())) })
            .collect(),
        unlisted_effects: rest,
        built: built_files(ctx.summary),
        origins: [from, to].into_iter().filter_map(Side::origin).collect(),
        unexamined,
    })
}

fn built_files(summary: &Summary) -> Vec<(&SourceFile, String)> {
    let files = summary.source.iter().flat_map(|source| &source.files);
    let built = files.filter(|file| file.status == SourceStatus::Built && summary.position(&file.path).is_none());
    built.take(MAX_BUILT_ROWS).map(|file| (file, code_in_release(&summary.to, Spot::new(&file.path, None)))).collect()
}

/// `starts a process (3), uses the network (1)`, the riskiest first.
fn effects_gist(summary: &Summary) -> String {
    let mut counts: Vec<(_, usize)> = Vec::new();
    for effect in &summary.effects {
        match counts.iter_mut().find(|(kind, _)| *kind == effect.effect) {
            Some((_, count)) => *count += 1,
            None => counts.push((effect.effect, 1)),
        }
    }
    let counts = counts.iter().map(|(kind, count)| format!("{} ({count})", kind.verb()));
    let limit = (!summary.effect_limits.is_empty()).then(|| "was searched only in part".to_owned());
    limit.into_iter().chain(counts).collect::<Vec<_>>().join(", ")
}

fn manifest_gist(summary: &Summary) -> String {
    let changes = summary.telling_manifest().take(MAX_MANIFEST_ROWS);
    let changes: Vec<_> = changes.map(|change| format!("{} {}", change.subject(), change.describe())).collect();
    match changes.is_empty() {
        true => format!("no change to dependencies, install hooks or entry points · {}", summary.sizes()),
        false => format!("{}: {}", count(summary.telling_manifest().count(), "change"), changes.join(" · ")),
    }
}

fn published_gist(side: &Side) -> String {
    let unexamined = side.unexamined_artifacts.len();
    let date = side.published.as_deref().and_then(|time| time.split('T').next()).map(str::to_owned);
    let publisher = side.publisher.as_ref().map(|name| format!("by {name}"));
    let status = side.provenance.as_ref().map(|provenance| format!("({})", provenance.label()));
    let others = (unexamined > 0).then(|| format!("with {}, not examined", count(unexamined, "other download")));
    [date, publisher, status, others].into_iter().flatten().collect::<Vec<_>>().join(" ")
}
