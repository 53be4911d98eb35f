//! The comparison as the API and `--format json` give it. These names are public.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use shipdiff_archive::{ByteSize, Ecosystem, Oddity};
use shipdiff_diff::{Edit, Status, Whitespace, display_path};
use shipdiff_model::CheckedProvenance;
use shipdiff_registry::Digest;
use shipdiff_review::{
    FileReview, Fold, Kind, SetAside, Version, ViewError, ViewKind,
    effects::Effect,
    findings::{Assessment, Finding, Outcome, Severity},
    manifest::ManifestChange,
};
use utoipa::ToSchema;

use super::{Pair, Readable, SourceReport};
use crate::plural::count;

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = Comparison)]
pub struct Summary {
    pub from: Side,
    pub to: Side,
    pub outcome: Outcome,
    pub totals: Totals,
    /// By path. Each file's `reading_order` gives the order of a review.
    pub files: Vec<FileSummary>,
    /// The most severe first.
    pub findings: Vec<Finding>,
    /// Where the new release touches the world and the old one did not, the riskiest first.
    pub effects: Vec<Effect>,
    /// Where the search for effects stopped at a limit, in words.
    pub effect_limits: Vec<String>,
    /// What changed in the manifest, by meaning.
    pub manifest: Vec<ManifestChange>,
    /// Present only if the new release was checked against its repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceReport>,
    /// The pinned address of the next page of files, when `limit` was given and there are more.
    #[serde(default)]
    pub next: Option<String>,
}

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
            remarks.push(format!("{} has other files, which {treatment}: {listed}", self.version));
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

#[derive(Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
pub struct Totals {
    pub files: usize,
    pub additions: usize,
    pub deletions: usize,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = File)]
pub struct FileSummary {
    pub path: String,
    pub old_path: Option<String>,
    pub status: Status,
    /// In the raw view.
    pub additions: usize,
    pub deletions: usize,
    pub binary: bool,
    pub kind: Kind,
    /// The best first.
    pub views: Vec<ViewKind>,
    pub fold: Option<Fold>,
    /// Set if none of its changes is code that the package runs.
    pub set_aside: Option<SetAside>,
    /// Its place in a review, from 0: code first, then folded code, then what is set aside, by class.
    pub reading_order: usize,
    pub readable: Readable,
    pub old: Option<Version>,
    pub new: Option<Version>,
    pub view_errors: Vec<ViewError>,
    /// What its lines do not show: line endings, the code that reads it, an import that it takes over, moves and renames.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

impl FileSummary {
    fn new(file: &FileReview, whitespace: Whitespace) -> Self {
        let count = |edits: &[Edit]| edits.iter().fold((0, 0), |(a, d), it| (a + it.new.len(), d + it.old.len()));
        let (additions, deletions) = match file.raw_section() {
            Some(raw) if whitespace == Whitespace::Compare => count(&raw.edits),
            Some(raw) => count(&raw.diff(whitespace).edits),
            None => (0, 0),
        };
        Self {
            path: file.path.clone(),
            old_path: file.old_path.clone(),
            status: file.status,
            additions,
            deletions,
            binary: file.binary,
            kind: file.kind,
            views: file.views.iter().map(|it| it.kind).collect(),
            fold: file.fold.clone(),
            set_aside: file.set_aside,
            reading_order: 0,
            readable: Readable::of(file, whitespace),
            old: file.old.clone(),
            new: file.new.clone(),
            view_errors: file.view_errors.clone(),
            notes: file.notes.clone(),
        }
    }

    pub fn display_path(&self) -> String {
        display_path(self.old_path.as_deref(), &self.path)
    }

    /// `12 lines, 480 B to read`, unless there are none.
    pub fn readable_size(&self) -> Option<String> {
        let Readable { lines, bytes } = self.readable;
        (lines > 0).then(|| format!("{}, {} to read", count(lines, "line"), ByteSize(bytes as u64)))
    }

