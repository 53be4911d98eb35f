//! `new-effect`: code that runs on install or import needs nobody to call it, and that is where an attack is put.
//!
//! For example, `execSync("id")` at the top of `index.js`, in a package that has always started processes.

use std::{collections::BTreeMap, hash::Hash};

use shipdiff_analysis::{
    apis::is_network_api,
    commands::{gives_a_foothold, is_notable},
    kinds::{EffectKind, When},
    sites::{Site, SiteRole},
};

use shipdiff_syntax::flow::TOP;

use crate::{
    effects::{Step, StepKind, listing::NewSite},
    findings::{context::Context, evidence::Evidence, finding::Rule, place::Place},
};

/// A longer constant that is evaluated is no test of what the language can do.
const MAX_PROBE_BYTES: usize = 80;

pub(super) struct NewEffect<'a> {
    /// The new sites of one kind. There is at least one, and the first is the riskiest.
    sites: Vec<&'a NewSite<'a>>,
    is_first_release: bool,
}

impl NewEffect<'_> {
    /// If the site itself is old, the new call that sets it running.
    fn new_call(&self) -> Option<&Step> {
        let NewSite { is_old, reached_by, .. } = self.sites[0];
        reached_by.iter().find(|step| *is_old && step.new && step.kind == StepKind::Call)
    }
}

impl Evidence for NewEffect<'_> {
    const RULE: Rule = Rule::NewEffect;

    fn identity(&self) -> impl Eq + Hash {
        self.sites[0].site.kind
    }

    fn place(&self, _: &Context) -> Place {
        let place = Place::of_site(self.sites[0]);
        match self.new_call().cloned() {
            Some(Step { path, line, column, code, .. }) => {
                Place { path: Some(path), line, column, code: Some(code), ..place }
            }
            None => place,
        }
    }

    fn message(&self) -> String {
        let NewSite { site, when, fed_by, is_old, reached_by, .. } = self.sites[0];
        let verb = if is_whole_environment(site) { "goes through the whole environment" } else { site.kind.verb() };
        let detail = site.detail.first().map(|detail| format!(": {detail}")).unwrap_or_default();
        let does = format!("{}{verb} (`{}`{detail})", if site.is_guess { "probably " } else { "" }, site.api);
        let what = match (self.new_call().and(reached_by.last()), fed_by) {
            (Some(old), _) => format!("this new call leads to code in {} that {does}", old.place()),
            (_, Some(path)) => format!("this code {does} because of the change in {path}"),
            _ if *is_old => format!("code that ran later now {does}"),
            _ if self.is_first_release => format!("its code {does}"),
            _ => format!("new code {does}"),
        };
        let time = match reached_by.first() {
            Some(Step { kind: StepKind::Module, path, .. }) => format!("on import of {path}"),
            _ if *when == When::Command => "as a command".to_owned(),
            _ => format!("on {when}"),
        };
        match self.sites.len() {
            1 => format!("{time}, {what}"),
            count => format!("{time}, {what}, the first of {count} such places"),
        }
    }
}

pub(super) fn check<'a>(context: &'a Context) -> Vec<NewEffect<'a>> {
    let is_first_release = context.is_first_release();
    let mut by_kind: BTreeMap<EffectKind, Vec<&NewSite>> = BTreeMap::new();
    for new in context.effects.sites.iter().filter(|new| new.site.kind.is_active()) {
        let matters = match new.when {
            When::Install => true,
            // A large package holds many programs, which nobody imports.
            When::Import if is_first_release && new.is_reached_by_path() => {
                matches!(new.site.role, SiteRole::Contacts(_))
                    || (new.site.kind == EffectKind::Eval
                        && new.site.function == TOP
                        && !is_usual_for_a_library(&new.site))
                    || (is_unusual_for_a_tool(&new.site) && !is_whole_environment(&new.site))
            }
            When::Import => !is_first_release || !is_usual_for_a_library(&new.site),
            When::Command if is_first_release && is_whole_environment(&new.site) => false,
            When::Command => is_unusual_for_a_tool(&new.site) && !context.is_stray(new.path),
            When::Call | When::Test => false,
        };
        if matters {
            by_kind.entry(new.site.kind).or_default().push(new);
        }
    }
    by_kind.into_values().map(|sites| NewEffect { sites, is_first_release }).collect()
}

fn is_whole_environment(site: &Site) -> bool {
    site.kind == EffectKind::SecretRead && site.detail.is_empty()
}

/// Libraries fill in what the language lacks, try what it can do, and look for their settings.
fn is_usual_for_a_library(site: &Site) -> bool {
    match site.kind {
        EffectKind::GlobalPatch => !is_network_api(&site.api),
        EffectKind::Eval => site.detail.first().is_some_and(|code| is_a_probe(code)),
        _ => is_whole_environment(site),
    }
}

/// Code that only tries some syntax has no string, imports nothing and calls nothing.
fn is_a_probe(code: &str) -> bool {
    let calls = |(at, _): (usize, &str)| {
        let before = code[..at].trim_end_matches([' ', '*']);
        let is_callee = before.ends_with(|last: char| last.is_alphanumeric() || "_$)].".contains(last));
        is_callee && !before.ends_with("function") && !before.ends_with("async") && !before.ends_with("return")
    };
    code.len() <= MAX_PROBE_BYTES
        && !code.contains(['"', '\'', '`', '…'])
        && !code.contains("import")
        && !code.match_indices('(').any(calls)
}

/// Whoever starts a tool expects it to write files and to start others. A new host has its own rule.
fn is_unusual_for_a_tool(site: &Site) -> bool {
    match &site.role {
        SiteRole::Starts(command) if site.kind == EffectKind::Process => is_notable(command.as_bytes()),
        SiteRole::Writes(path) | SiteRole::MakesExecutable(path) => gives_a_foothold(path.as_bytes()),
        _ => matches!(site.kind, EffectKind::SecretRead | EffectKind::EndlessLoop),
    }
}
