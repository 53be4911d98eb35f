//! How early each function of one release runs.

use std::cell::OnceCell;

use foldhash::HashSet;
use shipdiff_analysis::{
    graph::{Importer, Paths, Reach, Step},
    id::{ModuleId, Target},
    kinds::{EffectKind, When},
    release::Release,
    sites::Site,
};
use shipdiff_syntax::module::Loader;

use super::scope::Part;

/// From the earliest to the latest. Several count as "on import", yet a function that moves up among them is news: it
/// runs for people for whom it did not.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stage {
    Install,
    /// The package is imported by its bare name.
    Name,
    /// Another entry point is imported, which the two releases do not have alike.
    ChangedEntry,
    /// So is any other.
    Entry,
    /// A changed module is imported by its path.
    Changed,
    /// So is a module that imports one.
    Importer,
    /// One of the package's commands is started.
    Command,
    /// A changed file is started by its path. This is followed within that file alone, since an example calls everything.
    Program,
}

impl Stage {
    pub const ALL: [Self; 8] = [
        Self::Install,
        Self::Name,
        Self::ChangedEntry,
        Self::Entry,
        Self::Changed,
        Self::Importer,
        Self::Command,
        Self::Program,
    ];

    pub fn when(self) -> When {
        match self {
            Self::Install => When::Install,
            Self::Command | Self::Program => When::Command,
            _ => When::Import,
        }
    }

    pub fn and_earlier(self) -> &'static [Self] {
        &Self::ALL[..=self as usize]
    }
}

/// Each part is worked out when it is first asked for.
pub struct Timeline<'r, 'a> {
    release: &'r Release<'a>,
    /// The one that it is compared with.
    other: &'r Release<'a>,
    /// Those of this release and of the other.
    paths: [Paths<'r, 'a>; 2],
    scope: &'r Part,
    is_test: Box<dyn Fn(ModuleId) -> bool + 'r>,
    /// By stage, what runs within the scope. Installing is followed everywhere.
    near: [OnceCell<Reach>; Stage::ALL.len()],
    /// By stage, what runs from there on. Most releases need no look at the rest of their files.
    far: [OnceCell<Reach>; Stage::ALL.len()],
}

impl<'r, 'a> Timeline<'r, 'a> {
    pub fn new(
        [release, other]: [&'r Release<'a>; 2],
        scope: &'r Part,
        is_test: impl Fn(ModuleId) -> bool + 'r,
    ) -> Self {
        let (paths, is_test) = ([release, other].map(Paths::of), Box::new(is_test));
        Self { release, other, paths, scope, is_test, near: Default::default(), far: Default::default() }
    }

    pub fn near(&self, stage: Stage) -> &Reach {
        self.near[stage as usize].get_or_init(|| match stage {
            Stage::Install => self.release.reach(self.release.roots_on_install().into_iter().map(Step::root), |_| true),
            Stage::Name => self.within_scope(self.release.roots_of_name()),
            Stage::ChangedEntry => self.within_scope(self.changed_entry_points()),
            Stage::Entry => self.within_scope(self.entry_points()),
            Stage::Changed => self.within_scope(self.changed_modules().into_iter().map(Target::top).collect()),
            Stage::Importer => self.when_imported(&self.scope.importers),
            Stage::Command => self.within_scope(self.release.commands().iter().map(|command| command.root).collect()),
            Stage::Program => {
                let programs = self.changed_code().map(|module| Step::root(Target::program(module)));
                self.release.reach(programs, |step| step.from.is_none_or(|from| from.module == step.to.module))
            }
        })
    }

    /// What runs within the scope when these modules are imported by their paths, as far as one would.
    pub fn when_imported(&self, modules: &[ModuleId]) -> Reach {
        let modules = modules.iter().copied().filter(|module| self.may_be_imported(*module));
        self.within_scope(modules.map(Target::top).collect())
    }

    /// Whether the function runs at `stage` or before it.
    pub fn runs_by(&self, stage: Stage, function: Target) -> bool {
        self.stage_up_to(stage, function).is_some()
    }

    /// A stage, no later than `last`, at which the function runs.
    pub fn stage_up_to(&self, last: Stage, function: Target) -> Option<Stage> {
        let stages = || last.and_earlier().iter().copied();
        let near = stages().find(|stage| self.near(*stage).has(function));
        near.or_else(|| stages().find(|stage| self.far(*stage).has(function)))
    }