    /// What changed about the file, or is worth knowing, that its lines do not show.
    pub fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        let encoding = |side: &Version| side.encoding.clone().unwrap_or_else(|| "UTF-8".into());
        match (&self.old, &self.new) {
            (Some(old), Some(new)) if old.mode != new.mode => {
                remarks.push(format!("mode {} → {}", old.mode.as_str(), new.mode.as_str()))
            }
            (None, Some(new)) if new.mode != shipdiff_archive::Mode::Regular => {
                remarks.push(format!("mode {}", new.mode.as_str()))
            }
            (None, Some(new)) if new.size == 0 => remarks.push("empty".into()),
            _ => {}
        }
        match (&self.old, &self.new) {
            (Some(old), Some(new)) if old.encoding != new.encoding => {
                remarks.push(format!("encoding {} → {}", encoding(old), encoding(new)))
            }
            (old, new) => remarks
                .extend(new.iter().chain(old).find_map(|it| Some(format!("decoded from {}", it.encoding.as_ref()?)))),
        }
        for (name, side) in [("old", &self.old), ("new", &self.new)] {
            if let Some(Version { size, media_type: Some(media_type), sha256: Some(hash), .. }) = side {
                remarks.push(format!("{name}: binary, {size} bytes, {media_type}, sha256:{hash}"));
            }
        }
        let installed = self.new.as_ref().and_then(|it| it.installed_path.as_ref());
        remarks.extend(installed.filter(|it| !it.ends_with(&self.path)).map(|it| format!("installed as {it}")));
        remarks.extend(self.notes.iter().cloned());
        remarks.extend(self.view_errors.iter().map(|it| format!("no {} view: {}", it.view.as_str(), it.reason)));
        remarks
    }
}

impl Summary {
    pub(super) fn new(pair: &Pair, files: &[FileReview], assessment: Assessment, whitespace: Whitespace) -> Self {
        let files: Vec<_> = files.par_iter().map(|it| FileSummary::new(it, whitespace)).collect();
        let (additions, deletions) =
            (files.iter().map(|it| it.additions).sum(), files.iter().map(|it| it.deletions).sum());
        let (from, to, Assessment { findings, manifest, effects, effect_limits }) =
            (pair.from.side.clone(), pair.to.side.clone(), assessment);
        let totals = Totals { files: files.len(), additions, deletions };
        let mut summary = Self {
            from,
            to,
            outcome: Outcome::of(&findings),
            totals,
            files,
            findings,
            effects,
            effect_limits,
            manifest,
            source: pair.source_report(),
            next: None,
        };
        summary.number_files();
        summary
    }

    pub fn title(&self) -> String {
        Side::title(&self.from, &self.to)
    }

    /// The index of the file at this path, or of the one that was renamed from it.
    pub fn position(&self, path: &str) -> Option<usize> {
        let renamed = || self.files.iter().position(|it| it.old_path.as_deref() == Some(path));
        self.files.binary_search_by(|it| it.path.as_str().cmp(path)).ok().or_else(renamed)
    }

    /// Whether the finding is about the archive whose files these are, and not another of the release.
    pub fn shows_archive_of(&self, finding: &Finding) -> bool {
        finding.artifact.is_none() || finding.artifact == self.to.artifact
    }

    /// The highest severity, above `info`, of the findings in a file.
    pub fn severity_at(&self, path: &str) -> Option<Severity> {
        self.findings
            .iter()
            .find(|it| it.path.as_deref() == Some(path) && self.shows_archive_of(it))
            .map(|it| it.severity)
            .filter(|it| *it > Severity::Info)
    }

    /// `12 files, 1.5 MiB → 13 files, 1.6 MiB`.
    pub fn sizes(&self) -> String {
        [&self.from, &self.to].map(|it| format!("{}, {}", count(it.files, "file"), ByteSize(it.size))).join(" → ")
    }
}
