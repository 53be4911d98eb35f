//! What changed in an API. These names are public.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::bump::Bump;

/// How many changes an overview names.
const FIRST_CHANGES: usize = 3;

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct ApiChanges {
    pub status: Status,
    /// What was not compared, and why.
    pub unchecked: Vec<String>,
    pub bump: Bump,
    /// The first names of the modules of an old Python release, which need not be the package's own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub imported_as: Vec<String>,
    /// Those that break come first, then those that may, then deprecations, then the rest. Within each, they are by module.
    pub changes: Vec<ApiChange>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
#[schema(as = ApiStatus)]
pub enum Status {
    Compared,
    Partial,
    Unavailable,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ApiChange {
    pub change: Change,
    pub breaking: Breaking,
    /// As it is imported. For the package as a whole it is the package's name.
    pub module: String,
    /// Dotted within its module. Null for a whole module or the package.
    pub name: Option<String>,
    pub kind: NameKind,
    pub detail: String,
    /// Its signature, with a line for each overload.
    pub before: Option<String>,
    pub after: Option<String>,
    /// In the new release, or in the old one if it is removed.
    pub path: Option<String>,
    pub line: Option<usize>,
    /// The other modules that have this name.
    pub also_in: Vec<String>,
    /// Present if this very change is listed under that other name too, as for a member that is inherited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub same_as: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
#[schema(as = ApiChangeKind)]
pub enum Change {
    Removed,
    Changed,
    Deprecated,
    Added,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Breaking {
    /// A use that worked cannot work now.
    Yes,
    /// It takes a type checker or a run to know.
    Maybe,
    No,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum NameKind {
    Package,
    Command,
    Module,
    Class,
    Function,
    Method,
    Enum,
    Namespace,
    Variable,
    Property,
    Interface,
    Type,
    /// Its definition is not in the package.
    ReExport,
}

shipdiff_analysis::display_as_serialized!(Status, Change, Breaking, NameKind);

/// The headings that changes stand under, in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Breaking,
    MayBreak,
    Deprecated,
    Compatible,
    Added,
}

impl Section {
    pub fn heading(self) -> &'static str {
        match self {
            Self::Breaking => "Breaking",
            Self::MayBreak => "May break",
            Self::Deprecated => "Deprecated",
            Self::Compatible => "Extended",
            Self::Added => "Added",
        }
    }
}

impl ApiChange {
    pub fn section(&self) -> Section {
        match (self.breaking, self.change) {
            (Breaking::Yes, _) => Section::Breaking,
            (Breaking::Maybe, _) => Section::MayBreak,
            (Breaking::No, Change::Deprecated) => Section::Deprecated,
            (Breaking::No, Change::Added) => Section::Added,
            (Breaking::No, Change::Changed | Change::Removed) => Section::Compatible,
        }
    }

    pub fn title(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.module)
    }

    /// `path:line`, as far as they are known.
    pub fn place(&self) -> Option<String> {
        Some(self.path.clone()? + &self.line.map(|line| format!(":{line}")).unwrap_or_default())
    }
}

/// The counts of a comparison's changes of API. One that stands under several names counts once.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct ApiOverview {
    pub status: Status,
    pub bump: Bump,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub imported_as: Vec<String>,
    pub breaking: usize,
    pub may_break: usize,
    pub deprecated: usize,
    /// Names that are added, and signatures that take more than they did.
    pub added: usize,
    /// The first few that break, may break or are deprecated, without their signatures.
    pub first: Vec<ApiChange>,
}

impl ApiChanges {
    /// Without those that repeat another.
    pub fn distinct(&self) -> impl Iterator<Item = &ApiChange> {
        self.changes.iter().filter(|change| change.same_as.is_none())
    }

    pub fn overview(&self) -> ApiOverview {
        let count = |section| self.distinct().filter(|change| change.section() == section).count();
        let first = self.distinct().filter(|change| change.section() <= Section::Deprecated).take(FIRST_CHANGES);
        ApiOverview {
            status: self.status,
            bump: self.bump,
            imported_as: self.imported_as.clone(),
            breaking: count(Section::Breaking),
            may_break: count(Section::MayBreak),
            deprecated: count(Section::Deprecated),
            added: count(Section::Added) + count(Section::Compatible),
            first: first
                .map(|change| ApiChange { before: None, after: None, also_in: Vec::new(), ..change.clone() })
                .collect(),
        }
    }
}

impl ApiOverview {
    /// `3 breaking changes in a minor release; 1 deprecation`. It has no text of the package's.
    pub fn headline(&self) -> String {
        let counts = [
            (self.breaking, "breaking change", "breaking changes"),
            (self.may_break, "possibly breaking change", "possibly breaking changes"),
            (self.deprecated, "deprecation", "deprecations"),
            (self.added, "addition", "additions"),
        ];
        let words =
            |(count, one, several): (usize, &str, &str)| format!("{count} {}", if count == 1 { one } else { several });
        let mut parts: Vec<_> = counts.into_iter().filter(|(count, ..)| *count > 0).map(words).collect();
        match (parts.first_mut(), self.status) {
            (Some(first), _) => first.extend(self.bump.given.release().map(|release| format!(" in {release}"))),
            (None, Status::Unavailable) => return "not compared".to_owned(),
            (None, Status::Partial) => return "no change found in the part that could be compared".to_owned(),
            (None, Status::Compared) => parts.push("no change found".to_owned()),
        }
        parts.extend((self.status != Status::Compared).then(|| "some names could not be compared".to_owned()));
        parts.join("; ")
    }
}
