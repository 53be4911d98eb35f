//! The two answers that every report of an update starts with, and the cells of its table. None has a package's own text.

use shipdiff_assess::findings::Outcome;
use shipdiff_base::plural::count;
use shipdiff_lockfile::LockStatus;
use shipdiff_surface::bump::Step;

use crate::{
    impact::{Compatibility, Harm, count_lines},
    lock_report::LockReport,
    locked_package::LockedPackage,
};

/// A smaller update has a row for each package.
const MIN_FOR_A_REST: usize = 6;

impl LockReport {
    /// `1 to decide`.
    pub fn trust(&self) -> String {
        let (totals, mut parts) = (self.totals, Vec::new());
        parts.extend((totals.groups > 0).then(|| format!("{} to decide", totals.groups)));
        parts.extend((totals.incomplete > 0).then(|| format!("{} not fully reviewed", totals.incomplete)));
        match self.outcome {
            _ if !parts.is_empty() => parts.join(", "),
            Outcome::Incomplete => "advisories not checked".to_owned(),
            _ if totals.accepted > 0 => "all accepted".to_owned(),
            _ => "no findings".to_owned(),
        }
    }

    /// `breaks in 2 places`.
    pub fn your_code(&self) -> String {
        let lines = |harm| count_lines(self.packages.iter().flat_map(|package| &package.consequences.impact), harm);
        let unchecked =
            self.packages.iter().filter(|package| package.consequences.compatibility == Compatibility::NotChecked);
        let mut words = match self.compatibility {
            Compatibility::Breaks => format!("breaks in {}", count(lines(Harm::Breaks), "place")),
            Compatibility::MayBreak => format!("may break in {}", count(lines(Harm::MayBreak), "place")),
            Compatibility::NoKnownBreak => "no known break".to_owned(),
            Compatibility::NotChecked if self.project_files.is_none() => "not checked".to_owned(),
            Compatibility::NotChecked => format!("not checked against {}", count(unchecked.count(), "package")),
        };
        if self.compatibility == Compatibility::Breaks && lines(Harm::MayBreak) > 0 {
            words += &format!(", and may in {}", lines(Harm::MayBreak));
        }
        if lines(Harm::Deprecated) > 0 {
            words += &format!("; {}", count(lines(Harm::Deprecated), "deprecated use"));
        }
        words
    }

    /// The places among `packages` of those that get a row, direct ones first, and of the rest.
    pub fn rows(&self) -> (Vec<usize>, Vec<usize>) {
        let has_a_row = |index: &usize| self.packages.len() < MIN_FOR_A_REST || self.packages[*index].is_worth_a_row();
        let (mut rows, rest): (Vec<_>, Vec<_>) = (0..self.packages.len()).partition(has_a_row);
        rows.sort_by_key(|index| {
            let package = &self.packages[*index];
            let harm = package.consequences.impact.first().map_or(Harm::Edited, |worst| worst.harm());
            (!package.is_direct(), harm > Harm::MayBreak, package.raises_nothing(), harm)
        });
        (rows, rest)
    }
}

impl LockedPackage {
    /// Where the lockfile does not say, one that the project imports or that nothing else needs.
    pub fn is_direct(&self) -> bool {
        let is_likely =
            self.consequences.uses.is_some_and(|uses| uses > 0) || (self.facts.via.is_empty() && self.to.is_some());
        self.facts.direct.unwrap_or(is_likely)
    }

    fn is_worth_a_row(&self) -> bool {
        let concerns_the_code = !self.consequences.impact.is_empty() || !self.consequences.impact_unchecked.is_empty();
        self.is_direct() || !self.raises_nothing() || concerns_the_code
    }

    /// `1.0 → 2.0`, or `1.0` where there is one version.
    pub fn versions(&self) -> String {
        let mut versions: Vec<_> = self.from.iter().chain(&self.to).map(String::as_str).collect();
        versions.dedup();
        versions.join(" → ")
    }

    /// `major`, or `added`.
    pub fn step(&self) -> String {
        match (self.status, &self.from, &self.to) {
            (LockStatus::Upgraded, Some(from), Some(to)) => Step::between(from, to).to_string(),
            (status, ..) => status.to_string(),
        }
    }

    /// `breaks 2 uses`. Where the project was not read, it is what the API says.
    pub fn your_code(&self) -> String {
        let consequences = &self.consequences;
        let lines = |harm| count_lines(&consequences.impact, harm);
        match (consequences.compatibility, &consequences.api) {
            (Compatibility::Breaks, _) => format!("breaks {}", count(lines(Harm::Breaks), "use")),
            (Compatibility::MayBreak, _) => format!("may break {}", count(lines(Harm::MayBreak), "use")),
            _ if lines(Harm::Deprecated) > 0 => count(lines(Harm::Deprecated), "deprecated use"),
            _ if self.status == LockStatus::Added => "new".to_owned(),
            _ if self.from.is_none() => "not checked".to_owned(),
            (Compatibility::NotChecked, Some(api)) if api.breaking > 0 => {
                format!("not checked; the API has {}", count(api.breaking, "breaking change"))
            }
            (Compatibility::NotChecked, _) => "not checked".to_owned(),
            (Compatibility::NoKnownBreak, _) if consequences.uses == Some(0) => "not imported".to_owned(),
            (Compatibility::NoKnownBreak, _) => "no known break".to_owned(),
        }
    }

    /// `high: install script`.
    pub fn trust(&self) -> String {
        let worst = self.open_findings().min_by_key(|finding| std::cmp::Reverse(finding.severity));
        match (worst, self.open_findings().count()) {
            _ if self.open_error().is_some() => "not reviewed".to_owned(),
            (Some(worst), all) => {
                let more = if all > 1 { format!(" and {} more", all - 1) } else { String::new() };
                format!("{}: {}{more}", worst.severity, worst.rule.to_string().replace('-', " "))
            }
            _ if self.accepted.is_some() || self.findings.iter().any(|finding| finding.accepted.is_some()) => {
                "accepted".to_owned()
            }
            _ => "no findings".to_owned(),
        }
    }

    /// The command that lists the changes of its API, and its release notes.
    pub fn api_command(&self) -> Option<String> {
        Some(self.command.as_ref()?.replacen(" diff ", " api ", 1).replace(" --depth code", ""))
    }
}
