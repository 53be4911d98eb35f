use rayon::prelude::*;

use super::{Case, Code, Finding, Rule, examine};

pub(super) fn check(case: &Case, code: &[Code]) -> Vec<Finding> {
    let finding = |file: &Code| {
        let old = file.change.old().and_then(|it| examine(it, &[], case.scripts).ok()?);
        let known = old.map(|it| it.behaviour.obfuscation).unwrap_or_default();
        let evidence = file.new.behaviour.obfuscation.iter().find(|it| known.iter().all(|old| old.text != it.text))?;
        Some(file.finding(Rule::ObfuscatedCode, evidence.text.clone(), evidence.offset))
    };
    code.par_iter().filter(|it| !it.new.behaviour.obfuscation.is_empty()).filter_map(finding).collect()
}
