//! `record-mismatch`: pip does not check a wheel's `RECORD`, so an untrue one shows that the wheel was altered after it
//! was built.
//!
//! For example, a module that is in the wheel but is not listed.

use std::hash::Hash;

use foldhash::HashSet;
use shipdiff_analysis::record::{self, Fault, FaultKind};
use shipdiff_archive::{File, Snapshot};

use crate::findings::{context::Context, evidence::Evidence, finding::Rule, place::Place};

pub(super) struct RecordMismatch<'a> {
    record: &'a str,
    fault: Fault,
}

impl Evidence for RecordMismatch<'_> {
    const RULE: Rule = Rule::RecordMismatch;

    fn identity(&self) -> impl Eq + Hash {
        &self.fault.kind
    }

    fn place(&self, _: &Context) -> Place {
        Place { line: self.fault.line, ..Place::file(self.record) }
    }

    fn message(&self) -> String {
        match &self.fault.kind {
            FaultKind::Unreadable { reason } => format!("it cannot be read: {reason}"),
            FaultKind::ListedTwice(path) => format!("{path} is listed twice"),
            FaultKind::NotInWheel(path) => format!("{path} is listed but is not in the wheel"),
            FaultKind::WrongHash(path) => format!("the hash or size given for {path} is not that of the file"),
            FaultKind::NotListed(path) => format!("{path} is in the wheel but is not listed"),
        }
    }
}

pub(super) fn check<'a>(context: &'a Context) -> Vec<RecordMismatch<'a>> {
    let mut found = Vec::new();
    for record in records(context.new.files) {
        let faults = context.new.record_faults(record);
        found.extend(faults.iter().map(|fault| RecordMismatch { record: &record.path, fault: fault.clone() }));
    }
    if found.is_empty() {
        return found;
    }
    let old = context.old.files;
    let known: HashSet<_> = records(old).flat_map(|file| record::faults(file, old)).map(|fault| fault.kind).collect();
    // The same fault is new again when the file that it is about has changed.
    found.retain(|RecordMismatch { fault, .. }| {
        !known.contains(&fault.kind) || fault.kind.path().is_some_and(|path| context.is_changed(path))
    });
    found
}

fn records(wheel: &Snapshot) -> impl Iterator<Item = &File> {
    let is_record =
        |file: &&File| file.installed_path.is_some() && record::dist_info_file(&file.path) == Some("RECORD");
    wheel.files().iter().filter(is_record)
}
