//! One changed file, as the API gives it. These names are public.

use crate::depth::Readable;
use serde::Deserialize;
use serde::Serialize;
use shipdiff_archive::ByteSize;
use shipdiff_base::plural::count;
use shipdiff_diff::Edit;
use shipdiff_diff::Status;
use shipdiff_diff::Whitespace;
use shipdiff_diff::display_path;
use shipdiff_review::file::FileReview;
use shipdiff_review::file::Version;
use shipdiff_review::file::ViewError;
use shipdiff_review::fold::Fold;
use shipdiff_review::kind::Kind;
use shipdiff_review::set_aside::SetAside;
use shipdiff_review::view::ViewKind;
use utoipa::ToSchema;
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
    pub(crate) fn new(file: &FileReview, whitespace: Whitespace) -> Self {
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
