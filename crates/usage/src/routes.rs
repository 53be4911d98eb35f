//! The routes that have been found, each once.

use foldhash::HashMap;

use crate::model::{Route, RouteId, Step};

/// A longer one is a chain of calls, whose later links are hardly ever known.
const MAX_STEPS: usize = 16;

#[derive(Default)]
pub(crate) struct Routes {
    pub all: Vec<Route>,
    ids: HashMap<Route, RouteId>,
}

impl Routes {
    /// `None` if it would be too long.
    pub fn add(&mut self, parent: Option<RouteId>, step: Step) -> Option<RouteId> {
        if parent.is_some_and(|parent| self.steps_back(parent).count() >= MAX_STEPS) {
            return None;
        }
        let id = self.ids.entry(Route { parent, step }).or_insert_with_key(|route| {
            self.all.push(route.clone());
            self.all.len() - 1
        });
        Some(*id)
    }

    pub fn steps_back(&self, route: RouteId) -> impl Iterator<Item = &Step> {
        std::iter::successors(Some(route), |route| self.all[*route].parent).map(|route| &self.all[route].step)
    }

    /// Whether it is a module or a dotted name, and no value that a call has made.
    pub fn is_a_name(&self, route: RouteId) -> bool {
        self.steps_back(route).all(|step| matches!(step, Step::Import(_) | Step::Member(_)))
    }
}
