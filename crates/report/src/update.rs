//! The changes of a whole update as one document, in which what several archives share stands once.

use std::io::{self, Write};

use shipdiff_comparison::{depth::Depth, summary::Summary};

use crate::{
    layout::{BestViews, Layout},
    page::Page,
    review::{self, Files},
    set_aside::Tally,
    shared::Printed,
    style::Colour,
};

/// Takes one comparison at a time, and keeps only fingerprints of those before.
pub struct Document {
    layout: Layout,
    printed: Printed,
    left_out: Tally,
}

impl Document {
    pub fn new(layout: Layout) -> Self {
        Self { layout, printed: Printed::default(), left_out: Tally::default() }
    }

    pub fn add(&mut self, summary: &Summary, views: &dyn BestViews, out: &mut dyn Write) -> io::Result<()> {
        let (layout, title) = (self.layout, summary.title());
        let mut head = Page::new(layout.style);
        head.heading(&format!("##### {title}"));
        review::write_load(summary, &mut head);
        review::write_manifest(summary, &mut head);
        out.write_all(head.text.as_bytes())?;

        self.printed.start_archive(&title);
        let left_out = Files { summary, views, layout, printed: Some(&mut self.printed), out }.write()?;
        self.left_out.add(&left_out);
        match left_out.in_one_line() {
            Some(counts) => {
                writeln!(out, "\n{}", layout.style.paint(Colour::Dim, &format!("Set aside here: {counts}")))
            }
            None => Ok(()),
        }
    }

    pub fn finish(self, out: &mut dyn Write) -> io::Result<()> {
        let mut page = Page::new(self.layout.style);
        if self.layout.depth == Depth::Code {
            self.left_out.write(&mut page);
        }
        out.write_all(page.text.as_bytes())
    }
}
