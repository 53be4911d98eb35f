//! What is known of one module once it has been scanned.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use shipdiff_archive::Snapshot;
use shipdiff_syntax::{
    flow::{FunctionId, Span},
    module::{Failure, Loader},
};

use super::site::Site;
use crate::{id::Target, reads::Reads};

/// It names other modules by their paths, and so holds for any release in which what it read is the same.
#[derive(Default, Serialize, Deserialize)]
pub struct Scan {
    /// In the order of the text.
    pub sites: Vec<Site>,
    /// In order.
    edges: Vec<Edge>,
    /// Those that its edges lead to.
    pub(crate) modules: Vec<(String, Loader)>,
    pub(crate) reads: Reads,
    pub limits: ScanLimits,
    /// Why the module could not be parsed, if it could not.
    pub failure: Option<Failure>,
}

/// Where a scan stopped short.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct ScanLimits {
    /// For how many calls a limit kept an operand from being followed to its end.
    pub cut_calls: usize,
    pub has_more_addresses: bool,
    /// Whether some of its calls were examined only at a glance, or not at all.
    pub is_cut: bool,
}

/// When the function `from` runs, so does the `function` of another module, or of the same.
#[derive(Serialize, Deserialize)]
pub(crate) struct Edge {
    from: FunctionId,
    /// A place in [`Scan::modules`].
    pub module: u32,
    pub function: FunctionId,
    /// The first call that makes it so. It is empty for what runs without a call.
    pub span: Span,
}

impl Scan {
    pub(crate) fn new(
        mut sites: Vec<Site>,
        mut calls: Vec<(FunctionId, Target, Span)>,
        limits: ScanLimits,
        reads: Reads,
        files: &Snapshot,
    ) -> Self {
        sites.sort_by_key(|site| site.span.start);
        calls.sort_unstable_by_key(|(from, to, span)| (*from, *to, span.start, span.end));
        calls.dedup_by_key(|(from, to, _)| (*from, *to));
        let (mut modules, mut places, mut edges) = (Vec::new(), HashMap::default(), Vec::with_capacity(calls.len()));
        for (from, Target { module, function }, span) in calls {
            let place = *places.entry(module).or_insert_with(|| {
                modules.push((files.files()[module.file as usize].path.clone(), module.loader));
                modules.len() as u32 - 1
            });
            edges.push(Edge { from, module: place, function, span });
        }
        Self { sites, edges, modules, reads, limits, failure: None }
    }

    pub(crate) fn unparsed(failure: Failure) -> Self {
        Self { failure: Some(failure), ..Self::default() }
    }

    /// Whether all of the module was examined.
    pub fn is_whole(&self) -> bool {
        self.failure.is_none() && !self.limits.is_cut
    }

    pub(crate) fn edges_from(&self, function: FunctionId) -> &[Edge] {
        let rest = &self.edges[self.edges.partition_point(|edge| edge.from < function)..];
        &rest[..rest.partition_point(|edge| edge.from == function)]
    }
}
