//! Compares two package snapshots: which files pair up, which lines and words changed, and the patch between them.
//!
//! All work is bounded by counts, never by the clock, so the same input always gives the same output.
//!
//! ```
//! use shipdiff_archive::{File, Mode, Snapshot};
//! use shipdiff_diff::{Status, changes, patch};
//!
//! let package = |text: &'static str| Snapshot::new(vec![File::new("a.js", Mode::Regular, text)], Vec::new());
//! let (old, new) = (package("one\n"), package("two\n"));
//! let changes = changes(&old, &new);
//! assert_eq!(changes[0].status(), Status::Modified);
//!
//! let mut text = Vec::new();
//! patch::write(&changes, patch::Options::default(), &mut text)?;
//! assert!(text.ends_with(b"@@ -1 +1 @@\n-one\n+two\n"));
//! # Ok::<(), std::io::Error>(())
//! ```

mod align;
mod change;
mod content;
mod display;
mod encoding;
mod hunks;
mod lines;
mod moves;
mod pairing;
pub mod patch;
pub mod words;

pub use align::{Edit, align};
pub use change::{Change, Status, display_path};
pub use content::{extension, is_binary};
pub use display::{Hunk, Line, Marking, Span, SpanKind};
pub use encoding::{Text, declared_encoding, encoding_named};
pub use hunks::{HunkRange, Op, Options, Row};
pub use lines::{LineDiff, Lines, Whitespace};
pub use moves::Moves;
pub use pairing::{changes, without_hashes};
