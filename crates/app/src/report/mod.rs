//! Comparisons as text. Whatever comes from a package is escaped before a person's terminal can see it.

pub mod brief;
pub mod effects;
mod elision;
pub mod excerpt;
mod file;
pub mod findings;
mod folded;
pub mod json;
pub mod markdown;
pub mod patch;
pub mod review;
pub mod review_part;
pub mod sarif;
mod set_aside;
mod shared;
mod source;
pub mod stat;
mod style;
pub mod update;
pub mod update_brief;

use std::borrow::Cow;

use shipdiff_diff::Options;
use shipdiff_review::{FileReview, View};

pub use self::style::{Colour, Style, printable};
use crate::{comparison::Depth, plural::count};

/// How a review is written.
#[derive(Clone, Copy)]
pub struct Layout {
    pub depth: Depth,
    pub options: Options,
    pub style: Style,
}

impl Layout {
    /// Without colour, and with the usual context.
    pub fn plain(depth: Depth) -> Self {
        Self { depth, options: Options { context: depth.usual_context(), ..Options::default() }, style: Style::Plain }
    }
}

/// All that a report reads of a comparison besides its summary, so that a stored comparison serves as well as a new one.
pub trait BestViews: Sync {
    /// The best view of the summary's file with this index. `None` if it is stored and cannot be decoded.
    fn best_view(&self, file: usize) -> Option<Cow<'_, View>>;
}

impl BestViews for Vec<FileReview> {
    fn best_view(&self, file: usize) -> Option<Cow<'_, View>> {
        self.get(file)?.views.first().map(Cow::Borrowed)
    }
}
