//! `--format review`: the code first, in its best view, and then an account of the rest.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    sync::Arc,
};

use rayon::prelude::*;
use shipdiff_archive::ByteSize;
use shipdiff_base::plural::count;
use shipdiff_comparison::{depth::Depth, file::FileSummary, order::Group, summary::Summary};
use shipdiff_diff::Status;

use crate::{
    api, brief, effects, file, findings,
    folded::{self, Entry},
    layout::{BestViews, Layout},
    notes,
    page::Page,
    set_aside::Tally,
    shared::{DrawnFile, Printed},
    source,
    style::{Colour, Style},
};

/// How many files are drawn at once, and so held in memory.
const BATCH_FILES: usize = 512;
const MAX_NOTE_LINES: usize = 12;
pub(super) const MAX_EFFECTS: usize = 60;

pub fn write(summary: &Summary, views: &dyn BestViews, layout: Layout, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(head(summary, layout.style).as_bytes())?;
    write_files(summary, views, layout, out)
}

/// All that comes before the files.
pub(super) fn head(summary: &Summary, style: Style) -> String {
    let mut page = Page::new(style);
    page.line(Colour::Bold, &summary.title());
    write_load(summary, &mut page);
    for remark in summary.from.remarks().into_iter().chain(summary.to.remarks()) {
        page.line(Colour::Yellow, &remark);
    }
    for origin in summary.from.origin().iter().chain(&summary.to.origin()) {
        page.line(Colour::Dim, origin);
    }
    summary.describe_profile().iter().for_each(|profile| page.line(Colour::None, profile));
    source::write(summary, &mut page);
    page.line(Colour::None, "");
    page.text += &findings::text(summary.outcome, &summary.findings, style);
    summary.api.iter().for_each(|api| api::text::write_overview(api, &mut page));
    effects::write(&summary.effects, &summary.effect_limits, MAX_EFFECTS, &mut page);
    page.heading("Manifest");
    write_manifest(summary, &mut page);
    if summary.api.is_some() {
        notes::write(&summary.notes, MAX_NOTE_LINES, &mut page);
    }
    page.text
}

pub(super) fn write_load(summary: &Summary, page: &mut Page) {
    let (load, totals) = (summary.reading_load(), summary.totals);
    page.line(Colour::None, &format!("{load} (+{} −{} in the raw diff)", totals.additions, totals.deletions));
    if summary.files.iter().any(|file| Group::of(file) != Group::Code) {
        page.line(Colour::Dim, "Folded files add nothing to what is shown. Those set aside are not code that runs.");
    }
}

pub(super) fn write_manifest(summary: &Summary, page: &mut Page) {
    for change in summary.telling_manifest() {
        page.line(Colour::None, &format!("  {}: {}", change.subject(), change.describe()));
    }
    page.line(Colour::None, &format!("  size: {}", summary.sizes()));
}

/// Fails with `InvalidData` if a view cannot be had.
pub(super) fn write_files(
    summary: &Summary,
    views: &dyn BestViews,
    layout: Layout,
    out: &mut dyn Write,
) -> io::Result<()> {
    if layout.depth == Depth::Brief {
        return brief::write_files(summary, views, layout, out);
    }
    let left_out = Files { summary, views, layout, printed: None, out }.write()?;
    let mut page = Page::new(layout.style);
    if layout.depth == Depth::Code {
        left_out.write(&mut page);
    }
    out.write_all(page.text.as_bytes())
}

/// Writes the files of one comparison.
pub(super) struct Files<'a> {
    pub summary: &'a Summary,
    pub views: &'a dyn BestViews,
    pub layout: Layout,
    /// Set in a document of several archives.
    pub printed: Option<&'a mut Printed>,
    pub out: &'a mut dyn Write,
}

