//! Turns the changes between two packages into a review: readable views of generated code, and folds for what is
//! proved to add nothing.
//!
//! Every changed file keeps its raw view. A name, a folder or a source map is never a reason to fold.
//!
//! ```
//! use shipdiff_analysis::{facts::Facts, release::Release};
//! use shipdiff_archive::{Ecosystem, File, Mode, Snapshot};
//! use shipdiff_review::{coverage::Coverage, files::Review, fold::FoldReason};
//!
//! let package = |text: &'static str| Snapshot::new(vec![File::new("a.js", Mode::Regular, text)], Vec::new());
//! let (before, after, facts) = (package("version = '1.0.0';\n"), package("version = '1.0.1';\n"), Facts::default());
//! let old = Release::new(Ecosystem::Npm, "demo", "1.0.0", &before, &facts);
//! let new = Release::new(Ecosystem::Npm, "demo", "1.0.1", &after, &facts);
//! let changes = shipdiff_diff::changes(&before, &after);
//! let files = Review::start(&old, &new, &changes, &changes, Coverage::All).finish();
//! assert_eq!(files[0].fold.as_ref().map(|fold| fold.reason), Some(FoldReason::VersionOnly));
//! ```

pub mod coverage;
mod draft;
pub mod encoded;
pub mod file;
pub mod files;
pub mod fold;
pub mod kind;
mod line_endings;
mod maps;
mod masks;
mod members;
mod pretty;
mod reading;
mod redirects;
pub mod set_aside;
pub mod view;
mod views;
