//! What an update means for the project's own code. These names are public.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use shipdiff_surface::{
    bump::Bump,
    impact::UseChange,
    notes::ReleaseNotes,
    report::{ApiOverview, Breaking},
};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Compatibility {
    NoKnownBreak,
    #[default]
    NotChecked,
    MayBreak,
    Breaks,
}

shipdiff_analysis::display_as_serialized!(Compatibility);

/// A line of the project that uses something which changes.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Impact {
    pub path: String,
    pub line: usize,
    pub code: String,
    pub module: String,
    /// Null for the module as a whole.
    pub name: Option<String>,
    pub change: UseChange,
    pub breaking: Breaking,
    pub detail: String,
}

/// What one package's change means for those who use it.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Consequences {
    /// This and the next two are null unless two releases were compared.
    pub bump: Option<Bump>,
    pub api: Option<ApiOverview>,
    pub notes: Option<ReleaseNotes>,
    pub compatibility: Compatibility,
    /// How many lines of the project use it. Null if that is not known.
    pub uses: Option<usize>,
    /// The worst first.
    pub impact: Vec<Impact>,
    /// The uses that could not be checked, in words.
    pub impact_unchecked: Vec<String>,
}

/// The headings that uses stand under, in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    Breaks,
    MayBreak,
    Deprecated,
    Edited,
}

impl Harm {
    pub fn heading(self) -> &'static str {
        match self {
            Self::Breaks => "Breaks your code",
            Self::MayBreak => "May break your code",
            Self::Deprecated => "Deprecated in your code",
            Self::Edited => "You call code that has changed",
        }
    }
}

/// One change, and the lines that meet it.
pub struct Cause<'a> {
    pub name: &'a str,
    pub detail: &'a str,
    pub uses: Vec<&'a Impact>,
}

impl Impact {
    pub fn harm(&self) -> Harm {
        match (self.breaking, self.change) {
            (Breaking::Yes, _) => Harm::Breaks,
            (Breaking::Maybe, _) => Harm::MayBreak,
            (Breaking::No, UseChange::Deprecated) => Harm::Deprecated,
            (Breaking::No, _) => Harm::Edited,
        }
    }

    pub fn place(&self) -> String {
        format!("{}:{}", self.path, self.line)
    }

    pub fn title(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.module)
    }
}

/// How many different lines have that harm.
pub fn count_lines<'a>(impact: impl IntoIterator<Item = &'a Impact>, harm: Harm) -> usize {
    let harmed = impact.into_iter().filter(|each| each.harm() == harm);
    harmed.map(|each| (&each.path, each.line)).collect::<HashSet<_>>().len()
}

impl Consequences {
    pub fn causes(&self, harm: Harm) -> Vec<Cause<'_>> {
        let (mut causes, mut places) = (Vec::new(), HashMap::new());
        for impact in self.impact.iter().filter(|impact| impact.harm() == harm) {
            let (name, detail) = (impact.title(), impact.detail.as_str());
            let place = *places.entry((name, detail)).or_insert_with(|| {
                causes.push(Cause { name, detail, uses: Vec::new() });
                causes.len() - 1
            });
            causes[place].uses.push(impact);
        }
        causes
    }

    /// Works out `compatibility`, once the project has been held against the package.
    pub fn conclude(&mut self) {
        self.compatibility = match self.impact.iter().map(Impact::harm).min() {
            Some(Harm::Breaks) => Compatibility::Breaks,
            Some(Harm::MayBreak) => Compatibility::MayBreak,
            _ if self.impact_unchecked.is_empty() => Compatibility::NoKnownBreak,
            _ => Compatibility::NotChecked,
        };
    }
}