    fn may_be_imported(&self, module: ModuleId) -> bool {
        self.paths[0].may_be_imported(module, &self.paths[1])
    }

    fn changed_code(&self) -> impl Iterator<Item = ModuleId> {
        let is_code = |module: &ModuleId| module.loader != Loader::Shell && !self.release.modules.is_stub(*module);
        self.scope.changed.iter().copied().filter(is_code).filter(|module| !(self.is_test)(*module))
    }

    /// The changed files that users may import, and those that the package may load in a way that is not followed.
    fn changed_modules(&self) -> Vec<ModuleId> {
        let (mut modules, mut programs): (Vec<_>, Vec<_>) =
            self.changed_code().partition(|module| self.may_be_imported(*module));
        let file_of = |module: &ModuleId| self.release.modules.file(*module);
        programs.retain(|module| {
            let acts = self.release.scan(*module).sites.iter().any(|site| site.kind.is_active());
            acts && !self.paths[0].is_command(&file_of(module).path)
        });
        if !programs.is_empty() {
            let importers = self.paths[0].loaders_of(&programs.iter().map(file_of).collect::<Vec<_>>());
            let (loads_anything, loads_more) = (self.loads_an_unknown_name(), self.loads_more_computed_names());
            let is_loaded = |module: &ModuleId| {
                let path = file_of(module).path.as_str();
                importers.get(path) == Some(&Importer::Module)
                    || loads_more
                    || (loads_anything && self.other.files.file(path).is_none())
            };
            modules.extend(programs.into_iter().filter(is_loaded));
        }
        modules
    }

    /// Whether changed code, as it is imported, loads a module of whose name nothing is known.
    fn loads_an_unknown_name(&self) -> bool {
        self.scope.changed.iter().any(|&module| {
            self.release.scan(module).sites.iter().any(|site| {
                let is_unknown = site.kind == EffectKind::DynamicLoad && site.detail.is_empty();
                is_unknown && self.near(Stage::Entry).has(Target { module, function: site.function })
            })
        })
    }

    /// Whether a changed module that the other release has too loads more computed names as it is imported.
    fn loads_more_computed_names(&self) -> bool {
        let is_load = |site: &&Site| site.kind == EffectKind::DynamicLoad;
        self.scope.changed.iter().any(|&module| {
            let loads: Vec<_> = self.release.scan(module).sites.iter().filter(is_load).collect();
            let is_early = |site: &&Site| self.near(Stage::Entry).has(Target { module, function: site.function });
            let namesake = self.other.modules.id(&self.release.modules.file(module).path, module.loader);
            loads.iter().any(is_early)
                && namesake
                    .is_some_and(|other| self.other.scan(other).sites.iter().filter(is_load).count() < loads.len())
        })
    }

    /// A command is listed in `exports` so that others can find its path. It counts only as a command, unless it has
    /// newly become one of the two.
    fn entry_points(&self) -> Vec<Target> {
        let (mut roots, offered) = (self.release.roots_of_entry_points_beside(self.other), self.offered_by_other());
        roots.retain(|root| {
            let path = self.release.modules.file(root.module).path.as_str();
            let was_both =
                self.other.files.files().is_empty() || (offered.contains(path) && self.paths[1].is_command(path));
            !(was_both && self.paths[0].is_command(path))
        });
        roots
    }

    fn offered_by_other(&self) -> HashSet<&'a str> {
        let roots = self.other.roots_of_entry_points_beside(self.release);
        roots.iter().map(|root| self.other.modules.file(root.module).path.as_str()).collect()
    }

    /// Those whose files changed, and those that the other release does not offer.
    fn changed_entry_points(&self) -> Vec<Target> {
        let offered = self.offered_by_other();
        let mut roots = self.entry_points();
        roots.retain(|root| {
            self.scope.changed.binary_search(&root.module).is_ok()
                || !offered.contains(self.release.modules.file(root.module).path.as_str())
        });
        roots
    }

    fn within_scope(&self, roots: Vec<Target>) -> Reach {
        self.release.reach(roots.into_iter().map(Step::root), |step| self.scope.has(step.to.module))
    }

    pub fn far(&self, stage: Stage) -> &Reach {
        self.far[stage as usize].get_or_init(|| self.release.reach(self.near(stage).frontier.iter().copied(), |_| true))
    }
}
