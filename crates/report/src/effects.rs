//! The new effects of a release, each with its code.

use shipdiff_analysis::kinds::When;
use shipdiff_assess::effects::Effect;
use shipdiff_base::plural::count;

use crate::{page::Page, style::Colour};

/// The effects that a report lists, and a sentence for the rest. They come riskiest first.
pub struct Selection<'a> {
    pub listed: Vec<&'a Effect>,
    pub rest: Option<String>,
}

impl<'a> Selection<'a> {
    pub fn new(effects: &'a [Effect], max: usize) -> Self {
        let (in_tests, mut listed): (Vec<_>, Vec<_>) = effects.iter().partition(|effect| effect.when == When::Test);
        let unlisted = listed.drain(max.min(listed.len())..).count();
        let counts = [(unlisted, "less risky"), (in_tests.len(), "in tests that nothing loads")];
        let parts: Vec<_> = counts.iter().filter(|(n, _)| *n > 0).map(|(n, which)| format!("{n} {which}")).collect();
        let rest = (!parts.is_empty()).then(|| format!("Not listed: {}. The JSON has them all.", parts.join(", and ")));
        Self { listed, rest }
    }
}

/// What other files have to do with it: `because of the change in a.json; also in b.js`.
pub fn other_files(effect: &Effect) -> Option<String> {
    let cause = effect.fed_by.as_ref().map(|path| format!("because of the change in {path}"));
    let copies = match &effect.also_in[..] {
        [] => None,
        [only] => Some(format!("also in {only}")),
        [first, rest @ ..] => Some(format!("also in {first} and {}", count(rest.len(), "more file"))),
    };
    let remarks: Vec<_> = cause.into_iter().chain(copies).collect();
    (!remarks.is_empty()).then(|| remarks.join("; "))
}

pub(super) fn write(effects: &[Effect], limits: &[String], max: usize, page: &mut Page) {
    if effects.is_empty() && limits.is_empty() {
        return page.heading("No new effects were found.");
    }
    page.heading(&format!("New effects, {}", effects.len()));
    let Selection { listed, rest } = Selection::new(effects, max);
    listed.into_iter().for_each(|effect| write_one(effect, page));
    rest.iter().for_each(|rest| page.line(Colour::Dim, &format!("  {rest}")));
    limits.iter().for_each(|limit| page.line(Colour::Yellow, &format!("  Stopped early: {limit}")));
}

fn write_one(effect: &Effect, page: &mut Page) {
    let colour = if effect.when <= When::Import && effect.effect.is_active() { Colour::Yellow } else { Colour::None };
    let copies = other_files(effect).map(|files| format!(" ({files})")).unwrap_or_default();
    page.line(colour, &format!("  {}  {}{copies}", effect.title(), effect.place()));
    if !effect.code.is_empty() {
        page.line(Colour::Cyan, &format!("    | {}", effect.code));
    }
    for detail in effect.unseen_detail() {
        page.line(Colour::None, &format!("    = {detail}"));
    }
    effect.way().iter().for_each(|way| page.line(Colour::Dim, &format!("    {way}")));
}
