//! What a review at `brief` depth shows of the files: the code if it is a few lines, and else only how much there is.

use std::io::{self, Write};

use shipdiff_archive::ByteSize;
use shipdiff_base::plural::count;
use shipdiff_comparison::{depth::Depth, order::Group, summary::Summary};
use shipdiff_diff::{Options, Status};

use crate::{
    file,
    layout::{BestViews, Layout},
    page::Page,
    style::Colour,
};

/// The most that a change of code may have to be shown whole.
const MAX_LINES: usize = 30;
const MAX_BYTES: usize = 2500;
const MAX_FILES: usize = 4;

pub(super) fn write_files(
    summary: &Summary,
    views: &dyn BestViews,
    layout: Layout,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut page = Page::new(layout.style);
    let (code, size) = (few_lines(summary, views, layout)?, summary.size_of_code());
    let others = summary.files.len() - size.files;
    let left_out = match &code {
        Some(_) => format!("{}, folded or set aside", count(others, "file")),
        None => {
            let amount = format!("{}, {}", count(size.lines, "line"), ByteSize(size.bytes as u64));
            format!("the code of {} ({amount}), and {others} folded or set aside", count(size.files, "file"))
        }
    };
    let is_whole = code.is_some() && others == 0;
    page.text += &code.unwrap_or_default();
    if !is_whole {
        page.heading(&format!("Left out: {left_out}."));
        page.line(Colour::None, "These were checked for findings too. To read them, use --depth code or --depth full.");
    }
    out.write_all(page.text.as_bytes())
}

/// Whether a brief may print the code, and so needs its views.
pub fn is_few_lines(summary: &Summary) -> bool {
    let size = summary.size_of_code();
    size.files <= MAX_FILES && size.lines <= MAX_LINES && size.bytes <= MAX_BYTES
}

/// All the files of code as they are drawn, unless they have more than a few lines.
pub fn few_lines(summary: &Summary, views: &dyn BestViews, layout: Layout) -> io::Result<Option<String>> {
    if !is_few_lines(summary) {
        return Ok(None);
    }
    let (mut page, options) = (Page::new(layout.style), Options { context: 1, ..layout.options });
    for index in summary.groups().remove(&Group::Code).unwrap_or_default() {
        let file = &summary.files[index];
        if file.status == Status::Removed {
            page.heading(&format!("=== {} (removed)", file.path));
            continue;
        }
        let view = views
            .best_view(index)
            .ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, "a view cannot be decoded"))?;
        page.text += &file::draw(file, &view, Layout { depth: Depth::Code, options, ..layout }, false).text;
    }
    Ok(Some(page.text).filter(|text| text.len() <= 4 * MAX_BYTES))
}
