//! What a package's history says of one release, against the one before it.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use shipdiff_analysis::{facts::Facts, manifest::Field};
use shipdiff_assess::findings::{Finding, Outcome, Rule, Severity};
use shipdiff_diff::{Change, Edit, LineDiff, Whitespace};
use shipdiff_model::npm::INSTALL_HOOKS;
use shipdiff_surface::report::ApiOverview;

use crate::{assessed::Assessed, filter::PathFilter, pair::Pair, side::Side, summary::Totals};

const MAX_FINDINGS: usize = 5;

#[derive(Serialize, Deserialize)]
pub struct Step {
    pub from: Side,
    pub to: Side,
    pub outcome: Outcome,
    pub totals: Totals,
    /// The most severe few.
    pub findings: Vec<Finding>,
    pub api: Option<ApiOverview>,
    /// What became of the code that runs on install or at start-up, if it changed.
    pub hook: Option<String>,
}

impl Pair {
    pub fn step(&self, facts: &Facts) -> Step {
        let changes = self.changes(&PathFilter::default());
        let (assessed, totals) = rayon::join(|| self.assess_changes(&changes, facts), || totals(&changes));
        let raised = assessed.findings.iter().filter(|finding| finding.severity > Severity::Info);
        Step {
            from: self.from.side.clone(),
            to: self.to.side.clone(),
            outcome: Outcome::of(&assessed.findings),
            totals,
            findings: raised.take(MAX_FINDINGS).cloned().collect(),
            hook: hook_change(&assessed),
            api: assessed.api,
        }
    }
}

/// The edits of the raw view.
pub(crate) fn edits_of(change: Change) -> Vec<Edit> {
    let (old, new) = change.texts();
    LineDiff::new(&old.bytes, &new.bytes, Whitespace::Compare).edits
}

fn totals(changes: &[Change]) -> Totals {
    let edits: Vec<_> = changes.par_iter().flat_map_iter(|change| edits_of(*change)).collect();
    Totals {
        files: changes.len(),
        additions: edits.iter().map(|edit| edit.new.len()).sum(),
        deletions: edits.iter().map(|edit| edit.old.len()).sum(),
    }
}

/// A hook that goes raises no finding, so the manifest is asked too.
fn hook_change(assessed: &Assessed) -> Option<String> {
    let is_about_a_hook = |finding: &&Finding| matches!(finding.rule, Rule::InstallScript | Rule::StartupHook);
    if let Some(finding) = assessed.findings.iter().find(is_about_a_hook) {
        return Some(finding.message.clone());
    }
    let mut scripts = assessed.manifest.iter().filter(|change| change.field == Field::Script);
    let change = scripts.find(|change| INSTALL_HOOKS.contains(&change.name.as_str()))?;
    Some(format!("the {} hook: {}", change.name, change.describe()))
}
