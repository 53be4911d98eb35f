//! What a report says of the check against the repository.

use std::collections::BTreeMap;

use shipdiff_assess::source::SourceStatus;
use shipdiff_base::plural::count;
use shipdiff_comparison::{source_report::SourceReport, summary::Summary};

use crate::{page::Page, style::Colour};

const MAX_FOLDERS: usize = 12;

pub(super) fn write(summary: &Summary, page: &mut Page) {
    let Some(source) = &summary.source else { return };
    page.line(if source.gap.is_some() { Colour::Yellow } else { Colour::None }, &source.headline());
    if let Some(folders) = built_folders(source) {
        page.line(Colour::None, &format!("Taken as built: {folders}. The JSON lists every file."));
    }
    source.not_shown.iter().for_each(|line| page.line(Colour::Yellow, line));
}

/// `dist/ (12 files), ./ (1 file)`.
fn built_folders(source: &SourceReport) -> Option<String> {
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    for file in source.files.iter().filter(|file| file.status == SourceStatus::Built) {
        *counts.entry(file.path.split_once('/').map_or(".", |(folder, _)| folder)).or_default() += 1;
    }
    let named = counts.iter().take(MAX_FOLDERS).map(|(folder, files)| format!("{folder}/ ({})", count(*files, "file")));
    let rest = (counts.len() > MAX_FOLDERS).then(|| count(counts.len() - MAX_FOLDERS, "more folder"));
    (!counts.is_empty()).then(|| named.chain(rest).collect::<Vec<_>>().join(", "))
}
