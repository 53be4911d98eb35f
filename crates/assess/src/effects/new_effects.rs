//! The effects that are new in a release.

use foldhash::HashMap;
use shipdiff_analysis::kinds::When;
use shipdiff_diff::Lines;
use shipdiff_syntax::module::Failure;

use super::{
    difference::{Dated, Releases},
    effect::Effect,
    listing::{NewSite, merge},
    witness::{Arrival, Witnesses},
};

/// The rules see all of them, but no more are listed.
const MAX_LISTED: usize = 1000;
const MAX_NOTES: usize = 10;

#[derive(Default)]
pub(crate) struct NewEffects<'a> {
    /// The riskiest first.
    pub sites: Vec<NewSite<'a>>,
    /// The files that a limit kept from being examined to their end.
    pub unfinished: Vec<&'a str>,
    /// The unchanged files that newly run, and could not be parsed.
    pub unparsed: Vec<(&'a str, Failure)>,
    /// Where else a limit was reached, in words.
    limits: Vec<String>,
}

impl<'a> NewEffects<'a> {
    pub fn find<'r>(releases: &Releases<'r, 'a>) -> Self
    where
        'a: 'r,
    {
        let (difference, modules) = (releases.difference(), &releases.new.modules);
        let new_site = |Dated { located, when, stage, is_old, fed_by }| {
            let file = modules.file(located.module);
            let text = modules.code(located.module).map_or(&file.contents, |code| &code.text).clone();
            let arrival = stage.map(|stage| Arrival { stage, function: located.function(), span: located.site.span });
            let (site, path) = (located.site.clone(), file.path.as_str());
            NewSite { site, when, path, text, also_in: Vec::new(), fed_by, is_old, arrival, reached_by: Vec::new() }
        };
        let mut found = Self { sites: merge(difference.sites.into_iter().map(new_site).collect()), ..Self::default() };
        let mut witnesses = Witnesses::new(releases, &difference.times);
        for new in found.sites.iter_mut().take(MAX_LISTED).filter(|new| new.when <= When::Command) {
            new.reached_by = new.arrival.map(|arrival| witnesses.steps_to(arrival, new.is_old)).unwrap_or_default();
        }
        for module in releases.scope.new.changed.iter().chain(&difference.unexamined).copied() {
            let scan = releases.new.scan(module);
            let (limits, path) = (scan.limits, modules.file(module).path.as_str());
            if let Some(failure) = &scan.failure {
                found.unparsed.push((path, failure.clone()));
            }
            if limits.is_cut {
                found.unfinished.push(path);
            }
            if limits.cut_calls > 0 {
                let count = limits.cut_calls;
                found
                    .limits
                    .push(format!("in {path}, the operands of some calls ({count}) were not followed to their end"));
            }
            if limits.has_more_addresses {
                found.limits.push(format!("{path} has more addresses than are examined"));
            }
        }
        for module in releases.scope.new.importers.iter().filter(|module| !difference.unexamined.contains(module)) {
            if !releases.new.scan(*module).is_whole() {
                found
                    .limits
                    .push(format!("{} may use a changed file, and was not examined whole", modules.file(*module).path));
            }
        }
        found
    }

    pub fn list(&self) -> Vec<Effect> {
        let mut lines: HashMap<&str, Lines> = HashMap::default();
        let listed = self.sites.iter().take(MAX_LISTED).map(|new| {
            let lines = lines.entry(new.path).or_insert_with(|| Lines::new(&new.text));
            new.to_effect(lines.index_at((new.site.span.start as usize).min(new.text.len().saturating_sub(1))) + 1)
        });
        listed.collect()
    }

    /// Where the analysis stopped, in words.
    pub fn limits(&self) -> Vec<String> {
        let unlisted = self.sites.len().saturating_sub(MAX_LISTED);
        let mut notes =
            Vec::from_iter((unlisted > 0).then(|| format!("the {unlisted} least risky effects are not listed")));
        notes.extend(self.limits.iter().take(MAX_NOTES).cloned());
        if self.limits.len() > MAX_NOTES {
            notes.push(format!("a limit was reached in {} more files", self.limits.len() - MAX_NOTES));
        }
        notes
    }
}
