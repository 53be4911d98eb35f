//! Finds the sites that are new in a release, or that newly run before anyone calls them.

use std::cell::LazyCell;

use aho_corasick::AhoCorasick;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use shipdiff_diff::Change;

use super::{
    EffectKind, When,
    novelty::{self, Located, Originals},
    package::{ModuleId, Package},
    reach::{self, Reached, Target},
    roots::{self, Launch},
    scan,
    site::SiteRole,
};
use crate::{facts::is_among_tests, program::Dialect};

/// How many unchanged files of the old release are parsed to see whether it had an address, or the original of a copy.
const MAX_WITNESSES: usize = 64;

pub(super) struct Side<'a> {
    pub package: Package<'a>,
    pub launch: &'a Launch<'a, 'a>,
    /// The files of code that differ, each with its change.
    pub changed: Vec<(ModuleId, Change<'a>)>,
}

pub(super) struct Dated<'a> {
    pub located: Located<'a>,
    pub when: When,
}

pub(super) struct Comparison<'a> {
    pub sites: Vec<Dated<'a>>,
    /// The files that the code of an install hook names in its commands.
    pub started_on_install: Vec<ModuleId>,
    /// Whether a limit kept it from being known of some functions that they run early.
    pub is_reach_cut: bool,
}

impl Side<'_> {
    fn sites(&self) -> Vec<Located<'_>> {
        let scans = crate::parallel::map_largest_first(
            self.changed.clone(),
            |(module, _)| self.package.file(*module).contents.len(),
            |(module, change)| {
                self.package
                    .scan(module)
                    .sites
                    .iter()
                    .map(|site| Located { module, path: change.path(), site })
                    .collect::<Vec<_>>()
            },
        );
        scans.into_iter().flatten().collect()
    }

    fn sites_in(&self, module: ModuleId) -> impl Iterator<Item = Located<'_>> {
        let path = &self.package.file(module).path;
        self.package.scan(module).sites.iter().map(move |site| Located { module, path, site })
    }

    fn modules(&self) -> HashSet<ModuleId> {
        self.changed.iter().map(|(module, _)| *module).collect()
    }

    fn import_roots(&self, is_test: &dyn Fn(&str) -> bool) -> Vec<Target> {
        let importable = self.changed.iter().filter(|(_, change)| !is_test(change.path())).map(|(module, _)| *module);
        roots::on_import(&self.package, self.launch, &importable.collect())
    }

    /// The same function of an unchanged file, in the other release.
    fn counterpart(&self, target: Target, other: &Self) -> Option<Target> {
        Some(Target { module: other.package.id_of(&self.package.file(target.module).path)?, ..target })
    }
}

fn target(located: Located) -> Target {
    Target { module: located.module, function: located.site.function }
}

pub(super) fn compare<'a>(old: &'a Side<'a>, new: &'a Side<'a>, is_test: &dyn Fn(&str) -> bool) -> Comparison<'a> {
    let (old_sites, new_sites) = rayon::join(|| old.sites(), || new.sites());
    let mut partners = novelty::pair(&old_sites, &new_sites);
    add_originals(old, new, &old_sites, &new_sites, &mut partners);

    // Most releases need no look at their unchanged files, so the changed ones are walked alone first.
    let (old_changed, new_changed) = (old.modules(), new.modules());
    let (old_roots, new_roots) = (old.import_roots(is_test), new.import_roots(is_test));
    let old_near = reach::walk(&old.package, old_roots.clone(), |module| old_changed.contains(&module));
    let new_near = reach::walk(&new.package, new_roots.clone(), |module| new_changed.contains(&module));
    let old_import = LazyCell::new(|| reach::walk(&old.package, old_roots, |_| true));
    let new_import = LazyCell::new(|| reach::walk(&new.package, new_roots, |_| true));
    let new_install = reach::walk(&new.package, roots::on_install(&new.package, new.launch), |_| true);
    let old_install =
        LazyCell::new(|| reach::walk(&old.package, roots::on_install(&old.package, old.launch), |_| true));

    let old_frontier: HashSet<_> = old_near.frontier.iter().collect();
    let is_fresh =
        |target: &&Target| new.counterpart(**target, old).is_none_or(|target| !old_frontier.contains(&target));
    let woken = reach::walk(&new.package, new_near.frontier.iter().filter(is_fresh).copied().collect(), |_| true);

    let has = |reached: &Reached, target: Target| reached.functions.contains(&target);
    let runs_sooner = |located: Located, before: Option<Target>| {
        let (now, was) = (target(located), |reached: &Reached| before.is_some_and(|before| has(reached, before)));
        if !located.site.kind.is_active() {
            None
        } else if has(&new_install, now) {
            (!was(&old_install)).then_some(When::Install)
        } else {
            let is_early = has(&new_near, now) || has(&woken, now);
            (is_early && !was(&old_near) && !was(&old_import) && !was(&old_install)).then_some(When::Import)
        }
    };
    let when = |located: Located| match target(located) {
        now if has(&new_install, now) => When::Install,
        _ if is_test(located.path) => When::Test,
        now if has(&new_near, now) || has(&new_import, now) => When::Import,
        _ => When::Call,
    };

    let known_addresses = known_addresses(old, &old_sites, &new_sites, &partners);
    let mut sites = Vec::new();
    for (&located, partner) in new_sites.iter().zip(partners) {
        let when = match (&located.site.role, partner) {
            (SiteRole::Names(_, name), _) if located.site.hidden.is_none() && known_addresses.contains(name) => None,
            (_, Some(partner)) => runs_sooner(located, Some(target(partner))),
            (_, None) => Some(when(located)),
        };
        sites.extend(when.map(|when| Dated { located, when }));
    }
    let mut unchanged: Vec<_> =
        woken.functions.iter().chain(&new_install.functions).map(|target| target.module).collect();
    unchanged.sort_unstable();
    unchanged.dedup();
    for located in
        unchanged.into_iter().filter(|module| !new_changed.contains(module)).flat_map(|module| new.sites_in(module))
    {
        sites.extend(runs_sooner(located, new.counterpart(target(located), old)).map(|when| Dated { located, when }));
    }
    let is_reach_cut =
        woken.is_cut || new_install.is_cut || LazyCell::get(&new_import).is_some_and(|reached| reached.is_cut);
    let hooked: HashSet<_> = new_install.functions.iter().map(|target| target.module).collect();
    let commands = hooked
        .into_iter()
        .flat_map(|module| new.sites_in(module))
        .filter(|located| has(&new_install, target(*located)));
    let mut started_on_install: Vec<_> =
        commands.flat_map(|located| reach::named_files(&new.package, located.module, located.site)).collect();
    started_on_install.sort_unstable();
    started_on_install.dedup();
    Comparison { sites, started_on_install, is_reach_cut }
}

