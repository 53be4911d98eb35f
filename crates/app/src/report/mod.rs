//! Comparisons as text. Whatever comes from a package is escaped before a person's terminal can see it.

mod elision;
pub mod findings;
mod folded;
pub mod json;
pub mod lock;
pub mod markdown;
pub mod patch;
pub mod review;
pub mod stat;
mod style;

use std::borrow::Cow;

use shipdiff_review::{FileReview, View};

pub use self::style::{Colour, Style, printable};
use crate::plural::count;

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
