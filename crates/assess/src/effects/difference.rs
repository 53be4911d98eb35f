//! Finds the sites that the new release has and the old one lacks, or that run earlier than they did.

use foldhash::{HashMap, HashSet};
use shipdiff_analysis::{
    graph::{Reach, is_among_tests},
    id::{ModuleId, Target},
    kinds::{EffectKind, When},
    release::Release,
    sites::SiteRole,
};
use shipdiff_syntax::module::Loader;

use super::{
    novelty::{Located, Originals, is_copy_of, pair},
    scope::Scope,
    timeline::{Stage, Timeline},
    times::Times,
};

/// A site of the new release that is news.
pub struct Dated<'r> {
    pub located: Located<'r>,
    pub when: When,
    /// `None` if nothing of the package sets it running.
    pub stage: Option<Stage>,
    /// Whether the old release has it too, and runs it later.
    pub is_old: bool,
    /// If the site's own file has not changed, one that has and that gives it its operands or sets it running.
    pub fed_by: Option<String>,
}

pub struct Difference<'r, 'a> {
    pub times: Times<'r, 'a>,
    pub sites: Vec<Dated<'r>>,
    /// The unchanged modules that newly run on install or import, and that could not be examined whole.
    pub unexamined: Vec<ModuleId>,
}

/// For so many sites, the change that feeds each is looked for. That works each out a second time.
const MAX_TRACED: usize = 100;

pub struct Releases<'r, 'a> {
    pub old: &'r Release<'a>,
    pub new: &'r Release<'a>,
    pub scope: &'r Scope<'a>,
    /// Whether the file at a path of the new release is a test that nothing loads.
    pub is_test: &'r dyn Fn(&str) -> bool,
}

impl<'r, 'a> Releases<'r, 'a> {
    pub fn difference(&self) -> Difference<'r, 'a> {
        let Self { old, new, scope, .. } = *self;
        // A scan of the new release serves for the old one too, unless it read something that changed.
        rayon::join(|| new.scan_all(scope.new.modules().collect()), || old.scan_all(scope.old.changed.clone()));
        let times = self.times();

        let mut unchanged: Vec<_> =
            times.woken.iter().chain([times.after.near(Stage::Install)]).flat_map(Reach::modules).collect();
        unchanged.retain(|module| !scope.new.has(*module));
        unchanged.extend(&scope.new.importers);
        unchanged.sort_unstable();
        unchanged.dedup();
        let with_sites = unchanged.iter().filter(|module| !new.scan(**module).sites.is_empty());
        let mut old_modules = scope.old.changed.clone();
        old_modules.extend(with_sites.filter_map(|module| self.in_old(*module)));
        old.scan_all(old_modules.clone());
        let old_sites = self.sites_in(old, old_modules.into_iter());
        let mut new_sites = self.sites_in(new, scope.new.changed.iter().chain(&unchanged).copied());
        new_sites.retain(|located| match located.module.loader {
            // Nothing tells what else a shell script is for.
            Loader::Shell => {
                [Stage::Install, Stage::Command].iter().any(|stage| times.after.near(*stage).has(located.function()))
            }
            _ => !new.modules.is_stub(located.module) || times.stage_of(located.function()).is_some(),
        });

        let mut partners = pair(&old_sites, &new_sites);
        self.pair_across_versions(&old_sites, &new_sites, &mut partners);
        self.pair_with_originals(&old_sites, &new_sites, &mut partners);
        let known_addresses = self.known_addresses(&old_sites, &new_sites, &partners);

        let (mut sites, mut traced) = (Vec::new(), 0);
        for (located, partner) in new_sites.into_iter().zip(partners) {
            let stage = match (plain_address(located), partner) {
                (Some(address), _) if known_addresses.contains(address) => continue,
                (_, Some(partner)) => match runs_earlier(&times, located, partner) {
                    None => continue,
                    earlier => earlier,
                },
                (_, None) => stage_of_new_site(&times, located),
            };
            let when = match stage {
                Some(Stage::Install) => When::Install,
                _ if (self.is_test)(located.path) => When::Test,
                _ => stage.map_or(When::Call, Stage::when),
            };
            let is_unchanged = !scope.changed_paths.contains(located.path);
            traced += usize::from(is_unchanged && when <= When::Import);
            let may_trace = is_unchanged && (if when <= When::Import { traced } else { sites.len() }) <= MAX_TRACED;
            let fed_by = if may_trace { self.change_behind(&times, located, partner.is_none()) } else { None };
            sites.push(Dated { located, when, stage, is_old: partner.is_some(), fed_by });
        }
        unchanged.retain(|module| self.is_newly_loaded_unexamined(&times, *module));
        Difference { times, sites, unexamined: unchanged }
    }

