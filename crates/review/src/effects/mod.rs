//! What a release does that the one before it did not.
//!
//! ```text
//! flow ─► evaluate ─► scan ─► novelty ─► compare ─► listing
//!         values      sites   pairs      new, when  one entry for each
//! ```

mod addresses;
mod apis;
mod commands;
mod compare;
mod describe;
mod effect;
mod evaluate;
mod listing;
mod novelty;
mod package;
mod reach;
mod roots;
mod scan;
mod shell;
mod site;
mod value;

use foldhash::HashMap;
use shipdiff_diff::{Change, Lines};

pub use self::effect::{Effect, EffectKind, When};
pub(crate) use self::{
    addresses::AddressKind,
    listing::NewSite,
    roots::Launch,
    shell::is_shell_script,
    site::SiteRole,
    value::{Hole, Marks},
};
use self::{compare::Side, package::Package};
use crate::{
    Subject,
    facts::{Code, Facts},
    program::{Detail, Dialect},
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
    /// Where else a limit was reached, in words.
    limits: Vec<String>,
}

pub(crate) struct Input<'a, 'b> {
    pub subject: &'a Subject<'a>,
    pub changes: &'a [Change<'a>],
    pub facts: &'a Facts<'a>,
    /// The changed files that are code.
    pub code: Vec<(Change<'a>, &'b Code)>,
    pub launches: [&'b Launch<'a, 'b>; 2],
    pub is_test: &'b dyn Fn(&str) -> bool,
}

impl<'a> NewEffects<'a> {
    pub fn find(
        Input { subject, changes, facts, code, launches: [old_launch, new_launch], is_test }: Input<'a, '_>,
    ) -> Self {
        let mut old = Side { package: Package::new(subject.old, facts), launch: old_launch, changed: Vec::new() };
        let mut new = Side { package: Package::new(subject.new, facts), launch: new_launch, changed: Vec::new() };
        let code: Vec<_> = code.into_iter().filter(|(_, code)| !code.program.flow.nodes.is_empty()).collect();
        let before = crate::parallel::map_largest_first(
            code.clone(),
            |(_, code)| code.text.len(),
            |(change, code)| facts.code_in(code.dialect, change.old()?, Detail::default()).ok()?,
        );
        for ((change, code), before) in code.into_iter().zip(before) {
            new.changed.extend(new.package.add_code(change.path(), code).map(|module| (module, change)));
            let module = change.old().zip(before).and_then(|(file, code)| old.package.add_code(&file.path, &code));
            old.changed.extend(module.map(|module| (module, change)));
        }
        for change in changes.iter().filter(|change| {
            change.new().is_none() && Dialect::of(change.file()).is_some_and(|dialect| !dialect.is_declarations())
        }) {
            old.changed.extend(old.package.id_of(change.path()).map(|module| (module, *change)));
        }

        let (mut found, mut sites) = (Self::default(), Vec::new());
        let own_path = |path: &str| subject.new.file(path).map_or("", |file| &file.path);
        let comparison = compare::compare(&old, &new, is_test);
        for compare::Dated { located, when } in comparison.sites {
            let text = new.package.code(located.module).map(|code| code.text.clone()).unwrap_or_default();
            sites.push(NewSite {
                site: located.site.clone(),
                when,
                path: own_path(located.path),
                text,
                also_in: Vec::new(),
            });
        }
        for script in new_launch.installers.iter().filter(|file| is_shell_script(file)) {
            let was_run = old_launch.installers.iter().copied().find(|file| file.path == script.path);
            sites.extend(shell::new_sites(script, was_run));
        }
        for path in comparison.started_on_install.iter().map(|module| &new.package.file(*module).path) {
            let is_hook = new_launch.installers.iter().any(|file| file.path == *path);
            if let Some(script) = subject.new.file(path).filter(|file| !is_hook && is_shell_script(file)) {
                sites.extend(shell::new_sites(script, subject.old.file(path)));
            }
        }
        found.sites = listing::merge(sites);
        for (module, change) in &new.changed {
            let (scan, path) = (new.package.scan(*module), own_path(change.path()));
            found.unfinished.extend(scan.is_cut.then_some(path));
            if scan.cut_calls > 0 {
                found.limits.push(format!(
                    "in {path}, the operands of some calls ({}) were not followed to their end",
                    scan.cut_calls
                ));
            }
            if scan.has_more_addresses {
                found.limits.push(format!("{path} has more addresses than are examined"));
            }
        }
        if comparison.is_reach_cut {
            found
                .limits
                .insert(0, "more files are loaded on import than are followed, so `when` may be too late".into());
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
