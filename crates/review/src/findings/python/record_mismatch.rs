use shipdiff_archive::Snapshot;

use crate::{
    findings::{Case, Finding, Rule},
    record,
};

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let found = untrue(case.new.files);
    let known = if found.is_empty() { Vec::new() } else { untrue(case.old.files) };
    let known: foldhash::HashSet<_> = known.iter().map(|it| &it.message).collect();
    // The same fault is new again when the file that it is about has changed.
    let is_new = |finding: &Finding| {
        !known.contains(&finding.message) || finding.message.split(' ').any(|word| case.is_changed(word))
    };
    found.into_iter().filter(is_new).collect()
}

fn untrue(wheel: &Snapshot) -> Vec<Finding> {
    let records = wheel
        .files()
        .iter()
        .filter(|it| it.installed_path.is_some() && record::dist_info_file(&it.path) == Some("RECORD"));
    let faults = records.flat_map(|file| record::faults(file, wheel).into_iter().map(move |fault| (file, fault)));
    faults
        .map(|(file, fault)| Finding {
            line: fault.line,
            ..Finding::new(Rule::RecordMismatch, fault.message).in_file(&file.path)
        })
        .collect()
}
