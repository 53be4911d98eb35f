//! What is known of a file's contents. Each fact is worked out when it is first asked for, and is keyed by content, so
//! a file is parsed once however many views, folds, rules and copies of it there are.

mod added;
mod binaries;
mod code;
mod fixtures;
mod graph;
mod idle_tests;
mod loaded;
mod maps;
mod not_script;
mod redirects;
pub(crate) mod resolve;
mod shell;
mod table;
mod targets;
mod test_names;

use std::sync::Arc;

use bytes::Bytes;
use shipdiff_archive::{File, Snapshot};

use self::table::{Content, FileId, Table};
pub(crate) use self::{
    code::{Code, is_json, may_hide_a_script},
    fixtures::{idle_among, is_among_tests},
    graph::{Edge, Graph, entry_points},
    idle_tests::IdleTests,
    maps::{MapFile, ParsedMap},
    redirects::Redirect,
    test_names::is_laid_out_as_a_test,
};
use crate::{
    native::Binary,
    program::{Detail, Dialect, Program},
    record::{self, Fault},
    script::{Failure, Job, Output, Runner},
};

pub(crate) struct Facts<'a> {
    runner: &'a dyn Runner,
    new: &'a Snapshot,
    programs: Table<(Dialect, Content), Result<Arc<Program>, Failure>>,
    /// What each file turned out to be, which spares hashing it for every question.
    files: Table<(FileId, Option<Dialect>), Result<Option<Code>, Failure>>,
    maps: Table<Content, Result<Arc<ParsedMap>, String>>,
    inline_maps: Table<Content, Result<Bytes, String>>,
    binaries: Table<Content, Arc<Binary>>,
    records: Table<String, Arc<[Fault]>>,
}

impl<'a> Facts<'a> {
    pub fn new(new: &'a Snapshot, runner: &'a dyn Runner) -> Self {
        Self {
            runner,
            new,
            programs: Table::default(),
            files: Table::default(),
            maps: Table::default(),
            inline_maps: Table::default(),
            binaries: Table::default(),
            records: Table::default(),
        }
    }

    /// Parses `source` in a worker. Asking later for more detail costs a second job, so views ask before rules do.
    pub fn program(&self, dialect: Dialect, source: &Bytes, detail: Detail) -> Result<Arc<Program>, Failure> {
        let is_enough = |known: &Result<Arc<Program>, Failure>| known.as_ref().ok().is_none_or(|it| it.has(detail));
        let parse = || match self.runner.run(&Job { dialect, detail, source: source.clone() })? {
            Output::Examined(program) => Ok(Arc::new(program)),
            Output::Printed(_) => Err(Failure::Died("the analyser answered another question".into())),
        };
        self.programs.get_or_replace((dialect, Content(source.clone())), is_enough, parse)
    }

    /// What is untrue in a `RECORD` of the new wheel.
    pub fn record_faults(&self, record: &File) -> Arc<[Fault]> {
        self.records.get(record.path.clone(), || record::faults(record, self.new).into())
    }
}
