//! One package of an update, with the way to the next and the previous.

use crate::http::pages::filters;
use askama::Template;
use axum::response::Response;
use shipdiff_analysis::kinds::When;
use shipdiff_base::{
    error::{Error, Result},
    plural::count,
};
use shipdiff_comparison::assessed::Sizes;
use shipdiff_domain::{address::Address, locked_package::LockedPackage};

use super::walk::{Effects, Name, Tick, Walk};
use super::your_code::Uses;
use crate::http::pages::notes::{self, Notes};
use crate::http::pages::{card::Place, evidence::FindingRow, layout::Visit};
use shipdiff_domain::impact::Harm;

const MAX_EFFECTS: usize = 100;

#[derive(Template)]
#[template(path = "update/step.html")]
struct Step<'a> {
    walk: &'a Walk<'a>,
    package: &'a LockedPackage,
    name: Name<'a>,
    /// From one. `None` if the filter hides it.
    position: Option<usize>,
    previous: Option<Address>,
    next: Option<Address>,
    tick: Tick,
    diff: Option<String>,
    findings: Vec<FindingRow<'a>>,
    effects: Option<Effects<'a>>,
    size: Option<String>,
    uses: Vec<Uses<'a>>,
    notes: Option<Notes<'a>>,
}

pub(super) fn page(walk: &Walk, index: usize, visit: &Visit) -> Result<Response> {
    let package = walk
        .report
        .packages
        .get(index)
        .ok_or_else(|| Error::not_found(format!("this update has no package {index}")))?;
    let position = walk.order.iter().position(|other| *other == index);
    let (before, after) = position.map_or((&[][..], &walk.order[..]), |at| (&walk.order[..at], &walk.order[at + 1..]));
    let tick = if walk.is_ticked(index) {
        walk.tick(&[index], "this package", walk.step(index))
    } else {
        let unticked = after.iter().chain(before).find(|other| !walk.is_ticked(**other));
        let next = unticked.map_or_else(|| walk.brief().with("at", "policy"), |next| walk.step(*next));
        walk.tick(&[index], if unticked.is_some() { "and go on" } else { "and finish" }, next)
    };
    let effects: Vec<_> = package.effects.iter().filter(|effect| effect.when != When::Test).collect();
    let row = |finding| FindingRow {
        finding,
        place: walk.link_to_finding(index, finding).map(Place::elsewhere),
        names_archive: package.artifacts.len() > 1,
    };
    let step = Step {
        walk,
        package,
        name: walk.name(index),
        position: position.map(|at| at + 1),
        previous: before.last().map(|other| walk.step(*other)),
        next: after.first().map(|other| walk.step(*other)),
        tick: tick.primary(),
        effects: (!effects.is_empty()).then(|| Effects::new(walk, index, &effects, MAX_EFFECTS)),
        diff: package.url.as_ref().map(|url| walk.link(index, url)),
        findings: package.findings.iter().map(row).collect(),
        size: package.sizes.as_ref().map(describe),
        uses: Uses::all(walk, &[index], &[Harm::Breaks, Harm::MayBreak, Harm::Deprecated, Harm::Edited]),
        notes: notes::of_package(package),
    };
    Ok(visit.page(&package.title(), &step))
}

fn describe(sizes: &Sizes) -> String {
    let code = sizes.code.as_ref().map(|code| format!(", {} of code to read", count(code.lines, "line")));
    count(sizes.changed_files, "changed file") + &code.unwrap_or_default()
}