    fn times(&self) -> Times<'r, 'a> {
        let Self { old, new, scope, is_test } = *self;
        let after = Timeline::new([new, old], &scope.new, move |module| is_test(&new.modules.file(module).path));
        let before = Timeline::new([old, new], &scope.old, move |module| {
            is_test(scope.new_path(&old.modules.file(module).path))
        });
        let known_before = before.when_imported(&self.telling_importers(after.near(Stage::Importer)));
        let mut taken_before = HashSet::default();
        let woken = Stage::ALL.map(|stage| {
            if stage == Stage::Program {
                return Reach::default();
            }
            let known = if stage == Stage::Importer { &known_before } else { before.near(stage) };
            taken_before.extend(known.frontier.iter().map(|step| step.to));
            let was_taken = |to: Target| {
                self.in_old(to.module).is_some_and(|module| taken_before.contains(&Target { module, ..to }))
            };
            new.reach(after.near(stage).frontier.iter().filter(|step| !was_taken(step.to)).copied(), |_| true)
        });
        Times { before, after, known_before, woken }
    }

    /// The old release's copies of the importers from which `reach` first comes to an active site, or leaves the scope.
    /// If they did the same before, which they mostly did, no other importer needs a look.
    fn telling_importers(&self, reach: &Reach) -> Vec<ModuleId> {
        let mut exits = HashSet::default();
        let steps_out = reach.frontier.iter().filter(|step| exits.insert(step.to));
        let mut pending: Vec<_> = steps_out.filter_map(|step| step.from).collect();
        let sites = self.sites_in(self.new, self.scope.new.modules()).into_iter();
        pending.extend(sites.filter(|located| located.site.kind.is_active()).map(|located| located.function()));

        let (mut seen, mut importers) = (HashSet::default(), Vec::new());
        while let Some(function) = pending.pop() {
            if !reach.has(function) || !seen.insert(function) {
                continue;
            }
            match reach.caller_of(function) {
                Some(caller) => pending.push(caller),
                None => importers.extend(self.in_old(function.module)),
            }
        }
        importers
    }

    /// The same module of an unchanged file, in the old release.
    fn in_old(&self, module: ModuleId) -> Option<ModuleId> {
        self.old.modules.id(&self.new.modules.file(module).path, module.loader)
    }

