//! What every review is written from.

use std::borrow::Cow;

use shipdiff_comparison::depth::Depth;
use shipdiff_diff::Options;
use shipdiff_review::{file::FileReview, view::View};

use crate::style::Style;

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
