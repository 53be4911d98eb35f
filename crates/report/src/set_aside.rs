//! Counts what a review at `code` depth leaves out.

use std::collections::BTreeMap;

use shipdiff_base::plural::count;
use shipdiff_review::set_aside::SetAside;

use crate::{page::Page, style::Colour};

#[derive(Default)]
pub(super) struct Tally(BTreeMap<SetAside, Count>);

#[derive(Default)]
struct Count {
    files: usize,
    /// In files that have code too.
    hunks: usize,
}

impl Count {
    fn describe(&self) -> String {
        match (self.files, self.hunks) {
            (files, 0) => count(files, "file"),
            (0, hunks) => count(hunks, "hunk"),
            (files, hunks) => format!("{} and {}", count(files, "file"), count(hunks, "hunk")),
        }
    }
}

impl Tally {
    pub fn add_hunk(&mut self, class: SetAside) {
        self.0.entry(class).or_default().hunks += 1;
    }

    pub fn add_files(&mut self, class: SetAside, files: usize) {
        self.0.entry(class).or_default().files += files;
    }

    pub fn add(&mut self, other: &Self) {
        for (class, more) in &other.0 {
            let total = self.0.entry(*class).or_default();
            total.files += more.files;
            total.hunks += more.hunks;
        }
    }

    /// `comments, 2 hunks; maps, 1 file`, unless there is nothing.
    pub fn in_one_line(&self) -> Option<String> {
        let parts: Vec<_> = self.0.iter().map(|(class, n)| format!("{}, {}", class.as_str(), n.describe())).collect();
        (!parts.is_empty()).then(|| parts.join("; "))
    }

    /// The line that ends a file.
    pub fn hunks_line(&self) -> Option<String> {
        self.in_one_line().map(|counts| format!("# set aside here: {counts}"))
    }

    /// The lines that end a review.
    pub fn write(&self, page: &mut Page) {
        if self.0.is_empty() {
            return page.heading("Nothing was set aside.");
        }
        page.heading("Set aside, as not code that runs:");
        for (class, total) in &self.0 {
            page.line(Colour::None, &format!("  {}, {}: {}", class.as_str(), total.describe(), class.explanation()));
        }
        page.line(Colour::None, "These were checked for findings too. To read them, use --depth full.");
    }
}