    fn sites_in(&self, release: &'r Release<'a>, modules: impl Iterator<Item = ModuleId>) -> Vec<Located<'r>> {
        let mut sites = Vec::new();
        for module in modules {
            let own_path = release.modules.file(module).path.as_str();
            let path = if std::ptr::eq(release, self.old) { self.scope.new_path(own_path) } else { own_path };
            sites.extend(release.scan(module).sites.iter().map(|site| Located { module, path, site }));
        }
        sites
    }

    /// A call that has the release's version among its operands is the call that it was.
    fn pair_across_versions(
        &self,
        old_sites: &[Located<'r>],
        new_sites: &[Located],
        partners: &mut [Option<Located<'r>>],
    ) {
        let taken: HashSet<_> = partners.iter().flatten().map(|old| std::ptr::from_ref(old.site)).collect();
        let mut free = HashMap::<_, Vec<_>>::default();
        for old in old_sites.iter().filter(|old| !taken.contains(&std::ptr::from_ref(old.site))) {
            if let Some(key) = old.site.key_in_version(self.old.version, self.new.version) {
                free.entry((old.path, key)).or_default().push(*old);
            }
        }
        for (new, partner) in new_sites.iter().zip(partners).filter(|(_, partner)| partner.is_none()) {
            let key = new.site.key_in_version(self.new.version, self.new.version);
            *partner = key.and_then(|key| free.get_mut(&(new.path, key))?.pop());
        }
    }

    /// A file that is added may be a further build of code that the old release has.
    fn pair_with_originals(
        &self,
        old_sites: &[Located<'r>],
        new_sites: &[Located],
        partners: &mut [Option<Located<'r>>],
    ) {
        let had_file: HashSet<_> = self
            .scope
            .old
            .changed
            .iter()
            .map(|module| self.scope.new_path(&self.old.modules.file(*module).path))
            .collect();
        let is_added = |path: &str| !had_file.contains(path) && self.old.files.file(path).is_none();
        let originals = Originals::of(old_sites);
        let mut open = Vec::new();
        for (new, partner) in new_sites.iter().zip(partners) {
            if partner.is_none() && new.site.kind != EffectKind::Address && is_added(new.path) {
                *partner = originals.find(new.site);
                open.extend(partner.is_none().then_some((new.site, partner)));
            }
        }
        let copies: Vec<_> = open.iter().map(|(site, _)| *site).collect();
        for ((_, partner), original) in open.into_iter().zip(self.old.originals_of(&copies, is_copy_of)) {
            *partner =
                original.map(|(module, site)| Located { module, path: &self.old.modules.file(module).path, site });
        }
    }

    /// Of the hosts and other addresses in question, those that a string of the old release names.
    fn known_addresses(
        &self,
        old_sites: &[Located<'r>],
        new_sites: &[Located<'r>],
        partners: &[Option<Located>],
    ) -> HashSet<&'r str> {
        let outside_tests = old_sites.iter().filter(|old| !is_among_tests(old.path));
        let mut known: HashSet<_> = outside_tests.filter_map(|old| address(*old)).collect();
        let unpaired = new_sites.iter().zip(partners).filter(|(_, partner)| partner.is_none());
        let mut open: Vec<_> =
            unpaired.filter_map(|(new, _)| plain_address(*new)).filter(|name| !known.contains(name)).collect();
        open.sort_unstable();
        open.dedup();
        known.extend(self.old.addresses_among(&open));
        known
    }

    /// `has_new_operands` says that the site itself differs, and does not only run earlier.
    fn change_behind(&self, times: &Times, located: Located, has_new_operands: bool) -> Option<String> {
        let is_changed = |path: &str| self.scope.changed_paths.contains(path);
        if has_new_operands {
            let sources = self.new.files_behind(located.module, located.site);
            let is_manifest = |path: &String| path.ends_with("package.json");
            if let Some(source) = sources.into_iter().filter(|path| is_changed(path)).min_by_key(is_manifest) {
                return Some(source);
            }
        }
        let callers = times.callers(times.stage_of(located.function())?, located.function());
        let mut paths = callers.map(|caller| self.new.modules.file(caller.module).path.as_str());
        paths.find(|path| is_changed(path)).map(str::to_owned)
    }

    fn is_newly_loaded_unexamined(&self, times: &Times, module: ModuleId) -> bool {
        if self.new.scan(module).is_whole() {
            return false;
        }
        [Target::top, Target::program].into_iter().any(|start| {
            let ran_by = |stage| self.in_old(module).is_some_and(|old| times.ran_by(stage, start(old)));
            times.stage_of(start(module)).is_some_and(|stage| stage != Stage::Program && !ran_by(stage))
        })
    }
}

fn stage_of_new_site(times: &Times, located: Located) -> Option<Stage> {
    let stage = times.stage_of(located.function());
    if located.site.kind.is_active() && stage.is_none_or(|stage| stage >= Stage::Command) {
        // A file outside the scope can lead back into it, by a name that only its values tell.
        return times.after.stage_up_to(Stage::Entry, located.function()).or(stage);
    }
    stage
}

/// An old call is worth reporting again if it now runs earlier than it did.
fn runs_earlier(times: &Times, new: Located, old: Located) -> Option<Stage> {
    if !new.site.kind.is_active() {
        return None;
    }
    times.stage_of(new.function()).filter(|stage| *stage != Stage::Program && !times.ran_by(*stage, old.function()))
}

fn address(located: Located<'_>) -> Option<&str> {
    match &located.site.role {
        SiteRole::Names(_, name) => Some(name),
        _ => None,
    }
}

/// One that is stored encoded is news, whoever named it before.
fn plain_address(located: Located<'_>) -> Option<&str> {
    if located.site.hidden.is_some() { None } else { address(located) }
}
