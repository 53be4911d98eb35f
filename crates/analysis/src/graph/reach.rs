//! Which functions run once some do.

use std::collections::{VecDeque, hash_map::Entry};

use foldhash::{HashMap, HashSet};

use crate::{
    id::{ModuleId, Target},
    parallel::map_largest_first,
    release::Release,
};

/// A function that is reached, and the one that sets it running. A root has none.
#[derive(Clone, Copy)]
pub struct Step {
    pub from: Option<Target>,
    pub to: Target,
}

impl Step {
    pub fn root(to: Target) -> Self {
        Self { from: None, to }
    }
}

#[derive(Default)]
pub struct Reach {
    /// For each function that runs, the first that was found to lead to it.
    callers: HashMap<Target, Option<Target>>,
    /// The steps that were not to be taken.
    pub frontier: Vec<Step>,
}

impl Reach {
    pub fn has(&self, function: Target) -> bool {
        self.callers.contains_key(&function)
    }

    pub fn caller_of(&self, function: Target) -> Option<Target> {
        *self.callers.get(&function)?
    }

    /// In no order, and with repeats.
    pub fn modules(&self) -> impl Iterator<Item = ModuleId> {
        self.callers.keys().map(|function| function.module)
    }
}

impl Release<'_> {
    /// Takes the first `steps`, and all that follow from them as far as it `may_take` them.
    pub fn reach(&self, steps: impl IntoIterator<Item = Step>, may_take: impl Fn(Step) -> bool) -> Reach {
        let (mut reach, mut scanned) = (Reach::default(), HashSet::default());
        let mut pending = VecDeque::from_iter(steps);
        // Each round goes as far as it can within the modules that are scanned, and then scans the next ones together.
        while !pending.is_empty() {
            let mut waiting = VecDeque::new();
            while let Some(step @ Step { from, to }) = pending.pop_front() {
                if !may_take(step) {
                    reach.frontier.push(step);
                } else if !scanned.contains(&to.module) {
                    waiting.push_back(step);
                } else if let Entry::Vacant(entry) = reach.callers.entry(to) {
                    entry.insert(from);
                    pending.extend(self.callees(to).map(|callee| Step { from: Some(to), to: callee }));
                }
            }
            let modules = waiting.iter().map(|step| step.to.module).filter(|module| scanned.insert(*module));
            self.scan_all(modules.collect());
            pending = waiting;
        }
        reach
    }

    /// Scans the modules on every thread, so that asking for each one's sites then takes no time.
    pub fn scan_all(&self, modules: Vec<ModuleId>) {
        map_largest_first(modules, |module| self.modules.file(*module).contents.len(), |module| _ = self.scan(module));
    }
}
