//! One release, and what has been worked out of it so far.

use std::sync::{Arc, OnceLock, PoisonError};

use foldhash::HashSet;
use serde_json::Value;
use shipdiff_archive::{Ecosystem, File, Snapshot};
use shipdiff_syntax::{flow::Span, module::Loader};

use crate::{
    facts::{store::Facts, table::Table},
    graph::Command,
    id::{ModuleId, Target},
    manifest::{entries::Manifest, noise::Noise},
    modules::Modules,
    reader::Reader,
    record::{Fault, faults},
    sites::{
        scan::{scan_code, work_out_one_call},
        scanned::Scan,
        shell::scan_shell_script,
        site::Site,
    },
};

/// The queries on it stand in the files of their subjects.
pub struct Release<'a> {
    pub ecosystem: Ecosystem,
    pub name: &'a str,
    /// Empty if it is not known.
    pub version: &'a str,
    pub files: &'a Snapshot,
    /// The registry's copy of the manifest.
    pub listed: Option<Value>,
    pub facts: &'a Facts,
    pub modules: Modules<'a>,
    manifest: OnceLock<Manifest>,
    /// By file, and then by loader.
    scans: Vec<[OnceLock<Box<Scanned>>; Loader::ALL.len()]>,
    record_faults: Table<String, Arc<[Fault]>>,
    /// By file. Several queries ask this of every file.
    pub(crate) may_reach_files: Vec<OnceLock<bool>>,
    pub(crate) idle_tests: OnceLock<HashSet<String>>,
    pub(crate) noise: OnceLock<Noise>,
    pub(crate) commands: OnceLock<Vec<Command>>,
}

/// A scan, and the modules of this release that its edges lead to.
struct Scanned {
    scan: Arc<Scan>,
    modules: Vec<Option<ModuleId>>,
}

impl<'a> Release<'a> {
    pub fn new(ecosystem: Ecosystem, name: &'a str, version: &'a str, files: &'a Snapshot, facts: &'a Facts) -> Self {
        Self {
            ecosystem,
            name,
            version,
            files,
            listed: None,
            facts,
            modules: Modules::new(name, files, facts),
            manifest: OnceLock::new(),
            scans: files.files().iter().map(|_| Default::default()).collect(),
            record_faults: Table::default(),
            may_reach_files: vec![OnceLock::new(); files.files().len()],
            idle_tests: OnceLock::new(),
            noise: OnceLock::new(),
            commands: OnceLock::new(),
        }
    }

    /// Adds the registry's copy of the manifest, whose hooks may run too.
    pub fn listed_as(self, json: Option<&str>) -> Self {
        Self { listed: json.and_then(|json| serde_json::from_str(json).ok()), ..self }
    }

    pub fn manifest(&self) -> &Manifest {
        self.manifest.get_or_init(|| Manifest::of(self.ecosystem, self.files))
    }

    /// What is untrue in a `RECORD` of the wheel.
    pub fn record_faults(&self, record: &File) -> Arc<[Fault]> {
        self.record_faults.get(record.path.clone(), || faults(record, self.files).into())
    }

    /// A module's sites, and what its functions set running.
    pub fn scan(&self, module: ModuleId) -> &Scan {
        &self.scanned(module).scan
    }

    /// The functions that run when `caller` does.
    pub fn callees(&self, caller: Target) -> impl Iterator<Item = Target> {
        let Scanned { scan, modules } = self.scanned(caller.module);
        let edges = scan.edges_from(caller.function).iter();
        edges.filter_map(|edge| Some(Target { module: modules[edge.module as usize]?, function: edge.function }))
    }

    /// Where `caller` first sets `callee` running. It is empty if that takes no call.
    pub fn span_of_call(&self, caller: Target, callee: Target) -> Span {
        let Scanned { scan, modules } = self.scanned(caller.module);
        let mut edges = scan.edges_from(caller.function).iter();
        let edge =
            edges.find(|edge| edge.function == callee.function && modules[edge.module as usize] == Some(callee.module));
        edge.map(|edge| edge.span).unwrap_or_default()
    }

    /// The paths of the files that the operands of one site come from, in order.
    pub fn files_behind(&self, module: ModuleId, site: &Site) -> Vec<String> {
        let reader = Reader::new(&self.modules);
        work_out_one_call(&reader, module, site.span);
        let mut paths: Vec<_> = reader.into_reads().files.into_iter().map(|file| file.path.to_string()).collect();
        paths.sort_unstable();
        paths
    }

    /// Scanning hands no work to other threads, so a thread that waits for it cannot be the one that it waits for.
    fn scanned(&self, module: ModuleId) -> &Scanned {
        self.scans[module.file as usize][module.loader as usize].get_or_init(|| {
            let scan = self.reuse_or_scan(module);
            let modules = scan.modules.iter().map(|(path, loader)| self.modules.id(path, *loader)).collect();
            Box::new(Scanned { scan, modules })
        })
    }

    fn reuse_or_scan(&self, module: ModuleId) -> Arc<Scan> {
        let earlier = self.facts.scans.get((self.modules.key(module).clone(), module.loader), Arc::default);
        let mut earlier = earlier.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(scan) = earlier.iter().rev().find(|scan| scan.reads.hold_for(&self.modules)) {
            return scan.clone();
        }
        let reader = Reader::new(&self.modules);
        let scan = match (module.loader, self.modules.parsed(module)) {
            (Loader::Shell, _) => scan_shell_script(reader, module),
            (_, Ok(Some(code))) => self.facts.guarded(&code.text, || scan_code(reader, module)).unwrap_or_default(),
            (_, Ok(None)) => Scan::default(),
            (_, Err(failure)) => Scan::unparsed(failure.clone()),
        };
        let scan = Arc::new(scan);
        earlier.push(scan.clone());
        scan
    }
}
