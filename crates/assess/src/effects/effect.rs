use serde::{Deserialize, Serialize};
use shipdiff_analysis::kinds::{EffectKind, When};
use utoipa::ToSchema;

use super::step::{Step, describe_way};
use crate::spot::Spot;

/// A place where the new release touches the world, and the old one did not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Effect {
    pub effect: EffectKind,
    /// What is called, by its own name and not by an alias. For a binary it is a symbol or a library.
    pub api: String,
    /// Present if the API is not known, and only the shape of the call suggests the effect.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub guessed: bool,
    pub when: When,
    pub path: String,
    /// In the raw view, from one. A binary has none.
    pub line: Option<usize>,
    /// In a long line, how many of its bytes come before the code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<usize>,
    /// The site as it is written, cut if it is long. It is empty for a binary.
    pub code: String,
    /// The arguments that are constant, decoded.
    pub detail: Vec<String>,
    /// The first few other files that have the same site.
    pub also_in: Vec<String>,
    /// If its own file has not changed, the one whose change gives it new operands or sets it running.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fed_by: Option<String>,
    /// The steps from the hook, entry point or command to the site. It is empty on `call` and in a test.
    #[serde(default)]
    pub reached_by: Vec<Step>,
    /// In an update, the address of its code in the archive that has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

impl Effect {
    /// `network on import: fetch`.
    pub fn title(&self) -> String {
        let when = if self.when == When::Test { "in a test".to_owned() } else { format!("on {}", self.when) };
        let what = match self.effect {
            EffectKind::Address => "mention of an address".to_owned(),
            EffectKind::Environment => "environment variable".to_owned(),
            kind => kind.to_string(),
        };
        format!("{what} {when}: {}{}", self.api, if self.guessed { " (probably)" } else { "" })
    }

    pub fn spot(&self) -> Spot<'_> {
        Spot { path: &self.path, line: self.line, column: self.column, code: &self.code }
    }

    /// `path:line`, or the path of a binary.
    pub fn place(&self) -> String {
        self.line.map_or_else(|| self.path.clone(), |line| format!("{}:{line}", self.path))
    }

    /// What was worked out of its arguments, and cannot be read in its code.
    pub fn unseen_detail(&self) -> impl Iterator<Item = &str> {
        let is_seen = |detail: &str| detail.split(['…', ' ']).all(|piece| self.code.contains(piece.trim_matches('/')));
        self.detail.iter().map(String::as_str).filter(move |detail| !is_seen(detail))
    }

    /// How it comes to run, where that is worth a line.
    pub fn way(&self) -> Option<String> {
        if self.effect.is_active() { describe_way(&self.reached_by) } else { None }
    }

    /// Less is riskier.
    pub fn rank(&self) -> impl Ord + use<> {
        self.effect.rank(self.when)
    }
}
