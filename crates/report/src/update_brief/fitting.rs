//! Fits the sections into the bytes that are allowed.

use shipdiff_base::plural::count;
use shipdiff_domain::{impact::Harm, lock_report::LockReport};

use super::{
    markup::{Line, Medium, words},
    overview::COLUMNS,
    parts::{Options, Parts},
};

pub const DEFAULT_MAX_BYTES: usize = 40_000;
/// The verdict and the closing lines need this much.
pub const MIN_BYTES: usize = 1000;
/// Kept free for the line that says what did not fit.
const CLOSING_BYTES: usize = 400;
const MAX_NAMED_CUTS: usize = 7;
pub const DEFAULT_MAX_USES: usize = 10;

/// Blocks under one heading, the riskiest first. Each is printed whole or not at all.
pub(super) struct Section {
    /// What stands before its first block.
    start: Option<Line>,
    /// What one block is called, where some do not fit.
    unit: &'static str,
    /// Sections get their room in this order, whatever their place.
    priority: u8,
    blocks: Vec<Vec<Line>>,
}

impl Section {
    pub fn new(start: Line, unit: &'static str, priority: u8, blocks: Vec<Vec<Line>>) -> Self {
        Self { start: Some(start), unit, priority, blocks }
    }
}

pub fn write(report: &LockReport, options: Options) -> String {
    let parts = Parts { report, options };
    let mut sections = vec![
        Section::new(Line::Columns(COLUMNS), "row of the table", 4, parts.table()),
        Section { start: None, unit: "line of other packages", priority: 5, blocks: parts.rest() },
    ];
    sections.extend(details(&parts));
    let ending: Vec<_> = [Line::Paragraph(Vec::new()), parts.outcome()].into_iter().chain(parts.ending()).collect();
    fit(&parts.answers(), &sections, &ending, options)
}

/// All that follows the table.
pub(super) fn details(parts: &Parts) -> Vec<Section> {
    let open = |heading: &str| Line::Heading(heading.to_owned());
    let folded = |heading: &str| Line::Fold(heading.to_owned());
    vec![
        Section::new(open(Harm::Breaks.heading()), "breaking change", 1, parts.uses(Harm::Breaks)),
        Section::new(open(Harm::MayBreak.heading()), "change that may break", 6, parts.uses(Harm::MayBreak)),
        Section::new(open("To decide"), "decision", 0, parts.groups()),
        Section::new(open("Not reviewed"), "unreviewed package", 2, parts.errors()),
        Section::new(open(Harm::Deprecated.heading()), "deprecation", 7, parts.uses(Harm::Deprecated)),
        Section::new(open("API changes"), "package with API changes", 8, parts.api_changes()),
        Section::new(open("Release notes"), "package with release notes", 14, parts.release_notes()),
        Section::new(folded(Harm::Edited.heading()), "package with edited code", 13, parts.edited()),
        Section::new(folded("New effects"), "package with new effects", 9, parts.effects()),
        Section::new(folded("Added packages"), "added package", 10, parts.added()),
        Section::new(folded("Accepted by the policy"), "accepted finding", 11, parts.accepted()),
        Section::new(folded("Changes of a few lines"), "small change", 15, parts.small_changes()),
        Section::new(folded("Remarks"), "remark", 12, parts.remarks()),
        Section::new(folded("Not checked"), "gap", 3, parts.unchecked()),
    ]
}

pub(super) fn fit(start: &[Line], sections: &[Section], ending: &[Line], options: Options) -> String {
    let medium = options.medium;
    let (mut text, ending) = (medium.write(start), medium.write(ending));
    let mut room = options.max_bytes.saturating_sub(text.len() + CLOSING_BYTES);
    let mut order: Vec<_> = (0..sections.len()).collect();
    order.sort_by_key(|index| sections[*index].priority);
    let (mut written, mut dropped) = (vec![String::new(); sections.len()], Vec::new());
    for index in order {
        let Section { start, unit, blocks, .. } = &sections[index];
        let is_folded = matches!((start, medium), (Some(Line::Fold(_)), Medium::Markdown));
        let (mut taken, end) = (0, if is_folded { medium.write(&[Line::FoldEnd]) } else { String::new() });
        // Nothing is shown in place of something riskier.
        for block in blocks.iter().take_while(|_| dropped.is_empty()) {
            let heading = if taken == 0 { medium.write(start.as_slice()) } else { String::new() };
            let block = heading + &medium.write(block);
            let Some(left) = room.checked_sub(block.len() + if taken == 0 { end.len() } else { 0 }) else { break };
            (room, taken) = (left, taken + 1);
            written[index] += &block;
        }
        written[index].extend((taken > 0).then_some(end));
        if taken < blocks.len() {
            dropped.push(count_of(blocks.len() - taken, unit));
        }
    }
    text.extend(written);
    if !dropped.is_empty() {
        if dropped.len() > MAX_NAMED_CUTS {
            dropped.splice(MAX_NAMED_CUTS.., ["and more".to_owned()]);
        }
        let note = format!(
            "Cut short, the least risky first: {}. Raise --max-bytes, or use --format json.",
            dropped.join(", ")
        );
        text += &medium.write(&[Line::Paragraph(Vec::new()), Line::Paragraph(vec![words(note)])]);
    } else if ending.len() <= room + CLOSING_BYTES {
        text += &ending;
    }
    text
}

/// `2 packages with new effects`: the plural goes on the noun before "with" or "of".
fn count_of(number: usize, unit: &str) -> String {
    let end = [" with ", " of ", " that "].iter().find_map(|word| unit.find(word)).unwrap_or(unit.len());
    count(number, &unit[..end]) + &unit[end..]
}