impl Files<'_> {
    /// Gives what the depth left out.
    pub fn write(mut self) -> io::Result<Tally> {
        let summary = self.summary;
        let mut left_out = Tally::default();
        for (group, indices) in summary.groups() {
            let mut page = Page::new(self.layout.style);
            match group {
                Group::SetAside(class) if self.layout.depth == Depth::Code => {
                    left_out.add_files(class, indices.len());
                    self.name_flagged(group, &indices, &mut page);
                    self.out.write_all(page.text.as_bytes())?;
                    continue;
                }
                Group::SetAside(_) => write_heading(group, indices.len(), &mut page),
                Group::Code | Group::Folded(_) => {}
            }
            self.out.write_all(page.text.as_bytes())?;
            let (open, folded) =
                indices.split_at(indices.partition_point(|index| summary.files[*index].fold.is_none()));
            self.write_open(open, &mut left_out)?;
            self.write_folded(folded)?;
        }
        Ok(left_out)
    }

    /// A file that has a finding is never only counted.
    fn name_flagged(&self, group: Group, indices: &[usize], page: &mut Page) {
        let files = indices.iter().map(|index| &self.summary.files[*index]);
        let flagged: Vec<_> = files.filter(|file| self.summary.severity_at(&file.path).is_some()).collect();
        if !flagged.is_empty() {
            page.heading(&format!("Not shown, though with findings ({}):", group.name()));
            folded::list_files(&flagged).iter().for_each(|line| page.line(Colour::Yellow, line));
        }
    }

    fn write_open(&mut self, indices: &[usize], left_out: &mut Tally) -> io::Result<()> {
        let (summary, style) = (self.summary, self.layout.style);
        let mut removed = Vec::new();
        let mut shown_above: BTreeMap<Arc<str>, Vec<Entry>> = BTreeMap::new();
        for batch in indices.chunks(BATCH_FILES) {
            for (index, drawn) in batch.iter().zip(self.draw(batch)?) {
                let file = &summary.files[*index];
                let Some(drawn) = drawn else {
                    match self.layout.depth {
                        Depth::Brief | Depth::Code => removed.push(Entry { file, shown_in: None }),
                        Depth::Full => self.write_removed(file)?,
                    }
                    continue;
                };
                left_out.add(&drawn.set_aside);
                let Some(printed) = &mut self.printed else {
                    self.out.write_all(drawn.text.as_bytes())?;
                    continue;
                };
                match printed.origin_of(&drawn) {
                    Some(first) => {
                        let shown_in = (first.path != file.path).then(|| first.path.clone());
                        shown_above.entry(first.archive.clone()).or_default().push(Entry { file, shown_in });
                    }
                    None => self.out.write_all(printed.abridge(&file.path, drawn, style).as_bytes())?,
                }
            }
        }
        let mut page = Page::new(style);
        for (archive, entries) in shown_above {
            page.heading(&format!("Shown above in {archive}, {}:", count(entries.len(), "file")));
            folded::list_by_folder(&entries).iter().for_each(|line| page.line(Colour::None, line));
        }
        if !removed.is_empty() {
            page.heading(&format!("Removed, {}:", count(removed.len(), "file")));
            folded::list_by_folder(&removed).iter().for_each(|line| page.line(Colour::None, line));
        }
        self.out.write_all(page.text.as_bytes())
    }

    /// `None` for a removed file, which is only named.
    fn draw(&self, batch: &[usize]) -> io::Result<Vec<Option<DrawnFile>>> {
        let (files, views, layout, is_shared) = (&self.summary.files, self.views, self.layout, self.printed.is_some());
        let draw = |&index: &usize| {
            if files[index].status == Status::Removed {
                return Ok(None);
            }
            let undecodable = || io::Error::new(io::ErrorKind::InvalidData, "a view cannot be decoded");
            let view = views.best_view(index).ok_or_else(undecodable)?;
            Ok(Some(file::draw(&files[index], &view, layout, is_shared)))
        };
        batch.par_iter().with_max_len(1).map(draw).collect()
    }

    fn write_removed(&mut self, file: &FileSummary) -> io::Result<()> {
        let size = ByteSize(file.old.as_ref().map_or(0, |old| old.size));
        let line = format!("=== {} (removed, {size})", file.path);
        writeln!(self.out, "{}", self.layout.style.paint(Colour::Bold, &line))
    }

    /// The files are in reading order, which keeps those of one reason together.
    fn write_folded(&mut self, indices: &[usize]) -> io::Result<()> {
        let reason_of = |file: &FileSummary| file.fold.as_ref().map(|fold| fold.reason);
        let files: Vec<_> = indices.iter().map(|index| &self.summary.files[*index]).collect();
        let mut page = Page::new(self.layout.style);
        for files in files.chunk_by(|a, b| reason_of(a) == reason_of(b)) {
            let Some(reason) = reason_of(files[0]) else { continue };
            write_heading(Group::Folded(reason), files.len(), &mut page);
            folded::list_files(files).iter().for_each(|line| page.line(Colour::None, line));
            // A move or a rename stays visible whichever of a file's reasons names its fold.
            for file in files {
                for note in &file.notes {
                    page.line(Colour::Yellow, &format!("  # {}: {note}", file.path));
                }
            }
        }
        self.out.write_all(page.text.as_bytes())
    }
}

fn write_heading(group: Group, files: usize, page: &mut Page) {
    page.heading(&format!("{}: {}", group.heading(files), group.explanation()));
}
