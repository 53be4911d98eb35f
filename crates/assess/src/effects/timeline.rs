//! How early each function of one release runs.

use foldhash::HashSet;
use shipdiff_analysis::graph::is_laid_out_as_a_test;
use std::cell::OnceCell;

use shipdiff_analysis::{
    graph::{Reach, Step},
    id::{ModuleId, Target},
    kinds::When,
    release::Release,
};

use super::scope::Part;

/// From the earliest to the latest. All but the first count as "on import", yet a function that moves up is news: it
/// runs for people for whom it did not.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Install,
    /// The package is imported by its bare name.
    Name,
    /// Another entry point is imported, or a command is started, which the two releases do not have alike.
    ChangedEntry,
    /// So is any other.
    Entry,
    /// A changed file is imported by its path.
    Changed,
    /// So is a file that imports one.
    Importer,
}

impl Stage {
    pub const ALL: [Self; 6] =
        [Self::Install, Self::Name, Self::ChangedEntry, Self::Entry, Self::Changed, Self::Importer];

    pub fn when(self) -> When {
        if self == Self::Install { When::Install } else { When::Import }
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
        Self { release, other, scope, is_test: Box::new(is_test), near: Default::default(), far: Default::default() }
    }

    pub fn near(&self, stage: Stage) -> &Reach {
        self.near[stage as usize].get_or_init(|| match stage {
            Stage::Install => self.release.reach(self.release.roots_on_install().into_iter().map(Step::root), |_| true),
            Stage::Name => self.within_scope(self.release.roots_of_name()),
            Stage::ChangedEntry => self.within_scope(self.changed_entry_points()),
            Stage::Entry => self.within_scope(self.release.roots_of_entry_points()),
            Stage::Changed => self.when_imported(&self.scope.changed),
            Stage::Importer => {
                let mut importers = self.scope.importers.clone();
                importers.retain(|module| !is_for_maintainers(&self.release.modules.file(*module).path));
                self.when_imported(&importers)
            }
        })
    }

    /// What runs within the scope when these modules are imported by their paths.
    pub fn when_imported(&self, modules: &[ModuleId]) -> Reach {
        let modules = modules.iter().copied().filter(|module| !(self.is_test)(*module));
        self.within_scope(self.release.roots_by_path(modules))
    }

    /// Whether the function runs at `stage` or before it.
    pub fn runs_by(&self, stage: Stage, function: Target) -> bool {
        let stages = stage.and_earlier();
        stages.iter().any(|stage| self.near(*stage).has(function))
            || stages.iter().any(|stage| self.far(*stage).has(function))
    }

    /// Those whose files changed, and those that the other release does not offer.
    fn changed_entry_points(&self) -> Vec<Target> {
        let path_in = |release: &Release<'a>, root: &Target| release.modules.file(root.module).path.as_str();
        let offered: HashSet<_> =
            self.other.roots_of_entry_points().iter().map(|root| path_in(self.other, root)).collect();
        let mut roots = self.release.roots_of_entry_points();
        roots.retain(|root| {
            self.scope.changed.binary_search(&root.module).is_ok() || !offered.contains(path_in(self.release, root))
        });
        roots
    }

    fn within_scope(&self, roots: Vec<Target>) -> Reach {
        self.release.reach(roots.into_iter().map(Step::root), |module| self.scope.has(module))
    }

    fn far(&self, stage: Stage) -> &Reach {
        self.far[stage as usize].get_or_init(|| self.release.reach(self.near(stage).frontier.iter().copied(), |_| true))
    }
}

/// An example or a build's tasks call the package's functions. Nobody imports them, even if some string might name them.
fn is_for_maintainers(path: &str) -> bool {
    let stem = path.split('.').next().unwrap_or_default().to_ascii_lowercase();
    is_laid_out_as_a_test(path) || matches!(&*stem, "gulpfile" | "gruntfile" | "jakefile" | "noxfile")
}
