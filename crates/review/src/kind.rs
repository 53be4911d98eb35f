use serde::{Deserialize, Serialize};
use shipdiff_analysis::record;
use shipdiff_archive::File;
use shipdiff_diff::{Change, extension};
use shipdiff_syntax::language::{Language, is_declarations};
use utoipa::ToSchema;

/// What sort of file it is, from the most worth reading to the least. A kind orders files; it never hides one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Manifest,
    Source,
    Binary,
    Generated,
    Minified,
    Types,
    Docs,
    SourceMap,
    Record,
}

const MANIFESTS: [&str; 5] = ["package.json", "PKG-INFO", "pyproject.toml", "setup.py", "setup.cfg"];
const BUILD_FOLDERS: [&str; 10] =
    ["dist", "build", "bundles", "cjs", "compiled", "esm", "esm5", "node_modules", "out", "umd"];

impl Kind {
    pub(crate) fn of(change: Change, is_binary: bool, is_minified: bool, has_map: bool) -> Self {
        let path = change.path();
        if is_binary {
            Self::Binary
        } else if MANIFESTS.contains(&path) || record::dist_info_file(path) == Some("METADATA") {
            Self::Manifest
        } else if record::dist_info_file(path) == Some("RECORD") {
            Self::Record
        } else if is_source_map(change.file()) {
            Self::SourceMap
        } else if is_minified {
            Self::Minified
        } else if is_declarations(path) || path.ends_with(".pyi") {
            Self::Types
        } else if Language::of(path) == Language::Prose {
            Self::Docs
        } else if has_map || path.split('/').any(|folder| BUILD_FOLDERS.contains(&folder)) {
            Self::Generated
        } else {
            Self::Source
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Manifest => "manifest",
            Self::Source => "source",
            Self::Binary => "binary",
            Self::Generated => "generated",
            Self::Minified => "minified",
            Self::Types => "types",
            Self::Docs => "docs",
            Self::SourceMap => "source-map",
            Self::Record => "record",
        }
    }
}

/// Linkers write `.map` files too, so the name of one for a script or a style sheet counts, or else JSON inside.
fn is_source_map(file: &File) -> bool {
    let is_for_code = |built: &str| matches!(Language::of(built), Language::Script | Language::Css);
    let is_json = || extension(&file.path) == "map" && file.contents.trim_ascii_start().starts_with(b"{");
    file.path.strip_suffix(".map").is_some_and(is_for_code) || is_json()
}
