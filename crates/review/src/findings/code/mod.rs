//! The rules that read syntax trees. Each changed file is parsed once for all of them.

mod examined;
mod new_capability;
mod new_host;
mod obfuscated_code;
mod unmapped_code;

use shipdiff_diff::Change;

use self::examined::{Examined, examine};
use super::{Case, Finding, Rule};
use crate::parallel::map_changes;

/// A changed file that is code, and what its new side does.
struct Code<'a> {
    change: Change<'a>,
    new: Examined,
}

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let is_new = |change: &&Change| {
        change.new().is_some() && (change.contents().0 != change.contents().1 || change.old_path().is_some())
    };
    let changes: Vec<_> = case.changes.iter().filter(is_new).copied().collect();
    let looked = map_changes(&changes, |it| examine(it.file(), &unmapped_code::suspects(case, it), case.scripts));

    let (mut findings, mut code) = (Vec::new(), Vec::new());
    for (change, examined) in changes.into_iter().zip(looked) {
        match examined {
            Ok(examined) => code.extend(examined.map(|new| Code { change, new })),
            Err(reason) => findings.push(
                Finding::new(Rule::NotAnalysed, format!("its code was not examined: {reason}")).in_file(change.path()),
            ),
        }
    }
    for rule in [new_capability::check, obfuscated_code::check, unmapped_code::check, new_host::check] {
        findings.extend(rule(case, &code));
    }
    findings
}

impl Code<'_> {
    fn finding(&self, rule: Rule, message: String, offset: usize) -> Finding {
        Finding::new(rule, message).at(self.change.path(), &self.new.text, offset)
    }
}
