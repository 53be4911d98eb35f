use aws_lc_rs::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use shipdiff_archive::{File, Mode};
use shipdiff_diff::{Status, Text};
use utoipa::ToSchema;

use crate::{
    fold::reason::Fold,
    kind::Kind,
    set_aside::class::SetAside,
    view::{Section, View, ViewKind},
};

/// One changed file, reviewed.
#[derive(Clone, Debug)]
pub struct FileReview {
    pub path: String,
    pub old_path: Option<String>,
    pub status: Status,
    pub old: Option<Version>,
    pub new: Option<Version>,
    pub binary: bool,
    pub kind: Kind,
    /// The best first, and the raw one last.
    pub views: Vec<View>,
    pub view_errors: Vec<ViewError>,
    pub fold: Option<Fold>,
    /// Set if none of its changes, folded or not, is code that the package runs.
    pub set_aside: Option<SetAside>,
    /// What its lines do not show, such as the code that reads it.
    pub notes: Vec<String>,
}

impl FileReview {
    pub fn raw_section(&self) -> Option<&Section> {
        self.views.iter().find(|view| view.kind == ViewKind::Raw)?.sections.first()
    }
}

/// A file as it is on one side.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = FileVersion)]
pub struct Version {
    pub mode: Mode,
    pub size: u64,
    /// Where the installer puts it, relative to the environment, if that is not simply its path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub installed_path: Option<String>,
    /// What its text was decoded from, if not UTF-8.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub encoding: Option<String>,
    /// For a binary, its type as told by its contents.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub media_type: Option<String>,
    /// For a binary, the hash of its contents.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
}

impl Version {
    pub(crate) fn of(file: &File, text: &Text) -> Self {
        let binary = (text.bytes.is_empty() && !file.contents.is_empty()).then_some(&file.contents);
        Self {
            mode: file.mode,
            size: file.contents.len() as u64,
            installed_path: file.installed_path.clone(),
            encoding: text.encoding.map(str::to_owned),
            media_type: binary
                .map(|it| infer::get(it).map_or("application/octet-stream", |it| it.mime_type()).to_owned()),
            sha256: binary.map(|it| hex::encode(digest(&SHA256, it))),
        }
    }
}

/// Why a file lacks a view that its kind usually has.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ViewError {
    pub view: ViewKind,
    pub reason: String,
}
