//! When each function runs in the new release, and whether it did so in the old one.

use shipdiff_analysis::{graph::Reach, id::Target};

use super::timeline::{Stage, Timeline};

pub struct Times<'r, 'a> {
    pub before: Timeline<'r, 'a>,
    pub after: Timeline<'r, 'a>,
    /// What the old release runs for the importers that matter. It mostly spares scanning all of them.
    pub known_before: Reach,
    /// By stage, what runs outside the scope by steps that the old release did not take.
    pub woken: [Reach; Stage::ALL.len()],
}

impl Times<'_, '_> {
    /// The earliest stage at which a function of the new release runs, and may not have run before.
    pub fn stage_of(&self, function: Target) -> Option<Stage> {
        Stage::ALL
            .into_iter()
            .find(|stage| self.after.near(*stage).has(function) || self.woken[*stage as usize].has(function))
    }

    /// Whether a function of the old release ran at `stage` or before it.
    pub fn ran_by(&self, stage: Stage, function: Target) -> bool {
        (stage >= Stage::Importer && self.known_before.has(function)) || self.before.runs_by(stage, function)
    }

    /// The functions that lead to `function` at that stage, the nearest first.
    pub fn callers(&self, stage: Stage, function: Target) -> impl Iterator<Item = Target> {
        let (near, woken) = (self.after.near(stage), &self.woken[stage as usize]);
        let caller_of = move |function: &Target| match *function {
            function if near.has(function) => near.caller_of(function),
            function if woken.has(function) => woken.caller_of(function),
            function => self.after.far(stage).caller_of(function),
        };
        std::iter::successors(caller_of(&function), caller_of)
    }
}
