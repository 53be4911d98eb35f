//! The size of a step between two versions, and the size that its changes call for.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::report::{ApiChange, Breaking};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Bump {
    pub given: Step,
    pub needed: Step,
}

/// Before 1.0, the first number that is not zero is the major one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
#[schema(as = BumpStep)]
pub enum Step {
    None,
    Patch,
    Minor,
    Major,
}

shipdiff_analysis::display_as_serialized!(Step);

impl Step {
    pub fn between(old: &str, new: &str) -> Self {
        let (before, after) = (numbers(old), numbers(new));
        match (0..3).find(|place| before[*place] != after[*place]) {
            Some(place) if before[..place].iter().all(|number| *number == 0) => Self::Major,
            Some(1) => Self::Minor,
            None if old == new => Self::None,
            // A prerelease promises nothing of the release that it leads to.
            None if is_prerelease(old) => Self::Major,
            _ => Self::Patch,
        }
    }

    pub(crate) fn release(self) -> Option<String> {
        (self != Self::None).then(|| format!("a {self} release"))
    }
}

impl Bump {
    pub(crate) fn new(old: &str, new: &str, changes: &[ApiChange]) -> Self {
        let needed = if changes.iter().any(|change| change.breaking == Breaking::Yes) {
            Step::Major
        } else if changes.is_empty() || numbers(old)[0] == 0 {
            Step::Patch
        } else {
            Step::Minor
        };
        Self { given: Step::between(old, new), needed }
    }

    pub fn is_too_small(self) -> bool {
        self.given < self.needed
    }
}

/// The least version after `old` that is such a step.
pub fn version_after(old: &str, step: Step) -> String {
    match (step, numbers(old)) {
        (Step::Major, [0, minor, _]) if minor > 0 => format!("0.{}.0", minor.saturating_add(1)),
        (Step::Major, [major, ..]) if major > 0 => format!("{}.0.0", major.saturating_add(1)),
        (Step::Minor, [major, minor, _]) => format!("{major}.{}.0", minor.saturating_add(1)),
        (_, [major, minor, patch]) => format!("{major}.{minor}.{}", patch.saturating_add(1)),
    }
}

fn numbers(version: &str) -> [u64; 3] {
    let release = version.rsplit('!').next().unwrap_or_default().trim_start_matches('v');
    let mut parts =
        release.split(|letter: char| !letter.is_ascii_digit() && letter != '.').next().unwrap_or_default().split('.');
    [(); 3].map(|()| parts.next().and_then(|part| part.parse().ok()).unwrap_or(0))
}

fn is_prerelease(version: &str) -> bool {
    let public = version.split('+').next().unwrap_or_default();
    public.contains(|letter: char| letter == '-' || letter.is_ascii_alphabetic()) && !public.contains("post")
}
