use super::{Case, Finding, Rule, Severity};

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let finding = |oddity: &shipdiff_archive::Oddity| {
        // An oddity names its entry as the archive does, which may be with the top folder.
        let spellings =
            oddity.path.iter().flat_map(|it| [Some(it.as_str()), it.split_once('/').map(|(_, rest)| rest)]).flatten();
        let installed = spellings.into_iter().find(|it| case.new.files.file(it).is_some());
        let was_there = case.old.files.oddities().contains(oddity);
        // The same oddity can hide other bytes than it did before, unless its file is known to be unchanged.
        if was_there && (!oddity.ambiguous || installed.is_some_and(|it| !case.is_changed(it))) {
            return None;
        }
        let entry = oddity.path.iter().filter(|_| installed.is_none()).map(|it| format!("{it}: ")).collect::<String>();
        let finding = Finding::new(Rule::ArchiveAmbiguity, entry + &oddity.message);
        Some(Finding {
            path: installed.map(str::to_owned),
            ..if oddity.ambiguous { finding } else { finding.at_severity(Severity::Info) }
        })
    };
    case.new.files.oddities().iter().filter_map(finding).collect()
}