/// A file that is added may be a further build of code that the old release has, in a file that has not changed.
fn add_originals<'a>(
    old: &'a Side<'a>,
    new: &Side,
    old_sites: &[Located<'a>],
    new_sites: &[Located],
    partners: &mut [Option<Located<'a>>],
) {
    let added: HashSet<_> =
        new.changed.iter().filter(|(_, change)| change.old().is_none()).map(|(module, _)| *module).collect();
    let is_open = |index: &usize| {
        partners[*index].is_none()
            && added.contains(&new_sites[*index].module)
            && new_sites[*index].site.kind != EffectKind::Address
    };
    let open: Vec<_> = (0..new_sites.len()).filter(is_open).collect();
    let names = open.iter().filter_map(|index| new_sites[*index].site.api.rsplit('.').next());
    let mut originals = Originals::default();
    let witnesses = witnesses(old, names.collect());
    witnesses.par_iter().for_each(|module| _ = old.package.scan(*module));
    old_sites
        .iter()
        .copied()
        .chain(witnesses.into_iter().flat_map(|module| old.sites_in(module)))
        .for_each(|site| originals.add(site));
    for index in open {
        partners[index] = originals.of(new_sites[index].site);
    }
}

/// The smallest unchanged files of code in the old release that spell each word.
fn witnesses(old: &Side, words: HashSet<&str>) -> Vec<ModuleId> {
    let mut words = Vec::from_iter(words);
    words.sort_unstable();
    let Some(finder) = AhoCorasick::new(&words).ok().filter(|_| !words.is_empty()) else { return Vec::new() };
    let (files, changed) = (old.package.files.files(), old.modules());
    let is_witness = |module: &ModuleId| {
        !changed.contains(module)
            && !is_among_tests(&old.package.file(*module).path)
            && Dialect::of(old.package.file(*module)).is_some_and(|dialect| !dialect.is_declarations())
    };
    let spelled = |module: ModuleId| {
        let found: HashSet<_> =
            finder.find_iter(&old.package.file(module).contents).map(|found| found.pattern()).collect();
        (!found.is_empty()).then_some((module, found))
    };
    let mut found: Vec<_> =
        (0..files.len() as ModuleId).into_par_iter().filter(is_witness).filter_map(spelled).collect();
    found.sort_by_key(|(module, _)| files[*module as usize].contents.len());
    // No one word may use up the allowance.
    let mut counts: HashMap<_, usize> = HashMap::default();
    let share = (MAX_WITNESSES / words.len()).max(4);
    let mut is_needed = |words: &HashSet<_>| {
        words.iter().filter(|word| *counts.entry(**word).and_modify(|count| *count += 1).or_insert(1) <= share).count()
            > 0
    };
    found.into_iter().filter(|(_, words)| is_needed(words)).map(|(module, _)| module).take(MAX_WITNESSES).collect()
}

/// The hosts and other addresses in question that a string of the old release names.
fn known_addresses(
    old: &Side,
    old_sites: &[Located],
    new_sites: &[Located],
    partners: &[Option<Located>],
) -> HashSet<String> {
    let name = |located: &Located<'_>| match &located.site.role {
        SiteRole::Names(_, name) => Some(name.clone()),
        _ => None,
    };
    let mut known: HashSet<_> =
        old_sites.iter().filter(|located| !is_among_tests(located.path)).filter_map(name).collect();
    let unpaired = new_sites.iter().zip(partners).filter(|(_, partner)| partner.is_none());
    let open: Vec<_> = unpaired.filter_map(|(located, _)| name(located)).filter(|name| !known.contains(name)).collect();
    let flows: Vec<_> = witnesses(old, open.iter().map(String::as_str).collect())
        .into_par_iter()
        .filter_map(|module| old.package.flow(module))
        .collect();
    known.extend(flows.into_iter().flat_map(scan::addresses_in).map(|(.., address)| address.name.to_ascii_lowercase()));
    known
}
