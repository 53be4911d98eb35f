//! One side of a comparison, as the API gives it. These names are public.

use serde::Deserialize;
use serde::Serialize;
use shipdiff_archive::Ecosystem;
use shipdiff_archive::Oddity;
use shipdiff_model::CheckedProvenance;
use shipdiff_registry::Digest;
use utoipa::ToSchema;
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Side {
    pub ecosystem: Ecosystem,
    pub name: String,
    /// `none` for the empty package.
    pub version: String,
    /// The archive's file name.
    pub artifact: Option<String>,
    pub digest: Option<Digest>,
    /// What picks this archive after `__` in a version, where a release can have several.
    pub pick: Option<String>,
    /// The release's other files, which this comparison says nothing about.
    pub unexamined_artifacts: Vec<String>,
    /// The release's other files that `--fail-on` examined on the command line. Only their findings are shown.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also_examined: Vec<String>,
    /// Whether the registry gave a checksum, which the archive then matched.
    pub verified: bool,
    pub published: Option<String>,
    pub publisher: Option<String>,
    /// Null where the registry lists none, which on a mirror means unknown.
    pub provenance: Option<CheckedProvenance>,
    /// The publisher's message, if the release is deprecated.
    pub deprecated: Option<String>,
    pub yanked: bool,
    pub yanked_reason: Option<String>,
    /// How many files it installs.
    pub files: usize,
    /// The bytes in those files.
    pub size: u64,
    pub oddities: Vec<Oddity>,
}

impl Side {
    pub fn new(ecosystem: Ecosystem, name: &str, version: &str) -> Self {
        Self {
            ecosystem,
            name: name.to_owned(),
            version: version.to_owned(),
            artifact: None,
            digest: None,
            pick: None,
            unexamined_artifacts: Vec::new(),
            also_examined: Vec::new(),
            verified: false,
            published: None,
            publisher: None,
            provenance: None,
            deprecated: None,
            yanked: false,
            yanked_reason: None,
            files: 0,
            size: 0,
            oddities: Vec::new(),
        }
    }

    /// The version, with the file that was picked: `1.0__py3-none-any.whl`.
    pub fn label(&self) -> String {
        self.pick.as_ref().map_or_else(|| self.version.clone(), |pick| format!("{}__{pick}", self.version))
    }

    /// `name a → b`, naming both packages if they differ.
    pub fn title(from: &Self, to: &Self) -> String {
        let to_name = if from.name == to.name { "" } else { &to.name };
        let words = [&from.name, &from.label(), "→", to_name, &to.label()];
        words.into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join(" ")
    }

    /// When, by whom and from where it was published, as far as the registry says.
    pub fn origin(&self) -> Option<String> {
        let provenance = self.provenance.as_ref().map(CheckedProvenance::describe);
        let date = self.published.as_ref().map(|it| format!("on {}", it.split('T').next().unwrap_or(it)));
        let parts: Vec<_> =
            [date, self.publisher.as_ref().map(|it| format!("by {it}")), provenance].into_iter().flatten().collect();
        (!parts.is_empty()).then(|| format!("{} was published {}", self.version, parts.join(" ")))
    }

    /// What a reader should know about this side before the diff.
    pub fn remarks(&self) -> Vec<String> {
        let mut remarks = self.warnings();
        for (others, treatment) in [
            (&self.also_examined, "were examined and are not shown"),
            (&self.unexamined_artifacts, "were not examined"),
        ] {
            let listed = match others.len() {
                0 => continue,
                1..=3 => others.join(", "),
                count => format!("{} and {} more", others[..2].join(", "), count - 2),
            };
            remarks.push(format!("{} has other downloads, which {treatment}: {listed}", self.version));
        }
        remarks
    }

    /// The remarks that are unusual for a release.
    pub fn warnings(&self) -> Vec<String> {
        let version = &self.version;
        let because = |reason: &Option<String>| {
            reason.iter().filter(|text| !text.is_empty()).map(|text| format!(": {text}")).collect::<String>()
        };
        let remarks = [
            self.yanked.then(|| format!("{version} is yanked{}", because(&self.yanked_reason))),
            self.deprecated.is_some().then(|| format!("{version} is deprecated{}", because(&self.deprecated))),
            (self.artifact.is_some() && !self.verified && self.published.is_some())
                .then(|| format!("{version} has no checksum at its registry")),
        ];
        remarks.into_iter().flatten().collect()
    }
}

/// After a version, it names the side that the repository gives: `1.0.0@source`. No version or tag can hold an `@`.
pub const SOURCE_SUFFIX: &str = "@source";

impl Side {
    pub fn is_source(&self) -> bool {
        self.version.ends_with(SOURCE_SUFFIX)
    }
}
